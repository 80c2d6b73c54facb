/* Finds GroupNormalization as exporters spell it: a Reshape to (batch, groups, rest), a
 * normalization of each of those "channels", and a Reshape back. */
#include "layers/normalization/standardization.h"
#include "rewrite/rules.h"
#include "tensor/elements.h"

enum { INPUT, NORMALIZED };

static bool normalizes_groups(const pynn_match *match)
{
    const pynn_slot *x = match->slots[INPUT];
    const pynn_slot *normalized = match->slots[NORMALIZED];
    const pynn_node *node = &normalized->layer->node;
    const pynn_group_normalization *d = node->descriptor;
    int32_t groups = normalized->tensor.shape.dims[1];
    int32_t channels = x->tensor.shape.rank >= 2 ? x->tensor.shape.dims[1] : 0;
    bool fits = d->layout == PYNN_NCHW && groups > 0 && (d->groups == 0 || d->groups == groups) &&
                channels > 0 && channels % groups == 0 &&
                pynn_same_sizes(x, match->root->outputs) &&
                pynn_terms_equal(pynn_size_of(x, 0), pynn_size_of(normalized, 0));
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        fits = fits && (node->inputs[i] == NULL || node->inputs[i]->data != NULL);
    }
    return fits && pynn_afford(match->rewriter, 2 * sizeof(float) * (size_t)channels);
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->slots[NORMALIZED]->layer->node;
    pynn_group_normalization d = *(const pynn_group_normalization *)node->descriptor;
    d.groups = node->inputs[0]->shape.dims[1];
    pynn_slot *sources[PYNN_STANDARDIZE_BETA + 1] = {match->slots[INPUT]};
    int32_t channels = sources[0]->tensor.shape.dims[1];
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        const pynn_tensor *by_group = node->inputs[i];
        if (by_group == NULL) {
            continue;
        }
        PYNN_TRY(pynn_new_constant(match->rewriter, match->root->network, node->name,
                                   &(pynn_tensor){node->inputs[0]->dtype, {1, {channels}}},
                                   &sources[i], error));
        for (int32_t c = 0; c < channels; c++) {
            pynn_store_real(&sources[i]->tensor, c,
                            pynn_load_real(by_group, c / (channels / d.groups)));
        }
    }
    return pynn_fuse(match, node->type, &d, sources, PYNN_STANDARDIZE_BETA + 1, error);
}

#define GROUPS PYNN_OP(reshape, PYNN_ANY(INPUT))

const pynn_rule pynn_fuse_group_normalization[] = {
    {PYNN_PATTERN(PYNN_OP(reshape, PYNN_NAMED(NORMALIZED, PYNN_OP(group_normalization, GROUPS)))),
     PYNN_FLOATS, normalizes_groups, fuse},
    {0},
};
