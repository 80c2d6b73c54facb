#include "layers/matrix/weighted_sum.h"

#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/list.h"
#include "layers/matrix/dynamic_range.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <math.h>

const pynn_input pynn_weighted_inputs[] = {{"input"}, {"weights"}, {"bias", PYNN_OPTIONAL}, {0}};

static pynn_status check_quantization(const pynn_node *node, int32_t channel_axis,
                                      pynn_error *error)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_tensor_blocks(data) != NULL ||
        (pynn_tensor_blocks(weights) != NULL && !pynn_dtype_in(data->dtype, PYNN_FLOATS))) {
        return pynn_node_unsupported(node, error,
                                     "only the weights may be quantized in blocks, and the input "
                                     "must then be float, not %s",
                                     pynn_dtype_name(data->dtype));
    }
    if (data->quantization.count > 1 || output->quantization.count > 1) {
        return pynn_node_unsupported(node, error,
                                     "only weights and bias may have a scale per axis");
    }
    if (weights->quantization.count > 1 && weights->quantization.axis != channel_axis) {
        return pynn_node_unsupported(node, error,
                                     "the weights have a scale per index of axis %d, expected the "
                                     "output channels on axis %d",
                                     weights->quantization.axis, channel_axis);
    }
    /* Converters give a channel whose weights are all zero the scale 0. */
    for (int32_t i = 0; i < weights->quantization.count; i++) {
        if (!(pynn_scale(weights, i) >= 0 && isfinite(pynn_scale(weights, i)))) {
            return pynn_node_invalid(node, error, "a scale of the weights is %g",
                                     pynn_scale(weights, i));
        }
    }
    PYNN_TRY(pynn_expect_scales(node, data, error));
    return pynn_expect_scales(node, output, error);
}

pynn_status pynn_weighted_check_types(const pynn_node *node, pynn_error *error)
{
    pynn_dtype dtype = node->inputs[PYNN_DATA]->dtype;
    pynn_dtypes weights = PYNN_8_BIT;
    pynn_dtypes bias = PYNN_DTYPE(PYNN_INT32);
    pynn_dtypes output = PYNN_QUANTIZED | PYNN_DTYPE(PYNN_INT32);
    if (pynn_dtype_in(dtype, PYNN_FLOATS)) {
        weights = PYNN_FLOATS | PYNN_QUANTIZED;
        bias = PYNN_FLOATS;
        output = PYNN_FLOATS;
    } else if (dtype == PYNN_INT16) {
        weights = PYNN_QUANTIZED;
        bias = PYNN_INDICES;
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_WEIGHTS, weights | PYNN_4_BIT, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_BIAS, bias, error));
    return pynn_expect_output_dtype(node, 0, output, error);
}

pynn_status pynn_weighted_check(const pynn_node *node, int32_t channel_axis, pynn_error *error)
{
    PYNN_TRY(pynn_weighted_check_types(node, error));
    int32_t channels = node->inputs[PYNN_WEIGHTS]->shape.dims[channel_axis];
    PYNN_TRY(pynn_expect_elements(node, PYNN_BIAS, channels, error));
    return check_quantization(node, channel_axis, error);
}

pynn_scaling pynn_weighted_scaling(const pynn_node *node, int32_t channel, bool float_product)
{
    float data = pynn_scale(node->inputs[PYNN_DATA], 0);
    float weights = pynn_scale(node->inputs[PYNN_WEIGHTS], channel);
    float output = pynn_scale(node->outputs[0], 0);
    pynn_arithmetic arithmetic = pynn_arithmetic_of(node);
    if (pynn_is_onnx(arithmetic)) {
        return pynn_scaling_from(PYNN_BY_FLOAT32, data * weights / output);
    }
    if (arithmetic == PYNN_ARITHMETIC_LITERT_2 && node->type == &pynn_type_fully_connected) {
        return pynn_scaling_from(PYNN_BY_FLOAT64, (double)data * weights / output);
    }
    double product = float_product ? data * weights : (double)data * weights;
    return pynn_scaling_from(pynn_weighted_is_wide(node) ? PYNN_BY_WIDE_POINT : PYNN_BY_FIXED_POINT,
                             product / output);
}

bool pynn_weighted_quantizes_data(const pynn_node *node)
{
    return node->input_count > PYNN_BIAS &&
           pynn_arithmetic_of(node) == PYNN_ARITHMETIC_ONNX_DYNAMIC &&
           pynn_dtype_in(node->inputs[PYNN_DATA]->dtype, PYNN_FLOATS) &&
           pynn_dtype_in(node->inputs[PYNN_WEIGHTS]->dtype, PYNN_8_BIT) &&
           !pynn_is_compact(node->inputs[PYNN_WEIGHTS]);
}

bool pynn_weighted_is_wide(const pynn_node *node)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    return node->inputs[PYNN_DATA]->dtype == PYNN_INT16 &&
           (bias == NULL || bias->dtype == PYNN_INT64 ||
            node->inputs[PYNN_WEIGHTS]->dtype == PYNN_INT16);
}

