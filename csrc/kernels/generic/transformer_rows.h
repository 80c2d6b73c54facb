/* Normalization and rotary embedding. */
#ifndef PYNN_KERNELS_GENERIC_TRANSFORMER_ROWS_H
#define PYNN_KERNELS_GENERIC_TRANSFORMER_ROWS_H

#include "base/integers.h"
#include "kernels/generic/unrolled.h"
#include "kernels/transformer.h"

enum {
    SUM_VECTORS = 4,
    SUM_RUN = 4096, /* elements that are summed in float32, before a double takes them over */
};

VECTOR_INLINE vf32 add_power(vf32 sum, vf32 x, bool squared)
{
    return squared ? vf32_fma(x, x, sum) : sum + x;
}

/* The mean of x - centre, or of its square. */
VECTOR_INLINE float mean_of(const float *x, size_t count, float centre, bool squared)
{
    enum { STEP = SUM_VECTORS * VECTOR_LANES };
    double total = 0;
    for (size_t i = 0; i < count;) {
        size_t end = (size_t)pynn_min(i + SUM_RUN, count);
        vf32 sums[SUM_VECTORS] = {0};
        for (; i + STEP <= end; i += STEP) {
            UNROLLED
            for (size_t v = 0; v < SUM_VECTORS; v++) {
                sums[v] = add_power(sums[v], vf32_load(x + i + v * VECTOR_LANES) - centre, squared);
            }
        }
        for (; i + VECTOR_LANES <= end; i += VECTOR_LANES) {
            sums[0] = add_power(sums[0], vf32_load(x + i) - centre, squared);
        }
        if (i < end) {
            vi32 loaded = (vi32)(vi32_lane_numbers() < (int32_t)(end - i));
            vf32 rest = vf32_load_part(x + i, end - i) - centre;
            sums[1] = add_power(sums[1], (vf32)((vi32)rest & loaded), squared);
            i = end;
        }
        total += vf32_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
    return (float)(total / (double)count);
}

static pynn_moments row_moments(const float *x, size_t count, bool centred)
{
    float mean = centred ? mean_of(x, count, 0, false) : 0;
    return (pynn_moments){mean, mean_of(x, count, mean, true)};
}

VECTOR_INLINE vf32 column_means(const float *x, size_t rows, size_t step, size_t lanes, vf32 centre,
                                bool squared)
{
    vf32 sums[SUM_VECTORS] = {0};
    size_t row = 0;
    for (; row + SUM_VECTORS <= rows; row += SUM_VECTORS) {
        UNROLLED
        for (size_t v = 0; v < SUM_VECTORS; v++) {
            vf32 values = vf32_load_part(x + (row + v) * step, lanes);
            sums[v] = add_power(sums[v], values - centre, squared);
        }
    }
    for (; row < rows; row++) {
        sums[0] = add_power(sums[0], vf32_load_part(x + row * step, lanes) - centre, squared);
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)rows;
}

static void column_moments(const float *x, size_t rows, size_t columns, float *means,
                           float *variances)
{
    for (size_t i = 0; i < columns; i += VECTOR_LANES) {
        size_t lanes = (size_t)pynn_min(columns - i, VECTOR_LANES);
        vf32 mean = column_means(x + i, rows, columns, lanes, vf32_splat(0), false);
        vf32_store_part(means + i, mean, lanes);
        vf32_store_part(variances + i, column_means(x + i, rows, columns, lanes, mean, true),
                        lanes);
    }
}

VECTOR_INLINE void standardize_vector(const float *x, size_t i, size_t lanes,
                                      const pynn_standardization *by, float *output)
{
    vf32 y = vf32_fma(vf32_load_part(x + i, lanes) - by->mean, vf32_splat(by->factor),
                      vf32_splat(by->offset));
    y = by->gamma != NULL ? y * vf32_load_part(by->gamma + i, lanes) : y;
    y = by->beta != NULL ? y + vf32_load_part(by->beta + i, lanes) : y;
    vf32_store_part(output + i, y, lanes);
}

static void standardize_row(const float *x, size_t count, const pynn_standardization *by,
                            float *output)
{
    const pynn_standardization own = *by;
    size_t i = 0;
    for (; i + VECTOR_LANES <= count; i += VECTOR_LANES) {
        standardize_vector(x, i, VECTOR_LANES, &own, output);
    }
    if (i < count) {
        standardize_vector(x, i, count - i, &own, output);
    }
}

static void standardize_columns(const float *x, size_t rows, size_t columns, const float *means,
                                const float *factors, const float *offsets, float *output)
{
    for (size_t first = 0; first < rows * columns; first += columns) {
        for (size_t i = 0; i < columns; i += VECTOR_LANES) {
            size_t lanes = (size_t)pynn_min(columns - i, VECTOR_LANES);
            vf32 centred = vf32_load_part(x + first + i, lanes) - vf32_load_part(means + i, lanes);
            vf32 y = vf32_fma(centred, vf32_load_part(factors + i, lanes),
                              vf32_load_part(offsets + i, lanes));
            vf32_store_part(output + first + i, y, lanes);
        }
    }
}

/* The second element of each pair has its angle `second` after the first one's. */
VECTOR_INLINE void rotate_halves(const float *x, const float *cosines, const float *sines,
                                 size_t pairs, size_t second, float *output)
{
    for (size_t i = 0; i < pairs; i += VECTOR_LANES) {
        size_t lanes = (size_t)pynn_min(pairs - i, VECTOR_LANES);
        vf32 a = vf32_load_part(x + i, lanes);
        vf32 b = vf32_load_part(x + pairs + i, lanes);
        vf32 turned_a =
            vf32_fma(a, vf32_load_part(cosines + i, lanes), -b * vf32_load_part(sines + i, lanes));
        vf32 turned_b = vf32_fma(b, vf32_load_part(cosines + second + i, lanes),
                                 a * vf32_load_part(sines + second + i, lanes));
        vf32_store_part(output + i, turned_a, lanes);
        vf32_store_part(output + pairs + i, turned_b, lanes);
    }
}

/* A loop that the compiler vectorizes. */
VECTOR_INLINE void rotate_neighbours(const float *x, const float *cosines, const float *sines,
                                     size_t pairs, size_t second, float *restrict output)
{
    for (size_t i = 0; i < pairs; i++) {
        size_t angle = i * (1 + second);
        output[2 * i] = x[2 * i] * cosines[angle] - x[2 * i + 1] * sines[angle];
        output[2 * i + 1] =
            x[2 * i + 1] * cosines[angle + second] + x[2 * i] * sines[angle + second];
    }
}

static void rotate(const float *x, const float *cosines, const float *sines, size_t pairs,
                   bool interleaved, bool angle_per_element, float *output)
{
    if (!interleaved) {
        rotate_halves(x, cosines, sines, pairs, angle_per_element ? pairs : 0, output);
    } else if (angle_per_element) {
        rotate_neighbours(x, cosines, sines, pairs, 1, output);
    } else {
        rotate_neighbours(x, cosines, sines, pairs, 0, output);
    }
}

#endif
