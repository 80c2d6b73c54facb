/* The functions of single elements that the format lacks. */
#include "formats/tflite/lower/lower.h"
#include "formats/tflite/option_table.h"
#include "layers/common/values.h"
#include "layers/conversion/cast.h"
#include "layers/conversion/quantize.h"

#include <math.h>
#include <string.h>

static pynn_slot *one_minus(pynn_formula *f, pynn_slot *x)
{
    return subtract(f, pynn_make_scalar(f, x, 1), x);
}

static pynn_slot *magnitude(pynn_formula *f, pynn_slot *x)
{
    return unary(f, PYNN_UNARY_ABS, x);
}

/* ---- Clamps ---- */

pynn_slot *pynn_make_clamp(pynn_formula *f, pynn_slot *x, pynn_clamp_kind kind)
{
    pynn_bounds bounds = pynn_clamp_bounds(kind);
    return kind == PYNN_CLAMP_NONE ? x
           : kind == PYNN_CLAMP_RELU
               ? activate(f, PYNN_ACTIVATION_RELU, 1, 0, x)
               : activate(f, PYNN_ACTIVATION_BOUNDED_RELU, bounds.high, bounds.low, x);
}

pynn_slot *pynn_lower_clamp(pynn_formula *f)
{
    const pynn_node *node = f->node;
    const pynn_clamp_kind *clamp = pynn_clamp_of(node);
    int32_t code =
        clamp != NULL && *clamp != PYNN_CLAMP_NONE ? pynn_tflite_code_of(node) : PYNN_UNKNOWN;
    if (code == PYNN_UNKNOWN ||
        pynn_tflite_options_hold(pynn_tflite_builtin(code)->options, node,
                                 pynn_find_field(node->type, "activation"))) {
        return NULL;
    }
    void *plain = pynn_formula_alloc(f, 1, node->type->descriptor_size);
    if (plain != NULL) {
        memcpy(plain, node->descriptor, node->type->descriptor_size);
        *(pynn_clamp_kind *)pynn_member_of(plain, pynn_traits_of(node).clamp) = PYNN_CLAMP_NONE;
    }
    return pynn_make_clamp(f, pynn_make_again(f, plain, (pynn_sources){0}), *clamp);
}

/* ---- Activations ---- */

/* As relu6(6 a x + 6 b) / 6, which every runtime has, and fuses. */
pynn_slot *pynn_lower_hard_sigmoid(pynn_formula *f)
{
    const pynn_layer *line = input_of(f, 0)->layer;
    const pynn_activation *d = line->node.descriptor;
    if (pynn_tflite_code_of(f->node) != BUILTIN_RELU_0_TO_1) {
        return NULL;
    }
    pynn_slot *x = pynn_cast_to(f, line->inputs->source, PYNN_FLOAT32);
    float slope = fabsf(6 * d->a - 1) < 1e-6F ? 1 : 6 * d->a;
    x = pynn_make_clamp(f, plus(f, times(f, x, slope), 6.0 * d->b), PYNN_CLAMP_RELU6);
    return times(f, x, 1.0 / 6);
}

static pynn_slot *bound(pynn_formula *f, pynn_slot *x, pynn_bounds bounds)
{
    x = bounds.low == 0 && !pynn_is_plain(f->node) ? activate(f, PYNN_ACTIVATION_RELU, 1, 0, x)
        : isinf(bounds.low)                        ? x
                                                   : at_least(f, x, bounds.low);
    return isinf(bounds.high) ? x : at_most(f, x, bounds.high);
}

