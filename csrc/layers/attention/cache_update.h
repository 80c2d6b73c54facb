/* CacheUpdate writes new keys or values into a cache, at a position of each batch's own. */
#ifndef PYNN_LAYERS_ATTENTION_CACHE_UPDATE_H
#define PYNN_LAYERS_ATTENTION_CACHE_UPDATE_H

#include "layers/list.h"

enum {
    PYNN_CACHE_UPDATE_CACHE,
    PYNN_CACHE_UPDATE_UPDATE,    /* shaped like the cache but for `axis` */
    PYNN_CACHE_UPDATE_POSITIONS, /* one for each index of axis 0, or one for all; 0 if absent */
    PYNN_CACHE_UPDATE_LENGTH,    /* a cache that is shorter along `axis` first grows, by zeros */
};

typedef struct {
    int32_t axis;
    bool circular; /* positions past the end wrap around; otherwise they are an error */
} pynn_cache_update;

#endif
