/* Interpolate and GridSample, as weighted sums of gathered elements. With known sizes, the indices
 * and the weights fold into constants. */
#include "formats/tflite/lower/lower.h"
#include "layers/indexing/gather.h"
#include "layers/spatial/grid_sample.h"
#include "layers/spatial/interpolate.h"
#include "layers/spatial/resize.h"
#include "tensor/elements.h"

static pynn_slot *real(pynn_formula *f, pynn_slot *x)
{
    return pynn_cast_to(f, x, PYNN_FLOAT32);
}

/* The nearest index that exists on an axis of `size`. */
static pynn_slot *index_within(pynn_formula *f, pynn_slot *place, pynn_slot *size)
{
    return pynn_cast_to(f, binary(f, PYNN_BINARY_MINIMUM, at_least(f, place, 0), plus(f, size, -1)),
                        PYNN_INT32);
}

/* The weight of tap `number`, which counts from the element below a position `fraction` past it. */
static pynn_slot *tap_weight(pynn_formula *f, pynn_sampling method, double a, pynn_slot *fraction,
                             int32_t number)
{
    pynn_slot *t =
        number <= 0 ? plus(f, fraction, -number) : plus(f, times(f, fraction, -1), number);
    if (method == PYNN_SAMPLE_LINEAR) {
        return plus(f, times(f, t, -1), 1);
    }
    if (number == 0 || number == 1) {
        return plus(f, multiply(f, plus(f, times(f, t, a + 2), -(a + 3)), multiply(f, t, t)), 1);
    }
    return times(f, plus(f, multiply(f, plus(f, multiply(f, plus(f, t, -5), t), 8), t), -4), a);
}

/* ---- Interpolate ---- */

/* Where each of `outputs` lies among `inputs`. */
static pynn_slot *positions_of(pynn_formula *f, pynn_slot *inputs, pynn_slot *outputs,
                               pynn_slot *scale)
{
    pynn_coordinate_rule rule = ((const pynn_interpolate *)f->node->descriptor)->coordinates;
    pynn_slot *i = real(f, pynn_count_to(f, outputs));
    pynn_slot *m = real(f, outputs);
    if (rule == PYNN_ALIGN_CORNERS) {
        return divide(f, multiply(f, i, plus(f, inputs, -1)), at_least(f, plus(f, m, -1), 1));
    }
    pynn_slot *centres = divide(f, rule == PYNN_ASYMMETRIC ? i : plus(f, i, 0.5), scale);
    if (rule == PYNN_ASYMMETRIC || rule == PYNN_TF_HALF_PIXEL) {
        return centres;
    }
    pynn_slot *places = plus(f, centres, -0.5);
    if (rule == PYNN_HALF_PIXEL_SYMMETRIC) {
        return add(f, places, times(f, subtract(f, inputs, divide(f, m, scale)), 0.5));
    }
    return rule == PYNN_PYTORCH_HALF_PIXEL ? multiply(f, places, at_most(f, plus(f, m, -1), 1))
                                           : places;
}

static pynn_slot *nearest_to(pynn_formula *f, pynn_slot *places, pynn_slot *scale)
{
    pynn_nearest_rule rule = ((const pynn_interpolate *)f->node->descriptor)->nearest;
    pynn_slot *below =
        unary(f, PYNN_UNARY_FLOOR, plus(f, places, rule == PYNN_ROUND_PREFER_CEIL ? 0.5 : 0));
    pynn_slot *above =
        unary(f, PYNN_UNARY_CEIL, plus(f, places, rule == PYNN_ROUND_PREFER_FLOOR ? -0.5 : 0));
    return rule == PYNN_NEAREST_SIMPLE ? choose(f, is_below(f, scale, 1), above, below)
           : rule == PYNN_ROUND_PREFER_CEIL || rule == PYNN_NEAREST_FLOOR ? below
                                                                          : above;
}

