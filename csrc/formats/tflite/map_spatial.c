/* Convolutions, matrix products, pooling, resizing and normalization. */
#include "formats/tflite/mappers.h"
#include "layers/elementwise/activation.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/matrix/weighted_sum.h"
#include "layers/normalization/normalization.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"

/* The type of an int16 layer's bias decides how its sums are rounded, and the layer takes one
 * without a bias for int64. So where the option says int32, it gets a bias of zeros. */
static pynn_status apply_bias_type(pynn_tflite_operator *op, int32_t field, pynn_layer *layer)
{
    int32_t type = pynn_fb_int8(op->options, field, TYPE_FLOAT32);
    const pynn_slot *data = layer->inputs[0].source;
    const pynn_slot *weights = layer->inputs[PYNN_WEIGHTS].source;
    const pynn_slot *bias = layer->inputs[PYNN_BIAS].source;
    if (type == TYPE_FLOAT32 || data == NULL || data->declared.dtype != PYNN_INT16) {
        return PYNN_OK;
    }
    pynn_dtype wanted = type == TYPE_INT32 ? PYNN_INT32 : PYNN_INT64;
    if ((type != TYPE_INT32 && type != TYPE_INT64) ||
        (bias != NULL && bias->declared.dtype != wanted)) {
        return pynn_tflite_invalid(
            op, "its quantized_bias_type must be int32 or int64, as its bias is");
    }
    if (bias != NULL || weights == NULL || wanted == PYNN_INT64) {
        return PYNN_OK;
    }
    pynn_tensor stored;
    PYNN_TRY(pynn_tflite_describe(op->graph, op->inputs.values[PYNN_WEIGHTS],
                                  PYNN_TFLITE_STORED_SHAPE, &stored));
    pynn_tensor zeros = {PYNN_INT32, {1, {stored.shape.rank > 0 ? stored.shape.dims[0] : 0}}};
    PYNN_TRY(pynn_tflite_expand(op->graph->reader, pynn_tensor_bytes(&zeros)));
    zeros.data = pynn_region_alloc(op->region, pynn_tensor_bytes(&zeros), 1, op->error);
    PYNN_TRY_POINTER(zeros.data, op->error);
    pynn_slot *slot;
    PYNN_TRY(pynn_network_add_constant(op->graph->network, "bias", &zeros, NULL, &slot, op->error));
    return pynn_layer_connect(layer, PYNN_BIAS, slot, op->error);
}

/* A depthwise layer's multiplier comes from the shapes, as files state it wrongly. */
pynn_status pynn_tflite_map_convolution(pynn_tflite_operator *op)
{
    bool depthwise = op->mapping->options == DEPTHWISE_OPTIONS;
    pynn_convolution convolution = {0};
    PYNN_TRY(pynn_tflite_take_options(op, &convolution));
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, &convolution, NULL, op->inputs.count, &layer));
    if (!depthwise) {
        PYNN_TRY(apply_bias_type(op, CONV_BIAS_TYPE, layer));
    }
    return pynn_tflite_write_result(op, &layer->outputs[0]);
}

pynn_status pynn_tflite_map_convolution3d(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_convolution3d){0});
}

pynn_status pynn_tflite_map_transpose_convolution(pynn_tflite_operator *op)
{
    enum { OUTPUT_SHAPE };
    pynn_transpose_convolution convolution = {.dilation = {1, 1, 1}};
    PYNN_TRY(pynn_tflite_take_options(op, &convolution));
    PYNN_TRY(pynn_tflite_absorb_list(op, OUTPUT_SHAPE, &convolution.output_shape));
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, &convolution, op->mapping->order.values, op->mapping->order.count,
                              &layer));
    if (op->mapping->options == TRANSPOSE_CONV_OPTIONS) {
        PYNN_TRY(apply_bias_type(op, TRANSPOSE_CONV_BIAS_TYPE, layer));
    }
    return pynn_tflite_write_result(op, &layer->outputs[0]);
}

