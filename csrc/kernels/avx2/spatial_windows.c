/* Float depthwise filters, pooling and resizing for AVX2. */
#include "kernels/avx2/vector.h"

#include <stdbool.h>

VECTOR_INLINE vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
{
    return (vi32)(is_signed ? _mm256_max_epi8((__m256i)a, (__m256i)b)
                            : _mm256_max_epu8((__m256i)a, (__m256i)b));
}

VECTOR_INLINE vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
{
    return (vi32)(is_signed ? _mm256_min_epi8((__m256i)a, (__m256i)b)
                            : _mm256_min_epu8((__m256i)a, (__m256i)b));
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx2 = WINDOW_KERNELS;
