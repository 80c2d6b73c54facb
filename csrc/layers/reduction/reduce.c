#include "layers/reduction/reduce.h"

#include "base/math.h"
#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "layers/conversion/quantize.h"
#include "layers/elementwise/binary.h"

#include <math.h>

static const char *const function_names[] = {"sum",  "mean", "max", "min",
                                             "prod", "any",  "all", NULL};

/* Mean has all but the first. */
static const pynn_field fields[] = {
    PYNN_FIELD(pynn_reduce, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_reduce, axes, INTS),
    PYNN_FIELD(pynn_reduce, keep_dims, BOOL),
    PYNN_FIELD(pynn_reduce, listed_only, BOOL),
    PYNN_FIELD(pynn_reduce, at_least_1d, BOOL),
    PYNN_FIELD(pynn_reduce, precise, BOOL),
    {0},
};

static const pynn_input inputs[] = {{"input"}, {"axes", PYNN_OPTIONAL}, {0}};

static pynn_status read_axes(const pynn_node *node, bool *known, uint32_t *mask, pynn_error *error)
{
    const pynn_reduce *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    pynn_parameter axes;
    PYNN_TRY(pynn_read_parameter(node, PYNN_PARAMETER_INPUT, d->axes, &axes, error));
    /* TFLite lets a scalar be reduced along any axes. */
    *known = axes.known || axes.count == 0 || rank == 0;
    *mask = axes.count == 0 && !d->listed_only ? (1U << rank) - 1 : 0;
    for (int32_t i = 0; axes.known && rank > 0 && i < axes.count; i++) {
        int32_t axis = 0;
        PYNN_TRY(pynn_resolve_axis(node, axes.values[i], rank, &axis, error));
        *mask |= 1U << axis;
    }
    return PYNN_OK;
}

bool pynn_reduce_axes(const pynn_node *node, uint32_t *mask)
{
    bool known = false;
    pynn_error ignored;
    return read_axes(node, &known, mask, &ignored) == PYNN_OK && known;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_reduce *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    bool known = false;
    uint32_t mask = 0;
    PYNN_TRY(read_axes(node, &known, &mask, error));
    if (!known) {
        outputs[0] = pynn_shape_of_rank(d->keep_dims ? input->rank : PYNN_UNKNOWN);
        return PYNN_OK;
    }
    pynn_shape shape = {0};
    for (int32_t axis = 0; axis < input->rank; axis++) {
        bool reduced = pynn_has_bit(mask, axis);
        if (!reduced || d->keep_dims) {
            shape.dims[shape.rank++] = reduced ? 1 : input->dims[axis];
        }
    }
    outputs[0] = shape.rank == 0 && d->at_least_1d ? (pynn_shape){1, {1}} : shape;
    return PYNN_OK;
}

/* The product of some sizes. */
static pynn_term infer_value(const pynn_layer *layer, int32_t index)
{
    (void)index;
    const pynn_node *node = &layer->node;
    int32_t count = pynn_elements(node->inputs[0]);
    bool of_all = ((const pynn_reduce *)node->descriptor)->function == PYNN_REDUCE_PROD &&
                  count != PYNN_UNKNOWN && pynn_elements(node->outputs[0]) == 1;
    pynn_term product = {.known = of_all, .factor = 1};
    for (int32_t i = 0; product.known && i < count; i++) {
        product = pynn_term_product(product, pynn_value_of(pynn_source(layer, 0), i));
    }
    return product;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_reduce *d = node->descriptor;
    bool logical = d->function == PYNN_REDUCE_ANY || d->function == PYNN_REDUCE_ALL;
    PYNN_TRY(pynn_expect_function_dtype(node, function_names[d->function],
                                        logical ? PYNN_BOOLS : PYNN_NUMBERS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PARAMETER_INPUT, PYNN_INTEGERS, error));
    return pynn_check_arithmetic(node, error);
}

/* The mean's 1 / count goes into the mantissa as far as that stays precise, and is truncated. */
static pynn_multiplier sum_multiplier(const pynn_node *node, int32_t count)
{
    const pynn_reduce *d = node->descriptor;
    pynn_multiplier m = pynn_requantize_multiplier(node->inputs[0], node->outputs[0]);
    if (d->function != PYNN_REDUCE_MEAN) {
        return m;
    }
    int32_t shift = (int32_t)pynn_min(31 - __builtin_clz((uint32_t)count), 31 + m.shift);
    return (pynn_multiplier){(int32_t)(((int64_t)m.mantissa << shift) / count), m.shift - shift};
}

static bool is_fixed_point_sum(const pynn_node *node)
{
    const pynn_reduce *d = node->descriptor;
    return (d->function == PYNN_REDUCE_SUM || d->function == PYNN_REDUCE_MEAN) &&
           pynn_is_fixed_point(node, 1);
}

bool pynn_reduce_multiplier(const pynn_node *node, int32_t count, pynn_multiplier *multiplier)
{
    if (!is_fixed_point_sum(node)) {
        return false;
    }
    *multiplier = sum_multiplier(node, count);
    int64_t largest = pynn_largest_centred(node->inputs[0]->dtype);
    return pynn_rescale_fits(largest * count, *multiplier);
}

/* What the outputs of one run share. */
typedef struct {
    const pynn_tensor *input;
    const pynn_tensor *output;
    pynn_binary_function step;
    bool divides;
    int32_t count;     /* of the elements behind one output */
    pynn_cursor group; /* through them, from the first */
    pynn_multiplier multiplier;
} reduction;

/* Computes output `index` from the group that starts at input element `first`. */
typedef void group_function(reduction *r, int64_t first, int32_t index);

