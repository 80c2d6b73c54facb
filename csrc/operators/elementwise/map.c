#include "operators/elementwise/map.h"

#include "layers/common/values.h"
#include "layers/conversion/quantize.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/prelu.h"
#include "layers/elementwise/unary.h"

#include <math.h>

pynn_map_parameters pynn_map_defaults(const pynn_tensor *output)
{
    bool narrow = pynn_dtype_in(output->dtype, PYNN_QUANTIZED);
    pynn_range range = pynn_dtype_range(narrow ? output->dtype : PYNN_INT32);
    return (pynn_map_parameters){
        .alpha = 1,
        .low = -INFINITY,
        .high = INFINITY,
        .output_zero_point = pynn_zero_point(output, 0),
        .min = (int32_t)range.low,
        .max = (int32_t)range.high,
        .output = pynn_multiplier_from(1),
    };
}

pynn_map_parameters pynn_map_to_even(const pynn_tensor *output, pynn_clamp_kind activation)
{
    pynn_map_parameters p = pynn_map_defaults(output);
    pynn_bounds bounds = pynn_clamp_bounds(activation);
    p.to_even = true;
    p.min = (int32_t)pynn_quantize_to_even(output, 0, bounds.low);
    p.max = (int32_t)pynn_quantize_to_even(output, 0, bounds.high);
    return p;
}

static bool is_conversion(const pynn_node *node)
{
    return pynn_node_is(node, &pynn_type_quantize) || pynn_node_is(node, &pynn_type_dequantize) ||
           pynn_node_is(node, &pynn_type_cast);
}

bool pynn_node_is_elementwise(const pynn_node *node)
{
    return pynn_node_is(node, &pynn_type_activation) || pynn_node_is(node, &pynn_type_prelu) ||
           pynn_node_is(node, &pynn_type_elementwise_unary) ||
           pynn_node_is(node, &pynn_type_elementwise_binary) || is_conversion(node);
}

/* The functions below that choose a map give the count of maps for none. */

static pynn_unary_map activation_map(const pynn_activation *activation, pynn_map_parameters *p)
{
    pynn_bounds bounds;
    if (pynn_activation_bounds(activation, &bounds)) {
        p->low = bounds.low;
        p->high = bounds.high;
        return bounds.low <= bounds.high ? PYNN_MAP_CLAMP : PYNN_UNARY_MAPS;
    }
    p->alpha = activation->a;
    p->beta = activation->b;
    switch (activation->function) {
    case PYNN_ACTIVATION_LEAKY_RELU:
        return PYNN_MAP_LEAKY_RELU;
    case PYNN_ACTIVATION_SOFT_RELU:
        return PYNN_MAP_SOFTPLUS;
    case PYNN_ACTIVATION_ELU:
        return PYNN_MAP_ELU;
    case PYNN_ACTIVATION_SIGMOID:
        return PYNN_MAP_SIGMOID;
    case PYNN_ACTIVATION_TANH:
        p->alpha = p->beta = 1;
        return PYNN_MAP_TANH;
    case PYNN_ACTIVATION_SCALED_TANH:
        return PYNN_MAP_TANH;
    case PYNN_ACTIVATION_HARD_SWISH:
        return PYNN_MAP_HARD_SWISH;
    case PYNN_ACTIVATION_GELU:
        return PYNN_MAP_GELU;
    case PYNN_ACTIVATION_GELU_TANH:
        return PYNN_MAP_GELU_TANH;
    case PYNN_ACTIVATION_LINEAR:
        return PYNN_MAP_LINEAR;
    case PYNN_ACTIVATION_ABS:
        return PYNN_MAP_ABS;
    case PYNN_ACTIVATION_SQRT:
        return PYNN_MAP_SQRT;
    case PYNN_ACTIVATION_SQUARE:
        return PYNN_MAP_SQUARE;
    default:
        return PYNN_UNARY_MAPS;
    }
}

static pynn_unary_map unary_map(const pynn_unary *unary)
{
    switch (unary->function) {
    case PYNN_UNARY_ABS:
        return PYNN_MAP_ABS;
    case PYNN_UNARY_NEG:
        return PYNN_MAP_NEGATE;
    case PYNN_UNARY_SQUARE:
        return PYNN_MAP_SQUARE;
    case PYNN_UNARY_SQRT:
        return PYNN_MAP_SQRT;
    case PYNN_UNARY_RSQRT:
        return PYNN_MAP_RSQRT;
    case PYNN_UNARY_EXP:
        return PYNN_MAP_EXP;
    case PYNN_UNARY_LOG:
        return PYNN_MAP_LOG;
    case PYNN_UNARY_SIN:
        return PYNN_MAP_SIN;
    case PYNN_UNARY_COS:
        return PYNN_MAP_COS;
    case PYNN_UNARY_TAN:
        return PYNN_MAP_TAN;
    case PYNN_UNARY_ASIN:
        return PYNN_MAP_ASIN;
    case PYNN_UNARY_ACOS:
        return PYNN_MAP_ACOS;
    case PYNN_UNARY_ATAN:
        return PYNN_MAP_ATAN;
    case PYNN_UNARY_SINH:
        return PYNN_MAP_SINH;
    case PYNN_UNARY_COSH:
        return PYNN_MAP_COSH;
    case PYNN_UNARY_ASINH:
        return PYNN_MAP_ASINH;
    case PYNN_UNARY_ACOSH:
        return PYNN_MAP_ACOSH;
    case PYNN_UNARY_ATANH:
        return PYNN_MAP_ATANH;
    case PYNN_UNARY_ERF:
        return PYNN_MAP_ERF;
    case PYNN_UNARY_EXPM1:
        return PYNN_MAP_EXPM1;
    case PYNN_UNARY_LOG1P:
        return PYNN_MAP_LOG1P;
    case PYNN_UNARY_SIGN:
        return PYNN_MAP_SIGN;
    case PYNN_UNARY_FLOOR:
        return PYNN_MAP_FLOOR;
    case PYNN_UNARY_CEIL:
        return PYNN_MAP_CEIL;
    case PYNN_UNARY_ROUND:
        return PYNN_MAP_ROUND;
    default:
        return PYNN_UNARY_MAPS;
    }
}

