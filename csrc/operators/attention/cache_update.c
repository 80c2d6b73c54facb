/* The operator for CacheUpdate, which copies only the update if the cache can stay where it is.
 * Unlike other operators, it is offered an empty cache. */
#include "layers/attention/cache_update.h"
#include "layers/common/operands.h"
#include "operators/operator.h"

#include <string.h>

/* A *line* is all the entries along the axis for one index of the axes before it. */
typedef struct {
    int32_t axis;
    size_t lines;
    size_t batch_lines;
    size_t entry_bytes;
} update_plan;

static size_t entries_of(const update_plan *plan, const pynn_shape *shape)
{
    return (size_t)shape->dims[plan->axis];
}

static bool fits(const void *argument, const pynn_node *node)
{
    const update_plan *plan = argument;
    const pynn_shape *shape = &node->outputs[0]->shape;
    int32_t count = node->inputs[PYNN_CACHE_UPDATE_UPDATE]->shape.dims[plan->axis];
    bool circular = ((const pynn_cache_update *)node->descriptor)->circular;
    for (int32_t batch = 0; batch < shape->dims[0]; batch++) {
        int64_t first = pynn_one_or_each(node->inputs[PYNN_CACHE_UPDATE_POSITIONS], batch, 0);
        if (first < 0 || (circular ? 0 : first) + count > shape->dims[plan->axis]) {
            return false;
        }
    }
    return true;
}

static void run(const void *argument, const pynn_execution *execution)
{
    const update_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    const pynn_tensor *cache = node->inputs[PYNN_CACHE_UPDATE_CACHE];
    const pynn_tensor *update = node->inputs[PYNN_CACHE_UPDATE_UPDATE];
    const pynn_tensor *output = node->outputs[0];
    size_t entries = entries_of(plan, &output->shape);
    size_t line_bytes = entries * plan->entry_bytes;
    size_t pitch = entries_of(plan, pynn_room_of(execution, output)) * plan->entry_bytes;
    size_t old_bytes = entries_of(plan, &cache->shape) * plan->entry_bytes;
    size_t new_bytes = entries_of(plan, &update->shape) * plan->entry_bytes;
    for (size_t line = 0; line < plan->lines; line++) {
        char *to = (char *)output->data + line * pitch;
        const char *from = (const char *)update->data + line * new_bytes;
        if (old_bytes > 0 && cache->data != output->data) {
            memcpy(to, (const char *)cache->data + line * old_bytes, old_bytes);
        }
        memset(to + old_bytes, 0, line_bytes - old_bytes);
        int64_t position = pynn_one_or_each(node->inputs[PYNN_CACHE_UPDATE_POSITIONS],
                                            (int32_t)(line / plan->batch_lines), 0);
        size_t start = (size_t)position % entries * plan->entry_bytes;
        size_t before_end = new_bytes < line_bytes - start ? new_bytes : line_bytes - start;
        memcpy(to + start, from, before_end);
        memcpy(to, from + before_end, new_bytes - before_end);
    }
}

pynn_status pynn_plan_cache_update(const pynn_offer *offer, pynn_operation *operation,
                                   pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_cache_update) {
        return PYNN_OK;
    }
    const pynn_tensor *cache = node->inputs[PYNN_CACHE_UPDATE_CACHE];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_is_quantized(output) || pynn_is_quantized(cache) ||
        pynn_is_quantized(node->inputs[PYNN_CACHE_UPDATE_UPDATE])) {
        return PYNN_OK;
    }
    const pynn_shape *shape = &output->shape;
    int32_t axis = ((const pynn_cache_update *)node->descriptor)->axis;
    axis += axis < 0 ? shape->rank : 0;
    update_plan plan = {
        .axis = axis,
        .lines = (size_t)pynn_shape_product(shape, 0, axis),
        .batch_lines = (size_t)pynn_shape_product(shape, 1, axis),
        .entry_bytes =
            pynn_shape_product(shape, axis + 1, shape->rank) * pynn_dtype_size(output->dtype),
    };
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->accepts = fits;
    operation->grows = pynn_elements(cache) > 0;
    operation->grown_axis = axis;
    return pynn_name_operation(offer, cache, "cache_update", operation, error);
}
