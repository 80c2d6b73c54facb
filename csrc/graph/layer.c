/* Adding, connecting and removing layers. An edit that fails changes nothing. */
#include "graph/network.h"

#include "base/integers.h"
#include "base/limits.h"

#include <string.h>

static pynn_status count_slots(pynn_node *node, int32_t given, pynn_error *error)
{
    const pynn_layer_type *type = node->type;
    int32_t rows = 0;
    while (pynn_layer_type_input(type, (size_t)rows) != NULL) {
        rows++;
    }
    node->input_count = rows;
    if ((type->flags & PYNN_VARIADIC) != 0) {
        int32_t fewest = rows - (type->inputs[rows - 1].need == PYNN_OPTIONAL);
        node->input_count = (int32_t)pynn_max(given, fewest);
    } else if (given > rows) {
        return pynn_node_invalid(node, error, "it takes at most %d input(s), not %d", rows, given);
    }
    node->output_count =
        type->count_outputs != NULL ? type->count_outputs(node->descriptor) : type->output_count;
    if (node->output_count < 0) {
        return pynn_node_invalid(node, error, "it cannot have %d outputs", node->output_count);
    }
    if (node->input_count > PYNN_MAX_SLOTS || node->output_count > PYNN_MAX_SLOTS) {
        pynn_fail(error, PYNN_ERROR_LIMIT, "it has %d inputs and %d outputs, but the limit is %d",
                  node->input_count, node->output_count, PYNN_MAX_SLOTS);
        return pynn_node_blame(node, error);
    }
    return PYNN_OK;
}

static pynn_status create_slots(pynn_layer *layer, pynn_region *region, pynn_error *error)
{
    pynn_node *node = &layer->node;
    node->inputs = pynn_region_alloc(region, node->input_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node->inputs, error);
    node->outputs = pynn_region_alloc(region, node->output_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node->outputs, error);
    layer->inputs = pynn_region_alloc(region, node->input_count, sizeof *layer->inputs, error);
    PYNN_TRY_POINTER(layer->inputs, error);
    layer->outputs = pynn_region_alloc(region, node->output_count, sizeof *layer->outputs, error);
    PYNN_TRY_POINTER(layer->outputs, error);
    for (int32_t i = 0; i < node->input_count; i++) {
        layer->inputs[i].layer = layer;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_tensor unknown = {.shape = PYNN_UNKNOWN_SHAPE};
        layer->outputs[i] = (pynn_slot){unknown, unknown, layer, node->name, PYNN_UNKNOWN};
        node->outputs[i] = &layer->outputs[i].tensor;
    }
    return PYNN_OK;
}

/* The list of the network's inputs or outputs, if a layer of this type belongs in one. */
static pynn_layers *boundary(pynn_network *network, const pynn_layer_type *type)
{
    if (type == &pynn_type_input) {
        return &network->inputs;
    }
    return type == &pynn_type_output ? &network->outputs : NULL;
}

static pynn_status enlist(pynn_network *network, pynn_layer *layer, pynn_error *error)
{
    pynn_layers *list = boundary(network, layer->node.type);
    if (list != NULL) {
        pynn_layer **room = pynn_region_grow(&network->root->region, list->layers, list->count,
                                             sizeof(pynn_layer *), error);
        PYNN_TRY_POINTER(room, error);
        list->layers = room;
        list->layers[list->count++] = layer;
    }
    layer->network = network;
    layer->id = network->id_count++;
    layer->previous = network->last_layer;
    *(layer->previous != NULL ? &layer->previous->next : &network->first_layer) = layer;
    network->last_layer = layer;
    network->root->layer_count++;
    return PYNN_OK;
}

static void disconnect(pynn_connection *connection)
{
    pynn_slot *source = connection->source;
    if (source == NULL) {
        return;
    }
    *(connection->previous != NULL ? &connection->previous->next : &source->first_connection) =
        connection->next;
    *(connection->next != NULL ? &connection->next->previous : &source->last_connection) =
        connection->previous;
    source->connection_count--;
    *connection = (pynn_connection){.layer = connection->layer};
}

static void feed(pynn_connection *connection, pynn_slot *source)
{
    disconnect(connection);
    pynn_layer *layer = connection->layer;
    layer->node.inputs[connection - layer->inputs] = source != NULL ? &source->tensor : NULL;
    pynn_layer_outdate(layer);
    if (source == NULL) {
        return;
    }
    connection->source = source;
    connection->previous = source->last_connection;
    *(connection->previous != NULL ? &connection->previous->next : &source->first_connection) =
        connection;
    source->last_connection = connection;
    source->connection_count++;
}

static pynn_status check_source(const pynn_network *network, const pynn_node *node,
                                const pynn_slot *source, pynn_error *error)
{
    if (source == NULL || source->layer->network == network) {
        return PYNN_OK;
    }
    return pynn_node_invalid(node, error, "its source '%.200s' %s", source->name,
                             source->layer->network == NULL ? "has been removed"
                                                            : "belongs to another network");
}

