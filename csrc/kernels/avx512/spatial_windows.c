/* Float depthwise filters, pooling and resizing for AVX-512. */
#include "kernels/avx512/vector.h"
#include "kernels/spatial.h"

VECTOR_INLINE vi32 load_bytes(const void *from, size_t size)
{
    return (vi32)(__builtin_constant_p(size) && size == 64
                      ? _mm512_loadu_si512(from)
                      : _mm512_maskz_loadu_epi8(~0ULL >> (64 - size), from));
}

VECTOR_INLINE void store_bytes(void *to, vi32 v, size_t size)
{
    if (__builtin_constant_p(size) && size == 64) {
        _mm512_storeu_si512(to, (__m512i)v);
    } else {
        _mm512_mask_storeu_epi8(to, ~0ULL >> (64 - size), (__m512i)v);
    }
}

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_spatial_type type)
{
    __m512i x = (__m512i)a;
    __m512i y = (__m512i)b;
    return (vi32)(type == PYNN_SPATIAL_INT8    ? _mm512_max_epi8(x, y)
                  : type == PYNN_SPATIAL_UINT8 ? _mm512_max_epu8(x, y)
                                               : _mm512_max_epi16(x, y));
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    return (vi32)_mm512_mulhrs_epi16((__m512i)a, (__m512i)b);
}

VECTOR_INLINE vi32 reflect_masked(vi32 v, vi32 about)
{
    __m512i x = (__m512i)v;
    __asm__("" : "+v"(x)); /* or GCC loads it again for each use */
    return (vi32)_mm512_mask_sub_epi16(x, _mm512_cmplt_epi16_mask(x, _mm512_setzero_si512()),
                                       (__m512i)about, x);
}

#define POOL_REFLECT reflect_masked

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx512 = WINDOW_KERNELS;
