/* Four ways to normalize, all in real arithmetic but for TFLite's 8-bit L2Normalization. */
#include "layers/normalization/normalization.h"

#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/lines.h"
#include "layers/common/poll.h"
#include "layers/common/reals.h"
#include "layers/common/values.h"
#include "layers/common/volume.h"
#include "tensor/elements.h"

#include <math.h>

static double square_at(const pynn_tensor *tensor, int32_t index)
{
    double value = pynn_load_real(tensor, index);
    return value * value;
}

/* ---- BatchNormalization: (x - mean) / sqrt(variance + epsilon) * gamma + beta ---- */

static const pynn_field batch_fields[] = {
    PYNN_FIELD(pynn_batch_normalization, epsilon, FLOAT),
    PYNN_FIELD(pynn_batch_normalization, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

static const pynn_input batch_inputs[] = {
    {"input"},
    {"mean", PYNN_REQUIRED_TO_RUN},
    {"variance", PYNN_REQUIRED_TO_RUN},
    {"beta", PYNN_REQUIRED_TO_RUN},
    {"gamma", PYNN_REQUIRED_TO_RUN},
    {0},
};

static int32_t batch_channel_axis(const pynn_node *node)
{
    const pynn_batch_normalization *d = node->descriptor;
    return d->layout == PYNN_NHWC ? node->inputs[0]->shape.rank - 1 : 1;
}

static pynn_status check_batch(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, batch_channel_axis(node), shape->rank, &axis, error));
    for (int32_t i = PYNN_BATCH_NORMALIZATION_MEAN; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_dtype(node, i, PYNN_REALS, error));
        PYNN_TRY(pynn_expect_elements(node, i, shape->dims[axis], error));
    }
    return pynn_reals_check(node, error);
}