pynn_status pynn_network_add(pynn_network *network, const pynn_layer_type *type,
                             const void *descriptor, pynn_slot *const *sources,
                             int32_t source_count, const char *name, pynn_layer **layer,
                             pynn_error *error)
{
    pynn_region *region = &network->root->region;
    if (type == NULL) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "there is no such layer type");
    }
    if (network->root->layer_count >= PYNN_MAX_LAYERS) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "a network may have at most %d layers",
                         PYNN_MAX_LAYERS);
    }
    pynn_layer *added = pynn_region_alloc(region, 1, sizeof *added, error);
    PYNN_TRY_POINTER(added, error);
    name = pynn_region_string(region, name, error);
    PYNN_TRY_POINTER(name, error);
    void *copy;
    PYNN_TRY(pynn_descriptor_copy(type, descriptor, region, &copy, error));
    added->node = (pynn_node){type, name, copy, network->root};
    PYNN_TRY(count_slots(&added->node, source_count, error));
    PYNN_TRY(create_slots(added, region, error));
    for (int32_t i = 0; sources != NULL && i < source_count; i++) {
        PYNN_TRY(check_source(network, &added->node, sources[i], error));
    }
    PYNN_TRY(enlist(network, added, error));
    for (int32_t i = 0; sources != NULL && i < source_count; i++) {
        feed(&added->inputs[i], sources[i]);
    }
    *layer = added;
    return PYNN_OK;
}

pynn_status pynn_network_add_layer(pynn_network *network, const pynn_layer_type *type,
                                   const pynn_setting *settings, size_t setting_count,
                                   int32_t input_count, const char *name, pynn_layer **layer,
                                   pynn_error *error)
{
    pynn_region scratch = {0};
    void *descriptor = NULL;
    pynn_status status = PYNN_OK;
    if (type != NULL) {
        status = pynn_descriptor_parse(type, settings, setting_count, &scratch, &descriptor, error);
    }
    if (status == PYNN_OK) {
        status = pynn_network_add(network, type, descriptor, NULL, input_count, name, layer, error);
    }
    pynn_region_release(&scratch);
    return status;
}

pynn_status pynn_layer_connect(pynn_layer *layer, int32_t input, pynn_slot *source,
                               pynn_error *error)
{
    if (layer->network == NULL) {
        return pynn_node_invalid(&layer->node, error, "it has been removed");
    }
    if (input < 0 || input >= layer->node.input_count) {
        return pynn_node_invalid(&layer->node, error, "it has no input %d", input);
    }
    PYNN_TRY(check_source(layer->network, &layer->node, source, error));
    feed(&layer->inputs[input], source);
    return PYNN_OK;
}

bool pynn_slot_is_output(const pynn_slot *slot)
{
    const pynn_connection *c = slot->first_connection;
    while (c != NULL && c->layer->node.type != &pynn_type_output) {
        c = c->next;
    }
    return c != NULL;
}

void pynn_slot_redirect(pynn_slot *from, pynn_slot *to)
{
    while (from != to && from->first_connection != NULL) {
        feed(from->first_connection, to);
    }
}

static void delist(const pynn_layer *layer)
{
    pynn_network *network = layer->network;
    *(layer->previous != NULL ? &layer->previous->next : &network->first_layer) = layer->next;
    *(layer->next != NULL ? &layer->next->previous : &network->last_layer) = layer->previous;
}

void pynn_layer_move_before(pynn_layer *layer, pynn_layer *follower)
{
    delist(layer);
    layer->previous = follower->previous;
    layer->next = follower;
    *(layer->previous != NULL ? &layer->previous->next : &layer->network->first_layer) = layer;
    follower->previous = layer;
}

void pynn_layer_remove(pynn_layer *layer)
{
    pynn_network *network = layer->network;
    if (network == NULL) {
        return;
    }
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        feed(&layer->inputs[i], NULL);
    }
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        pynn_slot_redirect(&layer->outputs[i], NULL);
        pynn_slot *slot = &layer->outputs[i];
        slot->tensor.data = slot->declared.data = NULL;
        if (pynn_tensor_blocks(&slot->declared) != NULL) {
            slot->tensor.quantization = slot->declared.quantization = (pynn_quantization){0};
        }
    }
    pynn_layers *list = boundary(network, layer->node.type);
    if (list != NULL) {
        int32_t at = --list->count;
        while (list->layers[at] != layer) {
            at--;
        }
        memmove(&list->layers[at], &list->layers[at + 1],
                (list->count - at) * sizeof(pynn_layer *));
    }
    delist(layer);
    network->root->layer_count--;
    pynn_layer_release_buffers(layer);
    layer->network = NULL;
    layer->previous = layer->next = NULL;
}
