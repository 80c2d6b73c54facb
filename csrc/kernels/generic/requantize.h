/* Requantization on x86, for kernels with 8-bit outputs. Include a set's requantize.h, which
 * completes these steps of TFLite's double rounding, and with scale_column.h the other ways:
 *
 *     scales = fixed_scales_of(multipliers)                for a vector of channels
 *     sums = bias + SUM_OFFSET + products                  wrapping
 *     scale_column(sums, count, &scales, scale_case)       to halves of a step, rounded down
 *     bytes = narrow_halves(a, b, c, d, &range)            four vectors in, one out
 *
 * With 2^31 added, a sum x is unsigned, and its product with twice the mantissa m has the first
 * rounding's result as its high word: h = ((x + 2^31) * 2m + 2^31 - m * 2^32) >> 32. The second
 * rounding, by s bits, is ((h - (h < 0)) >> (s - 1)) + 1 >> 1. Its last addition and shift wait
 * until the values have been saturated to 16 bits, where they cost half and cannot overflow.
 *
 * A multiplier of 1/2 or more has no second rounding. There x is limited to what does not saturate
 * the output anyway, and doubled; without the 2^31 the high word is then the count of halves. */
#ifndef PYNN_KERNELS_GENERIC_REQUANTIZE_H
#define PYNN_KERNELS_GENERIC_REQUANTIZE_H

#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

typedef uint64_t vu64 __attribute__((vector_size(sizeof(vi32))));

enum { MOST_STEPS = 1 << 12 }; /* enough to saturate any output, even counted in halves */

/* The multipliers of VECTOR_LANES channels. */
typedef struct {
    vu64 factors[2]; /* of the even and of the odd lanes, in the low words */
    vu64 addends[2];
    vi32 shift;
    vi32 sign_shift; /* 31, or 32 where there is no second rounding */
    vi32 left_shift;
} word_scales;

/* ---- Defined by each set ---- */

/* The high words of sums * factors + addends. */
VECTOR_INLINE vi32 high_words(vi32 sums, const word_scales *scales);

/* v >> counts without the sign, and 0 for a count of 32. */
VECTOR_INLINE vi32 shift_in_zeros(vi32 v, vi32 counts);

/* ---- The same for every set ---- */

VECTOR_INLINE word_scales word_scales_of(const pynn_multiplier multipliers[VECTOR_LANES])
{
    vi32 mantissa = {0};
    vi32 shift = {0};
    for (int i = 0; i < VECTOR_LANES; i++) {
        mantissa[i] = multipliers[i].mantissa;
        shift[i] = multipliers[i].shift;
    }
    vi32 rounds_twice = shift < 0;
    vu64 factors = (vu64)((vu32)mantissa << 1);
    vu64 high = (vu64)-mantissa;
    vu64 low = (vu64)(rounds_twice & INT32_MIN);
    return (word_scales){
        .factors = {factors, factors >> 32},
        .addends = {high << 32 | (low & UINT32_MAX), high >> 32 << 32 | low >> 32},
        .shift = ~shift & rounds_twice,
        .sign_shift = 32 + rounds_twice,
        .left_shift = shift & ~rounds_twice,
    };
}

/* Turns PYNN_SCALE_LARGE into PYNN_SCALE_SIGNED. */
VECTOR_INLINE vi32 amplify_sums(vi32 sums, const word_scales *scales)
{
    vi32 doubling = scales->sign_shift - 31;
    vi32 limit = INT32_MAX >> (doubling << 4);
    vi32 x = (vi32)((vu32)(sums ^ INT32_MIN) << (vu32)scales->left_shift);
    return (vi32)((vu32)vi32_clamp(x, ~limit, limit) << (vu32)doubling) ^ INT32_MIN;
}

/* From sums plus 2^31 to halves. */
VECTOR_INLINE vi32 scale_by_words(vi32 sums, const word_scales *scales, pynn_scale_case scale_case)
{
    vi32 high =
        high_words(scale_case == PYNN_SCALE_LARGE ? amplify_sums(sums, scales) : sums, scales);
    if (scale_case != PYNN_SCALE_POSITIVE) {
        high = vi32_subtract(high, shift_in_zeros(high, scales->sign_shift));
    }
    return high >> scales->shift;
}

/* Counting from `low` lets one unsigned saturation do the lower clamp, for int8 and uint8 alike. */
typedef struct {
    vi32 share;      /* in Q15: 1/2 of halves, or nearly 1 where scaling has given whole steps */
    vi32 zero_point; /* less `low`; both in 16-bit lanes */
    vi32 span;       /* in 8-bit lanes, like the next */
    vi32 low;
} byte_range;

VECTOR_INLINE byte_range byte_range_of(const pynn_byte_output *output)
{
    return (byte_range){
        vi32_splat((output->scale_case == PYNN_SCALE_FLOAT32 ? INT16_MAX : 1 << 14) * 0x00010001),
        vi32_splat((int32_t)((uint16_t)(output->zero_point - output->low) * 0x00010001U)),
        vi32_splat((int32_t)((uint8_t)(output->high - output->low) * 0x01010101U)),
        vi32_splat((int32_t)((uint8_t)output->low * 0x01010101U)),
    };
}

#endif
