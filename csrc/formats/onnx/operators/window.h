/* What ONNX's convolutions and poolings share. The layers have two or three spatial axes, so a 1-D
 * operator works on an image of one row. */
#ifndef PYNN_FORMATS_ONNX_OPERATORS_WINDOW_H
#define PYNN_FORMATS_ONNX_OPERATORS_WINDOW_H

#include "formats/onnx/op.h"
#include "layers/spatial/pooling.h"

typedef enum {
    PYNN_ONNX_NOTSET,
    PYNN_ONNX_SAME_UPPER,
    PYNN_ONNX_SAME_LOWER,
    PYNN_ONNX_VALID
} pynn_onnx_auto_pad;

/* A node's attributes, with a value for each of the layer's spatial axes. */
typedef struct {
    int32_t axes; /* the layer's: 2 or 3 */
    bool one_row; /* the node has one axis */
    pynn_onnx_auto_pad auto_pad;
    int32_t size[PYNN_MAX_SPATIAL_AXES]; /* PYNN_UNKNOWN without kernel_shape */
    int32_t stride[PYNN_MAX_SPATIAL_AXES];
    int32_t dilation[PYNN_MAX_SPATIAL_AXES];
    pynn_padding padding;
} pynn_onnx_window;

pynn_onnx_auto_pad pynn_onnx_auto_pad_of(pynn_onnx_op *op);

/* An attribute's `count` numbers from `least` up, or NULL if it is absent or wrong. */
const int32_t *pynn_onnx_window_numbers(pynn_onnx_op *op, const char *name, int32_t count,
                                        int32_t least);

/* For a node whose input has this rank. After a failure, `axes` is 0. */
pynn_onnx_window pynn_onnx_window_of(pynn_onnx_op *op, int32_t rank);

/* One more attribute that has a number from `least` up for each spatial axis. Without it, and for
 * the added axis of one row, the number is `fallback`. */
void pynn_onnx_window_list(pynn_onnx_op *op, const pynn_onnx_window *window, const char *name,
                           int32_t least, int32_t fallback, int32_t *values);

/* Take a tensor with the node's spatial axes to the layer's form, and a result back. SAME_LOWER is
 * the mirror image of the layers' "same", so under it these also reverse the spatial axes. */
pynn_slot *pynn_onnx_window_enter(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x);
pynn_slot *pynn_onnx_window_leave(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *y);

/* Reverses all axes after the first two. */
pynn_slot *pynn_onnx_mirror(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x);

/* Adds or, where an amount is negative, removes elements at the ends of the spatial axes. */
pynn_slot *pynn_onnx_pad_spatial(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x,
                                 const pynn_padding *padding);

/* Adds zeros there, by two int64 vectors with an amount for each spatial axis. */
pynn_slot *pynn_onnx_pad_computed(pynn_onnx_op *op, pynn_slot *x, pynn_slot *before,
                                  pynn_slot *after);

/* The layers tell the groups from the shapes, so those must agree with the attribute `group`. */
void pynn_onnx_check_groups(pynn_onnx_op *op, const pynn_slot *x, const pynn_slot *weights);

/* Conv, ConvTranspose, and MaxPool or AveragePool with the node's attributes, on any tensors. If
 * `encoding` is not NULL, the result has its type and quantization. */
pynn_slot *pynn_onnx_convolve(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights, pynn_slot *bias,
                              const pynn_tensor *encoding);
pynn_slot *pynn_onnx_transpose_convolve(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights,
                                        pynn_slot *bias, const pynn_tensor *encoding);
pynn_slot *pynn_onnx_pool(pynn_onnx_op *op, pynn_pool_kind kind, pynn_slot *x,
                          const pynn_tensor *encoding);

static inline pynn_slot *pynn_onnx_encode(pynn_onnx_op *op, pynn_slot *slot,
                                          const pynn_tensor *encoding)
{
    return encoding != NULL ? pynn_onnx_declare(op, slot, encoding->dtype, encoding->quantization)
                            : slot;
}

#endif
