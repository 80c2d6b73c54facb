/* Lstm, QLstm, QuantizedLstm and UnidirectionalSequenceLstm.
 *
 *     layer           first three inputs               outputs
 *     Lstm            input, output_state, cell_state  scratch, output_state, cell_state, output
 *     QLstm           input, output_state, cell_state  output_state, cell_state, output
 *     sequence layer  input, output_state, cell_state  output_state, cell_state, output
 *     QuantizedLstm   input, cell_state, output_state  cell_state, output
 *
 * The connected inputs decide the variant: CIFG lacks the input gate's weights, and peepholes,
 * projection and layer normalization are on where their tensors are present. Lstm computes with
 * real values and QLstm in fixed point. The sequence layer uses fixed point for an int8 input, and
 * for an int16 one with int8 weights. It also takes one step of shape (batch, inputs), which is
 * TFLite's LSTM. */
#ifndef PYNN_LAYERS_RECURRENT_LSTM_H
#define PYNN_LAYERS_RECURRENT_LSTM_H

#include "layers/list.h"
#include "layers/recurrent/sequence.h"

typedef enum {
    PYNN_INPUT_GATE,
    PYNN_FORGET_GATE,
    PYNN_CELL_GATE,
    PYNN_OUTPUT_GATE,
    PYNN_GATES,
} pynn_gate;

/* A plural name starts four slots: add a pynn_gate. QuantizedLstm ends after the biases, and only
 * the sequence layer has the auxiliary slots. */
enum {
    PYNN_LSTM_INPUT,
    PYNN_LSTM_OUTPUT_STATE,
    PYNN_LSTM_CELL_STATE,
    PYNN_LSTM_INPUT_WEIGHTS,                                            /* (cells, inputs) */
    PYNN_LSTM_RECURRENT_WEIGHTS = PYNN_LSTM_INPUT_WEIGHTS + PYNN_GATES, /* (cells, outputs) */
    PYNN_LSTM_BIASES = PYNN_LSTM_RECURRENT_WEIGHTS + PYNN_GATES,
    PYNN_LSTM_INPUT_PEEPHOLE = PYNN_LSTM_BIASES + PYNN_GATES,
    PYNN_LSTM_FORGET_PEEPHOLE,
    PYNN_LSTM_OUTPUT_PEEPHOLE,
    PYNN_LSTM_PROJECTION, /* (outputs, cells) */
    PYNN_LSTM_PROJECTION_BIAS,
    PYNN_LSTM_NORM_WEIGHTS,
    PYNN_LSTM_AUXILIARY_INPUT = PYNN_LSTM_NORM_WEIGHTS + PYNN_GATES,
    PYNN_LSTM_AUXILIARY_WEIGHTS,
    PYNN_LSTM_SLOTS = PYNN_LSTM_AUXILIARY_WEIGHTS + PYNN_GATES,
};

enum { PYNN_QUANTIZED_LSTM_CELL_STATE = 1, PYNN_QUANTIZED_LSTM_OUTPUT_STATE };

/* The descriptor of all but QuantizedLstm, which has none. Lstm has the first three fields; QLstm
 * has the clips and the last six. */
typedef struct {
    pynn_cell_activation activation; /* of the cell gate and the cell; tanh in fixed point */
    float cell_clip;                 /* 0 for none */
    float projection_clip;
    bool time_major;
    bool reverse; /* runs from the last step to the first; each output stays at its step */

    /* For fixed point: the scale of each gate's sum where it is normalized, and the quantization
     * of the cell's output before any projection, which with scale 0 is the output state's. */
    float input_intermediate_scale;
    float forget_intermediate_scale;
    float cell_intermediate_scale;
    float output_intermediate_scale;
    float hidden_scale;
    int32_t hidden_zero_point;
} pynn_lstm;

typedef struct {
    pynn_sequence sequence;
    int32_t cells;
    int32_t outputs;
    int32_t auxiliary_inputs;
    pynn_gate first_gate; /* PYNN_FORGET_GATE under CIFG */
    bool diagonal;        /* the recurrent weights are vectors, one weight for each cell */
} pynn_lstm_geometry;

/* Of a layer of any of the four types that has passed its check. */
pynn_lstm_geometry pynn_lstm_geometry_of(const pynn_node *node);

bool pynn_lstm_is_fixed_point(const pynn_node *node);

/* The slot of a gate's peephole weights, for any gate but the cell gate. */
static inline int32_t pynn_lstm_peephole_slot(pynn_gate gate)
{
    return gate == PYNN_OUTPUT_GATE ? PYNN_LSTM_OUTPUT_PEEPHOLE
                                    : PYNN_LSTM_INPUT_PEEPHOLE + (int32_t)gate;
}

/* A gate's peephole weights, or NULL. */
const pynn_tensor *pynn_lstm_peephole(const pynn_node *node, pynn_gate gate);

/* The outputs of Lstm, QLstm and the sequence layer, by meaning. */
typedef struct {
    const pynn_tensor *scratch; /* NULL but for Lstm */
    const pynn_tensor *output_state;
    const pynn_tensor *cell_state;
    const pynn_tensor *output;
} pynn_lstm_outputs;

static inline pynn_lstm_outputs pynn_lstm_outputs_of(const pynn_node *node)
{
    pynn_tensor *const *last = node->outputs + node->output_count - 3;
    return (pynn_lstm_outputs){node->output_count > 3 ? node->outputs[0] : NULL, last[0], last[1],
                               last[2]};
}

#endif
