/* The arithmetic of pooling in each type: loading a vector of channels, combining two, and storing
 * a window's result. The set defines:
 *
 *     vi32 stored_max(vi32 a, vi32 b, pynn_lane_type)    of int8, uint8, or else int16 elements
 *     vi32 scale_words(vi32 a, vi32 b)                   (a * b + 2^14) >> 15 of int16 elements
 *
 * It may define POOL_COMPARES_HALVES, if its stored_max takes float16 elements as such, or else
 * POOL_REFLECT as a faster reflect_negative_words. */
#include "base/half.h"
#include "kernels/generic/spatial_reals.h"

#include <math.h>

#ifndef POOL_COMPARES_HALVES
#define POOL_COMPARES_HALVES 0
#endif

enum { VECTOR_BYTES = 4 * VECTOR_LANES, HALF_INFINITY = 0x7c00 };

typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));

/* What is fixed when a loop is compiled. */
typedef struct {
    pynn_lane_type type;
    bool average;
    bool small; /* no divisor exceeds PYNN_SMALL_POOL */
} pool_kind;

/* The maximum or the sum of part of a window. A sum of bytes is two vectors of 16-bit lanes: that
 * of both bytes as one number, and that of the upper byte alone. */
typedef struct {
    vi32 value;
    vu16 highs;
} partial;

/* In the form in which results are compared. */
typedef struct {
    vi32 low;
    vi32 high;
    bool clamps;
} pool_bounds;

/* A pynn_pool_divisor as vectors: of 16-bit lanes for small sums of bytes, and else of 32. */
typedef struct {
    vi32 addend;
    vi32 factor; /* the reciprocal; but for int16, the divisor */
} pool_division;

VECTOR_INLINE bool holds_bytes(pool_kind k)
{
    return k.type == PYNN_LANE_I8 || k.type == PYNN_LANE_U8;
}

VECTOR_INLINE bool sums_bytes(pool_kind k)
{
    return k.average && holds_bytes(k);
}

VECTOR_INLINE bool computes_reals(pool_kind k)
{
    return k.type == PYNN_LANE_F32 || (k.average && k.type == PYNN_LANE_F16);
}

VECTOR_INLINE bool sums_words(pool_kind k)
{
    return k.average && k.type == PYNN_LANE_I16;
}

VECTOR_INLINE size_t vector_channels(pool_kind k)
{
    return computes_reals(k) || sums_words(k) ? VECTOR_LANES
                                              : VECTOR_BYTES / pynn_lane_size(k.type);
}

VECTOR_INLINE vi32 splat_words(int32_t value)
{
    return vi32_splat((int32_t)((uint16_t)value * 0x00010001U));
}

/* v < 0 ? about - v : v, in each 16 bits. */
VECTOR_INLINE vi32 reflect_negative_words(vi32 v, vi32 about)
{
#ifdef POOL_REFLECT
    return POOL_REFLECT(v, about);
#else
    return vi32_select((vi32)((vi16)v < 0), (vi32)((vu16)about - (vu16)v), v);
#endif
}

/* Maps float16 values to int16 keys of the same order, and back. Every NaN's key exceeds that of
 * infinity, so a maximum passes it on. Other types are their own keys. */
VECTOR_INLINE vi32 swap_key(pool_kind k, vi32 v)
{
    bool keyed = k.type == PYNN_LANE_F16 && !POOL_COMPARES_HALVES;
    return keyed ? reflect_negative_words(v, splat_words(HALF_INFINITY)) : v;
}

VECTOR_INLINE partial load_partial(pool_kind k, const char *from, size_t count)
{
    if (computes_reals(k)) {
        return (partial){(vi32)load_reals(from, 0, count, k.type == PYNN_LANE_F16)};
    }
    if (sums_words(k)) {
        return (partial){vi32_load_i16_part((const void *)from, count)};
    }
    vi32 v = vi32_load_bytes(from, count * pynn_lane_size(k.type));
    if (!k.average) {
        return (partial){swap_key(k, v)};
    }
    vu16 pairs = (vu16)v ^ (uint16_t)(k.type == PYNN_LANE_I8 ? 0x8080 : 0);
    return (partial){(vi32)pairs, pairs >> 8};
}

VECTOR_INLINE partial combine(pool_kind k, partial a, partial b)
{
    if (computes_reals(k)) {
        return (partial){(vi32)(k.average ? (vf32)a.value + (vf32)b.value
                                          : vf32_max((vf32)a.value, (vf32)b.value))};
    }
    if (sums_bytes(k)) {
        return (partial){(vi32)((vu16)a.value + (vu16)b.value), a.highs + b.highs};
    }
    return (partial){k.average ? a.value + b.value : stored_max(a.value, b.value, k.type)};
}

/* ---- Dividing ---- */

/* For a sum of `summed` elements, each of which is 128 too large if it is an int8.
 *
 * Both reciprocals of a sum of bytes are a little too large, so that ties go away from zero. Any
 * other quotient is at least 0.5 / divisor from a tie. That exceeds the excess in 16 bits up to
 * PYNN_SMALL_POOL, and the excess and the errors in float, fused or not, up to
 * PYNN_MAX_BYTE_WINDOW. */
