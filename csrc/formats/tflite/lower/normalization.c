/* Normalizations, and the layers that work along an axis. */
#include "layers/normalization/normalization.h"

#include "formats/tflite/lower/lower.h"
#include "layers/normalization/standardization.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/softmax.h"
#include "layers/shape/reshape.h"

static pynn_ints axes_from(int32_t first, int32_t end)
{
    first = (int32_t)pynn_clamp(first, 0, PYNN_MAX_RANK);
    return pynn_axis_range(first, (int32_t)pynn_clamp(end - first, 0, PYNN_MAX_RANK - first));
}

/* In the operators that have int8 kernels. */
static pynn_slot *standardize(pynn_formula *f, pynn_slot *x, pynn_ints axes, float epsilon,
                              bool centred)
{
    pynn_slot *mean = centred ? reduce(f, PYNN_REDUCE_MEAN, x, axes) : pynn_make_scalar(f, x, 0);
    pynn_slot *squares = binary(f, PYNN_BINARY_SQUARED_DIFFERENCE, x, mean);
    pynn_slot *variance = reduce(f, PYNN_REDUCE_MEAN, squares, axes);
    pynn_slot *factor = unary(f, PYNN_UNARY_RSQRT, plus(f, variance, epsilon));
    return multiply(f, centred ? subtract(f, x, mean) : x, factor);
}

static pynn_slot *layer_normalization(pynn_formula *f)
{
    const pynn_layer_normalization *d = f->node->descriptor;
    pynn_slot *x = real_input(f, PYNN_STANDARDIZE_INPUT);
    x = standardize(f, x, axes_from(axis_of(x, d->axis), rank_of(x)), d->epsilon,
                    f->node->type != &pynn_type_rms_normalization);
    x = multiply(f, x, real_input(f, PYNN_STANDARDIZE_GAMMA));
    return add(f, x, real_input(f, PYNN_STANDARDIZE_BETA));
}

static pynn_slot *per_channel(pynn_formula *f, pynn_slot *values, pynn_layout layout)
{
    int32_t rank = f->node->inputs[0]->shape.rank;
    return values != NULL ? pynn_lay_along(f, values, layout == PYNN_NCHW ? 1 : rank - 1, rank)
                          : NULL;
}

static pynn_ints spatial_axes(const pynn_slot *x, pynn_layout layout)
{
    return layout == PYNN_NCHW ? axes_from(2, rank_of(x)) : axes_from(1, rank_of(x) - 1);
}

static pynn_slot *group_normalization(pynn_formula *f)
{
    const pynn_group_normalization *d = f->node->descriptor;
    pynn_slot *x = real_input(f, PYNN_STANDARDIZE_INPUT);
    bool first = d->layout == PYNN_NCHW;
    int32_t rank = rank_of(x);
    int32_t channels = dim_of(x, first ? 1 : -1);
    pynn_slot *y;
    if (d->groups == 0 || d->groups == channels) {
        y = standardize(f, x, spatial_axes(x, d->layout), d->epsilon, true);
    } else if (channels == PYNN_UNKNOWN) {
        return NULL;
    } else {
        pynn_slot *batch = pynn_make_size(f, x, 0);
        pynn_slot *places = pynn_make_volume(f, x, first ? 2 : 1, first ? rank : rank - 1);
        pynn_slot *groups = pynn_make_ints(f, INTS(d->groups, channels / d->groups));
        y = pynn_reshape_to(f, x,
                            first ? FROM(batch, groups, places) : FROM(batch, places, groups));
        y = standardize(f, y, INTS(first ? 2 : 1, 3), d->epsilon, true);
        y = pynn_reshape_to(f, y, FROM(pynn_make_shape(f, x)));
    }
    y = multiply(f, y, per_channel(f, real_input(f, PYNN_STANDARDIZE_GAMMA), d->layout));
    return add(f, y, per_channel(f, real_input(f, PYNN_STANDARDIZE_BETA), d->layout));
}

static pynn_slot *instance_normalization(pynn_formula *f)
{
    const pynn_instance_normalization *d = f->node->descriptor;
    pynn_slot *x = real_input(f, 0);
    x = standardize(f, x, spatial_axes(x, d->layout), d->epsilon, true);
    return plus(f, times(f, x, d->gamma), d->beta);
}

