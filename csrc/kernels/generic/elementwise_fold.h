/* Sums, extremes and the places of extremes, along the rows or the columns of a matrix. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_FOLD_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_FOLD_H

#include "kernels/generic/elementwise_lanes.h"

#include <math.h>

/* What changes no result. */
VECTOR_INLINE vi32 fold_identity(pynn_lane_type type, pynn_fold fold)
{
    if (fold == PYNN_FOLD_SUM) {
        return vi32_splat(0);
    }
    if (type == PYNN_LANE_F32) {
        return (vi32)vf32_splat(fold == PYNN_FOLD_MAX ? -INFINITY : INFINITY);
    }
    return vi32_splat(fold == PYNN_FOLD_MAX ? INT32_MIN : INT32_MAX);
}

/* An extreme is `a` if `b` is NaN. */
VECTOR_INLINE vi32 fold_pair(pynn_lane_type type, pynn_fold fold, vi32 a, vi32 b)
{
    bool real = type == PYNN_LANE_F32;
    switch (fold) {
    case PYNN_FOLD_MAX:
        return real ? (vi32)vf32_if_less((vf32)a, (vf32)b, (vf32)b, (vf32)a) : vi32_max(a, b);
    case PYNN_FOLD_MIN:
        return real ? (vi32)vf32_if_less((vf32)b, (vf32)a, (vf32)b, (vf32)a) : vi32_min(a, b);
    default:
        return real ? (vi32)((vf32)a + (vf32)b) : vi32_add(a, b);
    }
}

/* Between the bits of a float and an integer that sorts as it does, either way. */
VECTOR_INLINE vi32 sortable(vi32 bits)
{
    return bits ^ (vi32)((vu32)(bits >> 31) >> 1);
}

/* All ones in each lane that is NaN. */
VECTOR_INLINE vi32 nan_lanes(vi32 bits)
{
    return (vi32)((bits & INT32_MAX) > (vi32)vf32_splat(INFINITY));
}

/* The fold of a vector's lanes, in every lane. */
VECTOR_INLINE vi32 fold_lanes(pynn_lane_type type, pynn_fold fold, vi32 v)
{
    bool real = type == PYNN_LANE_F32;
    if (fold == PYNN_FOLD_SUM) {
        return real ? (vi32)vf32_splat(vf32_sum((vf32)v)) : vi32_splat(vi32_sum(v));
    }
    int32_t flip = fold == PYNN_FOLD_MIN ? -1 : 0;
    if (!real) {
        return vi32_splat(largest_lane(v ^ flip) ^ flip);
    }
    return sortable(vi32_splat(largest_lane(sortable(v) ^ flip) ^ flip));
}

VECTOR_INLINE vi32 fold_block(pynn_lane_type type, pynn_fold fold, const vi32 v[BLOCK_VECTORS])
{
    if (type == PYNN_LANE_F32 && fold != PYNN_FOLD_SUM) {
        vi32 total = fold_identity(type, fold);
        for (size_t i = 0; i < BLOCK_VECTORS; i++) {
            total = fold_pair(type, fold, total, v[i]);
        }
        return total;
    }
    return fold_pair(type, fold, fold_pair(type, fold, v[0], v[1]),
                     fold_pair(type, fold, v[2], v[3]));
}

/* In every lane. Runs are folded apart, which keeps a long sum of floats accurate. */
VECTOR_INLINE vi32 fold_row(pynn_lane_type type, pynn_fold fold, const void *row, size_t count)
{
    enum { RUN = 256 * BLOCK };
    vi32 identity = fold_identity(type, fold);
    vi32 total = identity;
    size_t i = 0;
    while (i + BLOCK <= count) {
        size_t end = (size_t)pynn_min(i + RUN, count);
        vi32 run = identity;
        for (; i + BLOCK <= end; i += BLOCK) {
            vi32 v[BLOCK_VECTORS];
            load_block(type, row, i, v);
            run = fold_pair(type, fold, run, fold_block(type, fold, v));
        }
        total = fold_pair(type, fold, total, run);
    }
    for (; i < count; i += VECTOR_LANES) {
        vi32 v = load_lanes_or(type, row, i, lanes_left(i, count), identity);
        total = fold_pair(type, fold, total, v);
    }
    return fold_lanes(type, fold, total);
}