VECTOR_INLINE pool_division division_of(pool_kind k, pynn_pool_divisor d, size_t summed)
{
    static const int16_t reciprocals[PYNN_SMALL_POOL + 1] = {0,    32767, 16385, 10923, 8193,
                                                             6554, 5462,  4682,  4097,  3641};
    if (!k.average) {
        return (pool_division){{0}};
    }
    int32_t addend = d.addend - (k.type == PYNN_LANE_I8 ? 128 * (int32_t)summed : 0);
    if (sums_bytes(k) && k.small) {
        return (pool_division){splat_words(addend), splat_words(reciprocals[d.divisor])};
    }
    if (sums_words(k)) {
        return (pool_division){vi32_splat(addend), vi32_splat(d.divisor)};
    }
    double one = sums_bytes(k) ? 1 + 0x1p-22 : 1;
    return (pool_division){vi32_splat(addend), (vi32)vf32_splat((float)(one / d.divisor))};
}

VECTOR_INLINE vu16 low_byte_sums(partial p)
{
    return (vu16)p.value - (p.highs << 8);
}

VECTOR_INLINE vi32 divide_small_sums(partial p, pool_division d)
{
    vu16 lows = (vu16)scale_words((vi32)(low_byte_sums(p) + (vu16)d.addend), d.factor);
    vu16 highs = (vu16)scale_words((vi32)(p.highs + (vu16)d.addend), d.factor);
    return (vi32)((lows & 0xff) | highs << 8);
}

/* Adds a sum of bytes to the 32-bit sums of each lane's four bytes. */
VECTOR_INLINE void widen_sums(partial p, vi32 sums[4])
{
    vu32 lows = (vu32)low_byte_sums(p);
    sums[0] += (vi32)(lows & 0xffff);
    sums[1] += (vi32)((vu32)p.highs & 0xffff);
    sums[2] += (vi32)(lows >> 16);
    sums[3] += (vi32)((vu32)p.highs >> 16);
}

/* Adding 1.5 * 2^23 rounds a float to a whole number, which is then its low bits. */
VECTOR_INLINE vi32 divide_wide_sums(const vi32 sums[4], pool_division d)
{
    vu32 bytes = {0};
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vf32 quotient =
            vf32_fma(vf32_from_i32(sums[i] + d.addend), (vf32)d.factor, vf32_splat(0x1.8p23F));
        bytes |= ((vu32)quotient & 0xff) << 8 * i;
    }
    return (vi32)bytes;
}

/* A sum of bytes must be small. */
VECTOR_INLINE vi32 finish(pool_kind k, partial total, pool_division d)
{
    if (!k.average) {
        return total.value;
    }
    if (computes_reals(k)) {
        return (vi32)((vf32)total.value * (vf32)d.factor);
    }
    if (sums_bytes(k)) {
        return divide_small_sums(total, d);
    }
    vi32 sum = total.value + d.addend;
    vi32 half = d.factor >> 1;
    return (sum + vi32_select(sum > 0, half, -half)) / d.factor;
}

/* ---- Clamping and storing ---- */

VECTOR_INLINE vi32 splat_bound(pool_kind k, float bound)
{
    if (computes_reals(k)) {
        return (vi32)vf32_splat(bound);
    }
    if (k.type == PYNN_LANE_F16) {
        return swap_key(k, splat_words(pynn_float_to_half(bound)));
    }
    if (holds_bytes(k)) {
        return splat_words((uint8_t)(int32_t)bound * 0x0101);
    }
    return k.average ? vi32_splat((int32_t)bound) : splat_words((int32_t)bound);
}

VECTOR_INLINE pool_bounds bounds_of(pool_kind k, const pynn_pool_block *block)
{
    if (!block->clamps) {
        return (pool_bounds){{0}};
    }
    return (pool_bounds){splat_bound(k, block->low), splat_bound(k, block->high), true};
}

VECTOR_INLINE vi32 clamp_result(pool_kind k, vi32 v, const pool_bounds *bounds)
{
    if (computes_reals(k)) {
        return (vi32)vf32_clamp((vf32)v, (vf32)bounds->low, (vf32)bounds->high);
    }
    if (sums_words(k)) {
        return vi32_clamp(v, bounds->low, bounds->high);
    }
    bool half = k.type == PYNN_LANE_F16;
    vi32 reverse = splat_words(half && POOL_COMPARES_HALVES ? 0x8000 : 0xffff); /* the order */
    vi32 raised = stored_max(v, bounds->low, k.type);
    vi32 clamped = reverse ^ stored_max(reverse ^ raised, reverse ^ bounds->high, k.type);
    return half ? vi32_select((vi32)((vi16)v > HALF_INFINITY), v, clamped) : clamped;
}

VECTOR_INLINE void store_result(pool_kind k, char *to, vi32 v, const pool_bounds *bounds,
                                size_t count)
{
    if (bounds->clamps) {
        v = clamp_result(k, v, bounds);
    }
    if (computes_reals(k)) {
        store_reals(to, 0, (vf32)v, count, k.type == PYNN_LANE_F16);
    } else if (sums_words(k)) {
        vi32_store_i16_part((void *)to, v, count);
    } else {
        vi32_store_bytes(to, swap_key(k, v), count * pynn_lane_size(k.type));
    }
}
