/* GatherElements and ScatterElements. Each index stands for one element of the data: the one at the
 * index's own position, but for its place along the axis. Negative indices count from the end. */
#ifndef PYNN_LAYERS_INDEXING_ELEMENTS_H
#define PYNN_LAYERS_INDEXING_ELEMENTS_H

#include "layers/indexing/scatter.h"

typedef struct {
    pynn_scatter_function function; /* of ScatterElements, whose third input holds the updates */
    int32_t axis;
} pynn_indexed_elements;

#endif
