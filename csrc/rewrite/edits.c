#include "rewrite/edits.h"

#include "base/buffer.h"
#include "layers/common/copy.h"
#include "layers/movement/transpose.h"
#include "layers/shape/reshape.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <string.h>

/* ---- Building ---- */

pynn_status pynn_new_constant(pynn_rewriter *rewriter, pynn_network *network, const char *name,
                              const pynn_tensor *info, pynn_slot **slot, pynn_error *error)
{
    pynn_buffer *buffer;
    PYNN_TRY(pynn_budget_charge(rewriter->budget, pynn_tensor_bytes(info), error));
    PYNN_TRY(pynn_buffer_create(pynn_tensor_bytes(info), &buffer, error));
    pynn_tensor value = *info;
    value.data = pynn_buffer_data(buffer);
    pynn_status status = pynn_network_add_constant(network, name, &value, buffer, slot, error);
    pynn_buffer_release(buffer);
    return status;
}

pynn_status pynn_new_integers(const pynn_match *match, pynn_ints values, pynn_dtype dtype,
                              pynn_slot **slot, pynn_error *error)
{
    PYNN_TRY(pynn_new_constant(match->rewriter, match->root->network, match->root->node.name,
                               &(pynn_tensor){dtype, {1, {values.count}}}, slot, error));
    for (int32_t i = 0; i < values.count; i++) {
        pynn_store_integer(&(*slot)->tensor, i, values.values[i]);
    }
    return PYNN_OK;
}

void pynn_done_reading(const pynn_slot *slot)
{
    if (slot != NULL && slot->layer->buffer != NULL) {
        pynn_buffer_page_out(slot->layer->buffer, slot->tensor.data,
                             pynn_tensor_bytes(&slot->tensor));
    }
}

/* A layer whose output has the name of `like` and the encoding of `encoding`. */
static pynn_status add_like(const pynn_slot *like, const pynn_layer_type *type,
                            const void *descriptor, pynn_slot *const *sources, int32_t count,
                            pynn_tensor encoding, pynn_layer **layer, pynn_error *error)
{
    PYNN_TRY(pynn_network_add(like->layer->network, type, descriptor, sources, count, like->name,
                              layer, error));
    encoding.shape = PYNN_UNKNOWN_SHAPE;
    PYNN_TRY(pynn_slot_declare((*layer)->outputs, &encoding, error));
    return pynn_slot_identify((*layer)->outputs, like->name, like->number, error);
}

pynn_status pynn_combine(pynn_slot *const *sources, int32_t count, const pynn_layer_type *type,
                         const void *descriptor, const pynn_tensor *encoding, pynn_slot **result,
                         pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(add_like(sources[0], type, descriptor, sources, count, *encoding, &layer, error));
    *result = layer->outputs;
    return PYNN_OK;
}

pynn_status pynn_append(pynn_slot *source, const pynn_layer_type *type, const void *descriptor,
                        const pynn_tensor *encoding, pynn_slot **result, pynn_error *error)
{
    return pynn_combine(&source, 1, type, descriptor, encoding, result, error);
}

/* Copies the stored values, as the two number their quantized axis differently. */
static void copy_transposed(pynn_tensor from, pynn_ints order, pynn_tensor to)
{
    int32_t from_strides[PYNN_MAX_RANK];
    int32_t to_strides[PYNN_MAX_RANK];
    pynn_shape_strides(&from.shape, from_strides);
    pynn_shape_strides(&to.shape, to_strides);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < order.count; axis++) {
        pynn_walk_add(&walk, to.shape.dims[axis], from_strides[order.values[axis]],
                      to_strides[axis]);
    }
    from.quantization.count = to.quantization.count = 0;
    pynn_move(NULL, &from, &to, &walk);
}

static pynn_status append_transpose(pynn_slot *source, pynn_ints order, pynn_slot **result,
                                    pynn_error *error)
{
    pynn_tensor from = source->tensor;
    for (int32_t rank = from.shape.rank; rank < order.count; rank++) {
        PYNN_TRY(pynn_append(source, &pynn_type_expand_dims, &(pynn_expand_dims){0}, &from, &source,
                             error));
    }
    return pynn_append(source, &pynn_type_transpose, &(pynn_transpose){order}, &from, result,
                       error);
}

pynn_status pynn_transposed(pynn_rewriter *rewriter, pynn_slot *source, pynn_ints order,
                            pynn_slot **result, pynn_error *error)
{
    *result = NULL;
    pynn_tensor from = source->tensor;
    if (from.data == NULL) {
        return from.quantization.count > 1 ? PYNN_OK
                                           : append_transpose(source, order, result, error);
    }
    if (pynn_is_compact(&from) || !pynn_afford(rewriter, pynn_tensor_bytes(&from))) {
        return PYNN_OK;
    }
    int32_t added = order.count - from.shape.rank;
    from.shape.rank = order.count;
    for (int32_t axis = 0; axis < order.count; axis++) {
        from.shape.dims[axis] = axis < added ? 1 : source->tensor.shape.dims[axis - added];
    }
    pynn_tensor to = from;
    for (int32_t axis = 0; axis < order.count; axis++) {
        to.shape.dims[axis] = from.shape.dims[order.values[axis]];
        if (order.values[axis] - added == from.quantization.axis) {
            to.quantization.axis = axis;
        }
    }
    PYNN_TRY(pynn_new_constant(rewriter, source->layer->network, source->name, &to, result, error));
    copy_transposed(from, order, (*result)->tensor);
    pynn_done_reading(source);
    return PYNN_OK;
}

