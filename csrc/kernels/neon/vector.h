/* The operations of kernels/generic/vector.h for NEON. */
#ifndef PYNN_KERNELS_NEON_VECTOR_H
#define PYNN_KERNELS_NEON_VECTOR_H

#include <arm_neon.h>
#include <stdint.h>

#define VECTOR_LANES 4
#define VECTOR_SET "neon"

typedef float32x4_t vf32;
typedef int32x4_t vi32;
typedef uint32x4_t vu32;

#include "kernels/generic/vector.h"

VECTOR_INLINE vf32 vf32_splat(float value)
{
    return vdupq_n_f32(value);
}

VECTOR_INLINE vi32 vi32_splat(int32_t value)
{
    return vdupq_n_s32(value);
}

VECTOR_INLINE vf32 vf32_load_part(const float *from, size_t count)
{
    return (vf32)vector_load_bytes(from, 4 * count);
}

VECTOR_INLINE void vf32_store_part(float *to, vf32 v, size_t count)
{
    vector_store_bytes(to, (vector_128)v, 4 * count);
}

VECTOR_INLINE vf32 vf32_load_f16_part(const uint16_t *from, size_t count)
{
    return vcvt_f32_f16(vcreate_f16(vector_load_word(from, 2 * count)));
}

VECTOR_INLINE void vf32_store_f16_part(uint16_t *to, vf32 v, size_t count)
{
    vector_store_word(to, vget_lane_u64(vreinterpret_u64_f16(vcvt_f16_f32(v)), 0), 2 * count);
}

VECTOR_INLINE vi32 vi32_load_i8_part(const int8_t *from, size_t count)
{
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(vector_load_word(from, count)))));
}

VECTOR_INLINE vi32 vi32_load_u8_part(const uint8_t *from, size_t count)
{
    return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(vector_load_word(from, count)))));
}

VECTOR_INLINE vi32 vi32_load_i16_part(const int16_t *from, size_t count)
{
    return vmovl_s16(vcreate_s16(vector_load_word(from, 2 * count)));
}

VECTOR_INLINE void vi32_store_i8_part(int8_t *to, vi32 v, size_t count)
{
    int8x8_t narrow = vqmovn_s16(vcombine_s16(vqmovn_s32(v), vdup_n_s16(0)));
    vector_store_word(to, vget_lane_u32(vreinterpret_u32_s8(narrow), 0), count);
}

VECTOR_INLINE void vi32_store_u8_part(uint8_t *to, vi32 v, size_t count)
{
    uint8x8_t narrow = vqmovun_s16(vcombine_s16(vqmovn_s32(v), vdup_n_s16(0)));
    vector_store_word(to, vget_lane_u32(vreinterpret_u32_u8(narrow), 0), count);
}

VECTOR_INLINE void vi32_store_i16_part(int16_t *to, vi32 v, size_t count)
{
    vector_store_word(to, vget_lane_u64(vreinterpret_u64_s16(vqmovn_s32(v)), 0), 2 * count);
}

VECTOR_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c)
{
    return vfmaq_f32(c, a, b);
}

VECTOR_INLINE vf32 vf32_at_least(vf32 v, vf32 low)
{
    return vmaxq_f32(v, low);
}

VECTOR_INLINE vf32 vf32_at_most(vf32 v, vf32 high)
{
    return vminq_f32(v, high);
}

VECTOR_INLINE vf32 vf32_max(vf32 a, vf32 b)
{
    return vmaxq_f32(a, b);
}

VECTOR_INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 then, vf32 otherwise)
{
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

VECTOR_INLINE vf32 vf32_sqrt(vf32 v)
{
    return vsqrtq_f32(v);
}

VECTOR_INLINE vi32 vi32_min(vi32 a, vi32 b)
{
    return vminq_s32(a, b);
}

VECTOR_INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    return vmaxq_s32(a, b);
}

VECTOR_INLINE float vf32_sum(vf32 v)
{
    return vaddvq_f32(v);
}

VECTOR_INLINE int32_t vi32_sum(vi32 v)
{
    return vaddvq_s32(v);
}

#endif
