#include "graph/axes.h"

#include "base/integers.h"

static bool is_about_axes(const pynn_traits *traits, pynn_member member)
{
    bool found = member == traits->axis || member == traits->axes;
    for (size_t i = 0; i < PYNN_COUNT_OF(traits->axis_lists); i++) {
        found = found || member == traits->axis_lists[i];
    }
    return found;
}

bool pynn_can_renumber_axes(const pynn_node *node, int32_t rank)
{
    pynn_traits traits = pynn_traits_of(node);
    for (int32_t i = 1; (node->type->flags & PYNN_VARIADIC) == 0 && i < node->input_count; i++) {
        const pynn_field *field = node->inputs[i] != NULL ? pynn_node_input_field(node, i) : NULL;
        if (field != NULL && is_about_axes(&traits, (pynn_member)(field->offset + 1))) {
            return false;
        }
    }
    for (size_t i = 0; i < PYNN_COUNT_OF(traits.axis_lists); i++) {
        const pynn_ints *list = pynn_member_of(node->descriptor, traits.axis_lists[i]);
        if (list != NULL && list->count != 0 && list->count != rank && list->count != 2 * rank) {
            return false;
        }
    }
    return rank > 0;
}

/* The one axis, or the list of them, as they lie in the descriptor. */
static pynn_ints listed_axes(const pynn_node *node, const pynn_traits *traits)
{
    const pynn_ints *axes = pynn_member_of(node->descriptor, traits->axes);
    return axes != NULL
               ? *axes
               : (pynn_ints){traits->axis != 0, pynn_member_of(node->descriptor, traits->axis)};
}

static int32_t from_start(int32_t axis, int32_t rank)
{
    return (int32_t)pynn_clamp(axis < 0 ? axis + rank : axis, 0, rank - 1);
}

uint32_t pynn_named_axes(const pynn_node *node, int32_t rank)
{
    pynn_traits traits = pynn_traits_of(node);
    pynn_ints axes = listed_axes(node, &traits);
    uint32_t mask = 0;
    for (int32_t i = 0; rank > 0 && i < axes.count; i++) {
        mask |= 1U << from_start(axes.values[i], rank);
    }
    return mask;
}

static void reorder_list(const pynn_ints *list, pynn_ints order)
{
    int32_t before[2 * PYNN_MAX_RANK];
    int32_t width = list->count / order.count;
    for (int32_t i = 0; i < list->count; i++) {
        before[i] = list->values[i];
    }
    for (int32_t i = 0; i < list->count; i++) {
        ((int32_t *)list->values)[order.values[i / width] * width + i % width] = before[i];
    }
}

static int32_t reorder_bits(int32_t mask, pynn_ints order)
{
    uint32_t reordered = 0;
    for (int32_t axis = 0; axis < order.count; axis++) {
        reordered |= (uint32_t)pynn_has_bit((uint32_t)mask, axis) << order.values[axis];
    }
    return (int32_t)reordered;
}

void pynn_renumber_axes(pynn_layer *layer, pynn_ints order)
{
    const pynn_node *node = &layer->node;
    pynn_traits traits = pynn_traits_of(node);
    pynn_ints axes = listed_axes(node, &traits);
    for (int32_t i = 0; i < axes.count; i++) {
        ((int32_t *)axes.values)[i] = order.values[from_start(axes.values[i], order.count)];
    }
    for (size_t i = 0; i < PYNN_COUNT_OF(traits.axis_lists); i++) {
        if (traits.axis_lists[i] != 0) {
            reorder_list(pynn_member_of(node->descriptor, traits.axis_lists[i]), order);
        }
    }
    for (size_t i = 0; i < PYNN_COUNT_OF(traits.axis_masks); i++) {
        int32_t *mask = pynn_member_of(node->descriptor, traits.axis_masks[i]);
        if (mask != NULL) {
            *mask = reorder_bits(*mask, order);
        }
    }
    pynn_layer_outdate(layer);
}
