/* Lets a convolution or a max pooling do the zero padding of the Pad before it. */
#include "rewrite/rules.h"

#include "layers/matrix/weighted_sum.h"
#include "layers/movement/pad.h"
#include "layers/spatial/pooling.h"
#include "tensor/elements.h"
#include "tensor/finite.h"

enum { LARGEST_AMOUNT = 1 << 16 };

/* The amounts of a layer that only surrounds NHWC images with zeros, or NULL. */
static const int32_t *zero_border(const pynn_node *node)
{
    if (node->type != &pynn_type_pad || !pynn_node_ranks_known(node)) {
        return NULL;
    }
    const pynn_pad *d = node->descriptor;
    const pynn_tensor *value = node->inputs[PYNN_PAD_VALUE];
    if (d->mode != PYNN_PAD_CONSTANT || d->padding.count != 8 ||
        node->inputs[PYNN_PAD_PADDING] != NULL || (value != NULL && value->data == NULL) ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return NULL;
    }
    int64_t element = 0;
    pynn_tensor filler = *node->outputs[0];
    filler.data = &element;
    pynn_pad_element(node, &element);
    const int32_t *amounts = d->padding.values;
    for (int32_t i = 0; i < 8; i++) {
        if (amounts[i] < 0 || amounts[i] > (i >= 2 && i < 6 ? LARGEST_AMOUNT : 0)) {
            return NULL;
        }
    }
    return pynn_load_real(&filler, 0) == 0 ? amounts + 2 : NULL;
}

/* A maximum ignores its own padding, which is the same as zeros only among values of at least 0,
 * and only while every window still covers some input. */
static bool pooling_can_pad(const pynn_layer *pool, pynn_layer *pad, const int32_t *amounts)
{
    const pynn_pooling *d = pool->node.descriptor;
    pynn_layer *producer = pad->inputs[0].source->layer;
    const pynn_clamp_kind *clamp = pynn_clamp_of(&producer->node);
    bool fits = d->kind == PYNN_POOL_MAX && d->rounding == PYNN_POOL_FLOOR && clamp != NULL &&
                pynn_clamp_bounds(*clamp).low == 0;
    for (int32_t i = 0; i < 4; i++) {
        fits = fits && d->stride[i / 2] > 0 && d->padding.amounts[i / 2][i % 2] == 0 &&
               amounts[i] < d->size[i / 2];
    }
    return fits;
}

/* A convolution skips its own padding, which is the same as zeros only for finite weights. */
static bool convolution_can_pad(const pynn_layer *layer, pynn_rewriter *rewriter)
{
    const pynn_tensor *weights = layer->node.inputs[PYNN_WEIGHTS];
    return pynn_afford(rewriter, pynn_tensor_bytes(weights)) && pynn_is_finite(weights);
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_node *node = &layer->node;
    bool pools = node->type == &pynn_type_pooling2d;
    pynn_padding *padding =
        pynn_member_of(node->descriptor, pools ? PYNN_MEMBER(pynn_pooling, padding)
                                               : node->type->traits.zero_padding);
    if (padding == NULL || padding->same || pynn_is_channels_first(node)) {
        return PYNN_OK;
    }
    pynn_layer *pad = layer->inputs[0].source->layer;
    const int32_t *amounts = zero_border(&pad->node);
    if (amounts == NULL || !(pools ? pooling_can_pad(layer, pad, amounts)
                                   : convolution_can_pad(layer, match->rewriter))) {
        return PYNN_OK;
    }
    pynn_padding total = *padding;
    for (int32_t i = 0; i < 4; i++) {
        if (__builtin_add_overflow(amounts[i], padding->amounts[i / 2][i % 2],
                                   &total.amounts[i / 2][i % 2])) {
            return PYNN_OK;
        }
    }
    *padding = total;
    if (pad->outputs->connection_count == 1) {
        pynn_credit(layer, pad);
    }
    return pynn_reconnect(match->rewriter, layer, 0, pad->inputs[0].source, error);
}

const pynn_rule pynn_fuse_padding[] = {{.apply = fuse}, {0}};
