/* The float32 product for up to 4 channels on AVX-512. */
#include "kernels/avx512/vector.h"

#define MATRIX_VECTORS 4
#define MATRIX_ROWS(channels) ((channels) == 4 ? 6 : 8)

#include "kernels/generic/matrix_float_dots.h"

const pynn_float_product pynn_float_dots_avx512 = {MATRIX_TILE("float32_gemm_6x4_avx512"),
                                                   multiply};
