/* The members of a descriptor that traits give as axes. An order lists, for each axis of a
 * Transpose's result, the axis of its source. */
#ifndef PYNN_GRAPH_AXES_H
#define PYNN_GRAPH_AXES_H

#include "graph/network.h"

/* Whether pynn_renumber_axes can restate a layer whose data has this rank. */
bool pynn_can_renumber_axes(const pynn_node *node, int32_t rank);

/* Restates the members that traits give as axes, for data that no longer passes through a Transpose
 * of this order. */
void pynn_renumber_axes(pynn_layer *layer, pynn_ints order);

/* A bit for each axis that the traits `axis` and `axes` name. */
uint32_t pynn_named_axes(const pynn_node *node, int32_t rank);

#endif
