/* Convolution3d. Its inputs are pynn_weighted_inputs, and its weights DHWIO in both layouts. */
#ifndef PYNN_LAYERS_MATRIX_CONVOLUTION3D_H
#define PYNN_LAYERS_MATRIX_CONVOLUTION3D_H

#include "layers/common/volume.h"
#include "layers/matrix/convolution.h"

typedef struct {
    int32_t stride[3];
    pynn_padding padding;
    int32_t dilation[3];
    pynn_clamp_kind activation;
    pynn_layout layout;
    pynn_arithmetic arithmetic;
} pynn_convolution3d;

/* The geometry of a layer that has passed its check. */
pynn_volume_geometry pynn_convolution3d_geometry_of(const pynn_node *node);

#endif
