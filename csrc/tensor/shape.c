#include "tensor/shape.h"

#include "base/integers.h"
#include "base/limits.h"

#include <stdio.h>

pynn_shape pynn_shape_of_rank(int32_t rank)
{
    pynn_shape shape = {.rank = rank};
    for (int32_t axis = 0; axis < rank && axis < PYNN_MAX_RANK; axis++) {
        shape.dims[axis] = PYNN_UNKNOWN;
    }
    return shape;
}

bool pynn_shape_is_known(const pynn_shape *shape)
{
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0) {
            return false;
        }
    }
    return shape->rank >= 0;
}

bool pynn_shape_equal(const pynn_shape *a, const pynn_shape *b)
{
    if (a->rank != b->rank) {
        return false;
    }
    for (int32_t axis = 0; axis < a->rank; axis++) {
        if (a->dims[axis] != b->dims[axis]) {
            return false;
        }
    }
    return true;
}

bool pynn_shape_merge(const pynn_shape *a, const pynn_shape *b, pynn_shape *merged)
{
    if (pynn_dims_differ(a->rank, b->rank)) {
        return false;
    }
    pynn_shape result = a->rank == PYNN_UNKNOWN ? *b : *a;
    for (int32_t axis = 0; axis < b->rank; axis++) {
        if (pynn_dims_differ(result.dims[axis], b->dims[axis])) {
            return false;
        }
        result.dims[axis] = (int32_t)pynn_max(result.dims[axis], b->dims[axis]);
    }
    if (merged != NULL) {
        *merged = result;
    }
    return true;
}

bool pynn_shape_broadcast(const pynn_shape *a, const pynn_shape *b, pynn_shape *result)
{
    pynn_shape shape = {.rank = (int32_t)pynn_max(a->rank, b->rank)};
    for (int32_t back = 1; back <= shape.rank; back++) {
        int32_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
        int32_t y = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (x != 1 && y != 1 && pynn_dims_differ(x, y)) {
            return false;
        }
        shape.dims[shape.rank - back] = x == 1 || (x == PYNN_UNKNOWN && y != 1) ? y : x;
    }
    *result = shape;
    return true;
}

int32_t pynn_shape_product(const pynn_shape *shape, int32_t first, int32_t end)
{
    int32_t product = 1;
    for (int32_t axis = first; axis < end; axis++) {
        if (shape->dims[axis] == PYNN_UNKNOWN) {
            return PYNN_UNKNOWN;
        }
        product *= shape->dims[axis];
    }
    return shape->rank == PYNN_UNKNOWN ? PYNN_UNKNOWN : product;
}

pynn_status pynn_shape_check(const pynn_shape *shape, pynn_error *error)
{
    if (shape->rank < PYNN_UNKNOWN || shape->rank > PYNN_MAX_RANK) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "a tensor has rank %d, but the limit is %d",
                         shape->rank, PYNN_MAX_RANK);
    }
    int64_t elements = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < PYNN_UNKNOWN) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION, "the shape %s has a negative size",
                             pynn_shape_text(shape).text);
        }
        elements *= pynn_max(shape->dims[axis], 1);
        if (elements > PYNN_MAX_ELEMENTS) {
            return pynn_fail(error, PYNN_ERROR_LIMIT,
                             "a tensor of shape %s is beyond the limit of %d elements",
                             pynn_shape_text(shape).text, PYNN_MAX_ELEMENTS);
        }
    }
    return PYNN_OK;
}

void pynn_shape_strides(const pynn_shape *shape, int32_t strides[PYNN_MAX_RANK])
{
    int32_t stride = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape->dims[axis];
    }
}

pynn_shape_string pynn_shape_text(const pynn_shape *shape)
{
    if (shape->rank < 0 || shape->rank > PYNN_MAX_RANK) {
        return (pynn_shape_string){"(unknown rank)"};
    }
    pynn_shape_string string = {"("};
    size_t used = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const char *comma = axis > 0 ? ", " : "";
        size_t room = sizeof string.text - used;
        used += shape->dims[axis] == PYNN_UNKNOWN
                    ? snprintf(string.text + used, room, "%sNone", comma)
                    : snprintf(string.text + used, room, "%s%d", comma, shape->dims[axis]);
    }
    snprintf(string.text + used, sizeof string.text - used, shape->rank == 1 ? ",)" : ")");
    return string;
}