/* Why a FULLY_CONNECTED cannot run, or NULL. */
static const char *refuse_product(const pynn_tflite_operator *op, bool tanh)
{
    if (pynn_fb_bool(op->options, FULLY_CONNECTED_SHUFFLED, false)) {
        return "its weights are shuffled for one CPU kernel; convert the model without that";
    }
    if (pynn_fb_payload(op->options, FULLY_CONNECTED_QUANT_SPEC, 1).count > 0) {
        return "it has a quant_spec, which prescribes other arithmetic; quantize the model without "
               "one";
    }
    if (tanh && pynn_tflite_operand_type(op, 0) != TYPE_FLOAT32) {
        return "its fused activation is TANH, which LiteRT applies only to float32";
    }
    return NULL;
}

pynn_status pynn_tflite_map_fully_connected(pynn_tflite_operator *op)
{
    bool tanh = pynn_fb_int8(op->options, FULLY_CONNECTED_ACTIVATION, FUSED_NONE) == FUSED_TANH;
    const char *refusal = refuse_product(op, tanh);
    if (refusal != NULL) {
        return pynn_tflite_emit_missing(op, refusal);
    }
    bool keep_dims = pynn_fb_bool(op->options, FULLY_CONNECTED_KEEP_DIMS, false);
    pynn_fully_connected product = {
        .transpose_weights = true,
        .batch = keep_dims ? PYNN_BATCH_KEEP_DIMS : PYNN_BATCH_FLATTEN,
    };
    PYNN_TRY(pynn_tflite_take_options(op, &product));
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, &product, NULL, op->inputs.count, &layer));
    PYNN_TRY(apply_bias_type(op, FULLY_CONNECTED_BIAS_TYPE, layer));
    pynn_slot *result = &layer->outputs[0];
    if (tanh) {
        pynn_activation activation = {PYNN_ACTIVATION_TANH, .a = 1};
        PYNN_TRY(pynn_tflite_apply(op, &pynn_type_activation, &activation, &result, 1));
    }
    return pynn_tflite_write_result(op, result);
}

pynn_status pynn_tflite_map_batch_matmul(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(
        op, &(pynn_batch_matmul){.layout_x = PYNN_NCHW, .layout_y = PYNN_NCHW});
}

pynn_status pynn_tflite_map_pooling(pynn_tflite_operator *op)
{
    pynn_pooling pooling = {(pynn_pool_kind)op->mapping->variant};
    PYNN_TRY(pynn_tflite_take_options(op, &pooling));
    /* The layer would take this for global pooling. */
    if (pooling.stride[0] == 0 || pooling.stride[1] == 0) {
        return pynn_tflite_invalid(op, "it has a stride of 0");
    }
    return pynn_tflite_emit(op, &pooling);
}

pynn_status pynn_tflite_map_resize(pynn_tflite_operator *op)
{
    bool bilinear = op->mapping->options == RESIZE_BILINEAR_OPTIONS;
    pynn_resize resize = {
        .method = bilinear ? PYNN_RESIZE_BILINEAR : PYNN_RESIZE_NEAREST,
        .arithmetic = PYNN_RESIZE_TFLITE,
    };
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_RESIZE_SIZE, 2, resize.size));
    return pynn_tflite_emit_with_options(op, &resize);
}

pynn_status pynn_tflite_map_l2_normalization(pynn_tflite_operator *op)
{
    if (pynn_fb_int8(op->options, L2_NORM_ACTIVATION, FUSED_NONE) != FUSED_NONE) {
        return pynn_tflite_invalid(op, "it cannot have a fused activation");
    }
    pynn_l2_normalization normalization =
        *(const pynn_l2_normalization *)op->mapping->type->defaults;
    normalization.bound = PYNN_L2_BOUND_NORM;
    return pynn_tflite_emit(op, &normalization);
}

pynn_status pynn_tflite_map_local_response(pynn_tflite_operator *op)
{
    int64_t radius = pynn_tflite_option(op, LOCAL_RESPONSE_RADIUS);
    pynn_normalization normalization = {
        .size = (int32_t)pynn_clamp(2 * radius + 1, -1, INT32_MAX),
    };
    return pynn_tflite_emit_with_options(op, &normalization);
}
