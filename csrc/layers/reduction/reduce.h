/* Reduce, and Mean as a special case. Input 1, if connected, supplies the axes. */
#ifndef PYNN_LAYERS_REDUCTION_REDUCE_H
#define PYNN_LAYERS_REDUCTION_REDUCE_H

#include "base/fixed_point.h"
#include "layers/list.h"

typedef enum {
    PYNN_REDUCE_SUM,
    PYNN_REDUCE_MEAN,
    PYNN_REDUCE_MAX,
    PYNN_REDUCE_MIN,
    PYNN_REDUCE_PROD,
    PYNN_REDUCE_ANY,
    PYNN_REDUCE_ALL,
} pynn_reduce_function;

typedef struct {
    pynn_reduce_function function;
    pynn_ints axes; /* may repeat, and count from the end */
    bool keep_dims;
    bool listed_only; /* no axes means none, as in TFLite; otherwise it means all */
    bool at_least_1d; /* gives the shape (1,) in place of a scalar, as Arm NN does */
    bool precise;     /* a quantized product is rounded once, as in Arm NN, not after each factor */
} pynn_reduce;

/* Whether the axes of a checked layer are known. If so, bit i of `mask` says that i is reduced. */
bool pynn_reduce_axes(const pynn_node *node, uint32_t *mask);

/* Whether a checked sum or mean of `count` > 0 elements computes in fixed point. If so, the result
 * is rescale(the sum of (x - zero point), multiplier) + the output's zero point, saturated. */
bool pynn_reduce_multiplier(const pynn_node *node, int32_t count, pynn_multiplier *multiplier);

#endif
