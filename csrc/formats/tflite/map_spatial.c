/* Convolutions, matrix products, pooling, resizing and normalization. */
#include "formats/tflite/mappers.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/normalization/normalization.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"

/* The options of every 2-D window start alike. */
enum { WINDOW_PADDING, WINDOW_STRIDE_W, WINDOW_STRIDE_H };
enum { CONV_ACTIVATION = 3, CONV_DILATION_W, CONV_DILATION_H };
enum { DEPTHWISE_ACTIVATION = 4, DEPTHWISE_DILATION_W, DEPTHWISE_DILATION_H };
enum { POOL_WIDTH = 3, POOL_HEIGHT, POOL_ACTIVATION };
enum {
    CONV_3D_STRIDE_D = 1,
    CONV_3D_STRIDE_W,
    CONV_3D_STRIDE_H,
    CONV_3D_ACTIVATION,
    CONV_3D_DILATION_D,
    CONV_3D_DILATION_W,
    CONV_3D_DILATION_H,
};
enum { FULLY_CONNECTED_ACTIVATION, FULLY_CONNECTED_SHUFFLED, FULLY_CONNECTED_KEEP_DIMS };
enum { BATCH_MATMUL_ADJOINT_X, BATCH_MATMUL_ADJOINT_Y };
enum { BILINEAR_ALIGN_CORNERS = 2, BILINEAR_HALF_PIXEL };
enum { NEAREST_ALIGN_CORNERS, NEAREST_HALF_PIXEL };
enum { L2_NORM_ACTIVATION };
enum { LOCAL_RESPONSE_RADIUS, LOCAL_RESPONSE_BIAS, LOCAL_RESPONSE_ALPHA, LOCAL_RESPONSE_BETA };

static pynn_padding padding_of(const pynn_tflite_operator *op)
{
    return (pynn_padding){.same = pynn_fb_int8(op->options, WINDOW_PADDING, PADDING_SAME) ==
                                  PADDING_SAME};
}

static int32_t dilation_of(const pynn_tflite_operator *op, int32_t field)
{
    return pynn_fb_int32(op->options, field, 1);
}

/* A depthwise layer's multiplier comes from the shapes, as files state it wrongly. */
pynn_status pynn_tflite_map_convolution(pynn_tflite_operator *op)
{
    bool depthwise = op->mapping->options == DEPTHWISE_OPTIONS;
    pynn_convolution convolution = {
        .stride = {pynn_tflite_option(op, WINDOW_STRIDE_H),
                   pynn_tflite_option(op, WINDOW_STRIDE_W)},
        .padding = padding_of(op),
        .dilation = {dilation_of(op, depthwise ? DEPTHWISE_DILATION_H : CONV_DILATION_H),
                     dilation_of(op, depthwise ? DEPTHWISE_DILATION_W : CONV_DILATION_W)},
        .activation = pynn_tflite_clamp(op, depthwise ? DEPTHWISE_ACTIVATION : CONV_ACTIVATION),
    };
    return pynn_tflite_emit(op, &convolution);
}

static void read_volume_steps(const pynn_tflite_operator *op, int32_t stride[3],
                              int32_t dilation[3])
{
    stride[0] = pynn_tflite_option(op, CONV_3D_STRIDE_D);
    stride[1] = pynn_tflite_option(op, CONV_3D_STRIDE_H);
    stride[2] = pynn_tflite_option(op, CONV_3D_STRIDE_W);
    dilation[0] = dilation_of(op, CONV_3D_DILATION_D);
    dilation[1] = dilation_of(op, CONV_3D_DILATION_H);
    dilation[2] = dilation_of(op, CONV_3D_DILATION_W);
}

pynn_status pynn_tflite_map_convolution3d(pynn_tflite_operator *op)
{
    pynn_convolution3d convolution = {.padding = padding_of(op),
                                      .activation = pynn_tflite_clamp(op, CONV_3D_ACTIVATION)};
    read_volume_steps(op, convolution.stride, convolution.dilation);
    return pynn_tflite_emit(op, &convolution);
}

pynn_status pynn_tflite_map_transpose_convolution(pynn_tflite_operator *op)
{
    enum { OUTPUT_SHAPE, WEIGHTS, DATA, BIAS };
    static const int32_t positions[] = {DATA, WEIGHTS, BIAS, OUTPUT_SHAPE};
    pynn_transpose_convolution convolution = {.padding = padding_of(op), .dilation = {1, 1, 1}};
    if (op->mapping->options == CONV_3D_OPTIONS) {
        read_volume_steps(op, convolution.stride, convolution.dilation);
        convolution.activation = pynn_tflite_clamp(op, CONV_3D_ACTIVATION);
    } else {
        convolution.stride[0] = pynn_tflite_option(op, WINDOW_STRIDE_H);
        convolution.stride[1] = pynn_tflite_option(op, WINDOW_STRIDE_W);
        convolution.activation = pynn_tflite_clamp(op, CONV_ACTIVATION);
    }
    PYNN_TRY(pynn_tflite_absorb_list(op, OUTPUT_SHAPE, &convolution.output_shape));
    return pynn_tflite_emit_wired(op, &convolution, positions, PYNN_COUNT_OF(positions));
}

