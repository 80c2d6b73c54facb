/* What the products of float rows and small weights share: the header of a block, and the end of a
 * tile. A tile is as wide as a full panel, or else one vector. Needs MATRIX_VECTORS. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_BLOCKS_H
#define PYNN_KERNELS_GENERIC_MATRIX_BLOCKS_H

#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

enum { BLOCK_ROWS = 4, FULL_WIDTH = MATRIX_VECTORS * VECTOR_LANES };

typedef vf32 block_sums[BLOCK_ROWS][MATRIX_VECTORS];

/* A tile's place in the output. */
typedef struct {
    size_t row;
    size_t channel;
    size_t width; /* of the panel */
} block_tile;

/* With few rows, the time goes into waiting for weights. Processors fetch ahead by themselves only
 * as far as the end of a page. */
VECTOR_INLINE void fetch_weights(const uint8_t *present, size_t bytes)
{
    enum { AHEAD = 4096, LINE = 64 };
    UNROLLED
    for (size_t at = 0; at < bytes; at += LINE) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)((uintptr_t)present + AHEAD + at));
    }
}

/* For `vectors` vectors from `channel` on. Each format has its own loop, to be tested for once. */
VECTOR_INLINE void load_scales(const pynn_weight_blocks *blocks, const uint8_t *header,
                               size_t channel, int vectors, vf32 *scales)
{
    const uint16_t *halves = (const uint16_t *)header + channel;
    if (blocks->scale_format == PYNN_WEIGHTS_FLOAT32) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            scales[v] = vf32_load((const float *)header + channel + (size_t)v * VECTOR_LANES);
        }
    } else if (blocks->scale_format == PYNN_WEIGHTS_FLOAT16) {
        UNROLLED
        for (int v = 0; v < vectors; v++, halves += VECTOR_LANES) {
            scales[v] = vf32_load_f16_part(halves, VECTOR_LANES);
        }
    } else {
        UNROLLED
        for (int v = 0; v < vectors; v++, halves += VECTOR_LANES) {
            scales[v] = (vf32)vi32_shift_left(
                vi32_load_i16_part((const int16_t *)halves, VECTOR_LANES), 16);
        }
    }
}

VECTOR_INLINE void load_zero_points(const pynn_weight_blocks *blocks, const uint8_t *header,
                                    size_t width, size_t channel, int vectors, vf32 *zero_points)
{
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        zero_points[v] = vf32_splat((float)blocks->zero_point);
    }
    if (blocks->has_zero_points) {
        const uint8_t *bytes = header + pynn_weight_bytes(blocks->scale_format, width) + channel;
        UNROLLED
        for (int v = 0; v < vectors; v++, bytes += VECTOR_LANES) {
            zero_points[v] += vf32_from_i32(vi32_load_u8_part(bytes, VECTOR_LANES));
        }
    }
}

static void finish_blocks(const pynn_matrix_panel *panel, const pynn_float_finish *finish,
                          block_tile tile, block_sums sums, int rows, int vectors)
{
    vf32 low = vf32_splat(finish->low);
    vf32 high = vf32_splat(finish->high);
    for (int v = 0; v < vectors; v++) {
        size_t c = tile.channel + (size_t)v * VECTOR_LANES;
        size_t lanes = panel->channels - c < VECTOR_LANES ? panel->channels - c : VECTOR_LANES;
        for (int r = 0; r < rows; r++) {
            size_t at = (tile.row + r) * (panel->output_stride / sizeof(float)) + c;
            vf32 value = sums[r][v] + vf32_load((const float *)panel->biases + c);
            if (finish->addend != NULL) {
                value += vf32_load_part(finish->addend + at, lanes);
            }
            vf32_store_part((float *)panel->output + at, vf32_clamp(value, low, high), lanes);
        }
    }
}

/* Defined by the includer: adds a tile's products to `sums`. */
VECTOR_INLINE void sum_tile(const void *job, pynn_weight_format format, block_tile tile,
                            block_sums sums, int rows, int vectors);

/* The sums are copied for the finish, as its taking their address would keep them in memory. */
VECTOR_INLINE void compute_tile(const void *job, pynn_weight_format format, block_tile tile,
                                block_sums result, int rows, int vectors)
{
    block_sums sums = {0};
    sum_tile(job, format, tile, sums, rows, vectors);
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        result[i / vectors][i % vectors] = sums[i / vectors][i % vectors];
    }
}

VECTOR_INLINE void multiply_rows(const void *job, pynn_weight_format format, size_t row_count,
                                 const pynn_matrix_panel *panel, const pynn_float_finish *finish,
                                 block_tile tile, int vectors)
{
    while (tile.row < row_count) {
        size_t left = row_count - tile.row;
        int rows = left >= BLOCK_ROWS ? BLOCK_ROWS : left >= 2 ? 2 : 1;
        block_sums sums;
        if (rows == BLOCK_ROWS) {
            compute_tile(job, format, tile, sums, BLOCK_ROWS, vectors);
        } else if (rows == 2) {
            compute_tile(job, format, tile, sums, 2, vectors);
        } else {
            compute_tile(job, format, tile, sums, 1, vectors);
        }
        finish_blocks(panel, finish, tile, sums, rows, vectors);
        tile.row += (size_t)rows;
    }
}

VECTOR_INLINE void multiply_blocks(const void *job, pynn_weight_format format, size_t row_count,
                                   const pynn_matrix_panel *panel, const pynn_float_finish *finish)
{
    size_t width = pynn_round_up(panel->channels, VECTOR_LANES);
    if (width == FULL_WIDTH) {
        multiply_rows(job, format, row_count, panel, finish, (block_tile){0, 0, FULL_WIDTH},
                      MATRIX_VECTORS);
        return;
    }
    for (size_t channel = 0; channel < width; channel += VECTOR_LANES) {
        multiply_rows(job, format, row_count, panel, finish, (block_tile){0, channel, width}, 1);
    }
}

#endif
