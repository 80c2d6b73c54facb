/* Finds RotaryEmbedding where a graph spells it out. With a and b the two halves of the last axis
 * of x, or else its even and its odd elements, and `join` what would put them together again:
 *
 *     x * cosines + join(-b, a) * sines
 *     join(a * cosines - b * sines, b * cosines + a * sines)
 */
#include "base/integers.h"
#include "layers/attention/rotary_embedding.h"
#include "layers/movement/concat.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"
#include "rewrite/views.h"

enum { WHOLE, COSINES, SINES, FIRSTS, SECONDS, JOINED };

#define X PYNN_ANY(WHOLE)
#define PART(name)                                                                                 \
    PYNN_NAMED(name, PYNN_EITHER(PYNN_OP(strided_slice, X), PYNN_OP(slice, X), PYNN_OP(split, X)))
#define A PART(FIRSTS)
#define B PART(SECONDS)
#define COS(x) PYNN_MUL(x, PYNN_ANY(COSINES))
#define SIN(x) PYNN_MUL(x, PYNN_ANY(SINES))

/* Exporters stack by giving each part a new axis. */
#define WITH_NEW_AXIS(x)                                                                           \
    PYNN_EITHER(PYNN_OP(unsqueeze, x), PYNN_OP(expand_dims, x), PYNN_OP(reshape, x))
#define STACKED(a, b)                                                                              \
    PYNN_EITHER(PYNN_OP(stack, a, b), PYNN_OP(concat, WITH_NEW_AXIS(a), WITH_NEW_AXIS(b)))
#define JOIN(a, b)                                                                                 \
    PYNN_EITHER(PYNN_NAMED(JOINED, PYNN_OP(concat, a, b)),                                         \
                PYNN_OP(reshape, PYNN_NAMED(JOINED, STACKED(a, b))))

/* The elements of the last axis that a slice takes. */
typedef struct {
    int64_t first;
    int32_t step; /* 0 if it is anything else */
} progression;

static progression taken_by_strided_slice(const pynn_node *node)
{
    const pynn_strided_slice *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t last = d->begin.count - 1;
    if (last < 0 || (d->ellipsis_mask == 0 && d->begin.count != shape->rank) ||
        pynn_has_bit(d->ellipsis_mask, last) || (uint32_t)d->ellipsis_mask >> last != 0 ||
        (d->shrink_axis_mask | d->new_axis_mask) != 0 || !pynn_traits_of(node).only_resizes) {
        return (progression){0};
    }
    int64_t first = pynn_has_bit(d->begin_mask, last) ? 0 : d->begin.values[last];
    return (progression){first < 0 ? first + shape->dims[shape->rank - 1] : first,
                         d->stride.count > 0 ? d->stride.values[last] : 1};
}

static progression taken_by(const pynn_slot *part)
{
    const pynn_layer *layer = part->layer;
    const pynn_node *node = &layer->node;
    int32_t last = part->tensor.shape.rank - 1;
    for (int32_t i = 1; i < node->input_count; i++) {
        if (node->inputs[i] != NULL) {
            return (progression){0};
        }
    }
    if (node->type == &pynn_type_strided_slice) {
        return taken_by_strided_slice(node);
    }
    if (node->type == &pynn_type_slice) {
        const pynn_ints *begin = &((const pynn_slice *)node->descriptor)->begin;
        return begin->count > last ? (progression){begin->values[last], 1} : (progression){0};
    }
    return (progression){(part - layer->outputs) * part->tensor.shape.dims[last],
                         node->output_count == 2};
}

/* Whether a slot has the leading axes of `x`, and then just these sizes. */
static bool has_rows_of(const pynn_slot *slot, const pynn_slot *x, pynn_ints row)
{
    int32_t leading = x->tensor.shape.rank - 1;
    bool same = slot->tensor.shape.rank == leading + row.count;
    for (int32_t axis = 0; same && axis < slot->tensor.shape.rank; axis++) {
        same = axis < leading ? pynn_same_size(slot, axis, x, axis)
                              : slot->tensor.shape.dims[axis] == row.values[axis - leading];
    }
    return same;
}

static bool is_interleaved(const pynn_match *match)
{
    return match->slots[JOINED]->tensor.shape.rank > match->slots[WHOLE]->tensor.shape.rank;
}

