/* Rounded rows times 4-bit weights, with `vpdpbusd`. */
#include "kernels/avx512/requantize.h"

#define MATRIX_VECTORS 4

typedef vi32 run_sums;

VECTOR_INLINE vi32 high_nibbles(vi32 bytes)
{
    return bytes >> 4 & 0x0F0F0F0F;
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    int32_t four;
    memcpy(&four, values + word * sizeof four, sizeof four);
    return add_group_products(sums, weights, vi32_splat(four));
}

VECTOR_INLINE vi32 total_of_run(run_sums sums)
{
    return sums;
}

#include "kernels/generic/matrix_runs.h"

const pynn_run_kernels pynn_runs_avx512 = RUN_KERNELS("avx512");
