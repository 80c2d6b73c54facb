#include "layers/common/broadcast.h"

const pynn_input pynn_two_inputs[] = {{"left"}, {"right"}, {0}};

pynn_status pynn_broadcast_with(const pynn_node *node, const pynn_shape *other, pynn_shape *shape,
                                pynn_error *error)
{
    pynn_shape so_far = *shape;
    if (!pynn_shape_broadcast(&so_far, other, shape)) {
        return pynn_node_invalid(node, error, "the shapes %s and %s do not broadcast",
                                 pynn_shape_text(&so_far).text, pynn_shape_text(other).text);
    }
    return PYNN_OK;
}

pynn_status pynn_infer_broadcast(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    outputs[0] = node->inputs[0]->shape;
    for (int32_t i = 1; i < node->input_count; i++) {
        PYNN_TRY(pynn_broadcast_with(node, &node->inputs[i]->shape, &outputs[0], error));
    }
    return PYNN_OK;
}

void pynn_cursor_add(pynn_cursor *cursor, int32_t operand, const pynn_shape *shape)
{
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(shape, strides);
    int32_t first = cursor->shape.rank - shape->rank;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        cursor->strides[first + axis][operand] = shape->dims[axis] == 1 ? 0 : strides[axis];
    }
}

pynn_cursor pynn_cursor_inputs(const pynn_node *node)
{
    pynn_cursor cursor = {node->outputs[0]->shape};
    for (int32_t i = 0; i < node->input_count; i++) {
        pynn_cursor_add(&cursor, i, &node->inputs[i]->shape);
    }
    return cursor;
}
