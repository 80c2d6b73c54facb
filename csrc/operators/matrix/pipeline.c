/* Each stage but the last writes to a ring of rows, and is asked for more by the stage after it.
 * Only the first may be a full convolution. A thread that starts in the middle of an image computes
 * again the few rows that its windows share with the rows above. */
#include "operators/matrix/pipeline.h"

#include "layers/matrix/dynamic_range.h"
#include "operators/matrix/gemm.h"
#include "operators/producer.h"
#include "operators/spatial/depthwise.h"

#include <string.h>

enum {
    MOST_STAGES = 8,
    BAND = 2,           /* the rows that a depthwise stage makes at once, from an even one */
    UNBROKEN_ROWS = 16, /* between looks at whether the call should stop */
};

/* When a pipeline pays. */
enum {
    LEAST_TENSOR_BYTES = 256 << 10, /* smaller ones stay in the second-level cache anyway */
    MOST_WORKING_BYTES = 600 << 10,
    LEAST_WIDTH = 24,   /* each row fetches all of a stage's weights */
    MOST_DEPTHWISE = 2, /* each adds to the rows that threads compute twice */
};

typedef struct {
    int32_t first_node;
    int32_t end_node;
    pynn_convolution_geometry geometry;
    size_t row_bytes; /* of its output */

    /* One kind or the other. */
    pynn_gemm *gemm;
    const pynn_depthwise *filter;
    const void *weights;
    const pynn_epilogue *epilogue;

    size_t weight_bytes;
    size_t scratch_bytes;
    int32_t ring_rows;  /* 0 for the last stage */
    size_t ring_offset; /* in a thread's scratch, like the next */
    size_t scratch_offset;
} stage;

typedef struct {
    stage stages[MOST_STAGES];
    int32_t count;
    size_t shares; /* the tasks of one image */
    size_t thread_bytes;
} pipeline;

/* At the start of a thread's scratch, so that its next task can carry on from its last. */
typedef struct {
    size_t next_task;
    int32_t done[MOST_STAGES];
    bool resumes[MOST_STAGES];
} progress;

typedef struct {
    const pipeline *plan;
    const pynn_execution *execution;
} pipeline_job;

typedef struct {
    const pipeline *plan;
    const pynn_node *nodes; /* copies, whose outputs between stages are the rings */
    const uint8_t *input;   /* one image */
    size_t image;
    uint8_t *scratch;
    progress *progress;
} pipeline_task;

static size_t image_bytes_of(const pynn_tensor *tensor)
{
    return (size_t)pynn_shape_product(&tensor->shape, 1, 4) * pynn_dtype_size(tensor->dtype);
}

/* The input row after the last that is read for the output rows before `end`. 8-bit depthwise
 * kernels read whole groups of rows. */
static int32_t input_end(const stage *s, int32_t end)
{
    const pynn_window *rows = &s->geometry.rows;
    size_t padded =
        (size_t)(end - 1) * rows->stride + (size_t)(rows->size - 1) * rows->dilation + 1;
    padded = pynn_round_up(padded,
                           s->filter != NULL && s->filter->element_size == 1 ? PYNN_MAX_GROUP : 1);
    return (int32_t)pynn_clamp((int64_t)padded - rows->before, 0, rows->input);
}

/* Makes the next row or band of a stage whose input is there. */
static void advance(const pipeline_task *t, int32_t index, int32_t end)
{
    const stage *s = &t->plan->stages[index];
    const pynn_node *nodes = t->nodes + s->first_node;
    const pynn_image *out = &s->geometry.output;
    int32_t y = t->progress->done[index];
    const void *input = index > 0 ? t->scratch + s[-1].ring_offset : t->input;
    int32_t held = index > 0 ? s[-1].ring_rows : s->geometry.input.height;
    size_t row = s->ring_rows > 0 ? (size_t)(y % s->ring_rows) : t->image * out->height + y;
    if (s->gemm != NULL) {
        pynn_gemm_run_row(s->gemm, nodes, input, (size_t)(index > 0 ? y % held : y),
                          row * out->width, t->scratch + s->scratch_offset);
    } else {
        uint8_t *output = t->nodes[s->end_node - 1].outputs[0]->data;
        s->filter->run(s->filter,
                       &(pynn_band){s->weights, input, held, y, end, output + row * s->row_bytes,
                                    t->scratch + s->scratch_offset, t->progress->resumes[index]});
        pynn_epilogue_apply(s->epilogue, nodes, row * out->width, (size_t)(end - y) * out->width, 0,
                            (size_t)out->channels);
    }
    t->progress->done[index] = end;
    t->progress->resumes[index] = true;
}

