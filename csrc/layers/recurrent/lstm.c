/* The four LSTM layers: their descriptors, slots, shapes and checks. */
#include "layers/recurrent/lstm.h"

#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/recurrent/lstm_cell.h"
#include "layers/recurrent/lstm_kernels.h"

/* clang-format off */
#define ACTIVATION_FIELD                                                                           \
    PYNN_FIELD(pynn_lstm, activation, CHOICE, .choices = pynn_cell_activation_names)

#define CLIP_FIELDS                                                                                \
    PYNN_FIELD(pynn_lstm, cell_clip, FLOAT),                                                       \
    PYNN_FIELD(pynn_lstm, projection_clip, FLOAT)

#define SCALE_FIELDS                                                                               \
    PYNN_FIELD(pynn_lstm, input_intermediate_scale, FLOAT),                                        \
    PYNN_FIELD(pynn_lstm, forget_intermediate_scale, FLOAT),                                       \
    PYNN_FIELD(pynn_lstm, cell_intermediate_scale, FLOAT),                                         \
    PYNN_FIELD(pynn_lstm, output_intermediate_scale, FLOAT),                                       \
    PYNN_FIELD(pynn_lstm, hidden_scale, FLOAT),                                                    \
    PYNN_FIELD(pynn_lstm, hidden_zero_point, INT)

/* One slot for each gate. */
#define GATE_INPUTS(prefix, suffix, input_gate_need, need)                                         \
    {prefix "input" suffix, input_gate_need},                                                      \
    {prefix "forget" suffix, need},                                                                \
    {prefix "cell" suffix, need},                                                                  \
    {prefix "output" suffix, need}

#define WEIGHT_INPUTS(input_gate_need)                                                             \
    GATE_INPUTS("input_to_", "_weights", input_gate_need, PYNN_REQUIRED_TO_RUN),                   \
    GATE_INPUTS("recurrent_to_", "_weights", input_gate_need, PYNN_REQUIRED_TO_RUN),               \
    GATE_INPUTS("", "_gate_bias", input_gate_need, PYNN_REQUIRED_TO_RUN)

#define CELL_INPUTS                                                                                \
    {"input"},                                                                                     \
    {"output_state"},                                                                              \
    {"cell_state"},                                                                                \
    WEIGHT_INPUTS(PYNN_OPTIONAL),                                                                  \
    {"cell_to_input_weights", PYNN_OPTIONAL},                                                      \
    {"cell_to_forget_weights", PYNN_OPTIONAL},                                                     \
    {"cell_to_output_weights", PYNN_OPTIONAL},                                                     \
    {"projection_weights", PYNN_OPTIONAL},                                                         \
    {"projection_bias", PYNN_OPTIONAL},                                                            \
    GATE_INPUTS("", "_layer_norm_weights", PYNN_OPTIONAL, PYNN_OPTIONAL)
/* clang-format on */

static const pynn_field lstm_fields[] = {ACTIVATION_FIELD, CLIP_FIELDS, {0}};
static const pynn_field qlstm_fields[] = {CLIP_FIELDS, SCALE_FIELDS, {0}};
static const pynn_field sequence_fields[] = {
    ACTIVATION_FIELD,
    CLIP_FIELDS,
    PYNN_FIELD(pynn_lstm, time_major, BOOL),
    PYNN_FIELD(pynn_lstm, reverse, BOOL),
    SCALE_FIELDS,
    {0},
};

static const pynn_lstm defaults = {.activation = PYNN_CELL_TANH};

static const pynn_input cell_inputs[] = {CELL_INPUTS, {0}};
static const pynn_input sequence_inputs[] = {
    CELL_INPUTS,
    {"auxiliary_input", PYNN_OPTIONAL},
    GATE_INPUTS("auxiliary_to_", "_weights", PYNN_OPTIONAL, PYNN_OPTIONAL),
    {0},
};
static const pynn_input quantized_inputs[] = {
    {"input"}, {"cell_state"}, {"output_state"}, WEIGHT_INPUTS(PYNN_REQUIRED_TO_RUN), {0},
};

static bool is_quantized_lstm(const pynn_node *node)
{
    return node->type == &pynn_type_quantized_lstm;
}

static bool is_sequence(const pynn_node *node)
{
    return node->type == &pynn_type_unidirectional_sequence_lstm;
}

/* NULL too for a slot that this type lacks. */
static const pynn_tensor *input_at(const pynn_node *node, int32_t slot)
{
    return slot < node->input_count ? node->inputs[slot] : NULL;
}

static int32_t output_state_slot(const pynn_node *node)
{
    return is_quantized_lstm(node) ? PYNN_QUANTIZED_LSTM_OUTPUT_STATE : PYNN_LSTM_OUTPUT_STATE;
}

static int32_t cell_state_slot(const pynn_node *node)
{
    return is_quantized_lstm(node) ? PYNN_QUANTIZED_LSTM_CELL_STATE : PYNN_LSTM_CELL_STATE;
}

