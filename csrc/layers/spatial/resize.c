/* Resize samples an image on a new grid. Output i lies at i * scale in the input, or with
 * half_pixel_centers at (i + 0.5) * scale - 0.5. The scale is input / output, or with align_corners
 * (input - 1) / (output - 1). */
#include "layers/spatial/resize.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/reals.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

static const char *const method_names[] = {"bilinear", "nearest", NULL};
static const char *const arithmetic_names[] = {"tflite", "armnn", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_resize, size, SPATIAL, .axes = 2),
    PYNN_FIELD(pynn_resize, method, CHOICE, .choices = method_names),
    PYNN_FIELD(pynn_resize, align_corners, BOOL),
    PYNN_FIELD(pynn_resize, half_pixel_centers, BOOL),
    PYNN_FIELD(pynn_resize, arithmetic, CHOICE, .choices = arithmetic_names),
    PYNN_FIELD(pynn_resize, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

static const pynn_input inputs[] = {{"input"}, {"size", PYNN_OPTIONAL}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_resize *d = node->descriptor;
    pynn_image image;
    pynn_parameter size;
    PYNN_TRY(pynn_input_image(node, PYNN_RESIZE_INPUT, d->layout, &image, error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_RESIZE_SIZE, 2, error));
    PYNN_TRY(pynn_read_parameter(node, PYNN_RESIZE_SIZE, (pynn_ints){2, d->size}, &size, error));
    if (size.known && (size.values[0] < 1 || size.values[1] < 1)) {
        return pynn_node_invalid(node, error, "the size is (%d, %d), expected a positive one",
                                 size.values[0], size.values[1]);
    }
    image.height = size.known ? size.values[0] : PYNN_UNKNOWN;
    image.width = size.known ? size.values[1] : PYNN_UNKNOWN;
    outputs[0] = pynn_image_shape(image);
    return PYNN_OK;
}

pynn_resize_mode pynn_resize_mode_of(const pynn_node *node)
{
    const pynn_resize *d = node->descriptor;
    const pynn_tensor *input = node->inputs[PYNN_RESIZE_INPUT];
    if (!pynn_same_encoding(input, node->outputs[0])) {
        return PYNN_RESIZE_REAL;
    }
    if (d->method == PYNN_RESIZE_NEAREST) {
        return PYNN_RESIZE_COPY;
    }
    if (d->arithmetic == PYNN_RESIZE_ARMNN || !pynn_dtype_in(input->dtype, PYNN_QUANTIZED)) {
        return PYNN_RESIZE_REAL;
    }
    return input->dtype == PYNN_UINT8 ? PYNN_RESIZE_STORED : PYNN_RESIZE_FIXED;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_resize *d = node->descriptor;
    pynn_image input = pynn_image_of(&node->inputs[PYNN_RESIZE_INPUT]->shape, d->layout);
    if (input.height == 0 || input.width == 0) {
        return pynn_node_invalid(node, error, "a %d x %d input has no pixel to sample",
                                 input.height, input.width);
    }
    if (d->align_corners && d->half_pixel_centers && d->method == PYNN_RESIZE_BILINEAR) {
        return pynn_node_invalid(node, error,
                                 "align_corners and half_pixel_centers are both set, expected at "
                                 "most one");
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_RESIZE_SIZE, PYNN_INDICES, error));
    if (pynn_resize_mode_of(node) != PYNN_RESIZE_REAL) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_RESIZE_INPUT, PYNN_REALS, error));
    return pynn_reals_check(node, error);
}

static int32_t nearest_inside(int64_t index, int32_t size)
{
    return (int32_t)pynn_clamp(index, 0, size - 1);
}

