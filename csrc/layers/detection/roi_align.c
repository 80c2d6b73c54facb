/* RoiAlign divides each region into bins, and pools a grid of bilinear samples within each bin. As
 * in ONNX, the maximum is taken over the four weighted terms of the samples, not over their sums.
 */
#include "layers/detection/roi_align.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/common/values.h"

#include <math.h>

/* Along one side of a bin, so that a huge region cannot take for ever. */
enum { MOST_POINTS = 4096 };

static const char *const kind_names[] = {"average", "max", "max_pixel", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_roi_align, size, SPATIAL, .axes = 2),
    PYNN_FIELD(pynn_roi_align, kind, CHOICE, .choices = kind_names),
    PYNN_FIELD(pynn_roi_align, scale, FLOAT),
    PYNN_FIELD(pynn_roi_align, sampling_ratio, INT),
    PYNN_FIELD(pynn_roi_align, half_pixel_centers, BOOL),
    {0},
};

static const pynn_roi_align defaults = {.size = {1, 1}, .scale = 1, .half_pixel_centers = true};

static const pynn_input inputs[] = {{"input"}, {"regions"}, {"samples"}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_roi_align *d = node->descriptor;
    PYNN_TRY(pynn_expect_rank(node, PYNN_ROI_INPUT, 4, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_ROI_REGIONS, (pynn_shape){2, {PYNN_UNKNOWN, 4}}, error));
    if (d->size[0] < 1 || d->size[1] < 1) {
        return pynn_node_invalid(node, error, "the size is (%d, %d), expected a positive one",
                                 d->size[0], d->size[1]);
    }
    outputs[0] =
        (pynn_shape){4,
                     {node->inputs[PYNN_ROI_REGIONS]->shape.dims[0],
                      node->inputs[PYNN_ROI_INPUT]->shape.dims[1], d->size[0], d->size[1]}};
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_roi_align *d = node->descriptor;
    if (d->sampling_ratio < 0 || d->sampling_ratio > MOST_POINTS) {
        return pynn_node_invalid(node, error, "sampling_ratio is %d, expected 0 to %d",
                                 d->sampling_ratio, MOST_POINTS);
    }
    if (d->kind == PYNN_ROI_MAX_PIXEL && (d->sampling_ratio != 0 || d->half_pixel_centers)) {
        return pynn_node_invalid(node, error,
                                 "max_pixel takes neither sampling_ratio nor half_pixel_centers");
    }
    if (pynn_shape_product(&node->inputs[PYNN_ROI_INPUT]->shape, 2, 4) == 0) {
        return pynn_node_invalid(node, error, "the input has no pixel to sample");
    }
    int32_t regions = node->inputs[PYNN_ROI_REGIONS]->shape.dims[0];
    PYNN_TRY(pynn_expect_shape(node, PYNN_ROI_SAMPLES, (pynn_shape){1, {regions}}, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ROI_REGIONS, PYNN_FLOATS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ROI_SAMPLES, PYNN_INDICES, error));
    return pynn_check_same_dtype(node, error);
}

pynn_status pynn_roi_side_of(const pynn_node *node, int32_t region, int32_t axis, pynn_roi_side *s,
                             pynn_error *error)
{
    const pynn_roi_align *d = node->descriptor;
    const pynn_tensor *regions = node->inputs[PYNN_ROI_REGIONS];
    float offset = d->half_pixel_centers ? 0.5F : 0;
    float start = (float)pynn_load_real(regions, 4 * region + 1 - axis) * d->scale - offset;
    float end = (float)pynn_load_real(regions, 4 * region + 3 - axis) * d->scale - offset;
    if (d->kind == PYNN_ROI_MAX_PIXEL) {
        start = roundf(start);
        end = roundf(end) + 1;
    }
    float bin =
        (d->half_pixel_centers ? end - start : fmaxf(end - start, 1)) / (float)d->size[axis];
    float points = d->sampling_ratio > 0 ? (float)d->sampling_ratio : fmaxf(ceilf(bin), 0);
    if (points > MOST_POINTS) {
        return pynn_node_bad_value(node, error,
                                   "region %d has bins of %g pixels, expected at most %d", region,
                                   bin, MOST_POINTS);
    }
    *s = (pynn_roi_side){start, bin, (int32_t)points,
                         node->inputs[PYNN_ROI_INPUT]->shape.dims[2 + axis]};
    return PYNN_OK;
}

void pynn_roi_taps(const pynn_roi_side *s, int32_t bin, int32_t point, pynn_tap taps[2])
{
    float at = s->start + (float)bin * s->bin + ((float)point + 0.5F) * s->bin / (float)s->points;
    float weight = at >= -1 && at <= (float)s->size ? 1 : 0;
    double inside = fmin(fmax(at, 0), s->size - 1);
    int32_t low = (int32_t)inside;
    float fraction = (float)(inside - low);
    taps[0] = (pynn_tap){low, weight * (1 - fraction)};
    taps[1] = (pynn_tap){(int32_t)pynn_min(low + 1, s->size - 1), weight * fraction};
}

