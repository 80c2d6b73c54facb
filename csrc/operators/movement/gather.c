/* Gather by indices that arrive at run time, as in an embedding. Each pick is one slice of
 * consecutive elements, which is copied, or dequantized to float32. */
#include "layers/indexing/gather.h"
#include "base/integers.h"
#include "layers/common/expect.h"
#include "operators/movement/copy_loops.h"
#include "operators/movement/indexing.h"
#include "operators/share.h"
#include "tensor/dequantize.h"

/* The data is [batches][outer][size][length], and the output [batches][outer][picks][length]. */
typedef struct {
    size_t batches;
    size_t outer;
    size_t size;
    size_t picks;
    size_t length;
    size_t slice_bytes; /* in the data */
    size_t result_bytes;
    bool from_end;
} gather_plan;

static bool accepts(const void *argument, const pynn_node *node)
{
    const gather_plan *plan = argument;
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    return pynn_indices_fit(indices, 0, pynn_elements(indices), 1, (int64_t)plan->size,
                            plan->from_end);
}

static void gather_slices(const void *argument, const pynn_execution *execution, size_t first,
                          size_t end, int32_t thread)
{
    (void)thread;
    const gather_plan *plan = argument;
    const pynn_tensor *data = execution->nodes->inputs[PYNN_GATHER_DATA];
    const pynn_tensor *indices = execution->nodes->inputs[PYNN_GATHER_INDICES];
    const pynn_tensor *output = execution->nodes->outputs[0];
    while (first < end) {
        size_t table = first / plan->picks;
        size_t pick = first % plan->picks;
        size_t count = pynn_min(pynn_min(plan->picks - pick, end - first), PYNN_PICKS_AT_ONCE);
        uint32_t positions[PYNN_PICKS_AT_ONCE];
        size_t start = table / plan->outer * plan->picks + pick;
        for (size_t i = 0; i < count; i++) {
            int64_t index = indices->dtype == PYNN_INT64
                                ? ((const int64_t *)indices->data)[start + i]
                                : ((const int32_t *)indices->data)[start + i];
            positions[i] = pynn_position_of(index, (uint32_t)plan->size);
        }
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
        .from_end = g.negative_indices,
    };
    *operation = (pynn_operation){run, plan, "indexed_copy", .node_count = 1, .accepts = accepts};
    return PYNN_OK;
}
