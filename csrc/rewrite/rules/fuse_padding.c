/* Lets a convolution or a max pooling do the zero padding of the Pad before it. */
#include "rewrite/rules.h"

#include "layers/matrix/weighted_sum.h"
#include "layers/movement/pad.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/pooling.h"
#include "rewrite/views.h"
#include "tensor/elements.h"
#include "tensor/finite.h"

enum { LARGEST_AMOUNT = 1 << 16 };

/* Whether a layer only surrounds images with zeros, and if so their `amounts` for rows and columns.
 * The images have one more axis than the layer, unless `added` is PYNN_UNKNOWN. */
static bool is_zero_border(const pynn_node *node, int32_t added, bool channels_first,
                           int32_t amounts[4])
{
    if (node->type != &pynn_type_pad || !pynn_node_ranks_known(node)) {
        return false;
    }
    const pynn_pad *d = node->descriptor;
    const pynn_tensor *value = node->inputs[PYNN_PAD_VALUE];
    if (d->mode != PYNN_PAD_CONSTANT || d->padding.count != (added == PYNN_UNKNOWN ? 8 : 6) ||
        node->inputs[PYNN_PAD_PADDING] != NULL || (value != NULL && value->data == NULL) ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return false;
    }
    int64_t element = 0;
    pynn_tensor filler = *node->outputs[0];
    filler.data = &element;
    pynn_pad_element(node, &element);
    const int32_t *listed = d->padding.values;
    for (int32_t i = 0, first = channels_first ? 4 : 2; i < 8; i++) {
        int32_t amount = i / 2 == added && added != PYNN_UNKNOWN ? 0 : *listed++;
        bool is_spatial = i >= first && i < first + 4;
        if (amount < 0 || amount > (is_spatial ? LARGEST_AMOUNT : 0)) {
            return false;
        }
        if (is_spatial) {
            amounts[i - first] = amount;
        }
    }
    return pynn_load_real(&filler, 0) == 0;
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
    if (padding == NULL || padding->same) {
        return PYNN_OK;
    }
    /* A 1-D convolution begins by adding an axis. */
    pynn_slot *image = pynn_source(layer, 0);
    int32_t added =
        pynn_viewed(image) != NULL ? pynn_extra_axis(image, pynn_viewed(image)) : PYNN_UNKNOWN;
    pynn_layer *pad = (added != PYNN_UNKNOWN ? pynn_viewed(image) : image)->layer;
    int32_t amounts[4] = {0};
    if (!is_zero_border(&pad->node, added, pynn_is_channels_first(node), amounts) ||
        !(pools ? pooling_can_pad(layer, pad, amounts)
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
    image = pynn_source(pad, 0);
    if (added != PYNN_UNKNOWN) {
        PYNN_TRY(pynn_append(image, &pynn_type_expand_dims, &(pynn_expand_dims){added},
                             &image->tensor, &image, error));
    }
    return pynn_reconnect(match->rewriter, layer, 0, image, error);
}

const pynn_rule pynn_fuse_padding[] = {{.apply = fuse}, {0}};
