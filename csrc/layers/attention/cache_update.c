#include "layers/attention/cache_update.h"

#include "base/integers.h"
#include "layers/common/copy.h"
#include "layers/common/expect.h"
#include "layers/common/operands.h"
#include "layers/common/parameter.h"
#include "layers/common/poll.h"

#include <inttypes.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_cache_update, axis, INT),
    PYNN_FIELD(pynn_cache_update, circular, BOOL),
    {0},
};

static const pynn_input inputs[] = {
    {"cache"},
    {"update", PYNN_REQUIRED_TO_RUN},
    {"positions", PYNN_OPTIONAL},
    {"length", PYNN_OPTIONAL},
    {0},
};

static pynn_status find_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_cache_update *d = node->descriptor;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank, axis, error));
    if (*axis == 0) {
        return pynn_node_invalid(node, error, "the axis is the batch's, expected a later one");
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    int32_t axis;
    pynn_number length;
    PYNN_TRY(find_axis(node, &axis, error));
    PYNN_TRY(pynn_read_number(node, PYNN_CACHE_UPDATE_LENGTH, 0, &length, error));
    outputs[0] = node->inputs[0]->shape;
    int32_t *size = &outputs[0].dims[axis];
    if (node->inputs[PYNN_CACHE_UPDATE_LENGTH] != NULL) {
        *size = length.known && *size >= 0 ? (int32_t)pynn_max(*size, length.value) : PYNN_UNKNOWN;
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_tensor *cache = node->inputs[0];
    int32_t axis;
    PYNN_TRY(find_axis(node, &axis, error));
    pynn_shape update = cache->shape;
    update.dims[axis] = PYNN_UNKNOWN;
    PYNN_TRY(pynn_expect_shape(node, PYNN_CACHE_UPDATE_UPDATE, update, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_CACHE_UPDATE_UPDATE, PYNN_DTYPE(cache->dtype), error));
    PYNN_TRY(pynn_expect_one_or_each(node, PYNN_CACHE_UPDATE_POSITIONS, update.dims[0], error));
    return pynn_check_same_dtype(node, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_cache_update *d = node->descriptor;
    const pynn_tensor *cache = node->inputs[0];
    const pynn_tensor *update = node->inputs[PYNN_CACHE_UPDATE_UPDATE];
    const pynn_tensor *output = node->outputs[0];
    int32_t axis;
    PYNN_TRY(find_axis(node, &axis, error));
    int32_t size = output->shape.dims[axis];
    int32_t count = update->shape.dims[axis];
    if (size > cache->shape.dims[axis]) {
        pynn_move_zeros(NULL, output);
    }
    pynn_move_into(NULL, cache, output, (const int32_t[PYNN_MAX_RANK]){0});

    int32_t lines = pynn_shape_product(&output->shape, 0, axis);
    int32_t width = pynn_shape_product(&output->shape, axis + 1, output->shape.rank);
    for (int32_t line = 0; line < lines; line++) {
        PYNN_TRY(pynn_poll_at(context, line, error));
        int32_t batch = line / (lines / output->shape.dims[0]);
        int64_t first = pynn_one_or_each(node->inputs[PYNN_CACHE_UPDATE_POSITIONS], batch, 0);
        if (first < 0 || count > size || (!d->circular && first + count > size)) {
            return pynn_node_bad_value(
                node, error, "%d entries from position %" PRId64 " do not fit a cache of %d", count,
                first, size);
        }
        for (int64_t i = 0; i < count; i++) {
            pynn_copy_run(update, ((int64_t)line * count + i) * width, output,
                          ((int64_t)line * size + (first + i) % size) * width, width);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_cache_update = {
    .name = "CacheUpdate",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .defaults = &(const pynn_cache_update){.axis = -2},
    .descriptor_size = sizeof(pynn_cache_update),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
};
