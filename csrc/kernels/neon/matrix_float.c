/* The float32 kernels for NEON, which serve every tier. */
#include "kernels/neon/neon.h"

#define MATRIX_VECTORS 4
#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 5 : (vectors) == 3 ? 6 : 8)
#define MATRIX_GROUP 1

VECTOR_INLINE vf32 add_lane_products(vf32 sums, vi32 weights, vi32 row, int lane)
{
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                     : "+w"(sums)
                     : "w"(weights), "w"(row), "i"(lane));
    return sums;
}

#include "kernels/generic/matrix_dynamic.h"
#include "kernels/generic/matrix_float_finish.h"
#include "kernels/generic/matrix_winograd.h"
#include "kernels/neon/matrix_lanes.h"

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    tile_sums sums;
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        sums[i / vectors][i % vectors] = ((const vf32 *)walk->panel->biases)[i % vectors];
    }
    add_products(walk, sums, rows, vectors);
    finish_tile(walk, sums, rows, vectors);
}

const pynn_float_matrix pynn_float_matrix_neon = {
    .tile = MATRIX_TILE("float32_gemm_5x16_neon"),
    .multiply = multiply,
    .winograd = WINOGRAD_KERNELS,
    .small_weights = pynn_small_weights_neon,
    .dynamic = &dynamic_kernels,
    .dots = &pynn_float_dots_neon,
};
