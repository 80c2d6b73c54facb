/* Moves a Transpose down past any layer whose traits allow it, towards another with which it can
 * merge or cancel. */
#include "base/integers.h"
#include "rewrite/axes.h"
#include "rewrite/rules.h"

#include <string.h>

enum { MOST_CONSUMERS = 4 };

/* How one layer would change. */
typedef struct {
    pynn_layer *layer;
    pynn_traits traits;
    int32_t data_count; /* of the inputs, from the first, whose axes are those of the result */
    int32_t rank;
    int32_t order[PYNN_MAX_RANK]; /* of the Transpose that sinks */
    int32_t inverse[PYNN_MAX_RANK];
} sinking;

/* Whether it broadcasts alike against axes in any order. */
static bool is_single_value(const sinking *s, const pynn_slot *source)
{
    return s->traits.elementwise && pynn_elements(&source->tensor) == 1;
}

static bool comes_in_order(const sinking *s, const pynn_slot *source)
{
    int32_t order[PYNN_MAX_RANK];
    return source->tensor.shape.rank == s->rank && pynn_order_of(source->layer, order) &&
           memcmp(order, s->order, sizeof order) == 0;
}

/* Picks the first Transpose that moves data, or else the last. */
static bool choose_order(sinking *s)
{
    bool found = false;
    for (int32_t i = 0; i < s->data_count; i++) {
        const pynn_slot *source = s->layer->inputs[i].source;
        int32_t order[PYNN_MAX_RANK];
        if (source == NULL || source->tensor.shape.rank != s->rank ||
            !pynn_order_of(source->layer, order)) {
            continue;
        }
        found = true;
        memcpy(s->order, order, sizeof order);
        for (int32_t axis = 0; axis < s->rank; axis++) {
            s->inverse[order[axis]] = axis;
        }
        if (!pynn_moves_no_data(&source->tensor.shape, order)) {
            break;
        }
    }
    return found && !pynn_is_identity((pynn_ints){s->rank, s->order});
}

/* The order of the Transpose after an output. False if there is none that would do. */
static bool order_of_result(const sinking *s, const pynn_tensor *result,
                            int32_t order[PYNN_MAX_RANK])
{
    uint32_t named = pynn_named_axes(&s->layer->node, s->rank);
    uint32_t dropped = result->shape.rank == s->rank ? 0 : named;
    int32_t count = 0;
    for (int32_t axis = 0; axis < s->rank; axis++) {
        if (pynn_has_bit(dropped, axis)) {
            continue;
        }
        order[count] = 0;
        for (int32_t other = 0; other < s->rank; other++) {
            order[count] += !pynn_has_bit(dropped, other) && s->order[other] < s->order[axis];
        }
        count++;
    }
    return count == result->shape.rank && result->quantization.count <= 1;
}

/* An integer product over several axes rounds after each factor, so they must keep their order. */
static bool keeps_integers(const sinking *s)
{
    const pynn_node *node = &s->layer->node;
    pynn_shape named = {s->rank};
    for (int32_t axis = 0; axis < s->rank; axis++) {
        named.dims[axis] = pynn_has_bit(pynn_named_axes(node, s->rank), axis) ? PYNN_UNKNOWN : 1;
    }
    bool all_named = s->traits.axes != 0 && pynn_named_axes(node, s->rank) == 0;
    return s->traits.moves_elements || pynn_dtype_in(node->inputs[0]->dtype, PYNN_FLOATS) ||
           (!all_named && pynn_moves_no_data(&named, s->order));
}

/* Otherwise the Transpose would stay, and sinking would add a second. */
static bool all_consumers_follow(const pynn_slot *slot)
{
    bool follow = slot->connection_count <= MOST_CONSUMERS;
    for (const pynn_connection *c = slot->first_connection; follow && c != NULL; c = c->next) {
        const pynn_node *node = &c->layer->node;
        follow = pynn_takes_any_order(node) || node->type == &pynn_type_transpose ||
                 node->type == &pynn_type_shape;
    }
    return follow;
}

/* Whether one Transpose after the layer costs no more than those before it. A layer such as Softmax
 * might itself be slower along another axis. */
static bool costs_no_more_after(const sinking *s)
{
    const pynn_node *node = &s->layer->node;
    return node->output_count == 1 && (s->traits.elementwise || s->traits.axes != 0 ||
                                       s->data_count > 1 || node->outputs[0]->shape.rank < s->rank);
}

