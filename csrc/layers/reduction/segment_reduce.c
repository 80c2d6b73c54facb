/* The segment numbers cover the leading axes of the data, and may come in any order. A slice with a
 * negative number is dropped. An empty segment holds 0, 1, or the lowest or highest finite
 * value. */
#include "layers/reduction/segment_reduce.h"

#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "layers/elementwise/binary.h"

#include <float.h>
#include <inttypes.h>

static const char *const function_names[] = {"sum", "prod", "max", "min", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_segment_reduce, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_segment_reduce, count, INT),
    {0},
};

static const pynn_segment_reduce defaults = {.count = PYNN_UNKNOWN};

static const pynn_input inputs[] = {{"input"}, {"segments"}, {"count", PYNN_OPTIONAL}, {0}};

static pynn_status count_segments(const pynn_node *node, int32_t *count, pynn_error *error)
{
    const pynn_segment_reduce *d = node->descriptor;
    const pynn_tensor *ids = node->inputs[PYNN_SEGMENT_IDS];
    *count = PYNN_UNKNOWN;
    if (node->inputs[PYNN_SEGMENT_COUNT] != NULL || d->count != PYNN_UNKNOWN) {
        pynn_number given;
        PYNN_TRY(pynn_read_number(node, PYNN_SEGMENT_COUNT, d->count, &given, error));
        return given.known ? pynn_narrow_size(node, given.value, count, error) : PYNN_OK;
    }
    int32_t id_count = pynn_elements(ids);
    if (ids->data == NULL && id_count != 0) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SEGMENT_IDS, PYNN_INDICES, error));
    int64_t largest = -1;
    for (int32_t i = 0; i < id_count; i++) {
        largest = pynn_clamp(pynn_load_integer(ids, i), largest, INT64_MAX - 1);
    }
    return pynn_narrow_size(node, largest + 1, count, error);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_shape *data = &node->inputs[PYNN_SEGMENT_DATA]->shape;
    pynn_shape leading = *data;
    leading.rank =
        (int32_t)pynn_min(data->rank, pynn_max(node->inputs[PYNN_SEGMENT_IDS]->shape.rank, 1));
    PYNN_TRY(pynn_expect_shape(node, PYNN_SEGMENT_IDS, leading, error));
    pynn_shape shape = {.rank = 1};
    PYNN_TRY(count_segments(node, &shape.dims[0], error));
    for (int32_t axis = leading.rank; axis < data->rank; axis++) {
        shape.dims[shape.rank++] = data->dims[axis];
    }
    outputs[0] = shape;
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SEGMENT_IDS, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SEGMENT_COUNT, PYNN_INTEGERS, error));
    return pynn_check_same_dtype(node, error);
}

static void start(pynn_binary_function step, const pynn_tensor *output)
{
    int32_t count = pynn_elements(output);
    for (int32_t i = 0; i < count; i++) {
        if (output->dtype == PYNN_FLOAT32) {
            pynn_store_real(output, i,
                            step == PYNN_BINARY_MAXIMUM   ? -FLT_MAX
                            : step == PYNN_BINARY_MINIMUM ? FLT_MAX
                                                          : step == PYNN_BINARY_MUL);
        } else {
            pynn_store_integer(output, i, pynn_binary_start(step, output->dtype));
        }
    }
}

static void accumulate(pynn_binary_function step, const pynn_tensor *output, int32_t to,
                       const pynn_tensor *data, int32_t from)
{
    if (output->dtype == PYNN_FLOAT32) {
        pynn_store_real(
            output, to,
            pynn_binary_real(step, pynn_load_real(data, from), pynn_load_real(output, to)));
    } else {
        int64_t total =
            pynn_binary_integer(step, pynn_load_integer(data, from), pynn_load_integer(output, to));
        pynn_store_integer(output, to, pynn_wrap(total, output->dtype));
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    static const pynn_binary_function steps[] = {
        [PYNN_SEGMENT_SUM] = PYNN_BINARY_ADD,
        [PYNN_SEGMENT_PROD] = PYNN_BINARY_MUL,
        [PYNN_SEGMENT_MAX] = PYNN_BINARY_MAXIMUM,
        [PYNN_SEGMENT_MIN] = PYNN_BINARY_MINIMUM,
    };
    const pynn_segment_reduce *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    int32_t slices = pynn_elements(node->inputs[PYNN_SEGMENT_IDS]);
    int32_t size = pynn_shape_product(&output->shape, 1, output->shape.rank);
    start(steps[d->function], output);
    for (int32_t slice = 0; slice < slices; slice++) {
        PYNN_TRY(pynn_poll_at(context, slice, error));
        int64_t segment = pynn_load_integer(node->inputs[PYNN_SEGMENT_IDS], slice);
        if (segment >= output->shape.dims[0]) {
            return pynn_node_bad_value(node, error,
                                       "a segment number is %" PRId64 ", expected less than %d",
                                       segment, output->shape.dims[0]);
        }
        for (int32_t i = 0; segment >= 0 && i < size; i++) {
            accumulate(steps[d->function], output, (int32_t)segment * size + i,
                       node->inputs[PYNN_SEGMENT_DATA], slice * size + i);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_segment_reduce = {
    .name = "SegmentReduce",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32) | PYNN_INDICES,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_segment_reduce),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
};
