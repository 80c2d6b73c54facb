/* ElementwiseBinary, and as special cases Addition, Subtraction, Multiplication, Division, Maximum
 * and Minimum, whose defaults name their function. The two inputs broadcast as in NumPy. */
#ifndef PYNN_LAYERS_ELEMENTWISE_BINARY_H
#define PYNN_LAYERS_ELEMENTWISE_BINARY_H

#include "base/fixed_point.h"
#include "layers/common/arithmetic.h"
#include "layers/common/clamp.h"
#include "layers/list.h"

typedef enum {
    PYNN_BINARY_ADD,
    PYNN_BINARY_SUB,
    PYNN_BINARY_MUL,
    PYNN_BINARY_DIV, /* truncates plain integers */
    PYNN_BINARY_MAXIMUM,
    PYNN_BINARY_MINIMUM,
    PYNN_BINARY_POWER,
    PYNN_BINARY_SQUARED_DIFFERENCE,
    PYNN_BINARY_FLOOR_DIV,
    PYNN_BINARY_FLOOR_MOD,
    PYNN_BINARY_ATAN2,
    PYNN_BINARY_BITWISE_XOR,
    PYNN_BINARY_RIGHT_SHIFT,
    PYNN_BINARY_BITWISE_AND,
    PYNN_BINARY_BITWISE_OR,
    PYNN_BINARY_LEFT_SHIFT, /* gives 0 for a negative count */
    PYNN_BINARY_FMOD,       /* the remainder with the sign of the dividend */
} pynn_binary_function;

typedef struct {
    pynn_binary_function function;
    pynn_clamp_kind activation;
    /* TFLite's pot_scale_int16: int16 sums whose scales are all powers of two only shift. */
    bool power_of_two;
    pynn_arithmetic arithmetic;
} pynn_binary;

/* A function of two real values, to be rounded to the output's type. Maximum and minimum give `y`
 * if either is NaN. */
double pynn_binary_real(pynn_binary_function function, double x, double y);

/* The same of plain integers, modulo 2^64. A divisor is not 0, nor an exponent negative. */
int64_t pynn_binary_integer(pynn_binary_function function, int64_t x, int64_t y);

static inline bool pynn_binary_divides(pynn_binary_function function)
{
    return function == PYNN_BINARY_DIV || function == PYNN_BINARY_FLOOR_DIV ||
           function == PYNN_BINARY_FLOOR_MOD || function == PYNN_BINARY_FMOD;
}

/* pynn_binary_integer for those functions. */
static inline int64_t pynn_integer_division(pynn_binary_function function, int64_t x, int64_t y)
{
    /* The lowest integer over -1 would trap. */
    int64_t quotient = y == -1 ? (int64_t)-(uint64_t)x : x / y;
    int64_t rest = y == -1 ? 0 : x % y;
    bool rounded_up = rest != 0 && (rest < 0) != (y < 0);
    if (function == PYNN_BINARY_FLOOR_MOD || function == PYNN_BINARY_FMOD) {
        return function == PYNN_BINARY_FLOOR_MOD && rounded_up ? rest + y : rest;
    }
    return function == PYNN_BINARY_FLOOR_DIV && rounded_up ? quotient - 1 : quotient;
}

/* The identity of add, mul, maximum or minimum among the integers of a type. */
int64_t pynn_binary_start(pynn_binary_function function, pynn_dtype dtype);

/* With x and y the stored inputs less their zero points, the result before the output's zero point
 * is added and `range` applied:
 *
 *     add, sub            rescale(X + Y, output), rescale(X - Y, output)
 *     squared_difference  rescale((X - Y)^2, output)
 *     mul                 rescale(x * y, output)
 *
 * where X = rescale(x << left_shift, inputs[0]) and Y = rescale(y << left_shift, inputs[1]). */
typedef struct {
    int32_t left_shift;
    pynn_multiplier inputs[2];
    pynn_multiplier output;
    pynn_range range;
} pynn_binary_scaling;

/* Whether a checked layer computes by one of those formulas. If so, fills `scaling`. */
bool pynn_binary_scaling_of(const pynn_node *node, pynn_binary_scaling *scaling);

/* That formula; and TFLite's quantized division by a y other than 0, whose `multiplier` is the
 * dividend's scale over the product of the other two. */
int64_t pynn_binary_rescale(pynn_binary_function function, const pynn_binary_scaling *scaling,
                            int32_t x, int32_t y);
int64_t pynn_binary_quotient(pynn_multiplier multiplier, int32_t x, int32_t y);

#endif
