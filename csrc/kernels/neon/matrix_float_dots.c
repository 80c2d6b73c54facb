/* The float32 product for up to 2 channels on NEON. */
#include "kernels/neon/neon.h"

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(channels) 8

#include "kernels/generic/matrix_float_dots.h"

const pynn_float_product pynn_float_dots_neon = {MATRIX_TILE("float32_gemm_8x2_neon"), multiply};
