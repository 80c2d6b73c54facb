/* The float32 kernels in the compiler's own vectors. */
#include "kernels/portable/vector.h"

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(vectors) ((vectors) == 2 ? 5 : 8)

#include "kernels/generic/matrix_dynamic.h"
#include "kernels/generic/matrix_float.h"
#include "kernels/generic/matrix_winograd.h"

const pynn_float_matrix pynn_float_matrix_portable = {
    .tile = MATRIX_TILE("float32_gemm_5x8_portable"),
    .multiply = multiply,
    .winograd = WINOGRAD_KERNELS,
    .small_weights = pynn_small_weights_portable,
    .dynamic = &dynamic_kernels,
    .dots = &pynn_float_dots_portable,
};
