#include "layers/spatial/windows.h"

#include "base/integers.h"

pynn_windows pynn_windows_over(const pynn_shape *shape)
{
    pynn_windows windows = {.rank = shape->rank};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        int32_t size = shape->dims[axis];
        windows.axes[axis] =
            (pynn_window){.input = size, .size = 1, .stride = 1, .dilation = 1, .output = size};
    }
    return windows;
}

pynn_shape pynn_windows_output(const pynn_windows *windows)
{
    pynn_shape shape = {.rank = windows->rank};
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = windows->axes[axis].output;
    }
    return shape;
}

pynn_taps pynn_taps_begin(const pynn_windows *windows, const int32_t place[PYNN_MAX_RANK])
{
    pynn_taps taps = {.windows = windows, .left = 1};
    for (int32_t axis = 0; axis < windows->rank; axis++) {
        const pynn_window *window = &windows->axes[axis];
        int64_t start = (int64_t)place[axis] * window->stride - window->before;
        int64_t first = (int64_t)pynn_divide_up((size_t)pynn_max(-start, 0), window->dilation);
        int64_t end =
            (int64_t)pynn_divide_up((size_t)pynn_max(window->input - start, 0), window->dilation);
        end = pynn_min(end, window->size);
        if (end <= first) {
            return (pynn_taps){0};
        }
        taps.tap[axis] = taps.first[axis] = (int32_t)first;
        taps.last[axis] = (int32_t)end - 1;
        taps.at[axis] = (int32_t)(start + first * window->dilation);
        taps.left *= (int32_t)(end - first);
    }
    return taps;
}

void pynn_taps_next(pynn_taps *taps)
{
    taps->left--;
    for (int32_t axis = taps->windows->rank - 1; axis >= 0; axis--) {
        int32_t dilation = taps->windows->axes[axis].dilation;
        if (taps->tap[axis] < taps->last[axis]) {
            taps->tap[axis]++;
            taps->at[axis] += dilation;
            return;
        }
        taps->at[axis] -= (taps->last[axis] - taps->first[axis]) * dilation;
        taps->tap[axis] = taps->first[axis];
    }
}

int32_t pynn_taps_element(const pynn_taps *taps)
{
    int32_t element = 0;
    for (int32_t axis = 0; axis < taps->windows->rank; axis++) {
        element = element * taps->windows->axes[axis].input + taps->at[axis];
    }
    return element;
}
