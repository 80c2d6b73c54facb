/* Chooses how a Convolution2d runs. */
#include "layers/convolution.h"

#include "operators/matrix/gemm.h"
#include "operators/matrix/winograd.h"

static bool reads_each_pixel_once(const pynn_window *window)
{
    return window->size == 1 && window->stride == 1 && window->before == 0 &&
           window->output == window->input;
}

static pynn_gemm gemm_of(const pynn_node *node)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    int32_t group_inputs = node->inputs[PYNN_WEIGHTS]->shape.dims[3];
    int32_t pixels = pynn_elements(node->outputs[0]) / g.output.channels;
    pynn_gemm gemm = pynn_gemm_of_matrices(pixels, g.input.channels, g.output.channels);
    if (!reads_each_pixel_once(&g.rows) || !reads_each_pixel_once(&g.columns)) {
        gemm.strips.rows = g.rows;
        gemm.strips.columns = g.columns;
        gemm.images = (size_t)g.input.batch;
    }
    gemm.groups = (size_t)(g.input.channels / group_inputs);
    gemm.channel_step = (ptrdiff_t)g.rows.size * g.columns.size * group_inputs;
    gemm.depth_step = 1;
    return gemm;
}

static pynn_status plan_winograd(const pynn_offer *offer, const pynn_product *product,
                                 pynn_operation *operation, pynn_error *error)
{
    const char *obstacle = pynn_winograd_obstacle(offer->nodes);
    if (obstacle == NULL && product != NULL) {
        PYNN_TRY(pynn_winograd_plan(offer, product, operation, error));
    }
    if (operation->run == NULL && offer->method == PYNN_METHOD_WINOGRAD) {
        return pynn_node_unsupported(offer->nodes, error,
                                     "the Winograd method needs %s; choose another method",
                                     obstacle != NULL  ? obstacle
                                     : product != NULL ? "less padding"
                                                       : "float32 weights, bias and output");
    }
    return PYNN_OK;
}

/* The GEMM method is also direct, as its kernels read the windows from the image. */
pynn_status pynn_plan_convolution(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_convolution *d = node->descriptor;
    if (node->type != &pynn_type_convolution2d || d->layout != PYNN_NHWC) {
        return PYNN_OK;
    }
    pynn_gemm gemm = gemm_of(node);
    bool has_kernel = pynn_product_of(offer->backend->matrix, node, d->activation,
                                      pynn_convolution_float_product(node), &gemm.product);
    if (offer->method != PYNN_METHOD_GEMM && offer->method != PYNN_METHOD_DIRECT) {
        PYNN_TRY(plan_winograd(offer, has_kernel ? &gemm.product : NULL, operation, error));
    }
    if (operation->run == NULL && has_kernel &&
        !pynn_strips_pad_infinity(&gemm.strips, node->inputs[PYNN_WEIGHTS])) {
        PYNN_TRY(pynn_gemm_plan(offer, &gemm, operation, error));
    }
    if (operation->run == NULL && offer->method == PYNN_METHOD_GEMM) {
        return pynn_node_unsupported(
            node, error, "the GEMM method needs %s; choose the direct method",
            has_kernel ? "finite weights, less padding or a smaller filter"
                       : "float32 throughout, or 8-bit weights with one zero point");
    }
    return PYNN_OK;
}
