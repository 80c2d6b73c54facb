/* The layers after a product that run as part of it: a float32 addition of a tensor of the same
 * shape, which the micro-kernel does, and then whatever an epilogue takes. */
#ifndef PYNN_OPERATORS_MATRIX_TAIL_H
#define PYNN_OPERATORS_MATRIX_TAIL_H

#include "layers/common/clamp.h"
#include "operators/epilogue.h"

typedef struct pynn_tail {
    int32_t node_count; /* with the product's own */
    int32_t addend;     /* the input of node 1 that is added, or -1 */
    const pynn_epilogue *epilogue;
    size_t pitch; /* from one row of the output to the next, in elements */
} pynn_tail;

/* `bounds` are the product's clamp. They become those to apply after the addition. */
pynn_status pynn_tail_plan(const pynn_offer *offer, pynn_bounds *bounds, pynn_tail *tail,
                           pynn_error *error);

/* An operation's `spacing`. An addend is dense, and laid out like the output. */
static inline pynn_tail *pynn_tail_spacing(pynn_tail *tail)
{
    return tail->addend < 0 && tail->pitch > 1 ? tail : NULL;
}

static inline void *pynn_tail_output(const pynn_tail *tail, const pynn_node *nodes)
{
    return nodes[tail->node_count - 1].outputs[0]->data;
}

/* The addend from element `first` on, or NULL. */
static inline const float *pynn_tail_addend(const pynn_tail *tail, const pynn_node *nodes,
                                            size_t first)
{
    return tail->addend < 0 ? NULL : (const float *)nodes[1].inputs[tail->addend]->data + first;
}

#endif
