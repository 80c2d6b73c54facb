/* What a network declares, brought to what rules may build on. */
#ifndef PYNN_REWRITE_DECLARATIONS_H
#define PYNN_REWRITE_DECLARATIONS_H

#include "graph/network.h"

/* Gives the inputs these shapes, of which there is one for each, or none. An unknown rank keeps the
 * declared shape, and so does a known one that fits it, unless that is to `fix` its sizes. */
pynn_status pynn_set_input_shapes(pynn_network *network, const pynn_shape *shapes, size_t count,
                                  bool fix, pynn_error *error);

/* A run holds only the entry point's inputs to their declared sizes. Any other declaration is a
 * file's guess, which rules must not build on. Only a custom operator needs it. */
void pynn_keep_only_ranks(pynn_network *network, bool is_called);

/* Declares the types that have been inferred. A rule may change a layer's first input, which must
 * not change the type of its outputs. */
void pynn_pin_types(pynn_network *network);

#endif
