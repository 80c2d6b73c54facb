/* Finds where a tensor comes from, within a run of layers that may become one step. */
#ifndef PYNN_OPERATORS_PRODUCER_H
#define PYNN_OPERATORS_PRODUCER_H

#include "graph/layer_type.h"

/* The node, of the first `count`, whose output 0 is `tensor`; or -1. */
static inline int32_t pynn_producer_of(const pynn_node *nodes, int32_t count,
                                       const pynn_tensor *tensor)
{
    for (int32_t i = 0; i < count; i++) {
        if (nodes[i].output_count > 0 && nodes[i].outputs[0] == tensor) {
            return i;
        }
    }
    return -1;
}

#endif
