#include "formats/onnx/operators/window.h"

#include "base/integers.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"

/* Far beyond any model, and small enough that sums and products of a few fit their types. */
enum { LARGEST_ATTRIBUTE = 1 << 28 };

const int32_t *pynn_onnx_window_numbers(pynn_onnx_op *op, const char *name, int32_t count,
                                        int32_t least)
{
    pynn_ints list = pynn_onnx_ints(op, name);
    if (list.count > 0 && list.count != count) {
        pynn_onnx_invalid(op, "%s has %d value(s), expected %d", name, list.count, count);
    }
    for (int32_t i = 0; i < list.count; i++) {
        if (list.values[i] < least || list.values[i] > LARGEST_ATTRIBUTE) {
            pynn_onnx_invalid(op, "%s has the value %d, expected %d to %d", name, list.values[i],
                              least, LARGEST_ATTRIBUTE);
        }
    }
    return list.count > 0 && pynn_onnx_ok(op) ? list.values : NULL;
}

void pynn_onnx_window_list(pynn_onnx_op *op, const pynn_onnx_window *window, const char *name,
                           int32_t least, int32_t fallback, int32_t *values)
{
    const int32_t *given =
        pynn_onnx_window_numbers(op, name, window->axes - window->one_row, least);
    for (int32_t axis = 0; axis < window->axes; axis++) {
        values[axis] =
            given != NULL && axis >= window->one_row ? given[axis - window->one_row] : fallback;
    }
}

pynn_onnx_auto_pad pynn_onnx_auto_pad_of(pynn_onnx_op *op)
{
    static const char *const names[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "", NULL};
    int32_t rule = pynn_onnx_choice(op, "auto_pad", names, PYNN_ONNX_NOTSET);
    return rule > PYNN_ONNX_VALID ? PYNN_ONNX_NOTSET : rule;
}

pynn_onnx_window pynn_onnx_window_of(pynn_onnx_op *op, int32_t rank)
{
    int32_t count = rank - 2;
    if (count < 1 || count > PYNN_MAX_SPATIAL_AXES) {
        pynn_onnx_refuse(op, "it has %d spatial axes, expected 1 to 3", count);
        return (pynn_onnx_window){0};
    }
    pynn_onnx_window w = {count == 1 ? 2 : count, count == 1, pynn_onnx_auto_pad_of(op)};
    pynn_onnx_window_list(op, &w, "kernel_shape", 1, PYNN_UNKNOWN, w.size);
    pynn_onnx_window_list(op, &w, "strides", 1, 1, w.stride);
    pynn_onnx_window_list(op, &w, "dilations", 1, 1, w.dilation);
    w.size[0] = w.one_row ? 1 : w.size[0];
    w.padding.same = w.auto_pad == PYNN_ONNX_SAME_UPPER || w.auto_pad == PYNN_ONNX_SAME_LOWER;
    const int32_t *pads = pynn_onnx_window_numbers(op, "pads", 2 * count, 0);
    for (int32_t i = 0; pads != NULL && w.auto_pad == PYNN_ONNX_NOTSET && i < 2 * count; i++) {
        w.padding.amounts[w.one_row + i % count][i / count] = pads[i];
    }
    return pynn_onnx_ok(op) ? w : (pynn_onnx_window){0};
}

pynn_slot *pynn_onnx_mirror(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x)
{
    pynn_reverse_v2 spatial = {pynn_axis_range(2, window->axes)};
    return pynn_onnx_layer(op, &pynn_type_reverse_v2, &spatial, PYNN_FROM(x));
}

static bool is_mirrored(const pynn_onnx_window *window)
{
    return window->padding.same && window->auto_pad == PYNN_ONNX_SAME_LOWER;
}

pynn_slot *pynn_onnx_window_enter(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x)
{
    x = window->one_row ? pynn_onnx_unsqueeze(op, x, 2) : x;
    return is_mirrored(window) ? pynn_onnx_mirror(op, window, x) : x;
}

pynn_slot *pynn_onnx_window_leave(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *y)
{
    y = is_mirrored(window) ? pynn_onnx_mirror(op, window, y) : y;
    return window->one_row ? pynn_onnx_squeeze(op, y, 2) : y;
}

pynn_slot *pynn_onnx_pad_spatial(pynn_onnx_op *op, const pynn_onnx_window *window, pynn_slot *x,
                                 const pynn_padding *padding)
{
    int32_t rank = window->axes + 2;
    int32_t added[2 * PYNN_MAX_RANK] = {0};
    int32_t begin[PYNN_MAX_RANK] = {0};
    int32_t end[PYNN_MAX_RANK] = {0};
    pynn_strided_slice slice = {{rank, begin}, {rank, end}, .end_mask = (1 << rank) - 1};
    bool adds = false;
    bool removes = false;
    for (int32_t axis = 2; axis < rank; axis++) {
        const int32_t *amounts = padding->amounts[axis - 2];
        added[2 * axis] = (int32_t)pynn_max(amounts[0], 0);
        added[2 * axis + 1] = (int32_t)pynn_max(amounts[1], 0);
        begin[axis] = added[2 * axis] - amounts[0];
        end[axis] = amounts[1];
        slice.end_mask ^= (amounts[1] < 0) << axis;
        adds |= amounts[0] > 0 || amounts[1] > 0;
        removes |= amounts[0] < 0 || amounts[1] < 0;
    }
    x = adds ? pynn_onnx_layer(op, &pynn_type_pad, &(pynn_pad){{2 * rank, added}}, PYNN_FROM(x))
             : x;
    return removes ? pynn_onnx_layer(op, &pynn_type_strided_slice, &slice, PYNN_FROM(x)) : x;
}

pynn_slot *pynn_onnx_pad_computed(pynn_onnx_op *op, pynn_slot *x, pynn_slot *before,
                                  pynn_slot *after)
{
    pynn_slot *spatial = pynn_onnx_concat(
        op, PYNN_FROM(pynn_onnx_unsqueeze(op, before, 1), pynn_onnx_unsqueeze(op, after, 1)), 1);
    pynn_slot *none = pynn_onnx_add_constant(
        op, &(pynn_tensor){PYNN_INT64, {2, {2, 2}}, .data = (int64_t[4]){0}});
    pynn_slot *margins = pynn_onnx_concat(op, PYNN_FROM(none, spatial), 0);
    return pynn_onnx_layer(op, &pynn_type_pad, NULL, PYNN_FROM(x, margins));
}
