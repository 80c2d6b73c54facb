/* Float rows times small weights, in the compiler's own vectors. */
#include "kernels/portable/vector.h"

#define MATRIX_VECTORS 2

#include "kernels/generic/matrix_small_weights.h"

const pynn_small_weights pynn_small_weights_portable[PYNN_WEIGHT_FORMATS] = SMALL_WEIGHTS;
