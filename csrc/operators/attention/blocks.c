/* Attention for many rows. Each is a column of three blocks: the queries, the scores of a few keys
 * at a time, and the sums of weighted values. So the softmax runs down the columns without ever
 * summing across lanes, and both products broadcast single elements of the keys and values, which
 * therefore need no packing in any layout. */
#include "base/integers.h"
#include "operators/attention/attention.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    COLUMNS = PYNN_BLOCK_COLUMNS,
    BLOCK_KEYS = 96, /* whole tiles on every back end, and scores that stay in the first cache */
};

typedef struct {
    const pynn_attention_job *job;
    size_t group;
    bool is_first; /* of its group */
    size_t count;
    size_t columns; /* the count in whole vectors */
    pynn_attention_row rows[COLUMNS];
    pynn_running_softmax softmax;
    float *queries;
    float *scores;
    float *sums;
    float *mask_terms;
} block;

static size_t blocks_in_group(const pynn_attention_job *job)
{
    return pynn_divide_up(job->rows, COLUMNS);
}

static inline void fetch(const float *row, size_t count)
{
    for (size_t i = 0; i < count; i += PYNN_ALIGNMENT / sizeof(float)) {
        __builtin_prefetch(row + i, 0, 2);
    }
}

static void start(block *b)
{
    const pynn_attention_job *job = b->job;
    const float *queries[COLUMNS];
    for (size_t i = 0; i < b->columns; i++) {
        float sink = i < b->count ? b->rows[i].sink : -INFINITY;
        queries[i] = i < b->count ? b->rows[i].query : NULL;
        b->softmax.largest[i] = sink == -INFINITY ? -FLT_MAX : sink;
        b->softmax.total[i] = sink == -INFINITY ? 0 : 1;
    }
    job->kernels->rows_to_columns(queries, b->count, job->depth, job->scale, false, b->queries);

    /* Short sequences would otherwise wait for their outputs, and for the next heads' queries. */
    bool has_next = (b->group + 1) % job->shared_heads != 0;
    size_t next = job->group_size * job->query.steps[PYNN_HEAD_AXIS];
    for (size_t i = 0; i < b->count; i++) {
        fetch(b->rows[i].output, job->value_depth);
        fetch(b->rows[i].query + (has_next ? next : 0), job->depth);
    }
}

static void add_mask(const block *b, size_t first, size_t keys)
{
    const float *terms[COLUMNS];
    for (size_t i = 0; i < b->count; i++) {
        bool repeats = i > 0 && b->rows[i].mask == b->rows[i - 1].mask;
        terms[i] = repeats ? terms[i - 1]
                           : pynn_attention_mask(b->job, &b->rows[i], first, keys,
                                                 b->mask_terms + i * BLOCK_KEYS);
    }
    b->job->kernels->rows_to_columns(terms, b->count, keys, 1, true, b->scores);
}

static void hide_outside_spans(const block *b, int32_t first, int32_t keys)
{
    int32_t firsts[COLUMNS] = {0};
    int32_t ends[COLUMNS] = {0};
    bool hides = false;
    for (size_t i = 0; i < b->count; i++) {
        firsts[i] = b->rows[i].span.first - first;
        ends[i] = b->rows[i].span.end - first;
        hides |= firsts[i] > 0 || ends[i] < keys;
    }
    if (hides) {
        b->job->kernels->hide(b->scores, (size_t)keys, b->columns, firsts, ends);
    }
}

/* The CPU does not foresee the rows of one head where those of other heads lie between them. A
 * group's later blocks find them in the cache. */
static void fetch_rows(const block *b, int32_t input, size_t first, size_t end)
{
    const pynn_heads *heads = input == PYNN_ATTENTION_KEYS ? &b->job->keys : &b->job->values;
    size_t depth = (size_t)heads->sizes[PYNN_DEPTH_AXIS];
    size_t step = heads->steps[PYNN_SEQUENCE_AXIS];
    if (!b->is_first || step <= depth || first >= end) {
        return;
    }
    const float *rows = pynn_attention_operand(b->job, input, b->group, first);
    for (size_t row = 0; row < (size_t)pynn_min(end - first, BLOCK_KEYS); row++) {
        fetch(rows + row * step, depth);
    }
}

