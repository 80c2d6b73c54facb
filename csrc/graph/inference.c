/* Shape inference over a network. Results are kept until an edit outdates them, so building a
 * network while reading each new slot takes linear time. */
#include "graph/network.h"
#include "graph/symbolic.h"

void pynn_layer_outdate(pynn_layer *layer)
{
    if (!layer->inferred) {
        return;
    }
    layer->inferred = layer->checked = false;
    layer->walked_from = NULL;
    for (pynn_layer *stack = layer; stack != NULL;) {
        pynn_layer *top = stack;
        stack = top->walked_from;
        for (int32_t i = 0; i < top->node.output_count; i++) {
            for (pynn_connection *c = top->outputs[i].first_connection; c != NULL; c = c->next) {
                if (c->layer->inferred) {
                    c->layer->inferred = c->layer->checked = false;
                    c->layer->walked_from = stack;
                    stack = c->layer;
                }
            }
        }
    }
}

static pynn_status refuse_contradiction(const pynn_slot *slot, const pynn_shape *inferred,
                                        pynn_error *error)
{
    const pynn_shape *declared = &slot->declared.shape;
    pynn_node_invalid(&slot->layer->node, error,
                      "output %d is declared as %s but inferred as %s: ", pynn_slot_index(slot),
                      pynn_shape_text(declared).text, pynn_shape_text(inferred).text);
    if (declared->rank != inferred->rank) {
        return pynn_error_append(error, "the ranks differ");
    }
    int32_t axis = 0;
    while (!pynn_dims_differ(declared->dims[axis], inferred->dims[axis])) {
        axis++;
    }
    return pynn_error_append(error, "axis %d differs", axis);
}

static bool infers(const pynn_layer *layer)
{
    return layer->network != NULL && layer->network->method == PYNN_INFER_AND_VALIDATE;
}

static pynn_status merge_shapes(pynn_layer *layer, pynn_shape *inferred, pynn_error *error)
{
    PYNN_TRY(pynn_node_infer(&layer->node, inferred, error));
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        pynn_slot *slot = &layer->outputs[i];
        PYNN_TRY(infers(layer) ? pynn_infer_sizes(slot, &inferred[i], error) : PYNN_OK);
        if (!pynn_shape_merge(&slot->declared.shape, &inferred[i], &inferred[i])) {
            return refuse_contradiction(slot, &inferred[i], error);
        }
        if (pynn_shape_check(&inferred[i], error) != PYNN_OK) {
            return pynn_node_blame(&layer->node, error);
        }
        slot->tensor.shape = inferred[i];
    }
    return infers(layer) ? pynn_infer_values(layer, error) : PYNN_OK;
}

static bool is_connected(const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NULL && pynn_node_input(node, i)->need == PYNN_REQUIRED) {
            return false;
        }
    }
    return true;
}

static void forget(pynn_layer *layer)
{
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        pynn_slot *slot = &layer->outputs[i];
        slot->tensor = slot->declared;
        slot->symbolic.size_count = slot->symbolic.value_count = 0;
    }
}

/* Completes a layer's outputs from its inputs as they stand. */
static pynn_status complete(pynn_layer *layer, pynn_error *error)
{
    enum { FEW = 8 };
    forget(layer);
    if (is_connected(&layer->node)) {
        pynn_node_infer_types(&layer->node);
    }
    pynn_shape few[FEW];
    int32_t count = layer->node.output_count;
    pynn_shape *shapes = count <= FEW ? few : pynn_alloc(count, sizeof *shapes, error);
    PYNN_TRY_POINTER(shapes, error);
    pynn_status status = merge_shapes(layer, shapes, error);
    if (shapes != few) {
        pynn_free(shapes);
    }
    return status;
}

/* The next source of `layer` that is out of date, if any. */
static pynn_layer *next_outdated_source(pynn_layer *layer)
{
    while (layer->next_input < layer->node.input_count) {
        const pynn_slot *source = layer->inputs[layer->next_input++].source;
        if (source != NULL && !source->layer->inferred) {
            return source->layer;
        }
    }
    return NULL;
}

static pynn_layer *visit(pynn_layer *layer, pynn_layer *from)
{
    layer->visiting = true;
    layer->next_input = 0;
    layer->walked_from = from;
    return layer;
}

/* Brings a layer and all that feed it up to date. One that is not yet connected has only what it
 * declares. */
static pynn_status update(pynn_layer *target, pynn_error *error)
{
    pynn_status status = PYNN_OK;
    for (pynn_layer *top = target->inferred ? NULL : visit(target, NULL); top != NULL;) {
        pynn_layer *source = status == PYNN_OK ? next_outdated_source(top) : NULL;
        if (source != NULL && source->visiting) {
            status = pynn_node_invalid(&source->node, error, "it is part of a cycle");
        } else if (source != NULL) {
            top = visit(source, top);
        } else {
            forget(top);
            if (status == PYNN_OK && is_connected(&top->node)) {
                status = complete(top, error);
            }
            top->inferred = status == PYNN_OK;
            top->visiting = false;
            top = top->walked_from;
        }
    }
    return status;
}

pynn_status pynn_slot_info(pynn_slot *slot, const pynn_tensor **info, pynn_error *error)
{
    *info = &slot->tensor;
    return infers(slot->layer) ? update(slot->layer, error) : PYNN_OK;
}

static pynn_status require_declared_shapes(const pynn_layer *layer, pynn_error *error)
{
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        const pynn_shape *shape = &layer->outputs[i].declared.shape;
        if (!pynn_shape_is_known(shape)) {
            return pynn_node_invalid(&layer->node, error,
                                     "output %d is declared as %s, but validate_only needs every "
                                     "dimension; declare them, or use infer_and_validate",
                                     i, pynn_shape_text(shape).text);
        }
    }
    return PYNN_OK;
}

pynn_status pynn_layer_validate_shapes(pynn_layer *layer, pynn_shape_inference method,
                                       pynn_error *error)
{
    if (method == PYNN_VALIDATE_ONLY) {
        PYNN_TRY(require_declared_shapes(layer, error));
    }
    if (infers(layer)) {
        PYNN_TRY(update(layer, error));
        return is_connected(&layer->node) ? PYNN_OK : complete(layer, error);
    }
    /* Nothing else will infer here, so what is found becomes the declaration. */
    if (complete(layer, error) != PYNN_OK) {
        forget(layer);
        return pynn_failure(error);
    }
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        layer->outputs[i].declared = layer->outputs[i].tensor;
    }
    return PYNN_OK;
}

pynn_status pynn_layer_refresh(pynn_layer *layer, pynn_error *error)
{
    PYNN_TRY(update(layer, error));
    if (!layer->checked && layer->node.type->run != NULL) {
        PYNN_TRY(pynn_node_check(&layer->node, error));
    }
    layer->checked = true;
    return PYNN_OK;
}

pynn_status pynn_network_validate_shapes(pynn_network *network, pynn_error *error)
{
    pynn_region scratch = {0};
    pynn_layers order = {0};
    pynn_status status = pynn_network_order(network, &scratch, &order, error);
    for (int32_t i = 0; status == PYNN_OK && i < order.count; i++) {
        status = pynn_layer_validate_shapes(order.layers[i], network->method, error);
    }
    pynn_region_release(&scratch);
    return status;
}
