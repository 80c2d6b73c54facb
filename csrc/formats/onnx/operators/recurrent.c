/* RNN, GRU and LSTM. Each direction is a FullyConnected over all the steps, then a Recurrence. */
#include "formats/onnx/operators/recurrent.h"

#include "base/integers.h"
#include "base/os/text.h"
#include "formats/onnx/compose.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/split.h"

enum { X, WEIGHTS, RECURRENT_WEIGHTS, BIASES, LENGTHS, STATE, CELL_STATE, PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

/* In the order of pynn_gate_function, with how many parameters each takes and their defaults. */
static const struct {
    const char *name;
    int32_t parameters;
    float defaults[2];
} functions[] = {
    {"Sigmoid"},
    {"Tanh"},
    {"Relu"},
    {"Affine", 2, {1, 0}},
    {"LeakyRelu", 1, {0.01F}},
    {"ThresholdedRelu", 1, {1}},
    {"ScaledTanh", 2, {1, 1}},
    {"HardSigmoid", 2, {0.2F, 0.5F}},
    {"Elu", 1, {1}},
    {"Softsign"},
    {"Softplus"},
};

/* The attributes that list the activations of all directions, and how far each has been read. */
typedef struct {
    pynn_onnx_text_list names;
    pynn_onnx_float_list parameters[2];
    int32_t next_name;
    int32_t next_parameters[2];
} activation_lists;

static pynn_gate_activation next_activation(pynn_onnx_op *op, activation_lists *lists,
                                            pynn_gate_function usual)
{
    if (lists->next_name >= lists->names.count) {
        if (lists->names.count > 0) {
            pynn_onnx_invalid(op, "activations has only %d name(s)", lists->names.count);
        }
        return (pynn_gate_activation){usual};
    }
    const char *name = lists->names.values[lists->next_name++];
    for (size_t f = 0; f < PYNN_COUNT_OF(functions); f++) {
        if (pynn_same_ignoring_case(name, functions[f].name)) {
            float values[2] = {0};
            for (int32_t i = 0; i < functions[f].parameters; i++) {
                int32_t at = lists->next_parameters[i]++;
                values[i] = at < lists->parameters[i].count ? lists->parameters[i].values[at]
                                                            : functions[f].defaults[i];
            }
            return (pynn_gate_activation){(pynn_gate_function)f, values[0], values[1]};
        }
    }
    pynn_onnx_refuse(op, "it has the activation '%.100s'", name);
    return (pynn_gate_activation){usual};
}

static pynn_recurrence descriptor_of(pynn_onnx_op *op, pynn_cell_kind cell, bool reverse,
                                     activation_lists *lists)
{
    pynn_recurrence d = {cell,
                         reverse,
                         pynn_onnx_flag(op, "linear_before_reset", false),
                         pynn_onnx_flag(op, "input_forget", false),
                         pynn_onnx_float(op, "clip", 0),
                         .output = {PYNN_GATE_TANH}};
    d.gate = cell != PYNN_RNN_CELL ? next_activation(op, lists, PYNN_GATE_SIGMOID) : d.gate;
    d.candidate = next_activation(op, lists, PYNN_GATE_TANH);
    d.output = cell == PYNN_LSTM_CELL ? next_activation(op, lists, PYNN_GATE_TANH) : d.output;
    return d;
}

/* One direction's part of a tensor that may be omitted. */
static pynn_slot *part_of(pynn_onnx_op *op, pynn_slot *x, int32_t axis, int32_t number,
                          int32_t directions)
{
    if (x == NULL) {
        return NULL;
    }
    return directions == 1 ? pynn_onnx_squeeze(op, x, axis)
                           : pynn_onnx_gather(op, x, pynn_onnx_integer(op, number), axis);
}

/* The biases of the input and of the state are added together, except that a GRU keeps the last
 * third of the state's apart. */
static pynn_slot *merge_biases(pynn_onnx_op *op, pynn_cell_kind cell, pynn_slot *both,
                               pynn_slot **kept)
{
    pynn_slot *of_input = pynn_onnx_layer(op, &pynn_type_split, &(pynn_split){2}, PYNN_FROM(both));
    pynn_slot *of_state = pynn_onnx_sibling(of_input, 1);
    if (cell == PYNN_GRU_CELL) {
        pynn_slot *first =
            pynn_onnx_layer(op, &pynn_type_split, &(pynn_split){3}, PYNN_FROM(of_state));
        *kept = pynn_onnx_sibling(first, 2);
        pynn_slot *zeros = pynn_onnx_layer(op, &pynn_type_zeros_like, NULL, PYNN_FROM(first));
        of_state = pynn_onnx_concat(op, PYNN_FROM(first, pynn_onnx_sibling(first, 1), zeros), 0);
    }
    return pynn_onnx_add(op, of_input, of_state);
}

static int32_t direction_of(pynn_onnx_op *op)
{
    static const char *const names[] = {"forward", "reverse", "bidirectional", NULL};
    return pynn_onnx_choice(op, "direction", names, FORWARD);
}

int32_t pynn_onnx_directions(pynn_onnx_op *op)
{
    return direction_of(op) == BIDIRECTIONAL ? 2 : 1;
}

void pynn_onnx_recur(pynn_onnx_op *op, pynn_cell_kind cell,
                     const pynn_onnx_direction_weights *weights)
{
    int32_t direction = direction_of(op);
    int32_t directions = direction == BIDIRECTIONAL ? 2 : 1;
    bool batch_first = pynn_onnx_flag(op, "layout", false);
    activation_lists lists = {
        pynn_onnx_texts(op, "activations"),
        {pynn_onnx_floats(op, "activation_alpha"), pynn_onnx_floats(op, "activation_beta")}};
    pynn_slot *x = pynn_onnx_input(op, X);
    x = batch_first ? pynn_onnx_transpose(op, x, PYNN_LIST(1, 0, 2)) : x;
    pynn_slot *results[2];
    for (int32_t i = 0; i < directions; i++) {
        pynn_recurrence d = descriptor_of(op, cell, direction == REVERSE || i == 1, &lists);
        pynn_slot *in[PYNN_RECURRENCE_LENGTHS + 1] = {0};
        pynn_slot *bias = part_of(op, pynn_onnx_input(op, BIASES), 0, i, directions);
        bias = bias != NULL ? merge_biases(op, cell, bias, &in[PYNN_RECURRENCE_BIAS]) : NULL;
        pynn_fully_connected projection = {.transpose_weights = true,
                                           .batch = PYNN_BATCH_KEEP_DIMS};
        in[PYNN_RECURRENCE_INPUT] = pynn_onnx_layer(op, &pynn_type_fully_connected, &projection,
                                                    PYNN_FROM(x, weights[i].input, bias));
        in[PYNN_RECURRENCE_WEIGHTS] = weights[i].state;
        in[PYNN_RECURRENCE_STATE] =
            part_of(op, pynn_onnx_input(op, STATE), batch_first, i, directions);
        in[PYNN_RECURRENCE_CELL_STATE] =
            part_of(op, pynn_onnx_input(op, CELL_STATE), batch_first, i, directions);
        in[PYNN_RECURRENCE_PEEPHOLES] =
            part_of(op, pynn_onnx_input(op, PEEPHOLES), 0, i, directions);
        in[PYNN_RECURRENCE_LENGTHS] = pynn_onnx_input(op, LENGTHS);
        results[i] = pynn_onnx_layer(op, &pynn_type_recurrence, &d,
                                     (pynn_onnx_sources){in, PYNN_COUNT_OF(in)});
    }
    for (int32_t output = 0; output < (cell == PYNN_LSTM_CELL ? 3 : 2); output++) {
        if (!pynn_onnx_wants(op, output)) {
            continue;
        }
        int32_t axis = output == PYNN_RECURRENCE_SEQUENCE || batch_first;
        pynn_slot *parts[2];
        for (int32_t i = 0; i < directions; i++) {
            parts[i] = pynn_onnx_unsqueeze(op, pynn_onnx_sibling(results[i], output), axis);
        }
        pynn_slot *y =
            directions == 1 ? parts[0] : pynn_onnx_concat(op, (pynn_onnx_sources){parts, 2}, axis);
        bool turns = batch_first && output == PYNN_RECURRENCE_SEQUENCE;
        pynn_onnx_output(op, output, turns ? pynn_onnx_transpose(op, y, PYNN_LIST(2, 0, 1, 3)) : y);
    }
}

static void map_recurrent(pynn_onnx_op *op)
{
    int32_t directions = pynn_onnx_directions(op);
    pynn_onnx_direction_weights weights[2] = {0};
    for (int32_t i = 0; i < directions; i++) {
        weights[i].input = part_of(op, pynn_onnx_input(op, WEIGHTS), 0, i, directions);
        weights[i].state = part_of(op, pynn_onnx_input(op, RECURRENT_WEIGHTS), 0, i, directions);
    }
    pynn_onnx_recur(op, op->mapping->variant, weights);
}

const pynn_onnx_mapping pynn_onnx_recurrent_operators[] = {
    {"GRU", map_recurrent, 3, 6, PYNN_GRU_CELL},
    {"LSTM", map_recurrent, 3, 8, PYNN_LSTM_CELL},
    {"RNN", map_recurrent, 3, 6, PYNN_RNN_CELL},
    {0},
};
