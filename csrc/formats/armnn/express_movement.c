/* The rules of the layers that shape, move and index data. */
#include "formats/armnn/express.h"

#include "base/integers.h"
#include "layers/common/copy.h"
#include "layers/common/parameter.h"
#include "layers/common/rearrange.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/scatter.h"
#include "layers/list.h"
#include "layers/movement/blocks.h"
#include "layers/movement/concat.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"
#include "layers/movement/tile.h"
#include "layers/movement/transpose.h"
#include "layers/shape/generate.h"
#include "layers/shape/reshape.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

static pynn_ints dims_of(const pynn_tensor *tensor)
{
    return (pynn_ints){tensor->shape.rank, tensor->shape.dims};
}

static void view(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_armnn_give(draft, node, 0, pynn_armnn_view(draft, node->inputs[0], node->outputs[0]));
}

static void reshape(pynn_armnn_draft *draft, const pynn_node *node)
{
    if (!pynn_shape_is_known(&node->outputs[0]->shape)) {
        pynn_armnn_parameter(draft, node, PYNN_PARAMETER_INPUT,
                             ((const pynn_reshape *)node->descriptor)->shape);
    }
    view(draft, node);
}

/* A parameter that Arm NN takes as an int32 tensor: the layer's input, or else its field. */
static const pynn_tensor *list_input(pynn_armnn_draft *draft, const pynn_tensor *input,
                                     pynn_ints field)
{
    if (input != NULL) {
        return pynn_armnn_convert(draft, input, PYNN_INT32);
    }
    pynn_tensor *constant =
        pynn_armnn_new_constant(draft, PYNN_INT32, (pynn_shape){1, {field.count}}, "");
    if (constant->data != NULL && field.count > 0) {
        memcpy(constant->data, field.values, pynn_tensor_bytes(constant));
    }
    return constant;
}

/* The one number that a layer fills with, which the format holds as a float. */
static float as_float(pynn_armnn_draft *draft, const pynn_tensor *element)
{
    double value = pynn_load_real(element, 0);
    if (!pynn_is_quantized(element) && (double)(float)value != value && !isnan(value)) {
        pynn_armnn_refuse(draft, "the format holds its value as a float32, which %.0f is not",
                          value);
    }
    return (float)value;
}

static void fill(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_fill d = *(const pynn_fill *)node->descriptor;
    const pynn_tensor *value = node->inputs[PYNN_FILL_VALUE];
    if (!pynn_armnn_need_constant(draft, node, PYNN_FILL_VALUE)) {
        return;
    }
    const pynn_tensor *output = node->outputs[0];
    d.value = value != NULL ? as_float(draft, value) : d.value;
    const pynn_tensor *shape = list_input(draft, node->inputs[PYNN_FILL_SHAPE], d.shape);
    if (!draft->for_20_08) {
        pynn_armnn_replace(draft, node, TAG_FILL, &d, &shape, 1);
        return;
    }
    /* That release's reader fills with 1 whatever the value. */
    const pynn_tensor *ones =
        pynn_armnn_apply(draft, TAG_FILL, &(pynn_fill){.value = 1}, &shape, 1, output);
    float factor = output->dtype == PYNN_INT32 ? truncf(d.value) : d.value;
    pynn_armnn_give(draft, node, 0,
                    pynn_armnn_with_number(draft, TAG_MULTIPLICATION, ones, factor));
}

static void transpose(pynn_armnn_draft *draft, const pynn_node *node)
{
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t sources[PYNN_MAX_RANK];
    int32_t targets[PYNN_MAX_RANK];
    if (!pynn_armnn_need_constant(draft, node, PYNN_PARAMETER_INPUT) ||
        !pynn_transpose_sources(node, sources)) {
        return;
    }
    for (int32_t i = 0; i < rank; i++) {
        targets[sources[i]] = i;
    }
    pynn_armnn_restate(
        draft, node,
        &(pynn_transpose){{rank, node->type == &pynn_type_permute ? targets : sources}});
}

