/* Rows that are rounded to 8 bits in runs, times 4-bit weights in blocks: pynn_run_kernels. Besides
 * MATRIX_VECTORS, it needs:
 *
 *     run_sums                    room for the products of one run with a vector of channels
 *     run_sums start_run(int32_t start)
 *     run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
 *                                 four unsigned bytes in each lane, times that word of 16 values
 *     vi32 total_of_run(run_sums sums, int32_t start)
 *
 * Sums of 32 bits begin at `start`, which is free. Narrower ones add it to their total.
 *
 * A set that multiplies two rows at once names its form of `sum_run` for those RUN_PAIRS.
 *
 * Eight pairs of products are within 16 bits: 8 * 2 * 15 * 127 = 30480. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_RUNS_H
#define PYNN_KERNELS_GENERIC_MATRIX_RUNS_H

#include "kernels/generic/matrix_blocks.h"

#include <math.h>

enum { RUN_VECTORS = PYNN_RUN / VECTOR_LANES, RUN_STEPS = PYNN_RUN / 8 };

VECTOR_INLINE vi32 high_nibbles(vi32 bytes)
{
    typedef uint8_t vu8 __attribute__((vector_size(sizeof(vi32))));
    return (vi32)((vu8)bytes >> 4);
}

/* The bits of floats of one sign have the order of their magnitudes, with NaN last. */
VECTOR_INLINE float largest_magnitude(const vf32 values[RUN_VECTORS])
{
    vi32 lanes = vi32_splat(0);
    UNROLLED
    for (int i = 0; i < RUN_VECTORS; i++) {
        lanes = vi32_max(lanes, (vi32)vf32_abs(values[i]));
    }
    int32_t all[VECTOR_LANES];
    vi32_store(all, lanes);
    int32_t bits = 0;
    for (int i = 0; i < VECTOR_LANES; i++) {
        bits = all[i] > bits ? all[i] : bits;
    }
    float largest;
    memcpy(&largest, &bits, sizeof largest);
    return largest;
}

/* Adding 1.5 * 2^23 rounds a float to a whole number, with ties to even. */
VECTOR_INLINE void round_run(const float *from, int32_t zero_point, pynn_rounded_run *to)
{
    vf32 values[RUN_VECTORS];
    UNROLLED
    for (int i = 0; i < RUN_VECTORS; i++) {
        values[i] = vf32_load(from + (size_t)i * VECTOR_LANES);
    }
    float largest = largest_magnitude(values);
    if (!(largest >= PYNN_LEAST_RUN && largest < INFINITY)) {
        *to = (pynn_rounded_run){.scale = largest < INFINITY ? 0 : NAN};
        return;
    }
    const vf32 magic = vf32_splat(0x1.8p23F);
    vi32 sum = vi32_splat(0);
    UNROLLED
    for (int i = 0; i < RUN_VECTORS; i++) {
        vi32 whole = (vi32)(values[i] * (INT8_MAX / largest) + magic) - (vi32)magic;
        vi32_store_i8_part((int8_t *)to + (size_t)i * VECTOR_LANES, whole, VECTOR_LANES);
        sum += whole;
    }
    int32_t total = vi32_sum(sum);
    to->scale = largest / INT8_MAX;
    to->sum = (float)total;
    to->start = -zero_point * total;
}

/* `round_run` leaves the values in order, across `even` and `odd`. */
VECTOR_INLINE void separate_values(pynn_rounded_run *run)
{
    int8_t values[PYNN_RUN];
    memcpy(values, run, sizeof values);
    for (size_t i = 0; i < PYNN_RUN / 2; i++) {
        run->even[i] = values[2 * i];
        run->odd[i] = values[2 * i + 1];
    }
}

/* Two passes, as a wide load would wait for the narrow stores just before it. */
static void round_runs(const float *from, size_t runs, int32_t zero_point, pynn_rounded_run *to)
{
    for (size_t i = 0; i < runs; i++) {
        round_run(from + i * PYNN_RUN, zero_point, &to[i]);
    }
    for (size_t i = 0; i < runs; i++) {
        separate_values(&to[i]);
    }
}

typedef struct {
    const pynn_rounded_run *runs;
    size_t runs_per_row;
    const uint8_t *weights;
    const pynn_weight_blocks *blocks;
} run_job;

typedef run_sums run_tile[BLOCK_ROWS][MATRIX_VECTORS];

