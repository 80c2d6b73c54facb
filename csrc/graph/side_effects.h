/* Which layers matter even if nothing reads their outputs. */
#ifndef PYNN_GRAPH_SIDE_EFFECTS_H
#define PYNN_GRAPH_SIDE_EFFECTS_H

#include "graph/layer_type.h"

/* Its type says so, or it runs the caller's code and has no output, and so can have no other use.
 */
static inline bool pynn_has_side_effects(const pynn_node *node)
{
    uint32_t flags = node->type->flags;
    return (flags & PYNN_SIDE_EFFECTS) != 0 ||
           ((flags & PYNN_CALLS_BACK) != 0 && node->output_count == 0);
}

#endif
