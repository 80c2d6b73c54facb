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

VECTOR_INLINE vf32 block_scales(const pynn_weight_blocks *blocks, const uint8_t *header,
                                size_t channel)
{
    const void *halves = header + channel * sizeof(uint16_t);
    if (blocks->scale_format == PYNN_WEIGHTS_FLOAT16) {
        return vf32_load_f16_part(halves, VECTOR_LANES);
    }
    if (blocks->scale_format == PYNN_WEIGHTS_BFLOAT16) {
        return (vf32)vi32_shift_left(vi32_load_i16_part(halves, VECTOR_LANES), 16);
    }
    return vf32_load((const void *)(header + channel * sizeof(float)));
}

VECTOR_INLINE vf32 block_zero_points(const pynn_weight_blocks *blocks, const uint8_t *header,
                                     size_t width, size_t channel)
{
    if (!blocks->has_zero_points) {
        return vf32_splat((float)blocks->zero_point);
    }
    const uint8_t *bytes = header + pynn_weight_bytes(blocks->scale_format, width) + channel;
    return vf32_from_i32(vi32_load_u8_part(bytes, VECTOR_LANES) + blocks->zero_point);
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

VECTOR_INLINE void multiply_rows(const void *job, pynn_weight_format format, size_t row_count,
                                 const pynn_matrix_panel *panel, const pynn_float_finish *finish,
                                 block_tile tile, int vectors)
{
    while (tile.row < row_count) {
        size_t left = row_count - tile.row;
        int rows = left >= BLOCK_ROWS ? BLOCK_ROWS : left >= 2 ? 2 : 1;
        block_sums sums = {0};
        if (rows == BLOCK_ROWS) {
            sum_tile(job, format, tile, sums, BLOCK_ROWS, vectors);
        } else if (rows == 2) {
            sum_tile(job, format, tile, sums, 2, vectors);
        } else {
            sum_tile(job, format, tile, sums, 1, vectors);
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
