/* Which layers the .armnn format can carry. */
#ifndef PYNN_FORMATS_ARMNN_SUPPORT_H
#define PYNN_FORMATS_ARMNN_SUPPORT_H

#include "pynn.h"

/* A type counts as written if some of its descriptors can be, whether as itself or as others. */
typedef struct {
    bool read;
    bool written;
    bool written_for_20_08;
} pynn_armnn_support;

pynn_armnn_support pynn_armnn_support_of(const pynn_layer_type *type);

#endif