/* Brings the last stage up to row `end`, each time advancing the latest stage that can. */
static void produce(const pipeline_task *t, int32_t end)
{
    const int32_t *done = t->progress->done;
    int32_t last = t->plan->count - 1;
    for (int32_t index = last; done[last] < end;) {
        const stage *s = &t->plan->stages[index];
        int32_t next = (int32_t)pynn_min(done[index] + (s->gemm != NULL ? 1 : BAND),
                                         s->geometry.output.height);
        if (index > 0 && done[index - 1] < input_end(s, next)) {
            index--;
        } else {
            advance(t, index, next);
            index += index < last;
        }
    }
}

static void start_at(const pipeline *plan, int32_t row, progress *p)
{
    for (int32_t index = plan->count - 1; index >= 0; index--) {
        const stage *s = &plan->stages[index];
        p->done[index] = s->gemm != NULL ? row : row / BAND * BAND;
        p->resumes[index] = false;
        row = (int32_t)pynn_clamp((int64_t)p->done[index] * s->geometry.rows.stride -
                                      s->geometry.rows.before,
                                  0, s->geometry.input.height);
    }
}

static int32_t share_start(const pipeline *plan, size_t share)
{
    size_t height = (size_t)plan->stages[plan->count - 1].geometry.output.height;
    return (int32_t)pynn_min((int64_t)(pynn_divide_up(height, BAND) * share / plan->shares * BAND),
                             (int64_t)height);
}

static void run_share(void *argument, size_t task, int32_t thread)
{
    const pipeline_job *job = argument;
    const pipeline *plan = job->plan;
    uint8_t *scratch = (uint8_t *)job->execution->scratch + (size_t)thread * plan->thread_bytes;
    pynn_node nodes[PYNN_MAX_FUSED];
    pynn_tensor rings[MOST_STAGES];
    pynn_tensor *outputs[MOST_STAGES];
    memcpy(nodes, job->execution->nodes,
           (size_t)plan->stages[plan->count - 1].end_node * sizeof *nodes);
    for (int32_t i = 0; i + 1 < plan->count; i++) {
        pynn_node *last = &nodes[plan->stages[i].end_node - 1];
        rings[i] = *last->outputs[0];
        rings[i].data = scratch + plan->stages[i].ring_offset;
        outputs[i] = &rings[i];
        last->outputs = &outputs[i];
    }
    const pynn_tensor *input = nodes->inputs[PYNN_DATA];
    size_t image = task / plan->shares;
    size_t share = task % plan->shares;
    size_t image_bytes = image_bytes_of(input);
    pipeline_task t = {plan,  nodes,   (const uint8_t *)input->data + image * image_bytes,
                       image, scratch, (progress *)scratch};
    if (share == 0 || t.progress->next_task != task) {
        start_at(plan, share_start(plan, share), t.progress);
    }
    int32_t end = share_start(plan, share + 1);
    for (const int32_t *done = &t.progress->done[plan->count - 1]; *done < end;) {
        if (pynn_team_should_stop(job->execution->team, thread)) {
            return;
        }
        produce(&t, (int32_t)pynn_min((int64_t)*done + UNBROKEN_ROWS, end));
    }
    t.progress->next_task = task + 1;
}

static void run(const void *argument, const pynn_execution *execution)
{
    const pipeline *plan = argument;
    for (int32_t thread = 0; thread < execution->team.size; thread++) {
        ((progress *)((uint8_t *)execution->scratch + (size_t)thread * plan->thread_bytes))
            ->next_task = 0;
    }
    pynn_parallel_for(execution->team, (size_t)plan->stages->geometry.input.batch * plan->shares,
                      run_share, &(pipeline_job){plan, execution});
}

/* ---- Planning ---- */

static pynn_offer offer_from(const pynn_offer *offer, int32_t first)
{
    pynn_offer rest = *offer;
    rest.nodes += first;
    rest.count -= first;
    rest.closed >>= first;
    rest.first_node += first;
    rest.cacheable >>= first;
    return rest;
}

