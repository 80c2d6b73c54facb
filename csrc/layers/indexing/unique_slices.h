/* UniqueSlices finds the distinct slices of its input along an axis. Its int64 outputs are where
 * each first appears, the place of each slice among them, and how often each occurs. NaN counts as
 * one value, above all others. */
#ifndef PYNN_LAYERS_INDEXING_UNIQUE_SLICES_H
#define PYNN_LAYERS_INDEXING_UNIQUE_SLICES_H

#include "layers/list.h"

enum { PYNN_UNIQUE_FIRSTS, PYNN_UNIQUE_PLACES, PYNN_UNIQUE_COUNTS };

typedef struct {
    int32_t axis;
    bool sorted; /* rising; otherwise in the order of their first appearance */
} pynn_unique_slices;

#endif