static pynn_slot *activation(pynn_formula *f)
{
    const pynn_activation *d = f->node->descriptor;
    pynn_bounds bounds;
    bool clamps = pynn_activation_bounds(d, &bounds);
    if (clamps && pynn_is_plain(f->node)) {
        bounds = (pynn_bounds){bounds.low < -9e18F ? -INFINITY : bounds.low,
                               bounds.high > 9e18F ? INFINITY : bounds.high};
        return bound(f, input_of(f, 0), bounds);
    }
    if (pynn_tflite_code_of(f->node) != PYNN_UNKNOWN) {
        return NULL;
    }
    if (clamps) {
        return bound(f,
                     pynn_is_scaled(f->node->inputs[0])
                         ? pynn_convert(f, input_of(f, 0), f->node->outputs[0])
                         : real_input(f, 0),
                     bounds);
    }
    if (d->function == PYNN_ACTIVATION_ABS || d->function == PYNN_ACTIVATION_SQRT ||
        d->function == PYNN_ACTIVATION_SQUARE) {
        pynn_unary same = {d->function == PYNN_ACTIVATION_ABS    ? PYNN_UNARY_ABS
                           : d->function == PYNN_ACTIVATION_SQRT ? PYNN_UNARY_SQRT
                                                                 : PYNN_UNARY_SQUARE};
        return pynn_make_encoded(f, &pynn_type_elementwise_unary, &same, FROM(input_of(f, 0)),
                                 f->node->outputs[0]);
    }
    pynn_slot *x = real_input(f, 0);
    switch (d->function) {
    case PYNN_ACTIVATION_LINEAR:
        return plus(f, times(f, x, d->a), d->b);
    case PYNN_ACTIVATION_SCALED_TANH:
        if (d->a == 1 && d->b == 1) {
            return pynn_make_again(f, &(pynn_activation){PYNN_ACTIVATION_TANH, 1},
                                   (pynn_sources){0});
        }
        return times(f, activate(f, PYNN_ACTIVATION_TANH, 1, 0, times(f, x, d->b)), d->a);
    case PYNN_ACTIVATION_ELU:
        return activate(f, PYNN_ACTIVATION_LEAKY_RELU, d->a, 0,
                        activate(f, PYNN_ACTIVATION_ELU, 1, 0, x));
    case PYNN_ACTIVATION_SOFT_RELU: {
        pynn_slot *tail = unary(f, PYNN_UNARY_EXP, times(f, magnitude(f, x), -1));
        return add(f, activate(f, PYNN_ACTIVATION_RELU, 1, 0, x), unary(f, PYNN_UNARY_LOG1P, tail));
    }
    default:
        return NULL;
    }
}

/* ---- Functions of one value ---- */

/* Formula 7.1.26 of Abramowitz and Stegun, within 1.5e-7. */
static pynn_slot *error_function(pynn_formula *f, pynn_slot *x)
{
    static const double terms[] = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                   0.254829592};
    pynn_slot *t = plus(f, times(f, magnitude(f, x), 0.3275911), 1);
    t = divide(f, pynn_make_scalar(f, x, 1), t);
    pynn_slot *sum = times(f, t, terms[0]);
    for (size_t i = 1; i < PYNN_COUNT_OF(terms); i++) {
        sum = multiply(f, plus(f, sum, terms[i]), t);
    }
    pynn_slot *bell = unary(f, PYNN_UNARY_EXP, times(f, unary(f, PYNN_UNARY_SQUARE, x), -1));
    return multiply(f, one_minus(f, multiply(f, sum, bell)), unary(f, PYNN_UNARY_SIGN, x));
}

/* Near 0, where the direct formula cancels, x + second * x^2 + third * x^3. */
static pynn_slot *series_near_zero(pynn_formula *f, pynn_slot *x, double second, double third,
                                   pynn_slot *elsewhere)
{
    pynn_slot *series = plus(f, multiply(f, plus(f, times(f, x, third), second), x), 1);
    return choose(f, is_below(f, magnitude(f, x), 0.015), multiply(f, series, x), elsewhere);
}

static pynn_slot *cathetus(pynn_formula *f, pynn_slot *x)
{
    return unary(f, PYNN_UNARY_SQRT, multiply(f, one_minus(f, x), plus(f, x, 1)));
}

/* log(x + sqrt(x^2 + term)), which is log(2 x) where the square would overflow. */
static pynn_slot *area(pynn_formula *f, pynn_slot *x, double term)
{
    pynn_slot *root = unary(f, PYNN_UNARY_SQRT, plus(f, unary(f, PYNN_UNARY_SQUARE, x), term));
    return choose(f, is_below(f, x, 1e9), unary(f, PYNN_UNARY_LOG, add(f, x, root)),
                  plus(f, unary(f, PYNN_UNARY_LOG, x), M_LN2));
}

static pynn_slot *half_exponential(pynn_formula *f, pynn_slot *x, double sign)
{
    return unary(f, PYNN_UNARY_EXP, plus(f, times(f, x, sign), -M_LN2));
}

