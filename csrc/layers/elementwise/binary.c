#include "layers/elementwise/binary.h"

#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/values.h"

#include <inttypes.h>

static const char *const function_names[] = {
    "add",         "sub",         "mul",        "div",
    "maximum",     "minimum",     "power",      "squared_difference",
    "floor_div",   "floor_mod",   "atan2",      "bitwise_xor",
    "right_shift", "bitwise_and", "bitwise_or", "left_shift",
    "fmod",        NULL,
};

/* The special cases have all but the first. */
static const pynn_field fields[] = {
    PYNN_FIELD(pynn_binary, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_binary, activation, CHOICE, .choices = pynn_clamp_names),
    PYNN_FIELD(pynn_binary, power_of_two, BOOL),
    PYNN_ARITHMETIC_FIELD(pynn_binary),
    {0},
};

static bool is_bitwise(pynn_binary_function function)
{
    return function >= PYNN_BINARY_BITWISE_XOR && function <= PYNN_BINARY_LEFT_SHIFT;
}

static pynn_dtypes dtypes_of(pynn_binary_function function)
{
    switch (function) {
    case PYNN_BINARY_ADD:
    case PYNN_BINARY_SUB:
    case PYNN_BINARY_MUL:
        return PYNN_NUMBERS | PYNN_COMPLEXES;
    case PYNN_BINARY_SQUARED_DIFFERENCE:
        return PYNN_FLOATS | PYNN_INTEGERS;
    case PYNN_BINARY_ATAN2:
        return PYNN_ANY_FLOAT;
    default:
        return is_bitwise(function) ? PYNN_INTEGERS : PYNN_NUMBERS;
    }
}

/* Whether the function applies to the stored integers as they are. */
static bool on_stored_values(const pynn_node *node)
{
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    bool picks = d->function == PYNN_BINARY_MAXIMUM || d->function == PYNN_BINARY_MINIMUM;
    return is_bitwise(d->function) || pynn_is_plain(node) ||
           (picks && pynn_is_scaled(output) && pynn_same_encoding(node->inputs[0], output) &&
            pynn_same_encoding(node->inputs[1], output));
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_binary *d = node->descriptor;
    PYNN_TRY(pynn_expect_function_dtype(node, function_names[d->function], dtypes_of(d->function),
                                        error));
    PYNN_TRY(pynn_expect_alike(node, 1, 0, error));
    if (node->inputs[0]->dtype == PYNN_COMPLEX64 && d->activation != PYNN_CLAMP_NONE) {
        return pynn_node_invalid(node, error, "complex numbers cannot have the activation %s",
                                 pynn_clamp_names[d->activation]);
    }
    return pynn_check_arithmetic(node, error);
}

/* What the elements of one run share. */
typedef struct {
    const pynn_node *node;
    pynn_binary_function function;
    pynn_bounds bounds;
    pynn_binary_scaling scaling;
} operation;

/* Computes output `index` from the input elements `at`. */
typedef void element_function(const operation *op, const int64_t *at, int32_t index);

static void real_element(const operation *op, const int64_t *at, int32_t index)
{
    const pynn_node *node = op->node;
    double x = pynn_load_real(node->inputs[0], at[0]);
    double y = pynn_load_real(node->inputs[1], at[1]);
    if (pynn_is_scaled(node->inputs[0])) {
        x = (float)x;
        y = (float)y;
    }
    double result = pynn_binary_real(op->function, x, y);
    pynn_store_result(((const pynn_binary *)node->descriptor)->arithmetic, node->outputs[0], index,
                      pynn_clamp_real(result, op->bounds));
}

static void complex_element(const operation *op, const int64_t *at, int32_t index)
{
    const float *x = (const float *)op->node->inputs[0]->data + 2 * at[0];
    const float *y = (const float *)op->node->inputs[1]->data + 2 * at[1];
    float *result = (float *)op->node->outputs[0]->data + 2 * (size_t)index;
    bool product = op->function == PYNN_BINARY_MUL;
    double real = product ? x[0] * y[0] - x[1] * y[1] : pynn_binary_real(op->function, x[0], y[0]);
    double imaginary =
        product ? x[0] * y[1] + x[1] * y[0] : pynn_binary_real(op->function, x[1], y[1]);
    result[0] = (float)real;
    result[1] = (float)imaginary;
}

static void store_clamped(const operation *op, int32_t index, int64_t stored)
{
    pynn_range range = op->scaling.range;
    pynn_store_integer(op->node->outputs[0], index, pynn_clamp(stored, range.low, range.high));
}

static void stored_element(const operation *op, const int64_t *at, int32_t index)
{
    const pynn_node *node = op->node;
    int64_t result = pynn_binary_integer(op->function, pynn_load_integer(node->inputs[0], at[0]),
                                         pynn_load_integer(node->inputs[1], at[1]));
    store_clamped(op, index, pynn_wrap(result, node->outputs[0]->dtype));
}

static void fixed_point_element(const operation *op, const int64_t *at, int32_t index)
{
    int32_t x = (int32_t)pynn_load_centred(op->node->inputs[0], at[0]);
    int32_t y = (int32_t)pynn_load_centred(op->node->inputs[1], at[1]);
    int32_t zero = pynn_zero_point(op->node->outputs[0], 0);
    if (op->function != PYNN_BINARY_DIV) {
        store_clamped(op, index, pynn_binary_rescale(op->function, &op->scaling, x, y) + zero);
    } else if (y != 0) {
        store_clamped(op, index, pynn_binary_quotient(op->scaling.output, x, y) + zero);
    } else {
        real_element(op, at, index);
    }
}

