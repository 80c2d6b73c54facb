/* Input, Output and Constant: where tensors enter and leave a network. They have no kernels. */
#include "graph/network.h"

static pynn_status infer_declared(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    outputs[0] = node->outputs[0]->shape;
    return PYNN_OK;
}

static pynn_status check_constant(const pynn_node *node, pynn_error *error)
{
    return node->outputs[0]->data != NULL ? PYNN_OK
                                          : pynn_node_invalid(node, error, "it has no value");
}

const pynn_layer_type pynn_type_input = {
    .name = "Input",
    .flags = PYNN_PER_AXIS,
    .output_count = 1,
    .infer = infer_declared,
};

const pynn_layer_type pynn_type_output = {
    .name = "Output",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = (const pynn_input[]){{"input"}, {0}},
};

const pynn_layer_type pynn_type_constant = {
    .name = "Constant",
    .flags = PYNN_PER_AXIS | PYNN_COMPACT_WEIGHTS,
    .output_count = 1,
    .infer = infer_declared,
    .check = check_constant,
};

static pynn_status add_source(pynn_network *network, const pynn_layer_type *type, const char *name,
                              const pynn_tensor *info, pynn_buffer *owner, pynn_slot **slot,
                              pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_network_add(network, type, NULL, NULL, 0, name, &layer, error));
    if (pynn_tensor_blocks(info) != NULL) {
        layer->block_buffers[0] = pynn_buffer_retain(owner);
        layer->block_buffers[1] = pynn_buffer_retain(owner);
    }
    if (pynn_slot_declare(layer->outputs, info, error) != PYNN_OK) {
        pynn_layer_remove(layer);
        return pynn_failure(error);
    }
    *slot = layer->outputs;
    return PYNN_OK;
}

pynn_status pynn_network_add_input(pynn_network *network, const char *name, const pynn_tensor *info,
                                   pynn_slot **slot, pynn_error *error)
{
    return add_source(network, &pynn_type_input, name, info, NULL, slot, error);
}

pynn_status pynn_network_add_output(pynn_network *network, const char *name, pynn_slot *source,
                                    pynn_error *error)
{
    pynn_layer *layer;
    return pynn_network_add(network, &pynn_type_output, NULL, &source, 1, name, &layer, error);
}

pynn_status pynn_network_add_constant(pynn_network *network, const char *name,
                                      const pynn_tensor *value, pynn_buffer *owner,
                                      pynn_slot **slot, pynn_error *error)
{
    PYNN_TRY(add_source(network, &pynn_type_constant, name, value, owner, slot, error));
    pynn_layer *layer = (*slot)->layer;
    size_t bytes = pynn_tensor_bytes(value);
    const void *data = NULL;
    if (value->dtype == PYNN_DTYPE_UNKNOWN || !pynn_shape_is_known(&value->shape) ||
        (value->data == NULL && bytes > 0)) {
        pynn_node_invalid(&layer->node, error, "it needs a type, a known shape and data");
    } else {
        data = pynn_hold_bytes(value->data, bytes, pynn_dtype_size(value->dtype), owner,
                               &layer->buffer, error);
    }
    if (data == NULL) {
        pynn_layer_remove(layer);
        return pynn_failure(error);
    }
    (*slot)->declared.data = (*slot)->tensor.data = (void *)data;
    return PYNN_OK;
}
