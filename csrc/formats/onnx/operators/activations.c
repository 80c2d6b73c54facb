/* Activation functions. The Activation layer takes floats of up to 32 bits, so for other types the
 * simple ones are spelled out. */
#include "formats/onnx/compose.h"

#include <math.h>

static void map_plain(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, pynn_onnx_activate(op, op->mapping->variant, pynn_onnx_input(op, 0)));
}

static void map_relu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0,
                     pynn_onnx_is(op, x, PYNN_FLOATS)
                         ? pynn_onnx_activate(op, PYNN_ACTIVATION_RELU, x)
                         : pynn_onnx_with(op, PYNN_BINARY_MAXIMUM, x, 0));
}

/* False if the limit is an input that only a layer can apply. */
static bool read_limit(pynn_onnx_op *op, int32_t input, float *limit)
{
    const pynn_tensor *value = pynn_onnx_constant(op, input);
    if (value != NULL && pynn_dtype_in(value->dtype, PYNN_FLOATS) && pynn_elements(value) == 1) {
        *limit = (float)pynn_load_real(value, 0);
        return !isnan(*limit);
    }
    return !pynn_onnx_has_input(op, input);
}

static void map_clip(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    float low = pynn_onnx_float(op, "min", -INFINITY);
    float high = pynn_onnx_float(op, "max", INFINITY);
    if (read_limit(op, 1, &low) && read_limit(op, 2, &high)) {
        pynn_onnx_output(op, 0, pynn_onnx_clamp(op, x, low, high));
        return;
    }
    for (int32_t i = 1; i <= 2; i++) {
        if (pynn_onnx_has_input(op, i)) {
            pynn_slot *limit = pynn_onnx_reshape(op, pynn_onnx_input(op, i), (pynn_ints){0});
            x = pynn_onnx_binary(op, i == 1 ? PYNN_BINARY_MAXIMUM : PYNN_BINARY_MINIMUM, limit, x);
        }
    }
    pynn_onnx_output(op, 0, x);
}

static void map_leaky_relu(pynn_onnx_op *op)
{
    pynn_activation leaky = {PYNN_ACTIVATION_LEAKY_RELU, pynn_onnx_float(op, "alpha", 0.01F)};
    pynn_onnx_emit(op, &pynn_type_activation, &leaky);
}

static void map_prelu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    if (pynn_onnx_is(op, x, PYNN_FLOATS)) {
        pynn_onnx_emit(op, &pynn_type_prelu, NULL);
        return;
    }
    pynn_slot *negative = pynn_onnx_test(op, PYNN_COMPARE_LESS, x, 0);
    pynn_slot *sloped = pynn_onnx_mul(op, x, pynn_onnx_input(op, 1));
    pynn_onnx_output(op, 0, pynn_onnx_select(op, negative, sloped, x));
}

static void map_thresholded_relu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *above = pynn_onnx_test(op, PYNN_COMPARE_GREATER, x, pynn_onnx_float(op, "alpha", 1));
    pynn_onnx_output(op, 0, pynn_onnx_select(op, above, x, pynn_onnx_scalar(op, x, 0)));
}

static void map_elu(pynn_onnx_op *op)
{
    pynn_activation elu = {PYNN_ACTIVATION_ELU, pynn_onnx_float(op, "alpha", 1)};
    pynn_onnx_emit(op, &pynn_type_activation, &elu);
}

static void map_selu(pynn_onnx_op *op)
{
    pynn_activation elu = {PYNN_ACTIVATION_ELU, pynn_onnx_float(op, "alpha", 1.67326319F)};
    pynn_slot *result = pynn_onnx_activation(op, elu, pynn_onnx_input(op, 0));
    pynn_onnx_output(op, 0, pynn_onnx_scale(op, result, pynn_onnx_float(op, "gamma", 1.05070102F)));
}

