#include "operators/weighted.h"

#include "layers/list.h"
#include "tensor/finite.h"

bool pynn_has_late_filters(const pynn_node *node)
{
    const pynn_layer_type *type = node->type;
    bool convolves = type == &pynn_type_convolution2d || type == &pynn_type_convolution3d ||
                     type == &pynn_type_depthwise_convolution2d ||
                     type == &pynn_type_transpose_convolution2d ||
                     type == &pynn_type_transpose_convolution3d;
    return convolves && node->inputs[PYNN_WEIGHTS]->data == NULL &&
           pynn_dtype_in(node->inputs[PYNN_WEIGHTS]->dtype, PYNN_FLOATS);
}

bool pynn_accept_finite_weights(const void *plan, const pynn_node *node)
{
    (void)plan;
    return pynn_is_finite(node->inputs[PYNN_WEIGHTS]);
}

pynn_byte_output pynn_byte_output_of(const pynn_node *node, pynn_clamp_kind activation,
                                     bool float_product)
{
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    int32_t largest = 0;
    for (int32_t c = 1; c < weights->quantization.count; c++) {
        largest = pynn_scale(weights, c) > pynn_scale(weights, largest) ? c : largest;
    }
    pynn_range range = pynn_clamp_range(activation, node->outputs[0]);
    pynn_byte_output output = {PYNN_SCALE_SIGNED, pynn_zero_point(node->outputs[0], 0),
                               (int32_t)range.low, (int32_t)range.high};
    pynn_scaling scaling = pynn_weighted_scaling(node, largest, float_product);
    if (scaling.method == PYNN_BY_FLOAT32) {
        output.scale_case = PYNN_SCALE_FLOAT32;
    } else if (scaling.method == PYNN_BY_FLOAT64) {
        output.scale_case = PYNN_SCALE_FLOAT64;
    } else if (scaling.multiplier.shift >= 0) {
        output.scale_case = PYNN_SCALE_LARGE;
    } else if (output.low >= output.zero_point) {
        output.scale_case = PYNN_SCALE_POSITIVE;
    }
    return output;
}
