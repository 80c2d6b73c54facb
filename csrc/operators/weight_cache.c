#include "operators/weight_cache.h"

#include "base/integers.h"
#include "base/os/lock.h"
#include "operators/operator.h"

typedef struct pynn_packed {
    struct pynn_packed *next;
    pynn_packer *packer;
    uint32_t variant;
    size_t bytes;
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
} pynn_packed;

typedef struct pynn_slab {
    struct pynn_slab *next;
    size_t size; /* both with this header */
    size_t used;
} pynn_slab;

/* Once a model has proved large, its weights go into slabs of whole huge pages. */
enum { LARGE_MODEL = PYNN_HUGE_PAGE / 4, SLABS_SEARCHED = 4 };

static void *take_from_slab(pynn_weight_cache *cache, size_t bytes)
{
    void *memory = NULL;
    pynn_lock();
    pynn_slab *slab = cache->slabs;
    for (int i = 0; memory == NULL && slab != NULL && i < SLABS_SEARCHED; i++, slab = slab->next) {
        if (bytes <= slab->size - slab->used) {
            memory = (char *)slab + slab->used;
            slab->used += bytes;
        }
    }
    pynn_unlock();
    return memory;
}

static pynn_packed *allocate_entry(pynn_weight_cache *cache, size_t bytes, pynn_error *error)
{
    bool shared = PYNN_RED_ZONE == 0 && bytes < SIZE_MAX / 2 &&
                  atomic_load(&cache->bytes) + bytes > LARGE_MODEL;
    bytes =
        pynn_size_add(sizeof(pynn_packed), shared ? pynn_round_up(bytes, PYNN_ALIGNMENT) : bytes);
    pynn_packed *entry = shared ? take_from_slab(cache, bytes) : NULL;
    if (entry != NULL) {
        return entry;
    }
    size_t used = pynn_size_add(PYNN_ALIGNMENT, bytes);
    size_t size = shared ? pynn_round_up(used, PYNN_HUGE_PAGE) : used;
    pynn_slab *slab = pynn_budget_alloc(cache->budget, size, error);
    if (slab == NULL) {
        return NULL;
    }
    pynn_lock();
    *slab = (pynn_slab){cache->slabs, size, used};
    cache->slabs = slab;
    pynn_unlock();
    return (pynn_packed *)((char *)slab + PYNN_ALIGNMENT);
}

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
const void *pynn_offer_pack(const pynn_offer *offer, uint32_t variant, size_t bytes,
                            pynn_packer *packer, const void *argument, pynn_error *error)
{
    if ((offer->cacheable & 1) == 0) {
        void *packed =
            pynn_region_reserve(offer->region, pynn_size_add(bytes, PYNN_ALIGNMENT), 1, error);
        if (packed != NULL) {
            packer(argument, packed);
        }
        return packed;
    }
    pynn_weight_cache *cache = offer->cache;
    pynn_packed **list = &cache->entries[offer->first_node];
    const pynn_packed *found = find(list, packer, variant, bytes);
    if (found != NULL) {
        return found->data;
    }
    pynn_packed *entry = allocate_entry(cache, bytes, error);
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
    while (cache->slabs != NULL) {
        pynn_slab *slab = cache->slabs;
        cache->slabs = slab->next;
        pynn_budget_free(cache->budget, slab, slab->size);
    }
}
