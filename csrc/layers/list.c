#include "layers/list.h"

#include "base/integers.h"
#include "graph/network.h"

#include <string.h>

static const pynn_layer_type *const types[] = {
    &pynn_type_input,
    &pynn_type_output,
    &pynn_type_constant,
#define PYNN_LAYER(name) &pynn_type_##name,
#include "layers/list.def"
#undef PYNN_LAYER
};

const pynn_layer_type *pynn_layer_type_at(size_t index)
{
    return index < PYNN_COUNT_OF(types) ? types[index] : NULL;
}

const pynn_layer_type *pynn_layer_type_find(const char *name)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(types); i++) {
        if (strcmp(types[i]->name, name) == 0) {
            return types[i];
        }
    }
    return NULL;
}
