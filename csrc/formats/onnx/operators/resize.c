/* Resize and Upsample. The common cases on images become Resize layers, which other formats have
 * too, and all the rest Interpolate. */
#include "layers/spatial/resize.h"
#include "formats/onnx/compose.h"
#include "layers/spatial/interpolate.h"
#include "tensor/elements.h"

#include <math.h>

typedef struct {
    pynn_interpolate d;
    pynn_slot *x;
    pynn_slot *sizes;
    pynn_slot *scales;
    pynn_slot *region;
} resizing;

/* Whether Resize has the same rule, given whether both scales are whole numbers. Its nearest
 * element is found in other arithmetic, so rules that can come to a tie are left out. */
static bool has_same_rule(const pynn_interpolate *d, bool whole, pynn_resize *image)
{
    bool centres = d->coordinates == PYNN_HALF_PIXEL ||
                   (whole && (d->coordinates == PYNN_PYTORCH_HALF_PIXEL ||
                              d->coordinates == PYNN_HALF_PIXEL_SYMMETRIC));
    *image = (pynn_resize){.half_pixel_centers = true, .layout = PYNN_NCHW};
    if (d->method == PYNN_SAMPLE_NEAREST) {
        image->method = PYNN_RESIZE_NEAREST;
        bool floors = d->coordinates == PYNN_ASYMMETRIC || d->coordinates == PYNN_TF_HALF_PIXEL;
        return whole && (d->nearest == PYNN_NEAREST_FLOOR || d->nearest == PYNN_NEAREST_SIMPLE
                             ? floors
                             : d->nearest != PYNN_NEAREST_CEIL && centres);
    }
    image->half_pixel_centers = centres;
    image->align_corners = d->coordinates == PYNN_ALIGN_CORNERS;
    return d->method == PYNN_SAMPLE_LINEAR && (whole || !d->antialias) &&
           (centres || image->align_corners || d->coordinates == PYNN_ASYMMETRIC);
}

/* The four values of constant sizes or scales. */
static bool read_four(pynn_onnx_op *op, const pynn_slot *slot, double values[4])
{
    const pynn_tensor *info = pynn_onnx_info(op, slot);
    bool fits = info->data != NULL && pynn_elements(info) == 4;
    for (int32_t i = 0; fits && i < 4; i++) {
        values[i] = pynn_load_real(info, i);
        fits = values[i] > 0 && values[i] <= INT32_MAX;
    }
    return fits;
}

/* NULL if the node is no such case. */
static pynn_slot *resize_image(pynn_onnx_op *op, const resizing *r)
{
    const pynn_tensor *x = pynn_onnx_info(op, r->x);
    double v[4];
    if (x->shape.rank != 4 || r->d.axes.count > 0 || r->d.aspect_ratio != PYNN_STRETCH ||
        (r->d.method != PYNN_SAMPLE_NEAREST && !pynn_dtype_in(x->dtype, PYNN_FLOATS) &&
         !pynn_is_quantized(x)) ||
        !read_four(op, r->sizes != NULL ? r->sizes : r->scales, v)) {
        return NULL;
    }
    bool whole = true;
    for (int32_t axis = 0; axis < 4; axis++) {
        double scale = r->sizes != NULL ? v[axis] / fmax(x->shape.dims[axis], 0) : v[axis];
        if (axis < 2 && scale != 1) {
            return NULL;
        }
        whole &= isfinite(scale) && scale == floor(scale);
    }
    pynn_resize image;
    if ((r->sizes == NULL && !whole) || !has_same_rule(&r->d, whole, &image)) {
        return NULL;
    }
    pynn_slot *size = pynn_onnx_vector(op, PYNN_LIST((int32_t)v[2], (int32_t)v[3]));
    if (r->sizes == NULL) {
        size = pynn_onnx_mul(op, pynn_onnx_span(op, pynn_onnx_shape(op, r->x), 2, 4), size);
    }
    return pynn_onnx_layer(op, &pynn_type_resize, &image, PYNN_FROM(r->x, size));
}

