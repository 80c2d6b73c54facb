/* Recurrence with the usual activations. A task takes a few samples through the sequence together,
 * so that each step is one product and a few passes of the elementwise kernels. */
#include "layers/recurrent/recurrence.h"
#include "kernels/elementwise.h"
#include "operators/matrix/pack.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

enum { MOST_SAMPLES = 24 };

/* Some of the gates' weights. */
typedef struct {
    pynn_product product;
    const void *packed;
    size_t first_gate;
} gate_weights;

typedef struct {
    const pynn_elementwise_kernels *maps;
    pynn_recurrence d;
    size_t steps;
    size_t batch;
    size_t units;
    size_t width; /* of all the gates */
    size_t task_samples;
    size_t thread_floats;
    gate_weights weights;
    gate_weights candidate_weights; /* of a GRU that resets before its product */
} recurrence_plan;

typedef struct {
    const recurrence_plan *plan;
    const pynn_execution *execution;
} recurrence_job;

/* One row for each sample of a task. */
typedef struct {
    const float *data;
    size_t stride;
} rows;

typedef struct {
    const recurrence_plan *plan;
    size_t samples;
    float *sums;
    rows state;
    rows cell_state;
    rows spare;
    rows bias;
} task_state;

static rows gate_of(const task_state *t, const float *gates, size_t gate)
{
    return (rows){gates + gate * t->plan->units, t->plan->width};
}

static void map(const task_state *t, pynn_map_kernel *kernel, size_t gates, rows a, rows b,
                rows output)
{
    static const pynn_map_parameters parameters = {
        .alpha = 1, .beta = 1, .low = -INFINITY, .high = INFINITY};
    kernel(&(pynn_map_call){t->samples, gates * t->plan->units, a.data, a.stride * sizeof(float),
                            b.data, b.stride * sizeof(float), false, (float *)output.data,
                            output.stride * sizeof(float)},
           &parameters);
}

static void apply(const task_state *t, pynn_unary_map function, size_t gates, rows x, rows output)
{
    map(t, t->plan->maps->unary[function], gates, x, (rows){0}, output);
}

static void add(const task_state *t, size_t gates, rows a, rows b, rows output)
{
    map(t, t->plan->maps->binary[PYNN_LANE_F32][PYNN_MAP_SUM], gates, a, b, output);
}

static void times(const task_state *t, rows a, rows b, rows output)
{
    map(t, t->plan->maps->binary[PYNN_LANE_F32][PYNN_MAP_PRODUCT], 1, a, b, output);
}

/* The products go to their gates' sums, together with those gates of `x` if that is not NULL. */
static void multiply(const task_state *t, const gate_weights *w, rows vectors, const float *x)
{
    static const uint32_t start = 0;
    uint32_t offsets[MOST_SAMPLES];
    for (size_t i = 0; i < t->samples; i++) {
        offsets[i] = (uint32_t)(i * vectors.stride * sizeof(float));
    }
    size_t first = w->first_gate * t->plan->units;
    pynn_product_run(&w->product,
                     &(pynn_product_call){.rows = {(const void *)vectors.data, offsets, &start,
                                                   t->samples, 1, t->plan->units},
                                          .packed = w->packed,
                                          .end_panel = w->product.panels,
                                          .output = t->sums + first,
                                          .output_stride = t->plan->width * sizeof(float),
                                          .addend = x != NULL ? x + first : NULL});
}

static void step_lstm(const task_state *t, const float *x)
{
    rows admit = gate_of(t, t->sums, 0);
    rows candidate = gate_of(t, t->sums, 3);
    multiply(t, &t->plan->weights, t->state, x);
    apply(t, PYNN_MAP_SIGMOID, 3, admit, admit);
    apply(t, PYNN_MAP_TANH, 1, candidate, candidate);
    times(t, admit, candidate, candidate);
    times(t, gate_of(t, t->sums, 2), t->cell_state, t->cell_state);
    add(t, 1, t->cell_state, candidate, t->cell_state);
    apply(t, PYNN_MAP_TANH, 1, t->cell_state, t->state);
    times(t, gate_of(t, t->sums, 1), t->state, t->state);
}

