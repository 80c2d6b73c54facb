/* Planning Attention, and what its two methods share. */
#include "operators/attention/attention.h"

#include "base/integers.h"
#include "operators/share.h"

#include <math.h>

/* A score to which a mask adds no more than this has no weight beside one that is not masked. */
#define HIDING_TERM (-1e30F)

typedef struct {
    const pynn_attention_method *method;
    pynn_attention_job job; /* without its pointers to a run's memory */
    size_t mask_rows;
    size_t shared_offset; /* in bytes of the scratch memory */
    size_t private_offset;
} attention_plan;

/* ---- Masks ---- */

static float mask_term(const pynn_tensor *mask, size_t index)
{
    if (mask->dtype == PYNN_BOOL) {
        return ((const uint8_t *)mask->data)[index] != 0 ? 0 : -INFINITY;
    }
    return ((const float *)mask->data)[index];
}

/* Most masks only hide keys at the start and the end of a row, and then need not be read again. */
static void find_mask_spans(const void *argument, const pynn_execution *execution, size_t first_row,
                            size_t end_row, int32_t thread)
{
    (void)thread;
    const pynn_attention_job *job = argument;
    const pynn_tensor mask = *execution->nodes->inputs[PYNN_ATTENTION_MASK];
    int32_t length = job->mask.sizes[3];
    for (size_t row = first_row; row < end_row; row++) {
        size_t start = row * length;
        pynn_key_span span = {0, length};
        while (span.first < span.end && mask_term(&mask, start + span.end - 1) <= HIDING_TERM) {
            span.end--;
        }
        while (span.first < span.end && mask_term(&mask, start + span.first) <= HIDING_TERM) {
            span.first++;
        }
        for (int32_t key = span.first; key < span.end && !span.masked; key++) {
            span.masked = mask_term(&mask, start + key) != 0;
        }
        span.end = length == 1 ? span.end * (int32_t)job->key_count : span.end;
        job->mask_spans[row] = span;
    }
}

/* Keys outside the mask's span are left out only if the row is sure to see one that is better. */
static pynn_key_span narrow_by_mask(pynn_key_range visible, pynn_key_span mask)
{
    pynn_key_span both = {(int32_t)pynn_max(visible.first, mask.first),
                          (int32_t)pynn_min(visible.end, mask.end), mask.masked};
    bool sees_an_end = both.first == mask.first || both.end == mask.end;
    if (both.first < both.end && (!mask.masked || sees_an_end)) {
        return both;
    }
    return (pynn_key_span){visible.first, visible.end, true};
}

const float *pynn_attention_mask(const pynn_attention_job *job, const pynn_attention_row *row,
                                 size_t first, size_t count, float *buffer)
{
    const pynn_tensor mask = *job->node->inputs[PYNN_ATTENTION_MASK];
    size_t step = job->mask.steps[3];
    if (mask.dtype == PYNN_FLOAT32 && step == 1) {
        return (const float *)mask.data + row->mask + first;
    }
    for (size_t i = 0; i < count; i++) {
        buffer[i] = mask_term(&mask, row->mask + (first + i) * step);
    }
    return buffer;
}

/* ---- Rows ---- */

