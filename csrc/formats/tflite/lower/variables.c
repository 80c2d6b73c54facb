/* A resource variable has no value until it is assigned, so a subgraph that runs once gives each
 * its first. */
#include "formats/tflite/lower/lower.h"
#include "layers/control/control.h"
#include "tensor/elements.h"

/* Notes the variables that the network's own initializers assign. */
static void skip_initialized(const pynn_network *network, const pynn_network *subgraph,
                             pynn_tflite_storage *storage)
{
    for (const pynn_layer *call = subgraph->first_layer; call != NULL; call = call->next) {
        const pynn_network *initializer =
            call->node.type == &pynn_type_call_once
                ? pynn_network_subgraph(network,
                                        ((const pynn_call_once *)call->node.descriptor)->subgraph)
                : NULL;
        for (const pynn_layer *layer = initializer != NULL ? initializer->first_layer : NULL;
             layer != NULL; layer = layer->next) {
            const pynn_variable_access *d = layer->node.descriptor;
            if (layer->node.type == &pynn_type_assign_variable &&
                (size_t)d->variable < network->variable_count) {
                storage[d->variable] = PYNN_TFLITE_UNUSED;
            }
        }
    }
}

static pynn_status assign_first_value(pynn_network *initializer, int32_t number, pynn_error *error)
{
    const pynn_variable *variable = &initializer->root->variables[number];
    pynn_tensor value = variable->initial;
    pynn_slot *slot;
    if (value.data != NULL) {
        PYNN_TRY(
            pynn_network_add_constant(initializer, variable->name, &value, NULL, &slot, error));
    } else {
        PYNN_TRY(pynn_new_constant(&(pynn_rewriter){0}, initializer, variable->name, &value, &slot,
                                   error));
        for (int32_t i = 0; i < pynn_elements(&value); i++) {
            pynn_store_real(&slot->tensor, i, 0);
        }
    }
    pynn_layer *layer;
    return pynn_network_add(initializer, &pynn_type_assign_variable,
                            &(pynn_variable_access){number}, &slot, 1, variable->name, &layer,
                            error);
}

static pynn_status call_first(pynn_network *entry, const pynn_call_once *call, pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(
        pynn_network_add(entry, &pynn_type_call_once, call, NULL, 0, "initialize", &layer, error));
    if (entry->first_layer != layer) {
        pynn_layer_move_before(layer, entry->first_layer);
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_initialize_variables(pynn_network *network, pynn_region *region,
                                             pynn_error *error)
{
    pynn_tflite_storage *storage = pynn_tflite_list_storage(network, region, error);
    PYNN_TRY_POINTER(storage, error);
    skip_initialized(network, network, storage);
    for (size_t i = 0; i < network->signature_count; i++) {
        skip_initialized(network, network->subgraphs[network->signatures[i].subgraph], storage);
    }
    pynn_call_once call = {(int32_t)network->subgraph_count, (int32_t)network->variable_count};
    pynn_network *initializer = NULL;
    for (int32_t i = 0; i < call.variable; i++) {
        const pynn_tensor *initial = &network->variables[i].initial;
        if (storage[i] == PYNN_TFLITE_RESOURCE && pynn_shape_is_known(&initial->shape) &&
            initial->dtype != PYNN_DTYPE_UNKNOWN) {
            PYNN_TRY(initializer == NULL ? pynn_network_add_subgraph(network, &initializer, error)
                                         : PYNN_OK);
            PYNN_TRY(assign_first_value(initializer, i, error));
        }
    }
    if (initializer == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(
        pynn_network_add_variable(network, &(pynn_variable){"initialized", {PYNN_BOOL}}, error));
    PYNN_TRY(call_first(network, &call, error));
    for (size_t i = 0; i < network->signature_count; i++) {
        int32_t number = network->signatures[i].subgraph;
        PYNN_TRY(number != 0 ? call_first(network->subgraphs[number], &call, error) : PYNN_OK);
    }
    return pynn_network_validate_shapes(initializer, error);
}
