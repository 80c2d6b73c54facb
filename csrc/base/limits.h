/* The limits that docs/reference/limits.md states. Crossing one is PYNN_ERROR_LIMIT. */
#ifndef PYNN_BASE_LIMITS_H
#define PYNN_BASE_LIMITS_H

#include <stdint.h>

enum {
    /* Of one tensor, not counting dimensions of 0. So any product of dimensions fits an int32. */
    PYNN_MAX_ELEMENTS = INT32_MAX,
    PYNN_MAX_LAYERS = 1000000,  /* in a network with its subgraphs */
    PYNN_MAX_SLOTS = 200000,    /* inputs, or outputs, of one layer */
    PYNN_MAX_SUBGRAPHS = 10000, /* in a network */
    PYNN_MAX_NESTING = 32,      /* subgraph calls in progress */
    PYNN_MAX_SCALES = 1 << 26, /* summed over the inputs of all layers, each of which checks them */
    PYNN_MAX_THREADS = 256,
};

#endif
