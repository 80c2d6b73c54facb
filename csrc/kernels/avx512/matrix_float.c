/* The float32 kernels for AVX-512. */
#include "kernels/avx512/vector.h"

#define MATRIX_VECTORS 4
#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 6 : 8)

#include "kernels/generic/matrix_dynamic.h"
#include "kernels/generic/matrix_float.h"
#include "kernels/generic/matrix_winograd.h"

const pynn_float_matrix pynn_float_matrix_avx512 = {
    .tile = MATRIX_TILE("float32_gemm_6x64_avx512"),
    .multiply = multiply,
    .winograd = WINOGRAD_KERNELS,
    .small_weights = pynn_small_weights_avx512,
    .dynamic = &dynamic_kernels,
    .dots = &pynn_float_dots_avx512,
    .narrow = &pynn_narrow_float_product_avx512,
};
