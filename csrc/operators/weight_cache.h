/* The packed weights of one subgraph, which its plans share. */
#ifndef PYNN_OPERATORS_WEIGHT_CACHE_H
#define PYNN_OPERATORS_WEIGHT_CACHE_H

#include "base/memory.h"

typedef struct pynn_weight_cache {
    struct pynn_packed **entries; /* one list per node, under pynn_lock */
    struct pynn_slab *slabs;      /* that hold them; under the lock too */
    pynn_budget *budget;
    atomic_size_t bytes;
} pynn_weight_cache;

void pynn_weight_cache_clear(pynn_weight_cache *cache);

#endif
