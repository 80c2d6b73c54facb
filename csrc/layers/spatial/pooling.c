/* Pooling reduces each window of each channel to its maximum, its mean or its root mean square. */
#include "layers/spatial/pooling.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/common/reals.h"
#include "layers/common/values.h"
#include "tensor/elements.h"

#include <math.h>

static const char *const kind_names[] = {"max", "average", "l2", NULL};
static const char *const padding_method_names[] = {"exclude", "ignore_value", NULL};
static const char *const rounding_names[] = {"floor", "ceiling", NULL};

#define POOLING_FIELDS(count, layout_names)                                                        \
    {                                                                                              \
        PYNN_FIELD(pynn_pooling, kind, CHOICE, .choices = kind_names),                             \
        PYNN_FIELD(pynn_pooling, size, SPATIAL, .axes = (count)),                                  \
        PYNN_FIELD(pynn_pooling, stride, SPATIAL, .axes = (count)),                                \
        PYNN_FIELD(pynn_pooling, padding, PADDING, .axes = (count)),                               \
        PYNN_FIELD(pynn_pooling, padding_method, CHOICE, .choices = padding_method_names),         \
        PYNN_FIELD(pynn_pooling, rounding, CHOICE, .choices = rounding_names),                     \
        PYNN_FIELD(pynn_pooling, activation, CHOICE, .choices = pynn_clamp_names),                 \
        PYNN_FIELD(pynn_pooling, layout, CHOICE, .choices = (layout_names)),                       \
        PYNN_ARITHMETIC_FIELD(pynn_pooling),                                                       \
        {0},                                                                                       \
    }

static const pynn_field fields2d[] = POOLING_FIELDS(2, pynn_layout_names);
static const pynn_field fields3d[] = POOLING_FIELDS(3, pynn_volume_layout_names);

static const pynn_pooling defaults = {.size = {1, 1, 1}, .stride = {1, 1, 1}};

static int32_t spatial_axes(const pynn_node *node)
{
    return node->type == &pynn_type_pooling3d ? 3 : 2;
}

static bool is_global(const pynn_node *node)
{
    const pynn_pooling *d = node->descriptor;
    return d->stride[0] == 0 && d->stride[1] == 0 && (spatial_axes(node) == 2 || d->stride[2] == 0);
}

static pynn_status place(const pynn_node *node, int32_t axis, pynn_window *window,
                         pynn_error *error)
{
    const pynn_pooling *d = node->descriptor;
    if (window->size < 0) {
        return pynn_node_invalid(node, error, "a size is %d, expected a positive one",
                                 window->size);
    }
    if (is_global(node)) {
        window->size = window->size == 0 ? window->input : window->size;
        window->stride = 1;
        PYNN_TRY(pynn_window_place(node, &d->padding, axis, window, error));
        window->output = 1;
        return PYNN_OK;
    }
    PYNN_TRY(pynn_window_place(node, &d->padding, axis, window, error));
    if (window->output > 0) {
        int32_t travel = window->before + window->input + window->after - window->size;
        window->output += d->rounding == PYNN_POOL_CEILING && travel % window->stride != 0;
        window->output -=
            ((int64_t)window->output - 1) * window->stride >= window->before + window->input;
    }
    return PYNN_OK;
}

static pynn_status measure(const pynn_node *node, pynn_volume_geometry *g, pynn_error *error)
{
    const pynn_pooling *d = node->descriptor;
    int32_t axes = spatial_axes(node);
    PYNN_TRY(pynn_volume_begin(node, axes, d->layout, g, error));
    for (int32_t i = 0; i < axes; i++) {
        int32_t axis = PYNN_VOLUME_AXES - axes + i;
        g->windows[axis] = (pynn_window){g->input.size[axis], d->size[i], d->stride[i], 1};
        PYNN_TRY(place(node, i, &g->windows[axis], error));
        g->output.size[axis] = g->windows[axis].output;
    }
    return PYNN_OK;
}

pynn_volume_geometry pynn_pooling_geometry_of(const pynn_node *node)
{
    return pynn_volume_geometry_of(node, measure);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    return pynn_volume_infer(node, measure, outputs, error);
}

bool pynn_pooling_is_integer(const pynn_node *node)
{
    const pynn_pooling *d = node->descriptor;
    return d->kind != PYNN_POOL_L2 && pynn_dtype_in(node->inputs[0]->dtype, PYNN_QUANTIZED) &&
           pynn_same_encoding(node->inputs[0], node->outputs[0]) &&
           !pynn_pooling_is_scaled_average(node);
}

bool pynn_pooling_is_scaled_average(const pynn_node *node)
{
    const pynn_pooling *d = node->descriptor;
    return d->kind == PYNN_POOL_AVERAGE && pynn_is_onnx(d->arithmetic) &&
           pynn_is_scaled(node->inputs[0]) && pynn_is_scaled(node->outputs[0]);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_pooling *d = node->descriptor;
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    int32_t divisor = 1;
    for (int32_t i = 0; d->padding_method == PYNN_POOL_IGNORE_VALUE && i < PYNN_VOLUME_AXES; i++) {
        PYNN_TRY(pynn_narrow_size(node, divisor * pynn_max(g.windows[i].size, 1), &divisor, error));
    }
    /* Arm NN's files may leave the scale at 0 where it plays no part. */
    if (pynn_pooling_is_integer(node) && d->activation == PYNN_CLAMP_NONE) {
        return PYNN_OK;
    }
    return pynn_reals_check(node, error);
}

