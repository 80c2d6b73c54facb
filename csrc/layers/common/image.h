/* Batches of images in either layout, and the windows that slide over them. */
#ifndef PYNN_LAYERS_COMMON_IMAGE_H
#define PYNN_LAYERS_COMMON_IMAGE_H

#include "graph/layer_type.h"

typedef enum { PYNN_NHWC, PYNN_NCHW } pynn_layout;

extern const char *const pynn_layout_names[];

/* Any size may be unknown. */
typedef struct {
    pynn_layout layout;
    int32_t batch;
    int32_t height;
    int32_t width;
    int32_t channels;
} pynn_image;

/* Between a shape of rank 4 and its sizes by name. */
pynn_image pynn_image_of(const pynn_shape *shape, pynn_layout layout);
pynn_shape pynn_image_shape(pynn_image image);

/* An input as an image; refuses another rank. */
pynn_status pynn_input_image(const pynn_node *node, int32_t input, pynn_layout layout,
                             pynn_image *image, pynn_error *error);

static inline int32_t pynn_image_index(const pynn_image *image, int32_t n, int32_t y, int32_t x,
                                       int32_t c)
{
    if (image->layout == PYNN_NHWC) {
        return ((n * image->height + y) * image->width + x) * image->channels + c;
    }
    return ((n * image->channels + c) * image->height + y) * image->width + x;
}

/* A window's travel along one spatial axis. Tap t of output o reads the input at
 * o * stride + t * dilation - before, which fits an int32 once the window is placed. */
typedef struct {
    int32_t input;
    int32_t size;
    int32_t stride;
    int32_t dilation;
    int32_t before;
    int32_t after;
    int32_t output;
} pynn_window;

/* Given a window's first four members, works out the rest from spatial axis `axis` of `padding`,
 * rounding the output down. If the input or the size is unknown, so is the output. */
pynn_status pynn_window_place(const pynn_node *node, const pynn_padding *padding, int32_t axis,
                              pynn_window *window, pynn_error *error);

/* Where a tap reads, or a negative number if that is in the padding. */
static inline int32_t pynn_window_tap(const pynn_window *window, int32_t output, int32_t tap)
{
    int32_t at = output * window->stride + tap * window->dilation - window->before;
    return at < window->input ? at : -1;
}

#endif