pynn_resize_tap pynn_resize_tap_of(const pynn_node *node, int32_t input, int32_t output,
                                   int32_t index)
{
    const pynn_resize *d = node->descriptor;
    int32_t ends = d->align_corners && output > 1;
    int64_t from = input - ends;
    int64_t to = output - ends;
    if (pynn_resize_mode_of(node) == PYNN_RESIZE_FIXED) {
        int64_t scale = (1024 * from + to / 2) / to;
        int64_t at = index * scale + (d->half_pixel_centers ? scale / 2 - 512 : 0);
        pynn_resize_tap tap = {nearest_inside(at / 1024, input),
                               nearest_inside((at + 1023) / 1024, input)};
        tap.fixed = tap.low == tap.high ? 0 : (int32_t)(at % 1024);
        return tap;
    }
    float offset = d->half_pixel_centers ? 0.5F : 0;
    float at = ((float)index + offset) * ((float)from / (float)to);
    if (d->method == PYNN_RESIZE_NEAREST) {
        int32_t source = nearest_inside((int64_t)(d->align_corners ? roundf(at) : at), input);
        return (pynn_resize_tap){source, source};
    }
    at -= offset;
    int32_t low = nearest_inside((int64_t)floorf(at), input);
    return (pynn_resize_tap){low, nearest_inside((int64_t)ceilf(at), input), at - (float)low};
}

static double between(double low, double high, const pynn_resize_tap *tap)
{
    return tap->low == tap->high ? low : low * (1.0 - tap->fraction) + high * tap->fraction;
}

/* Writes output element `index` from the four input elements around it. */
static void sample(const pynn_node *node, pynn_resize_mode mode, const int32_t corners[4],
                   const pynn_resize_tap *row, const pynn_resize_tap *column, int32_t index)
{
    const pynn_tensor *input = node->inputs[PYNN_RESIZE_INPUT];
    const pynn_tensor *output = node->outputs[0];
    if (mode == PYNN_RESIZE_COPY) {
        size_t size = pynn_dtype_size(input->dtype);
        memcpy((char *)output->data + index * size, (char *)input->data + corners[0] * size, size);
        return;
    }
    if (mode == PYNN_RESIZE_REAL) {
        double top =
            between(pynn_load_real(input, corners[0]), pynn_load_real(input, corners[1]), column);
        double bottom =
            between(pynn_load_real(input, corners[2]), pynn_load_real(input, corners[3]), column);
        pynn_store_real(output, index, between(top, bottom, row));
        return;
    }
    int64_t stored[4];
    float floats[4];
    for (int32_t i = 0; i < 4; i++) {
        stored[i] = pynn_load_integer(input, corners[i]);
        floats[i] = (float)stored[i];
    }
    pynn_store_integer(
        output, index,
        mode == PYNN_RESIZE_FIXED
            ? pynn_resize_blend_fixed(stored, row->fixed, column->fixed)
            : (int64_t)(pynn_resize_blend(floats, row->fraction, column->fraction) + 0.5F));
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_resize *d = node->descriptor;
    pynn_image in = pynn_image_of(&node->inputs[PYNN_RESIZE_INPUT]->shape, d->layout);
    pynn_image out = pynn_image_of(&node->outputs[0]->shape, d->layout);
    pynn_resize_mode mode = pynn_resize_mode_of(node);
    for (int32_t line = 0; line < out.batch * out.height; line++) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t n = line / out.height;
        int32_t y = line % out.height;
        pynn_resize_tap row = pynn_resize_tap_of(node, in.height, out.height, y);
        for (int32_t x = 0; x < out.width; x++) {
            pynn_resize_tap column = pynn_resize_tap_of(node, in.width, out.width, x);
            for (int32_t c = 0; c < out.channels; c++) {
                int32_t corners[] = {
                    pynn_image_index(&in, n, row.low, column.low, c),
                    pynn_image_index(&in, n, row.low, column.high, c),
                    pynn_image_index(&in, n, row.high, column.low, c),
                    pynn_image_index(&in, n, row.high, column.high, c),
                };
                sample(node, mode, corners, &row, &column, pynn_image_index(&out, n, y, x, c));
            }
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_resize = {
    .name = "Resize",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_resize),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.layout = PYNN_MEMBER(pynn_resize, layout),
               .needs_channels_last = true,
               .widens = true},
};
