/* Finds LayerNormalization, RmsNormalization and GroupNormalization where a graph spells them out.
 * With factor = gamma / sqrt(variance + epsilon), exporters write
 *
 *     (x - mean) * factor            PyTorch and Flax
 *     x * factor - mean * factor     Keras and the TFLite converter
 *     x * factor                     RmsNormalization, whose "variance" is the mean square
 *
 * The statistics may lose their reduced axes, and regain them by a Reshape at any point. A gamma
 * and a beta that follow are left to simplify_normalization.c. */
#include "base/integers.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"
#include "rewrite/standardization.h"
#include "rewrite/views.h"
#include "tensor/elements.h"

enum { INPUT, GAMMA, BETA, EPSILON, FACTOR, COUNT };

#define X PYNN_ANY(INPUT)
#define VIEWED(x) PYNN_MAYBE(PYNN_OP(reshape, x))
#define AVERAGE(x) VIEWED(PYNN_REDUCE(MEAN, x))
#define MEAN AVERAGE(X)
#define MEAN_SQUARE AVERAGE(PYNN_UNARY(SQUARE, X))
#define CENTRED PYNN_SUB(X, MEAN)
#define VARIANCE                                                                                   \
    PYNN_EITHER(AVERAGE(PYNN_EITHER(PYNN_UNARY(SQUARE, CENTRED),                                   \
                                    PYNN_BINARY(SQUARED_DIFFERENCE, X, MEAN))),                    \
                VIEWED(PYNN_SUB(MEAN_SQUARE, PYNN_UNARY(SQUARE, MEAN))))

#define PADDED(spread) VIEWED(PYNN_ADD(spread, PYNN_SCALAR(EPSILON)))
#define DEVIATION(spread) VIEWED(PYNN_UNARY(SQRT, PADDED(spread)))
#define INVERSE(spread)                                                                            \
    PYNN_EITHER(PYNN_UNARY(RSQRT, PADDED(spread)), PYNN_DIV(PYNN_NUMBER(1), DEVIATION(spread)),    \
                PYNN_BINARY(POWER, PADDED(spread), PYNN_NUMBER(-0.5)))
#define FACTOR_OF(spread)                                                                          \
    VIEWED(PYNN_NAMED(FACTOR, PYNN_MAYBE(PYNN_MUL(VIEWED(INVERSE(spread)), PYNN_CONSTANT(GAMMA)))))
#define DIVIDED(x, spread)                                                                         \
    PYNN_EITHER(PYNN_DIV(x, DEVIATION(spread)), PYNN_MUL(x, FACTOR_OF(spread)))

#define TIMES_FACTOR(x) PYNN_MUL(x, VIEWED(PYNN_ANY(FACTOR)))
#define SHIFT                                                                                      \
    PYNN_EITHER(PYNN_SUB(PYNN_EITHER(PYNN_NUMBER(0), PYNN_CONSTANT(BETA)), TIMES_FACTOR(MEAN)),    \
                PYNN_MAYBE(PYNN_ADD(TIMES_FACTOR(PYNN_UNARY(NEG, MEAN)), PYNN_CONSTANT(BETA))))

/* ---- Do the shapes say the same as the formula? ---- */

/* A bit for each axis that the means reduce, or 0 if they differ in that. */
static uint32_t reduced_axes(const pynn_match *match)
{
    uint32_t common = 0;
    for (int32_t i = 0; i < match->layer_count; i++) {
        const pynn_node *node = &match->layers[i]->node;
        uint32_t axes = 0;
        if (!pynn_node_is(node, &pynn_type_reduce)) {
            continue;
        }
        if (!pynn_reduce_axes(node, &axes) || axes == 0 || (common != 0 && axes != common) ||
            node->inputs[0]->shape.rank != match->slots[INPUT]->tensor.shape.rank) {
            return 0;
        }
        common = axes;
    }
    return common;
}

/* Whether broadcasting brings each part of `x` together with its own statistics. */
static bool is_aligned(const pynn_slot *slot, const pynn_slot *x, uint32_t axes)
{
    int32_t rank = x->tensor.shape.rank;
    bool aligned = slot->tensor.shape.rank <= rank;
    for (int32_t axis = 0; aligned && axis < rank; axis++) {
        pynn_term size = rank - axis <= slot->tensor.shape.rank ? pynn_size_of(slot, axis - rank)
                                                                : pynn_number_term(1);
        aligned = pynn_terms_equal(size, pynn_size_of(x, axis)) ||
                  (pynn_has_bit(axes, axis) && pynn_term_is(size, 1));
    }
    return aligned;
}

