#include "layers/elementwise/activation.h"

#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/map.h"
#include "layers/recurrent/q15.h"

#include <math.h>

static const char *const function_names[] = {
    "relu",    "relu6", "bounded_relu", "leaky_relu", "soft_relu", "elu",
    "sigmoid", "tanh",  "scaled_tanh",  "hard_swish", "gelu",      "gelu_tanh",
    "linear",  "abs",   "sqrt",         "square",     NULL,
};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_activation, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_activation, a, FLOAT),
    PYNN_FIELD(pynn_activation, b, FLOAT),
    PYNN_FIELD(pynn_activation, precise, BOOL),
    PYNN_ARITHMETIC_FIELD(pynn_activation),
    {0},
};

static const pynn_activation defaults = {.a = 1};

bool pynn_activation_bounds(const pynn_activation *activation, pynn_bounds *bounds)
{
    switch (activation->function) {
    case PYNN_ACTIVATION_RELU:
        *bounds = pynn_clamp_bounds(PYNN_CLAMP_RELU);
        return true;
    case PYNN_ACTIVATION_RELU6:
        *bounds = pynn_clamp_bounds(PYNN_CLAMP_RELU6);
        return true;
    case PYNN_ACTIVATION_BOUNDED_RELU:
        *bounds = (pynn_bounds){fminf(activation->a, activation->b), activation->a};
        return true;
    default:
        return false;
    }
}

static bool is_plain_tanh(const pynn_activation *d)
{
    return d->function == PYNN_ACTIVATION_TANH ||
           (d->function == PYNN_ACTIVATION_SCALED_TANH && d->a == 1 && d->b == 1);
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    const pynn_activation *d = node->descriptor;
    if (d->function == PYNN_ACTIVATION_SIGMOID) {
        pynn_use_known_range(info, PYNN_ZERO_TO_ONE);
    } else if (is_plain_tanh(d)) {
        pynn_use_known_range(info, PYNN_MINUS_ONE_TO_ONE);
    }
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_activation *d = node->descriptor;
    if (isnan(d->a) || isnan(d->b)) {
        return pynn_node_invalid(node, error, "a is %g and b is %g, expected numbers", d->a, d->b);
    }
    if (d->function == PYNN_ACTIVATION_TANH &&
        ((d->a != 0 && d->a != 1) || (d->b != 0 && d->b != 1))) {
        return pynn_node_invalid(node, error,
                                 "tanh takes no a or b; use scaled_tanh for a * tanh(b * x)");
    }
    return pynn_check_arithmetic(node, error);
}

/* Each step rounds to float32, as in TFLite. */
static double apply(const pynn_node *node, double value)
{
    const pynn_activation *d = node->descriptor;
    float x = (float)value;
    pynn_bounds bounds;
    if (pynn_activation_bounds(d, &bounds)) {
        return pynn_clamp_real(x, bounds);
    }
    switch (d->function) {
    case PYNN_ACTIVATION_LEAKY_RELU:
        return x > 0 ? x : d->a * x;
    case PYNN_ACTIVATION_SOFT_RELU:
        return (x > 0 ? x : 0) + pynn_log1p(pynn_exp(-fabsf(x)));
    case PYNN_ACTIVATION_ELU:
        return x < 0 ? d->a * (float)pynn_expm1(x) : x;
    case PYNN_ACTIVATION_SIGMOID:
        return 1 / (1 + (float)pynn_exp(-x));
    case PYNN_ACTIVATION_TANH:
        return pynn_tanh(x);
    case PYNN_ACTIVATION_SCALED_TANH:
        return d->a * (float)pynn_tanh(d->b * x);
    case PYNN_ACTIVATION_HARD_SWISH:
        return x * (float)pynn_clamp_real(x + 3, pynn_clamp_bounds(PYNN_CLAMP_RELU6)) / 6;
    case PYNN_ACTIVATION_GELU:
        return 0.5F * x * (float)pynn_erfc(x * (float)-M_SQRT1_2);
    case PYNN_ACTIVATION_GELU_TANH: {
        float inner = (float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x);
        return 0.5F * x * (1 + (float)pynn_tanh(inner));
    }
    case PYNN_ACTIVATION_LINEAR:
        return d->a * x + d->b;
    case PYNN_ACTIVATION_ABS:
        return fabsf(x);
    case PYNN_ACTIVATION_SQRT:
        return sqrtf(x);
    default:
        return x * x;
    }
}

/* Two straight lines that meet at zero, then a clamp: every kind of quantized ReLU. */
typedef struct {
    pynn_multiplier positive;
    pynn_multiplier negative;
    pynn_range range;
} ramp;

static ramp ramp_of(const pynn_node *node, float slope, pynn_bounds bounds)
{
    const pynn_tensor *output = node->outputs[0];
    float from = pynn_scale(node->inputs[0], 0);
    float to = pynn_scale(output, 0);
    int32_t zero = pynn_zero_point(output, 0);
    return (ramp){pynn_scale_ratio(node, from, 1, to, 1),
                  pynn_scale_ratio(node, from, slope, to, 1),
                  {pynn_quantize(output, 0, bounds.low) - zero,
                   pynn_quantize(output, 0, bounds.high) - zero}};
}

