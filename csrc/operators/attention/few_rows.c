/* Attention for few rows, as in decoding, where fetching the keys and values takes the time. They
 * are cut into chunks, so that even one head gives several threads work. Each chunk has a softmax
 * of its own, and its result is then weighted by its share of the whole one. */
#include "base/integers.h"
#include "operators/attention/attention.h"

#include <math.h>
#include <string.h>

enum {
    CHUNK_KEYS = 128,
    LONGEST_RUN = 32,      /* of chunks in one task, so that a call can be stopped soon */
    SHARED_WORK = 1 << 15, /* elements of the keys from which a second thread pays */
};

/* The results of a row's chunks. */
typedef struct {
    float *largest; /* the score of the sink follows those of the chunks */
    float *totals;
    float *sums; /* of weighted values */
} partial_results;

static size_t chunk_count(const pynn_attention_job *job)
{
    return pynn_divide_up(job->key_count, CHUNK_KEYS);
}

static size_t row_floats(const pynn_attention_job *job)
{
    return chunk_count(job) * (job->value_depth + 2) + 1;
}

static partial_results results_of(const pynn_attention_job *job, size_t group, size_t row)
{
    float *largest = job->shared + (group * job->rows + row) * row_floats(job);
    float *totals = largest + chunk_count(job) + 1;
    return (partial_results){largest, totals, totals + chunk_count(job)};
}

/* Fills in b, whose element (k, column) lies at k * depth_step + column * column_step. One of the
 * two axes is dense, or has a size of 1. */
static void multiply(const pynn_attention_job *job, pynn_direct_product product, size_t depth_step,
                     size_t column_step)
{
    bool transposed = product.columns > 1 && column_step != 1;
    product.b_step = transposed ? column_step : depth_step;
    (transposed ? job->kernels->multiply_transposed : job->kernels->multiply)(&product);
}

/* Caps and masks a row's scores of `keys` keys from `first` on. */
static void adjust(const pynn_attention_job *job, const pynn_attention_row *row, int64_t first,
                   int64_t keys, float *scores)
{
    if (job->descriptor->softcap != 0) {
        job->kernels->cap(scores, (size_t)keys, job->descriptor->softcap);
    }
    if (row->span.masked) {
        float buffer[CHUNK_KEYS];
        const float *terms = pynn_attention_mask(job, row, (size_t)first, (size_t)keys, buffer);
        for (int64_t i = 0; i < keys; i++) {
            scores[i] += terms[i];
        }
    }
    for (int64_t i = 0; i < pynn_min(row->span.first - first, keys); i++) {
        scores[i] = -INFINITY;
    }
    for (int64_t i = pynn_max(row->span.end - first, 0); i < keys; i++) {
        scores[i] = -INFINITY;
    }
}

/* Some keys of one group. */
typedef struct {
    size_t group;
    size_t number; /* counted from the first key that the group's rows see */
    size_t first;
    size_t keys;
} chunk;

/* Also describes the group's rows. A chunk that is past their keys has none. */
static chunk chunk_at(const pynn_attention_job *job, size_t index, pynn_attention_row *rows)
{
    chunk c = {index / chunk_count(job), index % chunk_count(job)};
    pynn_key_span span = pynn_attention_rows(job, c.group, 0, job->rows, rows);
    c.first = span.first + c.number * CHUNK_KEYS;
    c.keys = (size_t)pynn_clamp(span.end - (int64_t)c.first, 0, CHUNK_KEYS);
    return c;
}

static const float *operand_of(const pynn_attention_job *job, int32_t input, chunk c)
{
    return c.keys > 0 ? pynn_attention_operand(job, input, c.group, c.first) : NULL;
}

