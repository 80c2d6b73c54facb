/* GridSample reads an input of shape (batch, channels, ...) at the positions that a grid of shape
 * (batch, ..., axes) lists. A position has its coordinates from the last axis to the first, and
 * each runs from -1 to 1 across the input. */
#ifndef PYNN_LAYERS_SPATIAL_GRID_SAMPLE_H
#define PYNN_LAYERS_SPATIAL_GRID_SAMPLE_H

#include "layers/list.h"
#include "layers/spatial/taps.h"

enum { PYNN_GRID_SAMPLE_INPUT, PYNN_GRID_SAMPLE_GRID };

/* A cubic sample of a volume has 4 x 4 x 4. */
enum { PYNN_MAX_GRID_TAPS = 64 };

typedef enum { PYNN_OUTSIDE_ZEROS, PYNN_OUTSIDE_BORDER, PYNN_OUTSIDE_REFLECTION } pynn_outside_rule;

extern const char *const pynn_outside_rule_names[];

typedef struct {
    pynn_sampling method;
    pynn_outside_rule outside;
    bool align_corners; /* -1 and 1 are the centres of the outer elements, not their edges */
} pynn_grid_sample;

/* Lists the taps of one position within one channel of an input of this shape; returns how many. */
int32_t pynn_grid_taps(const pynn_grid_sample *d, const pynn_shape *input, const float *position,
                       pynn_tap *taps);

#endif
