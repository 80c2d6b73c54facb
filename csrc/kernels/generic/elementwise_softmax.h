/* Softmax along the rows of a tile. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_SOFTMAX_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_SOFTMAX_H

#include "kernels/generic/elementwise_fold.h"
#include "kernels/generic/elementwise_math.h"

/* How many elements are summed in lanes before a wider total takes them over. */
enum { SOFTMAX_RUN = 2048 };

/* Writes the exponents alpha * (x - largest), or else their exponentials, and returns the latter.
 */
VECTOR_INLINE vf32 exponentiate(const float *row, float *output, size_t count, vf32 largest,
                                float alpha, bool logarithm)
{
    vf32 exponent = (vf32_load_part(row, count) - largest) * alpha;
    vf32 exponential = vf32_exp_of_negative(exponent);
    vf32_store_part(output, logarithm ? exponent : exponential, count);
    return (vf32)((vi32)exponential & (vi32)(vi32_lane_numbers() < (int32_t)count));
}

VECTOR_INLINE void normalize(float *output, size_t count, vf32 by, bool logarithm)
{
    vf32 v = vf32_load_part(output, count);
    vf32_store_part(output, logarithm ? v - by : v * by, count);
}

VECTOR_INLINE void softmax_rows(pynn_map_tile tile, float alpha, bool logarithm)
{
    size_t whole = tile.columns / VECTOR_LANES * VECTOR_LANES;
    size_t rest = tile.columns - whole;
    for (size_t row = 0; row < tile.rows; row++) {
        const float *a = row_of_a(&tile, row);
        float *output = row_of_output(&tile, row);
        vf32 largest = (vf32)fold_row(PYNN_LANE_F32, PYNN_FOLD_MAX, a, tile.columns);
        vf32 total = vf32_splat(0);
        for (size_t i = 0; i < whole;) {
            vf32 run = vf32_splat(0);
            for (size_t end = (size_t)pynn_min(i + SOFTMAX_RUN, whole); i < end;
                 i += VECTOR_LANES) {
                run += exponentiate(a + i, output + i, VECTOR_LANES, largest, alpha, logarithm);
            }
            total += run;
        }
        if (rest != 0) {
            total += exponentiate(a + whole, output + whole, rest, largest, alpha, logarithm);
        }
        float sum = vf32_sum(total);
        vf32 by = logarithm ? vf32_log(vf32_splat(sum)) : vf32_splat(1 / sum);
        for (size_t i = 0; i < whole; i += VECTOR_LANES) {
            normalize(output + i, VECTOR_LANES, by, logarithm);
        }
        if (rest != 0) {
            normalize(output + whole, rest, by, logarithm);
        }
    }
}

static void softmax_f32(const pynn_map_tile *tile, const pynn_map_parameters *parameters)
{
    softmax_rows(*tile, parameters->alpha, false);
}

static void log_softmax_f32(const pynn_map_tile *tile, const pynn_map_parameters *parameters)
{
    softmax_rows(*tile, parameters->alpha, true);
}

/* Returns the terms of the sum. */
VECTOR_INLINE vi32 look_up_exponentials(pynn_lane_type type, const void *row, size_t index,
                                        size_t count, vi32 largest, const int32_t *table,
                                        int32_t *exponentials)
{
    vi32 v = gather(table, largest - load_lanes_or(type, row, index, count, largest));
    vi32_store_part(exponentials + index, v, count);
    return (vi32)(((vu32)v + (1 << 11)) >> 12) & (vi32)(vi32_lane_numbers() < (int32_t)count);
}

VECTOR_INLINE int64_t exponentials_of(pynn_lane_type type, const void *row, size_t count,
                                      const int32_t *table, int32_t *exponentials)
{
    vi32 largest = fold_row(type, PYNN_FOLD_MAX, row, count);
    int64_t total = 0;
    for (size_t i = 0; i < count;) {
        size_t end = (size_t)pynn_min(i + SOFTMAX_RUN, count);
        vi32 run = vi32_splat(0);
        for (; i + VECTOR_LANES <= end; i += VECTOR_LANES) {
            run += look_up_exponentials(type, row, i, VECTOR_LANES, largest, table, exponentials);
        }
        if (i < end) {
            run += look_up_exponentials(type, row, i, end - i, largest, table, exponentials);
            i = end;
        }
        total += vi32_sum(run);
    }
    return total;
}

static int64_t exponentials_i8(const void *row, size_t count, const int32_t *table,
                               int32_t *exponentials)
{
    return exponentials_of(PYNN_LANE_I8, row, count, table, exponentials);
}

static int64_t exponentials_u8(const void *row, size_t count, const int32_t *table,
                               int32_t *exponentials)
{
    return exponentials_of(PYNN_LANE_U8, row, count, table, exponentials);
}

#endif