/* The new state is n + z * (h - n). */
static void step_gru(const task_state *t, const float *x)
{
    rows update = gate_of(t, t->sums, 0);
    rows reset = gate_of(t, t->sums, 1);
    rows candidate = gate_of(t, t->sums, 2);
    multiply(t, &t->plan->weights, t->state, NULL);
    add(t, 2, update, gate_of(t, x, 0), update);
    apply(t, PYNN_MAP_SIGMOID, 2, update, update);
    if (!t->plan->d.reset_after) {
        times(t, reset, t->state, t->spare);
        multiply(t, &t->plan->candidate_weights, t->spare, NULL);
    }
    if (t->bias.data != NULL) {
        add(t, 1, candidate, t->bias, candidate);
    }
    if (t->plan->d.reset_after) {
        times(t, reset, candidate, candidate);
    }
    add(t, 1, candidate, gate_of(t, x, 2), candidate);
    apply(t, PYNN_MAP_TANH, 1, candidate, candidate);
    apply(t, PYNN_MAP_NEGATE, 1, candidate, t->spare);
    add(t, 1, t->state, t->spare, t->state);
    times(t, update, t->state, t->state);
    add(t, 1, t->state, candidate, t->state);
}

static void step(const task_state *t, const float *x)
{
    if (t->plan->d.cell == PYNN_LSTM_CELL) {
        step_lstm(t, x);
    } else if (t->plan->d.cell == PYNN_GRU_CELL) {
        step_gru(t, x);
    } else {
        multiply(t, &t->plan->weights, t->state, x);
        apply(t, PYNN_MAP_TANH, 1, gate_of(t, t->sums, 0), t->state);
    }
}

static float *row_of(const pynn_tensor *tensor, size_t row, size_t width)
{
    return (float *)tensor->data + row * width;
}

/* Takes `count` samples from `first` on through `length` steps. */
static void run_samples(const recurrence_job *job, size_t first, size_t count, size_t length,
                        int32_t thread)
{
    const recurrence_plan *plan = job->plan;
    const pynn_node *node = job->execution->nodes;
    const pynn_tensor *bias = node->inputs[PYNN_RECURRENCE_BIAS];
    size_t floats = count * plan->units;
    float *states = (float *)job->execution->scratch + thread * plan->thread_floats;
    task_state t = {plan,
                    count,
                    states + 3 * floats,
                    {states, plan->units},
                    {states + floats, plan->units},
                    {states + 2 * floats, plan->units},
                    {bias != NULL ? bias->data : NULL}};
    memset(states, 0, 2 * floats * sizeof(float));
    for (size_t i = 0; length > 0 && i < 2; i++) {
        const pynn_tensor *initial = node->inputs[PYNN_RECURRENCE_STATE + i];
        if (initial != NULL) {
            memcpy(states + i * floats, row_of(initial, first, plan->units),
                   floats * sizeof(float));
        }
    }
    for (size_t s = 0; s < plan->steps && !pynn_team_should_stop(job->execution->team, thread);
         s++) {
        size_t row = (plan->d.reverse && s < length ? length - 1 - s : s) * plan->batch + first;
        float *output = row_of(node->outputs[PYNN_RECURRENCE_SEQUENCE], row, plan->units);
        if (s < length) {
            step(&t, row_of(node->inputs[PYNN_RECURRENCE_INPUT], row, plan->width));
            memcpy(output, states, floats * sizeof(float));
        } else {
            memset(output, 0, floats * sizeof(float));
        }
    }
    for (int32_t i = PYNN_RECURRENCE_LAST_STATE; i < node->output_count; i++) {
        memcpy(row_of(node->outputs[i], first, plan->units),
               states + (i - PYNN_RECURRENCE_LAST_STATE) * floats, floats * sizeof(float));
    }
}

static size_t length_of(const recurrence_plan *plan, const pynn_node *node, size_t sample)
{
    const pynn_tensor *lengths = node->inputs[PYNN_RECURRENCE_LENGTHS];
    int64_t length = lengths != NULL ? pynn_load_integer(lengths, sample) : (int64_t)plan->steps;
    return length >= 0 && length <= (int64_t)plan->steps ? (size_t)length : SIZE_MAX;
}

