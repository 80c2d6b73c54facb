/* The LSTM cell in real and in fixed-point arithmetic: one step of one sample, less its matrix
 * products, which the caller supplies. Arrays over gates are (PYNN_GATES, cells); under CIFG the
 * input gate's row is there but ignored. A cell is immutable once prepared. */
#ifndef PYNN_LAYERS_RECURRENT_LSTM_CELL_H
#define PYNN_LAYERS_RECURRENT_LSTM_CELL_H

#include "base/fixed_point.h"
#include "layers/recurrent/lstm.h"

/* Absent vectors are NULL. */
typedef struct {
    pynn_lstm_geometry geometry;
    pynn_cell_activation activation;
    float cell_clip; /* infinite for none */
    float projection_clip;
    const float *biases[PYNN_GATES];
    const float *peepholes[PYNN_GATES];
    const float *norm_weights[PYNN_GATES];
    const float *projection_bias;
} pynn_real_cell;

/* The layer's vectors must have data, which the cell may refer to. */
pynn_status pynn_real_cell_prepare(const pynn_node *node, pynn_region *region, pynn_real_cell *cell,
                                   pynn_error *error);

/* `gates` comes in as the sum of the input, auxiliary and recurrent products, without biases, and
 * leaves as the gates' values. Updates `state` and fills `hidden`, each of one value a cell.
 * Without a projection, `hidden` is the output. */
void pynn_real_cell_step(const pynn_real_cell *cell, float *gates, float *state, float *hidden);

/* Turns the product of the projection and `hidden` into the output, in place. */
void pynn_real_cell_project(const pynn_real_cell *cell, float *output);

typedef struct {
    pynn_multiplier input;
    pynn_multiplier recurrent;
    pynn_multiplier peephole;
    pynn_multiplier norm;
    int32_t least_variance;
    const pynn_tensor *bias;
    const int16_t *peephole_weights; /* or NULL */
    const int16_t *norm_weights;     /* or NULL */
} pynn_fixed_gate;

typedef struct {
    pynn_lstm_geometry geometry;
    pynn_fixed_gate gates[PYNN_GATES];
    bool wide;              /* the activations are int16 */
    int32_t state_exponent; /* the cell state's scale is 2 to this power */
    int32_t cell_clip;
    pynn_multiplier hidden;
    int32_t hidden_zero_point;
    pynn_multiplier projection;
    const pynn_tensor *projection_bias; /* or NULL */
    int32_t output_zero_point;
    pynn_range activation_range;
    pynn_range projection_range;
} pynn_fixed_cell;

/* Refuses the types and the quantization that the cell has no arithmetic for. */
pynn_status pynn_fixed_cell_check(const pynn_node *node, pynn_error *error);

/* The cell refers to the layer's vectors, which must have data. */
pynn_fixed_cell pynn_fixed_cell_of(const pynn_node *node);

/* `from_input` and `from_state` are the exact sums of weight * (value - zero point) over the input
 * and over the output state. `gates` is scratch. Updates `state` and fills `hidden`, whose values
 * have `hidden_zero_point` and, without a projection, are the output. */
void pynn_fixed_cell_step(const pynn_fixed_cell *cell, const int64_t *from_input,
                          const int64_t *from_state, int16_t *gates, int16_t *state,
                          int16_t *hidden);

/* The output, from the sums of weight * (hidden - hidden_zero_point). */
void pynn_fixed_cell_project(const pynn_fixed_cell *cell, const int64_t *sums, int16_t *output);

#endif