pynn_status pynn_tflite_map_fully_connected(pynn_tflite_operator *op)
{
    if (pynn_fb_bool(op->options, FULLY_CONNECTED_SHUFFLED, false)) {
        return pynn_tflite_emit_missing(
            op, "its weights are shuffled for one CPU kernel; convert the model without that");
    }
    bool keep_dims = pynn_fb_bool(op->options, FULLY_CONNECTED_KEEP_DIMS, false);
    pynn_fully_connected product = {
        .transpose_weights = true,
        .activation = pynn_tflite_clamp(op, FULLY_CONNECTED_ACTIVATION),
        .batch = keep_dims ? PYNN_BATCH_KEEP_DIMS : PYNN_BATCH_FLATTEN,
    };
    return pynn_tflite_emit(op, &product);
}

pynn_status pynn_tflite_map_batch_matmul(pynn_tflite_operator *op)
{
    pynn_batch_matmul product = {
        .transpose_x = pynn_fb_bool(op->options, BATCH_MATMUL_ADJOINT_X, false),
        .transpose_y = pynn_fb_bool(op->options, BATCH_MATMUL_ADJOINT_Y, false),
        .layout_x = PYNN_NCHW,
        .layout_y = PYNN_NCHW,
    };
    return pynn_tflite_emit(op, &product);
}

pynn_status pynn_tflite_map_pooling(pynn_tflite_operator *op)
{
    pynn_pooling pooling = {
        .kind = (pynn_pool_kind)op->mapping->variant,
        .size = {pynn_tflite_option(op, POOL_HEIGHT), pynn_tflite_option(op, POOL_WIDTH)},
        .stride = {pynn_tflite_option(op, WINDOW_STRIDE_H),
                   pynn_tflite_option(op, WINDOW_STRIDE_W)},
        .padding = padding_of(op),
        .activation = pynn_tflite_clamp(op, POOL_ACTIVATION),
    };
    /* The layer would take this for global pooling. */
    if (pooling.stride[0] == 0 || pooling.stride[1] == 0) {
        return pynn_tflite_invalid(op, "it has a stride of 0");
    }
    return pynn_tflite_emit(op, &pooling);
}

pynn_status pynn_tflite_map_resize(pynn_tflite_operator *op)
{
    bool bilinear = op->mapping->options == RESIZE_BILINEAR_OPTIONS;
    pynn_resize resize = {
        .method = bilinear ? PYNN_RESIZE_BILINEAR : PYNN_RESIZE_NEAREST,
        .align_corners = pynn_fb_bool(
            op->options, bilinear ? BILINEAR_ALIGN_CORNERS : NEAREST_ALIGN_CORNERS, false),
        .half_pixel_centers =
            pynn_fb_bool(op->options, bilinear ? BILINEAR_HALF_PIXEL : NEAREST_HALF_PIXEL, false),
        .arithmetic = PYNN_RESIZE_TFLITE,
    };
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_RESIZE_SIZE, 2, resize.size));
    return pynn_tflite_emit(op, &resize);
}

pynn_status pynn_tflite_map_l2_normalization(pynn_tflite_operator *op)
{
    if (pynn_fb_int8(op->options, L2_NORM_ACTIVATION, FUSED_NONE) != FUSED_NONE) {
        return pynn_tflite_invalid(op, "it cannot have a fused activation");
    }
    pynn_l2_normalization normalization =
        *(const pynn_l2_normalization *)op->mapping->type->defaults;
    normalization.bound = PYNN_L2_BOUND_NORM;
    return pynn_tflite_emit(op, &normalization);
}

pynn_status pynn_tflite_map_local_response(pynn_tflite_operator *op)
{
    int64_t radius = pynn_tflite_option(op, LOCAL_RESPONSE_RADIUS);
    pynn_normalization normalization = {
        .size = (int32_t)pynn_clamp(2 * radius + 1, -1, INT32_MAX),
        .alpha = pynn_fb_float(op->options, LOCAL_RESPONSE_ALPHA, 0),
        .beta = pynn_fb_float(op->options, LOCAL_RESPONSE_BETA, 0),
        .k = pynn_fb_float(op->options, LOCAL_RESPONSE_BIAS, 0),
    };
    return pynn_tflite_emit(op, &normalization);
}
