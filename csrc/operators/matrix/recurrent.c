/* The LSTM layers, with their matrices on the product kernels. The input's products do not depend
 * on the state, so they are computed for a block of steps at once. Samples are independent tasks.
 */
#include "kernels/elementwise.h"
#include "layers/recurrent/lstm_cell.h"
#include "operators/matrix/pack.h"

#include <math.h>
#include <string.h>

enum { BLOCK_STEPS = 24 };

/* One matrix, or one for each gate. */
typedef struct {
    pynn_product product;
    const void *packed[PYNN_GATES];
} matrices;

/* The parts of a thread's scratch. Sums are floats, or int64 in fixed point. */
enum { FROM_INPUT, FROM_STATE, GATES, HIDDEN, STAGED, PARTS };

typedef struct {
    pynn_lstm_geometry geometry;
    bool fixed;
    pynn_real_cell real_cell;
    const pynn_elementwise_kernels *maps;
    matrices input;
    matrices recurrent;
    matrices projection;
    bool projected;
    size_t part_offsets[PARTS + 1];
} lstm_plan;

typedef struct {
    const lstm_plan *plan;
    const pynn_node *node;
    pynn_fixed_cell fixed_cell;
    uint8_t *scratch;
    pynn_team team;
} lstm_job;

/* One sample on its way through the sequence. Its states are kept in the layer's outputs. */
typedef struct {
    const lstm_job *job;
    void *parts[PARTS];
    void *output_state;
    void *cell_state;
} sample_run;

/* Multiplies `count` vectors, `step` bytes apart, by each matrix. The results of one vector lie
 * side by side. Floats may be added to what is there. */
static void multiply(const sample_run *run, const matrices *m, const void *vectors, ptrdiff_t step,
                     size_t count, void *sums, bool add)
{
    static const uint32_t start = 0;
    const pynn_product *p = &m->product;
    size_t row_bytes = p->depth * p->staged_size;
    size_t plane_bytes = count * row_bytes + PYNN_STAGING_SLACK;
    uint32_t offsets[BLOCK_STEPS];
    for (size_t i = 0; i < count; i++) {
        offsets[i] = (uint32_t)(i * row_bytes);
        pynn_product_stage(p, (const uint8_t *)vectors + (ptrdiff_t)i * step, p->depth,
                           (uint8_t *)run->parts[STAGED] + offsets[i], plane_bytes);
    }
    size_t gate_bytes = p->channels * p->output_size;
    for (size_t gate = 0; gate < PYNN_GATES; gate++) {
        void *output = (uint8_t *)sums + gate * gate_bytes;
        if (m->packed[gate] != NULL) {
            pynn_product_run(
                p, &(pynn_product_call){{run->parts[STAGED], offsets, &start, count, 1, p->depth},
                                        plane_bytes,
                                        m->packed[gate],
                                        0,
                                        p->panels,
                                        output,
                                        PYNN_GATES * gate_bytes,
                                        add ? output : NULL});
        }
    }
}

static void map(pynn_map_kernel *kernel, const float *a, const float *b, float *output,
                size_t count, pynn_bounds bounds)
{
    kernel(&(pynn_map_call){1, count, a, 0, b, 0, false, output},
           &(pynn_map_parameters){.alpha = 1, .beta = 1, .low = bounds.low, .high = bounds.high});
}

