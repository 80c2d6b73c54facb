/* Zero times infinity is NaN, so padding with zeros and rescaling weights are exact only for finite
 * values. */
#ifndef PYNN_TENSOR_FINITE_H
#define PYNN_TENSOR_FINITE_H

#include "tensor/tensor.h"

/* Whether a tensor is sure to hold no infinity and no NaN. */
bool pynn_is_finite(const pynn_tensor *tensor);

#endif
