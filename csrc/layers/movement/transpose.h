/* Transpose takes output axis i from input axis mappings[i], as NumPy does. Permute sends input
 * axis i to output axis mappings[i]. Input 1 overrides the field. */
#ifndef PYNN_LAYERS_MOVEMENT_TRANSPOSE_H
#define PYNN_LAYERS_MOVEMENT_TRANSPOSE_H

#include "layers/list.h"

typedef struct {
    pynn_ints mappings; /* empty: reverse the axes */
} pynn_transpose;

/* The input axis of each output axis, for a layer of either type that has passed its check. False
 * if the mappings are not known yet. */
bool pynn_transpose_sources(const pynn_node *node, int32_t sources[PYNN_MAX_RANK]);

#endif
