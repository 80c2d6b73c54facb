/* Concat joins its inputs along one of their axes, or places each at an origin of its own. Stack
 * joins them along a new axis. */
#include "layers/movement/concat.h"

#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"

#include <inttypes.h>

/* All that the inputs' shapes, which must agree, say between them; but for `free_axis`. */
static pynn_status common_shape(const pynn_node *node, int32_t free_axis, pynn_shape *shape,
                                pynn_error *error)
{
    *shape = node->inputs[0]->shape;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (free_axis >= 0) {
            shape->dims[free_axis] = PYNN_UNKNOWN;
        }
        PYNN_TRY(pynn_expect_shape(node, i, *shape, error));
        pynn_shape_merge(shape, &node->inputs[i]->shape, shape);
    }
    return PYNN_OK;
}

static pynn_status check_dtypes(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_check_same_dtype(node, error));
    for (int32_t i = 1; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_dtype_of_output(node, i, error));
    }
    return PYNN_OK;
}

/* With every tensor seen as a matrix whose rows start at `axis` of the output, lays the inputs side
 * by side. */
static pynn_status join(const pynn_node *node, pynn_mover *mover, int32_t axis, pynn_error *error)
{
    const pynn_tensor *output = node->outputs[0];
    PYNN_TRY(pynn_resolve_axis(node, axis, output->shape.rank, &axis, error));
    int32_t rows = pynn_shape_product(&output->shape, 0, axis);
    int32_t column = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        int32_t width = pynn_elements(node->inputs[i]) / rows;
        pynn_walk walk = {.to = column};
        pynn_walk_add(&walk, rows, width, pynn_elements(output) / rows);
        pynn_walk_add(&walk, width, 1, 1);
        pynn_move(mover, node->inputs[i], output, &walk);
        column += width;
    }
    return PYNN_OK;
}

/* ---- Concat ---- */

static const pynn_field concat_fields[] = {
    PYNN_FIELD(pynn_concat, axis, INT),
    PYNN_FIELD(pynn_concat, origins, INTS),
    {0},
};

/* The smallest box that holds every input at its origin. */
static pynn_status bounding_box(const pynn_node *node, pynn_shape *box, pynn_error *error)
{
    const pynn_concat *d = node->descriptor;
    *box = (pynn_shape){.rank = node->inputs[0]->shape.rank};
    if (d->origins.count != node->input_count * box->rank) {
        return pynn_node_invalid(node, error,
                                 "origins has %d values, expected %d for each of %d inputs",
                                 d->origins.count, box->rank, node->input_count);
    }
    const int32_t *origin = d->origins.values;
    for (int32_t i = 0; i < node->input_count; i++, origin += box->rank) {
        PYNN_TRY(pynn_expect_rank(node, i, box->rank, error));
        for (int32_t axis = 0; axis < box->rank; axis++) {
            if (origin[axis] < 0) {
                return pynn_node_invalid(node, error, "the origin of input %d is negative", i);
            }
            int32_t end = node->inputs[i]->shape.dims[axis];
            PYNN_TRY(pynn_size_plus(node, &end, origin[axis], error));
            bool known = end != PYNN_UNKNOWN && box->dims[axis] != PYNN_UNKNOWN;
            box->dims[axis] = known ? (int32_t)pynn_max(box->dims[axis], end) : PYNN_UNKNOWN;
        }
    }
    return PYNN_OK;
}

static pynn_status infer_concat(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_concat *d = node->descriptor;
    if (d->origins.count > 0) {
        return bounding_box(node, &outputs[0], error);
    }
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, rank > 0 ? rank : 1, &axis, error));
    PYNN_TRY(common_shape(node, axis, &outputs[0], error));
    if (rank == 0) { /* As in TFLite, scalars join into a vector. */
        outputs[0] = (pynn_shape){1, {node->input_count}};
        return PYNN_OK;
    }
    int32_t *total = &outputs[0].dims[axis];
    *total = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        int32_t size = node->inputs[i]->shape.dims[axis];
        *total = size == PYNN_UNKNOWN ? PYNN_UNKNOWN : *total;
        PYNN_TRY(pynn_size_plus(node, total, size, error));
    }
    return PYNN_OK;
}

