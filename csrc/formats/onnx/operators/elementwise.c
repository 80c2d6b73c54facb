/* Arithmetic, logic and casts. */
#include "formats/onnx/compose.h"

#include <math.h>

static void map_unary(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_elementwise_unary, &(pynn_unary){op->mapping->variant});
}

/* Of two inputs, or for Sum and its like of any number. */
static pynn_slot *combine_inputs(pynn_onnx_op *op, pynn_binary_function function)
{
    pynn_slot *result = pynn_onnx_input(op, 0);
    for (int32_t i = 1; i < op->node->inputs.count; i++) {
        result = pynn_onnx_binary(op, function, result, pynn_onnx_input(op, i));
    }
    return result;
}

static void map_binary(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, combine_inputs(op, op->mapping->variant));
}

static void map_mean(pynn_onnx_op *op)
{
    pynn_slot *sum = combine_inputs(op, PYNN_BINARY_ADD);
    pynn_onnx_output(op, 0, pynn_onnx_with(op, PYNN_BINARY_DIV, sum, op->node->inputs.count));
}

static void map_mod(pynn_onnx_op *op)
{
    bool truncates = pynn_onnx_flag(op, "fmod", false);
    pynn_onnx_output(op, 0,
                     combine_inputs(op, truncates ? PYNN_BINARY_FMOD : PYNN_BINARY_FLOOR_MOD));
}

/* The result has the type of the base, whatever that of the exponent. */
static void map_pow(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *y = pynn_onnx_input(op, 1);
    bool mixed = pynn_onnx_is(op, x, PYNN_INTEGERS) && pynn_onnx_is(op, y, PYNN_ANY_FLOAT);
    pynn_slot *base = mixed ? pynn_onnx_cast(op, x, PYNN_FLOAT64) : x;
    pynn_slot *power =
        pynn_onnx_binary(op, PYNN_BINARY_POWER, base, pynn_onnx_cast_like(op, y, base));
    pynn_onnx_output(op, 0, pynn_onnx_cast_like(op, power, x));
}

static void map_reciprocal(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, pynn_onnx_div(op, pynn_onnx_scalar(op, x, 1), x));
}

static void map_bitwise_not(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, pynn_onnx_invert(op, pynn_onnx_input(op, 0)));
}

/* A negative count shifts every bit out, as a large one does. */
static void map_bit_shift(pynn_onnx_op *op)
{
    static const char *const directions[] = {"RIGHT", "LEFT", NULL};
    pynn_onnx_require(op, "direction");
    bool left = pynn_onnx_choice(op, "direction", directions, 0) != 0;
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *count = pynn_onnx_input(op, 1);
    pynn_slot *negative = pynn_onnx_test(op, PYNN_COMPARE_LESS, count, 0);
    count = pynn_onnx_select(op, negative, pynn_onnx_scalar(op, count, 64), count);
    pynn_onnx_output(
        op, 0,
        pynn_onnx_binary(op, left ? PYNN_BINARY_LEFT_SHIFT : PYNN_BINARY_RIGHT_SHIFT, x, count));
}

static void map_comparison(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_comparison, &(pynn_comparison){op->mapping->variant});
}

static void map_logical(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_logical_binary, &(pynn_logical_binary){op->mapping->variant});
}

static void map_where(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_select, NULL);
}

static void map_is_nan(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, pynn_onnx_compare(op, PYNN_COMPARE_NOT_EQUAL, x, x));
}

static void map_is_inf(pynn_onnx_op *op)
{
    bool negative = pynn_onnx_flag(op, "detect_negative", true);
    bool positive = pynn_onnx_flag(op, "detect_positive", true);
    pynn_slot *x = pynn_onnx_input(op, 0);
    x = negative && positive ? pynn_onnx_unary(op, PYNN_UNARY_ABS, x) : x;
    double sought = positive ? INFINITY : negative ? -INFINITY : NAN;
    pynn_onnx_output(op, 0, pynn_onnx_test(op, PYNN_COMPARE_EQUAL, x, sought));
}

static pynn_dtype target_of(pynn_onnx_op *op)
{
    pynn_dtype dtype = pynn_onnx_dtype(op, "to", PYNN_DTYPE_UNKNOWN);
    if (dtype == PYNN_DTYPE_UNKNOWN) {
        pynn_onnx_invalid(op, "it lacks the attribute 'to'");
    }
    return dtype;
}

static void map_cast(pynn_onnx_op *op)
{
    pynn_dtype dtype = target_of(op);
    pynn_onnx_output(op, 0, pynn_onnx_cast(op, pynn_onnx_input(op, 0), dtype));
}

static void map_cast_like(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, pynn_onnx_cast_like(op, x, pynn_onnx_input(op, 1)));
}

