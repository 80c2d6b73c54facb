/* The 8-bit product with `sdot` by a lane. */
#include "kernels/neon/neon.h"

#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 5 : (vectors) == 3 ? 6 : 8)
#define MATRIX_GROUP 4

VECTOR_INLINE vi32 add_lane_products(vi32 sums, vi32 weights, vi32 row, int lane)
{
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                     : "+w"(sums)
                     : "w"(weights), "w"(row), "i"(lane));
    return sums;
}

#include "kernels/neon/matrix_integer.h"
#include "kernels/neon/matrix_lanes.h"

static const pynn_integer_matrix integer =
    INTEGER_MATRIX("int8_gemm_5x16_neon_dot", multiply, pynn_runs_neon_dot);

const pynn_matrix_kernels pynn_matrix_neon_dot = {&pynn_float_matrix_neon, &integer};
