#include "layers/indexing/coordinates.h"

#include "layers/common/rearrange.h"
#include "tensor/elements.h"

#include <inttypes.h>

pynn_status pynn_resolve_index(const pynn_node *node, int64_t *index, bool from_end,
                               const pynn_shape *shape, int32_t axis, pynn_error *error)
{
    int32_t size = shape->dims[axis];
    if (*index < (from_end ? -size : 0) || *index >= size) {
        return pynn_node_bad_value(node, error,
                                   "index %" PRId64 " is out of range for axis %d of %s", *index,
                                   axis, pynn_shape_text(shape).text);
    }
    *index += *index < 0 ? size : 0;
    return PYNN_OK;
}

pynn_status pynn_picked_shape(const pynn_node *node, const pynn_shape *indices,
                              const pynn_shape *whole, pynn_shape *picked, pynn_error *error)
{
    *picked = PYNN_UNKNOWN_SHAPE;
    if (indices->rank == 0) {
        return pynn_node_invalid(node, error,
                                 "the indices are a scalar, expected rows of coordinates");
    }
    int32_t depth = indices->dims[indices->rank - 1];
    if (depth == PYNN_UNKNOWN || whole->rank == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    if (depth > whole->rank) {
        return pynn_node_invalid(node, error, "rows of %d coordinates do not fit the shape %s",
                                 depth, pynn_shape_text(whole).text);
    }
    *picked = *indices;
    pynn_remove_axis(picked, indices->rank - 1);
    return pynn_append_axes(node, picked, whole, depth, whole->rank, error);
}

pynn_status pynn_locate_row(const pynn_node *node, const pynn_tensor *indices, int32_t row,
                            int32_t depth, bool from_end, const pynn_shape *whole, int64_t *element,
                            pynn_error *error)
{
    *element = 0;
    for (int32_t axis = 0; axis < depth; axis++) {
        int64_t index = pynn_load_integer(indices, (size_t)row * depth + axis);
        PYNN_TRY(pynn_resolve_index(node, &index, from_end, whole, axis, error));
        *element = *element * whole->dims[axis] + index;
    }
    *element *= pynn_shape_product(whole, depth, whole->rank);
    return PYNN_OK;
}
