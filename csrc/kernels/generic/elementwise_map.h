/* The loops that apply a function of vectors to a matrix. Each kernel inlines them with its own. */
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

VECTOR_INLINE void map_block(const map_constants *k, map_function *function, pynn_lane_type from,
                             pynn_lane_type to, const void *a, const vi32 y[BLOCK_VECTORS],
                             void *output, size_t index)
{
    vi32 x[BLOCK_VECTORS];
    load_block(from, a, index, x);
    vi32 z[BLOCK_VECTORS] = {function(k, x[0], y[0]), function(k, x[1], y[1]),
                             function(k, x[2], y[2]), function(k, x[3], y[3])};
    store_block(to, output, index, z, &k->p);
}

VECTOR_INLINE void map_rows(pynn_map_call call, const map_constants *k, map_function *function,
                            pynn_lane_type from, pynn_lane_type to, map_operands operands)
{
    for (size_t row = 0; row < call.rows; row++) {
        const void *a = row_of_a(&call, row);
        const void *b = operands == NO_B ? NULL : (const char *)call.b + row * call.b_stride;
        void *output = row_of_output(&call, row);
        vi32 repeated = vi32_splat(operands == REPEATED_B ? load_lanes(from, b, 0, 1)[0] : 0);
        size_t i = 0;
        for (; i + BLOCK <= call.columns; i += BLOCK) {
            vi32 y[BLOCK_VECTORS] = {repeated, repeated, repeated, repeated};
            if (operands == WHOLE_B) {
                load_block(from, b, i, y);
            }
            map_block(k, function, from, to, a, y, output, i);
        }
        for (; i < call.columns; i += VECTOR_LANES) {
            size_t count = lanes_left(i, call.columns);
            vi32 y = operands == WHOLE_B ? load_lanes(from, b, i, count) : repeated;
            vi32 z = function(k, load_lanes(from, a, i, count), y);
            store_lanes(to, output, i, count, z, &k->p);
        }
    }
}

/* For a b that all rows share: takes each block of it down a few rows, so that what depends on b
 * alone is computed once for them. Returns the columns that are left, which fill no block. */
VECTOR_INLINE pynn_map_call map_shared_blocks(pynn_map_call call, const map_constants *k,
                                              map_function *function, pynn_lane_type type)
{
    enum { ROWS = 16 };
    size_t whole = call.columns / BLOCK * BLOCK;
    for (size_t first = 0; first < call.rows; first += ROWS) {
        size_t end = (size_t)pynn_min(first + ROWS, call.rows);
        for (size_t i = 0; i < whole; i += BLOCK) {
            vi32 y[BLOCK_VECTORS];
            load_block(type, call.b, i, y);
            for (size_t row = first; row < end; row++) {
                map_block(k, function, type, type, row_of_a(&call, row), y,
                          row_of_output(&call, row), i);
            }
        }
    }
    call.columns -= whole;
    call.a = element_at(type, call.a, whole);
    call.b = element_at(type, call.b, whole);
    call.output = (char *)call.output + whole * pynn_lane_size(type);
    return call;
}

#define UNARY_KERNEL(name, function, from, to)                                                     \
    static void name(const pynn_map_call *call, const pynn_map_parameters *parameters)             \
    {                                                                                              \
        map_constants k = map_constants_of(parameters);                                            \
        map_rows(*call, &k, function, PYNN_LANE_##from, PYNN_LANE_##to, NO_B);                     \
    }

/* Only bytes take long enough to load and convert for a shared b to deserve its own loop. */
VECTOR_INLINE void map_pairs(pynn_map_call call, const map_constants *k, map_function *function,
                             pynn_lane_type type)
{
    if (call.b_repeats) {
        map_rows(call, k, function, type, type, REPEATED_B);
        return;
    }
    if (pynn_lane_size(type) == 1 && call.b_stride == 0 && call.rows > 1) {
        call = map_shared_blocks(call, k, function, type);
    }
    if (call.columns > 0) {
        map_rows(call, k, function, type, type, WHOLE_B);
    }
}

#define BINARY_KERNEL(name, function, type)                                                        \
    static void name(const pynn_map_call *call, const pynn_map_parameters *parameters)             \
    {                                                                                              \
        map_constants k = map_constants_of(parameters);                                            \
        map_pairs(*call, &k, function, PYNN_LANE_##type);                                          \
    }

#endif
