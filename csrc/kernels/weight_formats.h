/* The forms in which a panel holds its weights. */
#ifndef PYNN_KERNELS_WEIGHT_FORMATS_H
#define PYNN_KERNELS_WEIGHT_FORMATS_H

#include "base/integers.h"

typedef enum {
    PYNN_WEIGHTS_FLOAT32,
    PYNN_WEIGHTS_FLOAT16,
    PYNN_WEIGHTS_BFLOAT16,
    PYNN_WEIGHTS_16_BIT, /* for integer rows: 8-bit weights less their zero point, as int16 */
    PYNN_WEIGHTS_8_BIT,  /* int8 for integer rows, and unsigned for float rows */
    PYNN_WEIGHTS_4_BIT,  /* unsigned, the first of two in the low half of a byte */
    PYNN_WEIGHT_FORMATS,
} pynn_weight_format;

static const struct {
    uint8_t bits;
    uint8_t float_group; /* the group of a panel for float rows */
    bool is_integer;
} pynn_weight_formats[PYNN_WEIGHT_FORMATS] = {
    [PYNN_WEIGHTS_FLOAT32] = {32, 1, false},  [PYNN_WEIGHTS_FLOAT16] = {16, 1, false},
    [PYNN_WEIGHTS_BFLOAT16] = {16, 2, false}, [PYNN_WEIGHTS_16_BIT] = {16, 2, true},
    [PYNN_WEIGHTS_8_BIT] = {8, 4, true},      [PYNN_WEIGHTS_4_BIT] = {4, 8, true},
};

/* For an even count of 4-bit weights. */
static inline size_t pynn_weight_bytes(pynn_weight_format format, size_t count)
{
    return count * pynn_weight_formats[format].bits / 8;
}

/* For float rows, each segment of a panel is a series of blocks, the last of which may be short:
 *
 *     scales[width]  zero_points[width]  weights[ceil(size / group)][width][group]
 *
 * A weight stands for scale * (weight - zero point). Float weights have neither, and a scale per
 * channel makes one block of the whole segment. */
typedef struct {
    size_t size; /* the depth of a block; a multiple of 8 if there are several */
    pynn_weight_format scale_format; /* one of the floats */
    bool has_zero_points;            /* a uint8 each */
    int32_t zero_point;              /* added to those, or to 0 */
} pynn_weight_blocks;

/* The bytes before a block's weights. */
static inline size_t pynn_block_header_bytes(pynn_weight_format format,
                                             const pynn_weight_blocks *blocks, size_t width)
{
    size_t bytes = pynn_weight_bytes(blocks->scale_format, 1) + blocks->has_zero_points;
    return pynn_weight_formats[format].is_integer ? width * bytes : 0;
}

/* The bytes of the first `depth` weights of every channel in a segment. */
static inline size_t pynn_segment_bytes(pynn_weight_format format, const pynn_weight_blocks *blocks,
                                        size_t width, size_t depth)
{
    size_t padded = pynn_round_up(depth, pynn_weight_formats[format].float_group);
    return pynn_divide_up(depth, blocks->size) * pynn_block_header_bytes(format, blocks, width) +
           pynn_weight_bytes(format, padded * width);
}

#endif
