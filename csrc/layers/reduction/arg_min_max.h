/* ArgMinMax finds the first extreme along an axis, which input 1 supplies if it is connected. The
 * output is int32 unless it is declared int64. */
#ifndef PYNN_LAYERS_REDUCTION_ARG_MIN_MAX_H
#define PYNN_LAYERS_REDUCTION_ARG_MIN_MAX_H

#include "layers/list.h"

typedef enum { PYNN_ARG_MAX, PYNN_ARG_MIN } pynn_arg_function;

typedef struct {
    pynn_arg_function function;
    int32_t axis;     /* default -1 */
    bool at_least_1d; /* gives the shape (1,) in place of a scalar, as Arm NN does */
} pynn_arg_min_max;

#endif
