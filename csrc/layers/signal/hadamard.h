/* Hadamard applies the orthonormal Walsh-Hadamard transform to each run of `size` float32 elements
 * along the last axis. Quantizers rotate activations so, to spread their outliers. */
#ifndef PYNN_LAYERS_SIGNAL_HADAMARD_H
#define PYNN_LAYERS_SIGNAL_HADAMARD_H

#include "layers/list.h"

typedef struct {
    int32_t size; /* a power of two */
} pynn_hadamard;

#endif
