/* Cutting a network down to what some of its tensors need. */
#include "graph/network.h"
#include "graph/side_effects.h"

pynn_status pynn_network_set_outputs(pynn_network *network, pynn_slot *const *slots, size_t count,
                                     pynn_error *error)
{
    while (network->outputs.count > 0) {
        pynn_layer_remove(network->outputs.layers[network->outputs.count - 1]);
    }
    for (size_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_network_add_output(network, slots[i]->name, slots[i], error));
    }
    return PYNN_OK;
}

/* Sets `visiting` on a layer and on all that feed it. */
static void mark(pynn_layer *layer)
{
    if (layer->visiting) {
        return;
    }
    layer->visiting = true;
    layer->walked_from = NULL;
    for (pynn_layer *stack = layer; stack != NULL;) {
        pynn_layer *top = stack;
        stack = top->walked_from;
        for (int32_t i = 0; i < top->node.input_count; i++) {
            const pynn_slot *source = top->inputs[i].source;
            if (source != NULL && !source->layer->visiting) {
                source->layer->visiting = true;
                source->layer->walked_from = stack;
                stack = source->layer;
            }
        }
    }
}

static void mark_needed(pynn_network *network, uint32_t kept_flags)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        bool kept = (kept_flags & PYNN_SIDE_EFFECTS) != 0 && pynn_has_side_effects(&layer->node);
        if (kept || layer->node.type == &pynn_type_output ||
            (layer->node.type->flags & kept_flags) != 0) {
            mark(layer);
        }
    }
}

/* Moves them to the end of the list first, where removing each takes constant time. */
static void remove_unmarked_inputs(pynn_layers *inputs)
{
    int32_t kept = 0;
    for (int32_t i = 0; i < inputs->count; i++) {
        pynn_layer *layer = inputs->layers[i];
        if (layer->visiting) {
            inputs->layers[i] = inputs->layers[kept];
            inputs->layers[kept++] = layer;
        }
    }
    while (inputs->count > kept) {
        pynn_layer_remove(inputs->layers[inputs->count - 1]);
    }
}

static void sweep(pynn_network *network)
{
    remove_unmarked_inputs(&network->inputs);
    for (pynn_layer *layer = network->last_layer; layer != NULL;) {
        pynn_layer *previous = layer->previous;
        if (!layer->visiting) {
            pynn_layer_remove(layer);
        }
        layer->visiting = false;
        layer = previous;
    }
}

void pynn_network_prune(pynn_network *network, uint32_t kept_flags)
{
    mark_needed(network, kept_flags);
    for (int32_t i = 0; i < network->inputs.count; i++) {
        mark(network->inputs.layers[i]);
    }
    sweep(network);
}

/* Feeds what `slot` fed from a new input, the last of the network's. */
static pynn_status replace_with_input(pynn_network *network, pynn_slot *slot, const char *name,
                                      pynn_slot **input, pynn_error *error)
{
    const pynn_tensor *info;
    PYNN_TRY(pynn_slot_info(slot, &info, error));
    PYNN_TRY(pynn_network_add_input(network, name, info, input, error));
    pynn_slot_redirect(slot, *input);
    return pynn_slot_identify(*input, slot->name, slot->number, error);
}

/* A part that touches state keeps all of the layers that do, or it would never be updated. */
static void keep_needed(pynn_network *part, pynn_slot *const *inputs, size_t input_count)
{
    mark_needed(part, 0);
    uint32_t flags = 0;
    for (const pynn_layer *layer = part->first_layer; layer != NULL; layer = layer->next) {
        flags |= layer->visiting ? layer->node.type->flags : 0;
    }
    mark_needed(part, flags & PYNN_SIDE_EFFECTS);
    for (size_t i = 0; i < input_count; i++) {
        mark(inputs[i]->layer);
    }
    sweep(part);
}

static pynn_status cut(const pynn_network *network, pynn_network *part, pynn_slot *const *inputs,
                       size_t input_count, pynn_slot *const *outputs, size_t output_count,
                       pynn_region *scratch, pynn_error *error)
{
    pynn_slot **from =
        pynn_network_counterparts(network, part, inputs, input_count, scratch, error);
    PYNN_TRY_POINTER(from, error);
    pynn_slot **to =
        pynn_network_counterparts(network, part, outputs, output_count, scratch, error);
    PYNN_TRY_POINTER(to, error);
    PYNN_TRY(pynn_network_set_outputs(part, to, output_count, error));
    int32_t old_inputs = part->inputs.count;
    for (size_t i = 0; i < input_count; i++) {
        bool is_input = from[i]->layer->node.type == &pynn_type_input;
        const char *name = is_input ? from[i]->layer->node.name : from[i]->name;
        PYNN_TRY(replace_with_input(part, from[i], name, &from[i], error));
    }
    for (int32_t i = 0; i < old_inputs; i++) {
        pynn_layer *old = part->inputs.layers[i];
        pynn_slot *moved;
        PYNN_TRY(replace_with_input(part, old->outputs, old->node.name, &moved, error));
    }
    keep_needed(part, from, input_count);
    part->signature_count = 0;
    part->attachment_count = 0;
    return PYNN_OK;
}

pynn_status pynn_network_extract(pynn_network *network, pynn_slot *const *inputs,
                                 size_t input_count, pynn_slot *const *outputs, size_t output_count,
                                 pynn_network **part, pynn_error *error)
{
    if (network != network->root) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "a part can be cut from a network, but not from one of its subgraphs");
    }
    PYNN_TRY(pynn_network_copy(network, part, error));
    pynn_region scratch = {0};
    pynn_status status =
        cut(network, *part, inputs, input_count, outputs, output_count, &scratch, error);
    pynn_region_release(&scratch);
    if (status != PYNN_OK) {
        pynn_network_destroy(*part);
        *part = NULL;
    }
    return status;
}
