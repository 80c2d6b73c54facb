/* Two Transposes in a row are one, or none. Nor does asking for its shape need one. */
#include "layers/indexing/gather.h"
#include "rewrite/rules.h"

static pynn_status merge(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    pynn_slot *source = layer->inputs[0].source;
    int32_t sources[PYNN_MAX_RANK];
    int32_t inner[PYNN_MAX_RANK];
    if (!pynn_order_of(layer, sources)) {
        return PYNN_OK;
    }
    pynn_ints order = {source->tensor.shape.rank, sources};
    bool follows_another = pynn_order_of(source->layer, inner);
    if (follows_another) {
        for (int32_t axis = 0; axis < order.count; axis++) {
            sources[axis] = inner[sources[axis]];
        }
        source = source->layer->inputs[0].source;
    }
    if (pynn_is_identity(order)) {
        PYNN_TRY(pynn_bypass(layer->outputs, source, error));
    }
    if (follows_another && layer->outputs->connection_count > 0) {
        PYNN_TRY(pynn_transposed(match->rewriter, source, order, &source, error));
        if (source != NULL) {
            source->layer->node.name = layer->node.name;
            pynn_replace(layer->outputs, source);
        }
    }
    return PYNN_OK;
}

static pynn_status reorder_shape(const pynn_match *match, pynn_error *error)
{
    pynn_slot *old = match->root->outputs;
    const pynn_layer *transpose = match->root->inputs[0].source->layer;
    int32_t order[PYNN_MAX_RANK];
    if (!pynn_order_of(transpose, order)) {
        return PYNN_OK;
    }
    pynn_slot *operands[2];
    PYNN_TRY(pynn_append(transpose->inputs[0].source, &pynn_type_shape,
                         match->root->node.descriptor, &old->tensor, &operands[PYNN_GATHER_DATA],
                         error));
    PYNN_TRY(pynn_new_integers(match, (pynn_ints){pynn_elements(&old->tensor), order}, PYNN_INT32,
                               &operands[PYNN_GATHER_INDICES], error));
    pynn_slot *reordered;
    PYNN_TRY(pynn_combine(operands, 2, &pynn_type_gather, NULL, &old->tensor, &reordered, error));
    pynn_replace(old, reordered);
    return PYNN_OK;
}

const pynn_rule pynn_merge_transposes[] = {
    {PYNN_PATTERN(PYNN_OP(transpose, PYNN_ANYTHING)), .apply = merge},
    {PYNN_PATTERN(PYNN_OP(shape, PYNN_ANYTHING)), .apply = reorder_shape},
    {0},
};
