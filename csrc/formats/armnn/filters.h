/* Depthwise weights before release 21.08, which are (M, I, H, W) and not (1, H, W, I * M). Their
 * scales are in today's order, one per output channel, but claim to lie along axis 0. */
#ifndef PYNN_FORMATS_ARMNN_FILTERS_H
#define PYNN_FORMATS_ARMNN_FILTERS_H

#include "tensor/tensor.h"

#include <string.h>

/* Copies elements of `size` bytes from one layout to the other. `old` is the older one's shape. */
static inline void pynn_armnn_reorder_filters(const pynn_shape *old, size_t size, bool from_old,
                                              const uint8_t *from, uint8_t *to)
{
    size_t multiplier = (size_t)old->dims[0];
    size_t channels = (size_t)old->dims[1];
    size_t taps = (size_t)pynn_shape_product(old, 2, 4);
    for (size_t i = 0; i < multiplier * channels * taps; i++) {
        size_t filter = i / taps;
        size_t j = (i % taps * channels + filter % channels) * multiplier + filter / channels;
        memcpy(to + (from_old ? j : i) * size, from + (from_old ? i : j) * size, size);
    }
}

#endif
