/* Splitter, Split and Unstack cut one input into `count` outputs. */
#ifndef PYNN_LAYERS_MOVEMENT_SPLIT_H
#define PYNN_LAYERS_MOVEMENT_SPLIT_H

#include "layers/list.h"

/* Each list has one number per axis, output after output. */
typedef struct {
    int32_t count;
    pynn_ints origins;
    pynn_ints sizes;
} pynn_splitter;

/* The last two are optional, and override the field of their name. */
enum { PYNN_SPLIT_DATA, PYNN_SPLIT_AXIS, PYNN_SPLIT_SIZES };

typedef struct {
    int32_t count;
    int32_t axis;
    pynn_ints sizes; /* one per output, of which one may be -1; empty for equal parts */
    bool uneven;     /* equal parts are rounded up, and the last is what remains */
} pynn_split;

typedef struct {
    int32_t count;
    int32_t axis;
} pynn_unstack;

#endif
