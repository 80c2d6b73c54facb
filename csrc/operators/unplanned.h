/* Fast forms of the layers whose outputs' sizes only running tells. Such a layer has no plan, so
 * these take the place of its reference kernel, and are called as that is. */
#ifndef PYNN_OPERATORS_UNPLANNED_H
#define PYNN_OPERATORS_UNPLANNED_H

#include "graph/layer_type.h"

typedef struct {
    const char *kernel; /* for profiles */
    pynn_status (*run)(const pynn_node *node, pynn_context *context, pynn_error *error);
} pynn_unplanned_operator;

/* NULL if the layer has none. */
const pynn_unplanned_operator *pynn_find_unplanned_operator(const pynn_node *node);

#endif
