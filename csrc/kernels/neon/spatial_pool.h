/* What generic/spatial_pool_values.h asks of a set, for every NEON tier. */
#include "kernels/neon/neon.h"

#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
#define POOL_COMPARES_HALVES 1
#endif

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_lane_type type)
{
    switch (type) {
    case PYNN_LANE_I8:
        return (vi32)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
    case PYNN_LANE_U8:
        return (vi32)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
#ifdef POOL_COMPARES_HALVES
    case PYNN_LANE_F16:
        return (vi32)vmaxq_f16((float16x8_t)a, (float16x8_t)b);
#endif
    default:
        return (vi32)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
    }
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    return (vi32)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b);
}
