/* The operations of kernels/generic/requantize.h for AVX2. */
#ifndef PYNN_KERNELS_AVX2_REQUANTIZE_H
#define PYNN_KERNELS_AVX2_REQUANTIZE_H

#include "kernels/avx2/vector.h"

#include "kernels/generic/requantize.h"

VECTOR_INLINE vi32 high_words(vi32 sums, const word_scales *scales)
{
    enum { ODD_WORDS = _MM_SHUFFLE(3, 3, 1, 1) };
    __m256i odd_sums = _mm256_shuffle_epi32((__m256i)sums, ODD_WORDS);
    vu64 even = (vu64)_mm256_mul_epu32((__m256i)sums, (__m256i)scales->factors[0]);
    vu64 odd = (vu64)_mm256_mul_epu32(odd_sums, (__m256i)scales->factors[1]);
    return (vi32)_mm256_blend_epi32(
        _mm256_shuffle_epi32((__m256i)(even + scales->addends[0]), ODD_WORDS),
        (__m256i)(odd + scales->addends[1]), 0xaa);
}

VECTOR_INLINE vi32 shift_in_zeros(vi32 v, vi32 counts)
{
    return (vi32)_mm256_srlv_epi32((__m256i)v, (__m256i)counts);
}

#define SUM_OFFSET INT32_MIN

typedef word_scales fixed_scales;

VECTOR_INLINE fixed_scales fixed_scales_of(const pynn_multiplier multipliers[VECTOR_LANES])
{
    return word_scales_of(multipliers);
}

VECTOR_INLINE void scale_by_fixed_point(vi32 *sums, int count, const fixed_scales *scales,
                                        pynn_scale_case scale_case)
{
    UNROLLED
    for (int i = 0; i < count; i++) {
        sums[i] = scale_by_words(sums[i], scales, scale_case);
    }
}

VECTOR_INLINE vi32 round_to_even(vf32 v)
{
    return (vi32)_mm256_cvtps_epi32(v);
}

VECTOR_INLINE vi32 halves_of_products(vi32 sums, const double *factors)
{
    __m128i parts[] = {_mm256_castsi256_si128((__m256i)sums),
                       _mm256_extracti128_si256((__m256i)sums, 1)};
    UNROLLED
    for (int i = 0; i < 2; i++, factors += VECTOR_LANES / 2) {
        __m256d halves = _mm256_cvtepi32_pd(parts[i]) * (2 * _mm256_loadu_pd(factors));
        parts[i] = _mm256_cvttpd_epi32(_mm256_min_pd(halves, _mm256_set1_pd(MOST_STEPS)));
    }
    return (vi32)_mm256_set_m128i(parts[1], parts[0]);
}

#include "kernels/generic/scale_column.h"

VECTOR_INLINE __m256i round_halves(vi32 a, vi32 b, const byte_range *range)
{
    __m256i halves = _mm256_packs_epi32((__m256i)a, (__m256i)b);
    return _mm256_adds_epi16(_mm256_mulhrs_epi16(halves, (__m256i)range->share),
                             (__m256i)range->zero_point);
}

/* The output bytes of all of a, then of b, c and d. */
VECTOR_INLINE __m256i narrow_halves(vi32 a, vi32 b, vi32 c, vi32 d, const byte_range *range)
{
    __m256i bytes = _mm256_packus_epi16(round_halves(a, b, range), round_halves(c, d, range));
    return order_packed(
        _mm256_add_epi8(_mm256_min_epu8(bytes, (__m256i)range->span), (__m256i)range->low));
}

#endif
