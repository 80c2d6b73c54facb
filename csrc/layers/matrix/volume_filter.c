#include "layers/matrix/volume_filter.h"

#include "layers/common/expect.h"
#include "layers/common/poll.h"

pynn_status pynn_volume_filter_check(const pynn_node *node, const pynn_volume_filter *filter,
                                     pynn_error *error)
{
    for (int32_t axis = 0; axis < PYNN_VOLUME_AXES; axis++) {
        int32_t dilation = filter->geometry.windows[axis].dilation;
        if (dilation < 1) {
            return pynn_node_invalid(node, error, "a dilation is %d, expected at least 1",
                                     dilation);
        }
    }
    if (filter->geometry.input.channels == 0) {
        return pynn_node_invalid(node, error, "the input has no channels, expected at least 1");
    }
    pynn_shape expected = node->inputs[PYNN_WEIGHTS]->shape;
    expected.dims[filter->axes.inputs] = filter->geometry.input.channels;
    PYNN_TRY(pynn_expect_shape(node, PYNN_WEIGHTS, expected, error));
    return pynn_weighted_check(node, filter->axes.outputs, error);
}

/* The input that reaches `output` through `tap` on one axis, or a negative number if none does. */
static int32_t source_of(const pynn_volume_filter *filter, int32_t axis, int32_t output,
                         int32_t tap)
{
    const pynn_window *window = &filter->geometry.windows[axis];
    if (!filter->transposed) {
        return pynn_window_tap(window, output, tap);
    }
    int32_t start = output + window->before - tap * window->dilation;
    bool exists =
        start >= 0 && start % window->stride == 0 && start / window->stride < window->output;
    return exists ? start / window->stride : -1;
}

/* The elements from one weight to the next along each axis. */
typedef struct {
    int32_t output;
    int32_t input;
    int32_t taps[PYNN_VOLUME_AXES];
} weight_steps;

static weight_steps steps_of(const pynn_shape *weights, pynn_filter_axes axes)
{
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(weights, strides);
    weight_steps steps = {strides[axes.outputs], strides[axes.inputs]};
    int32_t spatial = weights->rank - 2;
    for (int32_t i = 0; i < spatial; i++) {
        steps.taps[PYNN_VOLUME_AXES - spatial + i] = strides[axes.first_spatial + i];
    }
    return steps;
}

static pynn_accumulator sum_taps(const pynn_volume_filter *filter, const pynn_weighted_sum *sum,
                                 const weight_steps *steps, const pynn_voxel *output)
{
    const pynn_volume *input = &filter->geometry.input;
    const pynn_window *windows = filter->geometry.windows;
    int32_t channel_step = pynn_volume_index(input, &(pynn_voxel){.channel = 1});
    pynn_accumulator total = {0};
    for (int32_t kz = 0; kz < windows[PYNN_PLANES].size; kz++) {
        int32_t z = source_of(filter, PYNN_PLANES, output->at[PYNN_PLANES], kz);
        for (int32_t ky = 0; z >= 0 && ky < windows[PYNN_ROWS].size; ky++) {
            int32_t y = source_of(filter, PYNN_ROWS, output->at[PYNN_ROWS], ky);
            for (int32_t kx = 0; y >= 0 && kx < windows[PYNN_COLUMNS].size; kx++) {
                int32_t x = source_of(filter, PYNN_COLUMNS, output->at[PYNN_COLUMNS], kx);
                if (x < 0) {
                    continue;
                }
                int32_t data = pynn_volume_index(input, &(pynn_voxel){output->sample, {z, y, x}});
                int32_t weight = output->channel * steps->output + kz * steps->taps[PYNN_PLANES] +
                                 ky * steps->taps[PYNN_ROWS] + kx * steps->taps[PYNN_COLUMNS];
                pynn_weighted_add(sum, &total, input->channels, data, channel_step, weight,
                                  steps->input);
            }
        }
    }
    return total;
}

pynn_status pynn_volume_filter_run(const pynn_volume_filter *filter, const pynn_weighted_sum *sum,
                                   pynn_context *context, pynn_error *error)
{
    weight_steps steps = steps_of(&sum->node->inputs[PYNN_WEIGHTS]->shape, filter->axes);
    int32_t count = pynn_elements(sum->node->outputs[0]);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_voxel output = pynn_volume_voxel(&filter->geometry.output, i);
        pynn_weighted_store(sum, sum_taps(filter, sum, &steps, &output), output.channel, i);
    }
    return PYNN_OK;
}

uint64_t pynn_volume_filter_macs(const pynn_node *node, const pynn_volume *volume)
{
    return (uint64_t)pynn_elements(node->inputs[PYNN_WEIGHTS]) * volume->batch *
           volume->size[PYNN_PLANES] * volume->size[PYNN_ROWS] * volume->size[PYNN_COLUMNS];
}
