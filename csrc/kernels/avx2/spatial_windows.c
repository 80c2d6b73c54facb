/* Float depthwise filters, pooling and resizing for AVX2. */
#include "kernels/avx2/vector.h"
#include "kernels/spatial.h"

VECTOR_INLINE vi32 load_bytes(const void *from, size_t size)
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

VECTOR_INLINE void store_bytes(void *to, vi32 v, size_t size)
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

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_spatial_type type)
{
    __m256i x = (__m256i)a;
    __m256i y = (__m256i)b;
    return (vi32)(type == PYNN_SPATIAL_INT8    ? _mm256_max_epi8(x, y)
                  : type == PYNN_SPATIAL_UINT8 ? _mm256_max_epu8(x, y)
                                               : _mm256_max_epi16(x, y));
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    return (vi32)_mm256_mulhrs_epi16((__m256i)a, (__m256i)b);
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_avx2 = WINDOW_KERNELS;
