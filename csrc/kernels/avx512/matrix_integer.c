/* The 8-bit product for AVX-512 VNNI, which multiplies unsigned rows by signed weights. */
#define MATRIX_VECTORS 4
#define MATRIX_GROUP 4

#include "kernels/avx512/matrix_integer.h"

#include "kernels/generic/matrix_integer.h"
#include "kernels/generic/prepare_scales.h"

static void convert(const void *from, bool is_unsigned, size_t count, void *to)
{
    __m512i flip = _mm512_set1_epi8(is_unsigned ? 0 : INT8_MIN);
    const uint8_t *source = from;
    uint8_t *target = to;
    for (; count > 64; count -= 64, source += 64, target += 64) {
        _mm512_storeu_si512(target, _mm512_loadu_si512(source) ^ flip);
    }
    if (count > 0) {
        __mmask64 mask = byte_mask(count);
        _mm512_mask_storeu_epi8(target, mask, _mm512_maskz_loadu_epi8(mask, source) ^ flip);
    }
}

/* In each 16 bytes, the totals of those of four vectors. */
VECTOR_INLINE __m512i fold_four(const vi32 v[4])
{
    __m512i a = (__m512i)v[0];
    __m512i b = (__m512i)v[1];
    __m512i c = (__m512i)v[2];
    __m512i d = (__m512i)v[3];
    __m512i ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    __m512i cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
    return _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
}

/* The totals of eight vectors. */
VECTOR_INLINE __m256i fold_eight(const vi32 v[8])
{
    __m512i a = fold_four(v);
    __m512i b = fold_four(v + 4);
    __m512i pairs = _mm512_add_epi32(_mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(1, 0, 1, 0)),
                                     _mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(3, 2, 3, 2)));
    pairs = _mm512_shuffle_i32x4(pairs, pairs, _MM_SHUFFLE(3, 1, 2, 0));
    return _mm256_add_epi32(_mm512_castsi512_si256(pairs), _mm512_extracti64x4_epi64(pairs, 1));
}

static void sum_rows(const pynn_matrix_rows *input, int32_t factor, int32_t *terms)
{
    vi32 ones = (vi32)_mm512_set1_epi8(1);
    size_t whole = (input->depth - 1) / 64 * 64;
    __mmask64 rest = byte_mask(input->depth - whole);
    for (size_t row = 0; row < input->rows; row += 8) {
        size_t count = input->rows - row < 8 ? input->rows - row : 8;
        const uint8_t *starts[8];
        vi32 sums[8] = {0};
        UNROLLED
        for (int r = 0; r < 8; r++) {
            starts[r] = (const uint8_t *)input->data +
                        input->row_offsets[row + ((size_t)r < count ? (size_t)r : 0)];
        }
        for (size_t segment = 0; segment < input->segments; segment++) {
            size_t first = input->segment_offsets[segment];
            for (size_t at = 0; at <= whole; at += 64) {
                __mmask64 mask = at < whole ? UINT64_MAX : rest;
                UNROLLED
                for (int r = 0; r < 8; r++) {
                    __m512i bytes = _mm512_maskz_loadu_epi8(mask, starts[r] + first + at);
                    sums[r] = add_group_products(sums[r], (vi32)bytes, ones);
                }
            }
        }
        _mm256_mask_storeu_epi32(terms + row, (__mmask8)vector_mask(count),
                                 _mm256_mullo_epi32(fold_eight(sums), _mm256_set1_epi32(factor)));
    }
}

static const pynn_integer_matrix integer = {
    .tile = MATRIX_TILE("int8_gemm_6x64_avx512"),
    .row_form = PYNN_FORM_UINT8,
    .scale_bytes = sizeof(channel_scales) / VECTOR_LANES,
    .multiply = multiply,
    .prepare_scales = prepare_scales,
    .convert = convert,
    .sum_rows = sum_rows,
    .runs = &pynn_runs_avx512,
    .narrow = &pynn_narrow_integer_product_avx512,
};

const pynn_matrix_kernels pynn_matrix_avx512 = {&pynn_float_matrix_avx512, &integer};