/* The origins of tensors that follow one another along an axis. One that lacks it counts as 1. */
static pynn_ints origins_along(pynn_armnn_draft *draft, const pynn_tensor *const *parts,
                               int32_t count, int32_t rank, int32_t axis)
{
    int32_t *origins = pynn_armnn_alloc(draft, (size_t)count * rank, sizeof *origins);
    for (int32_t i = 1; i < count && draft->status == PYNN_OK; i++) {
        int32_t size = parts[i - 1]->shape.rank == rank ? parts[i - 1]->shape.dims[axis] : 1;
        if (size == PYNN_UNKNOWN) {
            pynn_armnn_need_shape(draft, parts[i - 1]);
        }
        origins[i * rank + axis] =
            (int32_t)pynn_min((int64_t)origins[(i - 1) * rank + axis] + size, INT32_MAX);
    }
    return (pynn_ints){count * rank, origins};
}

const pynn_tensor *pynn_armnn_concat(pynn_armnn_draft *draft, const pynn_tensor *const *parts,
                                     int32_t count, int32_t axis, const pynn_tensor *like)
{
    pynn_concat d = {axis, origins_along(draft, parts, count, like->shape.rank, axis)};
    return pynn_armnn_apply(draft, TAG_CONCAT, &d, parts, count, like);
}

static void concat(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_concat *d = node->descriptor;
    int32_t axis = pynn_armnn_axis(d->axis, node->inputs[0]->shape.rank);
    if (d->origins.count > 0) {
        pynn_armnn_replace(draft, node, TAG_CONCAT, d, node->inputs, node->input_count);
    } else {
        pynn_armnn_give(
            draft, node, 0,
            pynn_armnn_concat(draft, node->inputs, node->input_count, axis, node->outputs[0]));
    }
}

static void stack(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_stack d = {pynn_armnn_axis(((const pynn_stack *)node->descriptor)->axis,
                                    node->outputs[0]->shape.rank)};
    pynn_armnn_replace(draft, node, TAG_STACK, &d, node->inputs, node->input_count);
}

static void cut(pynn_armnn_draft *draft, const pynn_node *node, int32_t axis)
{
    const pynn_shape *whole = &node->inputs[0]->shape;
    int32_t count = node->output_count;
    axis = pynn_armnn_axis(axis, whole->rank);
    pynn_armnn_need_shape(draft, node->inputs[0]);
    pynn_ints origins =
        origins_along(draft, (const pynn_tensor *const *)node->outputs, count, whole->rank, axis);
    int32_t *sizes = pynn_armnn_alloc(draft, (size_t)origins.count, sizeof *sizes);
    for (int32_t i = 0; sizes != NULL && i < origins.count; i++) {
        int32_t end = i + whole->rank < origins.count && i % whole->rank == axis
                          ? origins.values[i + whole->rank]
                          : whole->dims[i % whole->rank];
        sizes[i] = end - origins.values[i];
    }
    pynn_armnn_replace(draft, node, TAG_SPLITTER,
                       &(pynn_splitter){count, origins, {origins.count, sizes}}, node->inputs, 1);
}

static void split(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_split *d = node->descriptor;
    pynn_ints axis = pynn_armnn_parameter(draft, node, PYNN_SPLIT_AXIS, (pynn_ints){1, &d->axis});
    if (pynn_armnn_need_constant(draft, node, PYNN_SPLIT_SIZES)) {
        cut(draft, node, axis.values[0]);
    }
}

static void unstack(pynn_armnn_draft *draft, const pynn_node *node)
{
    cut(draft, node, ((const pynn_unstack *)node->descriptor)->axis);
}

static void pad(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_pad d = *(const pynn_pad *)node->descriptor;
    d.padding = pynn_armnn_parameter(draft, node, PYNN_PAD_PADDING, d.padding);
    if (pynn_armnn_need_constant(draft, node, PYNN_PAD_VALUE)) {
        pynn_element element;
        pynn_pad_element(node, &element);
        d.value = as_float(draft, &(pynn_tensor){node->outputs[0]->dtype, .data = &element});
        pynn_armnn_restate(draft, node, &d);
    }
}

