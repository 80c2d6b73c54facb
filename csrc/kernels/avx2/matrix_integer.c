/* The 8-bit kernels for AVX2. This product widens the weights as it loads them. */
#include "kernels/avx2/vector.h"

VECTOR_INLINE vi32 next_bytes(const uint8_t **from)
{
    __m128i bytes = _mm_loadu_si128((const void *)*from);
    *from += sizeof bytes;
    return (vi32)_mm256_cvtepi8_epi16(bytes);
}

#define NEXT_WEIGHTS next_bytes

#include "kernels/avx2/matrix_integer.h"
#include "kernels/generic/prepare_scales.h"

static void convert(const void *from, bool is_unsigned, size_t count, void *to)
{
    int8_t flip = is_unsigned ? INT8_MIN : 0;
    const int8_t *source = from;
    int16_t *target = to;
    if (count < 16) {
        for (size_t i = 0; i < count; i++) {
            target[i] = (int16_t)(source[i] ^ flip);
        }
        return;
    }
    for (size_t i = 0; i < count; i += 16) {
        size_t at = i + 16 <= count ? i : count - 16;
        __m128i bytes = _mm_loadu_si128((const void *)(source + at)) ^ _mm_set1_epi8(flip);
        _mm256_storeu_si256((void *)(target + at), _mm256_cvtepi8_epi16(bytes));
    }
}

static void sum_rows(const pynn_matrix_rows *input, int32_t factor, int32_t *terms)
{
    sum_rows_by_products(input, input->depth * sizeof(int16_t), vi32_splat(0x10001), factor, terms);
}

const pynn_integer_matrix pynn_integer_matrix_avx2 = {
    .tile = MATRIX_TILE("int8_gemm_6x16_avx2"),
    .row_form = PYNN_FORM_INT16,
    .scale_bytes = sizeof(channel_scales) / VECTOR_LANES,
    .multiply = multiply,
    .prepare_scales = prepare_scales,
    .convert = convert,
    .sum_rows = sum_rows,
    .multiply_words = pynn_multiply_words_avx2,
    .winograd = pynn_integer_winograd_avx2,
    .runs = &pynn_runs_avx2,
};

const pynn_matrix_kernels pynn_matrix_avx2 = {&pynn_float_matrix_avx2, &pynn_integer_matrix_avx2};
