/* The `prepare_scales` of the vector tables. Include a set's requantize.h first. */
#ifndef PYNN_KERNELS_GENERIC_PREPARE_SCALES_H
#define PYNN_KERNELS_GENERIC_PREPARE_SCALES_H

#include "kernels/matrix.h"

static void prepare_scales(const pynn_scaling *scalings, size_t width, int32_t *biases,
                           void *scales)
{
    pynn_scaling_method method = scalings->method;
    for (size_t c = 0; c < width; c += VECTOR_LANES) {
        channel_scales *to = (channel_scales *)scales + c / VECTOR_LANES;
        pynn_multiplier multipliers[VECTOR_LANES];
        for (size_t lane = 0; lane < VECTOR_LANES; lane++) {
            const pynn_scaling *scaling = &scalings[c + lane];
            if (method == PYNN_BY_FLOAT32) {
                to->floats[lane] = (float)scaling->factor;
            } else if (method == PYNN_BY_FLOAT64) {
                to->doubles[lane] = scaling->factor;
            } else {
                bool is_zero = scaling->multiplier.mantissa == 0;
                multipliers[lane] = is_zero ? (pynn_multiplier){0, -1} : scaling->multiplier;
            }
        }
        if (method != PYNN_BY_FLOAT32 && method != PYNN_BY_FLOAT64) {
            to->fixed = fixed_scales_of(multipliers);
            vi32_store(biases + c, vi32_load(biases + c) ^ SUM_OFFSET);
        }
    }
}

#endif
