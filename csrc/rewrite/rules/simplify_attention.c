/* Gives an Attention the work of the layers around it: scaling the query or the keys, moving their
 * axes, and repeating the keys and values for the heads that share them. */
#include "layers/attention/attention.h"
#include "layers/shape/reshape.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"
#include "rewrite/views.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

enum { SOURCE, FACTOR, KEYS, VALUES };

#define X PYNN_ANY(SOURCE)
#define AS_QUERY(x) PYNN_OP(attention, x)
#define AS_KEYS(x) PYNN_OP(attention, PYNN_ANYTHING, x)
#define AS_VALUES(x) PYNN_OP(attention, PYNN_ANYTHING, PYNN_ANYTHING, x)
#define AS_OPERAND(x) PYNN_EITHER(AS_QUERY(x), AS_KEYS(x), AS_VALUES(x))

static pynn_attention descriptor_of(const pynn_layer *layer)
{
    return *(const pynn_attention *)layer->node.descriptor;
}

/* The input of the root that the second matched layer feeds. */
static int32_t matched_input(const pynn_match *match)
{
    int32_t input = 0;
    while (pynn_source(match->root, input)->layer != match->layers[1]) {
        input++;
    }
    return input;
}

static bool feeds_once(const pynn_match *match)
{
    return match->layers[1]->outputs->connection_count == 1;
}

static pynn_status take_operand(const pynn_match *match, const pynn_attention *d, pynn_slot *source,
                                pynn_error *error)
{
    int32_t input = matched_input(match);
    for (int32_t i = 1; i < match->layer_count; i++) {
        pynn_credit(match->root, match->layers[i]);
    }
    PYNN_TRY(pynn_restate(match->root, &pynn_type_attention, d, error));
    return pynn_reconnect(match->rewriter, match->root, input, source, error);
}

/* ---- Scales ---- */

#define SCALED PYNN_EITHER(PYNN_MUL(X, PYNN_SCALAR(FACTOR)), PYNN_DIV(X, PYNN_SCALAR(FACTOR)))

static pynn_status take_scale(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->layers[1]->node;
    const pynn_tensor *x = &match->slots[SOURCE]->tensor;
    pynn_attention d = descriptor_of(match->root);
    int32_t depth = pynn_head_axes[d.query_layout][PYNN_DEPTH_AXIS];
    if (x->shape.rank != PYNN_HEAD_RANK || x->dtype != node->outputs[0]->dtype ||
        (d.scale == 0 && match->root->node.inputs[0]->shape.dims[depth] == PYNN_UNKNOWN)) {
        return PYNN_OK;
    }
    double scale = pynn_attention_scale(&match->root->node);
    double factor = pynn_load_real(&match->slots[FACTOR]->tensor, 0);
    bool divides = ((const pynn_binary *)node->descriptor)->function == PYNN_BINARY_DIV;
    d.scale = (float)(divides ? scale / factor : scale * factor);
    return isnormal(d.scale) ? take_operand(match, &d, match->slots[SOURCE], error) : PYNN_OK;
}

/* ---- Layouts ---- */

/* Changes a layout to the one that has at `moved[axis]` what it has at `axis`, if there is one. The
 * fast operator needs the depth of the query and of the output to be last. */
static bool move_axes(pynn_head_layout *layout, const int32_t *moved, bool depth_is_last)
{
    int32_t axes[PYNN_HEAD_RANK];
    for (int32_t i = 0; i < PYNN_HEAD_RANK; i++) {
        axes[i] = moved[pynn_head_axes[*layout][i]];
    }
    for (pynn_head_layout other = 0; other < PYNN_HEAD_LAYOUTS; other++) {
        if (memcmp(axes, pynn_head_axes[other], sizeof axes) == 0 &&
            !(depth_is_last && other == PYNN_BHDS)) {
            *layout = other;
            return true;
        }
    }
    return false;
}

/* Whether the matched operand can be read from the source of a Transpose of this order. */
static bool read_through(const pynn_match *match, const int32_t *order, pynn_attention *d)
{
    *d = descriptor_of(match->root);
    pynn_head_layout *layouts[] = {&d->query_layout, &d->key_layout, &d->value_layout};
    int32_t input = matched_input(match);
    return move_axes(layouts[input], order, input == PYNN_ATTENTION_QUERY);
}

