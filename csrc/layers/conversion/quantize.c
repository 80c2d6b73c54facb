#include "layers/conversion/quantize.h"

#include "layers/common/clamp.h"
#include "layers/common/expect.h"
#include "layers/common/map.h"
#include "layers/matrix/dynamic_range.h"
#include "tensor/dequantize.h"

#include <math.h>

enum { STORED_TYPES = PYNN_QUANTIZED | PYNN_DTYPE(PYNN_INT32) };

static double identity(const pynn_node *node, double x)
{
    (void)node;
    return x;
}

static pynn_status convert(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_map_real(node, identity, context, error);
}

/* ---- Quantize ---- */

static const pynn_field fields[] = {PYNN_ARITHMETIC_FIELD(pynn_quantize_descriptor), {0}};

static pynn_status check_quantize(const pynn_node *node, pynn_error *error)
{
    if (pynn_expect_output_dtype(node, 0, STORED_TYPES, error) != PYNN_OK) {
        return pynn_error_append(error, "; declare its type and quantization");
    }
    PYNN_TRY(pynn_expect_scales(node, node->inputs[0], error));
    return pynn_expect_scales(node, node->outputs[0], error);
}

static int64_t requantize(const void *multiplier, int64_t x)
{
    return pynn_rescale_any(x, *(const pynn_multiplier *)multiplier);
}

static pynn_status quantize(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_dtype_in(input->dtype, PYNN_FLOATS) || input->quantization.count > 1 ||
        output->quantization.count > 1 || pynn_is_onnx(pynn_arithmetic_of(node))) {
        return convert(node, context, error);
    }
    pynn_multiplier multiplier = pynn_requantize_multiplier(input, output);
    return pynn_map_centred(node, requantize, &multiplier, context, error);
}

const pynn_layer_type pynn_type_quantize = {
    .name = "Quantize",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS | STORED_TYPES,
    .fields = fields,
    .descriptor_size = sizeof(pynn_quantize_descriptor),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_quantize,
    .run = quantize,
    .traits = {.elementwise = true},
};

/* ---- Dequantize ---- */

static pynn_status check_dequantize(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_FLOATS, error);
}

static pynn_status dequantize(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *output = node->outputs[0];
    if (output->dtype != PYNN_FLOAT32) {
        return convert(node, context, error);
    }
    pynn_load_reals(node->inputs[0], 0, (size_t)pynn_elements(output), output->data);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_dequantize = {
    .name = "Dequantize",
    .flags = PYNN_PER_AXIS | PYNN_COMPACT_WEIGHTS,
    .dtypes = PYNN_FLOATS | STORED_TYPES | PYNN_4_BIT,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .infer_type = pynn_infer_float32,
    .check = check_dequantize,
    .run = dequantize,
    .traits = {.elementwise = true},
};

/* ---- DynamicQuantize ---- */

static pynn_status infer_dynamic(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    outputs[PYNN_DYNAMIC_VALUES] = node->inputs[0]->shape;
    outputs[PYNN_DYNAMIC_SCALE] = outputs[PYNN_DYNAMIC_ZERO_POINT] = (pynn_shape){0};
    return PYNN_OK;
}

static pynn_dtype dynamic_dtype(int32_t output)
{
    return output == PYNN_DYNAMIC_SCALE ? PYNN_FLOAT32 : PYNN_UINT8;
}

static void infer_dynamic_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    info->dtype = dynamic_dtype(output);
}

static pynn_status check_dynamic(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < PYNN_DYNAMIC_OUTPUTS; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(dynamic_dtype(i)), error));
    }
    return PYNN_OK;
}

static pynn_status run_dynamic(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const float *values = node->inputs[0]->data;
    int32_t count = pynn_elements(node->inputs[0]);
    pynn_onnx_steps steps = pynn_onnx_steps_of_values(values, count);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_store_integer(node->outputs[PYNN_DYNAMIC_VALUES], i,
                           pynn_onnx_step_of(steps, values[i]));
    }
    pynn_store_real(node->outputs[PYNN_DYNAMIC_SCALE], 0, steps.scale);
    pynn_store_integer(node->outputs[PYNN_DYNAMIC_ZERO_POINT], 0, steps.zero_point);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_dynamic_quantize = {
    .name = "DynamicQuantize",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .inputs = pynn_one_input,
    .output_count = PYNN_DYNAMIC_OUTPUTS,
    .infer = infer_dynamic,
    .infer_type = infer_dynamic_type,
    .check = check_dynamic,
    .run = run_dynamic,
};

/* ---- FakeQuantization ---- */

static const pynn_field fake_fields[] = {
    PYNN_FIELD(pynn_fake_quantization, min, FLOAT),
    PYNN_FIELD(pynn_fake_quantization, max, FLOAT),
    PYNN_FIELD(pynn_fake_quantization, bits, INT),
    PYNN_FIELD(pynn_fake_quantization, narrow_range, BOOL),
    PYNN_FIELD(pynn_fake_quantization, dequantize, BOOL),
    {0},
};

static const pynn_fake_quantization fake_defaults = {.min = -6, .max = 6, .bits = 8};

static pynn_status check_fake(const pynn_node *node, pynn_error *error)
{
    const pynn_fake_quantization *d = node->descriptor;
    if (!(d->min <= d->max && isfinite(d->max - d->min))) {
        return pynn_node_invalid(
            node, error, "min is %g and max is %g, expected a finite range from min up to max",
            d->min, d->max);
    }
    if (d->bits < 2 || d->bits > 16) {
        return pynn_node_invalid(node, error, "bits is %d, expected 2 to 16", d->bits);
    }
    return pynn_check_same_dtype(node, error);
}

static double fake_quantize(const pynn_node *node, double value)
{
    const pynn_fake_quantization *d = node->descriptor;
    float x = (float)value;
    float low = d->narrow_range ? 1 : 0;
    float high = (float)((1 << d->bits) - 1);
    float scale = (d->max - d->min) / (high - low);
    if (scale == 0) {
        return d->dequantize ? 0 : low;
    }
    if (!d->dequantize) {
        /* Arm NN truncates its zero point. */
        float zero = low + truncf(-d->min * (high - low) / (d->max - d->min));
        return pynn_clamp_real(roundf(x / scale) + zero, (pynn_bounds){low, high});
    }
    /* TFLite moves the range so that it holds 0 exactly. */
    float zero = roundf((float)pynn_clamp_real(low - d->min / scale, (pynn_bounds){low, high}));
    pynn_bounds range = {(low - zero) * scale, (high - zero) * scale};
    float above = (float)pynn_clamp_real(x, range) - range.low;
    return roundf(above * (1 / scale)) * scale + range.low;
}

static pynn_status run_fake(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_map_real(node, fake_quantize, context, error);
}

const pynn_layer_type pynn_type_fake_quantization = {
    .name = "FakeQuantization",
    .dtypes = PYNN_FLOATS,
    .fields = fake_fields,
    .defaults = &fake_defaults,
    .descriptor_size = sizeof(pynn_fake_quantization),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_fake,
    .run = run_fake,
    .traits = {.elementwise = true},
};
