/* Where RoiAlign takes its samples. */
#ifndef PYNN_LAYERS_DETECTION_ROI_ALIGN_H
#define PYNN_LAYERS_DETECTION_ROI_ALIGN_H

#include "layers/detection/detection.h"
#include "layers/spatial/taps.h"

/* A region along one axis. */
typedef struct {
    float start;
    float bin;
    int32_t points; /* in each bin */
    int32_t size;   /* of the input */
} pynn_roi_side;

/* Axis 0 is the vertical one. Refuses bins with too many points. */
pynn_status pynn_roi_side_of(const pynn_node *node, int32_t region, int32_t axis, pynn_roi_side *s,
                             pynn_error *error);

/* The two pixels around a point. One that is over a pixel outside the input has no weight. */
void pynn_roi_taps(const pynn_roi_side *s, int32_t bin, int32_t point, pynn_tap taps[2]);

#endif
