/* Float rows times small weights, for AVX-512. */
#include "kernels/avx512/vector.h"

#define MATRIX_VECTORS 4

#include "kernels/generic/matrix_small_weights.h"

const pynn_small_weights pynn_small_weights_avx512[PYNN_WEIGHT_FORMATS] = SMALL_WEIGHTS;
