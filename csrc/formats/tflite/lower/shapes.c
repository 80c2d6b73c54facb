/* The layers that change a shape, or make a tensor of one. */
#include "formats/tflite/lower/lower.h"
#include "layers/movement/tile.h"
#include "layers/shape/generate.h"
#include "layers/shape/reshape.h"
#include "tensor/elements.h"

/* Whether a constant target can give the output's shape: with -1 for one unknown size. */
static bool has_fixed_target(const pynn_formula *f)
{
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    int32_t unknown = 0;
    bool empty = false;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        unknown += shape->dims[axis] == PYNN_UNKNOWN;
        empty = empty || shape->dims[axis] == 0;
    }
    return shape->rank != PYNN_UNKNOWN && (unknown == 0 || (unknown == 1 && !empty));
}

static pynn_slot *reshape_as_inferred(pynn_formula *f)
{
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    return pynn_make_encoded(f, &pynn_type_reshape, &(pynn_reshape){{shape->rank, shape->dims}},
                             FROM(input_of(f, 0)), f->node->outputs[0]);
}

static pynn_slot *reshape(pynn_formula *f)
{
    const pynn_reshape *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    pynn_slot *target = input_of(f, 1);
    if (has_fixed_target(f) && (target != NULL || d->copy_zeros)) {
        return reshape_as_inferred(f);
    }
    if (!d->copy_zeros) {
        return target == NULL || rank_of(target) == 1 || rank_of(target) == PYNN_UNKNOWN
                   ? NULL
                   : pynn_make_again(f, NULL, FROM(x, pynn_lay_along(f, target, 0, 1)));
    }
    target = target != NULL ? pynn_cast_to(f, target, PYNN_INT32) : pynn_make_ints(f, d->shape);
    int32_t count = dim_of(target, 0);
    int32_t places[PYNN_MAX_RANK];
    bool copies = false;
    if (count < 0 || count > PYNN_MAX_RANK || rank_of(x) < 0) {
        return NULL;
    }
    for (int32_t axis = 0; axis < count; axis++) {
        pynn_term size = pynn_value_of(target, axis);
        places[axis] = (int32_t)pynn_min(axis, rank_of(x) - 1);
        copies = copies || (axis < rank_of(x) && (!size.known || size.factor == 0));
    }
    if (copies) {
        pynn_slot *own =
            pynn_pick(f, pynn_make_shape(f, x), 0, pynn_make_ints(f, (pynn_ints){count, places}));
        pynn_slot *zero = pynn_make_integer(f, 0);
        target = choose(f, compare(f, target, PYNN_COMPARE_EQUAL, zero), own, target);
    }
    return pynn_make_again(f, &(pynn_reshape){0}, FROM(x, target));
}

/* SQUEEZE has its axes among its options. */
static pynn_slot *squeeze(pynn_formula *f)
{
    pynn_slot *axes = input_of(f, 1);
    if (axes != NULL && has_fixed_target(f)) {
        return reshape_as_inferred(f);
    }
    return NULL;
}

static pynn_slot *unsqueeze(pynn_formula *f)
{
    const pynn_squeeze *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    int32_t rank = f->node->outputs[0]->shape.rank;
    if (has_fixed_target(f)) {
        return reshape_as_inferred(f);
    }
    if (input_of(f, 1) != NULL || (rank == PYNN_UNKNOWN && d->axes.count != 1)) {
        return NULL;
    }
    if (d->axes.count == 1) {
        return pynn_make(f, &pynn_type_expand_dims, &(pynn_expand_dims){d->axes.values[0]},
                         FROM(x));
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        for (int32_t i = 0; i < d->axes.count; i++) {
            if (d->axes.values[i] == axis || d->axes.values[i] == axis - rank) {
                x = pynn_make(f, &pynn_type_expand_dims, &(pynn_expand_dims){axis}, FROM(x));
            }
        }
    }
    return x;
}

static pynn_slot *copy(pynn_formula *f)
{
    return input_of(f, 0);
}

static pynn_slot *broadcast_to(pynn_formula *f)
{
    const pynn_broadcast_to *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    pynn_slot *target = input_of(f, 1);
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    if (!d->both_ways) {
        return NULL;
    }
    if (pynn_shape_is_known(shape)) {
        return pynn_shape_equal(shape, &x->tensor.shape)
                   ? x
                   : pynn_make_again(f, &(pynn_broadcast_to){{shape->rank, shape->dims}},
                                     FROM(x, NULL));
    }
    target = target != NULL ? pynn_cast_to(f, target, PYNN_INT32) : pynn_make_ints(f, d->shape);
    target = pynn_make(f, &pynn_type_broadcast_shapes, NULL, FROM(pynn_make_shape(f, x), target));
    return pynn_make_again(f, &(pynn_broadcast_to){0}, FROM(x, target));
}

static pynn_slot *as_scalar(pynn_formula *f, pynn_slot *x)
{
    return rank_of(x) == 0 ? x : pynn_make(f, &pynn_type_reshape, NULL, FROM(x));
}

/* RANGE takes scalars, and refuses steps that lead away from the limit. */
static pynn_slot *range(pynn_formula *f)
{
    pynn_slot *start = as_scalar(f, input_of(f, 0));
    pynn_slot *limit = as_scalar(f, input_of(f, 1));
    pynn_slot *delta = as_scalar(f, input_of(f, 2));
    if (((const pynn_arange *)f->node->descriptor)->allow_empty) {
        pynn_slot *above = binary(f, PYNN_BINARY_MAXIMUM, limit, start);
        pynn_slot *below = binary(f, PYNN_BINARY_MINIMUM, limit, start);
        limit = delta->tensor.data == NULL || failed(f)
                    ? choose(f, is_below(f, delta, 0), below, above)
                : pynn_load_real(&delta->tensor, 0) < 0 ? below
                                                        : above;
    } else if (start == input_of(f, 0) && limit == input_of(f, 1) && delta == input_of(f, 2)) {
        return NULL;
    }
    return pynn_make_again(f, &(pynn_arange){0}, FROM(start, limit, delta));
}

static pynn_slot *fill(pynn_formula *f)
{
    pynn_slot *value = input_of(f, PYNN_FILL_VALUE);
    return value == NULL || rank_of(value) == 0
               ? NULL
               : pynn_make_again(f, NULL, FROM(input_of(f, PYNN_FILL_SHAPE), as_scalar(f, value)));
}

const pynn_lowering_row pynn_shape_lowerings[] = {
    {&pynn_type_reshape, reshape, true},
    {&pynn_type_squeeze, squeeze},
    {&pynn_type_unsqueeze, unsqueeze, true},
    {&pynn_type_mem_copy, copy, true},
    {&pynn_type_mem_import, copy, true},
    {&pynn_type_debug, copy, true},
    {&pynn_type_broadcast_to, broadcast_to, true},
    {&pynn_type_range, range},
    {&pynn_type_fill, fill},
    {0},
};
