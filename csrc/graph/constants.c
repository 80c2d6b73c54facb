#include "graph/constants.h"

#include "base/buffer.h"
#include "base/integers.h"

#include <stdlib.h>

static int by_address(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)*(pynn_buffer *const *)a;
    uintptr_t y = (uintptr_t)*(pynn_buffer *const *)b;
    return (x > y) - (x < y);
}

/* Counts the buffers as often as they are used, and lists them unless `buffers` is NULL. */
static size_t collect(const pynn_network *root, pynn_buffer **buffers)
{
    size_t count = 0;
    for (size_t i = 0; i < root->subgraph_count; i++) {
        for (const pynn_layer *layer = root->subgraphs[i]->first_layer; layer != NULL;
             layer = layer->next) {
            pynn_buffer *const own[] = {layer->buffer, layer->block_buffers[0],
                                        layer->block_buffers[1]};
            for (size_t k = 0; k < PYNN_COUNT_OF(own); k++) {
                if (own[k] != NULL && buffers != NULL) {
                    buffers[count] = own[k];
                }
                count += own[k] != NULL;
            }
        }
    }
    return count;
}

pynn_status pynn_list_constants(const pynn_network *network, pynn_region *region,
                                pynn_constants *constants, pynn_error *error)
{
    size_t count = collect(network->root, NULL);
    pynn_buffer **buffers = pynn_region_alloc(region, count, sizeof(pynn_buffer *), error);
    PYNN_TRY_POINTER(buffers, error);
    collect(network->root, buffers);
    qsort(buffers, count, sizeof(pynn_buffer *), by_address);
    *constants = (pynn_constants){buffers};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || buffers[i] != buffers[constants->count - 1]) {
            constants->bytes += pynn_buffer_size(buffers[i]);
            buffers[constants->count++] = buffers[i];
        }
    }
    return PYNN_OK;
}

size_t pynn_constants_held(pynn_constants constants)
{
    size_t bytes = 0;
    for (size_t i = 0; i < constants.count; i++) {
        bytes += pynn_buffer_held(constants.buffers[i]);
    }
    return bytes;
}

bool pynn_constants_include(pynn_constants constants, pynn_buffer *buffer)
{
    return bsearch(&buffer, constants.buffers, constants.count, sizeof(pynn_buffer *),
                   by_address) != NULL;
}