static void slice(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_slice d = *(const pynn_slice *)node->descriptor;
    d.begin = pynn_armnn_parameter(draft, node, PYNN_SLICE_BEGIN, d.begin);
    d.size = pynn_armnn_parameter(draft, node, PYNN_SLICE_SIZE, d.size);
    d.size = pynn_shape_is_known(&node->outputs[0]->shape) ? dims_of(node->outputs[0]) : d.size;
    pynn_armnn_restate(draft, node, &d);
}

/* Arm NN wants one entry for each axis of the input, and has no ellipsis and no new axes. */
static void strided_slice(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_strided_slice *d = node->descriptor;
    pynn_ints begin = pynn_armnn_parameter(draft, node, PYNN_STRIDED_SLICE_BEGIN, d->begin);
    pynn_ints end = pynn_armnn_parameter(draft, node, PYNN_STRIDED_SLICE_END, d->end);
    pynn_ints stride = pynn_armnn_parameter(draft, node, PYNN_STRIDED_SLICE_STRIDE, d->stride);
    if (d->offset) {
        pynn_armnn_refuse(draft, "the format has no ends that count from the beginnings");
    }
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t lists[3][PYNN_MAX_RANK] = {0};
    for (int32_t axis = 0; axis < rank; axis++) {
        lists[2][axis] = 1;
    }
    int32_t all = (1 << rank) - 1;
    pynn_strided_slice plain = {
        {rank, lists[0]}, {rank, lists[1]}, {rank, lists[2]}, .begin_mask = all, .end_mask = all};
    int32_t skipped = rank;
    for (int32_t i = 0; i < begin.count; i++) {
        skipped -= !pynn_has_bit(d->ellipsis_mask | d->new_axis_mask, i);
    }
    for (int32_t i = 0, axis = 0; i < begin.count && draft->status == PYNN_OK; i++) {
        if (pynn_has_bit(d->ellipsis_mask | d->new_axis_mask, i)) {
            axis += pynn_has_bit(d->ellipsis_mask, i) * skipped;
            continue;
        }
        lists[0][axis] = begin.values[i];
        lists[1][axis] = end.values[i];
        lists[2][axis] = stride.count > 0 ? stride.values[i] : 1;
        plain.begin_mask ^= !pynn_has_bit(d->begin_mask, i) << axis;
        plain.end_mask ^= !pynn_has_bit(d->end_mask, i) << axis;
        plain.shrink_axis_mask |= pynn_has_bit(d->shrink_axis_mask, i) << axis;
        axis++;
    }
    pynn_armnn_restate(draft, node, &plain);
}

static void tile(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_tile d = {pynn_armnn_parameter(draft, node, PYNN_PARAMETER_INPUT,
                                        ((const pynn_tile *)node->descriptor)->multiples)};
    pynn_armnn_restate(draft, node, &d);
}

static void broadcast_to(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_shape *shape = &node->outputs[0]->shape;
    if (!pynn_armnn_need_constant(draft, node, PYNN_PARAMETER_INPUT) ||
        !pynn_armnn_need_shape(draft, node->inputs[0]) ||
        !pynn_armnn_need_shape(draft, node->outputs[0])) {
        return;
    }
    const pynn_tensor *input = pynn_armnn_raise_rank(draft, node->inputs[0], shape->rank);
    int32_t multiples[PYNN_MAX_RANK];
    for (int32_t i = 0; i < shape->rank; i++) {
        multiples[i] = input->shape.dims[i] == 1 ? shape->dims[i] : 1;
    }
    pynn_armnn_replace(draft, node, TAG_TILE, &(pynn_tile){{shape->rank, multiples}}, &input, 1);
}

static void reverse_v2(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_reverse_v2 *d = node->descriptor;
    const pynn_tensor *axes = list_input(draft, node->inputs[PYNN_PARAMETER_INPUT], d->axes);
    pynn_armnn_replace(draft, node, TAG_REVERSE_V2, d,
                       (const pynn_tensor *[]){node->inputs[0], axes}, 2);
}

static void channel_shuffle(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_channel_shuffle d = *(const pynn_channel_shuffle *)node->descriptor;
    d.axis = pynn_armnn_axis(d.axis, node->inputs[0]->shape.rank);
    pynn_armnn_restate(draft, node, &d);
}

