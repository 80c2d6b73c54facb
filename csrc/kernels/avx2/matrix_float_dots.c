/* The float32 product for up to 3 channels on AVX2. */
#include "kernels/avx2/vector.h"

#define MATRIX_VECTORS 3
#define MATRIX_ROWS(channels) ((channels) == 3 ? 4 : (channels) == 2 ? 6 : 8)

#include "kernels/generic/matrix_float_dots.h"

const pynn_float_product pynn_float_dots_avx2 = {MATRIX_TILE("float32_gemm_4x3_avx2"), multiply};