static pynn_slot *resample(pynn_formula *f, pynn_slot *x, int32_t axis, pynn_slot *outputs,
                           pynn_slot *scale)
{
    const pynn_interpolate *d = f->node->descriptor;
    pynn_slot *inputs = real(f, pynn_make_size(f, x, axis));
    pynn_slot *places = positions_of(f, inputs, outputs, scale);
    if (d->method == PYNN_SAMPLE_NEAREST) {
        return pynn_pick(f, x, axis, index_within(f, nearest_to(f, places, scale), inputs));
    }
    pynn_slot *below = unary(f, PYNN_UNARY_FLOOR, places);
    pynn_slot *fraction = subtract(f, places, below);
    pynn_slot *sum = NULL;
    int32_t radius = pynn_filter_radius(d->method);
    for (int32_t tap = 1 - radius; tap <= radius; tap++) {
        pynn_slot *weights = tap_weight(f, d->method, d->cubic_coefficient, fraction, tap);
        pynn_slot *picked =
            pynn_pick(f, real(f, x), axis, index_within(f, plus(f, below, tap), inputs));
        sum = add(f, multiply(f, picked, pynn_lay_along(f, weights, axis, rank_of(x))), sum);
    }
    return sum;
}

/* Whether entry `i` of the sizes or scales leaves its axis as it is. */
static bool keeps_size(const pynn_formula *f, int32_t i, int32_t axis)
{
    const pynn_interpolate *d = f->node->descriptor;
    const pynn_tensor *scales = f->node->inputs[PYNN_INTERPOLATE_SCALES];
    if (scales != NULL) {
        return scales->data != NULL && pynn_load_real(scales, i) == 1;
    }
    return pynn_terms_equal(pynn_parameter_term(f->root, PYNN_INTERPOLATE_SIZES, d->sizes, i),
                            pynn_size_of(input_of(f, 0), axis));
}

static bool is_bilinear_resize(const pynn_formula *f)
{
    const pynn_interpolate *d = f->node->descriptor;
    bool in_order = pynn_is_identity(d->axes) && (d->axes.count == 0 || d->axes.count == 4);
    return d->method == PYNN_SAMPLE_LINEAR && rank_of(input_of(f, 0)) == 4 && in_order &&
           input_of(f, PYNN_INTERPOLATE_SCALES) == NULL && keeps_size(f, 0, 0) &&
           keeps_size(f, 1, 1) &&
           (d->coordinates == PYNN_HALF_PIXEL || d->coordinates == PYNN_ALIGN_CORNERS ||
            d->coordinates == PYNN_ASYMMETRIC);
}

static pynn_slot *interpolate(pynn_formula *f)
{
    const pynn_interpolate *d = f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_INTERPOLATE_INPUT);
    pynn_slot *scales = real_input(f, PYNN_INTERPOLATE_SCALES);
    pynn_slot *sizes = pynn_cast_to(f, input_of(f, PYNN_INTERPOLATE_SIZES), PYNN_INT32);
    if (d->antialias || d->aspect_ratio != PYNN_STRETCH || d->coordinates == PYNN_CROP_AND_RESIZE ||
        (d->exclude_outside && d->method == PYNN_SAMPLE_CUBIC) ||
        (d->method != PYNN_SAMPLE_NEAREST && !pynn_dtype_in(x->tensor.dtype, PYNN_FLOATS) &&
         !pynn_is_quantized(&x->tensor))) {
        return NULL;
    }
    sizes = sizes != NULL ? sizes : pynn_make_ints(f, d->sizes);
    if (is_bilinear_resize(f)) {
        pynn_resize resize = {.align_corners = d->coordinates == PYNN_ALIGN_CORNERS,
                              .half_pixel_centers = d->coordinates == PYNN_HALF_PIXEL,
                              .layout = PYNN_NCHW};
        return pynn_make(f, &pynn_type_resize, &resize, FROM(x, pynn_cut(f, sizes, 0, 2, 4, 1)));
    }
    int32_t count = d->axes.count > 0 ? d->axes.count : rank_of(x);
    for (int32_t i = 0; i < count; i++) {
        int32_t axis = axis_of(x, d->axes.count > 0 ? d->axes.values[i] : i);
        if (keeps_size(f, i, axis)) {
            continue;
        }
        pynn_slot *inputs = real(f, pynn_make_size(f, x, axis));
        pynn_slot *given = pynn_cut(f, scales != NULL ? scales : sizes, 0, i, i + 1, 1);
        x = scales != NULL
                ? resample(f, x, axis, pynn_cast_to(f, multiply(f, inputs, given), PYNN_INT32),
                           given)
                : resample(f, x, axis, given, divide(f, real(f, given), inputs));
    }
    return x;
}

/* ---- Resize ---- */