static void infer_concat_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_concat *d = layer->node.descriptor;
    int32_t joined = d->axis < 0 ? d->axis + rank : d->axis;
    for (int32_t axis = 0; d->origins.count == 0 && axis < rank; axis++) {
        sizes[axis] = pynn_size_of(pynn_source(layer, 0), axis);
        for (int32_t i = 1; axis == joined && i < layer->node.input_count; i++) {
            sizes[axis] = pynn_term_sum(sizes[axis], pynn_size_of(pynn_source(layer, i), axis));
        }
    }
}

static pynn_status check_concat(const pynn_node *node, pynn_error *error)
{
    bool known = true;
    int64_t elements = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        known = known && pynn_shape_is_known(&node->inputs[i]->shape);
        elements += pynn_elements(node->inputs[i]);
    }
    if (known && pynn_dims_differ(elements, pynn_elements(node->outputs[0]))) {
        return pynn_node_invalid(
            node, error, "the inputs overlap or leave gaps: they have %" PRId64 " elements for %s",
            elements, pynn_shape_text(&node->outputs[0]->shape).text);
    }
    return check_dtypes(node, error);
}

pynn_status pynn_list_concat(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_concat *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    if (d->origins.count == 0) {
        return join(node, mover, d->axis, error);
    }
    /* The check misses gaps that are exactly as large as the overlaps. */
    pynn_move_zeros(mover, output);
    const int32_t *origin = d->origins.values;
    for (int32_t i = 0; i < node->input_count; i++, origin += output->shape.rank) {
        pynn_move_into(mover, node->inputs[i], output, origin);
    }
    return PYNN_OK;
}

static void adjust_concat_traits(const pynn_node *node, pynn_traits *traits)
{
    bool along_axis = ((const pynn_concat *)node->descriptor)->origins.count == 0;
    traits->any_axis_order = traits->moves_elements = along_axis;
    traits->only_resizes = along_axis;
}

const pynn_layer_type pynn_type_concat = {
    .name = "Concat",
    .flags = PYNN_VARIADIC,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = concat_fields,
    .descriptor_size = sizeof(pynn_concat),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_concat,
    .infer_sizes = infer_concat_sizes,
    .check = check_concat,
    .run = pynn_run_moves,
    .traits = {.axis = PYNN_MEMBER(pynn_concat, axis)},
    .adjust_traits = adjust_concat_traits,
};

/* ---- Stack ---- */

static const pynn_field stack_fields[] = {PYNN_FIELD(pynn_stack, axis, INT), {0}};

static pynn_status infer_stack(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_stack *d = node->descriptor;
    PYNN_TRY(common_shape(node, -1, &outputs[0], error));
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, outputs[0].rank + 1, &axis, error));
    return pynn_insert_axis(node, &outputs[0], axis, node->input_count, error);
}

static void infer_stack_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    int32_t added = ((const pynn_stack *)layer->node.descriptor)->axis;
    added += added < 0 ? rank : 0;
    for (int32_t axis = 0; axis < rank - 1; axis++) {
        sizes[axis + (axis >= added)] = pynn_size_of(pynn_source(layer, 0), axis);
    }
}

pynn_status pynn_list_stack(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_stack *d = node->descriptor;
    return join(node, mover, d->axis, error);
}

const pynn_layer_type pynn_type_stack = {
    .name = "Stack",
    .flags = PYNN_VARIADIC,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = stack_fields,
    .descriptor_size = sizeof(pynn_stack),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_stack,
    .infer_sizes = infer_stack_sizes,
    .check = check_dtypes,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true},
};
