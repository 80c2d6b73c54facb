/* Interpolate resizes any axes of a tensor, in all the ways of ONNX's Resize. Resize is the layer
 * for the common cases on images, and has the integer arithmetic. */
#ifndef PYNN_LAYERS_SPATIAL_INTERPOLATE_H
#define PYNN_LAYERS_SPATIAL_INTERPOLATE_H

#include "layers/list.h"
#include "layers/spatial/taps.h"

/* Sizes or scales, one for each of `axes`. The region is all the starts and then all the ends. */
enum {
    PYNN_INTERPOLATE_INPUT,
    PYNN_INTERPOLATE_SIZES,
    PYNN_INTERPOLATE_SCALES,
    PYNN_INTERPOLATE_REGION,
};

/* Where output i of m lies in an input of n. */
typedef enum {
    PYNN_HALF_PIXEL,           /* (i + 0.5) / scale - 0.5 */
    PYNN_HALF_PIXEL_SYMMETRIC, /* the same, centred where n * scale is not whole */
    PYNN_PYTORCH_HALF_PIXEL,   /* the same, but 0 if m is 1 */
    PYNN_ALIGN_CORNERS,        /* i * (n - 1) / (m - 1) */
    PYNN_ASYMMETRIC,           /* i / scale */
    PYNN_TF_HALF_PIXEL,        /* (i + 0.5) / scale */
    PYNN_CROP_AND_RESIZE,      /* evenly from the region's start to its end, where 1 is n - 1 */
} pynn_coordinate_rule;

typedef enum {
    PYNN_ROUND_PREFER_FLOOR,
    PYNN_ROUND_PREFER_CEIL,
    PYNN_NEAREST_FLOOR,
    PYNN_NEAREST_CEIL,
    PYNN_NEAREST_SIMPLE, /* floor, but ceil where an axis shrinks: ONNX before opset 11 */
} pynn_nearest_rule;

/* With sizes: whether all axes share the least or the greatest of the scales that those imply. */
typedef enum { PYNN_STRETCH, PYNN_NOT_LARGER, PYNN_NOT_SMALLER } pynn_aspect_rule;

/* The names are ONNX's. */
extern const char *const pynn_coordinate_rule_names[];
extern const char *const pynn_nearest_rule_names[];
extern const char *const pynn_aspect_rule_names[];

typedef struct {
    pynn_ints sizes;
    pynn_ints axes; /* empty for all */
    pynn_sampling method;
    pynn_coordinate_rule coordinates;
    pynn_nearest_rule nearest;
    pynn_aspect_rule aspect_ratio;
    float cubic_coefficient;
    bool antialias;       /* widens the filter by 1 / scale where an axis shrinks */
    bool exclude_outside; /* leaves out the taps beyond an edge, which otherwise repeat it */
    float outside_value;  /* of the outputs that a region puts outside the input */
} pynn_interpolate;

/* Each output index along one axis has `count` taps. Those of an output outside the input have the
 * index -1. */
typedef struct {
    int32_t count;
    const pynn_tap *taps; /* NULL if the axis stays as it is */
} pynn_axis_taps;

/* The taps of every axis, for a checked layer whose parameters have their values. */
pynn_status pynn_interpolation_taps(const pynn_node *node, pynn_region *region,
                                    pynn_axis_taps axes[PYNN_MAX_RANK], pynn_error *error);

#endif
