/* Rounded rows times 4-bit weights, with `smlal`. */
#include "kernels/neon/neon.h"

#define MATRIX_VECTORS 4

typedef struct {
    int16x8_t first; /* two channels */
    int16x8_t second;
} run_sums;

VECTOR_INLINE run_sums start_run(int32_t start)
{
    (void)start;
    return (run_sums){0};
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    int32_t four;
    memcpy(&four, values + word * sizeof four, sizeof four);
    int8x16_t x = (int8x16_t)vi32_splat(four);
    int8x16_t w = (int8x16_t)weights;
    return (run_sums){vmlal_s8(sums.first, vget_low_s8(w), vget_low_s8(x)),
                      vmlal_high_s8(sums.second, w, x)};
}

VECTOR_INLINE vi32 total_of_run(run_sums sums, int32_t start)
{
    return vpaddlq_s16(vpaddq_s16(sums.first, sums.second)) + start;
}

#include "kernels/generic/matrix_runs.h"

const pynn_run_kernels pynn_runs_neon = RUN_KERNELS("neon");
