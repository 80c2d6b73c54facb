/* The operators that reshape, move, index and generate data. */
#include "formats/tflite/mappers.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/scatter.h"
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

/* The target is the second operand if that is a vector; else it is in the options; else it is the
 * shape of the output. */
pynn_status pynn_tflite_map_reshape(pynn_tflite_operator *op)
{
    pynn_reshape reshape = {0};
    int32_t target = pynn_tflite_operand(op, PYNN_TFLITE_PARAMETER);
    bool has_option = pynn_fb_has(op->options, RESHAPE_SHAPE);
    if (target >= 0) {
        const pynn_tflite_tensor *tensor = &op->graph->tensors[target];
        if (tensor->computed || !has_option ||
            pynn_fb_payload(tensor->table, TENSOR_SHAPE, sizeof(int32_t)).count == 1) {
            PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &reshape.shape));
            return pynn_tflite_emit(op, &reshape);
        }
    }
    PYNN_TRY(pynn_tflite_expect_outputs(op, 1));
    pynn_fb_table output = op->graph->tensors[op->outputs.values[0]].table;
    PYNN_TRY(pynn_fb_ints(has_option ? op->options : output,
                          has_option ? RESHAPE_SHAPE : TENSOR_SHAPE, op->region, &reshape.shape,
                          op->error));
    /* Early converters wrote a scalar's shape as [0]. */
    if (has_option && reshape.shape.count == 1 && reshape.shape.values[0] == 0) {
        reshape.shape.count = 0;
    }
    return pynn_tflite_emit_wired(op, &reshape, NULL, 1);
}

pynn_status pynn_tflite_map_squeeze(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_squeeze){0});
}

pynn_status pynn_tflite_map_expand_dims(pynn_tflite_operator *op)
{
    pynn_expand_dims expand = {0};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_TFLITE_PARAMETER, 1, &expand.axis));
    return pynn_tflite_emit(op, &expand);
}

pynn_status pynn_tflite_map_transpose(pynn_tflite_operator *op)
{
    pynn_transpose transpose = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &transpose.mappings));
    return pynn_tflite_emit(op, &transpose);
}

pynn_status pynn_tflite_map_concatenation(pynn_tflite_operator *op)
{
    if (pynn_fb_int8(op->options, CONCATENATION_ACTIVATION, FUSED_NONE) != FUSED_NONE) {
        return pynn_tflite_invalid(op, "it cannot have a fused activation");
    }
    return pynn_tflite_emit_with_options(op, &(pynn_concat){0});
}

pynn_status pynn_tflite_map_pack(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_stack){0});
}

pynn_status pynn_tflite_map_unpack(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_unstack){op->outputs.count});
}

pynn_status pynn_tflite_map_split(pynn_tflite_operator *op)
{
    enum { AXIS, DATA };
    pynn_split split = {.count = op->outputs.count};
    PYNN_TRY(pynn_tflite_absorb(op, AXIS, 1, &split.axis));
    return pynn_tflite_emit(op, &split);
}

pynn_status pynn_tflite_map_split_v(pynn_tflite_operator *op)
{
    enum { DATA, SIZES, AXIS };
    pynn_split split = {.count = op->outputs.count};
    PYNN_TRY(pynn_tflite_absorb(op, AXIS, 1, &split.axis));
    PYNN_TRY(pynn_tflite_absorb_list(op, SIZES, &split.sizes));
    return pynn_tflite_emit(op, &split);
}

pynn_status pynn_tflite_map_pad(pynn_tflite_operator *op)
{
    pynn_pad pad = {.mode = PYNN_PAD_CONSTANT};
    if (op->mapping->options == MIRROR_PAD_OPTIONS) {
        bool symmetric = pynn_fb_bool(op->options, MIRROR_PAD_SYMMETRIC, false);
        pad.mode = symmetric ? PYNN_PAD_SYMMETRIC : PYNN_PAD_REFLECT;
    }
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_PAD_PADDING, &pad.padding));
    return pynn_tflite_emit(op, &pad);
}

