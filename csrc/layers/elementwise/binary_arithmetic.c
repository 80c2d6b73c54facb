/* The functions of ElementwiseBinary on one pair of values: real, plain and quantized. */
#include "layers/elementwise/binary.h"

#include "base/math.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/values.h"

#include <math.h>
#include <stdlib.h>

double pynn_binary_real(pynn_binary_function function, double x, double y)
{
    switch (function) {
    case PYNN_BINARY_ADD:
        return x + y;
    case PYNN_BINARY_SUB:
        return x - y;
    case PYNN_BINARY_MUL:
        return x * y;
    case PYNN_BINARY_DIV:
        return x / y;
    case PYNN_BINARY_MAXIMUM:
        return x > y ? x : y;
    case PYNN_BINARY_MINIMUM:
        return x < y ? x : y;
    case PYNN_BINARY_POWER:
        return pynn_pow(x, y);
    case PYNN_BINARY_SQUARED_DIFFERENCE: {
        float difference = (float)(x - y);
        return difference * difference;
    }
    case PYNN_BINARY_FLOOR_DIV:
        return floor(x / y);
    case PYNN_BINARY_FLOOR_MOD: {
        double rest = fmod(x, y);
        return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    }
    case PYNN_BINARY_FMOD:
        return fmod(x, y);
    default:
        return pynn_atan2(x, y);
    }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent > 0; exponent /= 2) {
        result *= exponent % 2 != 0 ? base : 1;
        base *= base;
    }
    return result;
}

int64_t pynn_binary_integer(pynn_binary_function function, int64_t x, int64_t y)
{
    uint64_t a = (uint64_t)x;
    uint64_t b = (uint64_t)y;
    switch (function) {
    case PYNN_BINARY_ADD:
        return (int64_t)(a + b);
    case PYNN_BINARY_SUB:
        return (int64_t)(a - b);
    case PYNN_BINARY_MUL:
        return (int64_t)(a * b);
    case PYNN_BINARY_MAXIMUM:
        return pynn_max(x, y);
    case PYNN_BINARY_MINIMUM:
        return pynn_min(x, y);
    case PYNN_BINARY_POWER:
        return (int64_t)integer_power(a, b);
    case PYNN_BINARY_SQUARED_DIFFERENCE:
        return (int64_t)((a - b) * (a - b));
    case PYNN_BINARY_BITWISE_XOR:
        return x ^ y;
    case PYNN_BINARY_RIGHT_SHIFT:
        return x >> pynn_clamp(y, 0, 63);
    case PYNN_BINARY_BITWISE_AND:
        return x & y;
    case PYNN_BINARY_BITWISE_OR:
        return x | y;
    case PYNN_BINARY_LEFT_SHIFT:
        return b < 64 ? (int64_t)(a << b) : 0;
    default:
        return pynn_integer_division(function, x, y);
    }
}

int64_t pynn_binary_start(pynn_binary_function function, pynn_dtype dtype)
{
    pynn_range range = pynn_dtype_range(dtype);
    if (function == PYNN_BINARY_MAXIMUM || function == PYNN_BINARY_MINIMUM) {
        return function == PYNN_BINARY_MAXIMUM ? range.low : range.high;
    }
    return function == PYNN_BINARY_MUL;
}

/* The int16 sum of inputs that need no scaling but a right shift of one of them. */
static bool shift_only(const pynn_node *node, pynn_binary_scaling *scaling)
{
    int32_t left = 0;
    int32_t right = 0;
    int32_t output = 0;
    if (!pynn_is_power_of_two(pynn_scale(node->inputs[0], 0), &left) ||
        !pynn_is_power_of_two(pynn_scale(node->inputs[1], 0), &right) ||
        !pynn_is_power_of_two(pynn_scale(node->outputs[0], 0), &output) ||
        pynn_max(left, right) != output || pynn_min(left, right) < output - 31) {
        return false;
    }
    /* This mantissa leaves a small value as it is. */
    scaling->inputs[0] = (pynn_multiplier){INT32_MAX, left - output};
    scaling->inputs[1] = (pynn_multiplier){INT32_MAX, right - output};
    scaling->output = (pynn_multiplier){INT32_MAX, 0};
    return true;
}

/* Brings both inputs, shifted left, to twice the larger scale. Returns the scale of the result. */
static double align(const pynn_node *node, int32_t left_shift, pynn_binary_scaling *scaling)
{
    double common = 2.0 * fmaxf(pynn_scale(node->inputs[0], 0), pynn_scale(node->inputs[1], 0));
    scaling->left_shift = left_shift;
    for (int32_t i = 0; i < 2; i++) {
        scaling->inputs[i] = pynn_multiplier_from(pynn_scale(node->inputs[i], 0) / common);
    }
    return common / (1 << left_shift);
}

bool pynn_binary_scaling_of(const pynn_node *node, pynn_binary_scaling *scaling)
{
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    if (!pynn_is_fixed_point(node, 2)) {
        return false;
    }
    *scaling = (pynn_binary_scaling){.range = pynn_clamp_range(d->activation, output)};
    bool wide = output->dtype == PYNN_INT16;
    int64_t largest = pynn_largest_centred(output->dtype); /* then of what `output` scales */
    float to = pynn_scale(output, 0);
    if (d->function == PYNN_BINARY_ADD || d->function == PYNN_BINARY_SUB) {
        if (wide && d->power_of_two && shift_only(node, scaling)) {
            return true;
        }
        scaling->output = pynn_multiplier_from(align(node, wide ? 15 : 20, scaling) / to);
        largest <<= scaling->left_shift;
    } else if (d->function == PYNN_BINARY_MUL) {
        scaling->output = pynn_scale_ratio(node, pynn_scale(node->inputs[0], 0),
                                           pynn_scale(node->inputs[1], 0), to, 1);
        largest *= largest;
    } else if (d->function == PYNN_BINARY_SQUARED_DIFFERENCE && output->dtype == PYNN_INT8) {
        double scale = align(node, 7, scaling);
        scaling->output = pynn_multiplier_from(scale * scale / to);
        largest *= largest << 14;
    } else {
        return false;
    }
    return pynn_rescale_fits(largest, scaling->output);
}

int64_t pynn_binary_rescale(pynn_binary_function function, const pynn_binary_scaling *scaling,
                            int32_t x, int32_t y)
{
    if (function != PYNN_BINARY_MUL) {
        x = pynn_rescale(x * (1 << scaling->left_shift), scaling->inputs[0]);
        y = pynn_rescale(y * (1 << scaling->left_shift), scaling->inputs[1]);
    }
    return pynn_rescale((int32_t)pynn_binary_integer(function, x, y), scaling->output);
}

int64_t pynn_binary_quotient(pynn_multiplier multiplier, int32_t x, int32_t y)
{
    int32_t dividend = y < 0 ? -x : x;
    int32_t headroom = __builtin_clrsb(dividend);
    pynn_multiplier inverse = pynn_fixed_reciprocal(abs(y), 31);
    int32_t quotient = pynn_rescale(dividend, (pynn_multiplier){inverse.mantissa, headroom});
    multiplier.shift = (int32_t)pynn_max(multiplier.shift + inverse.shift - headroom, -62);
    return pynn_rescale_any(quotient, multiplier);
}