/* pynn_real_cell_step on vector kernels, for the usual cell. */
static void step_plain_cell(const lstm_plan *plan, float *gates, float *state, float *hidden)
{
    const pynn_real_cell *cell = &plan->real_cell;
    const pynn_bounds none = {-INFINITY, INFINITY};
    pynn_map_kernel *const *unary = plan->maps->unary;
    pynn_map_kernel *sum = plan->maps->binary[PYNN_LANE_F32][PYNN_MAP_SUM];
    pynn_map_kernel *product = plan->maps->binary[PYNN_LANE_F32][PYNN_MAP_PRODUCT];
    size_t cells = (size_t)cell->geometry.cells;
    float *values[PYNN_GATES];
    for (size_t gate = 0; gate < PYNN_GATES; gate++) {
        float *v = values[gate] = gates + gate * cells;
        map(sum, v, cell->biases[gate], v, cells, none);
        map(unary[gate == PYNN_CELL_GATE ? PYNN_MAP_TANH : PYNN_MAP_SIGMOID], v, NULL, v, cells,
            none);
    }
    map(product, values[PYNN_INPUT_GATE], values[PYNN_CELL_GATE], hidden, cells, none);
    map(product, values[PYNN_FORGET_GATE], state, state, cells, none);
    map(sum, state, hidden, state, cells, (pynn_bounds){-cell->cell_clip, cell->cell_clip});
    map(unary[PYNN_MAP_TANH], state, NULL, hidden, cells, none);
    map(product, values[PYNN_OUTPUT_GATE], hidden, hidden, cells, none);
}

static bool is_plain(const pynn_real_cell *cell)
{
    return cell->activation == PYNN_CELL_TANH && cell->geometry.first_gate == PYNN_INPUT_GATE &&
           cell->peepholes[PYNN_FORGET_GATE] == NULL &&
           cell->norm_weights[PYNN_FORGET_GATE] == NULL;
}

static void step_real(const sample_run *run, float *gates, int32_t row)
{
    const lstm_plan *plan = run->job->plan;
    multiply(run, &plan->recurrent, run->output_state, 0, 1, gates, true);
    float *hidden = plan->projected ? run->parts[HIDDEN] : run->output_state;
    if (is_plain(&plan->real_cell)) {
        step_plain_cell(plan, gates, run->cell_state, hidden);
    } else {
        pynn_real_cell_step(&plan->real_cell, gates, run->cell_state, hidden);
    }
    if (plan->projected) {
        multiply(run, &plan->projection, hidden, 0, 1, run->output_state, false);
        pynn_real_cell_project(&plan->real_cell, run->output_state);
    }
    const pynn_tensor *scratch = pynn_lstm_outputs_of(run->job->node).scratch;
    if (scratch != NULL) {
        size_t width = (size_t)pynn_last_size(scratch);
        memcpy((float *)scratch->data + (size_t)row * width,
               gates + (size_t)plan->geometry.first_gate * (size_t)plan->geometry.cells,
               width * sizeof(float));
    }
}

/* Writes a cell's int16 values in the activations' type. `to` may be `values`. */
static void store_activations(const int16_t *values, int32_t count, bool wide, void *to)
{
    if (wide) {
        memmove(to, values, (size_t)count * sizeof *values);
    }
    for (int32_t i = 0; !wide && i < count; i++) {
        ((int8_t *)to)[i] = (int8_t)values[i];
    }
}

static void step_fixed(const sample_run *run, const int64_t *from_input)
{
    const lstm_plan *plan = run->job->plan;
    const pynn_fixed_cell *cell = &run->job->fixed_cell;
    int64_t *sums = run->parts[FROM_STATE];
    int16_t *hidden = run->parts[HIDDEN];
    multiply(run, &plan->recurrent, run->output_state, 0, 1, sums, false);
    pynn_fixed_cell_step(cell, from_input, sums, run->parts[GATES], run->cell_state, hidden);
    if (plan->projected) {
        store_activations(hidden, plan->geometry.cells, cell->wide, hidden);
        multiply(run, &plan->projection, hidden, 0, 1, sums, false);
        pynn_fixed_cell_project(cell, sums, hidden);
    }
    store_activations(hidden, plan->geometry.outputs, cell->wide, run->output_state);
}

static void *row_of(const pynn_tensor *tensor, int32_t row, int32_t width)
{
    return (uint8_t *)tensor->data + (size_t)row * (size_t)width * pynn_dtype_size(tensor->dtype);
}

static void *copy_state(const pynn_tensor *from, const pynn_tensor *to, int32_t sample,
                        int32_t width)
{
    return memmove(row_of(to, sample, width), row_of(from, sample, width),
                   (size_t)width * pynn_dtype_size(to->dtype));
}

