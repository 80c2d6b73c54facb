/* Recurrent operators. They change their state operands in place, where a layer gives new values.
 * A bidirectional operator is two layers. */
#include "formats/tflite/mappers.h"
#include "layers/movement/concat.h"
#include "layers/movement/split.h"
#include "layers/recurrent/lstm.h"
#include "layers/recurrent/rnn.h"

enum { ABSENT = -1 };
enum { FORWARD, BACKWARD, DIRECTIONS };

/* The outputs of the sequence LSTM layer. */
enum { NEW_OUTPUT_STATE, NEW_CELL_STATE, LSTM_OUTPUT };

/* `field` is the place of the activation among the options. */
static pynn_status read_options(pynn_tflite_operator *op, int32_t field, void *descriptor)
{
    int32_t code = pynn_fb_uint8(op->options, field, FUSED_NONE);
    if (code > FUSED_TANH) {
        return pynn_tflite_invalid(op, "it cannot have fused activation %d", code);
    }
    return pynn_tflite_take_options(op, descriptor);
}

/* Some writers give an operand that is left out as a tensor without elements. */
static bool has_operand(const pynn_tflite_operator *op, int32_t position)
{
    int32_t number = pynn_tflite_operand(op, position);
    if (number < 0) {
        return false;
    }
    const pynn_tflite_tensor *tensor = &op->graph->tensors[number];
    pynn_fb_vector shape = pynn_fb_payload(tensor->table, TENSOR_SHAPE, sizeof(int32_t));
    return shape.count == 0 || pynn_fb_int_at(shape, 0) != 0;
}

/* The new value of a state operand has the encoding of the old, and is kept if it is a variable. */
static pynn_status update_state(pynn_tflite_operator *op, int32_t position, pynn_slot *slot)
{
    int32_t number = pynn_tflite_operand(op, position);
    if (number < 0) {
        return pynn_tflite_invalid(op, "it lacks its state, input %d", position);
    }
    pynn_tflite_tensor *state = &op->graph->tensors[number];
    if (state->variable == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    /* The tensor's name and number pass to its latest value. */
    PYNN_TRY(
        pynn_slot_identify(state->slot, state->slot->layer->node.name, PYNN_UNKNOWN, op->error));
    return pynn_tflite_write(op, number, PYNN_TFLITE_NO_SHAPE, slot);
}

static pynn_status write_directions(pynn_tflite_operator *op, pynn_slot *const *slots,
                                    int32_t merge_field)
{
    if (pynn_fb_bool(op->options, merge_field, false)) {
        pynn_layer *merged;
        PYNN_TRY(pynn_tflite_add(op, &pynn_type_concat, &(pynn_concat){.axis = -1}, slots,
                                 DIRECTIONS, &merged));
        return pynn_tflite_write_result(op, &merged->outputs[0]);
    }
    PYNN_TRY(pynn_tflite_expect_outputs(op, DIRECTIONS));
    for (int32_t i = 0; i < DIRECTIONS; i++) {
        PYNN_TRY(pynn_tflite_write(op, op->outputs.values[i], PYNN_TFLITE_NO_SHAPE, slots[i]));
    }
    return PYNN_OK;
}

/* Where one direction finds its operands. Each but the inputs starts a run of them. */
typedef struct {
    int32_t input;
    int32_t weights;
    int32_t state;
    int32_t norm_weights;
    int32_t auxiliary_input;
    int32_t auxiliary_weights;
} direction;

/* An auxiliary input without weights is the backward direction's own input. */
static void route_auxiliary(const pynn_tflite_operator *op, direction *both, int32_t some_weights)
{
    if (!has_operand(op, some_weights)) {
        if (has_operand(op, both[BACKWARD].auxiliary_input)) {
            both[BACKWARD].input = both[BACKWARD].auxiliary_input;
        }
        both[FORWARD].auxiliary_input = both[BACKWARD].auxiliary_input = ABSENT;
    }
}

/* Gives `count` slots the operands from `first` on. */
static void place(const pynn_tflite_operator *op, int32_t *positions, int32_t first, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        positions[i] = first != ABSENT && has_operand(op, first + i) ? first + i : ABSENT;
    }
}

