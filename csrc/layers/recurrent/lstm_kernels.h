/* The reference kernels of the layers in lstm.c. */
#ifndef PYNN_LAYERS_RECURRENT_LSTM_KERNELS_H
#define PYNN_LAYERS_RECURRENT_LSTM_KERNELS_H

#include "layers/recurrent/lstm.h"

pynn_status pynn_lstm_run_real(const pynn_node *node, pynn_context *context, pynn_error *error);
pynn_status pynn_lstm_run_fixed(const pynn_node *node, pynn_context *context, pynn_error *error);

/* QuantizedLstm: the check of its types and quantization, and its kernel. */
pynn_status pynn_quantized_lstm_check(const pynn_node *node, pynn_error *error);
pynn_status pynn_quantized_lstm_run(const pynn_node *node, pynn_context *context,
                                    pynn_error *error);

#endif