static void sample_task(void *argument, size_t task, int32_t thread)
{
    const lstm_job *job = argument;
    const lstm_plan *plan = job->plan;
    const pynn_lstm_geometry *g = &plan->geometry;
    const pynn_sequence *s = &g->sequence;
    const pynn_tensor *const *in = job->node->inputs;
    pynn_lstm_outputs out = pynn_lstm_outputs_of(job->node);
    int32_t sample = (int32_t)task;
    sample_run run = {job,
                      {0},
                      copy_state(in[PYNN_LSTM_OUTPUT_STATE], out.output_state, sample, g->outputs),
                      copy_state(in[PYNN_LSTM_CELL_STATE], out.cell_state, sample, g->cells)};
    for (size_t i = 0; i < PARTS; i++) {
        run.parts[i] =
            job->scratch + (size_t)thread * plan->part_offsets[PARTS] + plan->part_offsets[i];
    }
    size_t element = plan->input.product.input_size;
    ptrdiff_t input_step =
        (ptrdiff_t)((size_t)s->inputs * element) * (s->time_major ? s->batch : 1);
    size_t step_bytes = PYNN_GATES * (size_t)g->cells * plan->input.product.output_size;
    for (int32_t step = 0; step < s->steps; step++) {
        int32_t row = pynn_sequence_row(s, step, sample);
        void *sums = (uint8_t *)run.parts[FROM_INPUT] + (size_t)(step % BLOCK_STEPS) * step_bytes;
        if (step % BLOCK_STEPS == 0) {
            if (pynn_team_should_stop(job->team, thread)) {
                return;
            }
            multiply(&run, &plan->input, row_of(in[PYNN_LSTM_INPUT], row, s->inputs),
                     s->reverse ? -input_step : input_step,
                     (size_t)pynn_min(s->steps - step, BLOCK_STEPS), sums, false);
        }
        if (plan->fixed) {
            step_fixed(&run, sums);
        } else {
            step_real(&run, sums, row);
        }
        memcpy(row_of(out.output, row, g->outputs), run.output_state, (size_t)g->outputs * element);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    lstm_job job = {argument, execution->nodes, .scratch = execution->scratch,
                    .team = execution->team};
    if (job.plan->fixed) {
        job.fixed_cell = pynn_fixed_cell_of(job.node);
    }
    pynn_parallel_for(execution->team, (size_t)job.plan->geometry.sequence.batch, sample_task,
                      &job);
}

/* ---- Planning ---- */

/* A product of one matrix, seen as a layer of its own. */
typedef struct {
    const pynn_product *product;
    const pynn_node *node;
} matrix_layer;

static void pack(const void *argument, void *packed)
{
    const matrix_layer *layer = argument;
    pynn_weight_view view = {0, (ptrdiff_t)layer->product->depth, 1, 1};
    pynn_pack_matrix(layer->product, layer->node, &view, packed);
}

/* Packs the weights in `count` slots, for vectors with this zero point. */
static pynn_status plan_matrices(const pynn_offer *offer, int32_t first_slot, int32_t count,
                                 int32_t zero_point, matrices *m, pynn_error *error)
{
    const pynn_tensor *const *inputs = offer->nodes->inputs;
    pynn_tensor sums = {.dtype =
                            pynn_lstm_is_fixed_point(offer->nodes) ? PYNN_INT64 : PYNN_FLOAT32};
    for (int32_t i = 0; i < count; i++) {
        const pynn_tensor *weights = inputs[first_slot + i];
        if (weights == NULL) {
            continue;
        }
        pynn_node node = {.inputs = (const pynn_tensor *[]){inputs[PYNN_LSTM_INPUT], weights, NULL},
                          .outputs = (pynn_tensor *[]){&sums}};
        pynn_product_of(offer->backend->matrix, &node, PYNN_CLAMP_NONE, false, &m->product);
        m->product.input_zero_point = zero_point;
        pynn_product_keep_small(&m->product, weights, 1, (size_t)weights->shape.dims[1]);
        pynn_product_shape(&m->product, (size_t)weights->shape.dims[0], 1,
                           (size_t)weights->shape.dims[1]);
        m->packed[i] = pynn_offer_pack(offer, (uint32_t)(first_slot + i), m->product.packed_bytes,
                                       pack, &(matrix_layer){&m->product, &node}, error);
        PYNN_TRY_POINTER(m->packed[i], error);
    }
    return PYNN_OK;
}

static bool can_run(const pynn_node *node, const pynn_lstm_geometry *g)
{
    bool fixed = pynn_lstm_is_fixed_point(node);
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        if (input != NULL && ((!fixed && input->dtype != PYNN_FLOAT32) ||
                              (i > PYNN_LSTM_CELL_STATE && input->data == NULL))) {
            return false;
        }
    }
    for (int32_t i = 0; !fixed && i < node->output_count; i++) {
        if (node->outputs[i]->dtype != PYNN_FLOAT32) {
            return false;
        }
    }
    return !g->diagonal && g->auxiliary_inputs <= 0 &&
           pynn_max(pynn_max(g->cells, g->outputs), g->sequence.inputs) <= PYNN_MAX_WIDE_TERMS;
}

