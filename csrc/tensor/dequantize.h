/* The real values of many elements at once. */
#ifndef PYNN_TENSOR_DEQUANTIZE_H
#define PYNN_TENSOR_DEQUANTIZE_H

#include "tensor/tensor.h"

/* pynn_load_real of `count` elements from `first` on, rounded to float32. */
void pynn_load_reals(const pynn_tensor *tensor, size_t first, size_t count, float *to);

/* What a compact constant becomes for a reader that takes none: bytes under the same quantization,
 * or if it is in blocks, float32. The first describes that, and the second writes its data. */
pynn_tensor pynn_expanded(const pynn_tensor *compact);
void pynn_expand(const pynn_tensor *compact, void *to);

#endif
