/* RNN, GRU and LSTM, for the operators that get their weights in another way. */
#ifndef PYNN_FORMATS_ONNX_OPERATORS_RECURRENT_H
#define PYNN_FORMATS_ONNX_OPERATORS_RECURRENT_H

#include "formats/onnx/op.h"
#include "layers/recurrent/recurrence.h"

/* Translates a node that has the standard's attributes, outputs and inputs, but for the two
 * matrices: (directions, gates * units, inputs) and (directions, gates * units, units). */
void pynn_onnx_recur(pynn_onnx_op *op, pynn_cell_kind cell, pynn_slot *weights,
                     pynn_slot *recurrent_weights);

#endif