static void attend_to_chunk(const pynn_attention_job *job, const pynn_attention_row *rows, chunk c,
                            chunk next, float *scores)
{
    float *queries = scores + job->rows * CHUNK_KEYS;
    const pynn_standardization scaling = {.factor = job->scale};
    for (size_t i = 0; i < job->rows; i++) {
        job->kernels->standardize_row(rows[i].query, job->depth, &scaling,
                                      queries + i * job->depth);
    }
    multiply(job,
             (pynn_direct_product){job->rows, c.keys, job->depth, queries, job->depth, 1,
                                   operand_of(job, PYNN_ATTENTION_KEYS, c), .output = scores,
                                   .output_step = CHUNK_KEYS,
                                   .upcoming = operand_of(job, PYNN_ATTENTION_KEYS, next)},
             job->keys.steps[PYNN_DEPTH_AXIS], job->keys.steps[PYNN_SEQUENCE_AXIS]);
    for (size_t i = 0; i < job->rows; i++) {
        partial_results results = results_of(job, c.group, i);
        float *own = scores + i * CHUNK_KEYS;
        adjust(job, &rows[i], (int64_t)c.first, (int64_t)c.keys, own);
        results.totals[c.number] =
            job->kernels->exponentiate_row(own, c.keys, &results.largest[c.number]);
    }
    multiply(job,
             (pynn_direct_product){job->rows, job->value_depth, c.keys, scores, CHUNK_KEYS, 1,
                                   operand_of(job, PYNN_ATTENTION_VALUES, c),
                                   .output = results_of(job, c.group, 0).sums +
                                             c.number * job->value_depth,
                                   .output_step = row_floats(job),
                                   .upcoming = operand_of(job, PYNN_ATTENTION_VALUES, next)},
             job->values.steps[PYNN_SEQUENCE_AXIS], job->values.steps[PYNN_DEPTH_AXIS]);
}

/* A task is a run of chunks, each of which fetches the next one from memory meanwhile. */
static void attend_to_chunks(void *argument, size_t task, int32_t thread)
{
    const pynn_attention_job *job = argument;
    size_t count = job->groups * chunk_count(job);
    size_t end = count * (task + 1) / job->tasks;
    pynn_attention_row rows[2][PYNN_FEW_ROWS];
    chunk c = {0};
    for (size_t index = count * task / job->tasks, turn = 0; index < end || c.keys > 0; turn ^= 1) {
        chunk next = {0};
        while (index < end && next.keys == 0) {
            next = chunk_at(job, index++, rows[turn]);
        }
        if (c.keys > 0) {
            attend_to_chunk(job, rows[turn ^ 1], c, next,
                            job->private + thread * job->private_floats);
        }
        c = next;
    }
}

static void combine_chunks(const pynn_attention_job *job, const pynn_attention_row *row,
                           partial_results results, size_t chunks)
{
    float *shares = results.largest;
    float largest;
    shares[chunks] = row->sink;
    job->kernels->exponentiate_row(shares, chunks + 1, &largest);
    float total = shares[chunks];
    for (size_t i = 0; i < chunks; i++) {
        total += shares[i] * results.totals[i];
    }
    if (chunks > 0) {
        job->kernels->multiply(&(pynn_direct_product){1, job->value_depth, chunks, shares, 0, 1,
                                                      results.sums, job->value_depth, row->output});
    } else {
        memset(row->output, 0, job->value_depth * sizeof(float));
    }
    const pynn_standardization scaling = {.factor = pynn_attention_normalizer(job, total)};
    job->kernels->standardize_row(row->output, job->value_depth, &scaling, row->output);
}

static void run(pynn_attention_job *job)
{
    bool shares = job->groups * job->key_count * job->depth >= SHARED_WORK;
    pynn_team team = shares ? job->team : pynn_team_alone(job->team);
    job->tasks =
        team.size * pynn_divide_up(job->groups * chunk_count(job), (size_t)team.size * LONGEST_RUN);
    pynn_parallel_for(team, job->tasks, attend_to_chunks, job);
    for (size_t group = 0; group < job->groups && !pynn_team_stopped(job->team); group++) {
        pynn_attention_row rows[PYNN_FEW_ROWS];
        pynn_key_span span = pynn_attention_rows(job, group, 0, job->rows, rows);
        size_t chunks = pynn_divide_up((size_t)(span.end - span.first), CHUNK_KEYS);
        for (size_t i = 0; i < job->rows; i++) {
            combine_chunks(job, &rows[i], results_of(job, group, i), chunks);
        }
    }
}

static size_t shared_floats(const pynn_attention_job *job)
{
    return pynn_size_multiply(job->groups * job->rows, row_floats(job));
}

static size_t private_floats(const pynn_attention_job *job)
{
    return job->rows * (CHUNK_KEYS + job->depth);
}

const pynn_attention_method pynn_attend_by_rows = {"attention_few_rows", shared_floats,
                                                   private_floats, run};
