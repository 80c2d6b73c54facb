/* The 8-bit depthwise filter for AVX-VNNI: four rows at a time. */
#include "kernels/avx_vnni/avx_vnni.h"

#include "kernels/avx2/spatial_woven.h"

enum { BLOCK = sizeof(vi32) }; /* of elements that are woven at once */

/* Unpacking works within 16 bytes, so each row's 32-bit lanes are reordered first. */
VECTOR_INLINE void weave_block(const uint8_t *const rows[4], size_t at, __m256i flip, int32_t *to)
{
    __m256i order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    __m256i v[4];
    UNROLLED
    for (int r = 0; r < 4; r++) {
        v[r] = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)(rows[r] + at)) ^ flip,
                                           order);
    }
    __m256i upper[] = {_mm256_unpacklo_epi8(v[0], v[1]), _mm256_unpackhi_epi8(v[0], v[1])};
    __m256i lower[] = {_mm256_unpacklo_epi8(v[2], v[3]), _mm256_unpackhi_epi8(v[2], v[3])};
    UNROLLED
    for (int i = 0; i < 4; i++) {
        __m256i woven = i % 2 == 0 ? _mm256_unpacklo_epi16(upper[i / 2], lower[i / 2])
                                   : _mm256_unpackhi_epi16(upper[i / 2], lower[i / 2]);
        vi32_store(to + at + i * VECTOR_LANES, (vi32)woven);
    }
}

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *woven)
{
    const uint8_t *const from[] = {rows[0], rows[1], rows[2], rows[3]};
    uint8_t flip = is_unsigned ? 0 : 0x80;
    if (count < BLOCK) {
        for (size_t i = 0; i < 4 * count; i++) {
            ((uint8_t *)woven)[i] = from[i % 4][i / 4] ^ flip;
        }
        return;
    }
    for (size_t at = 0; at < count; at += BLOCK) {
        weave_block(from, at + BLOCK <= count ? at : count - BLOCK, _mm256_set1_epi8((char)flip),
                    woven);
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

const pynn_spatial_kernels pynn_spatial_avx_vnni = {&pynn_windows_avx2, &woven};
