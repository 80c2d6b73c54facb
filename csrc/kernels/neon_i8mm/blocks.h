/* The 2 x 2 blocks of sums that `smmla` works on. */
#ifndef PYNN_KERNELS_NEON_I8MM_BLOCKS_H
#define PYNN_KERNELS_NEON_I8MM_BLOCKS_H

#include "kernels/neon/neon.h"

/* Two rows' first, or second, 8 bytes. This also takes sums to blocks and back. */
VECTOR_INLINE vi32 pair_halves(vi32 upper, vi32 lower, int half)
{
    return half == 0 ? (vi32)vzip1q_s64((int64x2_t)upper, (int64x2_t)lower)
                     : (vi32)vzip2q_s64((int64x2_t)upper, (int64x2_t)lower);
}

/* Eight elements of two rows, times those of two channels. */
VECTOR_INLINE void add_block_products(vi32 *block, vi32 rows, vi32 weights)
{
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(*block) : "w"(rows), "w"(weights));
}

#endif