/* ---- Rewiring ---- */

pynn_status pynn_reconnect(pynn_rewriter *rewriter, pynn_layer *layer, int32_t input,
                           pynn_slot *source, pynn_error *error)
{
    if (layer->inputs[input].source != NULL) {
        pynn_rewriter_suspect(rewriter, layer->inputs[input].source->layer);
    }
    return pynn_layer_connect(layer, input, source, error);
}

void pynn_replace(pynn_slot *old, pynn_slot *fresh)
{
    fresh->name = old->name;
    fresh->number = old->number;
    pynn_slot_redirect(old, fresh);
}

pynn_status pynn_bypass(pynn_slot *old, pynn_slot *existing, pynn_error *error)
{
    for (pynn_connection *c = old->first_connection, *next; c != NULL; c = next) {
        next = c->next;
        if (c->layer->node.type != &pynn_type_output || c->layer->network->specialized) {
            PYNN_TRY(
                pynn_layer_connect(c->layer, (int32_t)(c - c->layer->inputs), existing, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_interpose(pynn_slot *slot, const pynn_tensor *info, const pynn_layer_type *type,
                           const void *descriptor, pynn_error *error)
{
    pynn_layer *layer;
    PYNN_TRY(add_like(slot, type, descriptor, NULL, 0, slot->tensor, &layer, error));
    pynn_slot_redirect(slot, layer->outputs);
    PYNN_TRY(pynn_slot_declare(slot, info, error));
    return pynn_layer_connect(layer, 0, slot, error);
}

pynn_status pynn_transpose_result(pynn_slot *slot, pynn_ints order, pynn_error *error)
{
    pynn_tensor info = slot->tensor;
    info.shape = PYNN_UNKNOWN_SHAPE;
    return pynn_is_identity(order)
               ? pynn_slot_declare(slot, &info, error)
               : pynn_interpose(slot, &info, &pynn_type_transpose, &(pynn_transpose){order}, error);
}

pynn_status pynn_restate(pynn_layer *layer, const pynn_layer_type *type, const void *descriptor,
                         pynn_error *error)
{
    void *copy;
    PYNN_TRY(pynn_descriptor_copy(type, descriptor, &layer->network->root->region, &copy, error));
    layer->node.type = type;
    layer->node.descriptor = copy;
    pynn_layer_outdate(layer);
    return PYNN_OK;
}

void pynn_credit(pynn_layer *layer, pynn_layer *absorbed)
{
    if (absorbed->credited) {
        return;
    }
    pynn_layer *last = absorbed;
    while (last->absorbed != NULL) {
        last = last->absorbed;
    }
    last->absorbed = layer->absorbed;
    layer->absorbed = absorbed;
    absorbed->credited = true;
}

void pynn_credit_match(pynn_layer *layer, const pynn_match *match)
{
    pynn_credit(layer, match->root);
    for (int32_t i = match->layer_count - 1; i >= 0; i--) {
        if (!match->shared[i]) {
            pynn_credit(layer, match->layers[i]);
        }
    }
}

pynn_status pynn_attempt(const pynn_match *match, const pynn_layer_type *type,
                         const void *descriptor, pynn_slot *const *sources, int32_t count,
                         pynn_slot **result, pynn_error *error)
{
    const pynn_slot *old = match->root->outputs;
    pynn_layer *layer;
    PYNN_TRY(add_like(old, type, descriptor, sources, count, old->tensor, &layer, error));
    pynn_status status = pynn_layer_refresh(layer, error);
    *result = status == PYNN_OK ? layer->outputs : NULL;
    return status == PYNN_ERROR_MEMORY ? status : PYNN_OK;
}

pynn_status pynn_fuse(const pynn_match *match, const pynn_layer_type *type, const void *descriptor,
                      pynn_slot *const *sources, int32_t count, pynn_error *error)
{
    pynn_slot *old = match->root->outputs;
    pynn_slot *fused;
    PYNN_TRY(pynn_attempt(match, type, descriptor, sources, count, &fused, error));
    if (fused != NULL && pynn_shape_merge(&old->tensor.shape, &fused->tensor.shape, NULL)) {
        pynn_credit_match(fused->layer, match);
        pynn_replace(old, fused);
    }
    return PYNN_OK;
}

/* ---- Looking ---- */

pynn_layer *pynn_sole_producer(const pynn_layer *layer, int32_t input)
{
    const pynn_slot *source = layer->inputs[input].source;
    bool sole = source != NULL && source->connection_count == 1 &&
                source->layer->node.output_count == 1 &&
                pynn_node_ranks_known(&source->layer->node);
    return sole ? source->layer : NULL;
}

bool pynn_is_identity(pynn_ints order)
{
    for (int32_t axis = 0; axis < order.count; axis++) {
        if (order.values[axis] != axis) {
            return false;
        }
    }
    return true;
}

bool pynn_order_of(const pynn_layer *layer, int32_t order[PYNN_MAX_RANK])
{
    const pynn_node *node = &layer->node;
    memset(order, 0, PYNN_MAX_RANK * sizeof *order);
    return node->type == &pynn_type_transpose && pynn_node_ranks_known(node) &&
           node->inputs[0]->quantization.count <= 1 &&
           pynn_same_encoding(node->inputs[0], node->outputs[0]) &&
           pynn_transpose_sources(node, order);
}
