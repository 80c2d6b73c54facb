/* The packed weights of one model. Each is packed once, and shared by all the layers, plans and
 * models that would pack the same constant in the same way. */
#ifndef PYNN_OPERATORS_WEIGHT_CACHE_H
#define PYNN_OPERATORS_WEIGHT_CACHE_H

#include "operators/weight_cache/slabs.h"

/* A list of the packed weights that one layer has asked for, under pynn_lock. Starts as NULL. */
typedef struct pynn_packed_use *pynn_packed_uses;

typedef struct pynn_weight_cache {
    pynn_budget *budget; /* pays for all that the model uses, shared or not */
    bool spills;         /* whether originals in memory go to disk once they are packed */
    bool only_counts;    /* nothing is packed, and the plans cannot run */
    atomic_size_t bytes;
    pynn_slabs slabs;
    struct pynn_packed_use *uses; /* of all layers; under pynn_lock */
} pynn_weight_cache;

/* While the model's constants are still alive. */
void pynn_weight_cache_clear(pynn_weight_cache *cache);

#endif
