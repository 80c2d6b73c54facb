#include "formats/onnx/quantized/scales.h"

#include "layers/conversion/quantize.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <math.h>

/* No quantized type is uint16. It is held as int16, with its top bit flipped. */
enum { UINT16_OFFSET = INT16_MIN };

pynn_onnx_scales pynn_onnx_scales_at(pynn_onnx_op *op, int32_t first, int32_t axis)
{
    pynn_slot *scale = pynn_onnx_input(op, first);
    return (pynn_onnx_scales){scale, pynn_onnx_input(op, first + 1), axis};
}

/* ---- Constants and labels ---- */

pynn_slot *pynn_onnx_view_constant(pynn_onnx_op *op, const pynn_tensor *value, pynn_buffer *owner)
{
    pynn_slot *slot = NULL;
    size_t copied = (size_t)pynn_max(value->quantization.count, 0) * 2 * sizeof(float);
    if (pynn_onnx_ok(op) && pynn_onnx_check(op, pynn_onnx_expand(op->reader, copied))) {
        pynn_onnx_check(op, pynn_network_add_constant(op->network, op->node->name, value, owner,
                                                      &slot, op->error));
    }
    return pynn_onnx_ok(op) ? slot : NULL;
}

pynn_slot *pynn_onnx_view_blocks(pynn_onnx_op *op, const pynn_tensor *value, pynn_buffer *owner,
                                 const pynn_slot *scales, const pynn_slot *zero_points)
{
    pynn_tensor plain = {value->dtype, value->shape, .data = value->data};
    pynn_slot *slot = pynn_onnx_view_constant(op, &plain, owner);
    if (slot != NULL) {
        slot->layer->block_buffers[0] = pynn_buffer_retain(scales->layer->buffer);
        slot->layer->block_buffers[1] =
            pynn_buffer_retain(zero_points != NULL ? zero_points->layer->buffer : NULL);
    }
    return pynn_onnx_declare(op, slot, value->dtype, value->quantization);
}

pynn_slot *pynn_onnx_relabel(pynn_onnx_op *op, pynn_slot *x, pynn_quantization quantization)
{
    pynn_tensor info = *pynn_onnx_info(op, x);
    info.quantization = quantization;
    if (pynn_onnx_is_constant(x)) {
        return pynn_onnx_view_constant(op, &info, x->layer->buffer);
    }
    pynn_slot *copy = pynn_onnx_layer(op, &pynn_type_mem_copy, NULL, PYNN_FROM(x));
    return pynn_onnx_declare(op, copy, info.dtype, quantization);
}

void pynn_onnx_set_arithmetic(pynn_onnx_op *op, const pynn_layer *last, pynn_arithmetic arithmetic)
{
    for (pynn_layer *layer = op->network->last_layer; layer != last; layer = layer->previous) {
        pynn_arithmetic *member = pynn_arithmetic_member(layer->node.type, layer->node.descriptor);
        if (member != NULL && layer->node.type->traits.linear) {
            *member = arithmetic;
        }
    }
}

/* ---- Scales that are constants ---- */

static int32_t count_of(pynn_onnx_op *op, const pynn_slot *values)
{
    return values != NULL ? pynn_elements(pynn_onnx_info(op, values)) : 1;
}

/* The axis counted from the start, if `count` values suit it. */
static int32_t axis_for(pynn_onnx_op *op, const pynn_shape *shape, int32_t axis, int32_t count)
{
    if (axis < -shape->rank || axis >= shape->rank) {
        pynn_onnx_invalid(op, "axis %d is out of range for rank %d", axis, shape->rank);
        return 0;
    }
    axis += axis < 0 ? shape->rank : 0;
    if (pynn_dims_differ(count, shape->dims[axis])) {
        pynn_onnx_invalid(op, "it has %d scales or zero points for axis %d of the shape %s", count,
                          axis, pynn_shape_text(shape).text);
    }
    return axis;
}

static bool read_constants(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales s,
                           pynn_quantization *q)
{
    if (s.block_size > 0 || (s.scale != NULL && !pynn_onnx_is_constant(s.scale)) ||
        (s.zero_point != NULL && !pynn_onnx_is_constant(s.zero_point))) {
        return false;
    }
    int32_t counts[] = {count_of(op, s.scale), count_of(op, s.zero_point)};
    *q = (pynn_quantization){(int32_t)pynn_max(counts[0], counts[1])};
    if (counts[0] == 0 || counts[1] == 0 || (q->count > 1 && !pynn_onnx_is_constant(x))) {
        return false;
    }
    for (int32_t i = 0; i < 2; i++) {
        q->axis = counts[i] > 1 ? axis_for(op, &x->tensor.shape, s.axis, counts[i]) : q->axis;
    }
    if (pynn_onnx_ok(op)) {
        pynn_onnx_check(op, pynn_onnx_expand(op->reader, (size_t)q->count * 2 * sizeof(float)));
    }
    float *scales = pynn_onnx_alloc(op, q->count, sizeof *scales);
    int32_t *zero_points = pynn_onnx_alloc(op, q->count, sizeof *zero_points);
    bool usable = zero_points != NULL;
    for (int32_t i = 0; usable && i < q->count; i++) {
        scales[i] = s.scale != NULL ? (float)pynn_load_real(&s.scale->tensor, i % counts[0]) : 1;
        if (s.zero_point != NULL) {
            zero_points[i] = (int32_t)pynn_load_integer(&s.zero_point->tensor, i % counts[1]);
        }
        usable = isfinite(scales[i]) && scales[i] >= 0;
    }
    q->scales = scales;
    q->zero_points = zero_points;
    return usable;
}

