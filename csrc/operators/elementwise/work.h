/* Spreading memory-bound work over a team, and calling a map on the tile that suits it best. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_WORK_H
#define PYNN_OPERATORS_ELEMENTWISE_WORK_H

#include "operators/elementwise/map.h"

/* Does items `first` to `end - 1`. */
typedef void pynn_range_task(const void *plan, const pynn_execution *execution, size_t first,
                             size_t end, int32_t thread);

/* Does `count` items that each cost about as much as a pass over `item_bytes`: on the caller alone
 * if sharing them would not pay. */
void pynn_share_items(const void *plan, const pynn_execution *execution, size_t count,
                      size_t item_bytes, pynn_range_task *task);

/* Calls the kernel, after joining short rows into long ones where the strides allow. */
void pynn_map_apply(const pynn_map *map, const pynn_map_tile *tile, size_t input_size,
                    size_t output_size);

/* The part that starts at element `first` of a float32 layer's input 0 and of its output, both seen
 * as a matrix whose rows are `width` long. */
pynn_map_tile pynn_float_tile(const pynn_node *node, size_t first, size_t width, size_t rows,
                              size_t columns);

/* A name such as "int8_softmax_avx2", which lasts as long as the plan. */
pynn_status pynn_name_operation(const pynn_offer *offer, const pynn_tensor *tensor, const char *job,
                                pynn_operation *operation, pynn_error *error);

#endif
