/* The vector operations over which a kernel is written once for every instruction set. A .c file
 * includes its own set's vector.h, which defines these, and then includes this file:
 *
 *     VECTOR_LANES        32-bit lanes in a vector: 4, 8 or 16
 *     VECTOR_SET          the set's name as a string, for the names of kernels
 *     vf32, vi32, vu32    the compiler's vector types, so + - * / & | ^ << >> and [] work on them,
 *                         with a scalar on either side too; a cast keeps the bits
 *
 * A load or store takes a count of elements from 0 to VECTOR_LANES, needs no alignment and touches
 * no other byte. Lanes that are not loaded are 0. Names without `_part` move a whole vector. */
#ifndef PYNN_KERNELS_GENERIC_VECTOR_H
#define PYNN_KERNELS_GENERIC_VECTOR_H

#include "kernels/generic/partial.h"

/* ---- Defined by each set ---- */

VECTOR_INLINE vf32 vf32_splat(float value);
VECTOR_INLINE vi32 vi32_splat(int32_t value);

VECTOR_INLINE vf32 vf32_load_part(const float *from, size_t count);
VECTOR_INLINE void vf32_store_part(float *to, vf32 v, size_t count);
VECTOR_INLINE vf32 vf32_load_f16_part(const uint16_t *from, size_t count);
VECTOR_INLINE void vf32_store_f16_part(uint16_t *to, vf32 v, size_t count);

/* From 1 byte to a whole vector. Sets of four lanes get these below. */
VECTOR_INLINE vi32 vi32_load_bytes(const void *from, size_t size);
VECTOR_INLINE void vi32_store_bytes(void *to, vi32 v, size_t size);

/* Loads widen, and stores saturate. */
VECTOR_INLINE vi32 vi32_load_i8_part(const int8_t *from, size_t count);
VECTOR_INLINE vi32 vi32_load_u8_part(const uint8_t *from, size_t count);
VECTOR_INLINE vi32 vi32_load_i16_part(const int16_t *from, size_t count);
VECTOR_INLINE void vi32_store_i8_part(int8_t *to, vi32 v, size_t count);
VECTOR_INLINE void vi32_store_u8_part(uint8_t *to, vi32 v, size_t count);
VECTOR_INLINE void vi32_store_i16_part(int16_t *to, vi32 v, size_t count);

/* a * b + c, rounded once or twice: for an integer result, only where both give the same. */
VECTOR_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c);

/* NaN in `v` stays NaN. The bound is a number. */
VECTOR_INLINE vf32 vf32_at_least(vf32 v, vf32 low);
VECTOR_INLINE vf32 vf32_at_most(vf32 v, vf32 high);

/* NaN if either is. */
VECTOR_INLINE vf32 vf32_max(vf32 a, vf32 b);

/* a < b ? then : otherwise. */
VECTOR_INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 then, vf32 otherwise);
VECTOR_INLINE vf32 vf32_sqrt(vf32 v);
VECTOR_INLINE vi32 vi32_min(vi32 a, vi32 b);
VECTOR_INLINE vi32 vi32_max(vi32 a, vi32 b);

/* The sum of the lanes. Integers wrap. */
VECTOR_INLINE float vf32_sum(vf32 v);
VECTOR_INLINE int32_t vi32_sum(vi32 v);

/* ---- The same for every set ---- */

#if VECTOR_LANES == 4
VECTOR_INLINE vi32 vi32_load_bytes(const void *from, size_t size)
{
    return (vi32)vector_load_bytes(from, size);
}

VECTOR_INLINE void vi32_store_bytes(void *to, vi32 v, size_t size)
{
    vector_store_bytes(to, (vector_128)v, size);
}
#endif

VECTOR_INLINE vf32 vf32_load(const float *from)
{
    vf32 v;
    memcpy(&v, from, sizeof v);
    return v;
}

VECTOR_INLINE void vf32_store(float *to, vf32 v)
{
    memcpy(to, &v, sizeof v);
}

VECTOR_INLINE vi32 vi32_load(const int32_t *from)
{
    vi32 v;
    memcpy(&v, from, sizeof v);
    return v;
}

VECTOR_INLINE void vi32_store(int32_t *to, vi32 v)
{
    memcpy(to, &v, sizeof v);
}

VECTOR_INLINE vi32 vi32_load_part(const int32_t *from, size_t count)
{
    return (vi32)vf32_load_part((const void *)from, count);
}

VECTOR_INLINE void vi32_store_part(int32_t *to, vi32 v, size_t count)
{
    vf32_store_part((void *)to, (vf32)v, count);
}

VECTOR_INLINE vi32 vi32_load_i8(const int8_t *from)
{
    return vi32_load_i8_part(from, VECTOR_LANES);
}

VECTOR_INLINE void vi32_store_u8(uint8_t *to, vi32 v)
{
    vi32_store_u8_part(to, v, VECTOR_LANES);
}

/* NaN stays NaN. */
VECTOR_INLINE vf32 vf32_clamp(vf32 v, vf32 low, vf32 high)
{
    return vf32_at_most(vf32_at_least(v, low), high);
}

VECTOR_INLINE vi32 vi32_clamp(vi32 v, vi32 low, vi32 high)
{
    return vi32_min(vi32_max(v, low), high);
}

VECTOR_INLINE vf32 vf32_abs(vf32 v)
{
    return (vf32)((vi32)v & INT32_MAX);
}

/* Signed lanes may not overflow under + - * and <<. These wrap. */
VECTOR_INLINE vi32 vi32_add(vi32 a, vi32 b)
{
    return (vi32)((vu32)a + (vu32)b);
}

VECTOR_INLINE vi32 vi32_subtract(vi32 a, vi32 b)
{
    return (vi32)((vu32)a - (vu32)b);
}

VECTOR_INLINE vi32 vi32_multiply(vi32 a, vi32 b)
{
    return (vi32)((vu32)a * (vu32)b);
}

VECTOR_INLINE vi32 vi32_shift_left(vi32 v, int32_t shift)
{
    return (vi32)((vu32)v << shift);
}

/* `mask` is a comparison of vectors: all ones or all zeros in each lane. */
VECTOR_INLINE vi32 vi32_select(vi32 mask, vi32 then, vi32 otherwise)
{
    return (mask & then) | (~mask & otherwise);
}

VECTOR_INLINE vf32 vf32_from_i32(vi32 v)
{
    return __builtin_convertvector(v, vf32);
}

/* Toward zero. Every lane must be a number that fits. */
VECTOR_INLINE vi32 vi32_truncate(vf32 v)
{
    return __builtin_convertvector(v, vi32);
}

/* 0, 1, 2, ... */
VECTOR_INLINE vi32 vi32_lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vi32_load(numbers);
}

#endif
