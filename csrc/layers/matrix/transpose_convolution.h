/* TransposeConvolution2d, whose weights are OHWI (OIHW under NCHW), and TransposeConvolution3d,
 * whose weights are DHWOI in both layouts. The inputs are PYNN_DATA, PYNN_WEIGHTS, PYNN_BIAS and
 * an optional output shape. Multipliers follow pynn_convolution_float_product. */
#ifndef PYNN_LAYERS_MATRIX_TRANSPOSE_CONVOLUTION_H
#define PYNN_LAYERS_MATRIX_TRANSPOSE_CONVOLUTION_H

#include "layers/common/volume.h"
#include "layers/matrix/convolution.h"

enum { PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE = PYNN_BIAS + 1 };

/* The 2-D layer uses the first two entries of `stride` and `dilation`. */
typedef struct {
    int32_t stride[3];
    pynn_padding padding; /* what is cropped from the output */
    int32_t dilation[3];
    /* The whole shape in the layer's layout, of which only the spatial sizes are read. If empty,
     * a size is input * stride under "same" padding, and otherwise all that the taps reach. */
    pynn_ints output_shape;
    pynn_clamp_kind activation;
    pynn_layout layout;
    pynn_arithmetic arithmetic;
} pynn_transpose_convolution;

/* The geometry of a layer of either type that has passed its check. The windows are those of the
 * convolution that it transposes: their `input` is this layer's output size and their `output` its
 * input size. Tap t of input i adds to output i * stride + t * dilation - before, if that exists,
 * which is what pynn_window_tap(window, i, t) gives. */
pynn_volume_geometry pynn_transpose_convolution_geometry_of(const pynn_node *node);

#endif
