/* The float32 product for up to 2 channels in the compiler's own vectors. */
#include "kernels/portable/vector.h"

#define MATRIX_VECTORS 2
#define MATRIX_ROWS(channels) ((channels) == 2 ? 6 : 8)

#include "kernels/generic/matrix_float_dots.h"

const pynn_float_product pynn_float_dots_portable = {MATRIX_TILE("float32_gemm_6x2_portable"),
                                                     multiply};