static pynn_binary_map binary_map(const pynn_binary *binary, bool real, bool swapped,
                                  pynn_map_parameters *p)
{
    switch (binary->function) {
    case PYNN_BINARY_ADD:
        return PYNN_MAP_SUM;
    case PYNN_BINARY_SUB:
        p->negate[!swapped] = true;
        return PYNN_MAP_SUM;
    case PYNN_BINARY_MUL:
        return PYNN_MAP_PRODUCT;
    case PYNN_BINARY_DIV:
        return swapped ? PYNN_MAP_REVERSE_QUOTIENT : PYNN_MAP_QUOTIENT;
    case PYNN_BINARY_POWER:
        return swapped ? PYNN_MAP_REVERSE_POWER : PYNN_MAP_POWER;
    case PYNN_BINARY_MAXIMUM:
        return real && swapped ? PYNN_MAP_REVERSE_MAXIMUM : PYNN_MAP_MAXIMUM;
    case PYNN_BINARY_MINIMUM:
        return real && swapped ? PYNN_MAP_REVERSE_MINIMUM : PYNN_MAP_MINIMUM;
    case PYNN_BINARY_SQUARED_DIFFERENCE:
        return PYNN_MAP_SQUARED_DIFFERENCE;
    default:
        return PYNN_BINARY_MAPS;
    }
}

/* Fills in the parameters of a binary map of integers. False if the layer computes otherwise. */
static bool scale_binary(const pynn_node *node, pynn_binary_map map, bool swapped,
                         pynn_map_parameters *p)
{
    const pynn_binary *binary = node->descriptor;
    if (map == PYNN_MAP_MAXIMUM || map == PYNN_MAP_MINIMUM) {
        return binary->activation == PYNN_CLAMP_NONE &&
               pynn_same_encoding(node->inputs[0], node->outputs[0]) &&
               pynn_same_encoding(node->inputs[1], node->outputs[0]);
    }
    pynn_binary_scaling scaling;
    if (!pynn_binary_scaling_of(node, &scaling)) {
        return false;
    }
    p->left_shift = scaling.left_shift;
    p->inputs[0] = scaling.inputs[swapped];
    p->inputs[1] = scaling.inputs[!swapped];
    p->output = scaling.output;
    p->min = (int32_t)scaling.range.low;
    p->max = (int32_t)scaling.range.high;
    if (map == PYNN_MAP_SUM) {
        pynn_estimate_sum(p);
    }
    return true;
}

/* A sum or a product of 8-bit integers under ONNX's arithmetic. */
static pynn_binary_map even_map(const pynn_node *node, bool swapped, pynn_map_parameters *p)
{
    const pynn_binary *binary = node->descriptor;
    *p = pynn_map_to_even(node->outputs[0], binary->activation);
    p->alpha = pynn_scale(node->outputs[0], 0);
    pynn_binary_map map = binary_map(binary, false, swapped, p);
    bool is_normal = true; /* so that floats err as little as the estimate assumes */
    for (int i = 0; i < 2; i++) {
        const pynn_tensor *input = node->inputs[i ^ swapped];
        float scale = pynn_scale(input, 0);
        is_normal = is_normal && pynn_is_scaled(input) && scale > 0x1p-100F && scale < 0x1p100F;
        p->zero_points[i] = pynn_zero_point(input, 0);
        p->scales[i] = p->negate[i] ? -scale : scale;
    }
    if (!is_normal || (map != PYNN_MAP_SUM && map != PYNN_MAP_PRODUCT)) {
        return PYNN_BINARY_MAPS;
    }
    pynn_estimate_sum(p);
    return map == PYNN_MAP_SUM ? map : PYNN_MAP_REAL_PRODUCT;
}

static bool scale_prelu(const pynn_node *node, pynn_map_parameters *p)
{
    pynn_prelu_scaling scaling;
    if (!pynn_prelu_scaling_of(node, &scaling)) {
        return false;
    }
    p->inputs[0] = scaling.positive;
    p->output = scaling.negative;
    return true;
}

