/* Tensors of indices, each of whose rows holds coordinates along the leading axes of another. */
#ifndef PYNN_LAYERS_INDEXING_COORDINATES_H
#define PYNN_LAYERS_INDEXING_COORDINATES_H

#include "graph/layer_type.h"

/* Refuses, as a bad value, an index that is not within `axis` of `shape`. With `from_end`, a
 * negative one counts from the end, and is made positive. */
pynn_status pynn_resolve_index(const pynn_node *node, int64_t *index, bool from_end,
                               const pynn_shape *shape, int32_t axis, pynn_error *error);

/* The shape of the slices of `whole` that rows along the last axis of `indices` pick. */
pynn_status pynn_picked_shape(const pynn_node *node, const pynn_shape *indices,
                              const pynn_shape *whole, pynn_shape *picked, pynn_error *error);

/* The first element of the slice of `whole` that one row of `depth` coordinates picks. */
pynn_status pynn_locate_row(const pynn_node *node, const pynn_tensor *indices, int32_t row,
                            int32_t depth, bool from_end, const pynn_shape *whole, int64_t *element,
                            pynn_error *error);

#endif
