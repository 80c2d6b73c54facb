/* Patterns for arithmetic, so that a rule reads like its formula. They expect the forms that
 * rules/canonical_forms.c leaves. */
#ifndef PYNN_REWRITE_FORMULAS_H
#define PYNN_REWRITE_FORMULAS_H

#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/unary.h"
#include "layers/reduction/reduce.h"
#include "rewrite/pattern.h"

#define PYNN_FUNCTION(type, descriptor, choice, ...)                                               \
    PYNN_OP_WITH(type, PYNN_MEMBER(descriptor, function), choice, __VA_ARGS__)

/* By the end of the function's name: PYNN_UNARY(SQRT, x). */
#define PYNN_UNARY(name, x) PYNN_FUNCTION(elementwise_unary, pynn_unary, PYNN_UNARY_##name, x)
#define PYNN_ACTIVATION(name, x)                                                                   \
    PYNN_FUNCTION(activation, pynn_activation, PYNN_ACTIVATION_##name, x)
#define PYNN_BINARY(name, x, y)                                                                    \
    PYNN_FUNCTION(elementwise_binary, pynn_binary, PYNN_BINARY_##name, x, y)
#define PYNN_REDUCE(name, x) PYNN_FUNCTION(reduce, pynn_reduce, PYNN_REDUCE_##name, x)

#define PYNN_ADD(x, y) PYNN_BINARY(ADD, x, y)
#define PYNN_SUB(x, y) PYNN_BINARY(SUB, x, y)
#define PYNN_MUL(x, y) PYNN_BINARY(MUL, x, y)
#define PYNN_DIV(x, y) PYNN_BINARY(DIV, x, y)

/* x * factor, or x / (1 / factor). */
#define PYNN_SCALED(x, factor)                                                                     \
    PYNN_EITHER(PYNN_MUL(x, PYNN_NUMBER(factor)), PYNN_DIV(x, PYNN_NUMBER(1.0 / (factor))))

/* x * y * z, grouped in any way. */
#define PYNN_PRODUCT(x, y, z)                                                                      \
    PYNN_EITHER(PYNN_MUL(PYNN_MUL(x, y), z), PYNN_MUL(PYNN_MUL(x, z), y),                          \
                PYNN_MUL(PYNN_MUL(y, z), x))

#endif
