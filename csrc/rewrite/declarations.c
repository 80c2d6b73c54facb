#include "rewrite/declarations.h"

/* What was declared for the old input shapes says nothing about the new ones. */
static void forget_declared_shapes(pynn_network *network)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        bool given = pynn_is_source(layer->node.type);
        for (int32_t i = 0; !given && i < layer->node.output_count; i++) {
            layer->outputs[i].declared.shape = PYNN_UNKNOWN_SHAPE;
            pynn_layer_outdate(layer);
        }
    }
}

pynn_status pynn_set_input_shapes(pynn_network *network, const pynn_shape *shapes, size_t count,
                                  bool fix, pynn_error *error)
{
    if (count == 0) {
        return PYNN_OK;
    }
    if (count != (size_t)network->inputs.count) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "input_shapes has %zu shape(s), expected %d",
                         count, network->inputs.count);
    }
    bool resized = false;
    for (int32_t i = 0; i < network->inputs.count; i++) {
        pynn_slot *slot = network->inputs.layers[i]->outputs;
        pynn_tensor info = slot->declared;
        info.shape = shapes[i];
        PYNN_TRY(pynn_shape_check(&info.shape, error));
        bool fits = pynn_shape_merge(&info.shape, &slot->declared.shape, NULL);
        if (info.shape.rank != PYNN_UNKNOWN &&
            (fix || !fits || !pynn_shape_is_known(&info.shape))) {
            PYNN_TRY(pynn_slot_declare(slot, &info, error));
            resized = true;
        }
    }
    if (resized) {
        forget_declared_shapes(network);
    }
    return PYNN_OK;
}

void pynn_keep_only_ranks(pynn_network *network, bool is_called)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        const pynn_layer_type *type = layer->node.type;
        bool holds = type == &pynn_type_constant || (type == &pynn_type_input && !is_called) ||
                     (type->flags & PYNN_CALLS_BACK) != 0;
        for (int32_t i = 0; !holds && i < layer->node.output_count; i++) {
            pynn_shape *shape = &layer->outputs[i].declared.shape;
            *shape = pynn_shape_of_rank(shape->rank);
            pynn_layer_outdate(layer);
        }
    }
}

void pynn_pin_types(pynn_network *network)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        for (int32_t i = 0; i < layer->node.output_count; i++) {
            layer->outputs[i].declared.dtype = layer->outputs[i].tensor.dtype;
            layer->outputs[i].declared.quantization = layer->outputs[i].tensor.quantization;
        }
    }
}
