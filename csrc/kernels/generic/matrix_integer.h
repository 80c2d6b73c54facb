/* The 8-bit product, for instruction sets that multiply MATRIX_GROUP elements within each 32-bit
 * lane. Besides the tile sizes that matrix_tiles.h asks for, it needs requantize.h and:
 *
 *     vi32 add_group_products(vi32 sums, vi32 row, vi32 weights)
 *
 * Where weights are widened as they are loaded, NEXT_WEIGHTS names what replaces `next_vector`. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_INTEGER_H
#define PYNN_KERNELS_GENERIC_MATRIX_INTEGER_H

#include "kernels/generic/matrix_integer_finish.h"

#ifndef NEXT_WEIGHTS
#define NEXT_WEIGHTS next_vector
#endif

VECTOR_INLINE vi32 next_vector(const uint8_t **from)
{
    vi32 weights = vi32_load((const void *)*from);
    *from += sizeof weights;
    return weights;
}

VECTOR_INLINE void add_products(tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *weights = walk->panel->weights;
    size_t segment_bytes = (input->depth + MATRIX_GROUP - 1) / MATRIX_GROUP * sizeof(int32_t);
    size_t segment = 0;
    do {
        size_t at = input->segment_offsets[segment];
        size_t end = at + segment_bytes;
        do {
            vi32 w[MATRIX_VECTORS];
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                w[v] = NEXT_WEIGHTS(&weights);
            }
            if (vectors > MATRIX_VECTORS / 2) {
                fetch_ahead(walk);
            }
            UNROLLED
            for (int r = 0; r < rows; r++) {
                int32_t group;
                memcpy(&group, starts[r] + at, sizeof group);
                vi32 x = vi32_splat(group);
                UNROLLED
                for (int v = 0; v < vectors; v++) {
                    sums[r][v] = add_group_products(sums[r][v], x, w[v]);
                }
            }
            at += sizeof(int32_t);
        } while (at != end);
    } while (++segment != input->segments);
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    tile_sums sums;
    start_sums(walk, sums, rows, vectors);
    add_products(walk, sums, rows, vectors);
    separate_finish(sums, rows, vectors);
    finish_tile(walk, sums, rows, vectors);
}

#endif