/* Neighbouring samples of one length go together. */
static void run_task(void *argument, size_t task, int32_t thread)
{
    const recurrence_job *job = argument;
    const recurrence_plan *plan = job->plan;
    const pynn_node *node = job->execution->nodes;
    size_t end = pynn_min((task + 1) * plan->task_samples, plan->batch);
    for (size_t first = task * plan->task_samples, next = first; first < end; first = next) {
        size_t length = length_of(plan, node, first);
        while (next < end && length_of(plan, node, next) == length) {
            next++;
        }
        run_samples(job, first, next - first, length, thread);
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    recurrence_job job = {plan, execution};
    pynn_parallel_for(execution->team, pynn_divide_up(job.plan->batch, job.plan->task_samples),
                      run_task, &job);
}

static bool accepts_lengths(const void *argument, const pynn_node *node)
{
    const recurrence_plan *plan = argument;
    for (size_t sample = 0; sample < plan->batch; sample++) {
        if (length_of(plan, node, sample) == SIZE_MAX) {
            return false;
        }
    }
    return true;
}

/* ---- Planning ---- */

typedef struct {
    const gate_weights *weights;
    const pynn_node *node;
} packing;

static void pack(const void *argument, void *packed)
{
    const packing *p = argument;
    ptrdiff_t units = (ptrdiff_t)p->weights->product.depth;
    pynn_weight_view view = {(ptrdiff_t)p->weights->first_gate * units * units, units, 1, 1};
    pynn_pack_matrix(&p->weights->product, p->node, &view, packed);
}

static pynn_status plan_weights(const pynn_offer *offer, size_t units, size_t first_gate,
                                size_t gates, gate_weights *w, pynn_error *error)
{
    const pynn_tensor *const *inputs = offer->nodes->inputs;
    pynn_node product = {.inputs = (const pynn_tensor *[]){inputs[PYNN_RECURRENCE_INPUT],
                                                           inputs[PYNN_RECURRENCE_WEIGHTS], NULL},
                         .outputs = offer->nodes->outputs};
    w->first_gate = first_gate;
    pynn_product_of(offer->backend->matrix, &product, PYNN_CLAMP_NONE, false, &w->product);
    pynn_product_shape(&w->product, gates * units, 1, units);
    w->packed = pynn_offer_pack(offer, (uint32_t)first_gate, w->product.packed_bytes, pack,
                                &(packing){w, &product}, error);
    PYNN_TRY_POINTER(w->packed, error);
    return PYNN_OK;
}

static bool suits(const pynn_node *node)
{
    const pynn_recurrence *d = node->descriptor;
    for (int32_t i = 0; i < PYNN_RECURRENCE_LENGTHS; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->dtype != PYNN_FLOAT32) {
            return false;
        }
    }
    return node->inputs[PYNN_RECURRENCE_WEIGHTS]->data != NULL &&
           node->inputs[PYNN_RECURRENCE_PEEPHOLES] == NULL &&
           d->gate.function == PYNN_GATE_SIGMOID && d->candidate.function == PYNN_GATE_TANH &&
           d->output.function == PYNN_GATE_TANH && d->clip == 0 && !d->coupled;
}

pynn_status pynn_plan_recurrence(const pynn_offer *offer, pynn_operation *operation,
                                 pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_recurrence || !suits(node)) {
        return PYNN_OK;
    }
    const pynn_recurrence *d = node->descriptor;
    const int32_t *dims = node->outputs[PYNN_RECURRENCE_SEQUENCE]->shape.dims;
    size_t gates = pynn_gate_count(d->cell);
    recurrence_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (recurrence_plan){
        offer->backend->elementwise, *d, dims[0], dims[1], dims[2], gates * dims[2]};
    size_t tasks = pynn_round_up(pynn_divide_up(plan->batch, MOST_SAMPLES), offer->threads);
    plan->task_samples = pynn_divide_up(plan->batch, tasks);
    plan->thread_floats =
        pynn_round_up(plan->task_samples * (3 * plan->units + plan->width), PYNN_ALIGNMENT);
    bool apart = d->cell == PYNN_GRU_CELL && !d->reset_after;
    PYNN_TRY(plan_weights(offer, plan->units, 0, gates - apart, &plan->weights, error));
    PYNN_TRY(apart ? plan_weights(offer, plan->units, 2, 1, &plan->candidate_weights, error)
                   : PYNN_OK);
    *operation =
        (pynn_operation){run, plan, .node_count = 1, .accepts = accepts_lengths,
                         .scratch_bytes = offer->threads * plan->thread_floats * sizeof(float)};
    return pynn_name_operation(offer, node->outputs[0], "recurrence", operation, error);
}