/* An input in another order needs a Transpose of its own. `*mixed` says whether there is one. */
static bool pays(const sinking *s, bool *mixed)
{
    int32_t saved = 0;
    int32_t added = 0;
    bool all_go = true;
    for (int32_t i = 0; i < s->data_count; i++) {
        const pynn_slot *source = s->layer->inputs[i].source;
        if (source == NULL || source->tensor.data != NULL || is_single_value(s, source)) {
            continue;
        }
        const pynn_shape *shape = &source->tensor.shape;
        pynn_shape raised = {s->rank};
        for (int32_t axis = 0, lead = s->rank - shape->rank; axis < s->rank; axis++) {
            raised.dims[axis] = axis < lead ? 1 : shape->dims[axis - lead];
        }
        bool moves = !pynn_moves_no_data(&raised, s->order);
        if (comes_in_order(s, source)) {
            saved += moves;
            all_go = all_go && (!moves || all_consumers_follow(source));
        } else {
            added += moves;
            *mixed = true;
        }
    }
    if (added > saved || (*mixed && s->layer->settled)) {
        return false;
    }
    return (added == 0 && all_go && costs_no_more_after(s)) || pynn_leads_to_transpose(s->layer);
}

/* Leaves `sources[i]` NULL for an input that stays. */
static pynn_status find_sources(pynn_rewriter *rewriter, const sinking *s, pynn_slot **sources,
                                bool *found, pynn_error *error)
{
    *found = true;
    for (int32_t i = 0; *found && i < s->data_count; i++) {
        pynn_slot *source = s->layer->inputs[i].source;
        if (source != NULL && comes_in_order(s, source)) {
            sources[i] = source->layer->inputs[0].source;
        } else if (source != NULL && !is_single_value(s, source)) {
            PYNN_TRY(pynn_transposed(rewriter, source, (pynn_ints){s->rank, s->inverse},
                                     &sources[i], error));
            *found = sources[i] != NULL;
        }
    }
    return PYNN_OK;
}

static bool can_sink(sinking *s, bool *mixed)
{
    const pynn_node *node = &s->layer->node;
    bool all_are_data = s->traits.elementwise || (node->type->flags & PYNN_VARIADIC) != 0;
    s->data_count = all_are_data ? node->input_count : 1;
    s->rank = s->traits.elementwise ? node->outputs[0]->shape.rank : node->inputs[0]->shape.rank;
    bool possible = choose_order(s) && keeps_integers(s);
    for (int32_t i = 0; possible && i < node->output_count; i++) {
        int32_t order[PYNN_MAX_RANK];
        possible = order_of_result(s, node->outputs[i], order);
    }
    return possible && pays(s, mixed);
}

static pynn_status sink(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    sinking s = {layer, pynn_traits_of(&layer->node)};
    bool mixed = false;
    if (!can_sink(&s, &mixed)) {
        return PYNN_OK;
    }
    pynn_slot **sources =
        pynn_region_alloc(&match->rewriter->scratch, s.data_count, sizeof(pynn_slot *), error);
    PYNN_TRY_POINTER(sources, error);
    bool found;
    PYNN_TRY(find_sources(match->rewriter, &s, sources, &found, error));
    if (!found) {
        return PYNN_OK;
    }
    /* The Transposes that it has just been given must not sink in their turn. */
    layer->settled = layer->settled || mixed;
    for (int32_t i = 0; i < s.data_count; i++) {
        PYNN_TRY(sources[i] != NULL ? pynn_reconnect(match->rewriter, layer, i, sources[i], error)
                                    : PYNN_OK);
    }
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        int32_t order[PYNN_MAX_RANK];
        order_of_result(&s, layer->node.outputs[i], order);
        PYNN_TRY(pynn_transpose_result(
            &layer->outputs[i], (pynn_ints){layer->node.outputs[i]->shape.rank, order}, error));
    }
    pynn_renumber_axes(layer, (pynn_ints){s.rank, s.order});
    return PYNN_OK;
}

static bool takes_any_order(const pynn_match *match)
{
    return match->root->node.output_count > 0 && pynn_takes_any_order(&match->root->node);
}

const pynn_rule pynn_sink_transposes[] = {{.when = takes_any_order, .apply = sink}, {0}};
