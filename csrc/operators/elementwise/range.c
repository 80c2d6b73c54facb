/* Range. As in the reference, each element is the one before it plus the step. */
#include "layers/list.h"
#include "operators/elementwise/plain_folds.h"
#include "tensor/elements.h"

enum { START, LIMIT, DELTA };

static void run(const void *plan, const pynn_execution *execution)
{
    (void)plan;
    const pynn_node *node = execution->nodes;
    const pynn_tensor *output = node->outputs[0];
    size_t count = (size_t)pynn_elements(output);
    if (output->dtype == PYNN_FLOAT32) {
        float value = *(const float *)node->inputs[START]->data;
        float delta = *(const float *)node->inputs[DELTA]->data;
        for (size_t i = 0; i < count; i++) {
            ((float *)output->data)[i] = value;
            value += delta;
        }
        return;
    }
    uint64_t value = (uint64_t)pynn_load_integer(node->inputs[START], 0);
    uint64_t delta = (uint64_t)pynn_load_integer(node->inputs[DELTA], 0);
    for (size_t i = 0; i < count; i++, value += delta) {
        if (output->dtype == PYNN_INT64) {
            ((uint64_t *)output->data)[i] = value;
        } else {
            ((uint32_t *)output->data)[i] = (uint32_t)value;
        }
    }
}

pynn_status pynn_plan_range(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    (void)error;
    const pynn_node *node = offer->nodes;
    if (node->type == &pynn_type_range && node->outputs[0]->dtype != PYNN_FLOAT64 &&
        !pynn_is_quantized(node->inputs[START]) && !pynn_is_quantized(node->outputs[0])) {
        *operation = (pynn_operation){run, NULL, "range", .node_count = 1};
    }
    return PYNN_OK;
}
