/* Memory for packed weights. Small ones share slabs, so that they too lie in huge pages. A slab
 * lasts as long as anything in it. */
#ifndef PYNN_OPERATORS_WEIGHT_CACHE_SLABS_H
#define PYNN_OPERATORS_WEIGHT_CACHE_SLABS_H

#include "base/memory.h"

enum { PYNN_OPEN_SLABS = 4 };

typedef struct pynn_slab pynn_slab;

/* Starts zeroed but for `expected`. Under pynn_lock. */
typedef struct {
    size_t expected; /* the bytes likely to be taken in all */
    size_t taken;
    pynn_slab *open[PYNN_OPEN_SLABS];
} pynn_slabs;

/* Memory aligned to PYNN_ALIGNMENT, which lasts until `*slab` is released. */
void *pynn_slabs_take(pynn_slabs *slabs, size_t bytes, pynn_slab **slab, pynn_error *error);
void pynn_slab_release(pynn_slab *slab);
void pynn_slabs_close(pynn_slabs *slabs);

#endif
