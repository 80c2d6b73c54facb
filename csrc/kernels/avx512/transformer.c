/* The kernels of transformers for AVX-512. */
#include "kernels/avx512/vector.h"

#define PRODUCT_ROWS 6
#define PRODUCT_VECTORS 4

#include "kernels/generic/transformer_table.h"

const pynn_transformer_kernels pynn_transformer_avx512 = TRANSFORMER_KERNELS;