static pynn_status run_batch(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_batch_normalization *d = node->descriptor;
    const pynn_tensor *const *in = node->inputs;
    int32_t axis = batch_channel_axis(node);
    int32_t inner = pynn_shape_product(&in[0]->shape, axis + 1, in[0]->shape.rank);
    int32_t count = pynn_elements(in[0]);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int32_t c = i / inner % in[0]->shape.dims[axis];
        double centred =
            pynn_load_real(in[0], i) - pynn_load_real(in[PYNN_BATCH_NORMALIZATION_MEAN], c);
        double deviation =
            sqrt(pynn_load_real(in[PYNN_BATCH_NORMALIZATION_VARIANCE], c) + d->epsilon);
        double gamma = pynn_load_real(in[PYNN_BATCH_NORMALIZATION_GAMMA], c);
        double beta = pynn_load_real(in[PYNN_BATCH_NORMALIZATION_BETA], c);
        pynn_store_real(node->outputs[0], i, centred / deviation * gamma + beta);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_batch_normalization = {
    .name = "BatchNormalization",
    .dtypes = PYNN_REALS,
    .fields = batch_fields,
    .defaults = &(const pynn_batch_normalization){.epsilon = 1e-4F},
    .descriptor_size = sizeof(pynn_batch_normalization),
    .inputs = batch_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_batch,
    .run = run_batch,
    .traits = {.layout = PYNN_MEMBER(pynn_batch_normalization, layout), .widens = true},
};

/* ---- InstanceNormalization: the same, with the statistics of each channel of each image ---- */

static const pynn_field instance_fields[] = {
    PYNN_FIELD(pynn_instance_normalization, gamma, FLOAT),
    PYNN_FIELD(pynn_instance_normalization, beta, FLOAT),
    PYNN_FIELD(pynn_instance_normalization, epsilon, FLOAT),
    PYNN_FIELD(pynn_instance_normalization, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

static pynn_status check_image(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_rank(node, 0, 4, error));
    return pynn_reals_check(node, error);
}

static pynn_status run_instance(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_instance_normalization *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    pynn_image image = pynn_image_of(&input->shape, d->layout);
    int32_t pixels = image.height * image.width;
    int32_t step = d->layout == PYNN_NHWC ? image.channels : 1;
    for (int32_t plane = 0; plane < image.batch * image.channels; plane++) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t first =
            pynn_image_index(&image, plane / image.channels, 0, 0, plane % image.channels);
        double sum = 0;
        for (int32_t i = 0; i < pixels; i++) {
            sum += pynn_load_real(input, first + i * step);
        }
        double mean = sum / pixels;
        double squares = 0;
        for (int32_t i = 0; i < pixels; i++) {
            double centred = pynn_load_real(input, first + i * step) - mean;
            squares += centred * centred;
        }
        double factor = d->gamma / sqrt(squares / pixels + d->epsilon);
        for (int32_t i = 0; i < pixels; i++) {
            double centred = pynn_load_real(input, first + i * step) - mean;
            pynn_store_real(node->outputs[0], first + i * step, centred * factor + d->beta);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_instance_normalization = {
    .name = "InstanceNormalization",
    .dtypes = PYNN_REALS,
    .fields = instance_fields,
    .defaults = &(const pynn_instance_normalization){.gamma = 1, .epsilon = 1e-12F},
    .descriptor_size = sizeof(pynn_instance_normalization),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_image,
    .run = run_instance,
    .traits = {.layout = PYNN_MEMBER(pynn_instance_normalization, layout),
               .needs_channels_last = true},
};

/* ---- L2Normalization: each vector of channels over its length ---- */

static const char *const bound_names[] = {"squares", "norm", NULL};

static const pynn_field l2_fields[] = {
    PYNN_FIELD(pynn_l2_normalization, epsilon, FLOAT),
    PYNN_FIELD(pynn_l2_normalization, bound, CHOICE, .choices = bound_names),
    PYNN_FIELD(pynn_l2_normalization, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

/* TFLite's 8-bit kernels know one output encoding, that of [-1, 1). */
static bool l2_is_fixed_point(const pynn_node *node)
{
    const pynn_l2_normalization *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    return d->bound == PYNN_L2_BOUND_NORM && pynn_dtype_in(output->dtype, PYNN_8_BIT) &&
           node->inputs[0]->dtype == output->dtype && pynn_scale(output, 0) == 0x1p-7F &&
           pynn_zero_point(output, 0) == (output->dtype == PYNN_UINT8 ? 128 : 0);
}

static void l2_fixed_point(const pynn_node *node, const pynn_lines *lines, int32_t line)
{
    const pynn_tensor *input = node->inputs[0];
    int64_t squares = 0;
    for (int32_t i = 0; i < lines->length; i++) {
        int64_t value = pynn_load_centred(input, pynn_line_at(lines, line, i));
        squares += value * value;
    }
    /* The output's factor of 128 goes into the value for uint8, and the multiplier for int8. */
    pynn_multiplier inverse = pynn_fixed_inverse_sqrt((int32_t)pynn_min(squares, INT32_MAX));
    int32_t factor = input->dtype == PYNN_UINT8 ? 128 : 1;
    inverse.shift += input->dtype == PYNN_UINT8 ? 0 : 7;
    for (int32_t i = 0; i < lines->length; i++) {
        int32_t index = pynn_line_at(lines, line, i);
        int32_t value = (int32_t)pynn_load_centred(input, index) * factor;
        pynn_store_centred(node->outputs[0], index, pynn_rescale(value, inverse));
    }
}

static void l2_real(const pynn_node *node, const pynn_lines *lines, int32_t line)
{
    const pynn_l2_normalization *d = node->descriptor;
    double squares = 0;
    for (int32_t i = 0; i < lines->length; i++) {
        squares += square_at(node->inputs[0], pynn_line_at(lines, line, i));
    }
    double least = pynn_l2_least_sum(d);
    double norm = sqrt(squares < least ? least : squares);
    for (int32_t i = 0; i < lines->length; i++) {
        int32_t index = pynn_line_at(lines, line, i);
        pynn_store_real(node->outputs[0], index, pynn_load_real(node->inputs[0], index) / norm);
    }
}

static pynn_status run_l2(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_l2_normalization *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis = d->layout == PYNN_NHWC ? shape->rank - 1 : (int32_t)pynn_min(shape->rank - 3, 1);
    pynn_lines lines =
        axis >= 0 ? pynn_lines_of(shape, axis) : (pynn_lines){pynn_elements(node->inputs[0]), 1, 1};
    for (int32_t line = 0; line < lines.count; line++) {
        PYNN_TRY(pynn_poll_at(context, line, error));
        if (l2_is_fixed_point(node)) {
            l2_fixed_point(node, &lines, line);
        } else {
            l2_real(node, &lines, line);
        }
    }
    return PYNN_OK;
}

/* Below rank 4, NCHW does not put the channels on axis 1. */
static void adjust_l2_traits(const pynn_node *node, pynn_traits *traits)
{
    traits->layout = node->inputs[0]->shape.rank >= 4 ? traits->layout : 0;
}

const pynn_layer_type pynn_type_l2_normalization = {
    .name = "L2Normalization",
    .dtypes = PYNN_REALS,
    .fields = l2_fields,
    .defaults = &(const pynn_l2_normalization){.epsilon = 1e-12F},
    .descriptor_size = sizeof(pynn_l2_normalization),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = pynn_reals_check,
    .run = run_l2,
    .traits = {.layout = PYNN_MEMBER(pynn_l2_normalization, layout)},
    .adjust_traits = adjust_l2_traits,
};

/* ---- Normalization: local response, across channels or within a square of one channel ---- */

static const char *const channels_names[] = {"across", "within", NULL};
static const char *const method_names[] = {"local_brightness", "local_contrast", NULL};

static const pynn_field local_fields[] = {
    PYNN_FIELD(pynn_normalization, size, INT),
    PYNN_FIELD(pynn_normalization, alpha, FLOAT),
    PYNN_FIELD(pynn_normalization, beta, FLOAT),
    PYNN_FIELD(pynn_normalization, k, FLOAT),
    PYNN_FIELD(pynn_normalization, channels, CHOICE, .choices = channels_names),
    PYNN_FIELD(pynn_normalization, method, CHOICE, .choices = method_names),
    PYNN_FIELD(pynn_normalization, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

static pynn_status check_local(const pynn_node *node, pynn_error *error)
{
    const pynn_normalization *d = node->descriptor;
    if (d->method == PYNN_LOCAL_CONTRAST) {
        return pynn_node_unsupported(
            node, error,
            "local contrast has no definition to run by, in Arm NN either; "
            "expected 'local_brightness'");
    }
    if (d->size < 0) {
        return pynn_node_invalid(node, error, "the size is %d, expected at least 0", d->size);
    }
    return check_image(node, error);
}

/* The indices below `size` that lie within `radius` of `centre`, both ends included. */
static pynn_range around(int64_t centre, int32_t radius, int32_t size)
{
    return (pynn_range){pynn_max(centre - radius, 0), pynn_min(centre + radius, size - 1)};
}

static double local_squares(const pynn_node *node, const pynn_volume *image, pynn_voxel centre)
{
    const pynn_normalization *d = node->descriptor;
    int32_t across = d->channels == PYNN_NORMALIZE_ACROSS ? d->size / 2 : 0;
    int32_t within = d->size / 2 - across;
    pynn_range channels = around(centre.channel, across, image->channels);
    pynn_range rows = around(centre.at[PYNN_ROWS], within, image->size[PYNN_ROWS]);
    pynn_range columns = around(centre.at[PYNN_COLUMNS], within, image->size[PYNN_COLUMNS]);
    double squares = 0;
    for (int32_t y = (int32_t)rows.low; y <= rows.high; y++) {
        for (int32_t x = (int32_t)columns.low; x <= columns.high; x++) {
            for (int32_t c = (int32_t)channels.low; c <= channels.high; c++) {
                pynn_voxel neighbour = {centre.sample, {0, y, x}, c};
                squares += square_at(node->inputs[0], pynn_volume_index(image, &neighbour));
            }
        }
    }
    return squares;
}

static pynn_status run_local(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_normalization *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    pynn_volume image = pynn_volume_of(&input->shape, 2, d->layout);
    int32_t count = pynn_elements(input);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        double squares = local_squares(node, &image, pynn_volume_voxel(&image, i));
        double factor = pynn_pow(d->k + d->alpha * squares, -d->beta);
        pynn_store_real(node->outputs[0], i, pynn_load_real(input, i) * factor);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_normalization = {
    .name = "Normalization",
    .dtypes = PYNN_REALS,
    .fields = local_fields,
    .defaults = &(const pynn_normalization){.size = 5, .alpha = 1, .beta = 0.5F, .k = 1},
    .descriptor_size = sizeof(pynn_normalization),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_local,
    .run = run_local,
    .traits = {.layout = PYNN_MEMBER(pynn_normalization, layout),
               .needs_channels_last = true,
               .quadratic = true},
};
