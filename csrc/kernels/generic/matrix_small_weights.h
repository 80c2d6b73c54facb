/* Float rows times weights of 16, 8 or 4 bits: pynn_small_weights. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_SMALL_WEIGHTS_H
#define PYNN_KERNELS_GENERIC_MATRIX_SMALL_WEIGHTS_H

#include "kernels/generic/matrix_blocks.h"

typedef struct {
    const pynn_matrix_rows *input;
    const uint8_t *weights;
    const pynn_weight_blocks *blocks;
} small_job;

/* The weights of a channel that one step takes. They fill 32 bits. */
VECTOR_INLINE int step_depth(pynn_weight_format format)
{
    return 32 / pynn_weight_formats[format].bits;
}

/* Weight `j` of a step, for a vector of channels, less its zero point.
 *
 * An integer needs no conversion, and seldom a shift. Where its lowest bit is bit p of a float's
 * fraction, the exponent of 2^(23 - p) makes that float 2^(23 - p) plus the integer. But that takes
 * constants for each p, for which a `crowded` tile has no registers. */
VECTOR_INLINE vf32 decode(pynn_weight_format format, const uint8_t *step, size_t width,
                          size_t channel, int j, vf32 zero_points, bool crowded)
{
    if (format == PYNN_WEIGHTS_FLOAT16) {
        return vf32_load_f16_part((const void *)(step + 2 * (j * width + channel)), VECTOR_LANES);
    }
    vu32 words = (vu32)vi32_load((const void *)(step + 4 * channel));
    if (format == PYNN_WEIGHTS_BFLOAT16) {
        return (vf32)(j == 0 ? words << 16 : words & 0xFFFF0000U);
    }
    int bits = pynn_weight_formats[format].bits;
    if (crowded) {
        return vf32_from_i32((vi32)(words >> j * bits & ((1U << bits) - 1))) - zero_points;
    }
    int p = j * bits % 16;
    vf32 power = vf32_splat((float)(1 << (23 - p)));
    vu32 field = (j * bits < 16 ? words : words >> 16) & ((1U << bits) - 1) << p;
    return (vf32)(field | (vu32)power) - (power + zero_points);
}

/* A single row takes turns between two rows of `sums`, so that no addition waits for another. */
VECTOR_INLINE void add_weights(pynn_weight_format format, const uint8_t *step, block_tile tile,
                               int j, const vf32 *zero_points, const float *const *values, size_t k,
                               block_sums sums, int rows, int vectors)
{
    bool crowded = VECTOR_LANES < 16 && (rows > 1 || format == PYNN_WEIGHTS_4_BIT);
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        vf32 w = decode(format, step, tile.width, tile.channel + (size_t)v * VECTOR_LANES, j,
                        zero_points[v], crowded);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vf32 *sum = &sums[rows == 1 ? j % 2 : r][v];
            *sum = vf32_fma(vf32_splat(values[r][k + j]), w, *sum);
#if VECTOR_LANES == 8
            if (rows == BLOCK_ROWS) {
                __asm__ volatile("" : "+x"(*sum)); /* or GCC decodes far ahead, and spills */
            }
#endif
        }
    }
}

/* Adds the products of elements `k` to `end - 1` of the rows, and returns the next block. */
VECTOR_INLINE const uint8_t *add_block(const pynn_weight_blocks *blocks, pynn_weight_format format,
                                       const uint8_t *header, block_tile tile,
                                       const float *const *values, size_t k, size_t end,
                                       block_sums totals, int rows, int vectors)
{
    bool is_integer = pynn_weight_formats[format].is_integer;
    int depth = step_depth(format);
    vf32 zero_points[MATRIX_VECTORS] = {0};
    if (is_integer) {
        load_zero_points(blocks, header, tile.width, tile.channel, vectors, zero_points);
    }
    const uint8_t *step = header + pynn_block_header_bytes(format, blocks, tile.width);
    block_sums sums = {0};
    for (; k + depth <= end; k += depth, step += 4 * tile.width) {
        fetch_weights(step, (size_t)vectors * sizeof(vf32));
        UNROLLED
        for (int j = 0; j < depth; j++) {
            add_weights(format, step, tile, j, zero_points, values, k, sums, rows, vectors);
        }
    }
    if (k < end) {
        UNROLLED
        for (int j = 0; j < depth - 1; j++) {
            if (k + j < end) {
                add_weights(format, step, tile, j, zero_points, values, k, sums, rows, vectors);
            }
        }
        step += pynn_weight_bytes(format, pynn_weight_formats[format].float_group * tile.width);
    }
    vf32 scales[MATRIX_VECTORS];
    if (is_integer) {
        fetch_weights(header, (size_t)vectors * sizeof(vf32));
        load_scales(blocks, header, tile.channel, vectors, scales);
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vf32 sum = rows == 1 ? sums[0][v] + sums[1][v] : sums[r][v];
            totals[r][v] = is_integer ? vf32_fma(sum, scales[v], totals[r][v]) : totals[r][v] + sum;
        }
    }
    return step;
}

