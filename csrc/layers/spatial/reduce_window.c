#include "layers/spatial/reduce_window.h"

#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/elementwise/combine.h"
#include "layers/spatial/windows.h"

static const char *const function_names[] = {"sum", "prod", "min", "max", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_reduce_window, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_reduce_window, size, INTS),
    PYNN_FIELD(pynn_reduce_window, stride, INTS),
    PYNN_FIELD(pynn_reduce_window, dilation, INTS),
    {0},
};

static const pynn_input inputs[] = {{"input"}, {"start"}, {0}};

/* 0, which is refused, if the list does not fit the rank. */
static int32_t entry(pynn_ints list, int32_t rank, int32_t axis)
{
    return list.count == 0 ? 1 : list.count == rank ? list.values[axis] : 0;
}

static pynn_status measure(const pynn_node *node, pynn_windows *windows, pynn_error *error)
{
    const pynn_reduce_window *d = node->descriptor;
    *windows = pynn_windows_over(&node->inputs[PYNN_REDUCE_WINDOW_DATA]->shape);
    for (int32_t axis = 0; axis < windows->rank; axis++) {
        pynn_window *window = &windows->axes[axis];
        window->size = entry(d->size, windows->rank, axis);
        window->stride = entry(d->stride, windows->rank, axis);
        window->dilation = entry(d->dilation, windows->rank, axis);
        if (window->size < 1 || window->stride < 1 || window->dilation < 1) {
            return pynn_node_invalid(
                node, error, "size, stride and dilation must be empty or have %d positive entries",
                windows->rank);
        }
        if (window->input != PYNN_UNKNOWN) {
            int64_t travel = window->input - 1 - ((int64_t)window->size - 1) * window->dilation;
            window->output = travel < 0 ? 0 : (int32_t)(travel / window->stride) + 1;
        }
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_windows windows;
    PYNN_TRY(measure(node, &windows, error));
    outputs[0] = pynn_windows_output(&windows);
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_REDUCE_WINDOW_DATA, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_REDUCE_WINDOW_START, error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_REDUCE_WINDOW_START, 1, error));
    return pynn_check_scales(node, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    static const pynn_binary_function steps[] = {
        [PYNN_WINDOW_SUM] = PYNN_BINARY_ADD,
        [PYNN_WINDOW_PROD] = PYNN_BINARY_MUL,
        [PYNN_WINDOW_MIN] = PYNN_BINARY_MINIMUM,
        [PYNN_WINDOW_MAX] = PYNN_BINARY_MAXIMUM,
    };
    const pynn_reduce_window *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    pynn_windows windows;
    PYNN_TRY(measure(node, &windows, error));
    pynn_copy_everywhere(node->inputs[PYNN_REDUCE_WINDOW_START], output);
    int32_t place[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0, count = pynn_elements(output); i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_taps taps = pynn_taps_begin(&windows, place);
        for (; taps.left > 0; pynn_taps_next(&taps)) {
            pynn_reduce_step(steps[d->function], node->inputs[PYNN_REDUCE_WINDOW_DATA],
                             pynn_taps_element(&taps), output, i);
        }
        pynn_index_advance(place, &output->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_reduce_window = {
    .name = "ReduceWindow",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_reduce_window),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
};
