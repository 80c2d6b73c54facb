/* Every kernel of pynn_window_kernels, and the initializer of a set's table. */
#include "kernels/generic/spatial_filter.h"
#include "kernels/generic/spatial_pool.h"
#include "kernels/generic/spatial_pool_int16.h"
#include "kernels/generic/spatial_resize.h"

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

#define WINDOW_KERNELS                                                                             \
    {                                                                                              \
        .lanes = VECTOR_LANES,                                                                     \
        .filters = {FILTER_KERNELS(float32), FILTER_KERNELS(float16)},                             \
        .filter_int16 = int16_any,                                                                 \
        .max = {float32_max, float16_max, int8_max, uint8_max, int16_max},                         \
        .average = {float32_average, float16_average, int8_average, uint8_average, int16_average}, \
        .resize = {float32_resize, NULL, int8_resize, uint8_resize},                               \
    }