static bool may_be_stage(const pynn_node *node)
{
    return (node->type == &pynn_type_convolution2d ||
            node->type == &pynn_type_depthwise_convolution2d) &&
           ((const pynn_convolution *)node->descriptor)->layout == PYNN_NHWC &&
           pynn_weights_are_constant(node) && !pynn_is_dynamic_range(node) &&
           node->outputs[0]->shape.dims[2] >= LEAST_WIDTH;
}

static pynn_status plan_gemm(const pynn_offer *offer, stage *s, pynn_error *error)
{
    pynn_gemm gemm;
    if (!pynn_gemm_of_convolution(offer, &gemm) ||
        (s->first_node > 0 && !pynn_strips_are_pointwise(&gemm.strips)) ||
        pynn_strips_pad_infinity(&gemm.strips, offer->nodes->inputs[PYNN_WEIGHTS])) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_gemm_plan_rows(offer, &gemm, error));
    if (gemm.packed != NULL) {
        s->gemm = pynn_region_copy(offer->region, &gemm, 1, sizeof gemm, error);
        PYNN_TRY_POINTER(s->gemm, error);
        s->end_node += gemm.tail.node_count;
        s->weight_bytes = gemm.packed_bytes;
        s->scratch_bytes = gemm.strips.scratch_bytes;
    }
    return PYNN_OK;
}

static pynn_status plan_depthwise(const pynn_offer *offer, stage *s, pynn_error *error)
{
    if (s->geometry.input.channels == s->geometry.output.channels) {
        PYNN_TRY(pynn_depthwise_plan(offer, &s->filter, error));
    }
    if (s->filter == NULL) {
        return PYNN_OK;
    }
    s->weights =
        pynn_offer_pack(offer, s->filter->variant, s->filter->packed_bytes, s->filter->pack,
                        &(pynn_depthwise_source){s->filter, offer->nodes}, error);
    PYNN_TRY_POINTER(s->weights, error);
    PYNN_TRY(pynn_epilogue_plan(offer, 1, &s->epilogue, error));
    s->end_node += 1 + pynn_epilogue_count(s->epilogue);
    s->weight_bytes = s->filter->packed_bytes;
    s->scratch_bytes = s->filter->scratch_bytes;
    return PYNN_OK;
}

/* Declines by leaving the stage without nodes. */
static pynn_status plan_stage(const pynn_offer *offer, int32_t first, stage *s, pynn_error *error)
{
    pynn_offer rest = offer_from(offer, first);
    const pynn_tensor *output = rest.nodes->outputs[0];
    *s = (stage){first, first, pynn_convolution_geometry_of(rest.nodes)};
    s->row_bytes = image_bytes_of(output) / (size_t)s->geometry.output.height;
    return rest.nodes->type == &pynn_type_convolution2d ? plan_gemm(&rest, s, error)
                                                        : plan_depthwise(&rest, s, error);
}

/* Whether a stage reads nothing from earlier ones but its own input; and if its output is to be a
 * ring, where rows lose their numbers, nothing else that differs from pixel to pixel. */
static bool is_self_contained(const pynn_offer *offer, const stage *s, bool to_ring)
{
    for (int32_t n = s->first_node + 1; n < s->end_node; n++) {
        for (int32_t i = 0; i < offer->nodes[n].input_count; i++) {
            const pynn_tensor *input = offer->nodes[n].inputs[i];
            int32_t producer = pynn_producer_of(offer->nodes, n, input);
            if (input == NULL || producer >= s->first_node) {
                continue;
            }
            if (producer >= 0 ||
                (to_ring && pynn_shape_product(&input->shape, 0, input->shape.rank - 1) > 1)) {
                return false;
            }
        }
    }
    return true;
}

/* The rows that a stage's ring must hold for the stage after it. */
static int64_t ring_rows(const stage *s)
{
    const pynn_window *rows = &s[1].geometry.rows;
    int64_t count = 1;
    if (s[1].filter != NULL) {
        count += (int64_t)(BAND - 1) * rows->stride + (int64_t)(rows->size - 1) * rows->dilation +
                 (s[1].filter->element_size == 1 ? PYNN_MAX_GROUP - 1 : 0);
    }
    return s->gemm != NULL ? count : (count + 2 * (BAND - 1)) / BAND * BAND;
}

