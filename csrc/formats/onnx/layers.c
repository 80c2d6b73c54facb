/* Shorthand for the layers of which many operators are made. */
#include "formats/onnx/op.h"
#include "layers/movement/concat.h"
#include "layers/movement/transpose.h"
#include "layers/shape/reshape.h"

pynn_slot *pynn_onnx_activate(pynn_onnx_op *op, pynn_activation_function function, pynn_slot *x)
{
    return pynn_onnx_layer(op, &pynn_type_activation, &(pynn_activation){function, .a = 1},
                           PYNN_FROM(x));
}

pynn_slot *pynn_onnx_unary(pynn_onnx_op *op, pynn_unary_function function, pynn_slot *x)
{
    return pynn_onnx_layer(op, &pynn_type_elementwise_unary, &(pynn_unary){function}, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_binary(pynn_onnx_op *op, pynn_binary_function function, pynn_slot *x,
                            pynn_slot *y)
{
    return pynn_onnx_layer(op, &pynn_type_elementwise_binary, &(pynn_binary){function},
                           PYNN_FROM(x, y));
}

pynn_slot *pynn_onnx_add(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y)
{
    return pynn_onnx_binary(op, PYNN_BINARY_ADD, x, y);
}

pynn_slot *pynn_onnx_sub(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y)
{
    return pynn_onnx_binary(op, PYNN_BINARY_SUB, x, y);
}

pynn_slot *pynn_onnx_mul(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y)
{
    return pynn_onnx_binary(op, PYNN_BINARY_MUL, x, y);
}

pynn_slot *pynn_onnx_div(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y)
{
    return pynn_onnx_binary(op, PYNN_BINARY_DIV, x, y);
}

pynn_slot *pynn_onnx_cast(pynn_onnx_op *op, pynn_slot *x, pynn_dtype dtype)
{
    return x == NULL || pynn_onnx_info(op, x)->dtype == dtype
               ? x
               : pynn_onnx_typed_layer(op, &pynn_type_cast, NULL, PYNN_FROM(x), dtype);
}

pynn_slot *pynn_onnx_transpose(pynn_onnx_op *op, pynn_slot *x, pynn_ints order)
{
    return pynn_onnx_layer(op, &pynn_type_transpose, &(pynn_transpose){order}, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_squeeze(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    return pynn_onnx_layer(op, &pynn_type_squeeze, &(pynn_squeeze){PYNN_LIST(axis)}, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_unsqueeze(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    return pynn_onnx_layer(op, &pynn_type_expand_dims, &(pynn_expand_dims){axis}, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_concat(pynn_onnx_op *op, pynn_onnx_sources parts, int32_t axis)
{
    return pynn_onnx_layer(op, &pynn_type_concat, &(pynn_concat){axis}, parts);
}

pynn_slot *pynn_onnx_reshape(pynn_onnx_op *op, pynn_slot *x, pynn_ints shape)
{
    return pynn_onnx_layer(op, &pynn_type_reshape, &(pynn_reshape){shape, .copy_zeros = true},
                           PYNN_FROM(x));
}

pynn_slot *pynn_onnx_shape(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_typed_layer(op, &pynn_type_shape, NULL, PYNN_FROM(x), PYNN_INT64);
}
