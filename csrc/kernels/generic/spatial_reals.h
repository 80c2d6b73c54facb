/* Loads and stores of either float type, so that a kernel is written once for both. */
#ifndef PYNN_KERNELS_GENERIC_SPATIAL_REALS_H
#define PYNN_KERNELS_GENERIC_SPATIAL_REALS_H

#include "kernels/generic/unrolled.h"
#include "kernels/spatial.h"

VECTOR_INLINE vf32 load_reals(const void *base, ptrdiff_t at, size_t count, bool half)
{
    if (half) {
        return vf32_load_f16_part((const uint16_t *)base + at, count);
    }
    const float *from = (const float *)base + at;
    return __builtin_constant_p(count) && count == VECTOR_LANES ? vf32_load(from)
                                                                : vf32_load_part(from, count);
}

VECTOR_INLINE void store_reals(void *base, ptrdiff_t at, vf32 v, size_t count, bool half)
{
    if (half) {
        vf32_store_f16_part((uint16_t *)base + at, v, count);
    } else if (__builtin_constant_p(count) && count == VECTOR_LANES) {
        vf32_store((float *)base + at, v);
    } else {
        vf32_store_part((float *)base + at, v, count);
    }
}

#endif