/* Whether the operands of a join lie side by side along its last axis, or alternate there. */
static bool joins_last_axis(const pynn_slot *joined, pynn_ints row)
{
    const pynn_node *node = &joined->layer->node;
    const pynn_shape *shape = &joined->tensor.shape;
    const int32_t *axis = node->type == &pynn_type_stack
                              ? &((const pynn_stack *)node->descriptor)->axis
                              : &((const pynn_concat *)node->descriptor)->axis;
    bool joins = node->input_count == 2 && (*axis == -1 || *axis == shape->rank - 1) &&
                 shape->rank >= row.count &&
                 (node->type == &pynn_type_stack ||
                  ((const pynn_concat *)node->descriptor)->origins.count == 0);
    for (int32_t i = 0; joins && i < row.count; i++) {
        joins = shape->dims[shape->rank - row.count + i] == row.values[i];
    }
    return joins;
}

static bool rotates_pairs(const pynn_match *match)
{
    const pynn_slot *x = match->slots[WHOLE];
    pynn_term width = pynn_size_of(x, -1);
    if (!pynn_is_number(width) || width.factor == 0 || width.factor % 2 != 0) {
        return false;
    }
    int32_t pairs = (int32_t)width.factor / 2;
    bool interleaved = is_interleaved(match);
    for (int32_t i = 0; i < 2; i++) {
        const pynn_slot *part = match->slots[FIRSTS + i];
        if (!has_rows_of(part, x, (pynn_ints){1, &pairs})) {
            return false;
        }
        progression taken = taken_by(part);
        if (taken.first != (interleaved ? i : i * pairs) || taken.step != (interleaved ? 2 : 1)) {
            return false;
        }
    }
    const int32_t sizes[] = {pairs, 2, 2 * pairs};
    pynn_ints whole_row = {1, &sizes[2]};
    if (!joins_last_axis(match->slots[JOINED], interleaved ? (pynn_ints){2, sizes} : whole_row)) {
        return false;
    }
    /* A view may add the axis of a stack or merge it again, but must leave the rows as they are. */
    for (int32_t i = 0; i < match->layer_count; i++) {
        const pynn_slot *result = match->layers[i]->outputs;
        const pynn_slot *source = pynn_viewed(result);
        if (source == NULL) {
            continue;
        }
        bool merges = source == match->slots[JOINED];
        if (!has_rows_of(result, merges ? x : source,
                         merges ? whole_row : (pynn_ints){2, (const int32_t[]){pairs, 1}})) {
            return false;
        }
    }
    return true;
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    const pynn_slot *cosines = match->slots[COSINES];
    bool for_each_pair = !pynn_traits_of(&match->root->node).elementwise;
    if (!pynn_same_size(cosines, -1, match->slots[for_each_pair ? FIRSTS : WHOLE], -1) ||
        !pynn_same_sizes(cosines, match->slots[SINES])) {
        return PYNN_OK;
    }
    pynn_rotary_embedding d = {is_interleaved(match)};
    return pynn_fuse(match, &pynn_type_rotary_embedding, &d, &match->slots[WHOLE], 3, error);
}

/* A Transpose that keeps the last axis moves down, where an Attention may take it. */
static pynn_status sink_transpose(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->root->node;
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t order[PYNN_MAX_RANK];
    int32_t inverse[PYNN_MAX_RANK];
    if (!pynn_order_of(match->layers[1], order) || order[rank - 1] != rank - 1) {
        return PYNN_OK;
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        inverse[order[axis]] = axis;
    }
    pynn_slot *sources[] = {match->slots[WHOLE], NULL, NULL};
    for (int32_t i = COSINES; i <= SINES; i++) {
        PYNN_TRY(pynn_transposed(match->rewriter, match->slots[i], (pynn_ints){rank, inverse},
                                 &sources[i], error));
        if (sources[i] == NULL) {
            return PYNN_OK;
        }
    }
    pynn_slot *y;
    PYNN_TRY(pynn_attempt(match, node->type, node->descriptor, sources, 3, &y, error));
    if (y == NULL) {
        return PYNN_OK;
    }
    pynn_credit(y->layer, match->root);
    PYNN_TRY(pynn_transposed(match->rewriter, y, (pynn_ints){rank, order}, &y, error));
    pynn_replace(match->root->outputs, y);
    return PYNN_OK;
}

const pynn_rule pynn_fuse_rotary_embedding[] = {
    {PYNN_PATTERN(PYNN_ADD(COS(X), SIN(JOIN(PYNN_UNARY(NEG, B), A)))), PYNN_FLOATS, rotates_pairs,
     fuse},
    {PYNN_PATTERN(JOIN(PYNN_SUB(COS(A), SIN(B)), PYNN_ADD(COS(B), SIN(A)))), PYNN_FLOATS,
     rotates_pairs, fuse},
    {PYNN_PATTERN(
         PYNN_OP(rotary_embedding, PYNN_OP(transpose, X), PYNN_ANY(COSINES), PYNN_ANY(SINES))),
     PYNN_FLOATS, .apply = sink_transpose},
    {0},
};
