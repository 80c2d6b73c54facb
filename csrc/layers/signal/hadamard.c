#include "layers/signal/hadamard.h"

#include "layers/common/expect.h"
#include "layers/common/poll.h"

#include <math.h>

static const pynn_field fields[] = {PYNN_FIELD(pynn_hadamard, size, INT), {0}};

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_hadamard *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t width = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
    if (d->size < 1 || (d->size & (d->size - 1)) != 0 ||
        (width != PYNN_UNKNOWN && width % d->size != 0)) {
        return pynn_node_invalid(
            node, error, "size is %d, expected a power of two that divides the last axis of %s",
            d->size, pynn_shape_text(shape).text);
    }
    return pynn_check_same_dtype(node, error);
}

static void transform(const float *input, float *output, size_t size)
{
    float norm = 1 / sqrtf((float)size);
    for (size_t i = 0; i < size; i++) {
        output[i] = input[i] * norm;
    }
    for (size_t half = 1; half < size; half *= 2) {
        for (float *pairs = output; pairs < output + size; pairs += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                float sum = pairs[i] + pairs[half + i];
                pairs[half + i] = pairs[i] - pairs[half + i];
                pairs[i] = sum;
            }
        }
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_hadamard *d = node->descriptor;
    const float *input = node->inputs[0]->data;
    float *output = node->outputs[0]->data;
    for (int32_t i = 0, runs = pynn_elements(node->inputs[0]) / d->size; i < runs; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        transform(input + (size_t)i * d->size, output + (size_t)i * d->size, d->size);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_hadamard = {
    .name = "Hadamard",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .fields = fields,
    .descriptor_size = sizeof(pynn_hadamard),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check,
    .run = run,
};
