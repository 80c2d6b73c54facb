/* Activation applies one function to each element. It has one input. */
#ifndef PYNN_LAYERS_ELEMENTWISE_ACTIVATION_H
#define PYNN_LAYERS_ELEMENTWISE_ACTIVATION_H

#include "layers/common/arithmetic.h"
#include "layers/common/clamp.h"
#include "layers/list.h"

typedef enum {
    PYNN_ACTIVATION_RELU,
    PYNN_ACTIVATION_RELU6,
    PYNN_ACTIVATION_BOUNDED_RELU, /* min(a, max(b, x)) */
    PYNN_ACTIVATION_LEAKY_RELU,   /* x, or a * x below 0 */
    PYNN_ACTIVATION_SOFT_RELU,    /* log(1 + exp(x)) */
    PYNN_ACTIVATION_ELU,          /* x, or a * (exp(x) - 1) below 0 */
    PYNN_ACTIVATION_SIGMOID,
    PYNN_ACTIVATION_TANH,
    PYNN_ACTIVATION_SCALED_TANH, /* a * tanh(b * x), which is Arm NN's TanH */
    PYNN_ACTIVATION_HARD_SWISH,
    PYNN_ACTIVATION_GELU,
    PYNN_ACTIVATION_GELU_TANH, /* the approximation by tanh */
    PYNN_ACTIVATION_LINEAR,    /* a * x + b */
    PYNN_ACTIVATION_ABS,
    PYNN_ACTIVATION_SQRT,
    PYNN_ACTIVATION_SQUARE,
} pynn_activation_function;

typedef struct {
    pynn_activation_function function;
    float a;      /* default 1 */
    float b;      /* default 0 */
    bool precise; /* int16 goes through real values, as in Arm NN, not through TFLite's tables */
    pynn_arithmetic arithmetic;
} pynn_activation;

/* Whether the function is a clamp; if so, to what. */
bool pynn_activation_bounds(const pynn_activation *activation, pynn_bounds *bounds);

#endif