static void add_keys(block *b, pynn_key_span span, size_t first, size_t keys)
{
    const pynn_attention_job *job = b->job;
    const pynn_transformer_kernels *kernels = job->kernels;
    fetch_rows(b, PYNN_ATTENTION_VALUES, first, (size_t)span.end);
    kernels->multiply(&(pynn_direct_product){
        keys, b->columns, job->depth,
        pynn_attention_operand(job, PYNN_ATTENTION_KEYS, b->group, first),
        job->keys.steps[PYNN_SEQUENCE_AXIS], job->keys.steps[PYNN_DEPTH_AXIS], b->queries, COLUMNS,
        b->scores, COLUMNS});
    for (size_t key = 0; job->descriptor->softcap != 0 && key < keys; key++) {
        kernels->cap(b->scores + key * COLUMNS, b->columns, job->descriptor->softcap);
    }
    if (span.masked) {
        add_mask(b, first, keys);
    }
    hide_outside_spans(b, (int32_t)first, (int32_t)keys);
    kernels->exponentiate_block(b->scores, keys, b->columns, &b->softmax);
    fetch_rows(b, PYNN_ATTENTION_KEYS, first + keys, (size_t)span.end);
    kernels->multiply(&(pynn_direct_product){
        job->value_depth, b->columns, keys,
        pynn_attention_operand(job, PYNN_ATTENTION_VALUES, b->group, first),
        job->values.steps[PYNN_DEPTH_AXIS], job->values.steps[PYNN_SEQUENCE_AXIS], b->scores,
        COLUMNS, b->sums, COLUMNS, first == (size_t)span.first ? NULL : b->softmax.kept});
}

static void finish(const block *b)
{
    float scales[COLUMNS];
    float *outputs[COLUMNS];
    for (size_t i = 0; i < b->count; i++) {
        scales[i] = pynn_attention_normalizer(b->job, b->softmax.total[i]);
        outputs[i] = b->rows[i].output;
    }
    b->job->kernels->columns_to_rows(b->sums, scales, b->count, b->job->value_depth, outputs);
}

static void attend(void *argument, size_t task, int32_t thread)
{
    const pynn_attention_job *job = argument;
    size_t first_row = task % blocks_in_group(job) * COLUMNS;
    block b;
    b.job = job;
    b.group = task / blocks_in_group(job);
    b.is_first = first_row == 0;
    b.count = (size_t)pynn_min(job->rows - first_row, COLUMNS);
    b.columns = pynn_round_up(b.count, job->kernels->lanes);
    b.queries = job->private + thread * job->private_floats;
    b.sums = b.queries + job->depth * COLUMNS;
    b.scores = b.sums + job->value_depth * COLUMNS;
    b.mask_terms = b.scores + (size_t)BLOCK_KEYS * COLUMNS;
    pynn_key_span span = pynn_attention_rows(job, b.group, first_row, b.count, b.rows);
    fetch_rows(&b, PYNN_ATTENTION_KEYS, (size_t)span.first, (size_t)span.end);
    start(&b);
    if (span.first == span.end) {
        memset(b.sums, 0, job->value_depth * COLUMNS * sizeof(float));
    }
    for (size_t first = (size_t)span.first; first < (size_t)span.end; first += BLOCK_KEYS) {
        add_keys(&b, span, first, (size_t)pynn_min(span.end - first, BLOCK_KEYS));
    }
    finish(&b);
}

static size_t shared_floats(const pynn_attention_job *job)
{
    (void)job;
    return 0;
}

static size_t private_floats(const pynn_attention_job *job)
{
    return pynn_size_multiply(job->depth + job->value_depth + (size_t)2 * BLOCK_KEYS, COLUMNS);
}

static void run(pynn_attention_job *job)
{
    pynn_parallel_for(job->team, job->groups * blocks_in_group(job), attend, job);
}

const pynn_attention_method pynn_attend_in_blocks = {"attention", shared_floats, private_floats,
                                                     run};
