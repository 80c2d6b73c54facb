/* Dilate spreads the elements of its input apart, and fills the gaps with one value. */
#ifndef PYNN_LAYERS_MOVEMENT_DILATE_H
#define PYNN_LAYERS_MOVEMENT_DILATE_H

#include "layers/list.h"

/* The last two are optional. The first of them overrides the field; the value is otherwise 0. */
enum { PYNN_DILATE_DATA, PYNN_DILATE_DILATION, PYNN_DILATE_VALUE };

typedef struct {
    pynn_ints dilation; /* for each axis, the step from one element to the next */
} pynn_dilate;

#endif
