/* The start and the end of an 8-bit tile, for every tier. Each defines `add_products`. */
#ifndef PYNN_KERNELS_NEON_MATRIX_INTEGER_H
#define PYNN_KERNELS_NEON_MATRIX_INTEGER_H

#include "kernels/neon/requantize.h"

#define MATRIX_VECTORS 4

typedef pynn_integer_finish matrix_finish;

#include "kernels/generic/matrix_tiles.h"

typedef vi32 tile_sums[MOST_ROWS][MATRIX_VECTORS];

VECTOR_INLINE void add_products(const tile_walk *walk, tile_sums sums, int rows, int vectors);

/* Adding the terms afterward, as on x86, would cost every tile more instructions. */
VECTOR_INLINE void start_sums(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const vi32 *biases = walk->panel->biases;
    const int32_t *terms = walk->finish->row_terms;
    if (terms == NULL) {
        UNROLLED
        for (int i = 0; i < rows * vectors; i++) {
            sums[i / vectors][i % vectors] = biases[i % vectors];
        }
        return;
    }
    const int32_t *factors = walk->finish->term_factors;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        vi32 factor =
            factors != NULL ? vi32_load(factors + (size_t)v * VECTOR_LANES) : vi32_splat(1);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] =
                vi32_add(biases[v], vi32_multiply(factor, vi32_splat(terms[walk->row + r])));
        }
    }
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    tile_sums sums;
    start_sums(walk, sums, rows, vectors);
    add_products(walk, sums, rows, vectors);

    size_t channels = walk->panel->channels;
    size_t stride = walk->panel->output_stride;
    uint8_t *output = (uint8_t *)walk->panel->output + walk->row * stride;
    const channel_scales *scales = walk->finish->scales;
    if (scales == NULL) {
        UNROLLED
        for (int i = 0; i < rows * vectors; i++) {
            int v = i % vectors;
            vi32_store_part((int32_t *)(output + i / vectors * stride) + (size_t)v * VECTOR_LANES,
                            sums[i / vectors][v], lanes_in(channels, v, vectors));
        }
        return;
    }
    byte_range range = byte_range_of(&walk->finish->output);
    uint8x16_t bytes[MOST_ROWS];
    requantize_rows(sums, rows, vectors, scales, &range, bytes);
    if (channels == (size_t)vectors * VECTOR_LANES) {
        store_rows(bytes, rows, output, stride, (size_t)vectors * VECTOR_LANES);
    } else {
        store_rows(bytes, rows, output, stride, channels);
    }
}

#define INTEGER_MATRIX(name, kernel, run_kernels)                                                  \
    {                                                                                              \
        .tile = MATRIX_TILE(name),                                                                 \
        .row_form = PYNN_FORM_INT8,                                                                \
        .scale_bytes = SCALE_BYTES,                                                                \
        .multiply = (kernel),                                                                      \
        .prepare_scales = prepare_scales,                                                          \
        .convert = pynn_convert_neon,                                                              \
        .sum_rows = pynn_sum_rows_neon,                                                            \
        .runs = &(run_kernels),                                                                    \
    }

#endif
