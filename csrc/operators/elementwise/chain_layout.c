/* Turns any broadcasting into strides over as few axes as possible. */
#include "operators/elementwise/chain.h"

static bool broadcast_alike(const pynn_tensor *const *tensors, int32_t count, int32_t axis,
                            int32_t other_axis)
{
    for (int32_t i = 0; i < count; i++) {
        const pynn_shape *shape = &tensors[i]->shape;
        if ((pynn_dim_from_end(shape, axis) == 1) != (pynn_dim_from_end(shape, other_axis) == 1)) {
            return false;
        }
    }
    return true;
}

pynn_merged_axes pynn_merge_axes(const pynn_shape *output, const pynn_tensor *const *tensors,
                                 int32_t count, bool keep_last)
{
    /* From the innermost outward. */
    size_t sizes[PYNN_MAX_RANK + 1] = {pynn_dim_from_end(output, 0), 1};
    int32_t axes[PYNN_MAX_RANK + 1] = {0, -1};
    int32_t groups = keep_last ? 1 : 0;
    for (int32_t axis = groups; axis < output->rank; axis++) {
        size_t size = pynn_dim_from_end(output, axis);
        if (size == 1) {
            continue;
        }
        if (groups > (keep_last ? 1 : 0) &&
            broadcast_alike(tensors, count, axis, axes[groups - 1])) {
            sizes[groups - 1] *= size;
        } else {
            sizes[groups] = size;
            axes[groups++] = axis;
        }
    }

    int32_t rank = (int32_t)pynn_max(groups - 1, 1);
    pynn_merged_axes merged = {.layout = {.rank = rank, .rows = 1, .columns = sizes[0]}};
    merged.axes[rank] = axes[0];
    for (int32_t i = 0; i < rank; i++) {
        merged.layout.dims[i] = sizes[rank - i];
        merged.layout.rows *= sizes[rank - i];
        merged.axes[i] = axes[rank - i];
    }
    return merged;
}

static bool varies_along(const pynn_tensor *tensor, int32_t axis)
{
    return axis >= 0 && pynn_dim_from_end(&tensor->shape, axis) > 1;
}

pynn_chain_operand pynn_tensor_operand(const pynn_merged_axes *merged, const pynn_tensor *tensor)
{
    const pynn_chain_layout *layout = &merged->layout;
    pynn_chain_operand operand = {
        .size = pynn_dtype_size(tensor->dtype),
        .narrow = !varies_along(tensor, merged->axes[layout->rank]),
    };
    size_t stride = operand.size * (operand.narrow ? 1 : layout->columns);
    for (int32_t i = layout->rank - 1; i >= 0; i--) {
        if (varies_along(tensor, merged->axes[i])) {
            operand.strides[i] = stride;
            stride *= layout->dims[i];
        }
    }
    return operand;
}
