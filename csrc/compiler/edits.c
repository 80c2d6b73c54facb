/* The edits that passes share. */
#include "compiler/passes.h"

#include "layers/common/copy.h"
#include "layers/movement/transpose.h"

bool pynn_node_among(const pynn_node *node, const pynn_layer_type *const *types)
{
    while (*types != NULL && !pynn_node_is(node, *types)) {
        types++;
    }
    return *types != NULL;
}

void *pynn_named_member(pynn_layer *layer, const char *name)
{
    const pynn_field *field = pynn_find_field(layer->node.type, name);
    return field != NULL ? (char *)layer->node.descriptor + field->offset : NULL;
}

bool pynn_afford(pynn_pass_state *state, size_t bytes)
{
    bool affordable = bytes <= state->allowance;
    state->allowance -= affordable ? bytes : 0;
    return affordable;
}

pynn_status pynn_new_constant(pynn_network *network, const char *name, const pynn_tensor *info,
                              pynn_pass_state *state, pynn_slot **slot, pynn_error *error)
{
    pynn_buffer *buffer;
    PYNN_TRY(pynn_budget_charge(state->budget, pynn_tensor_bytes(info), error));
    PYNN_TRY(pynn_buffer_create(pynn_tensor_bytes(info), &buffer, error));
    pynn_tensor value = *info;
    value.data = pynn_buffer_data(buffer);
    pynn_status status = pynn_network_add_constant(network, name, &value, buffer, slot, error);
    pynn_buffer_release(buffer);
    return status;
}

/* An unconnected layer whose output has the name of `like` and the encoding of `encoding`. */
static pynn_status add_unary(const pynn_slot *like, const pynn_layer_type *type,
                             const void *descriptor, pynn_tensor encoding, pynn_layer **layer,
                             pynn_error *error)
{
    PYNN_TRY(pynn_network_add(like->layer->network, type, descriptor, NULL, 0, like->name, layer,
                              error));
    encoding.shape = PYNN_UNKNOWN_SHAPE;
    PYNN_TRY(pynn_slot_declare((*layer)->outputs, &encoding, error));
    return pynn_slot_identify((*layer)->outputs, like->name, like->number, error);
}

pynn_status pynn_append(pynn_slot *source, const pynn_layer_type *type, const void *descriptor,
                        const pynn_tensor *encoding, pynn_slot **result, pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(add_unary(source, type, descriptor, *encoding, &layer, error));
    *result = layer->outputs;
    return pynn_layer_connect(layer, 0, source, error);
}

pynn_status pynn_interpose(pynn_slot *slot, const pynn_tensor *info, const pynn_layer_type *type,
                           const void *descriptor, pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(add_unary(slot, type, descriptor, slot->tensor, &layer, error));
    pynn_slot_redirect(slot, layer->outputs);
    PYNN_TRY(pynn_slot_declare(slot, info, error));
    return pynn_layer_connect(layer, 0, slot, error);
}

pynn_layer *pynn_sole_producer(const pynn_layer *layer, int32_t input)
{
    const pynn_slot *source = layer->inputs[input].source;
    bool sole = source != NULL && source->connection_count == 1 &&
                source->layer->node.output_count == 1 &&
                pynn_node_ranks_known(&source->layer->node);
    return sole ? source->layer : NULL;
}

void pynn_absorb(pynn_layer *producer, pynn_layer *follower)
{
    producer->outputs->name = follower->outputs->name;
    producer->outputs->number = follower->outputs->number;
    pynn_slot_redirect(follower->outputs, producer->outputs);
    pynn_layer_remove(follower);
    follower->absorbed = producer->absorbed;
    producer->absorbed = follower;
}

/* Copies the stored values, as the two number their quantized axis differently. */
static void copy_transposed(pynn_tensor from, pynn_ints order, pynn_tensor to)
{
    int32_t from_strides[PYNN_MAX_RANK];
    int32_t to_strides[PYNN_MAX_RANK];
    pynn_shape_strides(&from.shape, from_strides);
    pynn_shape_strides(&to.shape, to_strides);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < order.count; axis++) {
        pynn_walk_add(&walk, to.shape.dims[axis], from_strides[order.values[axis]],
                      to_strides[axis]);
    }
    from.quantization.count = to.quantization.count = 0;
    pynn_move(NULL, &from, &to, &walk);
}

pynn_status pynn_transposed(pynn_slot *source, pynn_ints order, pynn_pass_state *state,
                            pynn_slot **result, pynn_error *error)
{
    *result = NULL;
    pynn_tensor from = source->tensor;
    if (from.data == NULL) {
        return from.quantization.count > 1
                   ? PYNN_OK
                   : pynn_append(source, &pynn_type_transpose, &(pynn_transpose){order}, &from,
                                 result, error);
    }
    if (!pynn_afford(state, pynn_tensor_bytes(&from))) {
        return PYNN_OK;
    }
    int32_t added = order.count - from.shape.rank;
    from.shape.rank = order.count;
    for (int32_t axis = 0; axis < order.count; axis++) {
        from.shape.dims[axis] = axis < added ? 1 : source->tensor.shape.dims[axis - added];
    }
    pynn_tensor to = from;
    for (int32_t axis = 0; axis < order.count; axis++) {
        to.shape.dims[axis] = from.shape.dims[order.values[axis]];
        if (order.values[axis] - added == from.quantization.axis) {
            to.quantization.axis = axis;
        }
    }
    PYNN_TRY(pynn_new_constant(source->layer->network, source->name, &to, state, result, error));
    copy_transposed(from, order, (*result)->tensor);
    return PYNN_OK;
}
