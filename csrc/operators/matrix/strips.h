/* Cuts the output of a sliding window into strips that fit the cache, and presents the windows of
 * each as the rows of a product. The input under a strip is read where it lies if it can be.
 * Otherwise it is staged: copied once, with its padding, in the form that the kernels want. */
#ifndef PYNN_OPERATORS_MATRIX_STRIPS_H
#define PYNN_OPERATORS_MATRIX_STRIPS_H

#include "layers/common/image.h"
#include "operators/matrix/product.h"

/* A strip is whole rows of the output, or part of one row, so its pixels are consecutive. */
typedef struct {
    /* The caller's. A window's `before` may be negative, and its `after` is ignored. */
    pynn_window rows;
    pynn_window columns;
    size_t channels;
    bool transposed; /* the input is one row of pixels, stored channel by channel */
    bool stacked;    /* the images are planes of a volume, and its padding is NULL ones */

    size_t height; /* of a full strip, in output pixels */
    size_t width;
    size_t down; /* the strips of one image */
    size_t across;

    bool staged;
    size_t band;  /* the input rows from one row of taps to the next, as the product sees them */
    size_t pitch; /* the bytes of such a row, and of a pixel */
    size_t pixel_bytes;
    size_t plane_bytes;
    size_t scratch_bytes;
    const uint32_t *row_offsets;
} pynn_strips;

/* Whether each output pixel reads just the input pixel in its place. */
bool pynn_strips_are_pointwise(const pynn_strips *strips);

/* Whether there is padding, and a constant weight that is not finite. Their product would be NaN
 * where the layer's definition has no term at all. */
bool pynn_strips_pad_infinity(const pynn_strips *strips, const pynn_tensor *weights);

static inline size_t pynn_strips_image_bytes(const pynn_strips *strips, const pynn_product *product)
{
    return (size_t)strips->rows.input * (size_t)strips->columns.input * strips->channels *
           product->input_size;
}

/* Chooses strips of about `pixels` pixels, whose number in an image is a multiple of `multiple` if
 * that is possible. Leaves `row_offsets` NULL if the padding would dwarf the input. */
pynn_status pynn_strips_plan(pynn_strips *strips, const pynn_product *product, size_t pixels,
                             size_t multiple, pynn_region *region, pynn_error *error);

/* The bytes from a window's first tap to another. */
static inline uint32_t pynn_strips_tap(const pynn_strips *strips, size_t row, size_t column)
{
    return (uint32_t)(row * strips->band * strips->pitch +
                      column * (size_t)strips->columns.dilation * strips->pixel_bytes);
}

typedef struct {
    size_t y; /* of its first output pixel */
    size_t x;
    size_t pixels;
    const uint8_t *data; /* what `row_offsets` count from */
} pynn_strip;

pynn_strip pynn_strips_fetch(const pynn_strips *strips, const pynn_product *product,
                             const void *image, size_t index, void *scratch);

#endif
