/* Handing on values whose shapes only the run has told. */
#ifndef PYNN_LAYERS_COMMON_DELIVER_H
#define PYNN_LAYERS_COMMON_DELIVER_H

#include "graph/layer_type.h"

/* Gives each output the shape and the bytes of one of `values`, which must have its data type. */
pynn_status pynn_deliver(const pynn_node *node, pynn_context *context, const pynn_tensor *values,
                         pynn_error *error);

#endif
