#include "compiler/constants.h"

#include "base/buffer.h"
#include "base/integers.h"
#include "compiler/prepare.h"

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

/* The caller's network outlives compiling, with weights that the passes have read or replaced. */
static pynn_status release_replaced(const pynn_prepared *prepared, const pynn_network *original,
                                    pynn_region *scratch, pynn_error *error)
{
    pynn_constants kept = prepared->constants;
    pynn_constants given;
    PYNN_TRY(pynn_list_constants(original, scratch, &given, error));
    for (pynn_buffer **buffer = given.buffers; buffer < given.buffers + given.count; buffer++) {
        if (prepared->weights.spills &&
            bsearch(buffer, kept.buffers, kept.count, sizeof(pynn_buffer *), by_address) == NULL) {
            pynn_buffer_spill(*buffer);
        }
        pynn_buffer_page_out(*buffer, pynn_buffer_data(*buffer), pynn_buffer_size(*buffer));
    }
    return PYNN_OK;
}

pynn_status pynn_adopt_constants(pynn_prepared *prepared, const pynn_network *original,
                                 pynn_error *error)
{
    PYNN_TRY(
        pynn_list_constants(prepared->network, &prepared->region, &prepared->constants, error));
    size_t bytes = prepared->constants.bytes;
    pynn_weight_cache *cache = &prepared->weights;
    cache->budget = &prepared->budget;
    cache->spills =
        prepared->backend != NULL && !cache->only_counts && bytes >= PYNN_SMALLEST_SPILLED_MODEL;
    cache->slabs.expected = bytes + bytes / 32; /* panels are padded */
    pynn_region scratch = {0};
    pynn_status status = release_replaced(prepared, original, &scratch, error);
    pynn_region_release(&scratch);
    PYNN_TRY(status);
    return pynn_budget_charge(&prepared->budget, pynn_constants_held(prepared->constants), error);
}
