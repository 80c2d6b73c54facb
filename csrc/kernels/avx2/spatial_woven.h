/* The 8-bit depthwise filter in vectors of 256 bits. It needs `add_group_products`. */
#ifndef PYNN_KERNELS_AVX2_SPATIAL_WOVEN_H
#define PYNN_KERNELS_AVX2_SPATIAL_WOVEN_H

VECTOR_INLINE void store_pixels(const vi32 halves[4], const byte_range *range, uint8_t *to,
                                size_t step, size_t pixels, size_t channels)
{
    vu64 parts = (vu64)narrow_halves(halves[0], halves[1], halves[2], halves[3], range);
#pragma GCC unroll 4
    for (size_t p = 0; p < 4; p++) {
        if (p < pixels) {
            vector_store_word(to + p * step, parts[p], channels);
        }
    }
}

#include "kernels/generic/spatial_woven.h"

#endif
