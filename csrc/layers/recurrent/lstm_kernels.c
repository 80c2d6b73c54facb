/* Each sample goes through the cell step by step, with plain matrix products. */
#include "layers/recurrent/lstm_kernels.h"

#include "layers/common/reals.h"
#include "layers/recurrent/lstm_cell.h"
#include "tensor/elements.h"

#include <string.h>

typedef struct {
    pynn_real_cell cell;
    const float *inputs[PYNN_LSTM_SLOTS];
    float *output_states; /* of every sample */
    float *cell_states;
    float *gates;
    float *hidden;
} real_run;

static pynn_status begin_real(const pynn_node *node, pynn_context *context, real_run *run,
                              pynn_error *error)
{
    pynn_region *scratch = context->scratch;
    PYNN_TRY(pynn_real_cell_prepare(node, scratch, &run->cell, error));
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_reals_view(node->inputs[i], scratch, &run->inputs[i], error));
    }
    PYNN_TRY(
        pynn_reals_copy(node->inputs[PYNN_LSTM_OUTPUT_STATE], scratch, &run->output_states, error));
    PYNN_TRY(
        pynn_reals_copy(node->inputs[PYNN_LSTM_CELL_STATE], scratch, &run->cell_states, error));
    run->gates = pynn_scratch(context, run->cell.geometry.cells, PYNN_GATES * sizeof(float), error);
    PYNN_TRY_POINTER(run->gates, error);
    run->hidden = pynn_scratch(context, run->cell.geometry.cells, sizeof(float), error);
    PYNN_TRY_POINTER(run->hidden, error);
    return PYNN_OK;
}

static void sum_real_gate(const real_run *run, pynn_gate gate, int32_t row,
                          const float *output_state)
{
    const pynn_lstm_geometry *g = &run->cell.geometry;
    const float *recurrent = run->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + gate];
    float *sums = run->gates + (size_t)gate * g->cells;
    for (int32_t i = 0; i < g->cells; i++) {
        sums[i] = g->diagonal ? recurrent[i] * output_state[i] : 0;
    }
    if (!g->diagonal) {
        pynn_matrix_vector_add(recurrent, g->cells, g->outputs, output_state, sums);
    }
    pynn_matrix_vector_add(run->inputs[PYNN_LSTM_INPUT_WEIGHTS + gate], g->cells,
                           g->sequence.inputs,
                           run->inputs[PYNN_LSTM_INPUT] + row * g->sequence.inputs, sums);
    if (g->auxiliary_inputs > 0) {
        pynn_matrix_vector_add(
            run->inputs[PYNN_LSTM_AUXILIARY_WEIGHTS + gate], g->cells, g->auxiliary_inputs,
            run->inputs[PYNN_LSTM_AUXILIARY_INPUT] + row * g->auxiliary_inputs, sums);
    }
}

static void step_real(const pynn_node *node, const real_run *run, int32_t sample, int32_t row)
{
    const pynn_lstm_geometry *g = &run->cell.geometry;
    float *output_state = run->output_states + sample * g->outputs;
    for (pynn_gate gate = g->first_gate; gate < PYNN_GATES; gate++) {
        sum_real_gate(run, gate, row, output_state);
    }
    const float *projection = run->inputs[PYNN_LSTM_PROJECTION];
    pynn_real_cell_step(&run->cell, run->gates, run->cell_states + sample * g->cells,
                        projection != NULL ? run->hidden : output_state);
    if (projection != NULL) {
        memset(output_state, 0, g->outputs * sizeof(float));
        pynn_matrix_vector_add(projection, g->outputs, g->cells, run->hidden, output_state);
        pynn_real_cell_project(&run->cell, output_state);
    }
    pynn_lstm_outputs outputs = pynn_lstm_outputs_of(node);
    pynn_reals_store(outputs.output, row * g->outputs, g->outputs, output_state);
    if (outputs.scratch != NULL) {
        int32_t width = pynn_last_size(outputs.scratch);
        pynn_reals_store(outputs.scratch, row * width, width,
                         run->gates + (size_t)g->first_gate * g->cells);
    }
}

pynn_status pynn_lstm_run_real(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    real_run run = {0};
    PYNN_TRY(begin_real(node, context, &run, error));
    const pynn_sequence *sequence = &run.cell.geometry.sequence;
    for (int32_t sample = 0; sample < sequence->batch; sample++) {
        for (int32_t step = 0; step < sequence->steps; step++) {
            PYNN_TRY(pynn_poll(context, error));
            step_real(node, &run, sample, pynn_sequence_row(sequence, step, sample));
        }
    }
    pynn_lstm_outputs outputs = pynn_lstm_outputs_of(node);
    pynn_reals_store(outputs.output_state, 0, pynn_elements(outputs.output_state),
                     run.output_states);
    pynn_reals_store(outputs.cell_state, 0, pynn_elements(outputs.cell_state), run.cell_states);
    return PYNN_OK;
}

