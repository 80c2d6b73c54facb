/* The float32 kernels for AVX2. */
#include "kernels/avx2/vector.h"

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(vectors) ((vectors) == 2 ? 6 : 8)

#include "kernels/generic/matrix_dynamic.h"
#include "kernels/generic/matrix_float.h"
#include "kernels/generic/matrix_winograd.h"

const pynn_float_matrix pynn_float_matrix_avx2 = {
    .tile = MATRIX_TILE("float32_gemm_6x16_avx2"),
    .multiply = multiply,
    .winograd = WINOGRAD_KERNELS,
    .small_weights = pynn_small_weights_avx2,
    .dynamic = &dynamic_kernels,
    .dots = &pynn_float_dots_avx2,
};
