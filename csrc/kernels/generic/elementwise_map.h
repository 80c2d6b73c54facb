/* The loops that apply a function of vectors to a tile. Each kernel inlines them with its own. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_MAP_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_MAP_H

#include "kernels/generic/elementwise_lanes.h"

typedef struct {
    vi32 left_shift;
    vi32 mantissa;
    vi32 right_shift;
} vector_multiplier;

VECTOR_INLINE vector_multiplier vector_multiplier_splat(pynn_multiplier multiplier)
{
    int32_t left = multiplier.shift > 0 ? multiplier.shift : 0;
    return (vector_multiplier){vi32_splat(left), vi32_splat(multiplier.mantissa),
                               vi32_splat(left - multiplier.shift)};
}

/* pynn_rescale, of each lane. */
VECTOR_INLINE vi32 vi32_rescale(vi32 v, vector_multiplier multiplier)
{
    return scale_down((vi32)((vu32)v << (vu32)multiplier.left_shift), multiplier.mantissa,
                      multiplier.right_shift);
}

/* A kernel's own copy of its parameters, which no store can change, so they stay in registers. */
typedef struct {
    pynn_map_parameters p;
    vector_multiplier inputs[2];
    vector_multiplier output;
} map_constants;

/* A function of one input ignores `b`. */
typedef vi32 map_function(const map_constants *k, vi32 a, vi32 b);

typedef enum { NO_B, REPEATED_B, WHOLE_B } map_operands;

VECTOR_INLINE map_constants map_constants_of(const pynn_map_parameters *p)
{
    return (map_constants){
        .p = *p,
        .inputs = {vector_multiplier_splat(p->inputs[0]), vector_multiplier_splat(p->inputs[1])},
        .output = vector_multiplier_splat(p->output),
    };
}

VECTOR_INLINE void map_rows(pynn_map_tile tile, const map_constants *k, map_function *function,
                            pynn_lane_type from, pynn_lane_type to, map_operands operands)
{
    for (size_t row = 0; row < tile.rows; row++) {
        const void *a = row_of_a(&tile, row);
        const void *b = operands == NO_B ? NULL : (const char *)tile.b + row * tile.b_stride;
        void *output = row_of_output(&tile, row);
        vi32 repeated = vi32_splat(operands == REPEATED_B ? load_lanes(from, b, 0, 1)[0] : 0);
        size_t i = 0;
        for (; i + BLOCK <= tile.columns; i += BLOCK) {
            vi32 x[BLOCK_VECTORS];
            vi32 y[BLOCK_VECTORS] = {repeated, repeated, repeated, repeated};
            load_block(from, a, i, x);
            if (operands == WHOLE_B) {
                load_block(from, b, i, y);
            }
            vi32 z[BLOCK_VECTORS] = {function(k, x[0], y[0]), function(k, x[1], y[1]),
                                     function(k, x[2], y[2]), function(k, x[3], y[3])};
            store_block(to, output, i, z, &k->p);
        }
        for (; i < tile.columns; i += VECTOR_LANES) {
            size_t count = lanes_left(i, tile.columns);
            vi32 y = operands == WHOLE_B ? load_lanes(from, b, i, count) : repeated;
            vi32 z = function(k, load_lanes(from, a, i, count), y);
            store_lanes(to, output, i, count, z, &k->p);
        }
    }
}

#define UNARY_KERNEL(name, function, from, to)                                                     \
    static void name(const pynn_map_tile *tile, const pynn_map_parameters *parameters)             \
    {                                                                                              \
        map_constants k = map_constants_of(parameters);                                            \
        map_rows(*tile, &k, function, PYNN_LANE_##from, PYNN_LANE_##to, NO_B);                     \
    }

#define BINARY_KERNEL(name, function, type)                                                        \
    static void name(const pynn_map_tile *tile, const pynn_map_parameters *parameters)             \
    {                                                                                              \
        map_constants k = map_constants_of(parameters);                                            \
        if (tile->b_repeats) {                                                                     \
            map_rows(*tile, &k, function, PYNN_LANE_##type, PYNN_LANE_##type, REPEATED_B);         \
        } else {                                                                                   \
            map_rows(*tile, &k, function, PYNN_LANE_##type, PYNN_LANE_##type, WHOLE_B);            \
        }                                                                                          \
    }

#endif
