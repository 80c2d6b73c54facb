/* What the shape rules and checks of the layers that rearrange data have in common. */
#ifndef PYNN_LAYERS_COMMON_REARRANGE_H
#define PYNN_LAYERS_COMMON_REARRANGE_H

#include "layers/common/expect.h"
#include "layers/common/parameter.h"

/* Adds an axis before `axis`, or those of `source` from `first` to `end - 1` after the last. Both
 * refuse a rank beyond the limit. */
pynn_status pynn_insert_axis(const pynn_node *node, pynn_shape *shape, int32_t axis, int32_t size,
                             pynn_error *error);
pynn_status pynn_append_axes(const pynn_node *node, pynn_shape *shape, const pynn_shape *source,
                             int32_t first, int32_t end, pynn_error *error);

void pynn_remove_axis(pynn_shape *shape, int32_t axis);

/* Each changes a size, which stays unknown if it was. Division must be by a positive number and
 * leave no remainder. */
pynn_status pynn_size_plus(const pynn_node *node, int32_t *size, int64_t term, pynn_error *error);
pynn_status pynn_size_times(const pynn_node *node, int32_t *size, int32_t factor,
                            pynn_error *error);
pynn_status pynn_size_over(const pynn_node *node, int32_t *size, int32_t divisor,
                           pynn_error *error);

/* Whether `size` elements from `begin` lie within `axis` of `whole`, or still might. */
pynn_status pynn_expect_within(const pynn_node *node, const pynn_shape *whole, int32_t axis,
                               int32_t begin, int32_t size, pynn_error *error);

/* The input, if it is connected, has the data type of output 0. */
pynn_status pynn_expect_dtype_of_output(const pynn_node *node, int32_t input, pynn_error *error);

/* The check of a layer whose outputs have the type of input 0, and whose other inputs are integer
 * parameters. */
pynn_status pynn_check_rearrangement(const pynn_node *node, pynn_error *error);

/* For a kernel that finds a parameter wrong once it has its values: makes the filled error one of
 * the run's input, not of the network. */
static inline pynn_status pynn_blame_values(pynn_error *error)
{
    error->status = PYNN_ERROR_INPUT;
    return PYNN_ERROR_INPUT;
}

#endif
