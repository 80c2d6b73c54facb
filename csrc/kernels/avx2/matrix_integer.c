/* The 8-bit kernels for AVX2. This product widens the weights as it loads them. */
#include "kernels/avx2/matrix_integer.h"

#include "kernels/generic/prepare_scales.h"

VECTOR_INLINE vi32 next_weights(const uint8_t **from)
{
    __m128i bytes = _mm_loadu_si128((const void *)*from);
    *from += sizeof bytes;
    return (vi32)_mm256_cvtepi8_epi16(bytes);
}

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
    size_t bytes = input->depth * sizeof(int16_t);
    for (size_t row = 0; row < input->rows; row++) {
        vi32 sums = vi32_splat(0);
        for (size_t segment = 0; segment < input->segments; segment++) {
            const uint8_t *data = (const uint8_t *)input->data + input->row_offsets[row] +
                                  input->segment_offsets[segment];
            for (size_t at = 0; at < bytes; at += sizeof sums) {
                vi32 words = vi32_load_bytes(data + at, (size_t)pynn_min(bytes - at, sizeof sums));
                sums = add_group_products(sums, words, vi32_splat(0x10001));
            }
        }
        terms[row] = (int32_t)((uint32_t)vi32_sum(sums) * (uint32_t)factor);
    }
}

static const pynn_integer_matrix integer = {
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

const pynn_matrix_kernels pynn_matrix_avx2 = {&pynn_float_matrix_avx2, &integer};
