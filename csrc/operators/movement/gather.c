/* Gather by indices that arrive at run time, as in an embedding. Each pick is one slice of
 * consecutive elements, which is copied, or dequantized to float32. GatherElements picks single
 * elements in the same way. */
#include "layers/indexing/gather.h"
#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/indexing/elements.h"
#include "operators/movement/copy_loops.h"
#include "operators/share.h"
#include "tensor/dequantize.h"

enum { PICKS_AT_ONCE = 256 };

/* The data is [batches][outer][size][length], and the output [batches][outer][picks][length]. */
typedef struct {
    size_t batches;
    size_t outer;
    size_t size;
    size_t picks;
    size_t length;
    size_t slice_bytes; /* in the data */
    size_t result_bytes;
    int64_t least_index;
} gather_plan;

/* pynn_load_integer for the two types of index, without a call for each. */
static inline int64_t index_at(const pynn_tensor *indices, size_t i)
{
    return indices->dtype == PYNN_INT64 ? ((const int64_t *)indices->data)[i]
                                        : ((const int32_t *)indices->data)[i];
}

static bool accepts(const void *argument, const pynn_node *node)
{
    const gather_plan *plan = argument;
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    size_t count = (size_t)pynn_elements(indices);
    for (size_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, i);
        if (index < plan->least_index || index >= (int64_t)plan->size) {
            return false;
        }
    }
    return true;
}

/* Clamped, because the caller's other threads could have changed an index since it was accepted. */
static void read_positions(const pynn_tensor *indices, size_t first, size_t count, uint32_t size,
                           uint32_t *restrict positions)
{
    for (size_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, first + i);
        uint32_t position = (uint32_t)index + (index < 0 ? size : 0);
        positions[i] = position < size ? position : 0;
    }
}

static void gather_slices(const void *argument, const pynn_execution *execution, size_t first,
                          size_t end, int32_t thread)
{
    (void)thread;
    const gather_plan *plan = argument;
    const pynn_tensor *data = execution->nodes->inputs[PYNN_GATHER_DATA];
    const pynn_tensor *output = execution->nodes->outputs[0];
    while (first < end) {
        size_t table = first / plan->picks;
        size_t pick = first % plan->picks;
        size_t count = pynn_min(pynn_min(plan->picks - pick, end - first), PICKS_AT_ONCE);
        uint32_t positions[PICKS_AT_ONCE];
        read_positions(execution->nodes->inputs[PYNN_GATHER_INDICES],
                       table / plan->outer * plan->picks + pick, count, (uint32_t)plan->size,
                       positions);
        void *to = (uint8_t *)output->data + first * plan->result_bytes;
        if (data->dtype == output->dtype) {
            pynn_pick_cells(positions, count, plan->slice_bytes,
                            (const uint8_t *)data->data + table * plan->size * plan->slice_bytes,
                            to);
        }
        for (size_t i = 0; data->dtype != output->dtype && i < count; i++) {
            pynn_load_reals(data, (table * plan->size + positions[i]) * plan->length, plan->length,
                            (float *)to + i * plan->length);
        }
        first += count;
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const gather_plan *plan = argument;
    pynn_share_items(plan, execution, plan->batches * plan->outer * plan->picks, plan->result_bytes,
                     gather_slices);
}

static bool suits(const pynn_node *node)
{
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    pynn_dtype index_type = node->inputs[PYNN_GATHER_INDICES]->dtype;
    bool dequantizes = node->outputs[0]->dtype == PYNN_FLOAT32;
    return (index_type == PYNN_INT32 || index_type == PYNN_INT64) &&
           (dequantizes || pynn_same_encoding(data, node->outputs[0]));
}

pynn_status pynn_plan_gather(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_gather) {
        return PYNN_OK;
    }
    pynn_gather g;
    PYNN_TRY(pynn_resolve_gather(node, &g, error));
    if (!suits(node)) {
        return PYNN_OK;
    }
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    const pynn_shape *indices = &node->inputs[PYNN_GATHER_INDICES]->shape;
    size_t length = (size_t)pynn_shape_product(&data->shape, g.axis + 1, data->shape.rank);
    gather_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (gather_plan){
        .batches = (size_t)pynn_shape_product(&data->shape, 0, g.batch_dims),
        .outer = (size_t)pynn_shape_product(&data->shape, g.batch_dims, g.axis),
        .size = (size_t)data->shape.dims[g.axis],
        .picks = (size_t)pynn_shape_product(indices, g.batch_dims, indices->rank),
        .length = length,
        .slice_bytes = length * pynn_dtype_size(data->dtype),
        .result_bytes = length * pynn_dtype_size(node->outputs[0]->dtype),
        .least_index = g.negative_indices ? -data->shape.dims[g.axis] : 0,
    };
    *operation = (pynn_operation){run, plan, "indexed_copy", .node_count = 1, .accepts = accepts};
    return PYNN_OK;
}

/* ---- GatherElements, whose indices have the output's shape ---- */

static void gather_elements(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)thread;
    const gather_plan *plan = argument;
    const uint8_t *data = execution->nodes->inputs[PYNN_GATHER_DATA]->data;
    uint8_t *output = execution->nodes->outputs[0]->data;
    size_t per_batch = plan->picks * plan->length;
    while (first < end) {
        size_t count =
            pynn_min(pynn_min(per_batch - first % per_batch, end - first), PICKS_AT_ONCE);
        uint32_t positions[PICKS_AT_ONCE];
        read_positions(execution->nodes->inputs[PYNN_GATHER_INDICES], first, count,
                       (uint32_t)plan->size, positions);
        for (size_t i = 0, column = first % plan->length; plan->length > 1 && i < count; i++) {
            positions[i] = (uint32_t)(positions[i] * plan->length + column);
            column = column + 1 < plan->length ? column + 1 : 0;
        }
        pynn_pick_cells(positions, count, plan->result_bytes,
                        data + first / per_batch * plan->size * plan->slice_bytes,
                        output + first * plan->result_bytes);
        first += count;
    }
}

static void run_elements(const void *argument, const pynn_execution *execution)
{
    pynn_share_items(argument, execution, (size_t)pynn_elements(execution->nodes->outputs[0]),
                     2 * sizeof(int64_t), gather_elements);
}

pynn_status pynn_plan_gather_elements(const pynn_offer *offer, pynn_operation *operation,
                                      pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_gather_elements || !suits(node)) {
        return PYNN_OK;
    }
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    const pynn_shape *indices = &node->inputs[PYNN_GATHER_INDICES]->shape;
    const pynn_indexed_elements *d = node->descriptor;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, indices->rank, &axis, error));
    for (int32_t i = 0; i < indices->rank; i++) {
        if (i != axis && indices->dims[i] != data->shape.dims[i]) {
            return PYNN_OK;
        }
    }
    size_t length = (size_t)pynn_shape_product(indices, axis + 1, indices->rank);
    gather_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (gather_plan){
        .size = (size_t)data->shape.dims[axis],
        .picks = (size_t)indices->dims[axis],
        .length = length,
        .slice_bytes = length * pynn_dtype_size(data->dtype),
        .result_bytes = pynn_dtype_size(data->dtype),
        .least_index = -data->shape.dims[axis],
    };
    *operation =
        (pynn_operation){run_elements, plan, "indexed_copy", .node_count = 1, .accepts = accepts};
    return PYNN_OK;
}
