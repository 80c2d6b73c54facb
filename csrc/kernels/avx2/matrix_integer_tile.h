/* The 8-bit product in vectors of 256 bits. It needs MATRIX_GROUP and `add_group_products`. */
#ifndef PYNN_KERNELS_AVX2_MATRIX_INTEGER_TILE_H
#define PYNN_KERNELS_AVX2_MATRIX_INTEGER_TILE_H

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(vectors) ((vectors) == 2 ? 6 : 8)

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

/* `sum_rows` for segments of so many bytes, as their product with weights that are all 1. */
VECTOR_INLINE void sum_rows_by_products(const pynn_matrix_rows *input, size_t bytes, vi32 ones,
                                        int32_t factor, int32_t *terms)
{
    for (size_t row = 0; row < input->rows; row++) {
        vi32 sums = vi32_splat(0);
        for (size_t segment = 0; segment < input->segments; segment++) {
            const uint8_t *data = (const uint8_t *)input->data + input->row_offsets[row] +
                                  input->segment_offsets[segment];
            size_t at = 0;
            for (; at + sizeof sums <= bytes; at += sizeof sums) {
                sums = add_group_products(sums, vi32_load((const void *)(data + at)), ones);
            }
            if (at < bytes) {
                sums = add_group_products(sums, vi32_load_bytes(data + at, bytes - at), ones);
            }
        }
        terms[row] = (int32_t)((uint32_t)vi32_sum(sums) * (uint32_t)factor);
    }
}

#endif
