/* LayerNormalization, RmsNormalization and GroupNormalization: each computes
 * (x - mean) / sqrt(variance + epsilon) * gamma + beta with the statistics of a part of its input.
 * RmsNormalization takes the mean as 0. */
#ifndef PYNN_LAYERS_NORMALIZATION_STANDARDIZATION_H
#define PYNN_LAYERS_NORMALIZATION_STANDARDIZATION_H

#include "layers/common/image.h"
#include "layers/list.h"

/* Gamma and beta are optional. */
enum { PYNN_STANDARDIZE_INPUT, PYNN_STANDARDIZE_GAMMA, PYNN_STANDARDIZE_BETA };

/* RmsNormalization's too. A part is all the axes from `axis` on. Gamma and beta broadcast to the
 * input. */
typedef struct {
    int32_t axis;
    float epsilon;
} pynn_layer_normalization;

/* A part is one group of consecutive channels of one batch. The channels are the last axis under
 * NHWC and axis 1 under NCHW, at any rank from 2. Gamma and beta have a value for each channel. */
typedef struct {
    int32_t groups; /* 0 for as many as there are channels */
    float epsilon;
    pynn_layout layout;
} pynn_group_normalization;

#endif
