/* Layers that depend on just one tensor of 8 or 16 bits, as a table of their reference results. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_TABLE_H
#define PYNN_OPERATORS_ELEMENTWISE_TABLE_H

#include "operators/operator.h"

/* For each node, the narrow tensor of which it is an elementwise function, through earlier nodes
 * and scalar constants; or NULL. */
void pynn_find_variables(const pynn_node *nodes, int32_t count, const pynn_tensor **variables);

/* The output of node `last` for each bit pattern of its variable, allocated in `region`. It is NULL
 * if a reference kernel refuses any of them, and so has to see the real values. */
pynn_status pynn_tabulate(const pynn_node *nodes, const pynn_tensor *const *variables, int32_t last,
                          pynn_region *region, const void **table, pynn_error *error);

#endif
