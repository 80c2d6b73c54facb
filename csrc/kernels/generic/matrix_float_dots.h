/* The float32 product for so few channels that they would leave most of a vector empty. Here a
 * vector holds consecutive elements of one channel, and its lanes are summed at the end. For
 * matrix_tiles.h, each channel is one of MATRIX_VECTORS. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_FLOAT_DOTS_H
#define PYNN_KERNELS_GENERIC_MATRIX_FLOAT_DOTS_H

#define MATRIX_LANES 1
#define MATRIX_GROUP VECTOR_LANES

#include "kernels/generic/matrix_float_finish.h"

/* One step, for `count` elements of each row. */
VECTOR_INLINE void add_step(const uint8_t *const starts[MOST_ROWS], size_t at, size_t count,
                            const float *weights, tile_sums sums, int rows, int channels)
{
    UNROLLED
    for (int r = 0; r < rows; r++) {
        vf32 x = vf32_load_part((const float *)(starts[r] + at), count);
        UNROLLED
        for (int c = 0; c < channels; c++) {
            sums[r][c] = vf32_fma(x, vf32_load(weights + (size_t)c * VECTOR_LANES), sums[r][c]);
        }
    }
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int channels)
{
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    tile_sums sums;
    UNROLLED
    for (int i = 0; i < rows * channels; i++) {
        sums[i / channels][i % channels] = vf32_splat(0);
    }
    const float *weights = walk->panel->weights;
    size_t step = (size_t)channels * VECTOR_LANES;
    size_t whole = input->depth / VECTOR_LANES;
    size_t rest = input->depth % VECTOR_LANES;
    for (size_t segment = 0; segment < input->segments; segment++) {
        size_t at = input->segment_offsets[segment];
        for (size_t i = 0; i < whole; i++, at += sizeof(vf32), weights += step) {
            add_step(starts, at, VECTOR_LANES, weights, sums, rows, channels);
        }
        if (rest > 0) {
            add_step(starts, at, rest, weights, sums, rows, channels);
            weights += step;
        }
    }

    vf32 biases = vf32_load_part(walk->panel->biases, (size_t)channels);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        vf32 totals = vf32_splat(vf32_sum(sums[r][0]));
        UNROLLED
        for (int c = 1; c < channels; c++) {
            totals = (vf32)vi32_select(vi32_lane_numbers() == c,
                                       (vi32)vf32_splat(vf32_sum(sums[r][c])), (vi32)totals);
        }
        sums[r][0] = totals + biases;
    }
    finish_tile(walk, sums, rows, 1);
}

#endif
