/* The kernels of transformers for NEON. */
#include "kernels/neon/vector.h"

#define PRODUCT_ROWS 4
#define PRODUCT_VECTORS 4

#include "kernels/generic/transformer_table.h"

const pynn_transformer_kernels pynn_transformer_neon = TRANSFORMER_KERNELS;