static void lay_out_scratch(lstm_plan *plan)
{
    const pynn_lstm_geometry *g = &plan->geometry;
    size_t longest = (size_t)pynn_max(pynn_max(g->cells, g->outputs), g->sequence.inputs);
    size_t steps = (size_t)pynn_min(g->sequence.steps, BLOCK_STEPS);
    size_t sizes[PARTS] = {
        [FROM_INPUT] = steps * PYNN_GATES * (size_t)g->cells * sizeof(int64_t),
        [FROM_STATE] = PYNN_GATES * longest * sizeof(int64_t),
        [GATES] = PYNN_GATES * longest * sizeof(int16_t),
        [HIDDEN] = longest * sizeof(float),
        [STAGED] = steps * longest * sizeof(float) + 2 * (size_t)PYNN_STAGING_SLACK,
    };
    for (size_t i = 0; i < PARTS; i++) {
        plan->part_offsets[i + 1] = plan->part_offsets[i] + pynn_round_up(sizes[i], PYNN_ALIGNMENT);
    }
}

pynn_status pynn_plan_recurrent(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_lstm && node->type != &pynn_type_qlstm &&
        node->type != &pynn_type_unidirectional_sequence_lstm) {
        return PYNN_OK;
    }
    pynn_lstm_geometry g = pynn_lstm_geometry_of(node);
    if (!can_run(node, &g)) {
        return PYNN_OK;
    }
    lstm_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (lstm_plan){g, pynn_lstm_is_fixed_point(node), .maps = offer->backend->elementwise,
                        .projected = node->inputs[PYNN_LSTM_PROJECTION] != NULL};
    pynn_fixed_cell cell = {0};
    if (plan->fixed) {
        cell = pynn_fixed_cell_of(node);
    } else {
        PYNN_TRY(pynn_real_cell_prepare(node, offer->region, &plan->real_cell, error));
    }
    PYNN_TRY(plan_matrices(offer, PYNN_LSTM_INPUT_WEIGHTS, PYNN_GATES,
                           pynn_zero_point(node->inputs[PYNN_LSTM_INPUT], 0), &plan->input, error));
    PYNN_TRY(plan_matrices(offer, PYNN_LSTM_RECURRENT_WEIGHTS, PYNN_GATES, cell.output_zero_point,
                           &plan->recurrent, error));
    PYNN_TRY(plan_matrices(offer, PYNN_LSTM_PROJECTION, 1, cell.hidden_zero_point,
                           &plan->projection, error));
    lay_out_scratch(plan);
    *operation = (pynn_operation){run, plan, plan->input.product.name, 1,
                                  (size_t)offer->threads * plan->part_offsets[PARTS]};
    return PYNN_OK;
}
