/* The `prepare_scales` of the x86 tables. Include a set's requantize.h first. */
#ifndef PYNN_KERNELS_GENERIC_PREPARE_SCALES_H
#define PYNN_KERNELS_GENERIC_PREPARE_SCALES_H

#include "kernels/matrix.h"

static void prepare_scales(const pynn_multiplier *multipliers, size_t width, int32_t *biases,
                           void *scales)
{
    for (size_t c = 0; c < width; c += VECTOR_LANES) {
        ((channel_scales *)scales)[c / VECTOR_LANES] = channel_scales_of(multipliers + c);
        vi32_store(biases + c, vi32_load(biases + c) ^ SUM_OFFSET);
    }
}

#endif
