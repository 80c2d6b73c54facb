#ifndef PYNN_FORMATS_ONNX_FOLD_H
#define PYNN_FORMATS_ONNX_FOLD_H

#include "formats/onnx/op.h"

/* Infers the layers from `first` on, which are the node's, and replaces those that it can. */
void pynn_onnx_fold(pynn_onnx_op *op, pynn_layer *first);

#endif
