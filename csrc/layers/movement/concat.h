/* Concat and Stack join any number of inputs. */
#ifndef PYNN_LAYERS_MOVEMENT_CONCAT_H
#define PYNN_LAYERS_MOVEMENT_CONCAT_H

#include "layers/list.h"

typedef struct {
    int32_t axis;
    /* Where each input starts in the output: one coordinate per axis, input after input. If there
     * are any, `axis` plays no part. */
    pynn_ints origins;
} pynn_concat;

typedef struct {
    int32_t axis; /* of the output */
} pynn_stack;

#endif
