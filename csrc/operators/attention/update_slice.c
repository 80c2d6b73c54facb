/* The operator for UpdateSlice, with which TFLite's models write their caches. It copies only the
 * update if the cache can stay where it is. */
#include "layers/common/copy.h"
#include "layers/movement/slice.h"
#include "operators/share.h"

#include <string.h>

static void copy_bytes(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                       int32_t thread)
{
    (void)plan;
    (void)thread;
    const pynn_node *node = execution->nodes;
    memcpy((char *)node->outputs[0]->data + first,
           (const char *)node->inputs[PYNN_UPDATE_SLICE_DATA]->data + first, end - first);
}

static bool has_valid_begin(const void *plan, const pynn_node *node)
{
    (void)plan;
    pynn_parameter begin;
    pynn_error ignored;
    return pynn_update_slice_begin(node, &begin, &ignored) == PYNN_OK;
}

static void run(const void *plan, const pynn_execution *execution)
{
    const pynn_node *node = execution->nodes;
    const pynn_tensor *output = node->outputs[0];
    if (node->inputs[PYNN_UPDATE_SLICE_DATA]->data != output->data) {
        pynn_share_items(plan, execution, pynn_tensor_bytes(output), 1, copy_bytes);
    }
    pynn_parameter begin;
    pynn_error ignored;
    pynn_update_slice_begin(node, &begin, &ignored);
    pynn_move_into(NULL, node->inputs[PYNN_UPDATE_SLICE_UPDATE], output, begin.values);
}

pynn_status pynn_plan_update_slice(const pynn_offer *offer, pynn_operation *operation,
                                   pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_update_slice ||
        !pynn_same_encoding(node->inputs[PYNN_UPDATE_SLICE_DATA], node->outputs[0])) {
        return PYNN_OK;
    }
    const pynn_tensor *data = node->inputs[PYNN_UPDATE_SLICE_DATA];
    operation->run = run;
    operation->accepts = has_valid_begin;
    operation->overwrites = data != node->inputs[PYNN_UPDATE_SLICE_UPDATE] ? data : NULL;
    operation->grows = true;
    return pynn_name_operation(offer, data, "update_slice", operation, error);
}
