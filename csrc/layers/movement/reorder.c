/* ReverseV2 reverses whole axes, and ReverseSequence the start of each sequence in a batch.
 * ChannelShuffle views an axis as (groups, size / groups) and transposes the two. */
#include "layers/movement/reorder.h"

#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"
#include "tensor/elements.h"

#include <inttypes.h>

/* Copies `box`, which starts at element `first` of both tensors, with some axes reversed. */
static void copy_reversed(const pynn_node *node, pynn_mover *mover, int64_t first,
                          const pynn_shape *box, const bool *reversed)
{
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(&node->inputs[0]->shape, strides);
    pynn_walk walk = {first, first};
    for (int32_t axis = 0; axis < box->rank; axis++) {
        int64_t step = strides[axis];
        walk.from += reversed[axis] ? (box->dims[axis] - 1) * step : 0;
        pynn_walk_add(&walk, box->dims[axis], reversed[axis] ? -step : step, step);
    }
    pynn_move(mover, node->inputs[0], node->outputs[0], &walk);
}

/* ---- ReverseV2 ---- */

static const pynn_field reverse_fields[] = {PYNN_FIELD(pynn_reverse_v2, axes, INTS), {0}};
static const pynn_input reverse_inputs[] = {{"input"}, {"axes", PYNN_OPTIONAL}, {0}};

static pynn_status mark_reversed(const pynn_node *node, bool *reversed, pynn_error *error)
{
    const pynn_reverse_v2 *d = node->descriptor;
    pynn_parameter axes;
    PYNN_TRY(pynn_read_parameter(node, PYNN_PARAMETER_INPUT, d->axes, &axes, error));
    for (int32_t i = 0; axes.known && i < axes.count; i++) {
        int32_t axis;
        PYNN_TRY(
            pynn_resolve_axis(node, axes.values[i], node->inputs[0]->shape.rank, &axis, error));
        if (reversed[axis]) {
            return pynn_node_invalid(node, error, "axis %d is listed twice", axis);
        }
        reversed[axis] = true;
    }
    return PYNN_OK;
}

static pynn_status check_reverse(const pynn_node *node, pynn_error *error)
{
    bool reversed[PYNN_MAX_RANK] = {false};
    PYNN_TRY(mark_reversed(node, reversed, error));
    return pynn_check_rearrangement(node, error);
}

pynn_status pynn_list_reverse(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    bool reversed[PYNN_MAX_RANK] = {false};
    if (mark_reversed(node, reversed, error) != PYNN_OK) {
        return pynn_blame_values(error);
    }
    copy_reversed(node, mover, 0, &node->inputs[0]->shape, reversed);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_reverse_v2 = {
    .name = "ReverseV2",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = reverse_fields,
    .descriptor_size = sizeof(pynn_reverse_v2),
    .inputs = reverse_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_reverse,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .any_axis_order = true,
               .axes = PYNN_MEMBER(pynn_reverse_v2, axes)},
};

/* ---- ReverseSequence ---- */

static const pynn_field sequence_fields[] = {
    PYNN_FIELD(pynn_reverse_sequence, sequence_axis, INT),
    PYNN_FIELD(pynn_reverse_sequence, batch_axis, INT),
    {0},
};

static const pynn_reverse_sequence sequence_defaults = {.sequence_axis = 1};
static const pynn_input sequence_inputs[] = {{"input"}, {"lengths"}, {0}};

static pynn_status resolve_axes(const pynn_node *node, pynn_reverse_sequence *axes,
                                pynn_error *error)
{
    const pynn_reverse_sequence *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    PYNN_TRY(pynn_resolve_axis(node, d->sequence_axis, rank, &axes->sequence_axis, error));
    return pynn_resolve_axis(node, d->batch_axis, rank, &axes->batch_axis, error);
}

