#include "rewrite/views.h"

#include "layers/movement/concat.h"
#include "layers/shape/reshape.h"

pynn_slot *pynn_viewed(const pynn_slot *slot)
{
    const pynn_node *node = &slot->layer->node;
    bool is_view = (node->type->flags & PYNN_VIEW) != 0 &&
                   pynn_same_encoding(node->inputs[0], node->outputs[0]);
    return is_view ? pynn_source(slot->layer, 0) : NULL;
}

/* The target is gathered from the source's shape, followed by `sizes` themselves. */
pynn_status pynn_reshaped(const pynn_match *match, pynn_slot *source, pynn_ints sizes,
                          pynn_slot **result, pynn_error *error)
{
    int32_t places[PYNN_MAX_RANK];
    for (int32_t i = 0; i < sizes.count; i++) {
        places[i] =
            sizes.values[i] < -1 ? pynn_own_size(sizes.values[i]) : source->tensor.shape.rank + i;
    }
    const pynn_tensor list = {PYNN_INT32};
    pynn_slot *parts[2];
    PYNN_TRY(pynn_append(source, &pynn_type_shape, NULL, &list, &parts[0], error));
    PYNN_TRY(pynn_new_integers(match, sizes, PYNN_INT32, &parts[1], error));
    PYNN_TRY(pynn_combine(parts, 2, &pynn_type_concat, &(pynn_concat){0}, &list, &parts[0], error));
    PYNN_TRY(
        pynn_new_integers(match, (pynn_ints){sizes.count, places}, PYNN_INT32, &parts[1], error));
    PYNN_TRY(pynn_combine(parts, 2, &pynn_type_gather, NULL, &list, &parts[1], error));
    parts[0] = source;
    return pynn_combine(parts, 2, &pynn_type_reshape, &(pynn_reshape){0}, &source->tensor, result,
                        error);
}

int32_t pynn_extra_axis(const pynn_slot *longer, const pynn_slot *shorter)
{
    int32_t rank = shorter->tensor.shape.rank;
    int32_t extra = 0;
    while (extra < rank && pynn_same_size(longer, extra, shorter, extra)) {
        extra++;
    }
    bool fits = rank != PYNN_UNKNOWN && longer->tensor.shape.rank == rank + 1 &&
                longer->tensor.shape.dims[extra] == 1;
    for (int32_t axis = extra; fits && axis < rank; axis++) {
        fits = pynn_same_size(longer, axis + 1, shorter, axis);
    }
    return fits ? extra : PYNN_UNKNOWN;
}