/* TFLite's weights have 10 bits, which is far coarser than Arm NN's result in int16. */
static pynn_slot *resize_image(pynn_formula *f)
{
    const pynn_resize *d = f->node->descriptor;
    if (d->arithmetic != PYNN_RESIZE_ARMNN || d->method != PYNN_RESIZE_BILINEAR ||
        f->node->inputs[0]->dtype != PYNN_INT16) {
        return NULL;
    }
    return pynn_make(f, &pynn_type_resize, d,
                     FROM(real_input(f, 0), input_of(f, PYNN_RESIZE_SIZE)));
}

/* ---- GridSample ---- */

/* From [-1, 1] to the elements of an axis, folded back into it under reflection. */
static pynn_slot *place_on_axis(pynn_formula *f, pynn_slot *coordinate, pynn_slot *size)
{
    const pynn_grid_sample *d = f->node->descriptor;
    pynn_slot *part = times(f, plus(f, coordinate, 1), 0.5);
    if (d->outside == PYNN_OUTSIDE_REFLECTION) {
        part = plus(f, binary(f, PYNN_BINARY_FLOOR_MOD, part, pynn_make_scalar(f, part, 2)), -1);
        part = plus(f, times(f, unary(f, PYNN_UNARY_ABS, part), -1), 1);
    }
    return d->align_corners ? multiply(f, part, plus(f, size, -1))
                            : plus(f, multiply(f, part, size), -0.5);
}

static pynn_slot *grid_sample(pynn_formula *f)
{
    const pynn_grid_sample *d = f->node->descriptor;
    pynn_slot *x = real_input(f, PYNN_GRID_SAMPLE_INPUT);
    pynn_slot *grid = real_input(f, PYNN_GRID_SAMPLE_GRID);
    int32_t axes = rank_of(x) - 2;
    bool cubic = d->method == PYNN_SAMPLE_CUBIC;
    if ((cubic && d->outside == PYNN_OUTSIDE_REFLECTION) || axes < 1 || axes > 3) {
        return NULL;
    }
    bool blends = d->method != PYNN_SAMPLE_NEAREST;
    int32_t bits = blends + cubic; /* that count the taps along one axis */
    pynn_slot *pixels =
        pynn_reshape_to(f, pynn_move_axis(f, x, 1, -1),
                        FROM(pynn_make_size(f, x, 0), pynn_make_volume(f, x, 2, rank_of(x)),
                             pynn_make_size(f, x, 1)));
    pynn_slot *sum = NULL;
    for (int32_t corner = 0; corner < 1 << (bits * axes); corner++) {
        pynn_slot *number = NULL;
        pynn_slot *weight = NULL;
        for (int32_t axis = 0; axis < axes; axis++) {
            int32_t offset = (corner >> (bits * axis) & ((1 << bits) - 1)) - cubic;
            pynn_slot *count = pynn_make_size(f, x, 2 + axis);
            pynn_slot *size = real(f, count);
            pynn_slot *place = place_on_axis(
                f, pynn_pick(f, grid, -1, pynn_make_integer(f, axes - 1 - axis)), size);
            pynn_slot *below = unary(f, blends ? PYNN_UNARY_FLOOR : PYNN_UNARY_ROUND, place);
            pynn_slot *tap = plus(f, below, offset);
            pynn_slot *index = index_within(f, tap, size);
            number = add(f, index, number != NULL ? multiply(f, number, count) : NULL);
            if (blends) {
                weight = multiply(
                    f, tap_weight(f, d->method, -0.75, subtract(f, place, below), offset), weight);
            }
            if (d->outside == PYNN_OUTSIDE_ZEROS) {
                weight = multiply(f, real(f, compare(f, real(f, index), PYNN_COMPARE_EQUAL, tap)),
                                  weight);
            }
        }
        pynn_slot *picked =
            pynn_make(f, &pynn_type_gather, &(pynn_gather){1, 1}, FROM(pixels, number));
        sum =
            add(f, multiply(f, picked, weight != NULL ? pynn_with_axis(f, weight, -1) : NULL), sum);
    }
    return pynn_move_axis(f, sum, -1, 1);
}

const pynn_lowering_row pynn_sampling_lowerings[] = {
    {&pynn_type_interpolate, interpolate},
    {&pynn_type_resize, resize_image},
    {&pynn_type_grid_sample, grid_sample},
    {0},
};