static void map_bit_cast(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_dtype dtype = target_of(op);
    if (pynn_dtype_size(dtype) != pynn_dtype_size(pynn_onnx_info(op, x)->dtype)) {
        pynn_onnx_invalid(op, "%s is not as wide as the input's type", pynn_dtype_name(dtype));
    }
    pynn_onnx_output(op, 0,
                     dtype == PYNN_BOOL ? pynn_onnx_cast(op, x, dtype)
                                        : pynn_onnx_typed_layer(op, &pynn_type_bitcast, NULL,
                                                                PYNN_FROM(x), dtype));
}

const pynn_onnx_mapping pynn_onnx_elementwise_operators[] = {
    {"Abs", map_unary, 1, 1, PYNN_UNARY_ABS},
    {"Acos", map_unary, 1, 1, PYNN_UNARY_ACOS},
    {"Acosh", map_unary, 1, 1, PYNN_UNARY_ACOSH},
    {"Asin", map_unary, 1, 1, PYNN_UNARY_ASIN},
    {"Asinh", map_unary, 1, 1, PYNN_UNARY_ASINH},
    {"Atan", map_unary, 1, 1, PYNN_UNARY_ATAN},
    {"Atanh", map_unary, 1, 1, PYNN_UNARY_ATANH},
    {"Ceil", map_unary, 1, 1, PYNN_UNARY_CEIL},
    {"Cos", map_unary, 1, 1, PYNN_UNARY_COS},
    {"Cosh", map_unary, 1, 1, PYNN_UNARY_COSH},
    {"Erf", map_unary, 1, 1, PYNN_UNARY_ERF},
    {"Exp", map_unary, 1, 1, PYNN_UNARY_EXP},
    {"Expm1", map_unary, 1, 1, PYNN_UNARY_EXPM1},
    {"Floor", map_unary, 1, 1, PYNN_UNARY_FLOOR},
    {"Log", map_unary, 1, 1, PYNN_UNARY_LOG},
    {"Log1p", map_unary, 1, 1, PYNN_UNARY_LOG1P},
    {"Neg", map_unary, 1, 1, PYNN_UNARY_NEG},
    {"Round", map_unary, 1, 1, PYNN_UNARY_ROUND},
    {"Sign", map_unary, 1, 1, PYNN_UNARY_SIGN},
    {"Sin", map_unary, 1, 1, PYNN_UNARY_SIN},
    {"Sinh", map_unary, 1, 1, PYNN_UNARY_SINH},
    {"Sqrt", map_unary, 1, 1, PYNN_UNARY_SQRT},
    {"Tan", map_unary, 1, 1, PYNN_UNARY_TAN},
    {"Reciprocal", map_reciprocal, 1, 1},

    {"Add", map_binary, 2, 2, PYNN_BINARY_ADD},
    {"Div", map_binary, 2, 2, PYNN_BINARY_DIV},
    {"Max", map_binary, 1, PYNN_ONNX_MANY, PYNN_BINARY_MAXIMUM},
    {"Mean", map_mean, 1, PYNN_ONNX_MANY},
    {"Min", map_binary, 1, PYNN_ONNX_MANY, PYNN_BINARY_MINIMUM},
    {"Mod", map_mod, 2, 2},
    {"Mul", map_binary, 2, 2, PYNN_BINARY_MUL},
    {"Pow", map_pow, 2, 2},
    {"Sub", map_binary, 2, 2, PYNN_BINARY_SUB},
    {"Sum", map_binary, 1, PYNN_ONNX_MANY, PYNN_BINARY_ADD},

    {"BitShift", map_bit_shift, 2, 2},
    {"BitwiseAnd", map_binary, 2, 2, PYNN_BINARY_BITWISE_AND},
    {"BitwiseNot", map_bitwise_not, 1, 1},
    {"BitwiseOr", map_binary, 2, 2, PYNN_BINARY_BITWISE_OR},
    {"BitwiseXor", map_binary, 2, 2, PYNN_BINARY_BITWISE_XOR},

    {"And", map_logical, 2, 2, PYNN_LOGICAL_AND},
    {"Equal", map_comparison, 2, 2, PYNN_COMPARE_EQUAL},
    {"Greater", map_comparison, 2, 2, PYNN_COMPARE_GREATER},
    {"GreaterOrEqual", map_comparison, 2, 2, PYNN_COMPARE_GREATER_OR_EQUAL},
    {"IsInf", map_is_inf, 1, 1},
    {"IsNaN", map_is_nan, 1, 1},
    {"Less", map_comparison, 2, 2, PYNN_COMPARE_LESS},
    {"LessOrEqual", map_comparison, 2, 2, PYNN_COMPARE_LESS_OR_EQUAL},
    {"Not", map_unary, 1, 1, PYNN_UNARY_LOGICAL_NOT},
    {"Or", map_logical, 2, 2, PYNN_LOGICAL_OR},
    {"Where", map_where, 3, 3},
    {"Xor", map_comparison, 2, 2, PYNN_COMPARE_NOT_EQUAL},

    {"BitCast", map_bit_cast, 1, 1},
    {"Cast", map_cast, 1, 1},
    {"CastLike", map_cast_like, 2, 2},
    {0},
};