static bool has_one_for_each_part(const pynn_slot *slot, const pynn_slot *x, uint32_t axes)
{
    pynn_term parts = pynn_number_term(1);
    for (int32_t axis = 0; axis < x->tensor.shape.rank; axis++) {
        parts = pynn_has_bit(axes, axis) ? parts : pynn_term_product(parts, pynn_size_of(x, axis));
    }
    return pynn_terms_equal(parts, pynn_sizes_product(slot, 0, slot->tensor.shape.rank));
}

/* Each layer either works on statistics alone, in any shape, or has aligned operands. */
static bool is_consistent(const pynn_match *match)
{
    const pynn_slot *x = match->slots[INPUT];
    uint32_t axes = reduced_axes(match);
    bool consistent = axes != 0;
    for (int32_t i = 0; consistent && i < match->layer_count; i++) {
        const pynn_layer *layer = match->layers[i];
        bool elementwise = pynn_traits_of(&layer->node).elementwise;
        bool on_statistics = has_one_for_each_part(layer->outputs, x, axes);
        bool aligned = layer->node.type != &pynn_type_reshape;
        for (int32_t k = 0; k < (elementwise ? layer->node.input_count : 1); k++) {
            const pynn_slot *operand = pynn_source(layer, k);
            if (operand->tensor.data != NULL && operand != x) {
                on_statistics = on_statistics && pynn_elements(&operand->tensor) == 1;
            } else {
                on_statistics = on_statistics && has_one_for_each_part(operand, x, axes);
                aligned = aligned && is_aligned(operand, x, axes);
            }
        }
        consistent = on_statistics || aligned;
    }
    return consistent;
}

/* ---- Replacing ---- */

static float epsilon_of(const pynn_match *match)
{
    return (float)pynn_load_real(&match->slots[EPSILON]->tensor, 0);
}

static bool parameters_cover(const pynn_match *match, int32_t first_axis)
{
    const pynn_shape *shape = &match->slots[INPUT]->tensor.shape;
    return pynn_covers_axes(match->slots[GAMMA], shape, first_axis, shape->rank) &&
           pynn_covers_axes(match->slots[BETA], shape, first_axis, shape->rank);
}

/* The axis from which on all are reduced, if no others are; or -1. Sizes of 1 count either way. */
static int32_t first_of_last_axes(const pynn_match *match)
{
    const pynn_shape *shape = &match->slots[INPUT]->tensor.shape;
    uint32_t axes = reduced_axes(match);
    int32_t first = shape->rank - 1;
    for (int32_t axis = first; axis >= 0; axis--) {
        first = pynn_has_bit(axes, axis) && shape->dims[axis] != 1 ? axis : first;
    }
    for (int32_t axis = first; axis < shape->rank; axis++) {
        if (!pynn_has_bit(axes, axis) && shape->dims[axis] != 1) {
            return -1;
        }
    }
    return first;
}

static pynn_status along_last_axes(const pynn_match *match, const pynn_layer_type *type,
                                   pynn_error *error)
{
    pynn_layer_normalization d = {first_of_last_axes(match), epsilon_of(match)};
    if (d.axis < 0 || !parameters_cover(match, d.axis)) {
        return PYNN_OK;
    }
    return pynn_fuse(match, type, &d, &match->slots[INPUT], 3, error);
}

