/* Batches of volumes, and the windows that slide over them. An image is a volume of depth 1, so a
 * layer with a 2-D and a 3-D form is written once. PYNN_NHWC stands for NDHWC too. */
#ifndef PYNN_LAYERS_COMMON_VOLUME_H
#define PYNN_LAYERS_COMMON_VOLUME_H

#include "layers/common/image.h"

enum { PYNN_PLANES, PYNN_ROWS, PYNN_COLUMNS, PYNN_VOLUME_AXES };

/* "NDHWC" and "NCDHW". */
extern const char *const pynn_volume_layout_names[];

/* Any size may be unknown. */
typedef struct {
    pynn_layout layout;
    int32_t batch;
    int32_t size[PYNN_VOLUME_AXES];
    int32_t channels;
} pynn_volume;

typedef struct {
    pynn_volume input;
    pynn_volume output;
    pynn_window windows[PYNN_VOLUME_AXES];
} pynn_volume_geometry;

/* The window along an axis that an image lacks. */
#define PYNN_FLAT_WINDOW                                                                           \
    ((pynn_window){.input = 1, .size = 1, .stride = 1, .dilation = 1, .output = 1})

/* Between a shape with 2 or 3 spatial `axes` and its sizes by name. */
pynn_volume pynn_volume_of(const pynn_shape *shape, int32_t axes, pynn_layout layout);
pynn_shape pynn_volume_shape(const pynn_volume *volume, int32_t axes);

/* One element of a volume. */
typedef struct {
    int32_t sample;
    int32_t at[PYNN_VOLUME_AXES];
    int32_t channel;
} pynn_voxel;

static inline int32_t pynn_volume_index(const pynn_volume *volume, const pynn_voxel *voxel)
{
    bool channels_last = volume->layout == PYNN_NHWC;
    int32_t index =
        channels_last ? voxel->sample : voxel->sample * volume->channels + voxel->channel;
    for (int32_t axis = 0; axis < PYNN_VOLUME_AXES; axis++) {
        index = index * volume->size[axis] + voxel->at[axis];
    }
    return channels_last ? index * volume->channels + voxel->channel : index;
}

/* The inverse of pynn_volume_index. */
pynn_voxel pynn_volume_voxel(const pynn_volume *volume, int32_t index);

#endif
