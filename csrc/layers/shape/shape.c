/* Shape and Rank describe their input. BroadcastShapes gives the shape that two shapes, themselves
 * given as tensors, broadcast to. */
#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/list.h"
#include "tensor/elements.h"

#include <inttypes.h>

static pynn_status check_output(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_INDICES, error);
}

/* ---- Shape ---- */

static pynn_status infer_shape(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    outputs[0] = (pynn_shape){1, {node->inputs[0]->shape.rank}};
    return PYNN_OK;
}

static pynn_term infer_shape_value(const pynn_layer *layer, int32_t index)
{
    return pynn_size_of(pynn_source(layer, 0), index);
}

static pynn_status run_shape(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    const pynn_shape *shape = &node->inputs[0]->shape;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        pynn_store_integer(node->outputs[0], axis, shape->dims[axis]);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_shape = {
    .name = "Shape",
    .flags = PYNN_READS_ONLY_SHAPES | PYNN_ANY_RANK | PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_shape,
    .infer_value = infer_shape_value,
    .infer_type = pynn_infer_int32,
    .check = check_output,
    .run = run_shape,
};

/* ---- Rank ---- */

static pynn_status infer_rank(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)node;
    (void)error;
    outputs[0] = (pynn_shape){0};
    return PYNN_OK;
}

static pynn_term infer_rank_value(const pynn_layer *layer, int32_t index)
{
    (void)index;
    int32_t rank = layer->node.inputs[0]->shape.rank;
    return rank != PYNN_UNKNOWN ? pynn_number_term(rank) : (pynn_term){0};
}

static pynn_status run_rank(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    pynn_store_integer(node->outputs[0], 0, node->inputs[0]->shape.rank);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_rank = {
    .name = "Rank",
    .flags = PYNN_READS_ONLY_SHAPES | PYNN_ANY_RANK | PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_rank,
    .infer_value = infer_rank_value,
    .infer_type = pynn_infer_int32,
    .check = check_output,
    .run = run_rank,
};

/* ---- BroadcastShapes ---- */

static const pynn_input broadcast_inputs[] = {{"first"}, {"second"}, {0}};

static pynn_status infer_broadcast(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    int32_t first = pynn_elements(node->inputs[0]);
    int32_t second = pynn_elements(node->inputs[1]);
    bool known = first != PYNN_UNKNOWN && second != PYNN_UNKNOWN;
    outputs[0] = (pynn_shape){1, {known ? (int32_t)pynn_max(first, second) : PYNN_UNKNOWN}};
    return PYNN_OK;
}

/* The size that lies `back` places from the end of a shape, or 1 before its start. */
static int64_t size_from_end(const pynn_tensor *shape, int32_t back)
{
    int32_t index = pynn_elements(shape) - 1 - back;
    return index >= 0 ? pynn_load_integer(shape, index) : 1;
}

static pynn_status run_broadcast(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    int32_t rank = pynn_elements(node->outputs[0]);
    for (int32_t back = 0; back < rank; back++) {
        int64_t first = size_from_end(node->inputs[0], back);
        int64_t second = size_from_end(node->inputs[1], back);
        if (first != second && first != 1 && second != 1) {
            return pynn_node_bad_value(node, error,
                                       "the sizes %" PRId64 " and %" PRId64 " do not broadcast",
                                       first, second);
        }
        pynn_store_integer(node->outputs[0], rank - 1 - back, first == 1 ? second : first);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_broadcast_shapes = {
    .name = "BroadcastShapes",
    .dtypes = PYNN_INDICES,
    .inputs = broadcast_inputs,
    .output_count = 1,
    .infer = infer_broadcast,
    .check = pynn_check_rearrangement,
    .run = run_broadcast,
};
