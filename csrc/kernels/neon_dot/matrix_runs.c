/* Rounded rows times 4-bit weights, with `sdot` by a lane. */
#include "kernels/neon/neon.h"

#define MATRIX_VECTORS 4

typedef vi32 run_sums;

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    __asm__("sdot %0.4s, %1.16b, %2.4b[%3]"
            : "+w"(sums)
            : "w"(weights), "w"(vld1q_s8(values)), "i"(word));
    return sums;
}

VECTOR_INLINE vi32 total_of_run(run_sums sums)
{
    return sums;
}

#include "kernels/generic/matrix_runs.h"

const pynn_run_kernels pynn_runs_neon_dot = RUN_KERNELS("neon_dot");
