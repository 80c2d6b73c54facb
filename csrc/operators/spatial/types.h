/* Which entry of the spatial kernel tables serves a data type. */
#ifndef PYNN_OPERATORS_SPATIAL_TYPES_H
#define PYNN_OPERATORS_SPATIAL_TYPES_H

#include "kernels/spatial.h"

/* PYNN_SPATIAL_TYPES if none does. */
static inline pynn_spatial_type pynn_spatial_type_of(pynn_dtype dtype)
{
    static const pynn_dtype served[] = {PYNN_FLOAT32, PYNN_FLOAT16, PYNN_INT8, PYNN_UINT8,
                                        PYNN_INT16};
    pynn_spatial_type type = PYNN_SPATIAL_FLOAT32;
    while (type < PYNN_SPATIAL_TYPES && served[type] != dtype) {
        type++;
    }
    return type;
}

#endif
