/* From the scores of attention to its weights. */
#ifndef PYNN_KERNELS_GENERIC_TRANSFORMER_SCORES_H
#define PYNN_KERNELS_GENERIC_TRANSFORMER_SCORES_H

#include "kernels/generic/elementwise_math.h"
#include "kernels/generic/unrolled.h"
#include "kernels/transformer.h"

/* exp(score - largest), which is 0 where it would be subnormal. Its relative error grows with the
 * difference, but its absolute error shrinks, which is what a sum of weights needs. */
VECTOR_INLINE vf32 weight_of(vf32 score, vf32 largest)
{
    vf32 t = vf32_at_least((score - largest) * LOG2_E, vf32_splat(-127));
    vf32 rounded = t + ROUNDER;
    return exp2_near_zero(t - (rounded - ROUNDER)) * power_of_two(rounded);
}

static void cap_scores(float *scores, size_t count, float cap)
{
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        size_t lanes = (size_t)pynn_min(count - i, VECTOR_LANES);
        vf32_store_part(scores + i, vf32_tanh(vf32_load_part(scores + i, lanes) / cap) * cap,
                        lanes);
    }
}

static void hide(float *block, size_t rows, size_t columns, const int32_t *firsts,
                 const int32_t *ends)
{
    for (size_t column = 0; column < columns; column += VECTOR_LANES) {
        vi32 first = vi32_load(firsts + column);
        vi32 end = vi32_load(ends + column);
        for (size_t row = 0; row < rows; row++) {
            float *at = block + row * PYNN_BLOCK_COLUMNS + column;
            vi32 visible = (vi32)(first <= (int32_t)row) & (vi32)(end > (int32_t)row);
            vf32_store(
                at, (vf32)vi32_select(visible, (vi32)vf32_load(at), (vi32)vf32_splat(-INFINITY)));
        }
    }
}

/* A NaN may be lost to the maximum, but reaches the total. */
VECTOR_INLINE void exponentiate_columns(float *block, size_t rows, size_t column, int vectors,
                                        pynn_running_softmax *softmax)
{
    vf32 largest[4];
    vf32 totals[4];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        largest[v] = vf32_load(softmax->largest + column + (size_t)v * VECTOR_LANES);
        totals[v] = vf32_splat(0);
    }
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            const float *at = block + row * PYNN_BLOCK_COLUMNS + column + (size_t)v * VECTOR_LANES;
            largest[v] = vf32_at_least(largest[v], vf32_load(at));
        }
    }
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            float *at = block + row * PYNN_BLOCK_COLUMNS + column + (size_t)v * VECTOR_LANES;
            vf32 weight = weight_of(vf32_load(at), largest[v]);
            vf32_store(at, weight);
            totals[v] += weight;
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        size_t at = column + (size_t)v * VECTOR_LANES;
        vf32 kept = weight_of(vf32_load(softmax->largest + at), largest[v]);
        vf32_store(softmax->largest + at, largest[v]);
        vf32_store(softmax->total + at, vf32_fma(vf32_load(softmax->total + at), kept, totals[v]));
        vf32_store(softmax->kept + at, kept);
    }
}

static void exponentiate_block(float *block, size_t rows, size_t columns,
                               pynn_running_softmax *softmax)
{
    enum { WIDEST = PRODUCT_VECTORS * VECTOR_LANES };
    size_t column = 0;
    for (; column + WIDEST <= columns; column += WIDEST) {
        exponentiate_columns(block, rows, column, PRODUCT_VECTORS, softmax);
    }
    for (; column < columns; column += VECTOR_LANES) {
        exponentiate_columns(block, rows, column, 1, softmax);
    }
}

/* Up to a vector of scores, and then hidden ones. */
VECTOR_INLINE vf32 load_scores(const float *scores, size_t count)
{
    return vf32_if_less(vf32_from_i32(vi32_lane_numbers()), vf32_splat((float)count),
                        vf32_load_part(scores, count), vf32_splat(-INFINITY));
}

static float exponentiate_row(float *scores, size_t count, float *largest)
{
    size_t whole = count / VECTOR_LANES * VECTOR_LANES;
    vf32 rest = load_scores(scores + whole, count - whole);
    vf32 lanes = vf32_at_least(vf32_splat(-FLT_MAX), rest);
    for (size_t i = 0; i < whole; i += VECTOR_LANES) {
        lanes = vf32_at_least(lanes, vf32_load(scores + i));
    }
    float found = -FLT_MAX;
    for (int i = 0; i < VECTOR_LANES; i++) {
        found = lanes[i] > found ? lanes[i] : found;
    }
    *largest = found;
    vf32 total = weight_of(rest, vf32_splat(found));
    vf32_store_part(scores + whole, total, count - whole);
    for (size_t i = 0; i < whole; i += VECTOR_LANES) {
        vf32 weight = weight_of(vf32_load(scores + i), vf32_splat(found));
        vf32_store(scores + i, weight);
        total += weight;
    }
    return vf32_sum(total);
}

#endif