static void check_types(pynn_onnx_op *op, pynn_onnx_scales s, pynn_dtype stored)
{
    stored = pynn_dtype_in(stored, PYNN_4_BIT) ? pynn_byte_dtype(stored) : stored;
    pynn_dtype found = s.zero_point != NULL ? pynn_onnx_info(op, s.zero_point)->dtype : stored;
    if (stored != PYNN_DTYPE_UNKNOWN && !pynn_dtype_in(stored, PYNN_INTEGERS)) {
        pynn_onnx_invalid(op, "the quantized type is %s, expected integers",
                          pynn_dtype_name(stored));
    } else if (found != stored && found != PYNN_DTYPE_UNKNOWN && stored != PYNN_DTYPE_UNKNOWN) {
        pynn_onnx_invalid(op, "a zero point is %s, expected %s", pynn_dtype_name(found),
                          pynn_dtype_name(stored));
    }
}

bool pynn_onnx_quantization_of(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales scales,
                               pynn_quantization *quantization)
{
    pynn_dtype dtype = pynn_onnx_info(op, x)->dtype;
    check_types(op, scales, dtype);
    return dtype != PYNN_DTYPE_UNKNOWN && pynn_onnx_ok(op) &&
           read_constants(op, x, scales, quantization);
}

/* ---- Any scales ---- */

