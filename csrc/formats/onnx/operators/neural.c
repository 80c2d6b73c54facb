/* Convolution, pooling, resizing and the other operators of neural networks. */
#include "formats/onnx/op.h"

const pynn_onnx_mapping pynn_onnx_neural_operators[] = {
    {0},
};
