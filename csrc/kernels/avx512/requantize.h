/* The operations of kernels/generic/requantize.h for AVX-512, where most multipliers have a shorter
 * way, in floats that are rounded down. It is exact too.
 *
 * The count of halves is floor((x * m + c) / 2^(30 + s)), where c is 2^30 with the sign of x. Split
 * m into a multiple of 128, which a float holds, and a rest of at most 64. For |x| <= 2^24, the
 * term x * rest + c is within 2^31, so rounding it down to a float drops only bits below 128. Those
 * cannot carry the whole past a multiple of 128, and a fused multiply-add rounds the whole just
 * once. If s <= 15, a larger x saturates the output whatever its last bits. */
#ifndef PYNN_KERNELS_AVX512_REQUANTIZE_H
#define PYNN_KERNELS_AVX512_REQUANTIZE_H

#include "kernels/avx512/vector.h"

#include "kernels/generic/requantize.h"

VECTOR_INLINE vi32 high_words(vi32 sums, const word_scales *scales)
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

#define SUM_OFFSET 0

enum { ROUND_DOWN = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC };

/* Floats are in units of 2^(30 + s). */
typedef struct {
    vf32 nudge; /* c, or 0 if some multiplier needs `words` */
    union {
        struct {
            vf32 coarse;
            vf32 rest;
        };
        word_scales words;
    };
} fixed_scales;

VECTOR_INLINE fixed_scales fixed_scales_of(const pynn_multiplier multipliers[VECTOR_LANES])
{
    vi32 mantissa = {0};
    vi32 shift = {0};
    for (int i = 0; i < VECTOR_LANES; i++) {
        mantissa[i] = multipliers[i].mantissa;
        shift[i] = mantissa[i] != 0 ? multipliers[i].shift : -2;
    }
    if (vi32_sum((shift < -15) | (shift > -2)) != 0) {
        return (fixed_scales){.words = word_scales_of(multipliers)};
    }
    vi32 coarse = ((mantissa >> 6) + 1) >> 1;
    vi32 rest = vi32_subtract(mantissa, vi32_shift_left(coarse, 7));
    vf32 nudge = (vf32)((127 + shift) << 23);
    return (fixed_scales){.nudge = nudge,
                          .coarse = vf32_from_i32(coarse) * 0x1p-23F * nudge,
                          .rest = vf32_from_i32(rest) * 0x1p-30F * nudge};
}

VECTOR_INLINE vi32 scale_by_floats(vi32 sums, const fixed_scales *scales, bool has_sign)
{
    vf32 x = vf32_from_i32(sums);
    vf32 nudge = has_sign ? (vf32)((sums & INT32_MIN) | (vi32)scales->nudge) : scales->nudge;
    vf32 small = _mm512_fmadd_round_ps(x, scales->rest, nudge, ROUND_DOWN);
    return (vi32)_mm512_cvt_roundps_epi32(
        _mm512_fmadd_round_ps(x, scales->coarse, small, ROUND_DOWN), ROUND_DOWN);
}

VECTOR_INLINE void scale_by_fixed_point(vi32 *sums, int count, const fixed_scales *scales,
                                        pynn_scale_case scale_case)
{
    int32_t nudge;
    memcpy(&nudge, &scales->nudge, sizeof nudge);
    if (__builtin_expect(nudge != 0, 1)) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            sums[i] = scale_by_floats(sums[i], scales, scale_case != PYNN_SCALE_POSITIVE);
        }
    } else {
        UNROLLED
        for (int i = 0; i < count; i++) {
            sums[i] = scale_by_words(sums[i] ^ INT32_MIN, &scales->words, scale_case);
        }
    }
}

VECTOR_INLINE vi32 round_to_even(vf32 v)
{
    return (vi32)_mm512_cvtps_epi32(v);
}

VECTOR_INLINE vi32 halves_of_products(vi32 sums, const double *factors)
{
    __m256i parts[] = {_mm512_castsi512_si256((__m512i)sums),
                       _mm512_extracti64x4_epi64((__m512i)sums, 1)};
    UNROLLED
    for (int i = 0; i < 2; i++, factors += VECTOR_LANES / 2) {
        __m512d halves = _mm512_cvtepi32_pd(parts[i]) * (2 * _mm512_loadu_pd(factors));
        parts[i] = _mm512_cvttpd_epi32(_mm512_min_pd(halves, _mm512_set1_pd(MOST_STEPS)));
    }
    return (vi32)_mm512_inserti64x4(_mm512_castsi256_si512(parts[0]), parts[1], 1);
}

#include "kernels/generic/scale_column.h"

VECTOR_INLINE __m512i round_halves(vi32 a, vi32 b, const byte_range *range)
{
    __m512i halves = _mm512_packs_epi32((__m512i)a, (__m512i)b);
    return _mm512_adds_epi16(_mm512_mulhrs_epi16(halves, (__m512i)range->share),
                             (__m512i)range->zero_point);
}

/* The output bytes of all of a, then of b, c and d. */
VECTOR_INLINE __m512i narrow_halves(vi32 a, vi32 b, vi32 c, vi32 d, const byte_range *range)
{
    __m512i bytes = _mm512_packus_epi16(round_halves(a, b, range), round_halves(c, d, range));
    return order_packed(
        _mm512_add_epi8(_mm512_min_epu8(bytes, (__m512i)range->span), (__m512i)range->low));
}

/* Adds the products of each lane's four unsigned bytes and four signed weights. */
VECTOR_INLINE vi32 add_group_products(vi32 sums, vi32 row, vi32 weights)
{
#ifdef PYNN_EMULATED
    return (vi32)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)row, (__m512i)weights);
#else
    /* With the intrinsic, GCC copies every accumulator at every step. It would also need a flag
     * that lets the compiler use VNNI in the kernels that CPUs without it run. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(row), "v"(weights));
    return sums;
#endif
}

#endif