VECTOR_INLINE void fold_rows(pynn_map_call call, pynn_lane_type type, pynn_fold fold)
{
    for (size_t row = 0; row < call.rows; row++) {
        int32_t bits = fold_row(type, fold, row_of_a(&call, row), call.columns)[0];
        memcpy((int32_t *)call.output + row, &bits, sizeof bits);
    }
}

/* One vector of columns, with four rows at a time to hide the latency of floats. */
VECTOR_INLINE vi32 fold_narrow_columns(const pynn_map_call *call, pynn_lane_type type,
                                       pynn_fold fold, size_t first, size_t count)
{
    vi32 total = fold_identity(type, fold);
    size_t row = 0;
    for (; row + BLOCK_VECTORS <= call->rows; row += BLOCK_VECTORS) {
        vi32 v[BLOCK_VECTORS];
        for (size_t j = 0; j < BLOCK_VECTORS; j++) {
            v[j] = load_lanes(type, row_of_a(call, row + j), first, count);
        }
        total = fold_pair(type, fold, total, fold_block(type, fold, v));
    }
    for (; row < call->rows; row++) {
        total = fold_pair(type, fold, total, load_lanes(type, row_of_a(call, row), first, count));
    }
    return total;
}

VECTOR_INLINE void fold_columns(pynn_map_call call, pynn_lane_type type, pynn_fold fold)
{
    int32_t *output = call.output;
    vi32 identity = fold_identity(type, fold);
    size_t i = 0;
    for (; i + BLOCK <= call.columns; i += BLOCK) {
        vi32 totals[BLOCK_VECTORS] = {identity, identity, identity, identity};
        for (size_t row = 0; row < call.rows; row++) {
            vi32 v[BLOCK_VECTORS];
            load_block(type, row_of_a(&call, row), i, v);
            for (size_t j = 0; j < BLOCK_VECTORS; j++) {
                totals[j] = fold_pair(type, fold, totals[j], v[j]);
            }
        }
        for (size_t j = 0; j < BLOCK_VECTORS; j++) {
            vi32_store(output + i + j * VECTOR_LANES, totals[j]);
        }
    }
    for (; i + VECTOR_LANES <= call.columns; i += VECTOR_LANES) {
        vi32_store(output + i, fold_narrow_columns(&call, type, fold, i, VECTOR_LANES));
    }
    if (i < call.columns) {
        size_t count = call.columns - i;
        vi32_store_part(output + i, fold_narrow_columns(&call, type, fold, i, count), count);
    }
}

/* Integers whose largest is the wanted element. NaN is never chosen, unless it comes first. */
VECTOR_INLINE vi32 search_keys(pynn_lane_type type, vi32 v, int32_t flip, vi32 is_first)
{
    if (type != PYNN_LANE_F32) {
        return v ^ flip;
    }
    vi32 keys = sortable((vi32)((vf32)v + 0.0F)) ^ flip; /* the sum makes both zeros alike */
    return vi32_select(nan_lanes(v), is_first ^ INT32_MIN, keys);
}

VECTOR_INLINE int32_t search_row(pynn_lane_type type, const void *row, size_t count, int32_t flip)
{
    vi32 lowest = vi32_splat(INT32_MIN);
    vi32 best = lowest;
    vi32 places = vi32_splat(0);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        size_t lanes = lanes_left(i, count);
        vi32 here = vi32_add(vi32_lane_numbers(), vi32_splat((int32_t)i));
        vi32 keys = search_keys(type, load_lanes(type, row, i, lanes), flip, here == 0);
        keys = vi32_select(vi32_lane_numbers() < (int32_t)lanes, keys, lowest);
        places = vi32_select(keys > best, here, places);
        best = vi32_max(best, keys);
    }
    return ~largest_lane(vi32_select(best == largest_lane(best), ~places, lowest));
}

/* A narrow integer's key has room for its place too, complemented so that the first one wins. This
 * raises `best` to the keys of `count` columns from `first` on, in each of VECTOR_LANES rows. */
