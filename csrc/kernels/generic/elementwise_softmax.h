/* Softmax along the rows or the columns of a matrix. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_SOFTMAX_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_SOFTMAX_H

#include "kernels/generic/elementwise_fold.h"
#include "kernels/generic/elementwise_math.h"

/* How many elements are summed in lanes before a wider total takes them over. */
enum { SOFTMAX_RUN = 2048 };

/* The longest row that is done as a column. */
enum { SHORT_ROW = 12 };

/* Writes the exponents alpha * (x - largest) or their exponentials, and returns the latter. For a
 * logarithm it adds those below 1 to `lesser`. */
VECTOR_INLINE vf32 exponentiate(const float *row, float *output, size_t count, vf32 largest,
                                float alpha, bool logarithm, vf32 *lesser)
{
    vf32 exponent = (vf32_load_part(row, count) - largest) * alpha;
    vf32 exponential = vf32_exp_of_negative(exponent);
    vf32_store_part(output, logarithm ? exponent : exponential, count);
    exponential = (vf32)((vi32)exponential & (vi32)(vi32_lane_numbers() < (int32_t)count));
    if (logarithm) {
        *lesser += vf32_if_less(exponent, vf32_splat(0), exponential, vf32_splat(0));
    }
    return exponential;
}

/* The logarithm of a sum of exponentials, of which the largest is 1. Near 1 the sum is too coarse
 * for that, so those below 1 are also summed by themselves, as `lesser`. */
VECTOR_INLINE vf32 log_of_total(vf32 total, vf32 lesser)
{
    return vf32_if_less(total, vf32_splat(1.0625F), log1p_near_zero(lesser), vf32_log(total));
}

VECTOR_INLINE void normalize(float *output, size_t count, vf32 by, bool logarithm)
{
    vf32 v = vf32_load_part(output, count);
    vf32_store_part(output, logarithm ? v - by : v * by, count);
}

VECTOR_INLINE void softmax_rows(pynn_map_call call, float alpha, bool logarithm)
{
    size_t whole = call.columns / VECTOR_LANES * VECTOR_LANES;
    size_t rest = call.columns - whole;
    for (size_t row = 0; row < call.rows; row++) {
        const float *a = row_of_a(&call, row);
        float *output = row_of_output(&call, row);
        vf32 largest = (vf32)fold_row(PYNN_LANE_F32, PYNN_FOLD_MAX, a, call.columns);
        vf32 total = vf32_splat(0);
        vf32 lesser = vf32_splat(0);
        for (size_t i = 0; i < whole;) {
            vf32 run = vf32_splat(0);
            for (size_t end = (size_t)pynn_min(i + SOFTMAX_RUN, whole); i < end;
                 i += VECTOR_LANES) {
                run += exponentiate(a + i, output + i, VECTOR_LANES, largest, alpha, logarithm,
                                    &lesser);
            }
            total += run;
        }
        if (rest != 0) {
            total +=
                exponentiate(a + whole, output + whole, rest, largest, alpha, logarithm, &lesser);
        }
        float sum = vf32_sum(total);
        vf32 by = logarithm ? log_of_total(vf32_splat(sum), vf32_splat(vf32_sum(lesser)))
                            : vf32_splat(1 / sum);
        for (size_t i = 0; i < whole; i += VECTOR_LANES) {
            normalize(output + i, VECTOR_LANES, by, logarithm);
        }
        if (rest != 0) {
            normalize(output + whole, rest, by, logarithm);
        }
    }
}

VECTOR_INLINE void softmax_columns(pynn_map_call call, float alpha, bool logarithm)
{
    for (size_t i = 0; i < call.columns; i += VECTOR_LANES) {
        size_t count = lanes_left(i, call.columns);
        vf32 largest = (vf32)fold_narrow_columns(&call, PYNN_LANE_F32, PYNN_FOLD_MAX, i, count);
        vf32 total = vf32_splat(0);
        vf32 lesser = vf32_splat(0);
        for (size_t row = 0; row < call.rows;) {
            vf32 run = vf32_splat(0);
            for (size_t end = (size_t)pynn_min(row + SOFTMAX_RUN / BLOCK_VECTORS, call.rows);
                 row < end; row++) {
                run += exponentiate((const float *)row_of_a(&call, row) + i,
                                    (float *)row_of_output(&call, row) + i, count, largest, alpha,
                                    logarithm, &lesser);
            }
            total += run;
        }
        vf32 by = logarithm ? log_of_total(total, lesser) : 1 / total;
        for (size_t row = 0; row < call.rows; row++) {
            normalize((float *)row_of_output(&call, row) + i, count, by, logarithm);
        }
    }
}

/* Short rows would leave most lanes idle, so they are turned into columns and back. */
VECTOR_INLINE void softmax_short_rows(pynn_map_call call, float alpha, bool logarithm)
{
    float turned[SHORT_ROW][BLOCK];
    for (size_t first = 0; first < call.rows; first += BLOCK) {
        size_t rows = (size_t)pynn_min(BLOCK, call.rows - first);
        for (size_t i = 0; i < call.columns; i++) {
            for (size_t row = 0; row < rows; row++) {
                turned[i][row] = ((const float *)row_of_a(&call, first + row))[i];
            }
        }
        softmax_columns((pynn_map_call){call.columns, rows, turned, sizeof turned[0],
                                        .output = turned, .output_stride = sizeof turned[0]},
                        alpha, logarithm);
        for (size_t i = 0; i < call.columns; i++) {
            for (size_t row = 0; row < rows; row++) {
                ((float *)row_of_output(&call, first + row))[i] = turned[i][row];
            }
        }
    }
}

static void softmax_rows_f32(const pynn_map_call *call, float alpha, bool logarithm)
{
    if (call->columns <= SHORT_ROW) {
        softmax_short_rows(*call, alpha, logarithm);
    } else {
        softmax_rows(*call, alpha, logarithm);
    }
}

static void softmax_columns_f32(const pynn_map_call *call, float alpha, bool logarithm)
{
    softmax_columns(*call, alpha, logarithm);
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
