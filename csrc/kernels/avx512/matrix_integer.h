/* What the wide and the narrow 8-bit products for AVX-512 share. */
#ifndef PYNN_KERNELS_AVX512_MATRIX_INTEGER_H
#define PYNN_KERNELS_AVX512_MATRIX_INTEGER_H

#include "kernels/avx512/requantize.h"

#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 6 : 8)

#include "kernels/generic/matrix_integer_finish.h"

/* Narrowing takes four vectors, so a narrow tile does several rows at once. */
VECTOR_INLINE void store_tile(tile_sums halves, int rows, int vectors, const byte_range *range,
                              uint8_t *output, size_t stride, size_t channels)
{
    __mmask64 mask = byte_mask(channels);
    int together = 4 / vectors;
    int last = rows - 1;
    UNROLLED
    for (int i = 0; i < (rows + together - 1) / together; i++) {
        int r = i * together;
        int second = r + 1 < rows ? r + 1 : last;
        uint8_t *to = output + r * stride;
        if (vectors > 2) {
            __m512i bytes = narrow_halves(halves[r][0], halves[r][1], halves[r][2],
                                          halves[r][vectors - 1], range);
            _mm512_mask_storeu_epi8(to, mask, bytes);
        } else if (vectors == 2) {
            __m512i bytes = narrow_halves(halves[r][0], halves[r][1], halves[second][0],
                                          halves[second][1], range);
            _mm256_mask_storeu_epi8(to, (__mmask32)mask, _mm512_castsi512_si256(bytes));
            if (rows > 1) {
                _mm256_mask_storeu_epi8(to + stride, (__mmask32)mask,
                                        _mm512_extracti64x4_epi64(bytes, 1));
            }
        } else {
            __m512i bytes =
                narrow_halves(halves[r][0], halves[second][0], halves[rows > 2 ? r + 2 : last][0],
                              halves[rows > 2 ? r + 3 : last][0], range);
            if (rows > 2 && stride == VECTOR_LANES && channels == VECTOR_LANES) {
                _mm512_storeu_si512(to, bytes);
                continue;
            }
            __m128i parts[] = {_mm512_castsi512_si128(bytes), _mm512_extracti32x4_epi32(bytes, 1),
                               _mm512_extracti32x4_epi32(bytes, 2),
                               _mm512_extracti32x4_epi32(bytes, 3)};
            UNROLLED
            for (int part = 0; part < (rows < 4 ? rows : 4); part++) {
                _mm_mask_storeu_epi8(to + part * stride, (__mmask16)mask, parts[part]);
            }
        }
    }
}

#endif