/* The input is (batch, ..., groups, channels of a group), and only those two axes are kept. */
static pynn_status in_groups(const pynn_match *match, pynn_error *error)
{
    pynn_slot *x = match->slots[INPUT];
    const pynn_shape *shape = &x->tensor.shape;
    int32_t axis = shape->rank - 2;
    if (shape->dims[axis] <= 0 || shape->dims[axis + 1] <= 0 || !parameters_cover(match, axis) ||
        (int64_t)shape->dims[axis] * shape->dims[axis + 1] > INT32_MAX) {
        return PYNN_OK;
    }
    int32_t sizes[PYNN_MAX_RANK];
    for (int32_t i = 0; i < axis; i++) {
        sizes[i] = pynn_own_size(i);
    }
    sizes[axis] = shape->dims[axis] * shape->dims[axis + 1];
    pynn_slot *sources[] = {NULL, match->slots[GAMMA], match->slots[BETA]};
    PYNN_TRY(pynn_reshaped(match, x, (pynn_ints){axis + 1, sizes}, &sources[0], error));
    pynn_group_normalization d = {shape->dims[axis], epsilon_of(match), PYNN_NHWC};
    pynn_slot *y;
    PYNN_TRY(pynn_attempt(match, &pynn_type_group_normalization, &d, sources, 3, &y, error));
    if (y == NULL) {
        return PYNN_OK;
    }
    pynn_credit_match(y->layer, match);
    sizes[axis] = shape->dims[axis];
    sizes[axis + 1] = shape->dims[axis + 1];
    PYNN_TRY(pynn_reshaped(match, y, (pynn_ints){shape->rank, sizes}, &y, error));
    pynn_replace(match->root->outputs, y);
    return PYNN_OK;
}

static pynn_status centred(const pynn_match *match, pynn_error *error)
{
    int32_t rank = match->slots[INPUT]->tensor.shape.rank;
    uint32_t kept = ~reduced_axes(match) & ((1U << rank) - 1);
    if (match->root->outputs->tensor.shape.rank != rank) {
        return PYNN_OK;
    }
    if (rank > 2 && kept == (1U | 1U << (rank - 1)) && parameters_cover(match, rank - 1)) {
        pynn_group_normalization d = {0, epsilon_of(match), PYNN_NHWC};
        return pynn_fuse(match, &pynn_type_group_normalization, &d, &match->slots[INPUT], 3, error);
    }
    if (rank > 3 && kept == (1U | 1U << (rank - 2))) {
        return in_groups(match, error);
    }
    return along_last_axes(match, &pynn_type_layer_normalization, error);
}

static pynn_status uncentred(const pynn_match *match, pynn_error *error)
{
    return along_last_axes(match, &pynn_type_rms_normalization, error);
}

/* ---- A sum that is divided by the number of its terms is a mean ---- */

static pynn_status to_mean(const pynn_match *match, pynn_error *error)
{
    const pynn_layer *sum = match->layers[1];
    const pynn_shape *shape = &sum->node.inputs[0]->shape;
    uint32_t axes = 0;
    double terms = pynn_reduce_axes(&sum->node, &axes) ? 1 : 0;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        terms *= pynn_has_bit(axes, axis) ? (double)pynn_max(shape->dims[axis], 0) : 1;
    }
    bool divides = ((const pynn_binary *)match->root->node.descriptor)->function == PYNN_BINARY_DIV;
    double count = pynn_load_real(&match->slots[COUNT]->tensor, 0);
    if (terms == 0 || pynn_source(sum, 1) != NULL ||
        (float)count != (float)(divides ? terms : 1 / terms)) {
        return PYNN_OK;
    }
    pynn_reduce mean = *(const pynn_reduce *)sum->node.descriptor;
    mean.function = PYNN_REDUCE_MEAN;
    return pynn_fuse(match, &pynn_type_reduce, &mean, &match->slots[INPUT], 1, error);
}

const pynn_rule pynn_fuse_normalization[] = {
    {PYNN_PATTERN(PYNN_EITHER(PYNN_MUL(PYNN_REDUCE(SUM, X), PYNN_SCALAR(COUNT)),
                              PYNN_DIV(PYNN_REDUCE(SUM, X), PYNN_SCALAR(COUNT)))),
     PYNN_FLOATS, .apply = to_mean},
    {PYNN_PATTERN(DIVIDED(CENTRED, VARIANCE)), PYNN_FLOATS, is_consistent, centred},
    {PYNN_PATTERN(PYNN_ADD(PYNN_MUL(X, FACTOR_OF(VARIANCE)), VIEWED(SHIFT))), PYNN_FLOATS,
     is_consistent, centred},
    {PYNN_PATTERN(DIVIDED(X, MEAN_SQUARE)), PYNN_FLOATS, is_consistent, uncentred},
    {0},
};
