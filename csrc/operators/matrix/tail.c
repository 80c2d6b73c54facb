#include "operators/matrix/tail.h"

#include "layers/elementwise/binary.h"

#include <math.h>

static int32_t addend_of(const pynn_offer *offer)
{
    const pynn_tensor *product = offer->nodes[0].outputs[0];
    if (product->dtype != PYNN_FLOAT32 || !pynn_offer_can_take(offer, 2)) {
        return -1;
    }
    const pynn_node *add = &offer->nodes[1];
    if (!pynn_node_is(add, &pynn_type_elementwise_binary) ||
        ((const pynn_binary *)add->descriptor)->function != PYNN_BINARY_ADD) {
        return -1;
    }
    int32_t slot = add->inputs[0] == product ? 1 : 0;
    const pynn_tensor *other = add->inputs[slot];
    bool fits = add->inputs[1 - slot] == product && other != product &&
                other->dtype == PYNN_FLOAT32 && add->outputs[0]->dtype == PYNN_FLOAT32 &&
                pynn_shape_equal(&other->shape, &product->shape);
    return fits ? slot : -1;
}

pynn_status pynn_tail_plan(const pynn_offer *offer, pynn_bounds *bounds, pynn_tail *tail,
                           pynn_error *error)
{
    *tail = (pynn_tail){1, isinf(bounds->low) && isinf(bounds->high) ? addend_of(offer) : -1};
    const pynn_shape *shape = &offer->nodes->outputs[0]->shape;
    tail->pitch = (size_t)shape->dims[shape->rank - 1];
    if (tail->addend >= 0) {
        *bounds = pynn_clamp_bounds(((const pynn_binary *)offer->nodes[1].descriptor)->activation);
        tail->node_count++;
    }
    PYNN_TRY(pynn_epilogue_plan(offer, tail->node_count, &tail->epilogue, error));
    tail->node_count += pynn_epilogue_count(tail->epilogue);
    return PYNN_OK;
}

void pynn_space_rows(pynn_tail *spacing, size_t pitch)
{
    spacing->pitch = pitch;
    pynn_epilogue_space_rows((pynn_epilogue *)spacing->epilogue, pitch);
}