static void map_celu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    double alpha = pynn_onnx_float(op, "alpha", 1);
    if (alpha > 0 && pynn_onnx_is(op, x, PYNN_FLOATS)) {
        x = pynn_onnx_activate(op, PYNN_ACTIVATION_ELU, pynn_onnx_scale(op, x, 1 / alpha));
        pynn_onnx_output(op, 0, pynn_onnx_scale(op, x, alpha));
        return;
    }
    pynn_slot *curve = pynn_onnx_unary(op, PYNN_UNARY_EXPM1, pynn_onnx_scale(op, x, 1 / alpha));
    curve = pynn_onnx_scale(op, curve, alpha);
    pynn_onnx_output(op, 0,
                     pynn_onnx_select(op, pynn_onnx_test(op, PYNN_COMPARE_LESS, x, 0), curve, x));
}

static void map_hard_sigmoid(pynn_onnx_op *op)
{
    float alpha = pynn_onnx_float(op, "alpha", 0.2F);
    float beta = pynn_onnx_float(op, "beta", 0.5F);
    pynn_onnx_output(op, 0, pynn_onnx_hard_sigmoid(op, pynn_onnx_input(op, 0), alpha, beta));
}

static void map_swish(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, pynn_onnx_swish(op, x, pynn_onnx_float(op, "alpha", 1)));
}

static void map_mish(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *soft = pynn_onnx_activate(op, PYNN_ACTIVATION_SOFT_RELU, x);
    pynn_slot *gate = pynn_onnx_activate(op, PYNN_ACTIVATION_TANH, soft);
    pynn_onnx_output(op, 0, pynn_onnx_mul(op, x, gate));
}

static void map_softsign(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *size = pynn_onnx_unary(op, PYNN_UNARY_ABS, x);
    pynn_onnx_output(op, 0, pynn_onnx_div(op, x, pynn_onnx_with(op, PYNN_BINARY_ADD, size, 1)));
}

static void map_shrink(pynn_onnx_op *op)
{
    pynn_slot *input = pynn_onnx_input(op, 0);
    pynn_slot *x =
        pynn_onnx_is(op, input, PYNN_INTEGERS) ? pynn_onnx_cast(op, input, PYNN_FLOAT64) : input;
    float bias = pynn_onnx_float(op, "bias", 0);
    float threshold = pynn_onnx_float(op, "lambd", 0.5F);
    pynn_slot *above = pynn_onnx_test(op, PYNN_COMPARE_GREATER, x, threshold);
    pynn_slot *lowered = pynn_onnx_with(op, PYNN_BINARY_SUB, x, bias);
    pynn_slot *result = pynn_onnx_select(op, above, lowered, pynn_onnx_scalar(op, x, 0));
    pynn_slot *below = pynn_onnx_test(op, PYNN_COMPARE_LESS, x, -threshold);
    result = pynn_onnx_select(op, below, pynn_onnx_with(op, PYNN_BINARY_ADD, x, bias), result);
    pynn_onnx_output(op, 0, pynn_onnx_cast_like(op, result, input));
}

const pynn_onnx_mapping pynn_onnx_activations_operators[] = {
    {"Celu", map_celu, 1, 1},
    {"Clip", map_clip, 1, 3},
    {"Elu", map_elu, 1, 1},
    {"HardSigmoid", map_hard_sigmoid, 1, 1},
    {"HardSwish", map_plain, 1, 1, PYNN_ACTIVATION_HARD_SWISH},
    {"LeakyRelu", map_leaky_relu, 1, 1},
    {"Mish", map_mish, 1, 1},
    {"PRelu", map_prelu, 2, 2},
    {"Relu", map_relu, 1, 1},
    {"Selu", map_selu, 1, 1},
    {"Shrink", map_shrink, 1, 1},
    {"Sigmoid", map_plain, 1, 1, PYNN_ACTIVATION_SIGMOID},
    {"Softplus", map_plain, 1, 1, PYNN_ACTIVATION_SOFT_RELU},
    {"Softsign", map_softsign, 1, 1},
    {"Swish", map_swish, 1, 1},
    {"Tanh", map_plain, 1, 1, PYNN_ACTIVATION_TANH},
    {"ThresholdedRelu", map_thresholded_relu, 1, 1},
    {0},
};
