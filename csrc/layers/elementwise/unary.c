#include "layers/elementwise/unary.h"

#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/map.h"

#include <math.h>
#include <stdlib.h>

static const char *const function_names[] = {
    "abs",   "neg",  "sign",  "square",      "sqrt", "rsqrt", "exp",   "log",   "sin",   "cos",
    "floor", "ceil", "round", "logical_not", "real", "imag",  "erf",   "expm1", "log1p", "tan",
    "asin",  "acos", "atan",  "sinh",        "cosh", "asinh", "acosh", "atanh", NULL,
};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_unary, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_unary, precise, BOOL),
    PYNN_ARITHMETIC_FIELD(pynn_unary),
    {0},
};

static pynn_dtypes dtypes_of(pynn_unary_function function)
{
    switch (function) {
    case PYNN_UNARY_ABS:
        return PYNN_NUMBERS | PYNN_COMPLEXES;
    case PYNN_UNARY_NEG:
    case PYNN_UNARY_SIGN:
    case PYNN_UNARY_SQUARE:
    case PYNN_UNARY_FLOOR:
    case PYNN_UNARY_CEIL:
    case PYNN_UNARY_ROUND:
        return PYNN_NUMBERS;
    case PYNN_UNARY_LOGICAL_NOT:
        return PYNN_BOOLS;
    case PYNN_UNARY_REAL:
    case PYNN_UNARY_IMAG:
        return PYNN_COMPLEXES;
    default:
        return PYNN_ANY_FLOAT | PYNN_QUANTIZED;
    }
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    if (info->dtype == PYNN_COMPLEX64) {
        info->dtype = PYNN_FLOAT32;
    }
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_unary *d = node->descriptor;
    PYNN_TRY(pynn_expect_function_dtype(node, function_names[d->function], dtypes_of(d->function),
                                        error));
    if (node->inputs[0]->dtype == PYNN_COMPLEX64) {
        return pynn_expect_output_dtype(node, 0, PYNN_FLOATS, error);
    }
    return pynn_check_arithmetic(node, error);
}

/* Below this, the first two terms of erf's series are all that a double holds. */
static const double SMALL_ERF = 0x1p-14;

/* Above this, x * x + 1 is x * x. */
static const double LARGE_ROOT = 0x1p28;

/* The functions that follow from those of base/math.h, in forms that are precise near 0. */
static double apply_derived(pynn_unary_function function, double x)
{
    double size = fabs(x);
    switch (function) {
    case PYNN_UNARY_ERF:
        return size < SMALL_ERF ? M_2_SQRTPI * x * (1 - x * x / 3)
                                : copysign(1 - pynn_erfc(size), x);
    case PYNN_UNARY_EXPM1:
        return pynn_expm1(x);
    case PYNN_UNARY_LOG1P:
        return pynn_log1p(x);
    case PYNN_UNARY_TAN:
        return pynn_sin(x) / pynn_cos(x);
    case PYNN_UNARY_ASIN:
        return pynn_atan2(x, sqrt((1 - x) * (1 + x)));
    case PYNN_UNARY_ACOS:
        return pynn_atan2(sqrt((1 - x) * (1 + x)), x);
    case PYNN_UNARY_ATAN:
        return pynn_atan2(x, 1);
    case PYNN_UNARY_SINH:
        return (pynn_expm1(x) - pynn_expm1(-x)) / 2;
    case PYNN_UNARY_COSH:
        return (pynn_exp(x) + pynn_exp(-x)) / 2;
    case PYNN_UNARY_ASINH:
        return copysign(size > LARGE_ROOT ? pynn_log(size) + M_LN2
                                          : pynn_log1p(size + x * x / (1 + sqrt(1 + x * x))),
                        x);
    case PYNN_UNARY_ACOSH:
        return x > LARGE_ROOT ? pynn_log(x) + M_LN2 : pynn_log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
    default:
        return (pynn_log1p(x) - pynn_log1p(-x)) / 2;
    }
}

static double apply(const pynn_node *node, double x)
{
    const pynn_unary *d = node->descriptor;
    if (pynn_is_scaled(node->inputs[0])) {
        x = (float)x;
    }
    switch (d->function) {
    case PYNN_UNARY_ABS:
        return fabs(x);
    case PYNN_UNARY_NEG:
        return -x;
    case PYNN_UNARY_SIGN:
        return isnan(x) ? x : (x > 0) - (x < 0);
    case PYNN_UNARY_SQUARE:
        return x * x;
    case PYNN_UNARY_SQRT:
        return sqrt(x);
    case PYNN_UNARY_RSQRT:
        return node->inputs[0]->dtype == PYNN_FLOAT64 ? 1 / sqrt(x) : 1 / sqrtf((float)x);
    case PYNN_UNARY_EXP:
        return pynn_exp(x);
    case PYNN_UNARY_LOG:
        return pynn_log(x);
    case PYNN_UNARY_SIN:
        return pynn_sin(x);
    case PYNN_UNARY_COS:
        return pynn_cos(x);
    case PYNN_UNARY_FLOOR:
        return floor(x);
    case PYNN_UNARY_CEIL:
        return ceil(x);
    case PYNN_UNARY_ROUND:
        return nearbyint(x);
    default:
        return apply_derived(d->function, x);
    }
}

/* A table holds finite values: outside its domain, log gives the lowest output and rsqrt the
 * highest. */