static int64_t apply_ramp(const void *parameters, int64_t x)
{
    const ramp *r = parameters;
    return pynn_clamp(pynn_rescale_any(x, x >= 0 ? r->positive : r->negative), r->range.low,
                      r->range.high);
}

/* HardSwish in 16 bits. Both multipliers take the input times 128, and have Q0.15 mantissas. */
typedef struct {
    pynn_multiplier gate; /* to x / 3 in Q0.15 */
    pynn_multiplier output;
} hard_swish;

static pynn_multiplier short_multiplier(float real)
{
    pynn_multiplier m = pynn_multiplier_from(real);
    m.mantissa = (int32_t)pynn_min(((int64_t)m.mantissa + (1 << 15)) >> 16, INT16_MAX);
    return m;
}

static int16_t short_shift(int16_t value, int32_t shift)
{
    return pynn_saturate16(value * ((int64_t)1 << shift));
}

static int64_t apply_hard_swish(const void *parameters, int64_t x)
{
    const hard_swish *s = parameters;
    int16_t fine = (int16_t)(x * 128);
    int16_t to_gate = (int16_t)s->gate.mantissa;
    /* The last doubling comes after the product, which would shrink a saturated value. */
    int32_t gate =
        s->gate.shift > 0
            ? short_shift(pynn_q15_product(short_shift(fine, s->gate.shift - 1), to_gate), 1)
            : pynn_rounding_shift(pynn_q15_product(fine, to_gate), -s->gate.shift);
    int32_t gated =
        (gate + 32768) / 2 * pynn_q15_product(fine, (int16_t)s->output.mantissa) / 32768;
    return pynn_rounding_shift(gated, -s->output.shift);
}

/* Sigmoid or tanh of int16: the table is read at x * factor / 2^shift, rounded. */
typedef struct {
    int16_t (*table)(int32_t x);
    int64_t factor;
    int32_t shift;
} squash;

static squash squash_of(float scale, bool is_tanh)
{
    squash s = {is_tanh ? pynn_table_tanh : pynn_table_sigmoid};
    int32_t exponent = 0;
    if (pynn_is_power_of_two(scale, &exponent) &&
        (exponent == -12 || (is_tanh && exponent == -11))) {
        s.factor = 3 << (exponent + 12);
        return s;
    }
    double factor = scale * 4096.0 * 3;
    for (; factor <= 32767.0 / 2 && s.shift <= 30; s.shift++) {
        factor *= 2;
    }
    s.factor = (int64_t)fmin(factor, INT32_MAX);
    return s;
}

static int64_t apply_squash(const void *parameters, int64_t x)
{
    const squash *s = parameters;
    int64_t position = (x * s->factor + ((int64_t)1 << s->shift) / 2) >> s->shift;
    return s->table((int32_t)pynn_clamp(position, INT32_MIN, INT32_MAX));
}

static pynn_status run_8_bit(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_activation *d = node->descriptor;
    if (d->function == PYNN_ACTIVATION_HARD_SWISH) {
        float fine = pynn_scale(node->inputs[0], 0) / 128;
        hard_swish s = {short_multiplier(fine / (3.0F / 32768)),
                        short_multiplier(fine / pynn_scale(node->outputs[0], 0))};
        if (s.output.shift <= 0) {
            return pynn_map_centred(node, apply_hard_swish, &s, context, error);
        }
    }
    return pynn_map_table(node, apply, context, error);
}

static pynn_status run_16_bit(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_activation *d = node->descriptor;
    if ((d->function == PYNN_ACTIVATION_SIGMOID || is_plain_tanh(d)) &&
        pynn_has_quantization(node->outputs[0], 0x1p-15, 0)) {
        squash s = squash_of(pynn_scale(node->inputs[0], 0), is_plain_tanh(d));
        return pynn_map_centred(node, apply_squash, &s, context, error);
    }
    if (d->function == PYNN_ACTIVATION_GELU || d->function == PYNN_ACTIVATION_GELU_TANH) {
        return pynn_map_table(node, apply, context, error);
    }
    return pynn_map_real(node, apply, context, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_activation *d = node->descriptor;
    bool wide = node->inputs[0]->dtype == PYNN_INT16;
    if (!pynn_is_fixed_point(node, 1) || (wide && d->precise)) {
        return pynn_map_real(node, apply, context, error);
    }
    bool leaky = d->function == PYNN_ACTIVATION_LEAKY_RELU;
    pynn_bounds bounds = pynn_clamp_bounds(PYNN_CLAMP_NONE);
    if (leaky || pynn_activation_bounds(d, &bounds)) {
        ramp r = ramp_of(node, leaky ? d->a : 1, bounds);
        return pynn_map_centred(node, apply_ramp, &r, context, error);
    }
    return wide ? run_16_bit(node, context, error) : run_8_bit(node, context, error);
}

const pynn_layer_type pynn_type_activation = {
    .name = "Activation",
    .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_activation),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .infer_type = infer_type,
    .check = check,
    .run = run,
    .traits = {.elementwise = true, .widens = true},
};
