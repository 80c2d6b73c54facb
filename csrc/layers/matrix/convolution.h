/* Convolution2d and DepthwiseConvolution2d. Their inputs are pynn_weighted_inputs. */
#ifndef PYNN_LAYERS_MATRIX_CONVOLUTION_H
#define PYNN_LAYERS_MATRIX_CONVOLUTION_H

#include "layers/common/image.h"
#include "layers/list.h"
#include "layers/matrix/weighted_sum.h"

typedef struct {
    int32_t stride[2];
    pynn_padding padding;
    int32_t dilation[2];
    pynn_clamp_kind activation;
    pynn_layout layout;
    pynn_arithmetic arithmetic;
    bool dynamic_range; /* no field: only the compiler sets it, as common/dynamic_range.h says */
} pynn_convolution;

typedef struct {
    pynn_image input;
    pynn_image output;
    pynn_window rows;
    pynn_window columns;
} pynn_convolution_geometry;

/* The geometry of a layer of either type that has passed its check. */
pynn_convolution_geometry pynn_convolution_geometry_of(const pynn_node *node);

/* The `float_product` of pynn_weighted_scaling for every kind of convolution. */
static inline bool pynn_convolution_float_product(const pynn_node *node)
{
    return node->inputs[PYNN_DATA]->dtype == PYNN_UINT8;
}

#endif
