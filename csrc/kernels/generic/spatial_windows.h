/* Every kernel of pynn_window_kernels, and the initializer of a set's table. */
#include "kernels/generic/spatial_filter.h"
#include "kernels/generic/spatial_pool.h"
#include "kernels/generic/spatial_resize.h"

#define POOL_KERNELS(name, type)                                                                   \
    static void name##_max(const pynn_pool_block *block)                                           \
    {                                                                                              \
        pool_block(block, type, false);                                                            \
    }                                                                                              \
    static void name##_average(const pynn_pool_block *block)                                       \
    {                                                                                              \
        pool_block(block, type, true);                                                             \
    }

POOL_KERNELS(float32, PYNN_LANE_F32)
POOL_KERNELS(float16, PYNN_LANE_F16)
POOL_KERNELS(int8, PYNN_LANE_I8)
POOL_KERNELS(uint8, PYNN_LANE_U8)
POOL_KERNELS(int16, PYNN_LANE_I16)

#define FILTER_KERNELS(type)                                                                       \
    {                                                                                              \
        type##_any,                                                                                \
        {                                                                                          \
            {type##_3x3, type##_3x3_stride2},                                                      \
            {                                                                                      \
                type##_5x5, type##_5x5_stride2                                                     \
            }                                                                                      \
        }                                                                                          \
    }

#define WINDOW_KERNELS_WITH(own_float16_max)                                                       \
    {                                                                                              \
        .lanes = VECTOR_LANES,                                                                     \
        .filters = {FILTER_KERNELS(float32), FILTER_KERNELS(float16)},                             \
        .filter_int16 = int16_any,                                                                 \
        .max = {float32_max, own_float16_max, int8_max, uint8_max, int16_max},                     \
        .average = {float32_average, float16_average, int8_average, uint8_average, int16_average}, \
        .resize = {float32_resize, NULL, int8_resize, uint8_resize},                               \
    }

#define WINDOW_KERNELS WINDOW_KERNELS_WITH(float16_max)
