/* The float32 product, for the tile sizes that matrix_tiles.h asks for. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_FLOAT_H
#define PYNN_KERNELS_GENERIC_MATRIX_FLOAT_H

#define MATRIX_GROUP 1

#include "kernels/generic/matrix_float_finish.h"

VECTOR_INLINE void add_products(tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    const pynn_matrix_rows *input = walk->input;
    const float *weights = walk->panel->weights;
    size_t segment = 0;
    do {
        size_t at = input->segment_offsets[segment];
        size_t end = at + input->depth * sizeof(float);
        do {
            vf32 w[MATRIX_VECTORS];
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                w[v] = vf32_load(weights);
                weights += VECTOR_LANES;
            }
            if (vectors > MATRIX_VECTORS / 2) {
                fetch_ahead(walk);
            }
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vf32 x = vf32_splat(*(const float *)(starts[r] + at));
                UNROLLED
                for (int v = 0; v < vectors; v++) {
                    sums[r][v] = vf32_fma(x, w[v], sums[r][v]);
                }
            }
            at += sizeof(float);
        } while (at != end);
    } while (++segment != input->segments);
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    tile_sums sums;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        vf32 bias = vf32_load((const float *)walk->panel->biases + (size_t)v * VECTOR_LANES);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = bias;
        }
    }
    add_products(walk, sums, rows, vectors);
    finish_tile(walk, sums, rows, vectors);
}

#endif
