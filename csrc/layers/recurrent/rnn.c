/* Rnn is the plain recurrent layer: state = activation(weights * input + recurrent * state + bias),
 * and the output is the state after each step. */
#include "layers/recurrent/rnn.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/reals.h"

void pynn_rnn_infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    const pynn_tensor *state = node->inputs[PYNN_RNN_STATE];
    if (output == PYNN_RNN_NEW_STATE && state != NULL) {
        info->dtype = state->dtype;
        info->quantization = state->quantization;
    }
}

pynn_status pynn_rnn_load(const pynn_node *node, pynn_context *context, const float **inputs,
                          float **state, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_reals_view(node->inputs[i], context->scratch, &inputs[i], error));
    }
    return pynn_reals_copy(node->inputs[PYNN_RNN_STATE], context->scratch, state, error);
}

void pynn_rnn_store_state(const pynn_node *node, const float *state)
{
    const pynn_tensor *output = node->outputs[PYNN_RNN_NEW_STATE];
    pynn_reals_store(output, 0, pynn_elements(output), state);
}

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_rnn, activation, CHOICE, .choices = pynn_cell_activation_names),
    PYNN_FIELD(pynn_rnn, time_major, BOOL),
    PYNN_FIELD(pynn_rnn, reverse, BOOL),
    {0},
};

static const pynn_input rnn_inputs[] = {
    {"input"},
    {"state"},
    {"weights"},
    {"recurrent_weights"},
    {"bias", PYNN_OPTIONAL},
    {"auxiliary_input", PYNN_OPTIONAL},
    {"auxiliary_weights", PYNN_OPTIONAL},
    {0},
};

static int32_t units_of(const pynn_node *node)
{
    return node->inputs[PYNN_RNN_WEIGHTS]->shape.dims[0];
}

static pynn_status sequence_of(const pynn_node *node, pynn_sequence *sequence, pynn_error *error)
{
    const pynn_rnn *d = node->descriptor;
    return pynn_input_sequence(node, d->time_major, d->reverse, sequence, error);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_sequence sequence;
    PYNN_TRY(sequence_of(node, &sequence, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_RNN_WEIGHTS, 2, error));
    outputs[PYNN_RNN_NEW_STATE] = node->inputs[PYNN_RNN_STATE]->shape;
    outputs[PYNN_RNN_OUTPUT] = pynn_sequence_shape(node, units_of(node));
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    pynn_sequence sequence;
    PYNN_TRY(sequence_of(node, &sequence, error));
    int32_t units = units_of(node);
    int32_t auxiliary = pynn_last_size(node->inputs[PYNN_RNN_AUXILIARY_INPUT]);
    PYNN_TRY(pynn_expect_state(node, PYNN_RNN_STATE, sequence.batch, units, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_RNN_WEIGHTS, (pynn_shape){2, {units, sequence.inputs}},
                               error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_RNN_RECURRENT_WEIGHTS, (pynn_shape){2, {units, units}},
                               error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_RNN_BIAS, units, error));
    PYNN_TRY(
        pynn_expect_together(node, PYNN_RNN_AUXILIARY_INPUT, PYNN_RNN_AUXILIARY_WEIGHTS, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_RNN_AUXILIARY_INPUT,
                               pynn_sequence_shape(node, PYNN_UNKNOWN), error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_RNN_AUXILIARY_WEIGHTS,
                               (pynn_shape){2, {units, auxiliary}}, error));
    return pynn_reals_check_all(node, error);
}

static void advance(const pynn_node *node, const float *const *in, int32_t row, float *state,
                    float *sums)
{
    const pynn_rnn *d = node->descriptor;
    int32_t units = units_of(node);
    int32_t inputs = pynn_last_size(node->inputs[PYNN_RNN_INPUT]);
    for (int32_t i = 0; i < units; i++) {
        sums[i] = in[PYNN_RNN_BIAS] != NULL ? in[PYNN_RNN_BIAS][i] : 0;
    }
    pynn_matrix_vector_add(in[PYNN_RNN_WEIGHTS], units, inputs, in[PYNN_RNN_INPUT] + row * inputs,
                           sums);
    if (in[PYNN_RNN_AUXILIARY_INPUT] != NULL) {
        int32_t width = pynn_last_size(node->inputs[PYNN_RNN_AUXILIARY_INPUT]);
        pynn_matrix_vector_add(in[PYNN_RNN_AUXILIARY_WEIGHTS], units, width,
                               in[PYNN_RNN_AUXILIARY_INPUT] + row * width, sums);
    }
    pynn_matrix_vector_add(in[PYNN_RNN_RECURRENT_WEIGHTS], units, units, state, sums);
    for (int32_t i = 0; i < units; i++) {
        state[i] = pynn_cell_activate(d->activation, sums[i]);
    }
    pynn_reals_store(node->outputs[PYNN_RNN_OUTPUT], row * units, units, state);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_sequence sequence;
    const float *inputs[PYNN_COUNT_OF(rnn_inputs)] = {0};
    float *states;
    PYNN_TRY(sequence_of(node, &sequence, error));
    PYNN_TRY(pynn_rnn_load(node, context, inputs, &states, error));
    int32_t units = units_of(node);
    float *sums = pynn_scratch(context, units, sizeof *sums, error);
    PYNN_TRY_POINTER(sums, error);
    for (int32_t sample = 0; sample < sequence.batch; sample++) {
        for (int32_t step = 0; step < sequence.steps; step++) {
            PYNN_TRY(pynn_poll(context, error));
            advance(node, inputs, pynn_sequence_row(&sequence, step, sample),
                    states + sample * units, sums);
        }
    }
    pynn_rnn_store_state(node, states);
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    uint64_t depth = (uint64_t)pynn_last_size(node->inputs[PYNN_RNN_INPUT]) + units_of(node) +
                     pynn_max(pynn_last_size(node->inputs[PYNN_RNN_AUXILIARY_INPUT]), 0);
    return depth * pynn_elements(node->outputs[PYNN_RNN_OUTPUT]);
}

const pynn_layer_type pynn_type_rnn = {
    .name = "Rnn",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS,
    .fields = fields,
    .defaults = &(const pynn_rnn){.activation = PYNN_CELL_TANH},
    .descriptor_size = sizeof(pynn_rnn),
    .inputs = rnn_inputs,
    .output_count = 2,
    .infer = infer,
    .infer_type = pynn_rnn_infer_type,
    .check = check,
    .run = run,
    .macs = macs,
};
