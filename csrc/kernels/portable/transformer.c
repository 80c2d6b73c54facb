/* The kernels of transformers for any CPU. */
#include "kernels/portable/vector.h"

#define PRODUCT_ROWS 4
#define PRODUCT_VECTORS 2

#include "kernels/generic/transformer_table.h"

const pynn_transformer_kernels pynn_transformer_portable = TRANSFORMER_KERNELS;
