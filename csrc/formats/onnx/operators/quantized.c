/* The operators of quantized models. */
#include "formats/onnx/op.h"

const pynn_onnx_mapping pynn_onnx_quantized_operators[] = {
    {0},
};

pynn_status pynn_onnx_group_quantized(pynn_onnx_reader *reader, pynn_onnx_graph *graph)
{
    (void)reader;
    (void)graph;
    return PYNN_OK;
}
