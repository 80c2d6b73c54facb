/* All that a reference kernel may ask of whoever runs it. */
#ifndef PYNN_GRAPH_CONTEXT_H
#define PYNN_GRAPH_CONTEXT_H

#include "base/memory.h"
#include "base/pool.h"

typedef struct pynn_context pynn_context;

/* What only the runtime provides. Layers that use it have PYNN_SIDE_EFFECTS, and so are never run
 * by constant folding. */
typedef struct {
    /* Gives an output whose shape was unknown this shape, and memory. For one that has its shape
     * already, checks that they agree. */
    pynn_status (*allocate)(pynn_context *context, pynn_tensor *output, const pynn_shape *shape,
                            pynn_error *error);

    /* A variable's value, whose data is NULL while it is unassigned. */
    const pynn_tensor *(*read)(pynn_context *context, int32_t variable);
    pynn_status (*assign)(pynn_context *context, int32_t variable, const pynn_tensor *value,
                          pynn_error *error);

    /* Runs a subgraph on as many inputs as it has, and describes as many outputs as it has. Their
     * data is allocated in `results`. */
    pynn_status (*invoke)(pynn_context *context, int32_t subgraph, const pynn_tensor *inputs,
                          pynn_tensor *outputs, pynn_region *results, pynn_error *error);
} pynn_services;

struct pynn_context {
    pynn_region *scratch; /* rewound when the kernel returns; its budget is the model's */
    const pynn_services *services;
    pynn_watch *watch; /* NULL if the kernel cannot be stopped */
};

/* Zeroed memory that lasts until the kernel returns. */
static inline void *pynn_scratch(pynn_context *context, size_t count, size_t size,
                                 pynn_error *error)
{
    return pynn_region_alloc(context->scratch, count, size, error);
}

/* Fails if the caller wants to stop. A kernel that can run long calls it in an outer loop. */
static inline pynn_status pynn_poll(pynn_context *context, pynn_error *error)
{
    return pynn_team_should_stop((pynn_team){1, context->watch}, 0) ? pynn_cancelled(error)
                                                                    : PYNN_OK;
}

#endif