static pynn_slot *real_function(pynn_formula *f, pynn_unary_function function, pynn_slot *x)
{
    switch (function) {
    case PYNN_UNARY_ERF:
        return error_function(f, x);
    case PYNN_UNARY_EXPM1:
        return series_near_zero(f, x, 0.5, 1.0 / 6, plus(f, unary(f, PYNN_UNARY_EXP, x), -1));
    case PYNN_UNARY_LOG1P:
        return series_near_zero(f, x, -0.5, 1.0 / 3, unary(f, PYNN_UNARY_LOG, plus(f, x, 1)));
    case PYNN_UNARY_TAN:
        return divide(f, unary(f, PYNN_UNARY_SIN, x), unary(f, PYNN_UNARY_COS, x));
    case PYNN_UNARY_ASIN:
        return binary(f, PYNN_BINARY_ATAN2, x, cathetus(f, x));
    case PYNN_UNARY_ACOS:
        return binary(f, PYNN_BINARY_ATAN2, cathetus(f, x), x);
    case PYNN_UNARY_ATAN:
        return binary(f, PYNN_BINARY_ATAN2, x, pynn_make_scalar(f, x, 1));
    case PYNN_UNARY_SINH:
        return series_near_zero(f, x, 0, 1.0 / 6,
                                subtract(f, half_exponential(f, x, 1), half_exponential(f, x, -1)));
    case PYNN_UNARY_COSH:
        return add(f, half_exponential(f, x, 1), half_exponential(f, x, -1));
    case PYNN_UNARY_ASINH:
        return series_near_zero(
            f, x, 0, -1.0 / 6,
            multiply(f, area(f, magnitude(f, x), 1), unary(f, PYNN_UNARY_SIGN, x)));
    case PYNN_UNARY_ACOSH:
        return area(f, x, -1);
    case PYNN_UNARY_ATANH: {
        pynn_slot *ratio = divide(f, plus(f, x, 1), one_minus(f, x));
        return series_near_zero(f, x, 0, 1.0 / 3, times(f, unary(f, PYNN_UNARY_LOG, ratio), 0.5));
    }
    default:
        return NULL;
    }
}

static pynn_slot *function_of_one(pynn_formula *f)
{
    pynn_unary_function function = ((const pynn_unary *)f->node->descriptor)->function;
    pynn_slot *x = input_of(f, 0);
    bool is_integer = pynn_is_plain(f->node);
    if (function == PYNN_UNARY_SQUARE && (is_integer || pynn_is_scaled(&x->tensor))) {
        return pynn_make_encoded(f, &pynn_type_multiplication, NULL, FROM(x, x),
                                 f->node->outputs[0]);
    }
    if (x->tensor.dtype == PYNN_INT64 && function == PYNN_UNARY_ABS) {
        return binary(f, PYNN_BINARY_MAXIMUM, x, unary(f, PYNN_UNARY_NEG, x));
    }
    if (x->tensor.dtype == PYNN_INT64 && function == PYNN_UNARY_SIGN) {
        return at_most(f, at_least(f, x, -1), 1);
    }
    return pynn_tflite_code_of(f->node) == PYNN_UNKNOWN
               ? real_function(f, function, real_input(f, 0))
               : NULL;
}

/* ---- Functions of two ---- */

static bool are_broadcast_alike(const pynn_slot *x, const pynn_slot *y)
{
    return x->layer->node.type == &pynn_type_broadcast_to &&
           y->layer->node.type == &pynn_type_broadcast_to && x->layer->inputs[1].source != NULL &&
           x->layer->inputs[1].source == y->layer->inputs[1].source;
}

static pynn_slot *function_of_two(pynn_formula *f)
{
    const pynn_binary *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    pynn_slot *y = input_of(f, 1);
    if (d->function == PYNN_BINARY_FMOD) {
        pynn_slot *rest = binary(f, PYNN_BINARY_FLOOR_MOD, magnitude(f, x), magnitude(f, y));
        return pynn_make_clamp(f, multiply(f, rest, unary(f, PYNN_UNARY_SIGN, x)), d->activation);
    }
    /* ATAN2 does not broadcast. */
    if (d->function == PYNN_BINARY_ATAN2 && !pynn_same_sizes(x, y) && !are_broadcast_alike(x, y)) {
        pynn_slot *sizes = pynn_make(f, &pynn_type_broadcast_shapes, NULL,
                                     FROM(pynn_make_shape(f, x), pynn_make_shape(f, y)));
        return pynn_make_again(f, NULL,
                               FROM(pynn_make(f, &pynn_type_broadcast_to, NULL, FROM(x, sizes)),
                                    pynn_make(f, &pynn_type_broadcast_to, NULL, FROM(y, sizes))));
    }
    return NULL;
}

/* PRELU does not broadcast its input. */
static pynn_slot *prelu(pynn_formula *f)
{
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    if (pynn_shape_equal(&f->node->inputs[0]->shape, shape) &&
        shape->rank <= pynn_tflite_highest_rank(BUILTIN_PRELU)) {
        return NULL;
    }
    pynn_slot *x = real_input(f, 0);
    return add(f, at_least(f, x, 0), multiply(f, at_most(f, x, 0), real_input(f, 1)));
}

