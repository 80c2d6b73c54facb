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

/* The sizes, by name, of a shape with 2 or 3 spatial `axes`. */
pynn_volume pynn_volume_of(const pynn_shape *shape, int32_t axes, pynn_layout layout);

/* A layer's way to its geometry. It refuses what the shape rule must. */
typedef pynn_status pynn_volume_measure(const pynn_node *node, pynn_volume_geometry *geometry,
                                        pynn_error *error);

/* The first step of each: input 0, which must have 2 or 3 spatial `axes`, an output like it, and
 * for an image a window of 1 along the depth. */
pynn_status pynn_volume_begin(const pynn_node *node, int32_t axes, pynn_layout layout,
                              pynn_volume_geometry *geometry, pynn_error *error);

/* What follows from a measure: the shape rule, and the geometry of a layer that has passed it. */
pynn_status pynn_volume_infer(const pynn_node *node, pynn_volume_measure *measure,
                              pynn_shape *outputs, pynn_error *error);
pynn_volume_geometry pynn_volume_geometry_of(const pynn_node *node, pynn_volume_measure *measure);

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