pynn_key_span pynn_attention_rows(const pynn_attention_job *job, size_t group, size_t first,
                                  size_t count, pynn_attention_row *rows)
{
    const pynn_tensor *const *in = job->node->inputs;
    const pynn_tensor *sinks = in[PYNN_ATTENTION_SINKS];
    size_t batch = group / job->shared_heads;
    size_t first_head = group % job->shared_heads * job->group_size;
    pynn_key_span all = {INT32_MAX, 0};
    const pynn_attention *d = job->descriptor;
    bool slides = d->causal || d->left_window >= 0 || d->right_window >= 0;
    size_t position = first / job->group_size;
    pynn_key_range visible = pynn_visible_keys(job->node, (int32_t)batch, (int32_t)position);
    for (size_t i = 0, head = first_head + first % job->group_size; i < count; i++, head++) {
        if (head == first_head + job->group_size) {
            head = first_head;
            position++;
            visible =
                slides ? pynn_visible_keys(job->node, (int32_t)batch, (int32_t)position) : visible;
        }
        pynn_attention_row row = {
            .query =
                (const float *)in[0]->data + pynn_heads_index(&job->query, batch, head, position),
            .output = (float *)job->node->outputs[0]->data +
                      pynn_heads_index(&job->output, batch, head, position),
            .mask = pynn_heads_index(&job->mask, batch, head, position),
            .sink = sinks != NULL ? ((const float *)sinks->data)[head] : -INFINITY,
            .span = {visible.first, visible.end},
        };
        if (i > 0 && !slides && row.mask == rows[i - 1].mask) {
            row.span = rows[i - 1].span;
        } else if (in[PYNN_ATTENTION_MASK] != NULL) {
            row.span = narrow_by_mask(visible, job->mask_spans[row.mask / job->mask.sizes[3]]);
        }
        if (row.span.first < row.span.end) {
            all.first = (int32_t)pynn_min(all.first, row.span.first);
            all.end = (int32_t)pynn_max(all.end, row.span.end);
            all.masked = all.masked || row.span.masked;
        }
        rows[i] = row;
    }
    all.first = (int32_t)pynn_min(all.first, all.end);
    return all;
}

const float *pynn_attention_operand(const pynn_attention_job *job, int32_t input, size_t group,
                                    size_t position)
{
    const pynn_heads *heads = input == PYNN_ATTENTION_KEYS ? &job->keys : &job->values;
    return (const float *)job->node->inputs[input]->data +
           pynn_heads_index(heads, group / job->shared_heads, group % job->shared_heads, position);
}

float pynn_attention_normalizer(const pynn_attention_job *job, float total)
{
    if (total == 0) {
        return job->descriptor->all_hidden == PYNN_HIDDEN_NAN ? NAN : 0;
    }
    return 1 / total;
}

/* ---- The operator ---- */