VECTOR_INLINE void raise_keys(const pynn_map_call *call, pynn_lane_type type, size_t row,
                              size_t first, size_t count, int32_t flip, vi32 best[VECTOR_LANES])
{
    vi32 low_bits = (UINT16_MAX - (int32_t)first - vi32_lane_numbers()) ^ (flip & ~UINT16_MAX);
    low_bits = vi32_select(vi32_lane_numbers() < (int32_t)count, low_bits, vi32_splat(INT32_MIN));
#pragma GCC unroll 16
    for (size_t i = 0; i < VECTOR_LANES; i++) {
        vi32 v = load_lanes(type, row_of_a(call, row + i), first, count);
        best[i] = vi32_max(best[i], vi32_shift_left(v, 16) ^ low_bits);
    }
}

/* The places in VECTOR_LANES rows of at most UINT16_MAX narrow integers. */
VECTOR_INLINE vi32 search_row_group(const pynn_map_call *call, pynn_lane_type type, size_t row,
                                    int32_t flip)
{
    vi32 best[VECTOR_LANES];
    for (size_t i = 0; i < VECTOR_LANES; i++) {
        best[i] = vi32_splat(INT32_MIN);
    }
    if (call->columns < VECTOR_LANES) {
        raise_keys(call, type, row, 0, call->columns, flip, best);
    } else {
        for (size_t i = 0; i < call->columns; i += VECTOR_LANES) {
            raise_keys(call, type, row, pynn_min(i, call->columns - VECTOR_LANES), VECTOR_LANES,
                       flip, best);
        }
    }
#pragma GCC unroll 4
    for (size_t left = VECTOR_LANES / 2; left > 0; left /= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < left; i++) {
            best[i] = larger_of_pairs(best[2 * i], best[2 * i + 1]);
        }
    }
    return ~best[0] & UINT16_MAX;
}

VECTOR_INLINE void search_rows(pynn_map_call call, pynn_lane_type type, int32_t flip)
{
    int32_t *output = call.output;
    size_t row = 0;
    if (pynn_lane_size(type) <= 2 && call.columns <= UINT16_MAX) {
        for (; row + VECTOR_LANES <= call.rows; row += VECTOR_LANES) {
            vi32_store(output + row, search_row_group(&call, type, row, flip));
        }
    }
    for (; row < call.rows; row++) {
        output[row] = search_row(type, row_of_a(&call, row), call.columns, flip);
    }
}

VECTOR_INLINE void search_columns(pynn_map_call call, pynn_lane_type type, int32_t flip)
{
    for (size_t i = 0; i < call.columns; i += VECTOR_LANES) {
        size_t count = lanes_left(i, call.columns);
        vi32 best = search_keys(type, load_lanes(type, call.a, i, count), flip, vi32_splat(-1));
        vi32 places = vi32_splat(0);
        for (size_t row = 1; row < call.rows; row++) {
            vi32 v = load_lanes(type, row_of_a(&call, row), i, count);
            vi32 keys = search_keys(type, v, flip, vi32_splat(0));
            places = vi32_select(keys > best, vi32_splat((int32_t)row), places);
            best = vi32_max(best, keys);
        }
        vi32_store_part((int32_t *)call.output + i, places, count);
    }
}

#define FOLD_KERNEL(name, loop, type, fold)                                                        \
    static void name(const pynn_map_call *call)                                                    \
    {                                                                                              \
        loop(*call, PYNN_LANE_##type, PYNN_FOLD_##fold);                                           \
    }

#define DIRECTED_KERNELS(direction, name, type)                                                    \
    FOLD_KERNEL(sum_##direction##_##name, fold_##direction, type, SUM)                             \
    FOLD_KERNEL(max_##direction##_##name, fold_##direction, type, MAX)                             \
    FOLD_KERNEL(min_##direction##_##name, fold_##direction, type, MIN)                             \
    static void search_##direction##_##name(const pynn_map_call *call, bool smallest)              \
    {                                                                                              \
        search_##direction(*call, PYNN_LANE_##type, smallest ? -1 : 0);                            \
    }

#define FOLD_KERNELS(name, type)                                                                   \
    DIRECTED_KERNELS(rows, name, type)                                                             \
    DIRECTED_KERNELS(columns, name, type)

FOLD_KERNELS(f32, F32)
FOLD_KERNELS(i8, I8)
FOLD_KERNELS(u8, U8)
FOLD_KERNELS(i16, I16)
FOLD_KERNELS(i32, I32)

#endif
