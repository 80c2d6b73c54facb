#include "layers/common/rearrange.h"

pynn_status pynn_insert_axis(const pynn_node *node, pynn_shape *shape, int32_t axis, int32_t size,
                             pynn_error *error)
{
    if (shape->rank == PYNN_MAX_RANK) {
        pynn_fail(error, PYNN_ERROR_LIMIT, "a rank would be beyond the limit of %d", PYNN_MAX_RANK);
        return pynn_node_blame(node, error);
    }
    for (int32_t later = shape->rank++; later > axis; later--) {
        shape->dims[later] = shape->dims[later - 1];
    }
    shape->dims[axis] = size;
    return PYNN_OK;
}

pynn_status pynn_append_axes(const pynn_node *node, pynn_shape *shape, const pynn_shape *source,
                             int32_t first, int32_t end, pynn_error *error)
{
    for (int32_t axis = first; axis < end; axis++) {
        PYNN_TRY(pynn_insert_axis(node, shape, shape->rank, source->dims[axis], error));
    }
    return PYNN_OK;
}

void pynn_remove_axis(pynn_shape *shape, int32_t axis)
{
    for (shape->rank--; axis < shape->rank; axis++) {
        shape->dims[axis] = shape->dims[axis + 1];
    }
    shape->dims[shape->rank] = 0;
}

pynn_status pynn_size_plus(const pynn_node *node, int32_t *size, int64_t term, pynn_error *error)
{
    return *size == PYNN_UNKNOWN ? PYNN_OK : pynn_narrow_size(node, *size + term, size, error);
}

pynn_status pynn_size_times(const pynn_node *node, int32_t *size, int32_t factor, pynn_error *error)
{
    if (factor < 0) {
        return pynn_node_invalid(node, error, "cannot multiply a size by %d", factor);
    }
    return *size == PYNN_UNKNOWN ? PYNN_OK
                                 : pynn_narrow_size(node, (int64_t)*size * factor, size, error);
}

pynn_status pynn_size_over(const pynn_node *node, int32_t *size, int32_t divisor, pynn_error *error)
{
    if (divisor < 1) {
        return pynn_node_invalid(node, error, "cannot divide a size by %d", divisor);
    }
    if (*size == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    if (*size % divisor != 0) {
        return pynn_node_invalid(node, error, "%d does not divide the size %d (the input is %s)",
                                 divisor, *size, pynn_shape_text(&node->inputs[0]->shape).text);
    }
    *size /= divisor;
    return PYNN_OK;
}

pynn_status pynn_expect_within(const pynn_node *node, const pynn_shape *whole, int32_t axis,
                               int32_t begin, int32_t size, pynn_error *error)
{
    int32_t room = whole->dims[axis];
    if (begin < 0 || (room != PYNN_UNKNOWN && (int64_t)begin + (size > 0 ? size : 0) > room)) {
        return pynn_node_invalid(node, error, "%d element(s) from %d do not fit axis %d of %s",
                                 size, begin, axis, pynn_shape_text(whole).text);
    }
    return PYNN_OK;
}

pynn_status pynn_expect_dtype_of_output(const pynn_node *node, int32_t input, pynn_error *error)
{
    return pynn_expect_dtype(node, input, PYNN_DTYPE(node->outputs[0]->dtype), error);
}

pynn_status pynn_check_rearrangement(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 1; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_dtype(node, i, PYNN_INTEGERS, error));
    }
    return pynn_check_same_dtype(node, error);
}
