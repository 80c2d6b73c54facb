#include "operators/weight_cache.h"

#include "base/integers.h"
#include "base/lock.h"
#include "operators/operator.h"

typedef struct pynn_packed {
    struct pynn_packed *next;
    pynn_packer *packer;
    uint32_t variant;
    size_t bytes;
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
} pynn_packed;

static const pynn_packed *find(pynn_packed *const *list, pynn_packer *packer, uint32_t variant,
                               size_t bytes)
{
    pynn_lock();
    const pynn_packed *entry = *list;
    pynn_unlock();
    while (entry != NULL &&
           (entry->packer != packer || entry->variant != variant || entry->bytes != bytes)) {
        entry = entry->next;
    }
    return entry;
}

/* Two threads that pack the same weights at once both add theirs, which wastes only memory. */
const void *pynn_offer_pack(const pynn_offer *offer, int32_t node, uint32_t variant, size_t bytes,
                            pynn_packer *packer, const void *argument, pynn_error *error)
{
    if ((offer->cacheable >> node & 1) == 0) {
        void *packed =
            pynn_region_reserve(offer->region, pynn_size_add(bytes, PYNN_ALIGNMENT), 1, error);
        if (packed != NULL) {
            packer(argument, packed);
        }
        return packed;
    }
    pynn_weight_cache *cache = offer->cache;
    pynn_packed **list = &cache->entries[offer->first_node + node];
    const pynn_packed *found = find(list, packer, variant, bytes);
    if (found != NULL) {
        return found->data;
    }
    pynn_packed *entry =
        pynn_budget_alloc(cache->budget, pynn_size_add(sizeof *entry, bytes), error);
    if (entry == NULL) {
        return NULL;
    }
    entry->packer = packer;
    entry->variant = variant;
    entry->bytes = bytes;
    packer(argument, entry->data);
    atomic_fetch_add(&cache->bytes, bytes);
    pynn_lock();
    entry->next = *list;
    *list = entry;
    pynn_unlock();
    return entry->data;
}

void pynn_weight_cache_clear(pynn_weight_cache *cache)
{
    for (int32_t i = 0; i < cache->node_count; i++) {
        while (cache->entries[i] != NULL) {
            pynn_packed *entry = cache->entries[i];
            cache->entries[i] = entry->next;
            pynn_budget_free(cache->budget, entry, sizeof *entry + entry->bytes);
        }
    }
}