VECTOR_INLINE void sum_tile(const void *job, pynn_weight_format format, block_tile tile,
                            block_sums sums, int rows, int vectors)
{
    const pynn_matrix_rows *input = ((const small_job *)job)->input;
    const uint8_t *block = ((const small_job *)job)->weights;
    const pynn_weight_blocks blocks = *((const small_job *)job)->blocks;
    for (size_t segment = 0; segment < input->segments; segment++) {
        const float *values[BLOCK_ROWS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            values[r] =
                (const void *)((const uint8_t *)input->data + input->row_offsets[tile.row + r] +
                               input->segment_offsets[segment]);
        }
        for (size_t k = 0; k < input->depth; k += blocks.size) {
            size_t end = input->depth - k < blocks.size ? input->depth : k + blocks.size;
            block = add_block(&blocks, format, block, tile, values, k, end, sums, rows, vectors);
        }
    }
}

/* Widens `count` weights of one vector of channels, from the start of a step on. */
VECTOR_INLINE void widen_vector(pynn_weight_format format, const pynn_weight_blocks *blocks,
                                const uint8_t *header, const uint8_t *step, size_t width,
                                size_t channel, size_t count, float *to)
{
    bool is_integer = pynn_weight_formats[format].is_integer;
    int depth = step_depth(format);
    vf32 scales = vf32_splat(1);
    vf32 zero_points = vf32_splat(0);
    if (is_integer) {
        load_scales(blocks, header, channel, 1, &scales);
        load_zero_points(blocks, header, width, channel, 1, &zero_points);
    }
    for (size_t k = 0; k < count; k += depth, step += 4 * width) {
        vf32 w[8];
        int whole = format == PYNN_WEIGHTS_FLOAT16 && k + 1 == count ? 1 : depth;
        UNROLLED
        for (int j = 0; j < depth; j++) {
            w[j] = decode(format, step, width, channel, j < whole ? j : 0, zero_points, false) *
                   scales;
        }
        UNROLLED
        for (int j = 0; j < depth; j++) {
            vf32_store(to + (k + j) * width + channel, w[j]);
        }
    }
}

VECTOR_INLINE void widen(pynn_weight_format format, const uint8_t *segment,
                         const pynn_weight_blocks *shared, size_t width, size_t first, size_t end,
                         float *to)
{
    enum { PIECE = 32 }; /* of the depth: what it writes stays in the first level of the cache */
    const pynn_weight_blocks blocks = *shared;
    size_t block_bytes = pynn_segment_bytes(format, &blocks, width, blocks.size);
    const uint8_t *header = segment + first / blocks.size * block_bytes;
    size_t within = first % blocks.size;
    while (first < end) {
        size_t count = (size_t)pynn_min(pynn_min(blocks.size - within, end - first), PIECE);
        const uint8_t *step = header + pynn_block_header_bytes(format, &blocks, width) +
                              pynn_weight_bytes(format, within * width);
        for (size_t channel = 0; channel < width; channel += VECTOR_LANES) {
            widen_vector(format, &blocks, header, step, width, channel, count, to);
        }
        to += count * width;
        first += count;
        within += count;
        if (within == blocks.size) {
            header += block_bytes;
            within = 0;
        }
    }
}

#define DEFINE_SMALL_WEIGHTS(name, format)                                                         \
    static void multiply_##name(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,     \
                                const pynn_weight_blocks *blocks, const pynn_float_finish *finish) \
    {                                                                                              \
        multiply_blocks(&(small_job){input, panel->weights, blocks}, format, input->rows, panel,   \
                        finish);                                                                   \
    }                                                                                              \
                                                                                                   \
    static void widen_##name(const void *segment, const pynn_weight_blocks *blocks, size_t width,  \
                             size_t first, size_t end, float *to)                                  \
    {                                                                                              \
        widen(format, segment, blocks, width, first, end, to);                                     \
    }

DEFINE_SMALL_WEIGHTS(float16, PYNN_WEIGHTS_FLOAT16)
DEFINE_SMALL_WEIGHTS(bfloat16, PYNN_WEIGHTS_BFLOAT16)
DEFINE_SMALL_WEIGHTS(int8, PYNN_WEIGHTS_8_BIT)
DEFINE_SMALL_WEIGHTS(int4, PYNN_WEIGHTS_4_BIT)

#define SMALL_WEIGHTS_ROW(name)                                                                    \
    {"float32_gemm_" #name "_weights_" VECTOR_SET, multiply_##name, widen_##name}

#define SMALL_WEIGHTS                                                                              \
    {                                                                                              \
        [PYNN_WEIGHTS_FLOAT16] = SMALL_WEIGHTS_ROW(float16),                                       \
        [PYNN_WEIGHTS_BFLOAT16] = SMALL_WEIGHTS_ROW(bfloat16),                                     \
        [PYNN_WEIGHTS_8_BIT] = SMALL_WEIGHTS_ROW(int8),                                            \
        [PYNN_WEIGHTS_4_BIT] = SMALL_WEIGHTS_ROW(int4),                                            \
    }

#endif
