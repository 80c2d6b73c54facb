/* Runs a chain of depthwise and pointwise convolutions row by row, so that the tensors between them
 * never exist in full and what there is of them stays in the cache. */
#ifndef PYNN_OPERATORS_MATRIX_PIPELINE_H
#define PYNN_OPERATORS_MATRIX_PIPELINE_H

#include "operators/operator.h"

/* For an offer that starts with a convolution of either kind. Declines where the tensors would fit
 * the cache anyway. */
pynn_operator pynn_pipeline_plan;

#endif
