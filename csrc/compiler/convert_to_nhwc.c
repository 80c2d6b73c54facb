/* The fast operators are NHWC, so an NCHW layer gets a Transpose on each side. Those between two
 * such layers cancel later. */
#include "compiler/passes.h"

#include "layers/common/image.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/transpose.h"

#include <string.h>

static const pynn_layer_type *const with_filters[] = {&pynn_type_convolution2d,
                                                      &pynn_type_transpose_convolution2d, NULL};

static const pynn_layer_type *const without_filters[] = {
    &pynn_type_depthwise_convolution2d,
    &pynn_type_pooling2d,
    &pynn_type_resize,
    &pynn_type_batch_normalization,
    &pynn_type_instance_normalization,
    NULL,
};

pynn_status pynn_convert_to_nhwc(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    static const int32_t to_nhwc[] = {0, 2, 3, 1};
    static const int32_t to_nchw[] = {0, 3, 1, 2};
    const pynn_node *node = &layer->node;
    int32_t images =
        pynn_node_among(node, with_filters) ? 2 : pynn_node_among(node, without_filters);
    pynn_layout *layout = images > 0 ? pynn_named_member(layer, "layout") : NULL;
    if (layout == NULL || *layout != PYNN_NCHW || node->inputs[0]->shape.rank != 4) {
        return PYNN_OK;
    }
    const pynn_ints *output_shape = pynn_named_member(layer, "output_shape");
    if (output_shape != NULL && node->inputs[PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE] != NULL) {
        return PYNN_OK;
    }
    pynn_slot *sources[2];
    for (int32_t i = 0; i < images; i++) {
        PYNN_TRY(pynn_transposed(layer->inputs[i].source, (pynn_ints){4, to_nhwc}, state,
                                 &sources[i], error));
        if (sources[i] == NULL) {
            return PYNN_OK;
        }
    }
    for (int32_t i = 0; i < images; i++) {
        PYNN_TRY(pynn_layer_connect(layer, i, sources[i], error));
    }
    *layout = PYNN_NHWC;
    if (output_shape != NULL && output_shape->count == 4) {
        int32_t *sizes = (int32_t *)output_shape->values;
        memcpy(sizes, (int32_t[]){sizes[0], sizes[2], sizes[3], sizes[1]}, 4 * sizeof *sizes);
    }
    pynn_tensor output = layer->outputs->tensor;
    output.shape = PYNN_UNKNOWN_SHAPE;
    return pynn_interpose(layer->outputs, &output, &pynn_type_transpose,
                          &(pynn_transpose){{4, to_nchw}}, error);
}