/* Sums are kept in double precision, since a long one would stall in float32. */
static void real_group(reduction *r, int64_t first, int32_t index)
{
    double total = r->step == PYNN_BINARY_MAXIMUM   ? -INFINITY
                   : r->step == PYNN_BINARY_MINIMUM ? INFINITY
                                                    : r->step == PYNN_BINARY_MUL;
    for (int32_t i = 0; i < r->count; i++, pynn_cursor_advance(&r->group)) {
        total = pynn_binary_real(r->step, pynn_load_real(r->input, first + r->group.at[0]), total);
    }
    pynn_store_real(r->output, index, r->divides ? total / r->count : total);
}

static void stored_group(reduction *r, int64_t first, int32_t index)
{
    int64_t total = pynn_binary_start(r->step, r->input->dtype);
    for (int32_t i = 0; i < r->count; i++, pynn_cursor_advance(&r->group)) {
        total = pynn_binary_integer(r->step, pynn_load_integer(r->input, first + r->group.at[0]),
                                    total);
    }
    total /= r->divides && r->count > 0 ? r->count : 1;
    pynn_store_integer(r->output, index, pynn_wrap(total, r->output->dtype));
}

static void fixed_point_sum(reduction *r, int64_t first, int32_t index)
{
    int64_t total = 0;
    for (int32_t i = 0; i < r->count; i++, pynn_cursor_advance(&r->group)) {
        total += pynn_load_centred(r->input, first + r->group.at[0]);
    }
    pynn_store_centred(r->output, index, pynn_rescale_any(total, r->multiplier));
}

/* Each factor brings an equal share of the scaling, which keeps the product within 32 bits. */
static void fixed_point_product(reduction *r, int64_t first, int32_t index)
{
    int64_t total = 0;
    for (int32_t i = 0; i < r->count; i++, pynn_cursor_advance(&r->group)) {
        int64_t factor = pynn_load_centred(r->input, first + r->group.at[0]);
        total = i == 0 ? factor : pynn_rescale_wide(total * factor, r->multiplier);
    }
    pynn_store_centred(r->output, index, pynn_rescale_wide(total, r->multiplier));
}

/* Picks the arithmetic, and completes `r` for it. */
static group_function *prepare(const pynn_node *node, reduction *r)
{
    const pynn_reduce *d = node->descriptor;
    if (pynn_is_plain(node)) {
        return stored_group;
    }
    if (r->count > 0 && is_fixed_point_sum(node)) {
        r->multiplier = sum_multiplier(node, r->count);
        return fixed_point_sum;
    }
    if (r->count > 0 && d->function == PYNN_REDUCE_PROD && !d->precise &&
        pynn_is_fixed_point(node, 1)) {
        double share = pynn_pow(pynn_scale(r->output, 0), 1.0 / r->count);
        r->multiplier = pynn_multiplier_from(pynn_scale(r->input, 0) / share);
        return fixed_point_product;
    }
    return real_group;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    static const pynn_binary_function steps[] = {
        [PYNN_REDUCE_SUM] = PYNN_BINARY_ADD,     [PYNN_REDUCE_MEAN] = PYNN_BINARY_ADD,
        [PYNN_REDUCE_MAX] = PYNN_BINARY_MAXIMUM, [PYNN_REDUCE_MIN] = PYNN_BINARY_MINIMUM,
        [PYNN_REDUCE_PROD] = PYNN_BINARY_MUL,    [PYNN_REDUCE_ANY] = PYNN_BINARY_MAXIMUM,
        [PYNN_REDUCE_ALL] = PYNN_BINARY_MINIMUM,
    };
    const pynn_reduce *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    bool known = false;
    uint32_t mask = 0;
    PYNN_TRY(read_axes(node, &known, &mask, error));
    reduction r = {node->inputs[0], node->outputs[0], steps[d->function],
                   d->function == PYNN_REDUCE_MEAN, .group = {*shape}};
    pynn_cursor kept = {*shape};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        (pynn_has_bit(mask, axis) ? &kept : &r.group)->shape.dims[axis] = 1;
    }
    pynn_cursor_add(&kept, 0, shape);
    pynn_cursor_add(&r.group, 0, shape);
    r.count = pynn_shape_product(&r.group.shape, 0, shape->rank);
    group_function *reduce_group = prepare(node, &r);
    int32_t outputs = pynn_elements(r.output);
    for (int32_t i = 0; i < outputs; i++, pynn_cursor_advance(&kept)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        reduce_group(&r, kept.at[0], i);
    }
    return PYNN_OK;
}

#define REDUCE_TYPE(type_name, ...)                                                                \
    {.name = (type_name),                                                                          \
     .descriptor_size = sizeof(pynn_reduce),                                                       \
     .inputs = inputs,                                                                             \
     .output_count = 1,                                                                            \
     .infer = infer,                                                                               \
     .infer_value = infer_value,                                                                   \
     .check = check,                                                                               \
     .run = run,                                                                                   \
     .traits = {.any_axis_order = true, .axes = PYNN_MEMBER(pynn_reduce, axes), .widens = true},   \
     __VA_ARGS__}

const pynn_layer_type pynn_type_reduce =
    REDUCE_TYPE("Reduce", .dtypes = PYNN_NUMBERS | PYNN_BOOLS, .fields = fields);
const pynn_layer_type pynn_type_mean =
    REDUCE_TYPE("Mean", .family = &pynn_type_reduce, .dtypes = PYNN_NUMBERS, .fields = &fields[1],
                .defaults = &(const pynn_reduce){PYNN_REDUCE_MEAN});
