#include "runtime/rooms.h"

#include "layers/common/copy.h"

void pynn_copy_between_rooms(const pynn_tensor *from, const pynn_shape *from_room, void *to,
                             const pynn_shape *to_room)
{
    if (pynn_elements(from) == 0) {
        return;
    }
    int32_t from_strides[PYNN_MAX_RANK];
    int32_t to_strides[PYNN_MAX_RANK];
    pynn_shape_strides(from_room, from_strides);
    pynn_shape_strides(to_room, to_strides);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < from->shape.rank; axis++) {
        pynn_walk_add(&walk, from->shape.dims[axis], from_strides[axis], to_strides[axis]);
    }
    pynn_move(NULL, &(pynn_tensor){from->dtype, *from_room, .data = from->data},
              &(pynn_tensor){from->dtype, *to_room, .data = to}, &walk);
}

void pynn_append_in_place(const pynn_execution *execution, int32_t axis)
{
    const pynn_node *node = execution->nodes;
    const pynn_tensor *whole = node->outputs[0];
    const pynn_shape *room = pynn_room_of(execution, whole);
    size_t step =
        (size_t)pynn_shape_product(room, axis + 1, room->rank) * pynn_dtype_size(whole->dtype);
    char *next = whole->data;
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_tensor *part = node->inputs[i];
        if (part->data != next) {
            pynn_copy_between_rooms(part, &part->shape, next, room);
        }
        next += (size_t)part->shape.dims[axis] * step;
    }
}

static pynn_tensor *dense_twin(const pynn_tensor *tensor, pynn_region *scratch, pynn_error *error)
{
    pynn_tensor *twin = pynn_region_copy(scratch, tensor, 1, sizeof *twin, error);
    if (twin != NULL) {
        twin->data = pynn_region_reserve(scratch, pynn_tensor_bytes(tensor), 1, error);
    }
    return twin != NULL && twin->data != NULL ? twin : NULL;
}

pynn_status pynn_run_on_copies(const pynn_execution *execution, pynn_context *context,
                               pynn_error *error)
{
    pynn_node node = *execution->nodes;
    node.inputs = pynn_region_copy(context->scratch, node.inputs, node.input_count,
                                   sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node.inputs, error);
    for (int32_t i = 0; i < node.input_count; i++) {
        const pynn_tensor *input = node.inputs[i];
        if (input != NULL && pynn_room_of(execution, input) != &input->shape) {
            pynn_tensor *twin = dense_twin(input, context->scratch, error);
            PYNN_TRY_POINTER(twin, error);
            pynn_copy_between_rooms(input, pynn_room_of(execution, input), twin->data,
                                    &twin->shape);
            node.inputs[i] = twin;
        }
    }
    const pynn_tensor *output = node.outputs[0];
    if (node.output_count > 1 || output->data != execution->nodes->inputs[0]->data) {
        return pynn_node_run(&node, context, error);
    }
    pynn_tensor *result = dense_twin(output, context->scratch, error);
    PYNN_TRY_POINTER(result, error);
    node.outputs = &result;
    PYNN_TRY(node.type->run(&node, context, error));
    pynn_copy_between_rooms(result, &result->shape, output->data, pynn_room_of(execution, output));
    pynn_region_rewind(context->scratch);
    return PYNN_OK;
}
