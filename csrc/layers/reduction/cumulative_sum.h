/* CumulativeSum, CumulativeProduct and CumulativeLogSumExp. Input 1, if connected, supplies the
 * axis. */
#ifndef PYNN_LAYERS_REDUCTION_CUMULATIVE_SUM_H
#define PYNN_LAYERS_REDUCTION_CUMULATIVE_SUM_H

#include "layers/list.h"

typedef struct {
    int32_t axis;
    bool exclusive; /* each result leaves out its own element */
    bool reverse;
} pynn_cumulative_sum;

#endif
