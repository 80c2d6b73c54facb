/* The 8-bit depthwise filter for AVX-512 VNNI: four rows at a time. */
#include "kernels/avx512/requantize.h"

VECTOR_INLINE void store_pixels(const vi32 halves[4], const byte_range *range, uint8_t *to,
                                size_t step, size_t pixels, size_t channels)
{
    __m512i bytes = narrow_halves(halves[0], halves[1], halves[2], halves[3], range);
    __m128i parts[] = {_mm512_castsi512_si128(bytes), _mm512_extracti32x4_epi32(bytes, 1),
                       _mm512_extracti32x4_epi32(bytes, 2), _mm512_extracti32x4_epi32(bytes, 3)};
#pragma GCC unroll 4
    for (size_t p = 0; p < 4; p++) {
        if (p < pixels && __builtin_constant_p(channels)) {
            _mm_storeu_si128((void *)(to + p * step), parts[p]);
        } else if (p < pixels) {
            _mm_mask_storeu_epi8(to + p * step, vector_mask(channels), parts[p]);
        }
    }
}

#include "kernels/generic/spatial_woven.h"

/* Unpacking works within 16 bytes, so each row's 32-bit lanes are transposed first. */
VECTOR_INLINE void weave_vectors(const uint8_t *const rows[4], size_t at, __mmask64 mask,
                                 __m512i flip, int32_t *to)
{
    __m512i v[4];
    UNROLLED
    for (int r = 0; r < 4; r++) {
        v[r] = order_packed(_mm512_maskz_loadu_epi8(mask, rows[r] + at) ^ flip);
    }
    __m512i upper[] = {_mm512_unpacklo_epi8(v[0], v[1]), _mm512_unpackhi_epi8(v[0], v[1])};
    __m512i lower[] = {_mm512_unpacklo_epi8(v[2], v[3]), _mm512_unpackhi_epi8(v[2], v[3])};
    UNROLLED
    for (int i = 0; i < 4; i++) {
        __m512i woven = i % 2 == 0 ? _mm512_unpacklo_epi16(upper[i / 2], lower[i / 2])
                                   : _mm512_unpackhi_epi16(upper[i / 2], lower[i / 2]);
        _mm512_mask_storeu_epi32(to + at + i * VECTOR_LANES, (__mmask16)(mask >> i * VECTOR_LANES),
                                 woven);
    }
}

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *woven)
{
    const uint8_t *const from[] = {rows[0], rows[1], rows[2], rows[3]};
    __m512i flip = _mm512_set1_epi8(is_unsigned ? 0 : INT8_MIN);
    size_t at = 0;
    for (; at + 64 <= count; at += 64) {
        weave_vectors(from, at, UINT64_MAX, flip, woven);
    }
    if (at < count) {
        weave_vectors(from, at, byte_mask(count - at), flip, woven);
    }
}

static const pynn_woven_kernels woven = {
    .lanes = VECTOR_LANES,
    .group = 4,
    .form = PYNN_FORM_UINT8,
    .scale_bytes = sizeof(channel_scales) / VECTOR_LANES,
    .weave = weave,
    .filter = filter,
    .prepare_scales = prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_avx512 = {&pynn_windows_avx512, &woven};
