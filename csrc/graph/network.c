/* A network's life, and what it owns beside its layers. */
#include "graph/network.h"

#include "base/buffer.h"
#include "base/limits.h"

#include <string.h>

pynn_status pynn_network_create(pynn_shape_inference method, pynn_network **network,
                                pynn_error *error)
{
    *network = NULL;
    pynn_network *root = pynn_alloc_zeroed(1, sizeof *root, error);
    PYNN_TRY_POINTER(root, error);
    root->method = method;
    root->root = root;
    root->subgraphs = pynn_region_grow(&root->region, NULL, 0, sizeof(pynn_network *), error);
    if (root->subgraphs == NULL) {
        pynn_free(root);
        return pynn_failure(error);
    }
    root->subgraphs[root->subgraph_count++] = root;
    *network = root;
    return PYNN_OK;
}

void pynn_layer_release_buffers(pynn_layer *layer)
{
    pynn_buffer_release(layer->buffer);
    pynn_buffer_release(layer->block_buffers[0]);
    pynn_buffer_release(layer->block_buffers[1]);
    layer->buffer = layer->block_buffers[0] = layer->block_buffers[1] = NULL;
}

void pynn_network_destroy(pynn_network *network)
{
    if (network == NULL || network != network->root) {
        return;
    }
    for (size_t i = 0; i < network->subgraph_count; i++) {
        for (pynn_layer *layer = network->subgraphs[i]->first_layer; layer; layer = layer->next) {
            pynn_layer_release_buffers(layer);
        }
    }
    for (size_t i = 0; i < network->buffer_count; i++) {
        pynn_buffer_release(network->buffers[i]);
    }
    pynn_region_release(&network->region);
    pynn_free(network);
}

pynn_shape_inference pynn_network_shape_inference(const pynn_network *network)
{
    return network->method;
}

/* Makes room for one more item in one of the root's lists. */
#define MAKE_ROOM(root, list, count, type, error)                                                  \
    do {                                                                                           \
        void *room =                                                                               \
            pynn_region_grow(&(root)->region, (root)->list, (root)->count, sizeof(type), error);   \
        PYNN_TRY_POINTER(room, error);                                                             \
        (root)->list = room;                                                                       \
    } while (0)

pynn_status pynn_network_add_subgraph(pynn_network *network, pynn_network **subgraph,
                                      pynn_error *error)
{
    pynn_network *root = network->root;
    if (root->subgraph_count >= PYNN_MAX_SUBGRAPHS) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "a network may have at most %d subgraphs",
                         PYNN_MAX_SUBGRAPHS);
    }
    MAKE_ROOM(root, subgraphs, subgraph_count, pynn_network *, error);
    *subgraph = pynn_region_alloc(&root->region, 1, sizeof **subgraph, error);
    PYNN_TRY_POINTER(*subgraph, error);
    (*subgraph)->method = root->method;
    (*subgraph)->root = root;
    root->subgraphs[root->subgraph_count++] = *subgraph;
    return PYNN_OK;
}

pynn_network *pynn_network_subgraph(const pynn_network *network, size_t index)
{
    return index < network->root->subgraph_count ? network->root->subgraphs[index] : NULL;
}

const void *pynn_hold_bytes(const void *data, size_t size, size_t alignment, pynn_buffer *owner,
                            pynn_buffer **keeper, pynn_error *error)
{
    if (owner != NULL && (uintptr_t)data % alignment == 0) {
        uintptr_t offset = (uintptr_t)data - (uintptr_t)pynn_buffer_data(owner);
        if (offset <= pynn_buffer_size(owner) && size <= pynn_buffer_size(owner) - offset) {
            *keeper = pynn_buffer_retain(owner);
            return data;
        }
    }
    return pynn_buffer_copy_part(data, size, owner, keeper, error) == PYNN_OK
               ? pynn_buffer_data(*keeper)
               : NULL;
}

/* Points `*data` at bytes that last as long as the network. */
static pynn_status keep(pynn_network *root, const void **data, size_t size, size_t alignment,
                        pynn_buffer *owner, pynn_error *error)
{
    MAKE_ROOM(root, buffers, buffer_count, pynn_buffer *, error);
    *data =
        pynn_hold_bytes(*data, size, alignment, owner, &root->buffers[root->buffer_count], error);
    PYNN_TRY_POINTER(*data, error);
    root->buffer_count++;
    return PYNN_OK;
}

static pynn_status own_name(pynn_network *root, const char **name, pynn_error *error)
{
    *name = pynn_region_string(&root->region, *name, error);
    PYNN_TRY_POINTER(*name, error);
    return PYNN_OK;
}

pynn_status pynn_network_add_variable(pynn_network *network, const pynn_variable *variable,
                                      pynn_error *error)
{
    pynn_network *root = network->root;
    pynn_variable copy = *variable;
    PYNN_TRY(pynn_tensor_check(&copy.initial, error));
    PYNN_TRY(own_name(root, &copy.name, error));
    PYNN_TRY(pynn_quantization_own(&copy.initial.quantization, &root->region, error));
    if (copy.initial.data != NULL) {
        if (copy.initial.dtype == PYNN_DTYPE_UNKNOWN || !pynn_shape_is_known(&copy.initial.shape)) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION,
                             "variable '%.200s' has a value, so it needs a type and a known shape",
                             copy.name);
        }
        const void *data = copy.initial.data;
        PYNN_TRY(keep(root, &data, pynn_tensor_bytes(&copy.initial), 1, NULL, error));
        copy.initial.data = (void *)data;
    }
    MAKE_ROOM(root, variables, variable_count, pynn_variable, error);
    root->variables[root->variable_count++] = copy;
    return PYNN_OK;
}

const pynn_variable *pynn_network_variable(const pynn_network *network, size_t index)
{
    return index < network->root->variable_count ? &network->root->variables[index] : NULL;
}

pynn_status pynn_network_add_signature(pynn_network *network, const pynn_signature *signature,
                                       pynn_error *error)
{
    pynn_network *root = network->root;
    pynn_signature copy = *signature;
    PYNN_TRY(own_name(root, &copy.name, error));
    if (copy.subgraph < 0 || (size_t)copy.subgraph >= root->subgraph_count) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "signature '%.200s' names subgraph %d, but there are %zu", copy.name,
                         copy.subgraph, root->subgraph_count);
    }
    MAKE_ROOM(root, signatures, signature_count, pynn_signature, error);
    root->signatures[root->signature_count++] = copy;
    return PYNN_OK;
}

const pynn_signature *pynn_network_signature(const pynn_network *network, size_t index)
{
    return index < network->root->signature_count ? &network->root->signatures[index] : NULL;
}

pynn_status pynn_network_attach(pynn_network *network, const pynn_attachment *attachment,
                                pynn_buffer *owner, pynn_error *error)
{
    pynn_network *root = network->root;
    pynn_attachment copy = *attachment;
    PYNN_TRY(own_name(root, &copy.name, error));
    PYNN_TRY(keep(root, &copy.data, copy.size, 1, owner, error));
    MAKE_ROOM(root, attachments, attachment_count, pynn_attachment, error);
    root->attachments[root->attachment_count++] = copy;
    return PYNN_OK;
}

const pynn_attachment *pynn_network_attachment(const pynn_network *network, size_t index)
{
    return index < network->root->attachment_count ? &network->root->attachments[index] : NULL;
}
