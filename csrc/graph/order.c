/* The order in which layers run. Ready layers wait on a stack, so a layer's only consumer comes
 * straight after it: chains can be fused, and tensors die young. */
#include "graph/network.h"

typedef struct {
    int32_t *waiting;         /* by id: how many predecessors have not been placed */
    pynn_layer **next_effect; /* by id: the layer with side effects that must follow */
    pynn_layer **ready;
    int32_t ready_count;
} scheduler;

static void count_predecessors(const pynn_network *network, scheduler *s)
{
    const pynn_layer *last_effect = NULL;
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        for (int32_t i = 0; i < layer->node.input_count; i++) {
            const pynn_slot *source = layer->inputs[i].source;
            s->waiting[layer->id] += source != NULL && !pynn_is_source(source->layer->node.type);
        }
        if ((layer->node.type->flags & PYNN_SIDE_EFFECTS) != 0) {
            if (last_effect != NULL) {
                s->next_effect[last_effect->id] = layer;
                s->waiting[layer->id]++;
            }
            last_effect = layer;
        }
    }
}

static void release(scheduler *s, pynn_layer *layer)
{
    if (layer != NULL && --s->waiting[layer->id] == 0) {
        s->ready[s->ready_count++] = layer;
    }
}

/* Walks back from a layer that was never placed until it must be going round the cycle. */
static pynn_status refuse_cycle(const pynn_network *network, const scheduler *s,
                                const pynn_layer *layer, pynn_error *error)
{
    while (layer->next != NULL && s->waiting[layer->id] == 0) {
        layer = layer->next;
    }
    for (int32_t step = 0; step < network->id_count && s->waiting[layer->id] > 0; step++) {
        s->waiting[layer->id] = -1;
        for (int32_t i = 0; i < layer->node.input_count; i++) {
            const pynn_slot *source = layer->inputs[i].source;
            if (source != NULL && s->waiting[source->layer->id] != 0) {
                layer = source->layer;
                break;
            }
        }
    }
    return pynn_node_invalid(&layer->node, error, "it is part of a cycle");
}

pynn_status pynn_network_order(const pynn_network *network, pynn_region *region, pynn_layers *order,
                               pynn_error *error)
{
    size_t ids = (size_t)network->id_count;
    scheduler s = {.waiting = pynn_region_alloc(region, ids, sizeof(int32_t), error)};
    PYNN_TRY_POINTER(s.waiting, error);
    pynn_layer **lists = pynn_region_alloc(region, 3 * ids, sizeof(pynn_layer *), error);
    PYNN_TRY_POINTER(lists, error);
    s.next_effect = lists;
    s.ready = lists + ids;
    *order = (pynn_layers){lists + 2 * ids, 0};

    count_predecessors(network, &s);
    int32_t total = 0;
    for (pynn_layer *layer = network->last_layer; layer != NULL; layer = layer->previous) {
        total++;
        if (pynn_is_source(layer->node.type)) {
            order->layers[order->count++] = layer;
        } else if (s.waiting[layer->id] == 0) {
            s.ready[s.ready_count++] = layer;
        }
    }
    while (s.ready_count > 0) {
        pynn_layer *layer = s.ready[--s.ready_count];
        order->layers[order->count++] = layer;
        release(&s, s.next_effect[layer->id]);
        for (int32_t i = layer->node.output_count - 1; i >= 0; i--) {
            for (pynn_connection *c = layer->outputs[i].last_connection; c; c = c->previous) {
                release(&s, c->layer);
            }
        }
    }
    return order->count == total ? PYNN_OK : refuse_cycle(network, &s, network->first_layer, error);
}
