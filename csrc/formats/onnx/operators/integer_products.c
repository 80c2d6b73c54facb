/* The operators of dynamic quantization, which multiply integers and give sums or floats. */
#include "formats/onnx/operators/attention.h"
#include "formats/onnx/operators/recurrent.h"
#include "formats/onnx/quantized/products.h"
#include "layers/conversion/quantize.h"
#include "tensor/elements.h"

enum { NONE = -1 };

static pynn_onnx_operand operand_at(pynn_onnx_op *op, int32_t values, int32_t scale,
                                    int32_t zero_point)
{
    pynn_onnx_operand x = {pynn_onnx_input(op, values)};
    x.scale = pynn_onnx_input(op, scale);
    x.zero_point = pynn_onnx_input(op, zero_point);
    return x;
}

static void map_sums(pynn_onnx_op *op)
{
    pynn_onnx_operand a = operand_at(op, 0, NONE, 2);
    pynn_onnx_operand b = operand_at(op, 1, NONE, 3);
    pynn_onnx_output(op, 0, pynn_onnx_integer_sums(op, op->mapping->variant, a, b));
}

/* In the type of the weights' scale, with the node's input `bias` added. */
static pynn_slot *real_product(pynn_onnx_op *op, pynn_onnx_product_kind kind, pynn_onnx_operand a,
                               pynn_onnx_operand b, int32_t bias)
{
    pynn_slot *y = pynn_onnx_cast_like(op, pynn_onnx_scaled_sums(op, kind, a, b), b.scale);
    return pynn_onnx_has_input(op, bias) ? pynn_onnx_add(op, y, pynn_onnx_input(op, bias)) : y;
}

static void map_to_float(pynn_onnx_op *op)
{
    pynn_onnx_operand a = operand_at(op, 0, 2, 4);
    pynn_onnx_operand b = operand_at(op, 1, 3, 5);
    pynn_onnx_output(op, 0, real_product(op, op->mapping->variant, a, b, 6));
}

static void map_dynamic_matmul(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_cast(op, pynn_onnx_input(op, 0), PYNN_FLOAT32);
    pynn_slot *values = pynn_onnx_layer(op, &pynn_type_dynamic_quantize, NULL, PYNN_FROM(x));
    pynn_onnx_operand a = {values, pynn_onnx_sibling(values, PYNN_DYNAMIC_SCALE),
                           pynn_onnx_sibling(values, PYNN_DYNAMIC_ZERO_POINT)};
    pynn_onnx_output(op, 0, real_product(op, PYNN_ONNX_MATMUL, a, operand_at(op, 1, 2, 3), 4));
}

static void map_attention(pynn_onnx_op *op)
{
    enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHTS_SCALE, MASK, X_ZERO, WEIGHTS_ZERO, PAST };
    pynn_onnx_operand a = operand_at(op, X, X_SCALE, X_ZERO);
    pynn_onnx_operand b = operand_at(op, WEIGHTS, WEIGHTS_SCALE, WEIGHTS_ZERO);
    pynn_slot *packed = real_product(op, PYNN_ONNX_MATMUL, a, b, BIAS);
    pynn_slot *mask = pynn_onnx_input(op, MASK);
    pynn_onnx_attend_packed(op, packed, mask, pynn_onnx_input(op, PAST), NULL);
}

/* ---- DynamicQuantizeLSTM ---- */

/* One direction's part of a constant, as a constant. */
static pynn_slot *part_of(pynn_onnx_op *op, int32_t input, int32_t direction)
{
    const pynn_tensor *whole = pynn_onnx_require_constant(op, input);
    if (whole == NULL || whole->shape.rank == 0 || whole->shape.dims[0] <= direction) {
        pynn_onnx_invalid(op, "input %d has nothing for direction %d", input, direction);
        return NULL;
    }
    pynn_tensor part = {whole->dtype, {whole->shape.rank - 1}};
    for (int32_t axis = 0; axis < part.shape.rank; axis++) {
        part.shape.dims[axis] = whole->shape.dims[axis + 1];
    }
    part.data = (char *)whole->data + direction * pynn_tensor_bytes(&part);
    return pynn_onnx_view_constant(op, &part, pynn_onnx_input_value(op, input)->owner);
}

/* The node's matrices have a column for each gate's unit, and the layers' a row. */
static pynn_slot *lstm_weights(pynn_onnx_op *op, int32_t input, int32_t scale, int32_t direction)
{
    pynn_onnx_scales s = {part_of(op, scale, direction), NULL, 1};
    s.zero_point = part_of(op, scale + 1, direction);
    pynn_slot *real = pynn_onnx_dequantize(op, part_of(op, input, direction), s, PYNN_FLOAT32);
    return pynn_onnx_transpose(op, real, PYNN_LIST(1, 0));
}

/* The input is quantized, as in ONNX Runtime. The state, which that quantizes too, is not. */
static void map_lstm(pynn_onnx_op *op)
{
    enum { WEIGHTS = 1, RECURRENT_WEIGHTS, WEIGHTS_SCALE = 8, RECURRENT_SCALE = 10 };
    pynn_onnx_direction_weights weights[2] = {0};
    for (int32_t i = 0; i < pynn_onnx_directions(op); i++) {
        weights[i].input = lstm_weights(op, WEIGHTS, WEIGHTS_SCALE, i);
        weights[i].state = lstm_weights(op, RECURRENT_WEIGHTS, RECURRENT_SCALE, i);
    }
    const pynn_layer *last = op->network->last_layer;
    pynn_onnx_recur(op, PYNN_LSTM_CELL, weights);
    pynn_onnx_set_arithmetic(op, last, PYNN_ARITHMETIC_ONNX_DYNAMIC);
}

const pynn_onnx_mapping pynn_onnx_integer_products_operators[] = {
    {"ConvInteger", map_sums, 2, 4, PYNN_ONNX_CONV},
    {"MatMulInteger", map_sums, 2, 4, PYNN_ONNX_MATMUL},
    {"com.microsoft.DynamicQuantizeLSTM", map_lstm, 3, 12},
    {"com.microsoft.DynamicQuantizeMatMul", map_dynamic_matmul, 3, 5, .attributes = ""},
    {"com.microsoft.MatMulInteger16", map_sums, 2, 2, PYNN_ONNX_MATMUL, .attributes = ""},
    {"com.microsoft.MatMulIntegerToFloat", map_to_float, 4, 7, PYNN_ONNX_MATMUL, .attributes = ""},
    {"com.microsoft.QAttention", map_attention, 5, 9,
     .attributes = "do_rotary mask_filter_value num_heads past_present_share_buffer scale "
                   "unidirectional"},
    {"pynn.ConvIntegerToFloat", map_to_float, 4, 6, PYNN_ONNX_CONV}, /* of dynamic_groups.c */
    {0},
};
