/* float16 max pooling in half precision, which is exact. */
#include "kernels/neon/spatial_pool.h"

#include "kernels/generic/spatial_pool.h"

void pynn_float16_max_neon_dot(const pynn_pool_block *block)
{
    pool_block(block, PYNN_LANE_F16, false);
}
