/* ElementwiseUnary, and Floor as a special case. They have one input. */
#ifndef PYNN_LAYERS_ELEMENTWISE_UNARY_H
#define PYNN_LAYERS_ELEMENTWISE_UNARY_H

#include "layers/common/arithmetic.h"
#include "layers/list.h"

typedef enum {
    PYNN_UNARY_ABS, /* of complex numbers too */
    PYNN_UNARY_NEG,
    PYNN_UNARY_SIGN,
    PYNN_UNARY_SQUARE,
    PYNN_UNARY_SQRT,
    PYNN_UNARY_RSQRT,
    PYNN_UNARY_EXP,
    PYNN_UNARY_LOG,
    PYNN_UNARY_SIN,
    PYNN_UNARY_COS,
    PYNN_UNARY_FLOOR,
    PYNN_UNARY_CEIL,
    PYNN_UNARY_ROUND, /* ties to even */
    PYNN_UNARY_LOGICAL_NOT,
    PYNN_UNARY_REAL,
    PYNN_UNARY_IMAG,
    PYNN_UNARY_ERF,
    PYNN_UNARY_EXPM1,
    PYNN_UNARY_LOG1P,
    PYNN_UNARY_TAN,
    PYNN_UNARY_ASIN,
    PYNN_UNARY_ACOS,
    PYNN_UNARY_ATAN,
    PYNN_UNARY_SINH,
    PYNN_UNARY_COSH,
    PYNN_UNARY_ASINH,
    PYNN_UNARY_ACOSH,
    PYNN_UNARY_ATANH,
} pynn_unary_function;

typedef struct {
    pynn_unary_function function;
    bool precise; /* quantized values go through real ones, as in Arm NN, not TFLite's tables */
    pynn_arithmetic arithmetic;
} pynn_unary;

#endif