static void depth_blocks(pynn_armnn_draft *draft, const pynn_node *node)
{
    if (((const pynn_depth_blocks *)node->descriptor)->by_channel) {
        pynn_armnn_refuse(draft, "the format cannot order a block by channel");
    }
    pynn_armnn_as_is(draft, node);
}

static void batch_blocks(pynn_armnn_draft *draft, const pynn_node *node)
{
    static const int32_t none[4 * PYNN_MAX_RANK];
    pynn_batch_blocks d = *(const pynn_batch_blocks *)node->descriptor;
    d.block = pynn_armnn_parameter(draft, node, PYNN_BLOCKS_BLOCK, d.block);
    d.margins = pynn_armnn_parameter(draft, node, PYNN_BLOCKS_MARGINS, d.margins);
    d.margins = d.margins.count > 0 ? d.margins : (pynn_ints){2 * d.block.count, none};
    const pynn_tensor *input = node->inputs[PYNN_BLOCKS_DATA];
    if (!draft->for_20_08 || (input->shape.rank == 4 && d.block.count == 2)) {
        pynn_armnn_restate(draft, node, &d);
    } else if (input->shape.rank == 3 && d.block.count == 1) {
        /* That release has only images, so this becomes one of height 1. */
        pynn_shape shape = input->shape;
        pynn_armnn_note(
            draft, pynn_insert_axis(node, &shape, d.layout == PYNN_NHWC ? 1 : 2, 1, draft->error));
        int32_t block[] = {1, d.block.values[0]};
        int32_t margins[] = {0, 0, d.margins.values[0], d.margins.values[1]};
        input = pynn_armnn_reshape(draft, input, shape);
        pynn_armnn_replace(draft, node, pynn_armnn_tag_of(node->type),
                           &(pynn_batch_blocks){{2, block}, {4, margins}, d.layout}, &input, 1);
    } else {
        pynn_armnn_refuse(draft, "the format has it only for one or two spatial axes");
    }
}

/* Gives a Gather's or GatherNd's result, which it may be declared to dequantize. */
static void give_gathered(pynn_armnn_draft *draft, const pynn_node *node, const pynn_tensor *value)
{
    if (value->dtype != node->outputs[0]->dtype) {
        value = pynn_armnn_apply(draft, TAG_DEQUANTIZE, NULL, &value, 1, node->outputs[0]);
    }
    pynn_armnn_give(draft, node, 0, value);
}

/* Fills the data and the indices, and returns what describes the gathered elements. */
static const pynn_tensor *take_gather_inputs(pynn_armnn_draft *draft, const pynn_node *node,
                                             const pynn_tensor **inputs)
{
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    const pynn_tensor *output = node->outputs[0];
    inputs[PYNN_GATHER_DATA] = pynn_armnn_convert(draft, data, output->dtype);
    inputs[PYNN_GATHER_INDICES] =
        pynn_armnn_convert(draft, node->inputs[PYNN_GATHER_INDICES], PYNN_INT32);
    return inputs[PYNN_GATHER_DATA]->dtype == output->dtype ? output : data;
}

/* Release 20.08 gathers only along axis 0. */
static void gather(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_gather d = *(const pynn_gather *)node->descriptor;
    if (d.batch_dims != 0) {
        pynn_armnn_refuse(draft, "the format has no batch_dims");
    }
    const pynn_tensor *inputs[2];
    const pynn_tensor *like = take_gather_inputs(draft, node, inputs);
    int32_t moved =
        draft->for_20_08 ? pynn_armnn_axis(d.axis, inputs[PYNN_GATHER_DATA]->shape.rank) : 0;
    d.axis = draft->for_20_08 ? 0 : d.axis;
    if (moved != 0) {
        const pynn_tensor *indices = inputs[PYNN_GATHER_INDICES];
        inputs[PYNN_GATHER_DATA] = pynn_armnn_move_axis(draft, inputs[PYNN_GATHER_DATA], moved, 0);
        inputs[PYNN_GATHER_INDICES] =
            pynn_armnn_reshape(draft, indices, (pynn_shape){1, {pynn_elements(indices)}});
    }
    const pynn_tensor *result = pynn_armnn_apply(draft, TAG_GATHER, &d, inputs, 2, like);
    give_gathered(draft, node, pynn_armnn_move_axis(draft, result, 0, moved));
}

