/* The kernels of transformers for AVX2. */
#include "kernels/avx2/vector.h"

#define PRODUCT_ROWS 6
#define PRODUCT_VECTORS 2

#include "kernels/generic/transformer_table.h"

const pynn_transformer_kernels pynn_transformer_avx2 = TRANSFORMER_KERNELS;