/* A cache may lie within a larger array, which then gives the steps. */
static void take_steps(const pynn_execution *execution, int32_t input, pynn_head_layout layout,
                       pynn_heads *heads)
{
    const pynn_shape *room = pynn_room_of(execution, execution->nodes->inputs[input]);
    pynn_heads within = pynn_heads_of(room, layout);
    for (int32_t axis = 0; axis < PYNN_HEAD_RANK; axis++) {
        heads->steps[axis] = heads->sizes[axis] == 1 ? 0 : within.steps[axis];
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const attention_plan *plan = argument;
    pynn_attention_job job = plan->job;
    job.node = execution->nodes;
    job.descriptor = job.node->descriptor;
    job.team = execution->team;
    job.mask_spans = execution->scratch;
    job.shared = (float *)((char *)execution->scratch + plan->shared_offset);
    job.private = (float *)((char *)execution->scratch + plan->private_offset);
    take_steps(execution, PYNN_ATTENTION_KEYS, job.descriptor->key_layout, &job.keys);
    take_steps(execution, PYNN_ATTENTION_VALUES, job.descriptor->value_layout, &job.values);
    if (plan->mask_rows > 0) {
        enum { TERM_COST = 32 }; /* as bytes of a plain pass */
        pynn_share_items(&job, execution, plan->mask_rows, (size_t)job.mask.sizes[3] * TERM_COST,
                         find_mask_spans);
    }
    plan->method->run(&job);
}

static bool is_float32(const pynn_tensor *tensor)
{
    return tensor == NULL || tensor->dtype == PYNN_FLOAT32;
}

static bool applies(const pynn_node *node)
{
    const pynn_attention *d = node->descriptor;
    const pynn_tensor *const *in = node->inputs;
    return node->type == &pynn_type_attention && d->scores == PYNN_SCORES_NONE &&
           d->query_layout != PYNN_BHDS && d->output_layout != PYNN_BHDS &&
           is_float32(in[PYNN_ATTENTION_QUERY]) && is_float32(in[PYNN_ATTENTION_KEYS]) &&
           is_float32(in[PYNN_ATTENTION_VALUES]) && is_float32(in[PYNN_ATTENTION_SINKS]) &&
           (is_float32(in[PYNN_ATTENTION_MASK]) || in[PYNN_ATTENTION_MASK]->dtype == PYNN_BOOL);
}

static pynn_attention_job describe(const pynn_offer *offer)
{
    const pynn_node *node = offer->nodes;
    const pynn_attention *d = node->descriptor;
    const pynn_tensor *mask = node->inputs[PYNN_ATTENTION_MASK];
    pynn_attention_job job = {
        .kernels = offer->backend->transformer,
        .query = pynn_heads_of(&node->inputs[PYNN_ATTENTION_QUERY]->shape, d->query_layout),
        .keys = pynn_heads_of(&node->inputs[PYNN_ATTENTION_KEYS]->shape, d->key_layout),
        .values = pynn_heads_of(&node->inputs[PYNN_ATTENTION_VALUES]->shape, d->value_layout),
        .mask = pynn_heads_of(mask != NULL ? &mask->shape : &(pynn_shape){0}, PYNN_BHSD),
        .output = pynn_heads_of(&node->outputs[0]->shape, d->output_layout),
        .scale = (float)pynn_attention_scale(node),
    };
    job.depth = (size_t)job.keys.sizes[PYNN_DEPTH_AXIS];
    job.value_depth = (size_t)job.values.sizes[PYNN_DEPTH_AXIS];
    job.key_count = (size_t)job.keys.sizes[PYNN_SEQUENCE_AXIS];
    job.shared_heads = (size_t)job.keys.sizes[PYNN_HEAD_AXIS];
    job.groups = job.output.sizes[PYNN_BATCH_AXIS] * job.shared_heads;
    job.group_size = job.output.sizes[PYNN_HEAD_AXIS] / job.shared_heads;
    job.rows = job.output.sizes[PYNN_SEQUENCE_AXIS] * job.group_size;
    return job;
}

/* `offset` plus room for some items, in whole cache lines. */
static size_t after(size_t offset, size_t count, size_t size)
{
    size_t lines = pynn_divide_up(pynn_size_multiply(count, size), PYNN_ALIGNMENT);
    return pynn_size_add(offset, pynn_size_multiply(lines, PYNN_ALIGNMENT));
}

pynn_status pynn_plan_attention(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (!applies(node)) {
        return PYNN_OK;
    }
    attention_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    pynn_attention_job *job = &plan->job;
    *job = describe(offer);
    bool few = job->rows < job->kernels->lanes && job->rows <= PYNN_FEW_ROWS;
    plan->method = few ? &pynn_attend_by_rows : &pynn_attend_in_blocks;
    const pynn_tensor *mask = node->inputs[PYNN_ATTENTION_MASK];
    plan->mask_rows = mask != NULL ? (size_t)(pynn_elements(mask) / job->mask.sizes[3]) : 0;
    job->private_floats =
        after(0, plan->method->private_floats(job), sizeof(float)) / sizeof(float);
    plan->shared_offset = after(0, plan->mask_rows, sizeof(pynn_key_span));
    plan->private_offset =
        after(plan->shared_offset, plan->method->shared_floats(job), sizeof(float));

    operation->run = run;
    operation->plan = plan;
    operation->scratch_bytes =
        after(plan->private_offset, job->private_floats, offer->threads * sizeof(float));
    operation->roomy_inputs = 1U << PYNN_ATTENTION_KEYS | 1U << PYNN_ATTENTION_VALUES;
    return pynn_name_operation(offer, node->inputs[0], plan->method->name, operation, error);
}
