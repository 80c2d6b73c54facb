/* The element types by which tables of kernels are indexed. */
#ifndef PYNN_KERNELS_LANE_H
#define PYNN_KERNELS_LANE_H

#include "pynn.h"

typedef enum {
    PYNN_LANE_F32,
    PYNN_LANE_F16,
    PYNN_LANE_I8,
    PYNN_LANE_U8,
    PYNN_LANE_I16,
    PYNN_LANE_I32,
    PYNN_LANE_TYPES,
} pynn_lane_type;

static inline size_t pynn_lane_size(pynn_lane_type type)
{
    if (type == PYNN_LANE_I8 || type == PYNN_LANE_U8) {
        return 1;
    }
    return type == PYNN_LANE_F16 || type == PYNN_LANE_I16 ? 2 : 4;
}

static inline bool pynn_lane_is_float(pynn_lane_type type)
{
    return type == PYNN_LANE_F32 || type == PYNN_LANE_F16;
}

/* False for a type without kernels, and for quantization per axis. */
static inline bool pynn_lane_of(const pynn_tensor *tensor, pynn_lane_type *type)
{
    static const pynn_dtype dtypes[PYNN_LANE_TYPES] = {
        [PYNN_LANE_F32] = PYNN_FLOAT32, [PYNN_LANE_F16] = PYNN_FLOAT16,
        [PYNN_LANE_I8] = PYNN_INT8,     [PYNN_LANE_U8] = PYNN_UINT8,
        [PYNN_LANE_I16] = PYNN_INT16,   [PYNN_LANE_I32] = PYNN_INT32,
    };
    for (pynn_lane_type lane = 0; lane < PYNN_LANE_TYPES; lane++) {
        if (dtypes[lane] == tensor->dtype) {
            *type = lane;
            return tensor->quantization.count <= 1;
        }
    }
    return false;
}

#endif
