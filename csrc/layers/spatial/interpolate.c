#include "layers/spatial/interpolate.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"

#include <math.h>
#include <string.h>

const char *const pynn_coordinate_rule_names[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL,
};
const char *const pynn_nearest_rule_names[] = {
    "round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple", NULL};
const char *const pynn_aspect_rule_names[] = {"stretch", "not_larger", "not_smaller", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_interpolate, sizes, INTS),
    PYNN_FIELD(pynn_interpolate, axes, INTS),
    PYNN_FIELD(pynn_interpolate, method, CHOICE, .choices = pynn_sampling_names),
    PYNN_FIELD(pynn_interpolate, coordinates, CHOICE, .choices = pynn_coordinate_rule_names),
    PYNN_FIELD(pynn_interpolate, nearest, CHOICE, .choices = pynn_nearest_rule_names),
    PYNN_FIELD(pynn_interpolate, aspect_ratio, CHOICE, .choices = pynn_aspect_rule_names),
    PYNN_FIELD(pynn_interpolate, cubic_coefficient, FLOAT),
    PYNN_FIELD(pynn_interpolate, antialias, BOOL),
    PYNN_FIELD(pynn_interpolate, exclude_outside, BOOL),
    PYNN_FIELD(pynn_interpolate, outside_value, FLOAT),
    {0},
};

static const pynn_input inputs[] = {
    {"input"}, {"sizes", PYNN_OPTIONAL}, {"scales", PYNN_OPTIONAL}, {"region", PYNN_OPTIONAL}, {0},
};

/* One of the layer's axes. Scales and positions are float32, as in ONNX Runtime, which decides the
 * nearest element where there is almost a tie. */
typedef struct {
    int32_t axis;
    int32_t input;
    int32_t output;
    float scale;
} resized_axis;

typedef struct {
    int32_t count;
    resized_axis axes[PYNN_MAX_RANK];
} geometry;

static pynn_status list_axes(const pynn_node *node, geometry *g, pynn_error *error)
{
    const pynn_interpolate *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[PYNN_INTERPOLATE_INPUT]->shape;
    g->count = d->axes.count > 0 ? d->axes.count : shape->rank;
    uint32_t seen = 0;
    for (int32_t i = 0; i < g->count; i++) {
        int32_t axis = i;
        if (d->axes.count > 0) {
            PYNN_TRY(pynn_resolve_axis(node, d->axes.values[i], shape->rank, &axis, error));
        }
        if ((seen >> axis & 1) != 0) {
            return pynn_node_invalid(node, error, "axis %d is listed twice", axis);
        }
        seen |= 1U << axis;
        g->axes[i] = (resized_axis){axis, shape->dims[axis], PYNN_UNKNOWN};
    }
    return PYNN_OK;
}

static pynn_status apply_scale(const pynn_node *node, float scale, float offset, resized_axis *a,
                               pynn_error *error)
{
    if (!(scale > 0 && scale <= (float)INT32_MAX)) {
        return pynn_node_invalid(node, error, "a scale is %g, expected a positive one", scale);
    }
    a->scale = scale;
    if (a->input == PYNN_UNKNOWN || scale == 1) {
        a->output = a->input;
        return PYNN_OK;
    }
    return pynn_narrow_size(node, (int64_t)(scale * (float)a->input + offset), &a->output, error);
}

static pynn_status apply_sizes(const pynn_node *node, geometry *g, pynn_error *error)
{
    const pynn_interpolate *d = node->descriptor;
    pynn_parameter sizes;
    PYNN_TRY(pynn_read_list(node, PYNN_INTERPOLATE_SIZES, d->sizes, g->count, &sizes, error));
    bool shared = d->aspect_ratio != PYNN_STRETCH;
    for (int32_t i = 0; shared && i < g->count; i++) {
        sizes.known &= g->axes[i].input != PYNN_UNKNOWN;
    }
    float common = NAN;
    for (int32_t i = 0; sizes.known && i < g->count; i++) {
        resized_axis *a = &g->axes[i];
        PYNN_TRY(pynn_narrow_size(node, sizes.values[i], &a->output, error));
        a->scale = a->input > 0 ? (float)a->output / (float)a->input : 1;
        common = (d->aspect_ratio == PYNN_NOT_LARGER ? fminf : fmaxf)(common, a->scale);
    }
    for (int32_t i = 0; sizes.known && shared && i < g->count; i++) {
        PYNN_TRY(apply_scale(node, common, 0.5F, &g->axes[i], error));
    }
    return PYNN_OK;
}

