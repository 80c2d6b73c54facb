#include "layers/common/volume.h"

#include "layers/common/expect.h"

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

static pynn_shape shape_of(const pynn_volume *volume, int32_t axes)
{
    bool channels_last = volume->layout == PYNN_NHWC;
    pynn_shape shape = {axes + 2, {volume->batch}};
    shape.dims[channels_last ? axes + 1 : 1] = volume->channels;
    for (int32_t i = 0; i < axes; i++) {
        shape.dims[(channels_last ? 1 : 2) + i] = volume->size[PYNN_VOLUME_AXES - axes + i];
    }
    return shape;
}

pynn_status pynn_volume_begin(const pynn_node *node, int32_t axes, pynn_layout layout,
                              pynn_volume_geometry *geometry, pynn_error *error)
{
    PYNN_TRY(pynn_expect_rank(node, 0, axes + 2, error));
    geometry->input = pynn_volume_of(&node->inputs[0]->shape, axes, layout);
    geometry->output = geometry->input;
    geometry->windows[PYNN_PLANES] =
        (pynn_window){.input = 1, .size = 1, .stride = 1, .dilation = 1, .output = 1};
    return PYNN_OK;
}

pynn_status pynn_volume_infer(const pynn_node *node, pynn_volume_measure *measure,
                              pynn_shape *outputs, pynn_error *error)
{
    pynn_volume_geometry geometry = {0};
    PYNN_TRY(measure(node, &geometry, error));
    outputs[0] = shape_of(&geometry.output, node->inputs[0]->shape.rank - 2);
    return PYNN_OK;
}

pynn_volume_geometry pynn_volume_geometry_of(const pynn_node *node, pynn_volume_measure *measure)
{
    pynn_volume_geometry geometry = {0};
    pynn_error ignored;
    measure(node, &geometry, &ignored);
    return geometry;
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