pynn_pool_span pynn_pool_span_of(const pynn_window *window, pynn_pool_padding_method method,
                                 int32_t output)
{
    int64_t start = (int64_t)output * window->stride - window->before;
    int64_t end = pynn_min(start + window->size, window->input + window->after);
    pynn_pool_span span = {(int32_t)pynn_clamp(start, 0, window->input),
                           (int32_t)pynn_clamp(end, 0, window->input)};
    span.count = method == PYNN_POOL_EXCLUDE ? span.end - span.first : (int32_t)(end - start);
    return span;
}

/* Of one window's values, which are real or stored. A double holds the stored ones' sum exactly. */
typedef struct {
    double total; /* the maximum, the sum or the sum of squares */
    int64_t covered;
    int64_t divisor;
} summary;

static double combine(pynn_pool_kind kind, double total, double value)
{
    if (kind == PYNN_POOL_MAX) {
        return value > total || isnan(value) ? value : total;
    }
    return total + (kind == PYNN_POOL_L2 ? value * value : value);
}

static summary summarize(const pynn_pooling *d, const pynn_volume_geometry *g,
                         const pynn_tensor *input, pynn_voxel voxel)
{
    summary s = {d->kind == PYNN_POOL_MAX ? -INFINITY : 0, .divisor = 1};
    pynn_pool_span spans[PYNN_VOLUME_AXES];
    for (int32_t axis = 0; axis < PYNN_VOLUME_AXES; axis++) {
        spans[axis] = pynn_pool_span_of(&g->windows[axis], d->padding_method, voxel.at[axis]);
        s.divisor *= spans[axis].count;
    }
    for (int32_t z = spans[PYNN_PLANES].first; z < spans[PYNN_PLANES].end; z++) {
        for (int32_t y = spans[PYNN_ROWS].first; y < spans[PYNN_ROWS].end; y++) {
            for (int32_t x = spans[PYNN_COLUMNS].first; x < spans[PYNN_COLUMNS].end; x++) {
                pynn_voxel source = {voxel.sample, {z, y, x}, voxel.channel};
                double value = pynn_load_real(input, pynn_volume_index(&g->input, &source));
                s.total = combine(d->kind, s.total, value);
                s.covered++;
            }
        }
    }
    return s;
}

static double real_result(pynn_pool_kind kind, summary s)
{
    if (s.covered == 0) {
        return 0;
    }
    double mean = s.total / (double)s.divisor;
    return kind == PYNN_POOL_MAX ? s.total : kind == PYNN_POOL_L2 ? sqrt(mean) : mean;
}

static int64_t integer_result(pynn_pool_kind kind, summary s, int32_t zero_point)
{
    if (s.covered == 0) {
        return zero_point;
    }
    if (kind == PYNN_POOL_MAX) {
        return (int64_t)s.total;
    }
    return pynn_pool_divide((int64_t)s.total + (s.divisor - s.covered) * zero_point, s.divisor);
}

static int64_t scaled_average(const pynn_node *node, summary s)
{
    const pynn_pooling *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    float sum = (float)(s.total - (double)s.covered * pynn_zero_point(node->inputs[0], 0));
    float steps = s.covered > 0 ? sum / pynn_pool_step(node, s.divisor) : 0;
    pynn_tensor plain = {PYNN_INT32};
    pynn_bounds bounds = pynn_clamp_bounds(d->activation);
    return pynn_clamp(pynn_quantize_to_even(&plain, 0, steps) + pynn_zero_point(output, 0),
                      pynn_quantize_to_even(output, 0, bounds.low),
                      pynn_quantize_to_even(output, 0, bounds.high));
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_pooling *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    bool integer = pynn_pooling_is_integer(node);
    pynn_tensor input = *node->inputs[0];
    pynn_range range = {INT64_MIN, INT64_MAX};
    bool scales = pynn_pooling_is_scaled_average(node);
    if (integer || scales) {
        input.quantization.count = 0;
        range = d->activation == PYNN_CLAMP_NONE ? range : pynn_clamp_range(d->activation, output);
    }
    pynn_bounds bounds = pynn_clamp_bounds(d->activation);
    int32_t count = pynn_elements(output);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        summary s = summarize(d, &g, &input, pynn_volume_voxel(&g.output, i));
        if (integer) {
            int64_t value = integer_result(d->kind, s, pynn_zero_point(output, 0));
            pynn_store_integer(output, i, pynn_clamp(value, range.low, range.high));
        } else if (scales) {
            pynn_store_integer(output, i, scaled_average(node, s));
        } else {
            pynn_store_result(d->arithmetic, output, i,
                              pynn_clamp_real(real_result(d->kind, s), bounds));
        }
    }
    return PYNN_OK;
}

#define POOLING_TYPE(type_name, type_fields)                                                       \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_REALS,                                                                      \
        .fields = (type_fields),                                                                   \
        .defaults = &defaults,                                                                     \
        .descriptor_size = sizeof(pynn_pooling),                                                   \
        .inputs = pynn_one_input,                                                                  \
        .output_count = 1,                                                                         \
        .infer = infer,                                                                            \
        .check = check,                                                                            \
        .run = run,                                                                                \
        .traits = {.layout = PYNN_MEMBER(pynn_pooling, layout),                                    \
                   .needs_channels_last = true,                                                    \
                   .clamp = PYNN_MEMBER(pynn_pooling, activation),                                 \
                   .quadratic = true},                                                             \
    }

const pynn_layer_type pynn_type_pooling2d = POOLING_TYPE("Pooling2d", fields2d);
const pynn_layer_type pynn_type_pooling3d = POOLING_TYPE("Pooling3d", fields3d);