/* The stored values less their zero points. */
static pynn_status centre(const pynn_tensor *tensor, pynn_context *context, const float **centred,
                          pynn_error *error)
{
    int32_t count = pynn_elements(tensor);
    float *values = pynn_scratch(context, count, sizeof *values, error);
    PYNN_TRY_POINTER(values, error);
    for (int32_t i = 0; i < count; i++) {
        values[i] = (float)(pynn_load_integer(tensor, i) -
                            pynn_zero_point(tensor, pynn_quantized_index(tensor, i)));
    }
    *centred = values;
    return PYNN_OK;
}

/* The same of float data, by its own range. */
static pynn_status centre_dynamically(const pynn_tensor *data, pynn_context *context,
                                      pynn_weighted_sum *sum, pynn_error *error)
{
    float *values;
    PYNN_TRY(pynn_reals_copy(data, context->scratch, &values, error));
    int32_t count = pynn_elements(data);
    pynn_onnx_steps steps = pynn_onnx_steps_of_values(values, count);
    for (int32_t i = 0; i < count; i++) {
        values[i] = (float)(pynn_onnx_step_of(steps, values[i]) - steps.zero_point);
    }
    sum->data = values;
    sum->data_scale = steps.scale;
    return PYNN_OK;
}

pynn_status pynn_weighted_begin(const pynn_node *node, int32_t channels, pynn_clamp_kind activation,
                                bool float_product, pynn_context *context, pynn_weighted_sum *sum,
                                pynn_error *error)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    *sum = (pynn_weighted_sum){.node = node, .bounds = pynn_clamp_bounds(activation)};
    if (pynn_weighted_quantizes_data(node)) {
        sum->is_integer = true;
        PYNN_TRY(centre_dynamically(data, context, sum, error));
        return centre(weights, context, &sum->weights, error);
    }
    if (pynn_dtype_in(data->dtype, PYNN_FLOATS)) {
        PYNN_TRY(pynn_reals_view(data, context->scratch, &sum->data, error));
        return pynn_reals_view(weights, context->scratch, &sum->weights, error);
    }
    sum->is_integer = true;
    sum->is_wide = pynn_weighted_is_wide(node);
    PYNN_TRY(centre(data, context, &sum->data, error));
    PYNN_TRY(centre(weights, context, &sum->weights, error));
    sum->range = pynn_clamp_range(activation, node->outputs[0]);
    if (pynn_weighted_keeps_sums(node)) {
        return PYNN_OK;
    }
    pynn_scaling *scalings = pynn_scratch(context, channels, sizeof *scalings, error);
    PYNN_TRY_POINTER(scalings, error);
    for (int32_t channel = 0; channel < channels; channel++) {
        scalings[channel] = pynn_weighted_scaling(node, channel, float_product);
    }
    sum->scalings = scalings;
    return PYNN_OK;
}

void pynn_weighted_add(const pynn_weighted_sum *sum, pynn_accumulator *accumulator, int32_t count,
                       int32_t data, int32_t data_step, int32_t weight, int32_t weight_step)
{
    if (!sum->is_integer) {
        double total = accumulator->real;
        for (int32_t i = 0; i < count; i++) {
            total +=
                (double)sum->data[data + i * data_step] * sum->weights[weight + i * weight_step];
        }
        accumulator->real = total;
        return;
    }
    uint64_t total = (uint64_t)accumulator->integer;
    for (int32_t i = 0; i < count; i++) {
        total += (uint64_t)((int64_t)sum->data[data + i * data_step] *
                            (int64_t)sum->weights[weight + i * weight_step]);
    }
    accumulator->integer = (int64_t)total;
}

void pynn_weighted_store(const pynn_weighted_sum *sum, pynn_accumulator accumulator,
                         int32_t channel, int32_t index)
{
    const pynn_tensor *bias = sum->node->inputs[PYNN_BIAS];
    const pynn_tensor *output = sum->node->outputs[0];
    if (pynn_dtype_in(output->dtype, PYNN_FLOATS)) {
        double total = accumulator.real;
        if (sum->is_integer) {
            total = (float)(int32_t)accumulator.integer *
                    (sum->data_scale * pynn_scale(sum->node->inputs[PYNN_WEIGHTS], channel));
        }
        total += bias != NULL ? pynn_load_real(bias, channel) : 0;
        pynn_store_real(output, index, pynn_clamp_real(total, sum->bounds));
        return;
    }
    uint64_t total = (uint64_t)accumulator.integer;
    total += bias != NULL ? (uint64_t)pynn_load_integer(bias, channel) : 0;
    if (sum->scalings == NULL) {
        pynn_store_integer(output, index,
                           pynn_clamp((int32_t)total, sum->range.low, sum->range.high));
        return;
    }
    int64_t scaled =
        pynn_scale_sum(sum->is_wide ? (int64_t)total : (int32_t)total, &sum->scalings[channel]);
    scaled += pynn_zero_point(output, 0);
    pynn_store_integer(output, index, pynn_clamp(scaled, sum->range.low, sum->range.high));
}
