/* The 8-bit product for AVX2. Its only multiplication of bytes saturates, so both operands are
 * widened and multiplied in pairs of 16 bits. */
#ifndef PYNN_KERNELS_AVX2_MATRIX_INTEGER_H
#define PYNN_KERNELS_AVX2_MATRIX_INTEGER_H

#include "kernels/avx2/requantize.h"

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(vectors) ((vectors) == 2 ? 6 : 8)
#define MATRIX_GROUP 2

VECTOR_INLINE vi32 add_group_products(vi32 sums, vi32 row, vi32 weights)
{
    /* A full tile needs all 16 registers, and the compilers spill if they may reorder these. */
    __asm__ volatile("vpmaddwd %2, %1, %%ymm15\n\tvpaddd %%ymm15, %0, %0"
                     : "+x"(sums)
                     : "x"(row), "x"(weights)
                     : "xmm15");
    return sums;
}

/* Defined by the includer. */
VECTOR_INLINE vi32 next_weights(const uint8_t **from);

#include "kernels/generic/matrix_integer.h"

/* Narrowing takes four vectors, which are two rows of a wide tile or four of a narrow one. */
VECTOR_INLINE void store_tile(tile_sums halves, int rows, int vectors, const byte_range *range,
                              uint8_t *output, size_t stride, size_t channels)
{
    int together = 4 / vectors;
    UNROLLED
    for (int i = 0; i < (rows + together - 1) / together; i++) {
        vi32 four[4];
        UNROLLED
        for (int j = 0; j < 4; j++) {
            four[j] = halves[(i * together + j / vectors) % rows][j % vectors];
        }
        vu64 words = (vu64)narrow_halves(four[0], four[1], four[2], four[3], range);
        vector_128 parts[] = {(vector_128)_mm256_castsi256_si128((__m256i)words),
                              (vector_128)_mm256_extracti128_si256((__m256i)words, 1)};
        UNROLLED
        for (int j = 0; j < (rows < together ? rows : together); j++) {
            uint8_t *to = output + (i * together + j) * stride;
            if (vectors == 2) {
                vector_store_bytes(to, parts[j], channels);
            } else {
                vector_store_word(to, parts[j / 2][j % 2], channels);
            }
        }
    }
}

#endif
