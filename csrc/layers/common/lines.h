/* The lines of a tensor along one axis. */
#ifndef PYNN_LAYERS_COMMON_LINES_H
#define PYNN_LAYERS_COMMON_LINES_H

#include "graph/layer_type.h"

typedef struct {
    int32_t count;
    int32_t length;
    int32_t stride; /* between the elements of a line */
} pynn_lines;

/* Of a known shape. They are numbered as the elements of that shape without the axis are. */
static inline pynn_lines pynn_lines_of(const pynn_shape *shape, int32_t axis)
{
    int32_t stride = pynn_shape_product(shape, axis + 1, shape->rank);
    return (pynn_lines){pynn_shape_product(shape, 0, axis) * stride, shape->dims[axis], stride};
}

/* The element at one position of a line. */
static inline int32_t pynn_line_at(const pynn_lines *lines, int32_t line, int32_t position)
{
    return (line / lines->stride * lines->length + position) * lines->stride + line % lines->stride;
}

/* The inputs of a layer whose axis may come from input 1. */
extern const pynn_input pynn_line_inputs[];

#endif
