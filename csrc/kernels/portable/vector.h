/* The operations of kernels/generic/vector.h in the compiler's own vectors. */
#ifndef PYNN_KERNELS_PORTABLE_VECTOR_H
#define PYNN_KERNELS_PORTABLE_VECTOR_H

#include "base/half.h"

#include <math.h>
#include <stdint.h>

#define VECTOR_LANES 4
#define VECTOR_SET "portable"

typedef float vf32 __attribute__((vector_size(16)));
typedef int32_t vi32 __attribute__((vector_size(16)));
typedef uint32_t vu32 __attribute__((vector_size(16)));

#include "kernels/generic/vector.h"

VECTOR_INLINE vf32 vf32_splat(float value)
{
    return (vf32){value, value, value, value};
}

VECTOR_INLINE vi32 vi32_splat(int32_t value)
{
    return (vi32){value, value, value, value};
}

/* Inlining what is slow anyway into every unrolled kernel would only multiply the compile time. */
#define OUT_OF_LINE static __attribute__((noinline, unused))

OUT_OF_LINE vector_128 load_some(const void *from, size_t size)
{
    return vector_load_bytes(from, size);
}

OUT_OF_LINE void store_some(void *to, vector_128 v, size_t size)
{
    vector_store_bytes(to, v, size);
}

VECTOR_INLINE vector_128 load_elements(const void *from, size_t count, size_t size)
{
    return __builtin_constant_p(count) ? vector_load_bytes(from, count * size)
                                       : load_some(from, count * size);
}

VECTOR_INLINE void store_elements(void *to, vector_128 v, size_t count, size_t size)
{
    if (__builtin_constant_p(count)) {
        vector_store_bytes(to, v, count * size);
    } else {
        store_some(to, v, count * size);
    }
}

typedef int8_t narrow_i8 __attribute__((vector_size(4)));
typedef uint8_t narrow_u8 __attribute__((vector_size(4)));
typedef int16_t narrow_i16 __attribute__((vector_size(8)));

OUT_OF_LINE vf32 load_halves(const uint16_t *from, size_t count)
{
    vf32 v = {0};
    for (size_t i = 0; i < count; i++) {
        v[i] = pynn_half_to_float(from[i]);
    }
    return v;
}

OUT_OF_LINE void store_halves(uint16_t *to, vf32 v, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = pynn_float_to_half(v[i]);
    }
}

VECTOR_INLINE vf32 vf32_load_part(const float *from, size_t count)
{
    return (vf32)load_elements(from, count, 4);
}

VECTOR_INLINE void vf32_store_part(float *to, vf32 v, size_t count)
{
    store_elements(to, (vector_128)v, count, 4);
}

VECTOR_INLINE vf32 vf32_load_f16_part(const uint16_t *from, size_t count)
{
    return load_halves(from, count);
}

VECTOR_INLINE void vf32_store_f16_part(uint16_t *to, vf32 v, size_t count)
{
    store_halves(to, v, count);
}

VECTOR_INLINE vi32 vi32_load_i8_part(const int8_t *from, size_t count)
{
    return __builtin_convertvector((narrow_i8)(uint32_t)load_elements(from, count, 1)[0], vi32);
}

VECTOR_INLINE vi32 vi32_load_u8_part(const uint8_t *from, size_t count)
{
    return __builtin_convertvector((narrow_u8)(uint32_t)load_elements(from, count, 1)[0], vi32);
}

VECTOR_INLINE vi32 vi32_load_i16_part(const int16_t *from, size_t count)
{
    return __builtin_convertvector((narrow_i16)(uint64_t)load_elements(from, count, 2)[0], vi32);
}

VECTOR_INLINE void vi32_store_i8_part(int8_t *to, vi32 v, size_t count)
{
    v = vi32_clamp(v, vi32_splat(INT8_MIN), vi32_splat(INT8_MAX));
    store_elements(to, (vector_128){(uint32_t)__builtin_convertvector(v, narrow_i8)}, count, 1);
}

VECTOR_INLINE void vi32_store_u8_part(uint8_t *to, vi32 v, size_t count)
{
    v = vi32_clamp(v, vi32_splat(0), vi32_splat(UINT8_MAX));
    store_elements(to, (vector_128){(uint32_t)__builtin_convertvector(v, narrow_u8)}, count, 1);
}

VECTOR_INLINE void vi32_store_i16_part(int16_t *to, vi32 v, size_t count)
{
    v = vi32_clamp(v, vi32_splat(INT16_MIN), vi32_splat(INT16_MAX));
    store_elements(to, (vector_128){(uint64_t)__builtin_convertvector(v, narrow_i16)}, count, 2);
}

VECTOR_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c)
{
    return a * b + c;
}

VECTOR_INLINE vf32 vf32_at_least(vf32 v, vf32 low)
{
    return vf32_if_less(v, low, low, v);
}

VECTOR_INLINE vf32 vf32_at_most(vf32 v, vf32 high)
{
    return vf32_if_less(high, v, high, v);
}

VECTOR_INLINE vf32 vf32_max(vf32 a, vf32 b)
{
    return (vf32)vi32_select((a > b) | (((vi32)a & INT32_MAX) > 0x7f800000), (vi32)a, (vi32)b);
}

VECTOR_INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 then, vf32 otherwise)
{
    return (vf32)vi32_select(a < b, (vi32)then, (vi32)otherwise);
}

VECTOR_INLINE vf32 vf32_sqrt(vf32 v)
{
    return (vf32){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

VECTOR_INLINE vi32 vi32_min(vi32 a, vi32 b)
{
    return vi32_select(a < b, a, b);
}

VECTOR_INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    return vi32_select(a > b, a, b);
}

VECTOR_INLINE float vf32_sum(vf32 v)
{
    return (v[0] + v[2]) + (v[1] + v[3]);
}

VECTOR_INLINE int32_t vi32_sum(vi32 v)
{
    vu32 u = (vu32)v;
    return (int32_t)(u[0] + u[1] + u[2] + u[3]);
}

#endif