/* Refuses the plain integers for which the function has no result. */
static pynn_status check_right_values(const pynn_node *node, pynn_error *error)
{
    const pynn_binary *d = node->descriptor;
    bool divides = pynn_binary_divides(d->function);
    bool raises = d->function == PYNN_BINARY_POWER;
    int32_t count = divides || raises ? pynn_elements(node->inputs[1]) : 0;
    for (int32_t i = 0; i < count; i++) {
        int64_t value = pynn_load_integer(node->inputs[1], i);
        if (divides && value == 0) {
            return pynn_node_bad_value(node, error,
                                       "integer division by zero, at element %d of the divisor", i);
        }
        if (raises && value < 0) {
            return pynn_node_bad_value(
                node, error, "an integer exponent is %" PRId64 ", expected at least 0", value);
        }
    }
    return PYNN_OK;
}

/* Picks the arithmetic, and completes `op` for it. */
static element_function *prepare(operation *op)
{
    const pynn_node *node = op->node;
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    if (on_stored_values(node)) {
        pynn_tensor plain = pynn_unscaled(output);
        op->scaling.range =
            pynn_clamp_range(d->activation, pynn_is_scaled(output) ? output : &plain);
        return stored_element;
    }
    if (d->function == PYNN_BINARY_DIV && pynn_is_fixed_point(node, 2)) {
        op->scaling.range = pynn_clamp_range(d->activation, output);
        op->scaling.output =
            pynn_scale_ratio(node, pynn_scale(node->inputs[0], 0), 1,
                             pynn_scale(node->inputs[1], 0), pynn_scale(output, 0));
        return fixed_point_element;
    }
    if (pynn_binary_scaling_of(node, &op->scaling)) {
        return fixed_point_element;
    }
    return output->dtype == PYNN_COMPLEX64 ? complex_element : real_element;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_binary *d = node->descriptor;
    operation op = {node, d->function, pynn_clamp_bounds(d->activation)};
    element_function *element = prepare(&op);
    if (element == stored_element) {
        PYNN_TRY(check_right_values(node, error));
    }
    pynn_cursor cursor = pynn_cursor_inputs(node);
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&cursor)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        element(&op, cursor.at, i);
    }
    return PYNN_OK;
}

static pynn_term infer_value(const pynn_layer *layer, int32_t index)
{
    const pynn_binary *d = layer->node.descriptor;
    pynn_term x = pynn_operand_value(layer, 0, index);
    pynn_term y = pynn_operand_value(layer, 1, index);
    if (d->activation != PYNN_CLAMP_NONE) {
        return (pynn_term){0};
    }
    switch (d->function) {
    case PYNN_BINARY_ADD:
        return pynn_term_sum(x, y);
    case PYNN_BINARY_SUB:
        return pynn_term_sum(x, pynn_term_product(y, pynn_number_term(-1)));
    case PYNN_BINARY_MUL:
        return pynn_term_product(x, y);
    case PYNN_BINARY_DIV:
    case PYNN_BINARY_FLOOR_DIV:
        if (pynn_is_number(x) && pynn_is_number(y) && y.factor > 0) {
            return pynn_number_term(pynn_binary_integer(d->function, x.factor, y.factor));
        }
        return pynn_is_number(y) ? pynn_term_quotient(x, y) : (pynn_term){0};
    default:
        return (pynn_term){0};
    }
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    pynn_binary_function function = ((const pynn_binary *)node->descriptor)->function;
    traits->commutative = function == PYNN_BINARY_ADD || function == PYNN_BINARY_MUL ||
                          function == PYNN_BINARY_MAXIMUM || function == PYNN_BINARY_MINIMUM ||
                          function == PYNN_BINARY_SQUARED_DIFFERENCE;
    traits->clamp = function <= PYNN_BINARY_MUL ? PYNN_MEMBER(pynn_binary, activation) : 0;
}

#define BINARY_TYPE(type_name, ...)                                                                \
    {.name = (type_name),                                                                          \
     .descriptor_size = sizeof(pynn_binary),                                                       \
     .inputs = pynn_two_inputs,                                                                    \
     .output_count = 1,                                                                            \
     .infer = pynn_infer_broadcast,                                                                \
     .infer_value = infer_value,                                                                   \
     .check = check,                                                                               \
     .run = run,                                                                                   \
     .traits = {.elementwise = true, .widens = true},                                              \
     .adjust_traits = adjust_traits,                                                               \
     __VA_ARGS__}

#define SPECIAL_CASE(type_name, function, types)                                                   \
    BINARY_TYPE(type_name, .family = &pynn_type_elementwise_binary, .dtypes = (types),             \
                .fields = &fields[1], .defaults = &(const pynn_binary){function})

enum { ALL_TYPES = PYNN_NUMBERS | PYNN_COMPLEXES };

const pynn_layer_type pynn_type_elementwise_binary =
    BINARY_TYPE("ElementwiseBinary", .dtypes = ALL_TYPES, .fields = fields);
const pynn_layer_type pynn_type_addition = SPECIAL_CASE("Addition", PYNN_BINARY_ADD, ALL_TYPES);
const pynn_layer_type pynn_type_subtraction =
    SPECIAL_CASE("Subtraction", PYNN_BINARY_SUB, ALL_TYPES);
const pynn_layer_type pynn_type_multiplication =
    SPECIAL_CASE("Multiplication", PYNN_BINARY_MUL, ALL_TYPES);
const pynn_layer_type pynn_type_division = SPECIAL_CASE("Division", PYNN_BINARY_DIV, PYNN_NUMBERS);
const pynn_layer_type pynn_type_maximum =
    SPECIAL_CASE("Maximum", PYNN_BINARY_MAXIMUM, PYNN_NUMBERS);
const pynn_layer_type pynn_type_minimum =
    SPECIAL_CASE("Minimum", PYNN_BINARY_MINIMUM, PYNN_NUMBERS);
