/* Float depthwise filters, pooling and resizing for AVX2. */
#include "kernels/avx2/vector.h"
#include "kernels/spatial.h"

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_lane_type type)
{
    __m256i x = (__m256i)a;
    __m256i y = (__m256i)b;
    return (vi32)(type == PYNN_LANE_I8   ? _mm256_max_epi8(x, y)
                  : type == PYNN_LANE_U8 ? _mm256_max_epu8(x, y)
                                         : _mm256_max_epi16(x, y));
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    return (vi32)_mm256_mulhrs_epi16((__m256i)a, (__m256i)b);
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx2 = WINDOW_KERNELS;
