/* Copying layers, subgraphs and networks. */
#include "graph/network.h"

pynn_status pynn_layer_copy(const pynn_layer *layer, pynn_network *target, pynn_layer **copy,
                            pynn_error *error)
{
    const pynn_node *node = &layer->node;
    PYNN_TRY(pynn_network_add(target, node->type, node->descriptor, NULL, node->input_count,
                              node->name, copy, error));
    (*copy)->block_buffers[0] = pynn_buffer_retain(layer->block_buffers[0]);
    (*copy)->block_buffers[1] = pynn_buffer_retain(layer->block_buffers[1]);
    for (int32_t i = 0; i < node->output_count; i++) {
        const pynn_slot *from = &layer->outputs[i];
        pynn_slot *to = &(*copy)->outputs[i];
        PYNN_TRY(pynn_slot_identify(to, from->name, from->number, error));
        PYNN_TRY(pynn_slot_declare(to, &from->declared, error));
        to->declared.data = to->tensor.data = from->declared.data;
    }
    (*copy)->buffer = pynn_buffer_retain(layer->buffer);
    return PYNN_OK;
}

/* `twins` holds, by id, the outputs that stand for those of each layer. */
static pynn_slot *twin_of(const pynn_slot *slot, pynn_slot *const *twins)
{
    return slot != NULL ? &twins[slot->layer->id][pynn_slot_index(slot)] : NULL;
}

/* Copies the layers that have no twins yet. With `whole`, the copies keep their ids; otherwise the
 * Output layers are left out. */
static pynn_status copy_layers(const pynn_network *source, pynn_network *target, bool whole,
                               pynn_slot **twins, pynn_region *scratch, pynn_error *error)
{
    pynn_layer **copies = pynn_region_alloc(scratch, source->id_count, sizeof(pynn_layer *), error);
    PYNN_TRY_POINTER(copies, error);
    for (const pynn_layer *layer = source->first_layer; layer != NULL; layer = layer->next) {
        if (twins[layer->id] == NULL && (whole || layer->node.type != &pynn_type_output)) {
            target->id_count = whole ? layer->id : target->id_count;
            PYNN_TRY(pynn_layer_copy(layer, target, &copies[layer->id], error));
            twins[layer->id] = copies[layer->id]->outputs;
        }
    }
    target->id_count = whole ? source->id_count : target->id_count;
    for (const pynn_layer *layer = source->first_layer; layer != NULL; layer = layer->next) {
        for (int32_t i = 0; copies[layer->id] != NULL && i < layer->node.input_count; i++) {
            PYNN_TRY(pynn_layer_connect(copies[layer->id], i,
                                        twin_of(layer->inputs[i].source, twins), error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_network_inline(const pynn_network *source, pynn_network *target,
                                pynn_slot *const *arguments, pynn_slot **results,
                                pynn_region *scratch, pynn_error *error)
{
    pynn_slot **twins = pynn_region_alloc(scratch, source->id_count, sizeof(pynn_slot *), error);
    PYNN_TRY_POINTER(twins, error);
    for (int32_t i = 0; i < source->inputs.count; i++) {
        twins[source->inputs.layers[i]->id] = arguments[i];
    }
    PYNN_TRY(copy_layers(source, target, false, twins, scratch, error));
    for (int32_t i = 0; i < source->outputs.count; i++) {
        results[i] = twin_of(source->outputs.layers[i]->inputs->source, twins);
    }
    return PYNN_OK;
}

/* Each attachment has a buffer of its own in the list, in the same order. */
static pynn_status copy_attachments(const pynn_network *root, pynn_network *copy, pynn_error *error)
{
    size_t next = 0;
    for (size_t i = 0; i < root->buffer_count && next < root->attachment_count; i++) {
        const pynn_attachment *attachment = &root->attachments[next];
        uintptr_t offset =
            (uintptr_t)attachment->data - (uintptr_t)pynn_buffer_data(root->buffers[i]);
        if (offset <= pynn_buffer_size(root->buffers[i])) {
            PYNN_TRY(pynn_network_attach(copy, attachment, root->buffers[i], error));
            next++;
        }
    }
    return PYNN_OK;
}

static pynn_status fill(const pynn_network *root, pynn_network *copy, pynn_region *scratch,
                        pynn_error *error)
{
    for (size_t i = 0; i < root->subgraph_count; i++) {
        pynn_network *target = copy;
        if (i > 0) {
            PYNN_TRY(pynn_network_add_subgraph(copy, &target, error));
        }
        const pynn_network *source = root->subgraphs[i];
        pynn_slot **twins =
            pynn_region_alloc(scratch, source->id_count, sizeof(pynn_slot *), error);
        PYNN_TRY_POINTER(twins, error);
        PYNN_TRY(copy_layers(source, target, true, twins, scratch, error));
        pynn_region_rewind(scratch);
    }
    for (size_t i = 0; i < root->variable_count; i++) {
        PYNN_TRY(pynn_network_add_variable(copy, &root->variables[i], error));
    }
    for (size_t i = 0; i < root->signature_count; i++) {
        PYNN_TRY(pynn_network_add_signature(copy, &root->signatures[i], error));
    }
    return copy_attachments(root, copy, error);
}

pynn_status pynn_network_copy(const pynn_network *network, pynn_network **copy, pynn_error *error)
{
    PYNN_TRY(pynn_network_create(network->method, copy, error));
    pynn_region scratch = {0};
    pynn_status status = fill(network->root, *copy, &scratch, error);
    pynn_region_release(&scratch);
    if (status != PYNN_OK) {
        pynn_network_destroy(*copy);
        *copy = NULL;
    }
    return status;
}

pynn_slot **pynn_network_counterparts(const pynn_network *original, const pynn_network *copy,
                                      pynn_slot *const *slots, size_t count, pynn_region *region,
                                      pynn_error *error)
{
    pynn_layer **by_id = pynn_region_alloc(region, copy->id_count, sizeof(pynn_layer *), error);
    pynn_slot **twins = by_id ? pynn_region_alloc(region, count, sizeof(pynn_slot *), error) : NULL;
    if (twins == NULL) {
        return NULL;
    }
    for (pynn_layer *layer = copy->first_layer; layer != NULL; layer = layer->next) {
        by_id[layer->id] = layer;
    }
    for (size_t i = 0; i < count; i++) {
        if (slots[i]->layer->network != original) {
            pynn_fail(error, PYNN_ERROR_VALIDATION, "the tensor '%.200s' is not in this network",
                      slots[i]->name);
            return NULL;
        }
        twins[i] = &by_id[slots[i]->layer->id]->outputs[pynn_slot_index(slots[i])];
    }
    return twins;
}
