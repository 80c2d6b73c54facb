/* Prelu. Input 0 is the data and input 1 the slopes; they broadcast. */
#ifndef PYNN_LAYERS_ELEMENTWISE_PRELU_H
#define PYNN_LAYERS_ELEMENTWISE_PRELU_H

#include "base/fixed_point.h"
#include "layers/common/arithmetic.h"
#include "layers/list.h"

typedef struct {
    pynn_arithmetic arithmetic;
} pynn_prelu;

/* With x and slope the stored values less their zero points, the result before the output's zero
 * point is added: rescale(x, positive) for x >= 0, else rescale(x * slope, negative). */
typedef struct {
    pynn_multiplier positive;
    pynn_multiplier negative;
} pynn_prelu_scaling;

/* Whether a checked layer computes by that formula. If so, fills `scaling`. */
bool pynn_prelu_scaling_of(const pynn_node *node, pynn_prelu_scaling *scaling);

#endif
