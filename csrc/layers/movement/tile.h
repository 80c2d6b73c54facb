/* Tile and BroadcastTo repeat their input. Input 1 overrides the one field. */
#ifndef PYNN_LAYERS_MOVEMENT_TILE_H
#define PYNN_LAYERS_MOVEMENT_TILE_H

#include "layers/list.h"

typedef struct {
    pynn_ints multiples;
} pynn_tile;

typedef struct {
    pynn_ints shape;
    bool both_ways; /* the shape broadcasts with the input's too, as in ONNX */
} pynn_broadcast_to;

#endif
