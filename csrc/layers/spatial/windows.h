/* Windows that slide along any number of a tensor's axes. */
#ifndef PYNN_LAYERS_SPATIAL_WINDOWS_H
#define PYNN_LAYERS_SPATIAL_WINDOWS_H

#include "layers/common/image.h"

/* One window for each axis of the input. The axes that are not pooled have a window of 1. */
typedef struct {
    int32_t rank;
    pynn_window axes[PYNN_MAX_RANK];
} pynn_windows;

/* Windows of 1 over a shape whose rank is known. */
pynn_windows pynn_windows_over(const pynn_shape *shape);

/* The shape that has one element for each place of the placed windows. */
pynn_shape pynn_windows_output(const pynn_windows *windows);

/* The taps of one window that lie within the input, visited in row-major order:
 *
 *     for (pynn_taps taps = pynn_taps_begin(&windows, place); taps.left > 0; pynn_taps_next(&taps))
 */
typedef struct {
    const pynn_windows *windows;
    int32_t left;               /* counting the present one */
    int32_t tap[PYNN_MAX_RANK]; /* within the window */
    int32_t at[PYNN_MAX_RANK];  /* within the input */
    int32_t first[PYNN_MAX_RANK];
    int32_t last[PYNN_MAX_RANK];
} pynn_taps;

pynn_taps pynn_taps_begin(const pynn_windows *windows, const int32_t place[PYNN_MAX_RANK]);
void pynn_taps_next(pynn_taps *taps);

/* The present tap's element of the input. */
int32_t pynn_taps_element(const pynn_taps *taps);

#endif
