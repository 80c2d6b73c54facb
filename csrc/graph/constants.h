/* The buffers behind a network's constants, of which many may view one. */
#ifndef PYNN_GRAPH_CONSTANTS_H
#define PYNN_GRAPH_CONSTANTS_H

#include "graph/network.h"

typedef struct {
    pynn_buffer **buffers; /* each once; the network keeps them alive */
    size_t count;
    size_t bytes; /* in memory or on disk */
} pynn_constants;

pynn_status pynn_list_constants(const pynn_network *network, pynn_region *region,
                                pynn_constants *constants, pynn_error *error);

bool pynn_constants_include(pynn_constants constants, pynn_buffer *buffer);

/* The bytes that are in memory. */
size_t pynn_constants_held(pynn_constants constants);

#endif