static pynn_status measure(const pynn_node *node, geometry *g, pynn_error *error)
{
    const pynn_interpolate *d = node->descriptor;
    const pynn_tensor *scales = node->inputs[PYNN_INTERPOLATE_SCALES];
    PYNN_TRY(list_axes(node, g, error));
    if (scales == NULL) {
        return apply_sizes(node, g, error);
    }
    if (d->sizes.count > 0 || node->inputs[PYNN_INTERPOLATE_SIZES] != NULL) {
        return pynn_node_invalid(node, error, "it has both sizes and scales, expected one");
    }
    PYNN_TRY(pynn_expect_elements(node, PYNN_INTERPOLATE_SCALES, g->count, error));
    for (int32_t i = 0; scales->data != NULL && i < g->count; i++) {
        PYNN_TRY(apply_scale(node, (float)pynn_load_real(scales, i), 0, &g->axes[i], error));
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    geometry g;
    PYNN_TRY(measure(node, &g, error));
    outputs[0] = node->inputs[PYNN_INTERPOLATE_INPUT]->shape;
    for (int32_t i = 0; i < g.count; i++) {
        outputs[0].dims[g.axes[i].axis] = g.axes[i].output;
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_interpolate *d = node->descriptor;
    geometry g;
    PYNN_TRY(measure(node, &g, error));
    for (int32_t i = 0; i < g.count; i++) {
        if (g.axes[i].input == 0 && g.axes[i].output > 0) {
            return pynn_node_invalid(node, error, "axis %d is empty, so there is nothing to sample",
                                     g.axes[i].axis);
        }
    }
    if ((d->coordinates == PYNN_CROP_AND_RESIZE) !=
        (node->inputs[PYNN_INTERPOLATE_REGION] != NULL)) {
        return pynn_node_invalid(node, error,
                                 "a region goes with tf_crop_and_resize, and only with it");
    }
    PYNN_TRY(pynn_expect_elements(node, PYNN_INTERPOLATE_REGION, 2 * g.count, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_INTERPOLATE_SIZES, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_INTERPOLATE_SCALES, PYNN_ANY_FLOAT, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_INTERPOLATE_REGION, PYNN_ANY_FLOAT, error));
    return pynn_check_arithmetic(node, error);
}

/* Where an output lies in the input; NaN if a region puts it outside. */
static float position_of(const pynn_node *node, const geometry *g, int32_t number, int32_t output)
{
    const pynn_interpolate *d = node->descriptor;
    const resized_axis *a = &g->axes[number];
    float i = (float)output;
    float last = (float)a->input - 1;
    float steps = (float)a->output - 1;
    float centre = (i + 0.5F) / a->scale;
    switch (d->coordinates) {
    case PYNN_HALF_PIXEL:
        return centre - 0.5F;
    case PYNN_HALF_PIXEL_SYMMETRIC: { /* ONNX Runtime sums this one in float64 */
        float offset = (last + 1) / 2 * (1 - (steps + 1) / (a->scale * (last + 1)));
        return (float)(offset + (i + 0.5) / a->scale - 0.5);
    }
    case PYNN_PYTORCH_HALF_PIXEL:
        return steps > 0 ? centre - 0.5F : 0;
    case PYNN_ALIGN_CORNERS:
        return steps > 0 ? i * last / steps : 0;
    case PYNN_ASYMMETRIC:
        return i / a->scale;
    case PYNN_TF_HALF_PIXEL:
        return centre;
    default:
        break;
    }
    const pynn_tensor *region = node->inputs[PYNN_INTERPOLATE_REGION];
    float start = (float)pynn_load_real(region, number);
    float end = (float)pynn_load_real(region, g->count + number);
    float at =
        steps > 0 ? start * last + i * (end - start) * last / steps : (start + end) * last / 2;
    return at >= 0 && at <= last ? at : NAN;
}

static int64_t nearest_to(pynn_nearest_rule rule, double at, float scale)
{
    rule = rule == PYNN_NEAREST_SIMPLE && scale >= 1 ? PYNN_NEAREST_FLOOR : rule;
    return (int64_t)(rule == PYNN_ROUND_PREFER_FLOOR  ? ceil(at - 0.5)
                     : rule == PYNN_ROUND_PREFER_CEIL ? floor(at + 0.5)
                     : rule == PYNN_NEAREST_FLOOR     ? floor(at)
                                                      : ceil(at));
}

/* The filter is compressed by `shrink`, which is at most 1. */
static void filter_taps(const pynn_interpolate *d, double at, double shrink, int32_t size,
                        pynn_tap *taps, int32_t count)
{
    int64_t first = (int64_t)floor(at) - count / 2 + 1;
    double total = 0;
    for (int32_t t = 0; t < count; t++) {
        int64_t index = first + t;
        bool counts = !d->exclude_outside || (index >= 0 && index < size);
        double distance = ((double)index - at) * shrink;
        double weight = counts ? pynn_filter_weight(d->method, distance, d->cubic_coefficient) : 0;
        taps[t] = (pynn_tap){(int32_t)pynn_clamp(index, 0, size - 1), (float)weight};
        total += weight;
    }
    for (int32_t t = 0; total != 0 && t < count; t++) {
        taps[t].weight = (float)(taps[t].weight / total);
    }
}

static pynn_status tabulate(const pynn_node *node, const geometry *g, int32_t number,
                            pynn_region *region, pynn_axis_taps *table, pynn_error *error)
{
    const pynn_interpolate *d = node->descriptor;
    const resized_axis *a = &g->axes[number];
    bool nearest = d->method == PYNN_SAMPLE_NEAREST;
    double shrink = d->antialias ? fmin(a->scale, 1) : 1;
    int64_t count = nearest ? 1 : 2 * (int64_t)ceil(pynn_filter_radius(d->method) / shrink);
    PYNN_TRY(pynn_narrow_size(node, count, &table->count, error));
    pynn_tap *taps =
        pynn_region_alloc(region, a->output, pynn_size_multiply(count, sizeof *taps), error);
    PYNN_TRY_POINTER(taps, error);
    table->taps = taps;
    for (int32_t i = 0; i < a->output; i++, taps += count) {
        float at = position_of(node, g, number, i);
        if (isnan(at)) {
            taps->index = -1;
        } else if (nearest) {
            *taps = (pynn_tap){
                (int32_t)pynn_clamp(nearest_to(d->nearest, at, a->scale), 0, a->input - 1), 1};
        } else {
            filter_taps(d, at, shrink, a->input, taps, table->count);
        }
    }
    return PYNN_OK;
}

static bool stays(const pynn_node *node, const geometry *g, int32_t number)
{
    const pynn_tensor *region = node->inputs[PYNN_INTERPOLATE_REGION];
    bool whole = region == NULL || (pynn_load_real(region, number) == 0 &&
                                    pynn_load_real(region, g->count + number) == 1);
    return whole && g->axes[number].scale == 1 && g->axes[number].input == g->axes[number].output;
}

pynn_status pynn_interpolation_taps(const pynn_node *node, pynn_region *region,
                                    pynn_axis_taps axes[PYNN_MAX_RANK], pynn_error *error)
{
    geometry g;
    PYNN_TRY(measure(node, &g, error));
    for (int32_t axis = 0; axis < PYNN_MAX_RANK; axis++) {
        axes[axis] = (pynn_axis_taps){.count = 1};
    }
    for (int32_t i = 0; i < g.count; i++) {
        if (!stays(node, &g, i)) {
            PYNN_TRY(tabulate(node, &g, i, region, &axes[g.axes[i].axis], error));
        }
    }
    return PYNN_OK;
}

/* Writes one output: the sum over every choice of one tap on each axis. */
static void sample(const pynn_node *node, const pynn_axis_taps *axes, const int32_t *at,
                   int32_t index)
{
    const pynn_interpolate *d = node->descriptor;
    const pynn_tensor *input = node->inputs[PYNN_INTERPOLATE_INPUT];
    const pynn_tensor *output = node->outputs[0];
    pynn_shape choices = {input->shape.rank};
    int64_t terms = 1;
    for (int32_t axis = 0; axis < choices.rank; axis++) {
        choices.dims[axis] = axes[axis].count;
        terms = pynn_min(terms * axes[axis].count, INT32_MAX);
    }
    double sum = 0;
    for (int32_t choice[PYNN_MAX_RANK] = {0}; terms-- > 0; pynn_index_advance(choice, &choices)) {
        size_t source = 0;
        double weight = 1;
        for (int32_t axis = 0; axis < choices.rank; axis++) {
            const pynn_axis_taps *a = &axes[axis];
            pynn_tap tap = a->taps != NULL ? a->taps[(size_t)at[axis] * a->count + choice[axis]]
                                           : (pynn_tap){at[axis], 1};
            if (tap.index < 0) {
                pynn_store_real(output, index, d->outside_value);
                return;
            }
            source = source * input->shape.dims[axis] + tap.index;
            weight *= tap.weight;
        }
        if (d->method == PYNN_SAMPLE_NEAREST && pynn_same_encoding(input, output)) {
            size_t size = pynn_dtype_size(input->dtype);
            memcpy((char *)output->data + index * size, (char *)input->data + source * size, size);
            return;
        }
        sum += weight != 0 ? weight * pynn_load_real(input, source) : 0;
    }
    pynn_store_real(output, index, sum);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_axis_taps axes[PYNN_MAX_RANK];
    PYNN_TRY(pynn_interpolation_taps(node, context->scratch, axes, error));
    int32_t at[PYNN_MAX_RANK] = {0};
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++, pynn_index_advance(at, &node->outputs[0]->shape)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        sample(node, axes, at, i);
    }
    return PYNN_OK;
}

/* The order of an implicit list of axes cannot be changed. */
static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    traits->any_axis_order = ((const pynn_interpolate *)node->descriptor)->axes.count > 0;
}

const pynn_layer_type pynn_type_interpolate = {
    .name = "Interpolate",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = fields,
    .defaults = &(const pynn_interpolate){.cubic_coefficient = -0.75F},
    .descriptor_size = sizeof(pynn_interpolate),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.axes = PYNN_MEMBER(pynn_interpolate, axes), .widens = true, .quadratic = true},
    .adjust_traits = adjust_traits,
};
