/* Float rows times small weights, for AVX2. */
#include "kernels/avx2/vector.h"

#define MATRIX_VECTORS 2

#include "kernels/generic/matrix_small_weights.h"

const pynn_small_weights pynn_small_weights_avx2[PYNN_WEIGHT_FORMATS] = SMALL_WEIGHTS;
