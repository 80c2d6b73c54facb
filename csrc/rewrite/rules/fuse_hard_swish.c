/* Finds HardSwish where a graph spells it out:
 *
 *     x * relu6(x + 3) / 6
 *     x * clip(x / 6 + 1 / 2, 0, 1)
 */
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

#include <math.h>

enum { INPUT };

static bool clips_at(const pynn_slot *slot, float high)
{
    pynn_bounds bounds;
    return pynn_activation_bounds(slot->layer->node.descriptor, &bounds) && bounds.low == 0 &&
           bounds.high == high;
}

static bool is_relu6(const pynn_slot *slot)
{
    return slot->layer->node.type == &pynn_type_activation && clips_at(slot, 6);
}

static bool is_unit_clip(const pynn_slot *slot)
{
    return slot->layer->node.type == &pynn_type_activation && clips_at(slot, 1);
}

static bool is_ramp(const pynn_slot *slot)
{
    const pynn_activation *d = slot->layer->node.descriptor;
    return slot->layer->node.type == &pynn_type_activation && fabsf(6 * d->a - 1) < 2e-5F &&
           d->b == 0.5F;
}

#define X PYNN_ANY(INPUT)
#define GATE PYNN_WHERE(is_relu6, PYNN_OP(activation, PYNN_ADD(X, PYNN_NUMBER(3))))
#define RAMP PYNN_WHERE(is_ramp, PYNN_ACTIVATION(LINEAR, X))

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    pynn_activation hard_swish = {PYNN_ACTIVATION_HARD_SWISH};
    return pynn_fuse(match, &pynn_type_activation, &hard_swish, &match->slots[INPUT], 1, error);
}

const pynn_rule pynn_fuse_hard_swish[] = {
    {PYNN_PATTERN(PYNN_EITHER(PYNN_SCALED(PYNN_MUL(X, GATE), 1.0 / 6),
                              PYNN_MUL(X, PYNN_SCALED(GATE, 1.0 / 6)),
                              PYNN_MUL(X, PYNN_WHERE(is_unit_clip, PYNN_OP(activation, RAMP))))),
     PYNN_FLOATS, .apply = fuse},
    {0},
};
