/* What is done to a copy of the network before its layers are expressed. */
#ifndef PYNN_FORMATS_ARMNN_SIMPLIFY_H
#define PYNN_FORMATS_ARMNN_SIMPLIFY_H

#include "graph/network.h"

/* The most that a constant may exceed what it is computed from. */
enum { PYNN_ARMNN_MOST_MEBIBYTES = 64 };

/* Whether a layer's results could be computed, but would exceed that. */
bool pynn_armnn_is_vast_constant(const pynn_node *node);

/* Fixes the batch, folds constants, inlines calls, and brings some layers to forms that the format
 * has. Afterwards every layer is inferred. Layers that feed nothing are kept by further outputs,
 * which are not to be saved. */
pynn_status pynn_armnn_simplify(pynn_network *network, bool for_20_08, pynn_budget *budget,
                                pynn_error *error);

#endif
