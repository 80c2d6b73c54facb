/* FullyConnected is one matrix product. */
#include "layers/matrix/fully_connected.h"

#include "operators/matrix/gemm.h"

pynn_status pynn_plan_fully_connected(const pynn_offer *offer, pynn_operation *operation,
                                      pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_fully_connected) {
        return PYNN_OK;
    }
    const pynn_fully_connected *d = node->descriptor;
    pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
    pynn_gemm gemm = pynn_gemm_of_matrices(g.rows, g.inputs, g.outputs);
    gemm.channel_step = d->transpose_weights ? g.inputs : 1;
    gemm.depth_step = d->transpose_weights ? 1 : g.outputs;
    if (!pynn_product_of(offer->backend->matrix, node, d->activation,
                         pynn_fully_connected_float_product(node), &gemm.product)) {
        return PYNN_OK;
    }
    return pynn_gemm_plan(offer, &gemm, operation, error);
}
