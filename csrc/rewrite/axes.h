/* What the rules that move Transposes have in common. graph/axes.h says what an order is. */
#ifndef PYNN_REWRITE_AXES_H
#define PYNN_REWRITE_AXES_H

#include "graph/axes.h"
#include "rewrite/edits.h"

/* Whether a layer can take its data with the axes in any order. */
bool pynn_takes_any_order(const pynn_node *node);

/* Whether a Transpose after this layer could sink until it merges with another. It looks only a
 * short way ahead. */
bool pynn_leads_to_transpose(const pynn_layer *layer);

/* Whether a Transpose of this order, with this result, moves only axes of size 1, and so no data.
 */
bool pynn_moves_no_data(const pynn_shape *result, const int32_t *order);

#endif