static pynn_status check_sequence(const pynn_node *node, pynn_error *error)
{
    pynn_reverse_sequence axes;
    PYNN_TRY(resolve_axes(node, &axes, error));
    if (axes.sequence_axis == axes.batch_axis) {
        return pynn_node_invalid(node, error, "the sequence and the batch share axis %d",
                                 axes.batch_axis);
    }
    PYNN_TRY(pynn_expect_elements(node, PYNN_PARAMETER_INPUT,
                                  node->inputs[0]->shape.dims[axes.batch_axis], error));
    return pynn_check_rearrangement(node, error);
}

static pynn_status run_sequence(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *input = node->inputs[0];
    const pynn_shape *shape = &input->shape;
    pynn_reverse_sequence axes;
    PYNN_TRY(resolve_axes(node, &axes, error));
    pynn_copy_run(input, 0, node->outputs[0], 0, pynn_elements(input));
    bool reversed[PYNN_MAX_RANK] = {false};
    reversed[axes.sequence_axis] = true;
    pynn_shape box = *shape;
    box.dims[axes.batch_axis] = 1;
    int64_t batch_step = pynn_shape_product(shape, axes.batch_axis + 1, shape->rank);
    for (int32_t n = 0; n < shape->dims[axes.batch_axis]; n++) {
        int64_t length = pynn_load_integer(node->inputs[PYNN_PARAMETER_INPUT], n);
        if (length < 0 || length > shape->dims[axes.sequence_axis]) {
            return pynn_node_bad_value(node, error, "length %d is %" PRId64 ", expected 0 to %d", n,
                                       length, shape->dims[axes.sequence_axis]);
        }
        box.dims[axes.sequence_axis] = (int32_t)length;
        copy_reversed(node, NULL, n * batch_step, &box, reversed);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_reverse_sequence = {
    .name = "ReverseSequence",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = sequence_fields,
    .defaults = &sequence_defaults,
    .descriptor_size = sizeof(pynn_reverse_sequence),
    .inputs = sequence_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_sequence,
    .run = run_sequence,
};

/* ---- ChannelShuffle ---- */

static const pynn_field shuffle_fields[] = {
    PYNN_FIELD(pynn_channel_shuffle, groups, INT),
    PYNN_FIELD(pynn_channel_shuffle, axis, INT),
    {0},
};

static const pynn_channel_shuffle shuffle_defaults = {.groups = 1, .axis = -1};

static pynn_status measure_groups(const pynn_node *node, int32_t *axis, int32_t *group_size,
                                  pynn_error *error)
{
    const pynn_channel_shuffle *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, shape->rank, axis, error));
    *group_size = shape->dims[*axis];
    return pynn_size_over(node, group_size, d->groups, error);
}

static pynn_status check_shuffle(const pynn_node *node, pynn_error *error)
{
    int32_t axis;
    int32_t group_size;
    PYNN_TRY(measure_groups(node, &axis, &group_size, error));
    return pynn_check_same_dtype(node, error);
}

pynn_status pynn_list_channel_shuffle(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_channel_shuffle *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis;
    int32_t group_size;
    PYNN_TRY(measure_groups(node, &axis, &group_size, error));
    int32_t row = pynn_shape_product(shape, axis, shape->rank);
    int32_t inner = row / shape->dims[axis];
    pynn_walk walk = {0};
    pynn_walk_add(&walk, pynn_shape_product(shape, 0, axis), row, row);
    pynn_walk_add(&walk, d->groups, (int64_t)group_size * inner, inner);
    pynn_walk_add(&walk, group_size, inner, (int64_t)d->groups * inner);
    pynn_walk_add(&walk, inner, 1, 1);
    pynn_move(mover, node->inputs[0], node->outputs[0], &walk);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_channel_shuffle = {
    .name = "ChannelShuffle",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = shuffle_fields,
    .defaults = &shuffle_defaults,
    .descriptor_size = sizeof(pynn_channel_shuffle),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_shuffle,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .any_axis_order = true,
               .axis = PYNN_MEMBER(pynn_channel_shuffle, axis)},
};
