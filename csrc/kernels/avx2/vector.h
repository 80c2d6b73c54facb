/* The operations of kernels/generic/vector.h for AVX2, with FMA and F16C. */
#ifndef PYNN_KERNELS_AVX2_VECTOR_H
#define PYNN_KERNELS_AVX2_VECTOR_H

#include <immintrin.h>
#include <stdint.h>

#define VECTOR_LANES 8
#define VECTOR_SET "avx2"

typedef float vf32 __attribute__((vector_size(32)));
typedef int32_t vi32 __attribute__((vector_size(32)));
typedef uint32_t vu32 __attribute__((vector_size(32)));

#include "kernels/generic/vector.h"

/* Saturated to eight int16. */
VECTOR_INLINE __m128i vector_narrow(vi32 v)
{
    return _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                           _mm256_extracti128_si256((__m256i)v, 1));
}

/* Packing four vectors to bytes leaves four lanes of each in every 16 bytes. This puts all of the
 * first vector's before the second's, and so on. */
VECTOR_INLINE __m256i order_packed(__m256i bytes)
{
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

VECTOR_INLINE vf32 vf32_splat(float value)
{
    return _mm256_set1_ps(value);
}

VECTOR_INLINE vi32 vi32_splat(int32_t value)
{
    return (vi32)_mm256_set1_epi32(value);
}

VECTOR_INLINE vf32 vf32_load_part(const float *from, size_t count)
{
    if (count == VECTOR_LANES) {
        return _mm256_loadu_ps(from);
    }
    return _mm256_maskload_ps(from, (__m256i)(vi32_lane_numbers() < (int32_t)count));
}

VECTOR_INLINE void vf32_store_part(float *to, vf32 v, size_t count)
{
    /* A masked store takes dozens of cycles on AMD's cores. */
    if (count == VECTOR_LANES) {
        _mm256_storeu_ps(to, v);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storeu_si64(to, (__m128i)rest);
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1) {
        memcpy(to, &rest, sizeof *to);
    }
}

VECTOR_INLINE vi32 vi32_load_bytes(const void *from, size_t size)
{
    if (size == 32) {
        return vi32_load(from);
    }
    vector_128 rest = {0};
    if (size > 16) {
        rest = vector_load_bytes((const char *)from + 16, size - 16);
    }
    return (vi32)_mm256_set_m128i((__m128i)rest, (__m128i)vector_load_bytes(from, size));
}

VECTOR_INLINE void vi32_store_bytes(void *to, vi32 v, size_t size)
{
    if (size == 32) {
        vi32_store(to, v);
        return;
    }
    vector_store_bytes(to, (vector_128)_mm256_castsi256_si128((__m256i)v), size);
    if (size > 16) {
        vector_store_bytes((char *)to + 16, (vector_128)_mm256_extracti128_si256((__m256i)v, 1),
                           size - 16);
    }
}

VECTOR_INLINE vf32 vf32_load_f16_part(const uint16_t *from, size_t count)
{
    return _mm256_cvtph_ps((__m128i)vector_load_bytes(from, 2 * count));
}

VECTOR_INLINE void vf32_store_f16_part(uint16_t *to, vf32 v, size_t count)
{
    vector_store_bytes(to, (vector_128)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT), 2 * count);
}

VECTOR_INLINE vi32 vi32_load_i8_part(const int8_t *from, size_t count)
{
    return (vi32)_mm256_cvtepi8_epi32((__m128i)vector_load_bytes(from, count));
}

VECTOR_INLINE vi32 vi32_load_u8_part(const uint8_t *from, size_t count)
{
    return (vi32)_mm256_cvtepu8_epi32((__m128i)vector_load_bytes(from, count));
}

VECTOR_INLINE vi32 vi32_load_i16_part(const int16_t *from, size_t count)
{
    return (vi32)_mm256_cvtepi16_epi32((__m128i)vector_load_bytes(from, 2 * count));
}

VECTOR_INLINE void vi32_store_i8_part(int8_t *to, vi32 v, size_t count)
{
    __m128i narrow = vector_narrow(v);
    vector_store_word(to, ((vector_128)_mm_packs_epi16(narrow, narrow))[0], count);
}

VECTOR_INLINE void vi32_store_u8_part(uint8_t *to, vi32 v, size_t count)
{
    __m128i narrow = vector_narrow(v);
    vector_store_word(to, ((vector_128)_mm_packus_epi16(narrow, narrow))[0], count);
}

VECTOR_INLINE void vi32_store_i16_part(int16_t *to, vi32 v, size_t count)
{
    vector_store_bytes(to, (vector_128)vector_narrow(v), 2 * count);
}

VECTOR_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c)
{
    return _mm256_fmadd_ps(a, b, c);
}

VECTOR_INLINE vf32 vf32_at_least(vf32 v, vf32 low)
{
    return _mm256_max_ps(low, v);
}

VECTOR_INLINE vf32 vf32_at_most(vf32 v, vf32 high)
{
    return _mm256_min_ps(high, v);
}

VECTOR_INLINE vf32 vf32_max(vf32 a, vf32 b)
{
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

VECTOR_INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 then, vf32 otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

VECTOR_INLINE vf32 vf32_sqrt(vf32 v)
{
    return _mm256_sqrt_ps(v);
}

VECTOR_INLINE vi32 vi32_min(vi32 a, vi32 b)
{
    return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

VECTOR_INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

VECTOR_INLINE float vf32_sum(vf32 v)
{
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

VECTOR_INLINE int32_t vi32_sum(vi32 v)
{
    __m256i four = _mm256_hadd_epi32((__m256i)v, (__m256i)v);
    vu32 two = (vu32)_mm256_hadd_epi32(four, four);
    return (int32_t)(two[0] + two[4]);
}

#endif