static pynn_slot *batch_normalization(pynn_formula *f)
{
    const pynn_batch_normalization *d = f->node->descriptor;
    pynn_slot *variance = real_input(f, PYNN_BATCH_NORMALIZATION_VARIANCE);
    pynn_slot *factor = multiply(f, unary(f, PYNN_UNARY_RSQRT, plus(f, variance, d->epsilon)),
                                 real_input(f, PYNN_BATCH_NORMALIZATION_GAMMA));
    pynn_slot *term = multiply(f, real_input(f, PYNN_BATCH_NORMALIZATION_MEAN), factor);
    term = add(f, unary(f, PYNN_UNARY_NEG, term), real_input(f, PYNN_BATCH_NORMALIZATION_BETA));
    pynn_slot *x = multiply(f, real_input(f, 0), per_channel(f, factor, d->layout));
    return add(f, x, per_channel(f, term, d->layout));
}

static pynn_slot *l2_normalization(pynn_formula *f)
{
    const pynn_l2_normalization *d = f->node->descriptor;
    int32_t rank = f->node->inputs[0]->shape.rank;
    bool fixed_point = pynn_is_quantized(f->node->inputs[0]) && d->bound == PYNN_L2_BOUND_NORM;
    if (d->layout == PYNN_NHWC && pynn_tflite_code_of(f->node) != PYNN_UNKNOWN &&
        (fixed_point || !pynn_is_quantized(f->node->inputs[0])) && rank <= 4) {
        return NULL;
    }
    pynn_slot *x = real_input(f, 0);
    int32_t axis = d->layout == PYNN_NHWC ? rank - 1 : rank >= 4 ? 1 : rank - 3;
    pynn_slot *sum = unary(f, PYNN_UNARY_SQUARE, x);
    sum = axis >= 0 ? reduce(f, PYNN_REDUCE_SUM, sum, INTS(axis)) : sum;
    return multiply(f, x, unary(f, PYNN_UNARY_RSQRT, at_least(f, sum, pynn_l2_least_sum(d))));
}

/* ---- Along an axis ---- */

static pynn_slot *softmax(pynn_formula *f)
{
    pynn_softmax d = *(const pynn_softmax *)f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    int32_t axis = axis_of(x, d.axis);
    if (pynn_tflite_code_of(f->node) != PYNN_UNKNOWN) {
        return NULL;
    }
    d.axis = -1;
    if (f->node->type == &pynn_type_log_softmax && d.beta != 1) {
        x = times(f, real_input(f, 0), d.beta);
        d.beta = 1;
    }
    pynn_slot *y = pynn_make_encoded(f, f->node->type, &d, FROM(pynn_move_axis(f, x, axis, -1)),
                                     x == input_of(f, 0) ? f->node->outputs[0] : &x->tensor);
    return pynn_move_axis(f, y, -1, axis);
}

static pynn_slot *like_the_output(pynn_formula *f, pynn_slot *y)
{
    return rank_of(y) == 0 && f->node->outputs[0]->shape.rank == 1 ? pynn_lay_along(f, y, 0, 1) : y;
}

static pynn_slot *reduction(pynn_formula *f)
{
    pynn_reduce d = *(const pynn_reduce *)f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    pynn_slot *axes = input_of(f, 1);
    bool lists_none = pynn_tflite_code_of(f->node) == PYNN_UNKNOWN;
    if ((!lists_none && !d.at_least_1d) || (lists_none && axes != NULL && dim_of(axes, 0) != 0)) {
        return NULL;
    }
    d.axes = lists_none ? axes_from(0, rank_of(x)) : d.axes;
    d.listed_only = true;
    d.at_least_1d = false;
    return like_the_output(f, pynn_make_again(f, &d, FROM(x, lists_none ? NULL : axes)));
}

static pynn_slot *arg_min_max(pynn_formula *f)
{
    pynn_arg_min_max d = *(const pynn_arg_min_max *)f->node->descriptor;
    if (!d.at_least_1d) {
        return NULL;
    }
    d.at_least_1d = false;
    return like_the_output(f, pynn_make_again(f, &d, (pynn_sources){0}));
}

const pynn_lowering_row pynn_normalization_lowerings[] = {
    {&pynn_type_layer_normalization, layer_normalization},
    {&pynn_type_rms_normalization, layer_normalization},
    {&pynn_type_group_normalization, group_normalization},
    {&pynn_type_instance_normalization, instance_normalization},
    {&pynn_type_batch_normalization, batch_normalization},
    {&pynn_type_l2_normalization, l2_normalization},
    {&pynn_type_softmax, softmax},
    {&pynn_type_log_softmax, softmax},
    {&pynn_type_reduce, reduction},
    {&pynn_type_arg_min_max, arg_min_max},
    {0},
};
