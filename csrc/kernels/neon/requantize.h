/* Requantization on NEON, for kernels with 8-bit outputs.
 *
 * `sqrdmulh` is the first of TFLite's two roundings, whose result is h. The second, by s bits, is
 * ((h - (h < 0)) >> (s - 1)) + 1 >> 1. A saturating shift left by 17 - s leaves the count of halves
 * in the upper 16 bits, so one `uzp2` narrows two vectors; the last addition and shift are part of
 * narrowing to 8 bits. Counting from `low` lets that saturation do the lower clamp too, for int8
 * and uint8 alike. */
#ifndef PYNN_KERNELS_NEON_REQUANTIZE_H
#define PYNN_KERNELS_NEON_REQUANTIZE_H

#include "kernels/neon/neon.h"

enum { HALVES_SHIFT = 17 };

/* The multipliers of four channels. */
typedef struct {
    vi32 mantissa;
    vi32 shift; /* plus HALVES_SHIFT */
} fixed_scales;

typedef union {
    fixed_scales fixed;
    vf32 floats;
    double doubles[VECTOR_LANES];
} channel_scales;

#define SUM_OFFSET 0

VECTOR_INLINE fixed_scales fixed_scales_of(const pynn_multiplier multipliers[VECTOR_LANES])
{
    int32x4x2_t parts = vld2q_s32(&multipliers->mantissa);
    return (fixed_scales){parts.val[0], parts.val[1] + HALVES_SHIFT};
}

#include "kernels/generic/prepare_scales.h"

enum { SCALE_BYTES = sizeof(channel_scales) / VECTOR_LANES };

typedef struct {
    pynn_scale_case scale_case; /* PYNN_SCALE_POSITIVE only if `zero_halves` is 0 */
    int16x8_t zero_halves;      /* twice the zero point less `low` */
    uint8x16_t span;
    uint8x16_t low;
} byte_range;

VECTOR_INLINE byte_range byte_range_of(const pynn_byte_output *output)
{
    bool offset = output->scale_case == PYNN_SCALE_POSITIVE && output->zero_point != output->low;
    return (byte_range){
        offset ? PYNN_SCALE_SIGNED : output->scale_case,
        vdupq_n_s16((int16_t)(2 * (output->zero_point - output->low))),
        vdupq_n_u8((uint8_t)(output->high - output->low)),
        vdupq_n_u8((uint8_t)output->low),
    };
}

/* The scaled sums in halves of an output step, rounded down, in the upper 16 bits. */
VECTOR_INLINE vi32 scale_sums(vi32 sums, const channel_scales *any, pynn_scale_case scale_case)
{
    if (scale_case == PYNN_SCALE_FLOAT32) {
        return vqshlq_n_s32(vcvtnq_s32_f32(vcvtq_f32_s32(sums) * any->floats), HALVES_SHIFT);
    }
    if (scale_case == PYNN_SCALE_FLOAT64) {
        float64x2_t low = vcvtq_f64_s64(vmovl_s32(vget_low_s32(sums))) * vld1q_f64(any->doubles);
        float64x2_t high = vcvtq_f64_s64(vmovl_high_s32(sums)) * vld1q_f64(any->doubles + 2);
        vi32 steps = vqmovn_high_s64(vqmovn_s64(vcvtaq_s64_f64(low)), vcvtaq_s64_f64(high));
        return vqshlq_n_s32(steps, HALVES_SHIFT);
    }
    fixed_scales scales = any->fixed;
    if (scale_case == PYNN_SCALE_LARGE) {
        vi32 shift = vminq_s32(scales.shift, vdupq_n_s32(HALVES_SHIFT));
        vi32 high = vqrdmulhq_s32(vshlq_s32(sums, scales.shift - shift), scales.mantissa);
        return vqshlq_s32(vsraq_n_s32(high, high & (shift - HALVES_SHIFT), 31), shift);
    }
    vi32 high = vqrdmulhq_s32(sums, scales.mantissa);
    if (scale_case == PYNN_SCALE_SIGNED) {
        /* With the intrinsic, GCC copies the register first. */
        __asm__("ssra %0.4s, %0.4s, #31" : "+w"(high));
    }
    return vqshlq_s32(high, scales.shift);
}

VECTOR_INLINE int16x8_t join_halves(vi32 a, vi32 b, const byte_range *range,
                                    pynn_scale_case scale_case)
{
    int16x8_t halves = vuzp2q_s16((int16x8_t)a, (int16x8_t)b);
    return scale_case == PYNN_SCALE_POSITIVE ? halves : vqaddq_s16(halves, range->zero_halves);
}

/* The output bytes of 1 to 4 vectors of sums. */
VECTOR_INLINE uint8x16_t requantize(const vi32 *sums, const channel_scales *scales, int vectors,
                                    const byte_range *range, pynn_scale_case scale_case)
{
    vi32 scaled[4];
    UNROLLED
    for (int v = 0; v < 4; v++) {
        scaled[v] = v < vectors ? scale_sums(sums[v], &scales[v], scale_case) : scaled[v - 1];
    }
    uint8x8_t first = vqrshrun_n_s16(join_halves(scaled[0], scaled[1], range, scale_case), 1);
    uint8x16_t bytes =
        vectors > 2
            ? vqrshrun_high_n_s16(first, join_halves(scaled[2], scaled[3], range, scale_case), 1)
            : vcombine_u8(first, vdup_n_u8(0));
    return vaddq_u8(vminq_u8(bytes, range->span), range->low);
}

VECTOR_INLINE void requantize_case(vi32 sums[][4], int rows, int vectors,
                                   const channel_scales *scales, const byte_range *range,
                                   pynn_scale_case scale_case, uint8x16_t *bytes)
{
    UNROLLED
    for (int r = 0; r < rows; r++) {
        bytes[r] = requantize(sums[r], scales, vectors, range, scale_case);
    }
}

VECTOR_INLINE void requantize_rows(vi32 sums[][4], int rows, int vectors,
                                   const channel_scales *scales, const byte_range *range,
                                   uint8x16_t *bytes)
{
    if (range->scale_case == PYNN_SCALE_POSITIVE) {
        requantize_case(sums, rows, vectors, scales, range, PYNN_SCALE_POSITIVE, bytes);
    } else if (range->scale_case == PYNN_SCALE_SIGNED) {
        requantize_case(sums, rows, vectors, scales, range, PYNN_SCALE_SIGNED, bytes);
    } else if (range->scale_case == PYNN_SCALE_FLOAT32) {
        requantize_case(sums, rows, vectors, scales, range, PYNN_SCALE_FLOAT32, bytes);
    } else if (range->scale_case == PYNN_SCALE_FLOAT64) {
        requantize_case(sums, rows, vectors, scales, range, PYNN_SCALE_FLOAT64, bytes);
    } else {
        requantize_case(sums, rows, vectors, scales, range, PYNN_SCALE_LARGE, bytes);
    }
}

VECTOR_INLINE void store_rows(const uint8x16_t *bytes, int rows, uint8_t *output, size_t stride,
                              size_t channels)
{
    UNROLLED
    for (int r = 0; r < rows; r++) {
        vector_store_bytes(output + r * stride, (vector_128)bytes[r], channels);
    }
}

#endif