/* ---- RNN and SVDF, whose slots are in the same order ---- */

static pynn_status add_rnn(pynn_tflite_operator *op, const void *descriptor, direction at,
                           pynn_slot **output)
{
    int32_t positions[PYNN_RNN_AUXILIARY_WEIGHTS + 1] = {at.input, at.state};
    place(op, &positions[PYNN_RNN_WEIGHTS], at.weights, PYNN_RNN_BIAS - PYNN_RNN_WEIGHTS + 1);
    positions[PYNN_RNN_AUXILIARY_INPUT] = at.auxiliary_input;
    positions[PYNN_RNN_AUXILIARY_WEIGHTS] = at.auxiliary_weights;
    int32_t last = at.auxiliary_input == ABSENT ? PYNN_RNN_BIAS : PYNN_RNN_AUXILIARY_WEIGHTS;
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, descriptor, positions, last + 1, &layer));
    *output = &layer->outputs[PYNN_RNN_OUTPUT];
    return update_state(op, at.state, &layer->outputs[PYNN_RNN_NEW_STATE]);
}

static pynn_status emit_one_rnn(pynn_tflite_operator *op, const void *descriptor)
{
    pynn_slot *output;
    PYNN_TRY(add_rnn(op, descriptor,
                     (direction){.weights = 1, .state = 4, .auxiliary_input = ABSENT}, &output));
    return pynn_tflite_write_result(op, output);
}

pynn_status pynn_tflite_map_svdf(pynn_tflite_operator *op)
{
    pynn_svdf svdf = {0};
    PYNN_TRY(read_options(op, SVDF_ACTIVATION, &svdf));
    return emit_one_rnn(op, &svdf);
}

pynn_status pynn_tflite_map_rnn(pynn_tflite_operator *op)
{
    bool sequence = op->mapping->options != RNN_OPTIONS;
    pynn_rnn rnn = {0};
    PYNN_TRY(read_options(op, sequence ? SEQUENCE_RNN_ACTIVATION : RNN_ACTIVATION, &rnn));
    if (op->mapping->options != BIDIRECTIONAL_RNN_OPTIONS) {
        return emit_one_rnn(op, &rnn);
    }
    direction both[] = {
        {.weights = 1, .state = 4, .auxiliary_input = 9, .auxiliary_weights = 10},
        {.weights = 5, .state = 8, .auxiliary_input = 9, .auxiliary_weights = 11},
    };
    route_auxiliary(op, both, both[FORWARD].auxiliary_weights);
    pynn_slot *outputs[DIRECTIONS];
    for (int32_t i = 0; i < DIRECTIONS; i++) {
        rnn.reverse = i == BACKWARD;
        PYNN_TRY(add_rnn(op, &rnn, both[i], &outputs[i]));
    }
    return write_directions(op, outputs, BIDIRECTIONAL_RNN_MERGE);
}

/* ---- LSTM ---- */

static pynn_status add_lstm(pynn_tflite_operator *op, const pynn_lstm *lstm, direction at,
                            pynn_slot **output)
{
    enum { PEEPHOLES = 3, PROJECTION_PARTS = 2 };
    int32_t positions[PYNN_LSTM_SLOTS] = {at.input, at.state, at.state + 1};
    int32_t peepholes = at.weights + 2 * PYNN_GATES;
    int32_t biases = peepholes + PEEPHOLES;
    place(op, &positions[PYNN_LSTM_INPUT_WEIGHTS], at.weights, 2 * PYNN_GATES);
    place(op, &positions[PYNN_LSTM_INPUT_PEEPHOLE], peepholes, PEEPHOLES);
    place(op, &positions[PYNN_LSTM_BIASES], biases, PYNN_GATES);
    place(op, &positions[PYNN_LSTM_PROJECTION], biases + PYNN_GATES, PROJECTION_PARTS);
    place(op, &positions[PYNN_LSTM_NORM_WEIGHTS], at.norm_weights, PYNN_GATES);
    place(op, &positions[PYNN_LSTM_AUXILIARY_INPUT], at.auxiliary_input, 1);
    place(op, &positions[PYNN_LSTM_AUXILIARY_WEIGHTS], at.auxiliary_weights, PYNN_GATES);
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, lstm, positions, PYNN_LSTM_SLOTS, &layer));
    *output = &layer->outputs[LSTM_OUTPUT];
    PYNN_TRY(update_state(op, at.state, &layer->outputs[NEW_OUTPUT_STATE]));
    return update_state(op, at.state + 1, &layer->outputs[NEW_CELL_STATE]);
}

