#include "formats/onnx/quantized/blocks.h"

#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <string.h>

pynn_slot *pynn_onnx_packed_input(pynn_onnx_op *op, int32_t input)
{
    const pynn_onnx_value *value = pynn_onnx_input_value(op, input);
    if (value == NULL || !pynn_onnx_ok(op)) {
        return NULL;
    }
    if (pynn_onnx_stored_element(value).bits != 4) {
        return pynn_onnx_constant(op, input) != NULL ? pynn_onnx_input(op, input) : NULL;
    }
    pynn_onnx_value packed;
    if (!pynn_onnx_check(op, pynn_onnx_load_packed(op->reader, value, &packed))) {
        return NULL;
    }
    return pynn_onnx_view_constant(op, &packed.constant, packed.owner);
}

pynn_slot *pynn_onnx_in_blocks(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales scales,
                               int32_t zero_point)
{
    if (!pynn_onnx_ok(op)) {
        return NULL;
    }
    pynn_blocks blocks = {scales.block_size, scales.scale->tensor, .zero_point = zero_point};
    if (scales.zero_point != NULL) {
        blocks.zero_points = scales.zero_point->tensor;
    }
    pynn_tensor value = x->tensor;
    value.quantization =
        pynn_block_quantization(scales.axis + (scales.axis < 0 ? value.shape.rank : 0), &blocks);
    return pynn_onnx_view_blocks(op, &value, x->layer->buffer, scales.scale, scales.zero_point);
}

static int32_t field_at(const uint8_t *row, size_t index, int32_t bits)
{
    size_t first = index * bits;
    int32_t window = row[first / 8] | row[(first + bits - 1) / 8] << 8;
    return window >> first % 8 & ((1 << bits) - 1);
}

pynn_slot *pynn_onnx_unpack_rows(pynn_onnx_op *op, const pynn_slot *bytes, pynn_shape shape,
                                 int32_t bits)
{
    pynn_tensor value = {bits <= 4 ? PYNN_UINT4 : PYNN_UINT8, shape};
    if (!pynn_onnx_ok(op) || !pynn_onnx_check(op, pynn_tensor_check(&value, op->error))) {
        return NULL;
    }
    size_t length = (size_t)shape.dims[shape.rank - 1];
    size_t rows = (size_t)pynn_shape_product(&shape, 0, shape.rank - 1);
    size_t row_bytes = pynn_divide_up(length * bits, 8);
    if (bytes->tensor.dtype != PYNN_UINT8 ||
        pynn_tensor_bytes(&bytes->tensor) != rows * row_bytes) {
        pynn_onnx_invalid(op, "'%.200s' is %s %s, expected %zu row(s) of %zu uint8", bytes->name,
                          pynn_dtype_name(bytes->tensor.dtype),
                          pynn_shape_text(&bytes->tensor.shape).text, rows, row_bytes);
        return NULL;
    }
    if (bits == 8 || (bits == 4 && length % 2 == 0)) {
        value.data = bytes->tensor.data;
        return pynn_onnx_view_constant(op, &value, bytes->layer->buffer);
    }
    pynn_slot *result = pynn_onnx_new_constant(op, &value);
    if (result == NULL) {
        return NULL;
    }
    const uint8_t *from = bytes->tensor.data;
    uint8_t *to = memset(result->tensor.data, 0, pynn_tensor_bytes(&value));
    for (size_t i = 0; i < rows * length; i++) {
        int32_t field = field_at(from + i / length * row_bytes, i % length, bits);
        to[bits <= 4 ? i / 2 : i] |= (uint8_t)(bits <= 4 ? field << i % 2 * 4 : field);
    }
    return result;
}

pynn_slot *pynn_onnx_in_bytes(pynn_onnx_op *op, pynn_slot *x)
{
    pynn_tensor info = *pynn_onnx_info(op, x);
    if (!pynn_dtype_in(info.dtype, PYNN_4_BIT)) {
        return x;
    }
    info.dtype = pynn_byte_dtype(info.dtype);
    pynn_slot *result = pynn_onnx_new_constant(op, &info);
    int32_t count = result != NULL ? pynn_elements(&info) : 0;
    for (int32_t i = 0; i < count; i++) {
        pynn_store_integer(&result->tensor, i, pynn_load_integer(&x->tensor, i));
    }
    return result;
}
