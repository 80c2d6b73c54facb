/* Gather and GatherNd, whose inputs are the data and the indices. GatherNd has no `axis`. The
 * output of either may be declared a float type, to dequantize what is gathered. Where and Unique
 * have one input and no descriptor; the second output of Unique is int32 unless declared int64. */
#ifndef PYNN_LAYERS_INDEXING_GATHER_H
#define PYNN_LAYERS_INDEXING_GATHER_H

#include "layers/list.h"

enum { PYNN_GATHER_DATA, PYNN_GATHER_INDICES };

typedef struct {
    int32_t axis;
    int32_t batch_dims;
    bool negative_indices; /* count from the end, as in Arm NN; otherwise they are out of range */
} pynn_gather;

/* The node's descriptor, with its axis and its batch dimensions counted from the start. */
pynn_status pynn_resolve_gather(const pynn_node *node, pynn_gather *g, pynn_error *error);

#endif