/* A fixed-point operator lists a tensor without data for each gate and for the hidden state, to
 * carry their quantization. */
static void read_intermediates(const pynn_tflite_operator *op, pynn_ints numbers, pynn_lstm *lstm)
{
    float *scales[] = {&lstm->input_intermediate_scale, &lstm->forget_intermediate_scale,
                       &lstm->cell_intermediate_scale, &lstm->output_intermediate_scale,
                       &lstm->hidden_scale};
    for (int32_t i = 0; i < numbers.count && i <= PYNN_GATES; i++) {
        pynn_fb_table table =
            pynn_fb_child(op->graph->tensors[numbers.values[i]].table, TENSOR_QUANTIZATION);
        *scales[i] =
            pynn_fb_float_at(pynn_fb_payload(table, QUANTIZATION_SCALES, sizeof(float)), 0);
        if (i == PYNN_GATES) {
            pynn_fb_vector zeros =
                pynn_fb_payload(table, QUANTIZATION_ZERO_POINTS, sizeof(int64_t));
            lstm->hidden_zero_point =
                (int32_t)pynn_clamp(pynn_fb_int_at(zeros, 0), INT32_MIN, INT32_MAX);
        }
    }
}

static pynn_status split(pynn_tflite_operator *op, pynn_slot *whole, pynn_split parts,
                         pynn_slot **pieces)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_add(op, &pynn_type_split, &parts, &whole, 1, &layer));
    *pieces = layer->outputs;
    return PYNN_OK;
}

/* The basic kernel's operands. Its weights are one matrix, with the gates one below the other and
 * the recurrent weights to the right. */
enum {
    BASIC_INPUT,
    BASIC_OUTPUT_STATE,
    BASIC_WEIGHTS,
    BASIC_BIASES,
    BASIC_CELL_STATE,
    BASIC_OPERANDS
};

static pynn_status cut_basic_weights(pynn_tflite_operator *op, pynn_slot *const *operands,
                                     pynn_slot **sources)
{
    static const pynn_gate order[] = {PYNN_INPUT_GATE, PYNN_CELL_GATE, PYNN_FORGET_GATE,
                                      PYNN_OUTPUT_GATE};
    pynn_tensor weights;
    PYNN_TRY(pynn_tflite_describe(op->graph, op->inputs.values[BASIC_WEIGHTS],
                                  PYNN_TFLITE_STORED_SHAPE, &weights));
    const int32_t widths[] = {-1, weights.shape.rank > 0 ? weights.shape.dims[0] / PYNN_GATES : 0};
    pynn_slot *rows;
    pynn_slot *biases;
    PYNN_TRY(split(op, operands[BASIC_WEIGHTS], (pynn_split){PYNN_GATES}, &rows));
    PYNN_TRY(split(op, operands[BASIC_BIASES], (pynn_split){PYNN_GATES}, &biases));
    for (int32_t i = 0; i < PYNN_GATES; i++) {
        pynn_slot *halves;
        PYNN_TRY(split(op, &rows[i], (pynn_split){2, 1, {2, widths}}, &halves));
        sources[PYNN_LSTM_INPUT_WEIGHTS + order[i]] = &halves[0];
        sources[PYNN_LSTM_RECURRENT_WEIGHTS + order[i]] = &halves[1];
        sources[PYNN_LSTM_BIASES + order[i]] = &biases[i];
    }
    return PYNN_OK;
}

