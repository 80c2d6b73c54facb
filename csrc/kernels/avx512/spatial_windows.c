/* Float depthwise filters, pooling and resizing for AVX-512. */
#include "kernels/avx512/vector.h"

#include <stdbool.h>

VECTOR_INLINE vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
{
    return (vi32)(is_signed ? _mm512_max_epi8((__m512i)a, (__m512i)b)
                            : _mm512_max_epu8((__m512i)a, (__m512i)b));
}

VECTOR_INLINE vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
{
    return (vi32)(is_signed ? _mm512_min_epi8((__m512i)a, (__m512i)b)
                            : _mm512_min_epu8((__m512i)a, (__m512i)b));
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx512 = WINDOW_KERNELS;
