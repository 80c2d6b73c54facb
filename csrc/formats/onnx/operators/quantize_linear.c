/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. */
#include "formats/onnx/quantized/blocks.h"

enum { X, SCALE, ZERO_POINT };

/* Blocks have the shape of `x`, but for the axis. */
static void check_blocks(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales s)
{
    pynn_shape expected = pynn_onnx_info(op, x)->shape;
    if (expected.rank == PYNN_UNKNOWN) {
        return;
    }
    if (s.axis < -expected.rank || s.axis >= expected.rank) {
        pynn_onnx_invalid(op, "axis %d is out of range for rank %d", s.axis, expected.rank);
        return;
    }
    int32_t *size = &expected.dims[s.axis + (s.axis < 0 ? expected.rank : 0)];
    *size = *size != PYNN_UNKNOWN ? (int32_t)pynn_divide_up(*size, s.block_size) : *size;
    for (int32_t i = 0; i < 2; i++) {
        const pynn_shape *found = &pynn_onnx_info(op, i == 0 ? s.scale : s.zero_point)->shape;
        pynn_shape both;
        if (!pynn_shape_merge(found, &expected, &both)) {
            pynn_onnx_invalid(op, "input %d has the shape %s, expected %s", SCALE + i,
                              pynn_shape_text(found).text, pynn_shape_text(&expected).text);
        }
    }
}

static pynn_onnx_scales scales_of(pynn_onnx_op *op, const pynn_slot *x)
{
    pynn_onnx_scales s = pynn_onnx_scales_at(op, SCALE, pynn_onnx_int(op, "axis", 1));
    s.block_size = pynn_onnx_int(op, "block_size", 0);
    if (s.block_size < 0) {
        pynn_onnx_invalid(op, "block_size is %d, expected at least 0", s.block_size);
    } else if (pynn_elements(pynn_onnx_info(op, s.scale)) == 1) {
        s.block_size = 0;
    } else if (s.block_size > 0) {
        check_blocks(op, x, s);
    } else if (pynn_onnx_rank(op, s.scale) > 1) {
        pynn_onnx_invalid(op, "without block_size, the scale must be a scalar or a vector");
    }
    return s;
}

/* A type attribute, for which 0 is the same as none. */
static pynn_dtype dtype_or(pynn_onnx_op *op, const char *name, pynn_dtype fallback)
{
    return pynn_onnx_int(op, name, 0) != 0 ? pynn_onnx_dtype(op, name, fallback) : fallback;
}

static pynn_onnx_element result_element(pynn_onnx_op *op, const pynn_slot *zero_point)
{
    int32_t code = pynn_onnx_int(op, "output_dtype", 0);
    if (code != 0 || zero_point == NULL) {
        return pynn_onnx_element_of(code != 0 ? code : ONNX_UINT8);
    }
    pynn_onnx_element stored = pynn_onnx_stored_element(pynn_onnx_input_value(op, ZERO_POINT));
    pynn_dtype dtype = pynn_onnx_info(op, zero_point)->dtype;
    return stored.dtype == dtype ? stored
                                 : (pynn_onnx_element){pynn_dtype_name(dtype), dtype,
                                                       8 * (int32_t)pynn_dtype_size(dtype)};
}

/* As in ONNX Runtime, the division is in float32 unless `precision` asks for another type. */
static void map_quantize(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, X);
    pynn_onnx_scales s = scales_of(op, x);
    pynn_dtype precision = dtype_or(op, "precision", PYNN_FLOAT32);
    if (precision != PYNN_FLOAT32) {
        pynn_slot *scale = pynn_onnx_spread(op, s.scale, x, s, precision);
        x = pynn_onnx_div(op, pynn_onnx_cast(op, x, precision), scale);
        s.scale = NULL;
    }
    pynn_onnx_output(op, 0, pynn_onnx_quantize(op, x, s, result_element(op, s.zero_point)));
}

/* The constant with its quantization, if that is in blocks or the constant is 4-bit. */
static pynn_slot *compact_weights(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_scales s)
{
    if (!pynn_onnx_is_constant(s.scale) || !pynn_onnx_is(op, x, PYNN_4_BIT | PYNN_8_BIT) ||
        (s.zero_point != NULL && !pynn_onnx_is_constant(s.zero_point))) {
        return NULL;
    }
    if (s.block_size > 0) {
        return pynn_onnx_in_blocks(op, x, s, 0);
    }
    pynn_quantization q;
    bool is_matrix = pynn_onnx_is(op, x, PYNN_4_BIT) && pynn_onnx_rank(op, x) == 2;
    return is_matrix && pynn_onnx_quantization_of(op, x, s, &q) ? pynn_onnx_relabel(op, x, q)
                                                                : NULL;
}

static void map_dequantize(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_packed_input(op, X);
    x = x != NULL ? x : pynn_onnx_input(op, X);
    pynn_onnx_scales s = scales_of(op, x);
    pynn_dtype dtype = dtype_or(op, "output_dtype", pynn_onnx_info(op, s.scale)->dtype);
    pynn_slot *weights = pynn_onnx_is_constant(x) ? compact_weights(op, x, s) : NULL;
    pynn_onnx_output(
        op, 0,
        weights != NULL
            ? pynn_onnx_typed_layer(op, &pynn_type_dequantize, NULL, PYNN_FROM(weights), dtype)
            : pynn_onnx_dequantize(op, pynn_onnx_in_bytes(op, x), s, dtype));
}

static void map_dynamic_quantize(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_dynamic_quantize, NULL);
}

const pynn_onnx_mapping pynn_onnx_quantize_linear_operators[] = {
    {"DequantizeLinear", map_dequantize, 2, 3, .attributes = "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", map_dynamic_quantize, 1, 1, .attributes = ""},
    {"QuantizeLinear", map_quantize, 2, 3,
     .attributes = "axis block_size output_dtype precision saturate"},
    {"com.microsoft.DequantizeLinear", map_dequantize, 2, 3, .attributes = "axis"},
    {"com.microsoft.QuantizeLinear", map_quantize, 2, 3, .attributes = "axis"},
    {0},
};
