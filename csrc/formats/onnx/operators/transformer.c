/* Normalization and attention. */
#include "formats/onnx/op.h"

const pynn_onnx_mapping pynn_onnx_transformer_operators[] = {
    {0},
};