/* The vectors are those of one sample. */
typedef struct {
    pynn_fixed_cell cell;
    int64_t *from_input;
    int64_t *from_state;
    int64_t *projected;
    int16_t *gates;
    int16_t *input;
    int16_t *output_state;
    int16_t *cell_state;
    int16_t *hidden;
} fixed_run;

static pynn_status begin_fixed(const pynn_node *node, pynn_context *context, fixed_run *run,
                               pynn_error *error)
{
    run->cell = pynn_fixed_cell_of(node);
    const pynn_lstm_geometry *g = &run->cell.geometry;
    size_t longest = pynn_max(pynn_max(g->cells, g->outputs), g->sequence.inputs);
    int64_t *sums = pynn_scratch(context, longest, (2 * PYNN_GATES + 1) * sizeof *sums, error);
    PYNN_TRY_POINTER(sums, error);
    int16_t *values = pynn_scratch(context, longest, (PYNN_GATES + 4) * sizeof *values, error);
    PYNN_TRY_POINTER(values, error);
    run->from_input = sums;
    run->from_state = run->from_input + PYNN_GATES * longest;
    run->projected = run->from_state + PYNN_GATES * longest;
    run->gates = values;
    run->input = run->gates + PYNN_GATES * longest;
    run->output_state = run->input + longest;
    run->cell_state = run->output_state + longest;
    run->hidden = run->cell_state + longest;
    return PYNN_OK;
}

static void load_row(const pynn_tensor *tensor, int32_t row, int32_t width, int16_t *values)
{
    for (int32_t i = 0; i < width; i++) {
        values[i] = (int16_t)pynn_load_integer(tensor, row * width + i);
    }
}

static void store_row(const pynn_tensor *tensor, int32_t row, int32_t width, const int16_t *values)
{
    for (int32_t i = 0; i < width; i++) {
        pynn_store_integer(tensor, row * width + i, values[i]);
    }
}

/* sums = weights * (vector - zero_point). */
static void multiply(const pynn_tensor *weights, const int16_t *vector, int32_t zero_point,
                     int64_t *sums)
{
    const int8_t *matrix = weights->data;
    int32_t columns = weights->shape.dims[1];
    for (int32_t row = 0; row < weights->shape.dims[0]; row++) {
        int64_t sum = 0;
        for (int32_t i = 0; i < columns; i++) {
            sum += matrix[row * columns + i] * (vector[i] - zero_point);
        }
        sums[row] = sum;
    }
}

static void step_fixed(const pynn_node *node, const fixed_run *run, int32_t row)
{
    const pynn_lstm_geometry *g = &run->cell.geometry;
    const pynn_tensor *input = node->inputs[PYNN_LSTM_INPUT];
    load_row(input, row, g->sequence.inputs, run->input);
    for (pynn_gate gate = g->first_gate; gate < PYNN_GATES; gate++) {
        size_t first = (size_t)gate * g->cells;
        multiply(node->inputs[PYNN_LSTM_INPUT_WEIGHTS + gate], run->input,
                 pynn_zero_point(input, 0), run->from_input + first);
        multiply(node->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + gate], run->output_state,
                 run->cell.output_zero_point, run->from_state + first);
    }
    const pynn_tensor *projection = node->inputs[PYNN_LSTM_PROJECTION];
    pynn_fixed_cell_step(&run->cell, run->from_input, run->from_state, run->gates, run->cell_state,
                         projection != NULL ? run->hidden : run->output_state);
    if (projection != NULL) {
        multiply(projection, run->hidden, run->cell.hidden_zero_point, run->projected);
        pynn_fixed_cell_project(&run->cell, run->projected, run->output_state);
    }
    store_row(pynn_lstm_outputs_of(node).output, row, g->outputs, run->output_state);
}

pynn_status pynn_lstm_run_fixed(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    fixed_run run;
    PYNN_TRY(begin_fixed(node, context, &run, error));
    const pynn_lstm_geometry *g = &run.cell.geometry;
    for (int32_t sample = 0; sample < g->sequence.batch; sample++) {
        load_row(node->inputs[PYNN_LSTM_OUTPUT_STATE], sample, g->outputs, run.output_state);
        load_row(node->inputs[PYNN_LSTM_CELL_STATE], sample, g->cells, run.cell_state);
        for (int32_t step = 0; step < g->sequence.steps; step++) {
            PYNN_TRY(pynn_poll(context, error));
            step_fixed(node, &run, pynn_sequence_row(&g->sequence, step, sample));
        }
        store_row(pynn_lstm_outputs_of(node).output_state, sample, g->outputs, run.output_state);
        store_row(pynn_lstm_outputs_of(node).cell_state, sample, g->cells, run.cell_state);
    }
    return PYNN_OK;
}