/* Its outputs are the output, the cell state and two of scratch, which are not computed. */
static pynn_status emit_basic_lstm(pynn_tflite_operator *op, const pynn_lstm *lstm)
{
    PYNN_TRY(pynn_tflite_expect_outputs(op, 4));
    pynn_slot *operands[BASIC_OPERANDS];
    for (int32_t i = 0; i < BASIC_OPERANDS; i++) {
        PYNN_TRY(pynn_tflite_source(op, i, &operands[i]));
        if (operands[i] == NULL) {
            return pynn_tflite_invalid(op, "it lacks input %d", i);
        }
    }
    bool fixed = operands[BASIC_INPUT]->declared.dtype == PYNN_UINT8;
    pynn_slot *sources[PYNN_LSTM_BIASES + PYNN_GATES] = {
        operands[BASIC_INPUT], operands[fixed ? BASIC_CELL_STATE : BASIC_OUTPUT_STATE],
        operands[fixed ? BASIC_OUTPUT_STATE : BASIC_CELL_STATE]};
    PYNN_TRY(cut_basic_weights(op, operands, sources));
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_add(op, fixed ? &pynn_type_quantized_lstm : op->mapping->type,
                             fixed ? NULL : lstm, sources, PYNN_COUNT_OF(sources), &layer));
    /* Both layers end with the cell state and the output. */
    pynn_slot *output = &layer->outputs[layer->node.output_count - 1];
    pynn_slot *cell_state = output - 1;
    PYNN_TRY(update_state(op, BASIC_OUTPUT_STATE, output));
    PYNN_TRY(update_state(op, BASIC_CELL_STATE, cell_state));
    PYNN_TRY(pynn_tflite_write(op, op->outputs.values[0], PYNN_TFLITE_NO_SHAPE, output));
    return pynn_tflite_write(op, op->outputs.values[1], PYNN_TFLITE_NO_SHAPE, cell_state);
}

pynn_status pynn_tflite_map_lstm(pynn_tflite_operator *op)
{
    pynn_lstm lstm = {0};
    PYNN_TRY(read_options(op, LSTM_ACTIVATION, &lstm));
    if (op->mapping->options == LSTM_OPTIONS &&
        pynn_fb_bool(op->options, LSTM_BASIC_KERNEL, false)) {
        return emit_basic_lstm(op, &lstm);
    }
    pynn_ints intermediates;
    PYNN_TRY(pynn_tflite_tensor_list(op->graph, op->table, OPERATOR_INTERMEDIATES, false,
                                     &intermediates));
    if (intermediates.count > PYNN_GATES + 1) {
        return pynn_tflite_emit_missing(
            op, "its gates compute in 8 bits; quantize the model with the usual 16-bit gates");
    }
    read_intermediates(op, intermediates, &lstm);
    direction at = {.weights = 1, .state = 18, .norm_weights = 20, ABSENT, ABSENT};
    pynn_slot *output;
    PYNN_TRY(add_lstm(op, &lstm, at, &output));
    return pynn_tflite_write_result(op, output);
}

pynn_status pynn_tflite_map_bidirectional_lstm(pynn_tflite_operator *op)
{
    pynn_lstm lstm = {0};
    PYNN_TRY(read_options(op, LSTM_ACTIVATION, &lstm));
    direction both[] = {
        {.weights = 1, .state = 35, ABSENT, .auxiliary_input = 39, .auxiliary_weights = 40},
        {.weights = 18, .state = 37, ABSENT, .auxiliary_input = 39, .auxiliary_weights = 44},
    };
    route_auxiliary(op, both, both[FORWARD].auxiliary_weights + PYNN_FORGET_GATE);
    pynn_slot *outputs[DIRECTIONS];
    for (int32_t i = 0; i < DIRECTIONS; i++) {
        lstm.reverse = i == BACKWARD;
        PYNN_TRY(add_lstm(op, &lstm, both[i], &outputs[i]));
    }
    return write_directions(op, outputs, BIDIRECTIONAL_LSTM_MERGE);
}
