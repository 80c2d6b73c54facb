/* Finding the row of an operand that broadcasts to a tensor. A row is the axes from one on. */
#ifndef PYNN_OPERATORS_ROW_BROADCAST_H
#define PYNN_OPERATORS_ROW_BROADCAST_H

#include "tensor/shape.h"

/* The leading axes along which the operand varies. */
typedef struct {
    int32_t count;
    struct {
        uint32_t rows; /* of the tensor, from one index to the next */
        uint32_t size;
        size_t step; /* in elements of the operand */
    } axes[PYNN_MAX_RANK];
    int32_t length; /* of the operand's rows */
} pynn_row_broadcast;

static inline pynn_row_broadcast pynn_row_broadcast_of(const pynn_shape *operand,
                                                       const pynn_shape *tensor, int32_t row_axis)
{
    pynn_row_broadcast broadcast = {.length = 1};
    for (int32_t own = 0; own < operand->rank; own++) {
        int32_t axis = own + tensor->rank - operand->rank;
        if (axis >= row_axis) {
            broadcast.length *= operand->dims[own];
        } else if (operand->dims[own] > 1) {
            int32_t i = broadcast.count++;
            broadcast.axes[i].rows = (uint32_t)pynn_shape_product(tensor, axis + 1, row_axis);
            broadcast.axes[i].size = (uint32_t)operand->dims[own];
            broadcast.axes[i].step = (size_t)pynn_shape_product(operand, own + 1, operand->rank);
        }
    }
    return broadcast;
}

/* The operand's first element for a row of the tensor. */
static inline size_t pynn_broadcast_row(const pynn_row_broadcast *broadcast, size_t row)
{
    size_t index = 0;
    for (int32_t i = 0; i < broadcast->count; i++) {
        index += (uint32_t)row / broadcast->axes[i].rows % broadcast->axes[i].size *
                 broadcast->axes[i].step;
    }
    return index;
}

#endif
