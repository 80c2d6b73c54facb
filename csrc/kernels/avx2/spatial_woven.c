/* The 8-bit depthwise filter for AVX2: two rows at a time, widened to 16 bits. */
#include "kernels/avx2/requantize.h"

VECTOR_INLINE vi32 add_group_products(vi32 sums, vi32 values, vi32 weights)
{
    return vi32_add(sums, (vi32)_mm256_madd_epi16((__m256i)values, (__m256i)weights));
}

#include "kernels/avx2/spatial_woven.h"

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *woven)
{
    const uint8_t *upper = rows[0];
    const uint8_t *lower = rows[1];
    int16_t *to = woven;
    uint8_t flip = is_unsigned ? 0x80 : 0;
    __m128i flips = _mm_set1_epi8((char)flip);
    size_t at = 0;
    for (; at + 16 <= count; at += 16) {
        __m128i a = _mm_loadu_si128((const void *)(upper + at)) ^ flips;
        __m128i b = _mm_loadu_si128((const void *)(lower + at)) ^ flips;
        _mm256_storeu_si256((void *)(to + 2 * at), _mm256_cvtepi8_epi16(_mm_unpacklo_epi8(a, b)));
        _mm256_storeu_si256((void *)(to + 2 * at + 16),
                            _mm256_cvtepi8_epi16(_mm_unpackhi_epi8(a, b)));
    }
    for (; at < count; at++) {
        to[2 * at] = (int8_t)(upper[at] ^ flip);
        to[2 * at + 1] = (int8_t)(lower[at] ^ flip);
    }
}

const pynn_woven_kernels pynn_woven_avx2 = {
    .lanes = VECTOR_LANES,
    .group = 2,
    .form = PYNN_FORM_INT16,
    .scale_bytes = sizeof(channel_scales) / VECTOR_LANES,
    .weave = weave,
    .filter = filter,
    .prepare_scales = prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_avx2 = {&pynn_windows_avx2, &pynn_woven_avx2};
