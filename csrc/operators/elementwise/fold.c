#include "operators/elementwise/fold.h"

#include "layers/reduction/reduce.h"

pynn_axis_view pynn_axis_view_of(const pynn_shape *shape, int32_t first, int32_t end)
{
    return (pynn_axis_view){pynn_shape_product(shape, 0, first),
                            pynn_shape_product(shape, first, end),
                            pynn_shape_product(shape, end, shape->rank)};
}

/* False if a kept axis separates two reduced ones. Axes of size 1 count as neither. */
static bool view_reduced_axes(const pynn_shape *shape, uint32_t mask, pynn_axis_view *view)
{
    int32_t first = shape->rank;
    int32_t end = shape->rank;
    int32_t count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (pynn_has_bit(mask, axis) && shape->dims[axis] > 1) {
            first = (int32_t)pynn_min(first, axis);
            end = axis + 1;
            count *= shape->dims[axis];
        }
    }
    *view = pynn_axis_view_of(shape, first, end);
    return view->count == (size_t)count;
}

bool pynn_reduced_view(const pynn_node *node, pynn_axis_view *view)
{
    uint32_t mask;
    return pynn_node_is(node, &pynn_type_reduce) && pynn_reduce_axes(node, &mask) &&
           view_reduced_axes(&node->inputs[0]->shape, mask, view) &&
           node->inputs[0]->dtype == node->outputs[0]->dtype;
}

/* Fills in the map from an integer fold to the output. False if the layer computes otherwise, or
 * if a sum could wrap. */
static bool scale_reduction(const pynn_node *node, pynn_reduction *reduction)
{
    const pynn_tensor *input = node->inputs[0];
    pynn_map_parameters *p = &reduction->finish.parameters;
    if (reduction->fold != PYNN_FOLD_SUM) {
        p->output_zero_point = 0;
        return pynn_same_encoding(input, node->outputs[0]);
    }
    int32_t count = (int32_t)reduction->view.count;
    if (count > INT32_MAX >> 8 * pynn_lane_size(reduction->type)) {
        return false;
    }
    p->zero_points[0] = count * pynn_zero_point(input, 0);
    return pynn_reduce_multiplier(node, count, &p->output);
}

/* Any and all are the largest and the smallest byte, limited to 1. */
static bool reduce_bools(const pynn_node *node, const pynn_elementwise_kernels *kernels,
                         pynn_reduction *reduction)
{
    pynn_reduce_function function = ((const pynn_reduce *)node->descriptor)->function;
    reduction->type = PYNN_LANE_U8;
    reduction->fold = function == PYNN_REDUCE_ANY ? PYNN_FOLD_MAX : PYNN_FOLD_MIN;
    reduction->finish.kernel = kernels->convert[PYNN_LANE_I32][PYNN_LANE_U8];
    reduction->finish.parameters = pynn_map_defaults(&(pynn_tensor){PYNN_UINT8});
    reduction->finish.parameters.max = 1;
    return function == PYNN_REDUCE_ANY || function == PYNN_REDUCE_ALL;
}

bool pynn_reduction_of(const pynn_node *node, const pynn_elementwise_kernels *kernels,
                       pynn_reduction *reduction)
{
    if (!pynn_reduced_view(node, &reduction->view)) {
        return false;
    }
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    pynn_reduce_function function = ((const pynn_reduce *)node->descriptor)->function;
    if (input->dtype == PYNN_BOOL) {
        return reduce_bools(node, kernels, reduction);
    }
    if (!pynn_lane_of(input, &reduction->type)) {
        return false;
    }
    if (function == PYNN_REDUCE_SUM || function == PYNN_REDUCE_MEAN) {
        reduction->fold = PYNN_FOLD_SUM;
    } else if (function == PYNN_REDUCE_MAX || function == PYNN_REDUCE_MIN) {
        reduction->fold = function == PYNN_REDUCE_MAX ? PYNN_FOLD_MAX : PYNN_FOLD_MIN;
    } else {
        return false;
    }
    pynn_map *finish = &reduction->finish;
    finish->parameters = pynn_map_defaults(output);
    if (reduction->type == PYNN_LANE_F32) {
        finish->kernel = kernels->unary[PYNN_MAP_LINEAR];
        finish->parameters.alpha = function == PYNN_REDUCE_MEAN ? 1.0F / reduction->view.count : 1;
        return true;
    }
    finish->kernel = kernels->convert[PYNN_LANE_I32][reduction->type];
    return finish->kernel != NULL && scale_reduction(node, reduction);
}