static void emit(pynn_onnx_op *op, resizing *r)
{
    if ((r->sizes == NULL) == (r->scales == NULL)) {
        pynn_onnx_invalid(op, "it needs either scales or sizes");
    }
    pynn_slot *y = resize_image(op, r);
    if (y == NULL) {
        int32_t rank = pynn_onnx_rank(op, r->x);
        r->d.axes = r->d.axes.count == 0 && rank > 0 ? pynn_axis_range(0, rank) : r->d.axes;
        y = pynn_onnx_layer(op, &pynn_type_interpolate, &r->d,
                            PYNN_FROM(r->x, r->sizes, r->scales, r->region));
    }
    pynn_onnx_output(op, 0, y);
}

/* An empty tensor stands for an omitted input. */
static pynn_slot *input_unless_empty(pynn_onnx_op *op, int32_t input)
{
    pynn_slot *slot = pynn_onnx_input(op, input);
    const pynn_tensor *info = pynn_onnx_info(op, slot);
    return pynn_shape_is_known(&info->shape) && pynn_elements(info) == 0 ? NULL : slot;
}

/* Upsample, and Resize before opset 11. */
static void map_upsample(pynn_onnx_op *op)
{
    static const char *const modes[] = {"linear", "nearest", "bilinear", NULL};
    bool nearest = pynn_onnx_choice(op, "mode", modes, PYNN_SAMPLE_NEAREST) == PYNN_SAMPLE_NEAREST;
    resizing r = {{.method = nearest ? PYNN_SAMPLE_NEAREST : PYNN_SAMPLE_LINEAR,
                   .coordinates = PYNN_ASYMMETRIC,
                   .nearest = PYNN_NEAREST_SIMPLE},
                  pynn_onnx_input(op, 0)};
    r.scales = pynn_onnx_input(op, 1);
    if (r.scales == NULL && pynn_onnx_require(op, "scales")) {
        pynn_onnx_float_list scales = pynn_onnx_floats(op, "scales");
        r.scales = pynn_onnx_add_constant(
            op, &(pynn_tensor){PYNN_FLOAT32, {1, {scales.count}}, .data = (void *)scales.values});
    }
    emit(op, &r);
}

static void map_resize(pynn_onnx_op *op)
{
    if (op->opset < 11) {
        map_upsample(op);
        return;
    }
    resizing r = {{
        .axes = pynn_onnx_ints(op, "axes"),
        .method = pynn_onnx_choice(op, "mode", pynn_sampling_names, PYNN_SAMPLE_NEAREST),
        .coordinates = pynn_onnx_choice(op, "coordinate_transformation_mode",
                                        pynn_coordinate_rule_names, PYNN_HALF_PIXEL),
        .nearest =
            pynn_onnx_choice(op, "nearest_mode", pynn_nearest_rule_names, PYNN_ROUND_PREFER_FLOOR),
        .aspect_ratio =
            pynn_onnx_choice(op, "keep_aspect_ratio_policy", pynn_aspect_rule_names, PYNN_STRETCH),
        .cubic_coefficient = pynn_onnx_float(op, "cubic_coeff_a", -0.75F),
        .antialias = pynn_onnx_flag(op, "antialias", false),
        .exclude_outside = pynn_onnx_flag(op, "exclude_outside", false),
        .outside_value = pynn_onnx_float(op, "extrapolation_value", 0),
    }};
    r.x = pynn_onnx_input(op, 0);
    r.region = r.d.coordinates == PYNN_CROP_AND_RESIZE ? pynn_onnx_input(op, 1) : NULL;
    r.scales = input_unless_empty(op, 2);
    r.sizes = input_unless_empty(op, 3);
    emit(op, &r);
}

const pynn_onnx_mapping pynn_onnx_resize_operators[] = {
    {"Resize", map_resize, 1, 4},
    {"Upsample", map_upsample, 1, 2},
    {0},
};
