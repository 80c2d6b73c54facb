/* matrix_runs.h for the tiers that have `sdot`. */
#ifndef PYNN_KERNELS_NEON_DOT_MATRIX_RUNS_H
#define PYNN_KERNELS_NEON_DOT_MATRIX_RUNS_H

#include "kernels/neon/neon.h"

#define MATRIX_VECTORS 4

typedef vi32 run_sums;

VECTOR_INLINE run_sums start_run(int32_t start)
{
    return vi32_splat(start);
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                     : "+w"(sums)
                     : "w"(weights), "w"(vld1q_s8(values)), "i"(word));
    return sums;
}

VECTOR_INLINE vi32 total_of_run(run_sums sums, int32_t start)
{
    (void)start;
    return sums;
}

#include "kernels/generic/matrix_runs.h"

#endif