/* Pools one bin of every channel into `pooled`. */
static pynn_status pool_bin(const pynn_node *node, const float *image, const pynn_roi_side sides[2],
                            const int32_t bin[2], float *pooled, pynn_context *context,
                            pynn_error *error)
{
    bool average = ((const pynn_roi_align *)node->descriptor)->kind == PYNN_ROI_AVERAGE;
    int32_t channels = node->outputs[0]->shape.dims[1];
    int32_t plane = sides[0].size * sides[1].size;
    int32_t points = sides[0].points * sides[1].points;
    for (int32_t c = 0; c < channels; c++) {
        pooled[c] = average || points == 0 ? 0 : -INFINITY;
    }
    for (int32_t p = 0; p < points; p++) {
        PYNN_TRY(pynn_poll_at(context, p, error));
        pynn_tap rows[2];
        pynn_tap columns[2];
        pynn_roi_taps(&sides[0], bin[0], p / sides[1].points, rows);
        pynn_roi_taps(&sides[1], bin[1], p % sides[1].points, columns);
        for (int32_t corner = 0; corner < 4; corner++) {
            const float *from =
                image + rows[corner / 2].index * sides[1].size + columns[corner % 2].index;
            float weight = rows[corner / 2].weight * columns[corner % 2].weight /
                           (average ? (float)points : 1);
            for (int32_t c = 0; c < channels; c++) {
                float term = weight * from[c * plane];
                pooled[c] = average ? pooled[c] + term : fmaxf(pooled[c], term);
            }
        }
    }
    return PYNN_OK;
}

/* The same from the pixels themselves. A bin outside the input gives 0. */
static pynn_status pool_pixels(const pynn_node *node, const float *image,
                               const pynn_roi_side sides[2], const int32_t bin[2], float *pooled,
                               pynn_context *context, pynn_error *error)
{
    int32_t first[2];
    int32_t end[2];
    for (int32_t axis = 0; axis < 2; axis++) {
        const pynn_roi_side *s = &sides[axis];
        float from = s->start + floorf((float)bin[axis] * s->bin);
        float to = s->start + ceilf((float)(bin[axis] + 1) * s->bin);
        first[axis] = (int32_t)fmin(fmax(from, 0), s->size);
        end[axis] = (int32_t)fmin(fmax(to, 0), s->size);
    }
    for (int32_t c = 0; c < node->outputs[0]->shape.dims[1]; c++) {
        PYNN_TRY(pynn_poll_at(context, c, error));
        pooled[c] = first[0] < end[0] && first[1] < end[1] ? -INFINITY : 0;
        for (int32_t y = first[0]; y < end[0]; y++) {
            for (int32_t x = first[1]; x < end[1]; x++) {
                pooled[c] = fmaxf(pooled[c], image[(c * sides[0].size + y) * sides[1].size + x]);
            }
        }
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_ROI_INPUT]->shape;
    const int32_t *output = node->outputs[0]->shape.dims;
    const float *images;
    PYNN_TRY(pynn_reals_view(node->inputs[PYNN_ROI_INPUT], context->scratch, &images, error));
    float *pooled = pynn_scratch(context, output[1], sizeof *pooled, error);
    PYNN_TRY_POINTER(pooled, error);
    bool pixels = ((const pynn_roi_align *)node->descriptor)->kind == PYNN_ROI_MAX_PIXEL;
    int32_t bins = output[2] * output[3];
    for (int32_t r = 0; r < output[0]; r++) {
        int64_t sample = pynn_load_integer(node->inputs[PYNN_ROI_SAMPLES], r);
        if (sample < 0 || sample >= input->dims[0]) {
            return pynn_node_bad_value(node, error, "region %d is of sample %lld, but there are %d",
                                       r, (long long)sample, input->dims[0]);
        }
        pynn_roi_side sides[2] = {0};
        PYNN_TRY(pynn_roi_side_of(node, r, 0, &sides[0], error));
        PYNN_TRY(pynn_roi_side_of(node, r, 1, &sides[1], error));
        const float *image = images + sample * pynn_shape_product(input, 1, 4);
        for (int32_t b = 0; b < bins; b++) {
            PYNN_TRY((pixels ? pool_pixels : pool_bin)(node, image, sides,
                                                       (int32_t[]){b / output[3], b % output[3]},
                                                       pooled, context, error));
            for (int32_t c = 0; c < output[1]; c++) {
                pynn_store_real(node->outputs[0], (r * output[1] + c) * bins + b, pooled[c]);
            }
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_roi_align = {
    .name = "RoiAlign",
    .dtypes = PYNN_FLOATS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_roi_align),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.quadratic = true},
};