/* The input whose type an output has. */
static int32_t model_of_output(const pynn_node *node, int32_t output)
{
    return output == node->output_count - 2 ? cell_state_slot(node) : output_state_slot(node);
}

/* The rows of a matrix of weights. Without such a matrix, the width of a state stands in. */
static int32_t width_of(const pynn_node *node, int32_t weights, int32_t state)
{
    const pynn_tensor *matrix = input_at(node, weights);
    return matrix != NULL && matrix->shape.rank == 2 ? matrix->shape.dims[0]
                                                     : pynn_last_size(node->inputs[state]);
}

static pynn_status measure(const pynn_node *node, pynn_lstm_geometry *g, pynn_error *error)
{
    const pynn_lstm *d = is_sequence(node) ? node->descriptor : &defaults;
    if (!is_sequence(node)) {
        PYNN_TRY(pynn_expect_rank(node, PYNN_LSTM_INPUT, 2, error));
    }
    int32_t weights = PYNN_LSTM_INPUT_WEIGHTS + PYNN_OUTPUT_GATE;
    bool projected = input_at(node, PYNN_LSTM_PROJECTION) != NULL;
    const pynn_tensor *auxiliary = input_at(node, PYNN_LSTM_AUXILIARY_INPUT);
    const pynn_tensor *recurrent = node->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + PYNN_OUTPUT_GATE];
    g->cells = width_of(node, weights, cell_state_slot(node));
    g->outputs =
        width_of(node, projected ? PYNN_LSTM_PROJECTION : weights, output_state_slot(node));
    g->auxiliary_inputs = auxiliary != NULL ? pynn_last_size(auxiliary) : 0;
    g->first_gate =
        node->inputs[PYNN_LSTM_INPUT_WEIGHTS] != NULL ? PYNN_INPUT_GATE : PYNN_FORGET_GATE;
    g->diagonal =
        recurrent != NULL && recurrent->shape.rank == 1 && !projected && is_sequence(node);
    return pynn_input_sequence(node, d->time_major, d->reverse, &g->sequence, error);
}

pynn_lstm_geometry pynn_lstm_geometry_of(const pynn_node *node)
{
    pynn_lstm_geometry geometry = {0};
    pynn_error ignored;
    measure(node, &geometry, &ignored);
    return geometry;
}

bool pynn_lstm_is_fixed_point(const pynn_node *node)
{
    pynn_dtype input = node->inputs[PYNN_LSTM_INPUT]->dtype;
    pynn_dtype weights = node->inputs[PYNN_LSTM_INPUT_WEIGHTS + PYNN_OUTPUT_GATE]->dtype;
    return input == PYNN_INT8 || (is_sequence(node) && input == PYNN_INT16 && weights == PYNN_INT8);
}

const pynn_tensor *pynn_lstm_peephole(const pynn_node *node, pynn_gate gate)
{
    return gate == PYNN_CELL_GATE ? NULL : input_at(node, pynn_lstm_peephole_slot(gate));
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_lstm_geometry g = {0};
    PYNN_TRY(measure(node, &g, error));
    for (int32_t i = 0; i < node->output_count - 1; i++) {
        outputs[i] = node->inputs[model_of_output(node, i)]->shape;
    }
    outputs[node->output_count - 1] = pynn_sequence_shape(node, g.outputs);
    if (node->type == &pynn_type_lstm) {
        outputs[0] = pynn_sequence_shape(node, PYNN_UNKNOWN);
        if (g.cells != PYNN_UNKNOWN) {
            int64_t width = (int64_t)g.cells * (PYNN_GATES - g.first_gate);
            PYNN_TRY(pynn_narrow_size(node, width, &outputs[0].dims[1], error));
        }
    }
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    const pynn_tensor *model = node->inputs[model_of_output(node, output)];
    if (model != NULL) {
        info->dtype = model->dtype;
        info->quantization = model->quantization;
    }
}

/* A gate has all the kinds of tensor that the output gate has. Under CIFG, converters may leave the
 * input gate's other tensors in place, and they are ignored. */
static pynn_status check_gate(const pynn_node *node, const pynn_lstm_geometry *g, pynn_gate gate,
                              pynn_error *error)
{
    const struct {
        int32_t first_slot;
        pynn_shape shape;
    } kinds[] = {
        {PYNN_LSTM_INPUT_WEIGHTS, {2, {g->cells, g->sequence.inputs}}},
        {PYNN_LSTM_RECURRENT_WEIGHTS, {g->diagonal ? 1 : 2, {g->cells, g->outputs}}},
        {PYNN_LSTM_BIASES, {1, {g->cells}}},
        {PYNN_LSTM_NORM_WEIGHTS, {1, {g->cells}}},
        {PYNN_LSTM_AUXILIARY_WEIGHTS, {2, {g->cells, g->auxiliary_inputs}}},
    };
    for (size_t i = 0; i < PYNN_COUNT_OF(kinds) && kinds[i].first_slot < node->input_count; i++) {
        int32_t slot = kinds[i].first_slot + (int32_t)gate;
        PYNN_TRY(pynn_expect_together(node, slot, kinds[i].first_slot + PYNN_OUTPUT_GATE, error));
        PYNN_TRY(pynn_expect_shape(node, slot, kinds[i].shape, error));
    }
    if (gate == PYNN_CELL_GATE || is_quantized_lstm(node)) {
        return PYNN_OK;
    }
    int32_t peephole = pynn_lstm_peephole_slot(gate);
    PYNN_TRY(pynn_expect_together(node, peephole, PYNN_LSTM_OUTPUT_PEEPHOLE, error));
    return pynn_expect_shape(node, peephole, (pynn_shape){1, {g->cells}}, error);
}

