#include "layers/common/image.h"

#include "base/integers.h"
#include "layers/common/expect.h"

const char *const pynn_layout_names[] = {"NHWC", "NCHW", NULL};

pynn_image pynn_image_of(const pynn_shape *shape, pynn_layout layout)
{
    const int32_t *dims = shape->dims;
    return layout == PYNN_NHWC ? (pynn_image){layout, dims[0], dims[1], dims[2], dims[3]}
                               : (pynn_image){layout, dims[0], dims[2], dims[3], dims[1]};
}

pynn_shape pynn_image_shape(pynn_image image)
{
    return image.layout == PYNN_NHWC
               ? (pynn_shape){4, {image.batch, image.height, image.width, image.channels}}
               : (pynn_shape){4, {image.batch, image.channels, image.height, image.width}};
}

pynn_status pynn_input_image(const pynn_node *node, int32_t input, pynn_layout layout,
                             pynn_image *image, pynn_error *error)
{
    *image = pynn_image_of(&node->inputs[input]->shape, layout);
    return pynn_expect_rank(node, input, 4, error);
}

pynn_status pynn_window_place(const pynn_node *node, const pynn_padding *padding, int32_t axis,
                              pynn_window *window, pynn_error *error)
{
    int64_t before = padding->amounts[axis][0];
    int64_t after = padding->amounts[axis][1];
    window->output = PYNN_UNKNOWN;
    if (window->stride < 1 || window->dilation < 0 || window->size == 0 || before < 0 ||
        after < 0) {
        return pynn_node_invalid(node, error,
                                 "spatial axis %d has size %d, stride %d, dilation %d and padding "
                                 "(%d, %d); the first three must be positive, and none negative",
                                 axis, window->size, window->stride, window->dilation, (int)before,
                                 (int)after);
    }
    if (window->input == PYNN_UNKNOWN || window->size == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    int32_t span;
    PYNN_TRY(
        pynn_narrow_size(node, ((int64_t)window->size - 1) * window->dilation + 1, &span, error));
    if (padding->same) {
        int64_t steps = (int64_t)pynn_divide_up(window->input, window->stride) - 1;
        int64_t total = pynn_max(steps * window->stride + span - window->input, 0);
        before = total / 2;
        after = total - before;
    }
    int32_t padded;
    PYNN_TRY(pynn_narrow_size(node, before + window->input + after, &padded, error));
    if (padded < span && window->input > 0) {
        return pynn_node_invalid(node, error,
                                 "on spatial axis %d a window of %d does not fit the padded "
                                 "input of %d",
                                 axis, span, padded);
    }
    window->before = (int32_t)before;
    window->after = (int32_t)after;
    window->output = padded < span ? 0 : (padded - span) / window->stride + 1;
    return PYNN_OK;
}