static double apply_in_table(const pynn_node *node, double x)
{
    const pynn_unary *d = node->descriptor;
    if (x > 0 || d->function == PYNN_UNARY_EXP) {
        return apply(node, x);
    }
    const pynn_tensor *output = node->outputs[0];
    pynn_range range = pynn_dtype_range(output->dtype);
    int64_t end = d->function == PYNN_UNARY_LOG ? range.low : range.high;
    return pynn_scale(output, 0) * (float)(end - pynn_zero_point(output, 0));
}

static int64_t fixed_abs(const void *multiplier, int64_t x)
{
    return pynn_rescale_any(llabs(x), *(const pynn_multiplier *)multiplier);
}

static int64_t fixed_rsqrt(const void *multiplier, int64_t x)
{
    enum { FRACTION_BITS = 20 };
    if (x <= 0) {
        return INT32_MAX;
    }
    pynn_multiplier root = pynn_fixed_inverse_sqrt((int32_t)x);
    pynn_multiplier output = *(const pynn_multiplier *)multiplier;
    root.shift += FRACTION_BITS;
    output.shift -= FRACTION_BITS;
    return pynn_rescale_any(pynn_rescale(1, root), output);
}

/* TFLite rounds this one down. */
static int64_t fixed_sqrt(const void *parameters, int64_t x)
{
    const pynn_node *node = parameters;
    float root = sqrtf(pynn_scale(node->inputs[0], 0) * (float)pynn_max(x, 0));
    return (int64_t)fminf(root / pynn_scale(node->outputs[0], 0), UINT16_MAX);
}

static pynn_status run_fixed_point(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_unary *d = node->descriptor;
    float from = pynn_scale(node->inputs[0], 0);
    float to = pynn_scale(node->outputs[0], 0);
    if (d->function == PYNN_UNARY_ABS) {
        pynn_multiplier multiplier = pynn_scale_ratio(node, from, 1, to, 1);
        return pynn_map_centred(node, fixed_abs, &multiplier, context, error);
    }
    if (d->function == PYNN_UNARY_RSQRT && node->inputs[0]->dtype != PYNN_INT16) {
        pynn_multiplier multiplier = pynn_multiplier_from(1.0 / (sqrtf(from) * to));
        return pynn_map_centred(node, fixed_rsqrt, &multiplier, context, error);
    }
    switch (d->function) {
    case PYNN_UNARY_SQRT:
        return pynn_map_centred(node, fixed_sqrt, node, context, error);
    case PYNN_UNARY_RSQRT:
    case PYNN_UNARY_EXP:
    case PYNN_UNARY_LOG:
        return pynn_map_table(node, apply_in_table, context, error);
    default:
        return pynn_map_real(node, apply, context, error);
    }
}

static int64_t apply_to_integer(pynn_unary_function function, int64_t x)
{
    uint64_t bits = (uint64_t)x;
    switch (function) {
    case PYNN_UNARY_ABS:
        return (int64_t)(x < 0 ? -bits : bits);
    case PYNN_UNARY_NEG:
        return (int64_t)-bits;
    case PYNN_UNARY_SIGN:
        return (x > 0) - (x < 0);
    case PYNN_UNARY_SQUARE:
        return (int64_t)(bits * bits);
    case PYNN_UNARY_LOGICAL_NOT:
        return x == 0;
    default:
        return x;
    }
}

static double apply_to_complex(pynn_unary_function function, double real, double imaginary)
{
    if (function != PYNN_UNARY_ABS) {
        return function == PYNN_UNARY_REAL ? real : imaginary;
    }
    return isinf(real) || isinf(imaginary) ? INFINITY : sqrt(real * real + imaginary * imaginary);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_unary *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    int32_t count = pynn_elements(output);
    if (input->dtype == PYNN_COMPLEX64) {
        const float (*parts)[2] = input->data;
        for (int32_t i = 0; i < count; i++) {
            pynn_store_real(output, i, apply_to_complex(d->function, parts[i][0], parts[i][1]));
        }
        return PYNN_OK;
    }
    /* The functions that take int64 are those that keep integers whole. */
    if (pynn_is_plain(node) && (dtypes_of(d->function) & (PYNN_INDICES | PYNN_BOOLS)) != 0) {
        for (int32_t i = 0; i < count; i++) {
            int64_t result = apply_to_integer(d->function, pynn_load_integer(input, i));
            pynn_store_integer(output, i, pynn_wrap(result, output->dtype));
        }
        return PYNN_OK;
    }
    if (pynn_is_fixed_point(node, 1) && !d->precise) {
        return run_fixed_point(node, context, error);
    }
    return pynn_map_real(node, apply, context, error);
}

#define UNARY_TYPE(type_name, ...)                                                                 \
    {.name = (type_name),                                                                          \
     .descriptor_size = sizeof(pynn_unary),                                                        \
     .inputs = pynn_one_input,                                                                     \
     .output_count = 1,                                                                            \
     .infer = pynn_infer_same_shape,                                                               \
     .infer_type = infer_type,                                                                     \
     .check = check,                                                                               \
     .run = run,                                                                                   \
     .traits = {.elementwise = true, .widens = true},                                              \
     __VA_ARGS__}

const pynn_layer_type pynn_type_elementwise_unary =
    UNARY_TYPE("ElementwiseUnary", .dtypes = PYNN_ANY_DTYPE, .fields = fields);
const pynn_layer_type pynn_type_floor =
    UNARY_TYPE("Floor", .dtypes = PYNN_NUMBERS, .family = &pynn_type_elementwise_unary,
               .defaults = &(const pynn_unary){PYNN_UNARY_FLOOR});