/* ---- Conversions ---- */

static pynn_slot *cast(pynn_formula *f)
{
    const pynn_cast *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    const pynn_tensor *to = f->node->outputs[0];
    if (x->tensor.dtype == PYNN_FLOAT16 && x->tensor.data != NULL && to->dtype == PYNN_FLOAT32) {
        return real_input(f, 0);
    }
    if (pynn_is_converted_back(x) && x->layer->node.type == &pynn_type_cast &&
        pynn_dtype_in(x->tensor.dtype, PYNN_FLOATS) && to->dtype == PYNN_FLOAT32) {
        return real_input(f, 0);
    }
    if (d == NULL || (d->rounding == PYNN_CAST_TRUNCATE && !d->saturate)) {
        return NULL;
    }
    bool from_float = !pynn_dtype_in(x->tensor.dtype, PYNN_INTEGERS | PYNN_BOOLS);
    if (pynn_dtype_in(to->dtype, PYNN_INTEGERS) && x->tensor.dtype != PYNN_BOOL) {
        pynn_tensor wide = {from_float ? PYNN_FLOAT32 : PYNN_INT64};
        x = pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(x), &wide);
        if (from_float && d->rounding == PYNN_CAST_FLOOR) {
            x = unary(f, PYNN_UNARY_FLOOR, x);
        } else if (from_float && d->rounding == PYNN_CAST_NEAREST) {
            /* The cast truncates. The float below a half keeps 0.49999997 from reaching 1. */
            x = add(f, x, times(f, unary(f, PYNN_UNARY_SIGN, x), 0.49999997));
        }
        pynn_range range = pynn_dtype_range(to->dtype);
        if (d->saturate && (from_float || to->dtype != PYNN_INT64)) {
            double high = (double)range.high;
            high = from_float && range.high > UINT16_MAX ? nextafterf((float)high, 0) : high;
            x = at_most(f, at_least(f, x, (double)range.low), high);
        }
    }
    return pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(x), to);
}

/* ONNX's DynamicQuantizeLinear, by its definition. */
static void quantize_dynamically(pynn_formula *f, pynn_slot *x, pynn_slot **results)
{
    pynn_slot *low =
        at_most(f, pynn_make(f, &pynn_type_reduce, &(pynn_reduce){PYNN_REDUCE_MIN}, FROM(x)), 0);
    pynn_slot *high =
        at_least(f, pynn_make(f, &pynn_type_reduce, &(pynn_reduce){PYNN_REDUCE_MAX}, FROM(x)), 0);
    pynn_slot *scale = divide(f, subtract(f, high, low), pynn_make_scalar(f, x, UINT8_MAX));
    scale = choose(f, compare(f, high, PYNN_COMPARE_EQUAL, low), pynn_make_scalar(f, x, 1), scale);
    pynn_slot *zero_point = unary(f, PYNN_UNARY_ROUND, times(f, divide(f, low, scale), -1));
    pynn_slot *steps = add(f, unary(f, PYNN_UNARY_ROUND, divide(f, x, scale)), zero_point);
    results[PYNN_DYNAMIC_VALUES] = at_most(f, at_least(f, steps, 0), UINT8_MAX);
    results[PYNN_DYNAMIC_SCALE] = scale;
    results[PYNN_DYNAMIC_ZERO_POINT] = zero_point;
}

static pynn_slot *dynamic_quantize(pynn_formula *f)
{
    quantize_dynamically(f, real_input(f, 0), f->results);
    return f->results[PYNN_DYNAMIC_VALUES];
}

pynn_slot *pynn_round_dynamically(pynn_formula *f, pynn_slot *x)
{
    pynn_slot *parts[PYNN_DYNAMIC_OUTPUTS];
    quantize_dynamically(f, x, parts);
    return multiply(f, subtract(f, parts[PYNN_DYNAMIC_VALUES], parts[PYNN_DYNAMIC_ZERO_POINT]),
                    parts[PYNN_DYNAMIC_SCALE]);
}

const pynn_lowering_row pynn_elementwise_lowerings[] = {
    {&pynn_type_activation, activation, true},
    {&pynn_type_elementwise_unary, function_of_one, true},
    {&pynn_type_elementwise_binary, function_of_two},
    {&pynn_type_prelu, prelu},
    {&pynn_type_cast, cast, true},
    {&pynn_type_dynamic_quantize, dynamic_quantize},
    {0},
};
