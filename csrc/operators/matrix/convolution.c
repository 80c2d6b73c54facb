/* Chooses how a Convolution2d or a Convolution3d runs. */
#include "layers/matrix/convolution.h"

#include "layers/matrix/convolution3d.h"
#include "operators/matrix/gemm.h"
#include "operators/matrix/pipeline.h"
#include "operators/matrix/winograd.h"

static pynn_status plan_winograd(const pynn_offer *offer, const pynn_product *product,
                                 pynn_operation *operation, pynn_error *error)
{
    /* Only some back ends have it for integers, and an option must mean the same on all. */
    bool forced = offer->method == PYNN_METHOD_WINOGRAD;
    const char *obstacle = forced && offer->nodes->inputs[PYNN_DATA]->dtype != PYNN_FLOAT32
                               ? "float32 data"
                               : pynn_winograd_obstacle(offer->nodes);
    if (obstacle == NULL && product != NULL) {
        PYNN_TRY(pynn_winograd_plan(offer, product, operation, error));
    }
    if (operation->run == NULL && forced) {
        return pynn_node_unsupported(offer->nodes, error,
                                     "the Winograd method needs %s; choose another method",
                                     obstacle != NULL  ? obstacle
                                     : product != NULL ? "less padding"
                                                       : "a float32 bias and output");
    }
    return PYNN_OK;
}

static pynn_status plan_volume(const pynn_offer *offer, pynn_operation *operation,
                               pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_convolution3d *d = node->descriptor;
    pynn_volume_geometry g = pynn_convolution3d_geometry_of(node);
    pynn_gemm gemm = {
        .strips = {g.windows[PYNN_ROWS], g.windows[PYNN_COLUMNS], (size_t)g.input.channels,
                   .stacked = true},
        .planes = g.windows[PYNN_PLANES],
        .images = (size_t)g.output.batch * (size_t)g.output.size[PYNN_PLANES],
        .groups = 1,
        .outputs = (size_t)g.output.channels,
        .channel_step = 1,
        .depth_step = g.output.channels,
        .matrices = 1,
    };
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    bool has_kernel = d->layout == PYNN_NHWC && weights->shape.dims[3] == g.input.channels &&
                      pynn_product_of(offer->backend->matrix, node, d->activation,
                                      pynn_convolution_float_product(node), &gemm.product) &&
                      !pynn_strips_pad_infinity(&gemm.strips, weights);
    return has_kernel ? pynn_gemm_plan(offer, &gemm, operation, error) : PYNN_OK;
}

/* The GEMM method is also direct, as its kernels read the windows from the image. */
pynn_status pynn_plan_convolution(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_convolution *d = node->descriptor;
    if (node->type == &pynn_type_convolution3d) {
        return plan_volume(offer, operation, error);
    }
    if (node->type == &pynn_type_depthwise_convolution2d) {
        return pynn_pipeline_plan(offer, operation, error);
    }
    if (node->type != &pynn_type_convolution2d || d->layout != PYNN_NHWC) {
        return PYNN_OK;
    }
    pynn_gemm gemm;
    bool has_kernel = pynn_gemm_of_convolution(offer, &gemm);
    if (offer->method != PYNN_METHOD_GEMM && offer->method != PYNN_METHOD_DIRECT) {
        PYNN_TRY(plan_winograd(offer, has_kernel ? &gemm.product : NULL, operation, error));
    }
    if (operation->run == NULL) {
        PYNN_TRY(pynn_pipeline_plan(offer, operation, error));
    }
    if (operation->run == NULL && has_kernel &&
        !pynn_strips_pad_infinity(&gemm.strips, node->inputs[PYNN_WEIGHTS])) {
        PYNN_TRY(pynn_gemm_plan(offer, &gemm, operation, error));
    }
    if (operation->run == NULL && offer->method == PYNN_METHOD_GEMM) {
        return pynn_node_unsupported(
            node, error, "the GEMM method needs %s; choose the direct method",
            has_kernel ? "finite weights, less padding or a smaller filter"
                       : "float32 data, bias and output, or 8-bit weights");
    }
    return PYNN_OK;
}
