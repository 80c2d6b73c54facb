/* The operations of kernels/generic/requantize.h for AVX-512. */
#ifndef PYNN_KERNELS_AVX512_REQUANTIZE_H
#define PYNN_KERNELS_AVX512_REQUANTIZE_H

#include "kernels/avx512/vector.h"

#include "kernels/generic/requantize.h"

VECTOR_INLINE vi32 high_words(vi32 sums, const channel_scales *scales)
{
    __m512i odd_sums = _mm512_shuffle_epi32((__m512i)sums, _MM_PERM_DDBB);
    vu64 even = (vu64)_mm512_mul_epu32((__m512i)sums, (__m512i)scales->factors[0]);
    vu64 odd = (vu64)_mm512_mul_epu32(odd_sums, (__m512i)scales->factors[1]);
    return (vi32)_mm512_mask_shuffle_epi32((__m512i)(odd + scales->addends[1]), 0x5555,
                                           (__m512i)(even + scales->addends[0]), _MM_PERM_DDBB);
}

VECTOR_INLINE vi32 shift_in_zeros(vi32 v, vi32 counts)
{
    return (vi32)_mm512_srlv_epi32((__m512i)v, (__m512i)counts);
}

VECTOR_INLINE __m512i round_halves(vi32 a, vi32 b, const byte_range *range)
{
    __m512i halves = _mm512_packs_epi32((__m512i)a, (__m512i)b);
    return _mm512_add_epi16(_mm512_mulhrs_epi16(halves, _mm512_set1_epi16(1 << 14)),
                            (__m512i)range->zero_point);
}

/* The output bytes of four vectors. Each 16 bytes hold four lanes of a, then of b, c and d. */
VECTOR_INLINE __m512i narrow_interleaved(vi32 a, vi32 b, vi32 c, vi32 d, const byte_range *range)
{
    __m512i bytes = _mm512_packus_epi16(round_halves(a, b, range), round_halves(c, d, range));
    return _mm512_add_epi8(_mm512_min_epu8(bytes, (__m512i)range->span), (__m512i)range->low);
}

/* The output bytes of all of a, then of b, c and d. */
VECTOR_INLINE __m512i narrow_halves(vi32 a, vi32 b, vi32 c, vi32 d, const byte_range *range)
{
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, narrow_interleaved(a, b, c, d, range));
}

#endif
