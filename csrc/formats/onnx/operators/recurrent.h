/* RNN, GRU and LSTM, for the operators that get their weights in another way. */
#ifndef PYNN_FORMATS_ONNX_OPERATORS_RECURRENT_H
#define PYNN_FORMATS_ONNX_OPERATORS_RECURRENT_H

#include "formats/onnx/op.h"
#include "layers/recurrent/recurrence.h"

typedef struct {
    pynn_slot *input; /* (gates * units, inputs) */
    pynn_slot *state; /* (gates * units, units) */
} pynn_onnx_direction_weights;

/* 2 for a bidirectional node, and otherwise 1. */
int32_t pynn_onnx_directions(pynn_onnx_op *op);

/* Translates a node that has the standard's attributes, outputs and inputs, but for the matrices.
 */
void pynn_onnx_recur(pynn_onnx_op *op, pynn_cell_kind cell,
                     const pynn_onnx_direction_weights *weights);

#endif