/* Refuses indices that may count from the end. */
static void need_positive_indices(pynn_armnn_draft *draft, const pynn_tensor *indices)
{
    bool positive = indices->data != NULL;
    for (int32_t i = 0; positive && i < pynn_elements(indices); i++) {
        positive = pynn_load_integer(indices, i) >= 0;
    }
    if (!positive) {
        pynn_armnn_refuse(draft, "the format's indices cannot count from the end");
    }
}

static void gather_nd(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_gather *d = node->descriptor;
    if (d->batch_dims != 0) {
        pynn_armnn_refuse(draft, "the format has no batch_dims");
    }
    if (d->negative_indices) {
        need_positive_indices(draft, node->inputs[PYNN_GATHER_INDICES]);
    }
    const pynn_tensor *inputs[2];
    const pynn_tensor *like = take_gather_inputs(draft, node, inputs);
    give_gathered(draft, node, pynn_armnn_apply(draft, TAG_GATHER_ND, NULL, inputs, 2, like));
}

static void scatter_nd(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_scatter_nd *d = node->descriptor;
    const pynn_tensor *shape = node->inputs[PYNN_SCATTER_SHAPE];
    if (d->negative_indices) {
        need_positive_indices(draft, node->inputs[PYNN_SCATTER_INDICES]);
    }
    if (d->stored_values && pynn_is_quantized(node->outputs[0])) {
        pynn_armnn_refuse(draft, "the format scatters real values, not stored integers");
    }
    const pynn_tensor *inputs[PYNN_SCATTER_SHAPE + 1] = {
        node->inputs[PYNN_SCATTER_DATA],
        pynn_armnn_convert(draft, node->inputs[PYNN_SCATTER_INDICES], PYNN_INT32),
        node->inputs[PYNN_SCATTER_UPDATES]};
    if (inputs[PYNN_SCATTER_DATA] == NULL) {
        inputs[PYNN_SCATTER_SHAPE] = list_input(draft, shape, d->shape);
    }
    pynn_armnn_replace(draft, node, TAG_SCATTER_ND, d, inputs, PYNN_COUNT_OF(inputs));
}

const pynn_armnn_rule pynn_armnn_movement_rules[] = {
    {&pynn_type_reshape, reshape, .any_rank = true},
    {&pynn_type_squeeze, view},
    {&pynn_type_unsqueeze, view},
    {&pynn_type_expand_dims, view},
    {&pynn_type_mem_copy, view},
    {&pynn_type_mem_import, view},
    {&pynn_type_debug, view},
    {&pynn_type_shape, pynn_armnn_as_is, .any_rank = true, .recent = true},
    {&pynn_type_rank, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_fill, fill},
    {&pynn_type_transpose, transpose},
    {&pynn_type_permute, transpose},
    {&pynn_type_concat, concat},
    {&pynn_type_stack, stack},
    {&pynn_type_splitter, pynn_armnn_as_is},
    {&pynn_type_split, split},
    {&pynn_type_unstack, unstack},
    {&pynn_type_pad, pad},
    {&pynn_type_slice, slice},
    {&pynn_type_strided_slice, strided_slice},
    {&pynn_type_tile, tile, .recent = true},
    {&pynn_type_broadcast_to, broadcast_to, .recent = true},
    {&pynn_type_reverse_v2, reverse_v2, .recent = true},
    {&pynn_type_channel_shuffle, channel_shuffle, .recent = true},
    {&pynn_type_space_to_depth, depth_blocks},
    {&pynn_type_depth_to_space, depth_blocks},
    {&pynn_type_space_to_batch_nd, batch_blocks},
    {&pynn_type_batch_to_space_nd, batch_blocks},
    {&pynn_type_gather, gather},
    {&pynn_type_gather_nd, gather_nd, .recent = true},
    {&pynn_type_scatter_nd, scatter_nd, .recent = true},
    {&pynn_type_merge, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_switch, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_stand_in, pynn_armnn_as_is, .any_rank = true},
    {0},
};
