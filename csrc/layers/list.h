/* Declares each layer type of list.def as pynn_type_<name>. */
#ifndef PYNN_LAYERS_LIST_H
#define PYNN_LAYERS_LIST_H

#include "graph/layer_type.h"

#define PYNN_LAYER(name) extern const pynn_layer_type pynn_type_##name;
#include "layers/list.def"
#undef PYNN_LAYER

#endif
