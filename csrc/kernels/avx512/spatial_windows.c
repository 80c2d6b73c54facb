/* Float depthwise filters, pooling and resizing for AVX-512. */
#include "kernels/avx512/vector.h"
#include "kernels/spatial.h"

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_lane_type type)
{
    __m512i x = (__m512i)a;
    __m512i y = (__m512i)b;
    return (vi32)(type == PYNN_LANE_I8   ? _mm512_max_epi8(x, y)
                  : type == PYNN_LANE_U8 ? _mm512_max_epu8(x, y)
                                         : _mm512_max_epi16(x, y));
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    return (vi32)_mm512_mulhrs_epi16((__m512i)a, (__m512i)b);
}

VECTOR_INLINE vi32 reflect_masked(vi32 v, vi32 about)
{
    __m512i x = (__m512i)v;
#ifndef PYNN_EMULATED
    __asm__("" : "+v"(x)); /* or GCC loads it again for each use */
#endif
    return (vi32)_mm512_mask_sub_epi16(x, _mm512_cmplt_epi16_mask(x, _mm512_setzero_si512()),
                                       (__m512i)about, x);
}

#define POOL_REFLECT reflect_masked

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx512 = WINDOW_KERNELS;
