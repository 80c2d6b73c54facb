/* ReduceWindow combines the elements of each window, over all axes and without padding. */
#ifndef PYNN_LAYERS_SPATIAL_REDUCE_WINDOW_H
#define PYNN_LAYERS_SPATIAL_REDUCE_WINDOW_H

#include "layers/list.h"

/* Each window's result starts from the one element of the second input. */
enum { PYNN_REDUCE_WINDOW_DATA, PYNN_REDUCE_WINDOW_START };

/* Of bool, the minimum is "all" and the maximum "any". */
typedef enum {
    PYNN_WINDOW_SUM,
    PYNN_WINDOW_PROD,
    PYNN_WINDOW_MIN,
    PYNN_WINDOW_MAX,
} pynn_window_function;

/* Each list has one number per axis, or is empty for all 1. */
typedef struct {
    pynn_window_function function;
    pynn_ints size;
    pynn_ints stride;
    pynn_ints dilation;
} pynn_reduce_window;

#endif