/* Whether a layer could follow the stages so far, and is worth planning. */
static bool may_follow(const pynn_offer *offer, const stage *last)
{
    const pynn_tensor *between = offer->nodes[last->end_node - 1].outputs[0];
    const pynn_node *node = &offer->nodes[last->end_node];
    return last->end_node < offer->count && may_be_stage(node) &&
           node->inputs[PYNN_DATA] == between && is_self_contained(offer, last, true);
}

/* Takes stages while their rings and weights fit the cache, up to the last whose input is
 * large. */
static pynn_status plan_stages(const pynn_offer *offer, pipeline *plan, pynn_error *error)
{
    size_t working_bytes = 0;
    int32_t filters = 0;
    for (int32_t count = 0, first = 0; count < MOST_STAGES; count++) {
        stage *s = &plan->stages[count];
        filters += offer->nodes[first].type == &pynn_type_depthwise_convolution2d;
        if (filters > MOST_DEPTHWISE) {
            break;
        }
        PYNN_TRY(plan_stage(offer, first, s, error));
        if (s->end_node == first || !pynn_offer_can_take(offer, s->end_node) ||
            !is_self_contained(offer, s, false)) {
            break;
        }
        size_t ring_bytes =
            count > 0 ? pynn_size_multiply((size_t)ring_rows(s - 1), s[-1].row_bytes) : 0;
        working_bytes =
            pynn_size_add(working_bytes + s->weight_bytes + s->scratch_bytes, ring_bytes);
        if (working_bytes > MOST_WORKING_BYTES) {
            break;
        }
        if (count > 0 &&
            image_bytes_of(offer->nodes[first].inputs[PYNN_DATA]) >= LEAST_TENSOR_BYTES) {
            plan->count = count + 1;
        }
        if (!may_follow(offer, s)) {
            break;
        }
        first = s->end_node;
    }
    return PYNN_OK;
}

static void lay_out_scratch(pipeline *plan)
{
    size_t bytes = pynn_round_up(sizeof(progress), PYNN_ALIGNMENT);
    for (int32_t i = 0; i < plan->count; i++) {
        stage *s = &plan->stages[i];
        s->ring_rows = i + 1 < plan->count ? (int32_t)ring_rows(s) : 0;
        s->ring_offset = bytes;
        s->scratch_offset =
            bytes + pynn_round_up((size_t)s->ring_rows * s->row_bytes, PYNN_ALIGNMENT);
        bytes = s->scratch_offset + s->scratch_bytes;
    }
    plan->thread_bytes = bytes;
}

pynn_status pynn_pipeline_plan(const pynn_offer *offer, pynn_operation *operation,
                               pynn_error *error)
{
    enum { SHARES_PER_THREAD = 4, LEAST_SHARE_ROWS = 6 };
    const pynn_tensor *output = offer->nodes->outputs[0];
    if (offer->method != PYNN_METHOD_AUTO || !may_be_stage(offer->nodes) ||
        image_bytes_of(output) < LEAST_TENSOR_BYTES) {
        return PYNN_OK;
    }
    pipeline draft = {0};
    PYNN_TRY(plan_stages(offer, &draft, error));
    if (draft.count == 0) {
        return PYNN_OK;
    }
    const stage *last = &draft.stages[draft.count - 1];
    size_t threads = (size_t)offer->threads;
    size_t most = (size_t)last->geometry.output.height / LEAST_SHARE_ROWS;
    if (most * (size_t)last->geometry.output.batch < threads) {
        return PYNN_OK;
    }
    draft.shares = threads == 1 ? 1
                   : most < threads
                       ? (size_t)pynn_max((int64_t)most, 1)
                       : threads * (size_t)pynn_min((int64_t)(most / threads), SHARES_PER_THREAD);
    lay_out_scratch(&draft);
    const pipeline *plan = pynn_region_copy(offer->region, &draft, 1, sizeof draft, error);
    PYNN_TRY_POINTER(plan, error);
    *operation = (pynn_operation){run, plan, NULL, last->end_node, threads * plan->thread_bytes};
    operation->spacing = last->gemm != NULL ? pynn_tail_spacing(&last->gemm->tail) : NULL;
    return pynn_name_operation(offer, output, "pipeline", operation, error);
}