static bool can_take_transpose(const pynn_match *match)
{
    int32_t order[PYNN_MAX_RANK];
    pynn_attention d;
    return feeds_once(match) && pynn_order_of(match->layers[1], order) &&
           read_through(match, order, &d);
}

static pynn_status take_transpose(const pynn_match *match, pynn_error *error)
{
    int32_t order[PYNN_MAX_RANK];
    pynn_attention d;
    pynn_order_of(match->layers[1], order);
    read_through(match, order, &d);
    return take_operand(match, &d, match->slots[SOURCE], error);
}

/* The tensor whose batches and heads were merged just to be split again, or NULL. */
static pynn_slot *before_merging(const pynn_match *match, int32_t merged_axis)
{
    const pynn_slot *split = match->layers[1]->outputs;
    const pynn_slot *merged = match->slots[SOURCE];
    pynn_slot *source = pynn_viewed(merged);
    bool same = source != NULL && merged_axis == 0 && source->tensor.shape.rank == PYNN_HEAD_RANK;
    for (int32_t axis = 0; same && axis < PYNN_HEAD_RANK; axis++) {
        same = pynn_same_size(source, axis, axis < 2 ? split : merged, axis < 2 ? axis : axis - 1);
    }
    return same ? source : NULL;
}

/* PyTorch transposes some operands while their batches and heads are one axis, and then splits that
 * axis. This gives the order of a Transpose that would follow the split instead. */
static bool order_after_split(const pynn_match *match, int32_t order[PYNN_HEAD_RANK])
{
    const pynn_slot *split = match->layers[1]->outputs;
    const pynn_slot *merged = match->layers[2]->outputs;
    int32_t before[PYNN_MAX_RANK];
    if (merged->tensor.shape.rank != 3 || !pynn_order_of(merged->layer, before) ||
        (split->tensor.shape.dims[1] <= 0 && before_merging(match, before[0]) == NULL) ||
        !pynn_same_size(split, 2, merged, 1) || !pynn_same_size(split, 3, merged, 2)) {
        return false;
    }
    order[0] = before[0];
    order[1] = before[0] + 1;
    order[2] = before[1] + (before[1] > before[0]);
    order[3] = before[2] + (before[2] > before[0]);
    return true;
}

static bool can_take_merged_transpose(const pynn_match *match)
{
    int32_t order[PYNN_HEAD_RANK];
    pynn_attention d;
    return feeds_once(match) && order_after_split(match, order) && read_through(match, order, &d);
}

static pynn_status take_merged_transpose(const pynn_match *match, pynn_error *error)
{
    int32_t order[PYNN_HEAD_RANK] = {0};
    pynn_attention d;
    order_after_split(match, order);
    read_through(match, order, &d);
    pynn_slot *split = before_merging(match, order[0]);
    if (split != NULL) {
        return take_operand(match, &d, split, error);
    }
    int32_t sizes[PYNN_HEAD_RANK];
    for (int32_t axis = 0; axis < PYNN_HEAD_RANK; axis++) {
        sizes[axis] = pynn_own_size(axis - (axis > order[0]));
    }
    sizes[order[0]] = -1;
    sizes[order[1]] = match->layers[1]->outputs->tensor.shape.dims[1];
    PYNN_TRY(pynn_reshaped(match, match->slots[SOURCE], (pynn_ints){PYNN_HEAD_RANK, sizes}, &split,
                           error));
    return take_operand(match, &d, split, error);
}

static pynn_status transpose_output(const pynn_match *match, pynn_error *error)
{
    const pynn_layer *attention = match->layers[1];
    pynn_attention d = descriptor_of(attention);
    int32_t order[PYNN_MAX_RANK];
    int32_t moved[PYNN_HEAD_RANK];
    if (d.scores != PYNN_SCORES_NONE || !pynn_order_of(match->root, order)) {
        return PYNN_OK;
    }
    for (int32_t axis = 0; axis < PYNN_HEAD_RANK; axis++) {
        moved[order[axis]] = axis;
    }
    if (!move_axes(&d.output_layout, moved, true)) {
        return PYNN_OK;
    }
    pynn_slot *sources[PYNN_ATTENTION_INPUTS];
    for (int32_t i = 0; i < PYNN_ATTENTION_INPUTS; i++) {
        sources[i] = pynn_source(attention, i);
    }
    return pynn_fuse(match, &pynn_type_attention, &d, sources, PYNN_ATTENTION_INPUTS, error);
}

