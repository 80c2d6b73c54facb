/* Float rows times small weights, for NEON. */
#include "kernels/neon/vector.h"

#define MATRIX_VECTORS 4

#include "kernels/generic/matrix_small_weights.h"

const pynn_small_weights pynn_small_weights_neon[PYNN_WEIGHT_FORMATS] = SMALL_WEIGHTS;
