/* The LSTM cell in real arithmetic:
 *
 *     gate   = f(normalize(sum + peephole * state) * norm_weight + bias)
 *     state  = clip(forget * state + input * cell), with input = 1 - forget under CIFG
 *     hidden = output * activation(state)
 *
 * f is the activation for the cell gate and the sigmoid for the others. The output gate's peephole
 * sees the new state. */
#include "layers/common/clamp.h"
#include "layers/common/reals.h"
#include "layers/recurrent/lstm_cell.h"

#include <math.h>

pynn_status pynn_real_cell_prepare(const pynn_node *node, pynn_region *region, pynn_real_cell *cell,
                                   pynn_error *error)
{
    const pynn_lstm *d = node->descriptor;
    *cell = (pynn_real_cell){
        .geometry = pynn_lstm_geometry_of(node),
        .activation = d->activation,
        .cell_clip = d->cell_clip > 0 ? d->cell_clip : INFINITY,
        .projection_clip = d->projection_clip > 0 ? d->projection_clip : INFINITY,
    };
    for (pynn_gate gate = cell->geometry.first_gate; gate < PYNN_GATES; gate++) {
        PYNN_TRY(pynn_reals_view(node->inputs[PYNN_LSTM_BIASES + gate], region, &cell->biases[gate],
                                 error));
        PYNN_TRY(
            pynn_reals_view(pynn_lstm_peephole(node, gate), region, &cell->peepholes[gate], error));
        PYNN_TRY(pynn_reals_view(node->inputs[PYNN_LSTM_NORM_WEIGHTS + gate], region,
                                 &cell->norm_weights[gate], error));
    }
    return pynn_reals_view(node->inputs[PYNN_LSTM_PROJECTION_BIAS], region, &cell->projection_bias,
                           error);
}

static float clip(float value, float bound)
{
    return (float)pynn_clamp_real(value, (pynn_bounds){-bound, bound});
}

static void normalize(float *values, int32_t count, const float *weights)
{
    double sum = 0;
    for (int32_t i = 0; i < count; i++) {
        sum += values[i];
    }
    double mean = sum / count;
    double squares = 0;
    for (int32_t i = 0; i < count; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
    }
    double deviation = sqrt(squares / count + 1e-8);
    for (int32_t i = 0; i < count; i++) {
        values[i] = (float)((values[i] - mean) / deviation * weights[i]);
    }
}

/* Turns one gate's sums into its values, and returns those. */
static const float *open_gate(const pynn_real_cell *cell, pynn_gate gate, float *gates,
                              const float *state)
{
    int32_t cells = cell->geometry.cells;
    float *values = gates + (size_t)gate * cells;
    for (int32_t i = 0; cell->peepholes[gate] != NULL && i < cells; i++) {
        values[i] += cell->peepholes[gate][i] * state[i];
    }
    if (cell->norm_weights[gate] != NULL) {
        normalize(values, cells, cell->norm_weights[gate]);
    }
    pynn_cell_activation function = gate == PYNN_CELL_GATE ? cell->activation : PYNN_CELL_SIGMOID;
    for (int32_t i = 0; i < cells; i++) {
        values[i] = pynn_cell_activate(function, values[i] + cell->biases[gate][i]);
    }
    return values;
}

void pynn_real_cell_step(const pynn_real_cell *cell, float *gates, float *state, float *hidden)
{
    bool coupled = cell->geometry.first_gate != PYNN_INPUT_GATE;
    const float *input = coupled ? NULL : open_gate(cell, PYNN_INPUT_GATE, gates, state);
    const float *forget = open_gate(cell, PYNN_FORGET_GATE, gates, state);
    const float *candidate = open_gate(cell, PYNN_CELL_GATE, gates, state);
    for (int32_t i = 0; i < cell->geometry.cells; i++) {
        float admitted = coupled ? 1 - forget[i] : input[i];
        state[i] = clip(forget[i] * state[i] + admitted * candidate[i], cell->cell_clip);
    }
    const float *output = open_gate(cell, PYNN_OUTPUT_GATE, gates, state);
    for (int32_t i = 0; i < cell->geometry.cells; i++) {
        hidden[i] = output[i] * pynn_cell_activate(cell->activation, state[i]);
    }
}

void pynn_real_cell_project(const pynn_real_cell *cell, float *output)
{
    for (int32_t i = 0; i < cell->geometry.outputs; i++) {
        float bias = cell->projection_bias != NULL ? cell->projection_bias[i] : 0;
        output[i] = clip(output[i] + bias, cell->projection_clip);
    }
}