static pynn_status check_shapes(const pynn_node *node, pynn_error *error)
{
    pynn_lstm_geometry g = pynn_lstm_geometry_of(node);
    PYNN_TRY(
        pynn_expect_together(node, PYNN_LSTM_INPUT_WEIGHTS, PYNN_LSTM_RECURRENT_WEIGHTS, error));
    if (is_sequence(node)) {
        PYNN_TRY(pynn_expect_together(node, PYNN_LSTM_AUXILIARY_INPUT,
                                      PYNN_LSTM_AUXILIARY_WEIGHTS + PYNN_OUTPUT_GATE, error));
        PYNN_TRY(pynn_expect_shape(node, PYNN_LSTM_AUXILIARY_INPUT,
                                   pynn_sequence_shape(node, PYNN_UNKNOWN), error));
    }
    for (pynn_gate gate = g.first_gate; gate < PYNN_GATES; gate++) {
        PYNN_TRY(check_gate(node, &g, gate, error));
    }
    if (!is_quantized_lstm(node)) {
        PYNN_TRY(pynn_expect_shape(node, PYNN_LSTM_PROJECTION,
                                   (pynn_shape){2, {g.outputs, g.cells}}, error));
        PYNN_TRY(pynn_expect_elements(node, PYNN_LSTM_PROJECTION_BIAS, g.outputs, error));
    }
    PYNN_TRY(pynn_expect_state(node, output_state_slot(node), g.sequence.batch, g.outputs, error));
    return pynn_expect_state(node, cell_state_slot(node), g.sequence.batch, g.cells, error);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(check_shapes(node, error));
    if (is_quantized_lstm(node)) {
        return pynn_quantized_lstm_check(node, error);
    }
    const pynn_lstm *d = node->descriptor;
    if (!(d->cell_clip >= 0 && d->projection_clip >= 0)) {
        return pynn_node_invalid(node, error,
                                 "the clips are %g and %g, expected 0 for none or more",
                                 d->cell_clip, d->projection_clip);
    }
    return pynn_lstm_is_fixed_point(node) ? pynn_fixed_cell_check(node, error)
                                          : pynn_reals_check_all(node, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_lstm_is_fixed_point(node) ? pynn_lstm_run_fixed(node, context, error)
                                          : pynn_lstm_run_real(node, context, error);
}

static uint64_t macs(const pynn_node *node)
{
    pynn_lstm_geometry g = pynn_lstm_geometry_of(node);
    uint64_t weights = 0;
    for (int32_t i = PYNN_LSTM_INPUT_WEIGHTS; i < node->input_count; i++) {
        weights += node->inputs[i] != NULL && i != PYNN_LSTM_AUXILIARY_INPUT
                       ? pynn_elements(node->inputs[i])
                       : 0;
    }
    return weights * g.sequence.batch * g.sequence.steps;
}

#define RULES .infer = infer, .infer_type = infer_type, .check = check, .macs = macs
#define CELL .defaults = &defaults, .descriptor_size = sizeof(pynn_lstm), .run = run, RULES

const pynn_layer_type pynn_type_lstm = {
    .name = "Lstm",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS | PYNN_DTYPE(PYNN_INT16),
    .fields = lstm_fields,
    .inputs = cell_inputs,
    .output_count = 4,
    CELL,
    .traits = {.widens = true, .weighted = true},
};

const pynn_layer_type pynn_type_qlstm = {
    .name = "QLstm",
    .dtypes = PYNN_DTYPE(PYNN_INT8),
    .fields = qlstm_fields,
    .inputs = cell_inputs,
    .output_count = 3,
    CELL,
};

const pynn_layer_type pynn_type_unidirectional_sequence_lstm = {
    .name = "UnidirectionalSequenceLstm",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS | PYNN_DTYPE(PYNN_INT8) | PYNN_DTYPE(PYNN_INT16),
    .fields = sequence_fields,
    .inputs = sequence_inputs,
    .output_count = 3,
    CELL,
    .traits = {.widens = true, .weighted = true},
};

const pynn_layer_type pynn_type_quantized_lstm = {
    .name = "QuantizedLstm",
    .dtypes = PYNN_DTYPE(PYNN_UINT8),
    .inputs = quantized_inputs,
    .output_count = 2,
    .run = pynn_quantized_lstm_run,
    RULES,
};