static pynn_binary_map two_input_map(const pynn_node *node, bool real, bool swapped,
                                     pynn_map_parameters *p)
{
    p->zero_points[0] = pynn_zero_point(node->inputs[swapped], 0);
    p->zero_points[1] = pynn_zero_point(node->inputs[!swapped], 0);
    if (pynn_node_is(node, &pynn_type_prelu)) {
        return !swapped && (real || scale_prelu(node, p)) ? PYNN_MAP_PRELU : PYNN_BINARY_MAPS;
    }
    const pynn_binary *binary = node->descriptor;
    bool bytes = pynn_dtype_in(node->outputs[0]->dtype, PYNN_8_BIT);
    if (bytes && pynn_is_scaled(node->outputs[0]) && pynn_is_onnx(binary->arithmetic)) {
        return even_map(node, swapped, p);
    }
    pynn_bounds bounds = pynn_clamp_bounds(binary->activation);
    p->low = bounds.low;
    p->high = bounds.high;
    pynn_binary_map map = binary_map(binary, real, swapped, p);
    if (!real && !scale_binary(node, map, swapped, p)) {
        return PYNN_BINARY_MAPS;
    }
    return map == PYNN_MAP_PRODUCT && bytes && pynn_fit_product(p) ? PYNN_MAP_FITTED_PRODUCT : map;
}

/* False if the conversion between these types computes otherwise than the layer. */
static bool scale_conversion(const pynn_node *node, pynn_lane_type from, pynn_lane_type to,
                             pynn_map_parameters *p)
{
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_node_is(node, &pynn_type_cast)) {
        return pynn_lane_is_float(to);
    }
    p->zero_points[0] = pynn_zero_point(input, 0);
    p->alpha = pynn_scale(pynn_lane_is_float(from) ? output : input, 0);
    p->to_even = pynn_is_onnx(pynn_arithmetic_of(node));
    if (from == PYNN_LANE_I32 || pynn_lane_is_float(from) || pynn_lane_is_float(to)) {
        return from != PYNN_LANE_I32;
    }
    p->output = pynn_requantize_multiplier(input, output);
    return !p->to_even && pynn_rescale_fits(UINT16_MAX, p->output);
}

/* Squares and cubes, as in the decompositions of GELU and of normalizations. */
static pynn_unary_map power_map(const pynn_node *node)
{
    const pynn_binary *binary = node->descriptor;
    const pynn_tensor *exponent = node->inputs[1];
    if (binary->activation != PYNN_CLAMP_NONE || exponent->dtype != PYNN_FLOAT32 ||
        !pynn_is_scalar_constant(exponent)) {
        return PYNN_UNARY_MAPS;
    }
    float value = *(const float *)exponent->data;
    return value == 2 ? PYNN_MAP_SQUARE : value == 3 ? PYNN_MAP_CUBE : PYNN_UNARY_MAPS;
}

static bool is_square_or_cube(const pynn_node *node)
{
    return pynn_node_is(node, &pynn_type_elementwise_binary) &&
           ((const pynn_binary *)node->descriptor)->function == PYNN_BINARY_POWER &&
           power_map(node) != PYNN_UNARY_MAPS;
}

static bool is_magnitude(const pynn_node *node)
{
    return pynn_node_is(node, &pynn_type_elementwise_unary) &&
           ((const pynn_unary *)node->descriptor)->function == PYNN_UNARY_ABS &&
           node->inputs[0]->dtype == PYNN_COMPLEX64 && node->outputs[0]->dtype == PYNN_FLOAT32;
}

pynn_map pynn_map_of(const pynn_node *node, const pynn_elementwise_kernels *kernels, bool swapped)
{
    pynn_map map = {.parameters = pynn_map_defaults(node->outputs[0])};
    pynn_map_parameters *p = &map.parameters;
    pynn_lane_type from;
    pynn_lane_type to;
    if (!pynn_lane_of(node->inputs[0], &from) || !pynn_lane_of(node->outputs[0], &to)) {
        map.kernel = is_magnitude(node) ? kernels->magnitude : NULL;
        return map;
    }
    pynn_lane_type second;
    if (is_conversion(node)) {
        map.kernel = scale_conversion(node, from, to, p) ? kernels->convert[from][to] : NULL;
    } else if ((node->input_count == 1 || is_square_or_cube(node)) && from == PYNN_LANE_F32 &&
               to == from) {
        pynn_unary_map unary = is_square_or_cube(node) ? power_map(node)
                               : pynn_node_is(node, &pynn_type_activation)
                                   ? activation_map(node->descriptor, p)
                                   : unary_map(node->descriptor);
        map.kernel = unary < PYNN_UNARY_MAPS ? kernels->unary[unary] : NULL;
    } else if (node->input_count == 2 && pynn_lane_of(node->inputs[1], &second) && second == from &&
               to == from) {
        pynn_binary_map binary = two_input_map(node, pynn_lane_is_float(from), swapped, p);
        map.kernel = binary < PYNN_BINARY_MAPS ? kernels->binary[from][binary] : NULL;
    }
    return map;
}
