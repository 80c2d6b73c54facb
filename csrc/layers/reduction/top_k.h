/* TopK gives the k largest values along the last axis, and then their indices, which are int32
 * unless declared otherwise. Input 1, if connected, supplies k. */
#ifndef PYNN_LAYERS_REDUCTION_TOP_K_H
#define PYNN_LAYERS_REDUCTION_TOP_K_H

#include "layers/list.h"

typedef struct {
    int32_t k; /* default 1 */
} pynn_top_k;

#endif
