/* Finds GELU where a graph spells it out:
 *
 *     x / 2 * (1 + erf(x / sqrt(2)))
 *     x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
 *     x / 2 * (1 + tanh(sqrt(2 / pi) * x * (1 + 0.044715 * x^2)))
 */
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

enum { INPUT };

#define X PYNN_ANY(INPUT)
#define CUBE PYNN_EITHER(PYNN_BINARY(POWER, X, PYNN_NUMBER(3)), PYNN_MUL(PYNN_UNARY(SQUARE, X), X))
#define TIMES_SQUARE(factor)                                                                       \
    PYNN_EITHER(PYNN_MUL(factor, PYNN_UNARY(SQUARE, X)), PYNN_MUL(PYNN_MUL(factor, X), X))
#define THIRD_ORDER                                                                                \
    PYNN_EITHER(PYNN_MUL(PYNN_NUMBER(0.044715), CUBE),                                             \
                PYNN_MUL(TIMES_SQUARE(PYNN_NUMBER(0.044715)), X))
#define CUBIC                                                                                      \
    PYNN_EITHER(PYNN_SCALED(PYNN_ADD(X, THIRD_ORDER), 0.7978845608),                               \
                PYNN_PRODUCT(X, PYNN_NUMBER(0.7978845608),                                         \
                             PYNN_ADD(PYNN_NUMBER(1), TIMES_SQUARE(PYNN_NUMBER(0.044715)))))
#define GELU(curve) PYNN_PRODUCT(X, PYNN_NUMBER(0.5), PYNN_ADD(PYNN_NUMBER(1), curve))

static pynn_status exact(const pynn_match *match, pynn_error *error)
{
    pynn_activation gelu = {PYNN_ACTIVATION_GELU};
    return pynn_fuse(match, &pynn_type_activation, &gelu, &match->slots[INPUT], 1, error);
}

static pynn_status approximate(const pynn_match *match, pynn_error *error)
{
    pynn_activation gelu = {PYNN_ACTIVATION_GELU_TANH};
    return pynn_fuse(match, &pynn_type_activation, &gelu, &match->slots[INPUT], 1, error);
}

const pynn_rule pynn_fuse_gelu[] = {
    {PYNN_PATTERN(GELU(PYNN_UNARY(ERF, PYNN_SCALED(X, 0.7071067812)))), PYNN_FLOATS,
     .apply = exact},
    {PYNN_PATTERN(GELU(PYNN_ACTIVATION(TANH, CUBIC))), PYNN_FLOATS, .apply = approximate},
    {0},
};
