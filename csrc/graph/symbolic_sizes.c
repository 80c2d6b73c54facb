/* The terms of unknown dimensions. Most follow from a layer's traits. */
#include "graph/symbolic.h"

#include "base/integers.h"
#include "graph/axes.h"

struct pynn_unknown_size {
    pynn_term term;
    pynn_symbol own; /* the term, if nothing relates this size to an earlier one */
};

pynn_term pynn_size_of(const pynn_slot *slot, int32_t axis)
{
    const pynn_shape *shape = &slot->tensor.shape;
    axis += axis < 0 ? shape->rank : 0;
    if (axis < 0 || axis >= shape->rank) {
        return (pynn_term){0};
    }
    if (shape->dims[axis] != PYNN_UNKNOWN) {
        return pynn_number_term(shape->dims[axis]);
    }
    return slot->layer->inferred && axis < slot->symbolic.size_count
               ? slot->symbolic.sizes[axis].term
               : (pynn_term){0};
}

pynn_term pynn_sizes_product(const pynn_slot *slot, int32_t first, int32_t end)
{
    pynn_term product = {.known = slot->tensor.shape.rank != PYNN_UNKNOWN, .factor = 1};
    for (int32_t axis = first; axis < end; axis++) {
        product = pynn_term_product(product, pynn_size_of(slot, axis));
    }
    return product;
}

bool pynn_same_sizes(const pynn_slot *a, const pynn_slot *b)
{
    int32_t rank = a->tensor.shape.rank;
    bool same = rank != PYNN_UNKNOWN && rank == b->tensor.shape.rank;
    for (int32_t axis = 0; same && axis < rank; axis++) {
        same = pynn_terms_equal(pynn_size_of(a, axis), pynn_size_of(b, axis));
    }
    return same;
}

/* ---- From traits ---- */

static void broadcast_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    for (int32_t back = 1; back <= rank; back++) {
        pynn_term size = pynn_number_term(1);
        for (int32_t i = 0; i < layer->node.input_count; i++) {
            const pynn_slot *source = pynn_source(layer, i);
            if (source != NULL && source->tensor.shape.rank >= back) {
                size = pynn_term_broadcast(size, pynn_size_of(source, -back));
            }
        }
        sizes[rank - back] = size;
    }
}

/* The axes that are not in the mask `changed` pass from input 0 to the output. */
static void keep_sizes(const pynn_layer *layer, uint32_t changed, int32_t rank, pynn_term *sizes)
{
    const pynn_slot *data = pynn_source(layer, 0);
    int32_t data_rank = data->tensor.shape.rank;
    bool dropped = rank != data_rank;
    if (dropped && rank != data_rank - __builtin_popcount(changed)) {
        return;
    }
    for (int32_t axis = 0, next = 0; axis < data_rank; axis++) {
        if (!pynn_has_bit(changed, axis)) {
            sizes[next++] = pynn_size_of(data, axis);
        } else if (!dropped) {
            next++;
        }
    }
}

static void relate(const pynn_slot *slot, int32_t rank, pynn_term *sizes)
{
    const pynn_layer *layer = slot->layer;
    const pynn_node *node = &layer->node;
    if (node->type->infer_sizes != NULL) {
        if (slot == layer->outputs) {
            node->type->infer_sizes(layer, rank, sizes);
        }
        return;
    }
    if (node->input_count == 0 || node->inputs[0] == NULL || !pynn_node_ranks_known(node)) {
        return;
    }
    pynn_traits traits = pynn_traits_of(node);
    int32_t data_rank = node->inputs[0]->shape.rank;
    if (node->type->infer == pynn_infer_same_shape) {
        keep_sizes(layer, 0, rank, sizes);
    } else if (traits.elementwise) {
        broadcast_sizes(layer, rank, sizes);
    } else if (traits.any_axis_order && pynn_can_renumber_axes(node, data_rank)) {
        uint32_t named = pynn_named_axes(node, data_rank);
        if (named != 0) {
            keep_sizes(layer, named, rank, sizes);
        }
    } else if (traits.layout != 0 && !traits.changes_batch && rank == data_rank) {
        sizes[0] = pynn_size_of(pynn_source(layer, 0), 0);
    }
}

pynn_status pynn_infer_sizes(pynn_slot *slot, pynn_shape *shape, pynn_error *error)
{
    pynn_shape merged;
    if (pynn_shape_is_known(shape) || !pynn_shape_merge(shape, &slot->declared.shape, &merged) ||
        merged.rank == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    pynn_term sizes[PYNN_MAX_RANK] = {{0}};
    if (shape->rank != PYNN_UNKNOWN) {
        relate(slot, shape->rank, sizes);
    }
    pynn_symbolic *symbolic = &slot->symbolic;
    if (symbolic->size_room < merged.rank) {
        void *room = pynn_region_alloc(&slot->layer->network->root->region, merged.rank,
                                       sizeof *symbolic->sizes, error);
        PYNN_TRY_POINTER(room, error);
        symbolic->sizes = room;
        symbolic->size_room = (int8_t)merged.rank;
    }
    symbolic->size_count = (int8_t)merged.rank;
    for (int32_t axis = 0; axis < merged.rank; axis++) {
        /* A size that cannot be is left for the run to refuse. */
        bool possible =
            sizes[axis].known && sizes[axis].factor >= 0 && sizes[axis].factor <= INT32_MAX;
        struct pynn_unknown_size *size = &symbolic->sizes[axis];
        size->own = (pynn_symbol){slot, axis};
        size->term = possible ? sizes[axis] : (pynn_term){true, 1, 1, {&size->own}};
        if (pynn_is_number(size->term) && shape->dims[axis] == PYNN_UNKNOWN) {
            shape->dims[axis] = (int32_t)size->term.factor;
        }
    }
    return PYNN_OK;
}