pynn_status pynn_tflite_map_slice(pynn_tflite_operator *op)
{
    pynn_slice slice = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_SLICE_BEGIN, &slice.begin));
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_SLICE_SIZE, &slice.size));
    return pynn_tflite_emit(op, &slice);
}

pynn_status pynn_tflite_map_strided_slice(pynn_tflite_operator *op)
{
    pynn_strided_slice slice = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_STRIDED_SLICE_BEGIN, &slice.begin));
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_STRIDED_SLICE_END, &slice.end));
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_STRIDED_SLICE_STRIDE, &slice.stride));
    return pynn_tflite_emit_with_options(op, &slice);
}

pynn_status pynn_tflite_map_update_slice(pynn_tflite_operator *op)
{
    pynn_update_slice update = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_UPDATE_SLICE_BEGIN, &update.begin));
    return pynn_tflite_emit(op, &update);
}

pynn_status pynn_tflite_map_tile(pynn_tflite_operator *op)
{
    pynn_tile tile = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &tile.multiples));
    return pynn_tflite_emit(op, &tile);
}

pynn_status pynn_tflite_map_broadcast_to(pynn_tflite_operator *op)
{
    pynn_broadcast_to broadcast = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &broadcast.shape));
    return pynn_tflite_emit(op, &broadcast);
}

pynn_status pynn_tflite_map_reverse(pynn_tflite_operator *op)
{
    pynn_reverse_v2 reverse = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &reverse.axes));
    return pynn_tflite_emit(op, &reverse);
}

pynn_status pynn_tflite_map_reverse_sequence(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_reverse_sequence){0});
}

pynn_status pynn_tflite_map_depth_blocks(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_depth_blocks){.layout = PYNN_NHWC});
}

pynn_status pynn_tflite_map_batch_blocks(pynn_tflite_operator *op)
{
    pynn_batch_blocks blocks = {.layout = PYNN_NHWC};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_BLOCKS_BLOCK, &blocks.block));
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_BLOCKS_MARGINS, &blocks.margins));
    return pynn_tflite_emit(op, &blocks);
}

pynn_status pynn_tflite_map_gather(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_gather){0});
}

pynn_status pynn_tflite_map_embedding_lookup(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op, &(pynn_gather){0});
}

pynn_status pynn_tflite_map_scatter_nd(pynn_tflite_operator *op)
{
    enum { INDICES, UPDATES, SHAPE };
    pynn_scatter_nd scatter = {.function = PYNN_SCATTER_ADD, .stored_values = true};
    PYNN_TRY(pynn_tflite_absorb_list(op, SHAPE, &scatter.shape));
    return pynn_tflite_emit(op, &scatter);
}

pynn_status pynn_tflite_map_sparse_to_dense(pynn_tflite_operator *op)
{
    pynn_sparse_to_dense scatter = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_SPARSE_SHAPE, &scatter.shape));
    return pynn_tflite_emit(op, &scatter);
}

pynn_status pynn_tflite_map_fill(pynn_tflite_operator *op)
{
    pynn_fill fill = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_FILL_SHAPE, &fill.shape));
    return pynn_tflite_emit(op, &fill);
}

pynn_status pynn_tflite_map_one_hot(pynn_tflite_operator *op)
{
    pynn_one_hot one_hot = {0};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_ONE_HOT_DEPTH, 1, &one_hot.depth));
    return pynn_tflite_emit_with_options(op, &one_hot);
}

/* Loading a constant has already made it dense. */
pynn_status pynn_tflite_map_densify(pynn_tflite_operator *op)
{
    PYNN_TRY(pynn_tflite_expect_outputs(op, 1));
    return pynn_tflite_copy_constant(op->graph, op->inputs.values[0], op->outputs.values[0]);
}
