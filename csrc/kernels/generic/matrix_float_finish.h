/* The end of a float32 tile: its addend, its clamp and its stores. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_FLOAT_FINISH_H
#define PYNN_KERNELS_GENERIC_MATRIX_FLOAT_FINISH_H

#include "kernels/matrix.h"

typedef pynn_float_finish matrix_finish;

#include "kernels/generic/matrix_tiles.h"

typedef vf32 tile_sums[MOST_ROWS][MATRIX_VECTORS];

VECTOR_INLINE void finish_tile(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    size_t channels = walk->panel->channels;
    size_t stride = walk->panel->output_stride / sizeof(float);
    if (walk->finish->addend != NULL) {
        const float *addend = walk->finish->addend + walk->row * stride;
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                sums[r][v] += vf32_load_part(addend + r * stride + (size_t)v * VECTOR_LANES,
                                             lanes_in(channels, v, vectors));
            }
        }
    }
    vf32 low = vf32_splat(walk->finish->low);
    vf32 high = vf32_splat(walk->finish->high);
    float *output = (float *)walk->panel->output + walk->row * stride;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            vf32_store_part(output + r * stride + (size_t)v * VECTOR_LANES,
                            vf32_clamp(sums[r][v], low, high), lanes_in(channels, v, vectors));
        }
    }
}

#endif
