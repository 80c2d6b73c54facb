/* BatchMatMul treats each matrix of x as an image, and the matrices of y as weights. */
#include "layers/matrix/batch_matmul.h"

#include "operators/matrix/gemm.h"
#include "operators/matrix/word_matmul.h"

static pynn_status pair_operands(const pynn_offer *offer, const pynn_batch_matmul_geometry *g,
                                 pynn_gemm *gemm, pynn_error *error)
{
    gemm->images = (size_t)pynn_shape_product(&g->batches, 0, g->batches.rank);
    pynn_operands *operands =
        pynn_region_reserve(offer->region, gemm->images, sizeof *operands, error);
    PYNN_TRY_POINTER(operands, error);
    for (int32_t i = 0; i < (int32_t)gemm->images; i++) {
        operands[i].image = pynn_matrix_start(&g->batches, &g->x, i) / (g->rows * g->depth);
        operands[i].matrix = pynn_matrix_start(&g->batches, &g->y, i) / (g->depth * g->columns);
    }
    gemm->operands = operands;
    return PYNN_OK;
}

pynn_status pynn_plan_batch_matmul(const pynn_offer *offer, pynn_operation *operation,
                                   pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_batch_matmul) {
        return PYNN_OK;
    }
    const pynn_batch_matmul *d = node->descriptor;
    if (d->adjoint_x || d->adjoint_y || d->layout_x != PYNN_NCHW || d->layout_y != PYNN_NCHW) {
        return PYNN_OK;
    }
    pynn_batch_matmul_geometry g = pynn_batch_matmul_geometry_of(node);
    int32_t matrices = pynn_elements(node->inputs[PYNN_WEIGHTS]) / (g.depth * g.columns);
    bool one_product = matrices == 1 && !d->transpose_x;
    int32_t rows = one_product ? pynn_elements(node->outputs[0]) / g.columns : g.rows;
    pynn_gemm gemm = pynn_gemm_of_matrices(rows, g.depth, g.columns);
    gemm.strips.transposed = d->transpose_x;
    gemm.matrices = (size_t)matrices;
    gemm.channel_step = g.y.column_step;
    gemm.depth_step = g.y.row_step;
    if (!pynn_product_of(offer->backend->matrix, node, PYNN_CLAMP_NONE,
                         PYNN_BATCH_MATMUL_FLOAT_PRODUCT, &gemm.product)) {
        return pynn_word_matmul_plan(offer, operation, error);
    }
    if (!one_product) {
        PYNN_TRY(pair_operands(offer, &g, &gemm, error));
    }
    return pynn_gemm_plan(offer, &gemm, operation, error);
}