/* ---- Grouped heads ---- */

#define REPEATED(name)                                                                             \
    PYNN_OP(reshape,                                                                               \
            PYNN_EITHER(PYNN_OP(broadcast_to, PYNN_ANY(name)), PYNN_OP(tile, PYNN_ANY(name))))

/* Whether `operand` is `single` repeated along an axis of size 1 that follows the heads, and is
 * then merged with them. Exporters compute the other sizes anew, such as the length of a cache from
 * that of a mask, so an unknown one is taken to stay. The layer checks it against the other inputs.
 */
static bool repeats_heads(const pynn_slot *operand, const pynn_slot *single, int32_t head_axis)
{
    const pynn_slot *repeated = pynn_source(operand->layer, 0);
    const pynn_shape *shape = &single->tensor.shape;
    bool repeats = shape->rank == PYNN_HEAD_RANK + 1 &&
                   repeated->tensor.shape.rank == shape->rank && shape->dims[head_axis] > 0 &&
                   shape->dims[head_axis + 1] == 1 &&
                   pynn_same_size(single, head_axis, repeated, head_axis);
    for (int32_t axis = 0; repeats && axis < PYNN_HEAD_RANK; axis++) {
        int32_t own = axis + (axis > head_axis);
        repeats = axis == head_axis || (shape->dims[own] == repeated->tensor.shape.dims[own] &&
                                        shape->dims[own] == operand->tensor.shape.dims[axis]);
    }
    return repeats;
}

static pynn_status share_heads(const pynn_match *match, pynn_error *error)
{
    pynn_attention d = descriptor_of(match->root);
    const int32_t axes[] = {pynn_head_axes[d.key_layout][PYNN_HEAD_AXIS],
                            pynn_head_axes[d.value_layout][PYNN_HEAD_AXIS]};
    pynn_slot *const *singles = &match->slots[KEYS];
    for (int32_t i = 0; i < 2; i++) {
        if (!repeats_heads(pynn_source(match->root, PYNN_ATTENTION_KEYS + i), singles[i],
                           axes[i])) {
            return PYNN_OK;
        }
    }
    if (!pynn_same_size(singles[0], axes[0], singles[1], axes[1])) {
        return PYNN_OK;
    }
    for (int32_t i = 1; i < match->layer_count; i++) {
        pynn_credit(match->root, match->layers[i]);
    }
    for (int32_t i = 0; i < 2; i++) {
        int32_t axis = axes[i] + 1;
        pynn_slot *shared;
        PYNN_TRY(pynn_append(singles[i], &pynn_type_squeeze, &(pynn_squeeze){{1, &axis}},
                             &singles[i]->tensor, &shared, error));
        PYNN_TRY(
            pynn_reconnect(match->rewriter, match->root, PYNN_ATTENTION_KEYS + i, shared, error));
    }
    return PYNN_OK;
}

const pynn_rule pynn_simplify_attention[] = {
    {PYNN_PATTERN(PYNN_EITHER(AS_QUERY(SCALED), AS_KEYS(SCALED))), PYNN_FLOATS, feeds_once,
     take_scale},
    {PYNN_PATTERN(AS_OPERAND(PYNN_OP(transpose, X))), PYNN_FLOATS, can_take_transpose,
     take_transpose},
    {PYNN_PATTERN(AS_OPERAND(PYNN_OP(reshape, PYNN_OP(transpose, X)))), PYNN_FLOATS,
     can_take_merged_transpose, take_merged_transpose},
    {PYNN_PATTERN(PYNN_OP(transpose, AS_QUERY(PYNN_ANYTHING))), PYNN_FLOATS,
     .apply = transpose_output},
    {PYNN_PATTERN(PYNN_OP(attention, PYNN_ANYTHING, REPEATED(KEYS), REPEATED(VALUES))), PYNN_FLOATS,
     .apply = share_heads},
    {0},
};
