/* The start and the end of an 8-bit tile on x86: its biases, its requantization and its stores. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_INTEGER_FINISH_H
#define PYNN_KERNELS_GENERIC_MATRIX_INTEGER_FINISH_H

#include "kernels/matrix.h"

typedef pynn_integer_finish matrix_finish;

#include "kernels/generic/matrix_tiles.h"

typedef vi32 tile_sums[MOST_ROWS][MATRIX_VECTORS];

/* Defined by each set: narrows a tile of halves and writes it. */
VECTOR_INLINE void store_tile(tile_sums halves, int rows, int vectors, const byte_range *range,
                              uint8_t *output, size_t stride, size_t channels);

VECTOR_INLINE void start_sums(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const int32_t *terms = walk->finish->row_terms;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        vi32 bias = vi32_load((const int32_t *)walk->panel->biases + (size_t)v * VECTOR_LANES);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = bias;
        }
    }
    const int32_t *factors = walk->finish->term_factors;
    if (__builtin_expect(factors != NULL, 0)) {
        UNROLLED
        for (int i = 0; i < rows * vectors; i++) {
            vi32 factor = vi32_load(factors + (size_t)(i % vectors) * VECTOR_LANES);
            vi32 *sum = &sums[i / vectors][i % vectors];
            *sum =
                vi32_add(*sum, vi32_multiply(factor, vi32_splat(terms[walk->row + i / vectors])));
        }
    } else if (terms != NULL) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vi32 term = vi32_splat(terms[walk->row + r]);
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                sums[r][v] = vi32_add(sums[r][v], term);
            }
        }
    }
}

VECTOR_INLINE void scale_tile(tile_sums sums, int rows, int vectors, const channel_scales *scales,
                              pynn_scale_case scale_case)
{
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        vi32 column[MOST_ROWS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            column[r] = sums[r][v];
        }
        scale_column(column, rows, &scales[v], scale_case);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = column[r];
        }
    }
}

/* Otherwise GCC keeps a second copy of each sum for the finish, and spills in the inner loop. */
VECTOR_INLINE void separate_finish(tile_sums sums, int rows, int vectors)
{
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
#ifndef PYNN_EMULATED
        __asm__ volatile("" : "+v"(sums[i / vectors][i % vectors]));
#endif
    }
}

VECTOR_INLINE void finish_tile(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    size_t channels = walk->panel->channels;
    size_t stride = walk->panel->output_stride;
    uint8_t *output = (uint8_t *)walk->panel->output + walk->row * stride;
    const channel_scales *scales = walk->finish->scales;
    if (scales == NULL) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                vi32_store_part((int32_t *)(output + r * stride) + (size_t)v * VECTOR_LANES,
                                sums[r][v], lanes_in(channels, v, vectors));
            }
        }
        return;
    }
    pynn_byte_output bytes = walk->finish->output;
    if (bytes.scale_case == PYNN_SCALE_POSITIVE) {
        scale_tile(sums, rows, vectors, scales, PYNN_SCALE_POSITIVE);
    } else if (__builtin_expect(bytes.scale_case == PYNN_SCALE_SIGNED, 1)) {
        scale_tile(sums, rows, vectors, scales, PYNN_SCALE_SIGNED);
    } else if (bytes.scale_case == PYNN_SCALE_FLOAT32) {
        scale_tile(sums, rows, vectors, scales, PYNN_SCALE_FLOAT32);
    } else if (bytes.scale_case == PYNN_SCALE_FLOAT64) {
        scale_tile(sums, rows, vectors, scales, PYNN_SCALE_FLOAT64);
    } else {
        scale_tile(sums, rows, vectors, scales, PYNN_SCALE_LARGE);
    }
    byte_range range = byte_range_of(&bytes);
    store_tile(sums, rows, vectors, &range, output, stride, channels);
}

#endif
