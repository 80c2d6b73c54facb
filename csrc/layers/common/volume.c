#include "layers/common/volume.h"

const char *const pynn_volume_layout_names[] = {"NDHWC", "NCDHW", NULL};

pynn_volume pynn_volume_of(const pynn_shape *shape, int32_t axes, pynn_layout layout)
{
    bool channels_last = layout == PYNN_NHWC;
    pynn_volume volume = {
        layout, shape->dims[0], {1, 1, 1}, shape->dims[channels_last ? axes + 1 : 1]};
    for (int32_t i = 0; i < axes; i++) {
        volume.size[PYNN_VOLUME_AXES - axes + i] = shape->dims[(channels_last ? 1 : 2) + i];
    }
    return volume;
}

pynn_shape pynn_volume_shape(const pynn_volume *volume, int32_t axes)
{
    bool channels_last = volume->layout == PYNN_NHWC;
    pynn_shape shape = {axes + 2, {volume->batch}};
    shape.dims[channels_last ? axes + 1 : 1] = volume->channels;
    for (int32_t i = 0; i < axes; i++) {
        shape.dims[(channels_last ? 1 : 2) + i] = volume->size[PYNN_VOLUME_AXES - axes + i];
    }
    return shape;
}

pynn_voxel pynn_volume_voxel(const pynn_volume *volume, int32_t index)
{
    pynn_voxel voxel = {0};
    if (volume->layout == PYNN_NHWC) {
        voxel.channel = index % volume->channels;
        index /= volume->channels;
    }
    for (int32_t axis = PYNN_VOLUME_AXES - 1; axis >= 0; axis--) {
        voxel.at[axis] = index % volume->size[axis];
        index /= volume->size[axis];
    }
    if (volume->layout == PYNN_NCHW) {
        voxel.channel = index % volume->channels;
        index /= volume->channels;
    }
    voxel.sample = index;
    return voxel;
}
