/* Runs a Convolution3d on the 2-D kernels. The planes that each depth tap reads are laid side by
 * side as channels, and the depth joins the batch. Every sum keeps its terms. */
#include "compiler/passes.h"

#include "base/integers.h"
#include "layers/concat.h"
#include "layers/convolution3d.h"
#include "layers/pad.h"
#include "layers/reshape.h"
#include "layers/slice.h"

/* The input is copied once per tap. */
enum { MOST_TAPS = 16 };

static bool can_lower(const pynn_node *node, const pynn_volume_geometry *g)
{
    const pynn_convolution3d *d = node->descriptor;
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_window *depth = &g->windows[0];
    int64_t planes = (int64_t)depth->input + depth->before + depth->after;
    size_t copied = pynn_size_multiply((size_t)pynn_max(g->input.batch, 1),
                                       (size_t)(pynn_max(planes, 1) * depth->size));
    copied = pynn_size_multiply(copied, (size_t)pynn_max(g->input.channels, 0));
    for (int32_t axis = 0; axis < PYNN_VOLUME_AXES; axis++) {
        if (g->input.size[axis] <= 0 || g->output.size[axis] <= 0) {
            return false;
        }
        copied = pynn_size_multiply(copied, axis > 0 ? (size_t)g->input.size[axis] : 1);
    }
    /* Padding becomes zeros, which an infinite weight would turn into NaN. */
    return d->layout == PYNN_NHWC && depth->size <= MOST_TAPS && copied > 0 &&
           copied <= INT32_MAX / sizeof(float) &&
           node->inputs[PYNN_DATA]->quantization.count <= 1 && weights->data != NULL &&
           pynn_elements(weights) > 0 &&
           (weights->quantization.count <= 1 || weights->quantization.axis == 4) &&
           pynn_is_finite(weights);
}

/* From (N, D, H, W, C) to (N * output depth, H, W, taps * C). */
static pynn_status unfold_depth(pynn_slot *source, const pynn_volume_geometry *g,
                                pynn_slot **images, pynn_error *error)
{
    const pynn_window *depth = &g->windows[0];
    pynn_tensor encoding = source->tensor;
    encoding.data = NULL;
    if (depth->before != 0 || depth->after != 0) {
        const int32_t amounts[10] = {0, 0, depth->before, depth->after};
        PYNN_TRY(pynn_append(source, &pynn_type_pad, &(pynn_pad){{10, amounts}}, &encoding, &source,
                             error));
    }
    pynn_layer *concat;
    PYNN_TRY(pynn_network_add(source->layer->network, &pynn_type_concat, &(pynn_concat){.axis = 4},
                              NULL, depth->size, source->name, &concat, error));
    encoding.shape = PYNN_UNKNOWN_SHAPE;
    PYNN_TRY(pynn_slot_declare(concat->outputs, &encoding, error));
    for (int32_t tap = 0; tap < depth->size; tap++) {
        int32_t first = tap * depth->dilation;
        const int32_t begin[] = {0, first};
        const int32_t end[] = {0, first + (depth->output - 1) * depth->stride + 1};
        const int32_t stride[] = {1, depth->stride};
        pynn_strided_slice planes = {{2, begin}, {2, end}, {2, stride}, .end_mask = 1};
        pynn_slot *slice;
        PYNN_TRY(pynn_append(source, &pynn_type_strided_slice, &planes, &encoding, &slice, error));
        PYNN_TRY(pynn_layer_connect(concat, tap, slice, error));
    }
    const int32_t shape[] = {-1, g->input.size[1], g->input.size[2],
                             depth->size * g->input.channels};
    return pynn_append(concat->outputs, &pynn_type_reshape, &(pynn_reshape){{4, shape}}, &encoding,
                       images, error);
}

/* From DHWIO to (O, H, W, D * I). `*filters` is NULL if that cannot be afforded. */
static pynn_status unfold_filters(pynn_slot *weights, pynn_pass_state *state, pynn_slot **filters,
                                  pynn_error *error)
{
    static const int32_t order[] = {4, 1, 2, 0, 3};
    PYNN_TRY(pynn_transposed(weights, (pynn_ints){5, order}, state, filters, error));
    if (*filters == NULL) {
        return PYNN_OK;
    }
    pynn_tensor merged = (*filters)->tensor;
    merged.shape.dims[3] *= merged.shape.dims[4];
    merged.shape.rank = 4;
    return pynn_network_add_constant(weights->layer->network, weights->name, &merged,
                                     (*filters)->layer->buffer, filters, error);
}

pynn_status pynn_lower_convolution3d(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    if (layer->node.type != &pynn_type_convolution3d) {
        return PYNN_OK;
    }
    const pynn_convolution3d *d = layer->node.descriptor;
    pynn_volume_geometry g = pynn_convolution3d_geometry_of(&layer->node);
    pynn_slot *sources[] = {NULL, NULL, layer->inputs[PYNN_BIAS].source};
    if (can_lower(&layer->node, &g)) {
        PYNN_TRY(unfold_filters(layer->inputs[PYNN_WEIGHTS].source, state, &sources[PYNN_WEIGHTS],
                                error));
    }
    if (sources[PYNN_WEIGHTS] == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(unfold_depth(layer->inputs[PYNN_DATA].source, &g, &sources[PYNN_DATA], error));

    pynn_convolution planar = {.activation = d->activation};
    for (int32_t axis = 0; axis < 2; axis++) {
        const pynn_window *window = &g.windows[axis + 1];
        planar.stride[axis] = window->stride;
        planar.dilation[axis] = window->dilation;
        planar.padding.amounts[axis][0] = window->before;
        planar.padding.amounts[axis][1] = window->after;
    }
    pynn_layer *convolution;
    PYNN_TRY(pynn_network_add(layer->network, &pynn_type_convolution2d, &planar, NULL, 0,
                              layer->node.name, &convolution, error));
    for (int32_t i = 0; i <= PYNN_BIAS; i++) {
        PYNN_TRY(pynn_layer_connect(convolution, i, sources[i], error));
    }
    pynn_slot *output = layer->outputs;
    pynn_tensor encoding = output->tensor;
    encoding.shape = PYNN_UNKNOWN_SHAPE;
    PYNN_TRY(pynn_slot_declare(convolution->outputs, &encoding, error));
    PYNN_TRY(pynn_slot_identify(convolution->outputs, output->name, output->number, error));
    const int32_t shape[] = {-1, g.output.size[0], g.output.size[1], g.output.size[2],
                             g.output.channels};
    pynn_slot *volume;
    PYNN_TRY(pynn_append(convolution->outputs, &pynn_type_reshape, &(pynn_reshape){{5, shape}},
                         &encoding, &volume, error));
    pynn_slot_redirect(output, volume);
    pynn_layer_remove(layer);
    return PYNN_OK;
}
