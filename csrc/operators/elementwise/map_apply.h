/* Calling the elementwise kernels. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_MAP_APPLY_H
#define PYNN_OPERATORS_ELEMENTWISE_MAP_APPLY_H

#include "operators/elementwise/map.h"

/* Calls the kernel, after joining short rows into long ones where the strides allow. */
void pynn_map_apply(const pynn_map *map, const pynn_map_call *call, size_t input_size,
                    size_t output_size);

/* The part that starts at element `first` of a float32 layer's input 0 and of its output, both seen
 * as a matrix whose rows are `width` long. */
pynn_map_call pynn_float_call(const pynn_node *node, size_t first, size_t width, size_t rows,
                              size_t columns);

#endif
