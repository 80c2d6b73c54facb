/* Select takes each element from one of two inputs. All three inputs broadcast. */
#ifndef PYNN_LAYERS_ELEMENTWISE_SELECT_H
#define PYNN_LAYERS_ELEMENTWISE_SELECT_H

#include "layers/list.h"

enum { PYNN_SELECT_CONDITION, PYNN_SELECT_IF_TRUE, PYNN_SELECT_IF_FALSE };

typedef struct {
    bool by_row; /* a condition of rank 1 runs along the first axis, as in TFLite's SELECT */
} pynn_select;

#endif
