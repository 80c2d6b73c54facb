/* Resize, and the sampling rules that its reference kernel and its operator share. */
#ifndef PYNN_LAYERS_SPATIAL_RESIZE_H
#define PYNN_LAYERS_SPATIAL_RESIZE_H

#include "layers/common/image.h"
#include "layers/list.h"

enum { PYNN_RESIZE_INPUT, PYNN_RESIZE_SIZE /* optional: (height, width) */ };

typedef enum { PYNN_RESIZE_BILINEAR, PYNN_RESIZE_NEAREST } pynn_resize_method;

/* The formats round coordinates and integers differently. */
typedef enum { PYNN_RESIZE_TFLITE, PYNN_RESIZE_ARMNN } pynn_resize_arithmetic;

typedef struct {
    int32_t size[2];
    pynn_resize_method method;
    bool align_corners;
    bool half_pixel_centers;
    pynn_resize_arithmetic arithmetic;
    pynn_layout layout;
} pynn_resize;

/* How an output element comes from the input. */
typedef enum {
    PYNN_RESIZE_COPY,   /* nearest, with one encoding: the bytes at `low` */
    PYNN_RESIZE_REAL,   /* real values are blended by `fraction` */
    PYNN_RESIZE_STORED, /* TFLite's uint8: pynn_resize_blend of stored values, + 0.5, truncated */
    PYNN_RESIZE_FIXED,  /* TFLite's int8 and int16: pynn_resize_blend_fixed of stored values */
} pynn_resize_mode;

pynn_resize_mode pynn_resize_mode_of(const pynn_node *node);

/* The two inputs that one output lies between along one axis, and the weight of `high`. Both
 * indices exist. The weight may be outside [0, 1] where they are equal. */
typedef struct {
    int32_t low;
    int32_t high;
    float fraction;
    int32_t fixed; /* the weight in 1024ths, for PYNN_RESIZE_FIXED */
} pynn_resize_tap;

/* For output `index` on an axis that goes from `input` to `output` elements, both positive. */
pynn_resize_tap pynn_resize_tap_of(const pynn_node *node, int32_t input, int32_t output,
                                   int32_t index);

/* `corners` are top left, top right, bottom left and bottom right. */
static inline float pynn_resize_blend(const float corners[4], float down, float right)
{
    return corners[0] * (1 - down) * (1 - right) + corners[2] * down * (1 - right) +
           corners[1] * (1 - down) * right + corners[3] * down * right;
}

static inline int64_t pynn_resize_blend_fixed(const int64_t corners[4], int64_t down, int64_t right)
{
    int64_t top = corners[0] * (1024 - right) + corners[1] * right;
    int64_t bottom = corners[2] * (1024 - right) + corners[3] * right;
    int64_t sum = top * (1024 - down) + bottom * down;
    return (sum + (sum > 0 ? 1 << 19 : -(1 << 19))) / (1 << 20);
}

#endif
