/* Rounded rows times 4-bit weights, in the compiler's own vectors. */
#include "kernels/portable/vector.h"

#define MATRIX_VECTORS 2

typedef int16_t run_sums __attribute__((vector_size(sizeof(vi32))));

VECTOR_INLINE run_sums start_run(int32_t start)
{
    (void)start;
    return (run_sums){0};
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    int32_t four;
    memcpy(&four, values + word * sizeof four, sizeof four);
    run_sums first = (run_sums)vi32_shift_left(vi32_splat(four), 8) >> 8;
    run_sums second = (run_sums)vi32_splat(four) >> 8;
    return sums + first * ((run_sums)weights & 0xFF) + second * ((run_sums)weights >> 8);
}

VECTOR_INLINE vi32 total_of_run(run_sums sums, int32_t start)
{
    return (vi32_shift_left((vi32)sums, 16) >> 16) + ((vi32)sums >> 16) + start;
}

#include "kernels/generic/matrix_runs.h"

const pynn_run_kernels pynn_runs_portable = RUN_KERNELS("portable");