pynn_slot *pynn_onnx_column(pynn_onnx_op *op, pynn_slot *values, int32_t trailing)
{
    static const int32_t shape[PYNN_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    return pynn_onnx_reshape(
        op, values, (pynn_ints){(int32_t)pynn_clamp(trailing + 1, 1, PYNN_MAX_RANK), shape});
}

pynn_slot *pynn_onnx_spread(pynn_onnx_op *op, pynn_slot *values, pynn_slot *x,
                            pynn_onnx_scales scales, pynn_dtype dtype)
{
    int32_t count = count_of(op, values);
    int32_t rank = pynn_onnx_rank(op, values);
    values = pynn_onnx_cast(op, values, dtype);
    if (count == 1) {
        return rank == 0 ? values : pynn_onnx_reshape(op, values, (pynn_ints){0});
    }
    if (scales.block_size > 0) {
        pynn_slot *indices = pynn_onnx_count_to(op, pynn_onnx_size(op, x, scales.axis));
        indices = pynn_onnx_with(op, PYNN_BINARY_DIV, indices, scales.block_size);
        return pynn_onnx_gather(op, values, indices, scales.axis);
    }
    pynn_shape shape = pynn_onnx_info(op, x)->shape;
    if (count == PYNN_UNKNOWN && shape.rank >= 0 && shape.rank <= 1) {
        return values;
    }
    if (shape.rank == PYNN_UNKNOWN && scales.axis < 0) {
        return pynn_onnx_column(op, values, -(scales.axis + 1));
    }
    shape.rank = pynn_onnx_require_rank(op, x);
    return pynn_onnx_column(op, values, shape.rank - 1 - axis_for(op, &shape, scales.axis, count));
}

/* ---- uint16 ---- */

static pynn_slot *flip_top_bit(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_with(op, PYNN_BINARY_BITWISE_XOR, x, UINT16_OFFSET);
}

static pynn_slot *to_uint16(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_cast(op, flip_top_bit(op, x), PYNN_UINT16);
}

/* The inverse, which adds no layers after to_uint16. */
static pynn_slot *from_uint16(pynn_onnx_op *op, pynn_slot *x)
{
    const pynn_layer *flip =
        x->layer->node.type == &pynn_type_cast ? x->layer->inputs[0].source->layer : NULL;
    if (flip != NULL && flip->node.type == &pynn_type_elementwise_binary &&
        ((const pynn_binary *)flip->node.descriptor)->function == PYNN_BINARY_BITWISE_XOR) {
        const pynn_tensor *mask = flip->node.inputs[1];
        if (mask->dtype == PYNN_INT16 && mask->data != NULL && mask->shape.rank == 0 &&
            pynn_load_integer(mask, 0) == UINT16_OFFSET) {
            return flip->inputs[0].source;
        }
    }
    return flip_top_bit(op, pynn_onnx_cast(op, x, PYNN_INT16));
}

/* ---- Dequantizing ---- */

pynn_slot *pynn_onnx_dequantize(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_scales scales,
                                pynn_dtype dtype)
{
    pynn_quantization q;
    pynn_dtype stored = pynn_onnx_info(op, x)->dtype;
    bool is_constant = pynn_onnx_is_constant(x);
    pynn_dtypes direct = PYNN_QUANTIZED | PYNN_DTYPE(is_constant ? PYNN_INT32 : PYNN_UINT16);
    if (pynn_onnx_quantization_of(op, x, scales, &q) && pynn_dtype_in(stored, direct) &&
        (is_constant || q.scales[0] > 0)) {
        int32_t zero_point = q.zero_points[0];
        if (stored == PYNN_UINT16) {
            x = from_uint16(op, x);
            zero_point += UINT16_OFFSET;
            q.zero_points = &zero_point;
        }
        return pynn_onnx_typed_layer(op, &pynn_type_dequantize, NULL,
                                     PYNN_FROM(pynn_onnx_relabel(op, x, q)), dtype);
    }
    pynn_slot *y = pynn_onnx_cast(op, x, PYNN_FLOAT32);
    if (scales.zero_point != NULL) {
        y = pynn_onnx_sub(op, y, pynn_onnx_spread(op, scales.zero_point, x, scales, PYNN_FLOAT32));
    }
    y = pynn_onnx_mul(op, y, pynn_onnx_spread(op, scales.scale, x, scales, PYNN_FLOAT32));
    return pynn_onnx_cast(op, y, dtype);
}

/* ---- Quantizing ---- */

static pynn_range range_of(pynn_onnx_element element)
{
    int64_t low = pynn_dtype_range(element.dtype).low < 0 ? -(1 << (element.bits - 1)) : 0;
    return (pynn_range){low, low + (1 << element.bits) - 1};
}

/* Frameworks that train with quantization export float weights, and a QuantizeLinear for each. */
static pynn_slot *quantize_constant(pynn_onnx_op *op, const pynn_tensor *x, pynn_quantization q,
                                    pynn_onnx_element element)
{
    pynn_slot *result = pynn_onnx_new_constant(op, &(pynn_tensor){element.dtype, x->shape});
    pynn_tensor encoding = {element.dtype, x->shape, q};
    pynn_range range = range_of(element);
    int32_t count = result != NULL ? pynn_elements(x) : 0;
    for (int32_t i = 0; i < count; i++) {
        int64_t stored = pynn_quantize_to_even(&encoding, pynn_quantized_index(&encoding, i),
                                               pynn_load_real(x, i));
        pynn_store_integer(&result->tensor, i, pynn_clamp(stored, range.low, range.high));
    }
    return result;
}

static pynn_slot *quantize_whole(pynn_onnx_op *op, pynn_slot *x, float scale, int32_t zero_point,
                                 pynn_onnx_element element)
{
    if (element.bits < 8) {
        pynn_range range = range_of(element);
        pynn_activation clamp = {PYNN_ACTIVATION_BOUNDED_RELU,
                                 scale * (float)(range.high - zero_point),
                                 scale * (float)(range.low - zero_point)};
        x = pynn_onnx_layer(op, &pynn_type_activation, &clamp, PYNN_FROM(x));
    }
    bool flips = element.dtype == PYNN_UINT16;
    zero_point += flips ? UINT16_OFFSET : 0;
    pynn_quantize_descriptor d = {PYNN_ARITHMETIC_ONNX};
    pynn_slot *y = pynn_onnx_declare(op, pynn_onnx_layer(op, &pynn_type_quantize, &d, PYNN_FROM(x)),
                                     flips ? PYNN_INT16 : element.dtype,
                                     (pynn_quantization){1, 0, &scale, &zero_point});
    y = pynn_onnx_relabel(op, y, (pynn_quantization){0});
    return flips ? to_uint16(op, y) : y;
}

pynn_slot *pynn_onnx_quantize(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_scales scales,
                              pynn_onnx_element element)
{
    check_types(op, scales, element.dtype);
    if (!pynn_dtype_in(element.dtype, PYNN_QUANTIZED | PYNN_DTYPE(PYNN_UINT16))) {
        pynn_onnx_refuse(op, "it quantizes to %s", element.name);
    }
    x = pynn_onnx_is(op, x, PYNN_FLOATS) ? x : pynn_onnx_cast(op, x, PYNN_FLOAT32);
    pynn_quantization q;
    if (pynn_onnx_ok(op) && read_constants(op, x, scales, &q)) {
        if (pynn_onnx_is_constant(x)) {
            return quantize_constant(op, &x->tensor, q, element);
        }
        if (q.scales[0] > 0) {
            return quantize_whole(op, x, q.scales[0], q.zero_points[0], element);
        }
    }
    pynn_slot *y = pynn_onnx_cast(op, x, PYNN_FLOAT32);
    if (scales.scale != NULL) {
        y = pynn_onnx_div(op, y, pynn_onnx_spread(op, scales.scale, x, scales, PYNN_FLOAT32));
    }
    if (scales.zero_point != NULL) {
        y = pynn_onnx_unary(op, PYNN_UNARY_ROUND, y);
        y = pynn_onnx_add(op, y, pynn_onnx_spread(op, scales.zero_point, x, scales, PYNN_FLOAT32));
    }
    return pynn_onnx_ok(op) ? quantize_whole(op, y, 1, 0, element) : NULL;
}
