/* Recognizes the layers that need not move a byte. */
#include "compiler/plan.h"
#include "layers/concat.h"
#include "layers/transpose.h"

/* Parts of `whole` lie end to end if they are cut along an axis with only 1s before it. Parts that
 * are all cut along the first longer axis have the whole's sizes after it. */
static bool cut_on_first_long_axis(const pynn_tensor *whole, const pynn_tensor *part)
{
    int32_t axis = 0;
    while (axis < whole->shape.rank - 1 && whole->shape.dims[axis] == 1) {
        axis++;
    }
    if (part->shape.rank != whole->shape.rank || !pynn_same_encoding(whole, part)) {
        return false;
    }
    for (axis++; axis < whole->shape.rank; axis++) {
        if (part->shape.dims[axis] != whole->shape.dims[axis]) {
            return false;
        }
    }
    return true;
}

bool pynn_node_joins(const pynn_node *node)
{
    bool joins = node->type == &pynn_type_concat &&
                 ((const pynn_concat *)node->descriptor)->origins.count == 0;
    for (int32_t i = 0; joins && i < node->input_count; i++) {
        joins = cut_on_first_long_axis(node->outputs[0], node->inputs[i]);
    }
    return joins;
}

/* Moving axes of size 1 moves no data. */
static bool transpose_keeps_order(const pynn_node *node)
{
    int32_t sources[PYNN_MAX_RANK];
    if (!pynn_same_encoding(node->inputs[0], node->outputs[0]) ||
        !pynn_transpose_sources(node, sources)) {
        return false;
    }
    int32_t previous = -1;
    for (int32_t axis = 0; axis < node->outputs[0]->shape.rank; axis++) {
        if (node->outputs[0]->shape.dims[axis] > 1) {
            if (sources[axis] < previous) {
                return false;
            }
            previous = sources[axis];
        }
    }
    return true;
}

bool pynn_node_views(const pynn_node *node)
{
    if (pynn_node_is(node, &pynn_type_transpose) || node->type == &pynn_type_permute) {
        return transpose_keeps_order(node);
    }
    if (node->type != &pynn_type_split) {
        return (node->type->flags & PYNN_VIEW) != 0;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!cut_on_first_long_axis(node->inputs[0], node->outputs[i])) {
            return false;
        }
    }
    return true;
}