/* `run` is of the tile's first row. */
VECTOR_INLINE void sum_run(const run_job *job, const pynn_rounded_run *run, const uint8_t *weights,
                           block_tile tile, run_tile sums, int rows, int vectors)
{
    /* A word of values that is broadcast serves all vectors at once, and then frees its register.
     * NEON multiplies by a lane, and has no registers for more than one vector's weights. */
    int together = VECTOR_LANES > 4 ? vectors : 1;
    ALWAYS_UNROLLED
    for (int step = 0; step < RUN_STEPS; step++) {
        fetch_weights(weights + 4 * tile.width * step,
                      rows < BLOCK_ROWS ? vectors * sizeof(vi32) : 1);
        UNROLLED
        for (int v = 0; v < vectors; v += together) {
            size_t word = tile.width * step + tile.channel + (size_t)v * VECTOR_LANES;
            UNROLLED
            for (int i = 0; i < 2 * rows * together; i++) {
                bool odd = i >= rows * together;
                int r = i / together % rows;
                int next = i % together;
                const pynn_rounded_run *own = run + r * job->runs_per_row;
                vi32 both =
                    vi32_load((const int32_t *)weights + word + (size_t)next * VECTOR_LANES);
                sums[r][v + next] = add_run_products(sums[r][v + next],
                                                     odd ? high_nibbles(both) : both & 0x0F0F0F0F,
                                                     odd ? own->odd : own->even, step);
            }
        }
    }
}

#ifdef RUN_PAIRS
VECTOR_INLINE void RUN_PAIRS(const run_job *job, const pynn_rounded_run *run,
                             const uint8_t *weights, block_tile tile, run_tile sums, int rows,
                             int vectors);
#else
#define RUN_PAIRS sum_run
#endif

/* One zero point for all weights is allowed for by where the sums start. */
VECTOR_INLINE void add_run(const run_job *job, const pynn_rounded_run *run, const uint8_t *header,
                           const uint8_t *weights, block_tile tile, block_sums totals, int rows,
                           int vectors)
{
    bool has_zero_points = job->blocks->has_zero_points;
    run_tile sums;
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        const pynn_rounded_run *own = run + i / vectors * job->runs_per_row;
        sums[i / vectors][i % vectors] = start_run(has_zero_points ? 0 : own->start);
    }
    if (rows == 1) {
        sum_run(job, run, weights, tile, sums, 1, vectors);
    } else {
        RUN_PAIRS(job, run, weights, tile, sums, rows, vectors);
    }
    vf32 scales[MATRIX_VECTORS];
    vf32 zero_points[MATRIX_VECTORS];
    load_scales(job->blocks, header, tile.channel, vectors, scales);
    load_zero_points(job->blocks, header, tile.width, tile.channel, vectors, zero_points);
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            const pynn_rounded_run *own = run + r * job->runs_per_row;
            vf32 sum = vf32_from_i32(total_of_run(sums[r][v], has_zero_points ? 0 : own->start));
            if (has_zero_points) {
                sum = vf32_fma(-zero_points[v], vf32_splat(own->sum), sum);
            }
            totals[r][v] = vf32_fma(sum, scales[v] * own->scale, totals[r][v]);
        }
    }
}

VECTOR_INLINE void add_runs(run_job job, pynn_weight_format format, block_tile tile,
                            block_sums sums, int rows, int vectors, bool has_zero_points)
{
    pynn_weight_blocks blocks = *job.blocks;
    blocks.has_zero_points = has_zero_points; /* now a constant */
    job.blocks = &blocks;
    const pynn_rounded_run *run = job.runs + tile.row * job.runs_per_row;
    const pynn_rounded_run *end = run + job.runs_per_row;
    const uint8_t *weights = job.weights;
    while (run != end) {
        const uint8_t *header = weights;
        fetch_weights(header, rows < BLOCK_ROWS ? vectors * sizeof(vi32) : 0);
        weights += pynn_block_header_bytes(format, &blocks, tile.width);
        for (size_t done = 0; done < blocks.size && run != end; done += PYNN_RUN, run++) {
            add_run(&job, run, header, weights, tile, sums, rows, vectors);
            weights += pynn_weight_bytes(format, PYNN_RUN * tile.width);
        }
    }
}

VECTOR_INLINE void sum_tile(const void *shared, pynn_weight_format format, block_tile tile,
                            block_sums sums, int rows, int vectors)
{
    const run_job *job = shared;
    if (job->blocks->has_zero_points) {
        add_runs(*job, format, tile, sums, rows, vectors, true);
    } else {
        add_runs(*job, format, tile, sums, rows, vectors, false);
    }
}

static void multiply_runs(const pynn_rounded_run *runs, size_t rows, size_t runs_per_row,
                          const pynn_matrix_panel *panel, const pynn_weight_blocks *blocks,
                          const pynn_float_finish *finish)
{
    multiply_blocks(&(run_job){runs, runs_per_row, panel->weights, blocks}, PYNN_WEIGHTS_4_BIT,
                    rows, panel, finish);
}

#define RUN_KERNELS(set)                                                                           \
    {{"int8_gemm_int4_weights_" set, BLOCK_ROWS, VECTOR_LANES, MATRIX_VECTORS, 8},                 \
     round_runs,                                                                                   \
     multiply_runs}

#endif
