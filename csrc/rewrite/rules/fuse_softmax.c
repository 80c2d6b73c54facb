/* Finds Softmax and LogSoftmax where a graph spells them out. With shifted = x - max(x), they are
 *
 *     exp(shifted) / sum(exp(shifted))
 *     shifted - log(sum(exp(shifted)))
 */
#include "layers/common/values.h"
#include "layers/reduction/softmax.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

enum { INPUT, LARGEST, REUSED, TOTAL };

#define X PYNN_ANY(INPUT)
#define SHIFTED PYNN_SUB(X, PYNN_NAMED(LARGEST, PYNN_REDUCE(MAX, X)))
#define SUM(x) PYNN_NAMED(TOTAL, PYNN_REDUCE(SUM, x))

/* The one axis that a reduction has and keeps, or PYNN_UNKNOWN. */
static int32_t axis_of(const pynn_slot *reduced)
{
    const pynn_node *node = &reduced->layer->node;
    uint32_t axes = 0;
    bool single = ((const pynn_reduce *)node->descriptor)->keep_dims &&
                  pynn_reduce_axes(node, &axes) && __builtin_popcount(axes) == 1;
    return single ? __builtin_ctz(axes) : PYNN_UNKNOWN;
}

static bool has_one_axis(const pynn_match *match)
{
    int32_t axis = axis_of(match->slots[LARGEST]);
    return axis != PYNN_UNKNOWN && axis == axis_of(match->slots[TOTAL]);
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    const pynn_binary *last = match->root->node.descriptor;
    pynn_softmax d = {.beta = 1, .axis = axis_of(match->slots[TOTAL])};
    return pynn_fuse(
        match, last->function == PYNN_BINARY_DIV ? &pynn_type_softmax : &pynn_type_log_softmax, &d,
        &match->slots[INPUT], 1, error);
}

const pynn_rule pynn_fuse_softmax[] = {
    {PYNN_PATTERN(PYNN_DIV(PYNN_NAMED(REUSED, PYNN_UNARY(EXP, SHIFTED)), SUM(PYNN_ANY(REUSED)))),
     PYNN_ANY_FLOAT, has_one_axis, fuse},
    {PYNN_PATTERN(PYNN_SUB(PYNN_NAMED(REUSED, SHIFTED),
                           PYNN_UNARY(LOG, SUM(PYNN_UNARY(EXP, PYNN_ANY(REUSED)))))),
     PYNN_ANY_FLOAT, has_one_axis, fuse},
    {0},
};
