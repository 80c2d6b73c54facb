/* The fast operators want channels last, so a layer that has them first gets a Transpose on each
 * side. Those between two such layers cancel later. A layer that is fast either way changes only if
 * its input has just been transposed to suit it. */
#include "rewrite/axes.h"
#include "rewrite/rules.h"

#include <string.h>

/* The orders that move the channels from axis 1 to the end, and back. */
static void channel_orders(int32_t rank, int32_t to_last[PYNN_MAX_RANK],
                           int32_t to_first[PYNN_MAX_RANK])
{
    for (int32_t axis = 1; axis < rank; axis++) {
        to_last[axis] = axis + 1 < rank ? axis + 1 : 1;
        to_first[to_last[axis]] = axis;
    }
}

static bool is_worth_turning(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (!pynn_is_channels_first(node)) {
        return false;
    }
    int32_t rank = node->inputs[0]->shape.rank;
    if (rank < 3 || node->output_count != 1 || node->outputs[0]->shape.rank != rank ||
        node->outputs[0]->quantization.count > 1 || !pynn_can_renumber_axes(node, rank)) {
        return false;
    }
    int32_t to_last[PYNN_MAX_RANK] = {0};
    int32_t to_first[PYNN_MAX_RANK] = {0};
    int32_t order[PYNN_MAX_RANK];
    channel_orders(rank, to_last, to_first);
    return (rank > 3 && pynn_traits_of(node).needs_channels_last) ||
           (pynn_order_of(match->root->inputs[0].source->layer, order) &&
            memcmp(order, to_first, sizeof order) == 0);
}

static pynn_status turn(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    pynn_traits traits = pynn_traits_of(&layer->node);
    int32_t rank = layer->node.inputs[0]->shape.rank;
    int32_t to_last[PYNN_MAX_RANK] = {0};
    int32_t to_first[PYNN_MAX_RANK] = {0};
    channel_orders(rank, to_last, to_first);
    int32_t images = traits.weights_follow_layout ? 2 : 1;
    pynn_slot *sources[2];
    for (int32_t i = 0; i < images; i++) {
        PYNN_TRY(pynn_transposed(match->rewriter, layer->inputs[i].source,
                                 (pynn_ints){rank, to_last}, &sources[i], error));
        if (sources[i] == NULL) {
            return PYNN_OK;
        }
    }
    for (int32_t i = 0; i < images; i++) {
        PYNN_TRY(pynn_reconnect(match->rewriter, layer, i, sources[i], error));
    }
    *(pynn_layout *)pynn_member_of(layer->node.descriptor, traits.layout) = PYNN_NHWC;
    pynn_renumber_axes(layer, (pynn_ints){rank, to_first});
    return pynn_transpose_result(layer->outputs, (pynn_ints){rank, to_first}, error);
}

const pynn_rule pynn_channels_last[] = {{.when = is_worth_turning, .apply = turn}, {0}};
