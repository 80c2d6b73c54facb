/* The operations of kernels/generic/vector.h for AVX-512. */
#ifndef PYNN_KERNELS_AVX512_VECTOR_H
#define PYNN_KERNELS_AVX512_VECTOR_H

#include <immintrin.h>
#include <stdint.h>

#define VECTOR_LANES 16
#define VECTOR_SET "avx512"

typedef float vf32 __attribute__((vector_size(64)));
typedef int32_t vi32 __attribute__((vector_size(64)));
typedef uint32_t vu32 __attribute__((vector_size(64)));

#include "kernels/generic/vector.h"

/* The first `count` lanes. */
VECTOR_INLINE __mmask16 vector_mask(size_t count)
{
    return (__mmask16)((1U << count) - 1);
}

/* The first 1 to 64 bytes. */
VECTOR_INLINE __mmask64 byte_mask(size_t count)
{
    return UINT64_MAX >> (64 - count);
}

/* Packing four vectors to bytes leaves four lanes of each in every 16 bytes. This puts all of the
 * first vector's before the second's, and so on. It is its own inverse. */
VECTOR_INLINE __m512i order_packed(__m512i bytes)
{
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, bytes);
}

/* Every second lane from lane `first` on: of a, and then of b. */
VECTOR_INLINE vi32 alternate_lanes(vi32 a, vi32 b, int first)
{
    vi32 indices = vi32_lane_numbers() * 2 + first;
    return (vi32)_mm512_permutex2var_epi32((__m512i)a, (__m512i)indices, (__m512i)b);
}

VECTOR_INLINE vf32 vf32_splat(float value)
{
    return _mm512_set1_ps(value);
}

VECTOR_INLINE vi32 vi32_splat(int32_t value)
{
    return (vi32)_mm512_set1_epi32(value);
}

VECTOR_INLINE vf32 vf32_load_part(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps(vector_mask(count), from);
}

VECTOR_INLINE void vf32_store_part(float *to, vf32 v, size_t count)
{
    _mm512_mask_storeu_ps(to, vector_mask(count), v);
}

VECTOR_INLINE vi32 vi32_load_bytes(const void *from, size_t size)
{
    return (vi32)(__builtin_constant_p(size) && size == 64
                      ? _mm512_loadu_si512(from)
                      : _mm512_maskz_loadu_epi8(byte_mask(size), from));
}

VECTOR_INLINE void vi32_store_bytes(void *to, vi32 v, size_t size)
{
    if (__builtin_constant_p(size) && size == 64) {
        _mm512_storeu_si512(to, (__m512i)v);
    } else {
        _mm512_mask_storeu_epi8(to, byte_mask(size), (__m512i)v);
    }
}

VECTOR_INLINE vf32 vf32_load_f16_part(const uint16_t *from, size_t count)
{
    return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(vector_mask(count), from));
}

VECTOR_INLINE void vf32_store_f16_part(uint16_t *to, vf32 v, size_t count)
{
    _mm256_mask_storeu_epi16(to, vector_mask(count), _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

VECTOR_INLINE vi32 vi32_load_i8_part(const int8_t *from, size_t count)
{
    return (vi32)_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(vector_mask(count), from));
}

VECTOR_INLINE vi32 vi32_load_u8_part(const uint8_t *from, size_t count)
{
    return (vi32)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(vector_mask(count), from));
}

VECTOR_INLINE vi32 vi32_load_i16_part(const int16_t *from, size_t count)
{
    return (vi32)_mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(vector_mask(count), from));
}

VECTOR_INLINE void vi32_store_i8_part(int8_t *to, vi32 v, size_t count)
{
    _mm_mask_storeu_epi8(to, vector_mask(count), _mm512_cvtsepi32_epi8((__m512i)v));
}

VECTOR_INLINE void vi32_store_u8_part(uint8_t *to, vi32 v, size_t count)
{
    _mm_mask_storeu_epi8(to, vector_mask(count),
                         _mm512_cvtusepi32_epi8((__m512i)vi32_max(v, vi32_splat(0))));
}

VECTOR_INLINE void vi32_store_i16_part(int16_t *to, vi32 v, size_t count)
{
    _mm256_mask_storeu_epi16(to, vector_mask(count), _mm512_cvtsepi32_epi16((__m512i)v));
}

VECTOR_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c)
{
    return _mm512_fmadd_ps(a, b, c);
}

VECTOR_INLINE vf32 vf32_at_least(vf32 v, vf32 low)
{
    return _mm512_max_ps(low, v);
}

VECTOR_INLINE vf32 vf32_at_most(vf32 v, vf32 high)
{
    return _mm512_min_ps(high, v);
}

VECTOR_INLINE vf32 vf32_max(vf32 a, vf32 b)
{
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

VECTOR_INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 then, vf32 otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

VECTOR_INLINE vf32 vf32_sqrt(vf32 v)
{
    return _mm512_sqrt_ps(v);
}

VECTOR_INLINE vi32 vi32_min(vi32 a, vi32 b)
{
    return (vi32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

VECTOR_INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

VECTOR_INLINE float vf32_sum(vf32 v)
{
    return _mm512_reduce_add_ps(v);
}

VECTOR_INLINE int32_t vi32_sum(vi32 v)
{
    __m256i eight = _mm256_add_epi32(_mm512_castsi512_si256((__m512i)v),
                                     _mm512_extracti64x4_epi64((__m512i)v, 1));
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

#endif
