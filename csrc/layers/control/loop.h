/* Loop runs a subgraph at most a number of times, and for as long as a condition holds. */
#ifndef PYNN_LAYERS_CONTROL_LOOP_H
#define PYNN_LAYERS_CONTROL_LOOP_H

#include "layers/list.h"

/* Both limits are optional. The values are first those that are carried from turn to turn, and then
 * those that every turn sees alike. */
enum { PYNN_LOOP_TURNS, PYNN_LOOP_CONDITION, PYNN_LOOP_VALUES };

/* The body takes the turn's number as an int64 scalar, the condition as a bool scalar, and the
 * values. It gives the next condition, which counts only if the layer has that input; the next
 * carried values; and those to collect. The layer gives the last carried values, and then the
 * collected ones of all turns, stacked along a new first axis. */
typedef struct {
    int32_t body_subgraph;
    int32_t carried;
    int32_t collected;
} pynn_loop_layer;

#endif
