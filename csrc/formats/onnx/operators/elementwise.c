/* The operators that work element by element. */
#include "formats/onnx/op.h"

static void map_activation(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_activation, &(pynn_activation){op->mapping->variant, .a = 1});
}

static void map_binary(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_elementwise_binary, &(pynn_binary){op->mapping->variant});
}

static void map_swish(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    float alpha = pynn_onnx_float(op, "alpha", 1);
    pynn_slot *scaled = alpha == 1 ? x : pynn_onnx_mul(op, x, pynn_onnx_scalar(op, x, alpha));
    pynn_slot *gate = pynn_onnx_activate(op, PYNN_ACTIVATION_SIGMOID, scaled);
    pynn_onnx_output(op, 0, pynn_onnx_mul(op, x, gate));
}

const pynn_onnx_mapping pynn_onnx_elementwise_operators[] = {
    {"Add", map_binary, 2, 2, PYNN_BINARY_ADD},
    {"Div", map_binary, 2, 2, PYNN_BINARY_DIV},
    {"Mul", map_binary, 2, 2, PYNN_BINARY_MUL},
    {"Relu", map_activation, 1, 1, PYNN_ACTIVATION_RELU},
    {"Sigmoid", map_activation, 1, 1, PYNN_ACTIVATION_SIGMOID},
    {"Sub", map_binary, 2, 2, PYNN_BINARY_SUB},
    {"Swish", map_swish, 1, 1},
    {0},
};
