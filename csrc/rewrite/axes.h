/* What the rules that move Transposes have in common. An order lists, for each axis of a
 * Transpose's result, the axis of its source. */
#ifndef PYNN_REWRITE_AXES_H
#define PYNN_REWRITE_AXES_H

#include "rewrite/edits.h"

/* Whether pynn_renumber_axes can restate a layer whose data has this rank. */
bool pynn_can_renumber_axes(const pynn_node *node, int32_t rank);

/* Restates the members that traits give as axes, for data that no longer passes through a Transpose
 * of this order. */
void pynn_renumber_axes(pynn_layer *layer, pynn_ints order);

/* A bit for each axis that the traits `axis` and `axes` name. */
uint32_t pynn_named_axes(const pynn_node *node, int32_t rank);

/* Whether a layer can take its data with the axes in any order. */
bool pynn_takes_any_order(const pynn_node *node);

/* Whether a Transpose after this layer could sink until it merges with another. It looks only a
 * short way ahead. */
bool pynn_leads_to_transpose(const pynn_layer *layer);

/* Whether a Transpose of this order, with this result, moves only axes of size 1, and so no data.
 */
bool pynn_moves_no_data(const pynn_shape *result, const int32_t *order);

#endif
