/* matrix_runs.h for the sets whose `add_group_products` is `vpdpbusd`. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_RUNS_VNNI_H
#define PYNN_KERNELS_GENERIC_MATRIX_RUNS_VNNI_H

typedef vi32 run_sums;

VECTOR_INLINE run_sums start_run(int32_t start)
{
    return vi32_splat(start);
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    int32_t four;
    memcpy(&four, values + word * sizeof four, sizeof four);
    return add_group_products(sums, weights, vi32_splat(four));
}

VECTOR_INLINE vi32 total_of_run(run_sums sums, int32_t start)
{
    (void)start;
    return sums;
}

#include "kernels/generic/matrix_runs.h"

#endif
