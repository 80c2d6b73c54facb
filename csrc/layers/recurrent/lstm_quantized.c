/* The arithmetic of QuantizedLstm, which is also TFLite's basic uint8 LSTM. Activations are Q0.7
 * offset by 128, and the cell state is Q4.11. Unlike the fixed-point cell, it scales the input's
 * and the state's products as one sum, and rounds its products as gemmlowp does. */
#include "base/fixed_point.h"
#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/common/values.h"
#include "layers/recurrent/lstm_kernels.h"
#include "layers/recurrent/q15.h"

enum { NEW_CELL_STATE, OUTPUT };

static pynn_status expect_format(const pynn_node *node, const pynn_tensor *tensor,
                                 bool is_cell_state, pynn_error *error)
{
    pynn_dtype dtype = is_cell_state ? PYNN_INT16 : PYNN_UINT8;
    float scale = is_cell_state ? 0x1p-11F : 0x1p-7F;
    int32_t zero_point = is_cell_state ? 0 : 128;
    if (tensor->dtype == dtype && pynn_has_quantization(tensor, scale, zero_point)) {
        return PYNN_OK;
    }
    return pynn_node_invalid(node, error,
                             "%s is %s with scale %g and zero point %d, expected %s with %g and %d",
                             is_cell_state ? "the cell state" : "an activation",
                             pynn_dtype_name(tensor->dtype), pynn_scale(tensor, 0),
                             pynn_zero_point(tensor, 0), pynn_dtype_name(dtype), scale, zero_point);
}

pynn_status pynn_quantized_lstm_check(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < PYNN_LSTM_INPUT_WEIGHTS; i++) {
        PYNN_TRY(expect_format(node, node->inputs[i], i == PYNN_QUANTIZED_LSTM_CELL_STATE, error));
    }
    for (int32_t i = PYNN_LSTM_INPUT_WEIGHTS; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_dtype(
            node, i, PYNN_DTYPE(i < PYNN_LSTM_BIASES ? PYNN_UINT8 : PYNN_INT32), error));
        PYNN_TRY(pynn_expect_scales(node, node->inputs[i], error));
    }
    for (int32_t gate = 0; gate < PYNN_GATES; gate++) {
        float input = pynn_scale(node->inputs[PYNN_LSTM_INPUT_WEIGHTS + gate], 0);
        float recurrent = pynn_scale(node->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + gate], 0);
        if (input != recurrent) {
            return pynn_node_invalid(node, error,
                                     "a gate's weights have the scales %g and %g, expected one",
                                     input, recurrent);
        }
    }
    PYNN_TRY(expect_format(node, node->outputs[NEW_CELL_STATE], true, error));
    return expect_format(node, node->outputs[OUTPUT], false, error);
}

/* Row `cell` of the weights times row `sample` of the activations. */
static int64_t dot(const pynn_tensor *weights, int32_t cell, const pynn_tensor *activations,
                   int32_t sample)
{
    int32_t count = weights->shape.dims[1];
    int64_t sum = 0;
    for (int32_t i = 0; i < count; i++) {
        sum += pynn_load_centred(weights, cell * count + i) *
               pynn_load_centred(activations, sample * count + i);
    }
    return sum;
}

/* A gate's sum in Q3.12. */
static int16_t gate_sum(const pynn_node *node, pynn_gate gate, int32_t sample, int32_t cell)
{
    const pynn_tensor *weights = node->inputs[PYNN_LSTM_INPUT_WEIGHTS + gate];
    const pynn_tensor *bias = node->inputs[PYNN_LSTM_BIASES + gate];
    int64_t sum = pynn_load_integer(bias, cell) +
                  dot(weights, cell, node->inputs[PYNN_LSTM_INPUT], sample) +
                  dot(node->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + gate], cell,
                      node->inputs[PYNN_QUANTIZED_LSTM_OUTPUT_STATE], sample);
    double scale = pynn_is_quantized(bias) ? pynn_scale(bias, 0) : pynn_scale(weights, 0) * 0x1p-7;
    return pynn_saturate16(pynn_rescale((int32_t)sum, pynn_multiplier_from(scale * 0x1p12)));
}

pynn_status pynn_quantized_lstm_run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_lstm_geometry g = pynn_lstm_geometry_of(node);
    const int16_t *old_state = node->inputs[PYNN_QUANTIZED_LSTM_CELL_STATE]->data;
    for (int32_t i = 0; i < g.sequence.batch * g.cells; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int16_t gates[PYNN_GATES];
        for (pynn_gate gate = PYNN_INPUT_GATE; gate < PYNN_GATES; gate++) {
            gates[gate] = gate_sum(node, gate, i / g.cells, i % g.cells);
            if (gate == PYNN_CELL_GATE) {
                pynn_q15_tanh(&gates[gate], 1, 3);
            } else {
                pynn_q15_sigmoid(&gates[gate], 1);
            }
        }
        int16_t added = pynn_q15_product(gates[PYNN_INPUT_GATE], gates[PYNN_CELL_GATE]);
        int16_t kept = pynn_q15_product(gates[PYNN_FORGET_GATE], old_state[i]);
        int16_t state = pynn_saturate16(pynn_rounding_shift(added, 4) + kept);
        int16_t squashed = pynn_saturate16(state * 2);
        pynn_q15_tanh(&squashed, 1, 3);
        int16_t hidden = pynn_q15_product(gates[PYNN_OUTPUT_GATE], squashed);
        pynn_store_integer(node->outputs[NEW_CELL_STATE], i, state);
        pynn_store_integer(node->outputs[OUTPUT], i, 128 + pynn_rounding_shift(hidden, 8));
    }
    return PYNN_OK;
}
