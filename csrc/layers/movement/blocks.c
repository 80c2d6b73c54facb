/* SpaceToDepth moves each block x block patch of pixels into the channels of one pixel, ordered by
 * row, column and channel in both layouts. SpaceToBatchNd pads with zeros, then makes a batch of
 * each position within a block. DepthToSpace and BatchToSpaceNd undo them. */
#include "layers/movement/blocks.h"

#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"

static bool leaves_space(const pynn_node *node)
{
    return node->type == &pynn_type_space_to_depth || node->type == &pynn_type_space_to_batch_nd;
}

/* The tensor whose pixels are in their places, and the other one. */
static const pynn_shape *space_shape(const pynn_node *node)
{
    return leaves_space(node) ? &node->inputs[0]->shape : &node->outputs[0]->shape;
}

static const pynn_shape *folded_shape(const pynn_node *node)
{
    return leaves_space(node) ? &node->outputs[0]->shape : &node->inputs[0]->shape;
}

/* Copies along a walk from space to the folded tensor, or for the inverse layers back along it. */
static void copy_blocks(const pynn_node *node, pynn_mover *mover, const pynn_walk *folding)
{
    pynn_walk unfolding = {folding->to, folding->from, folding->depth};
    for (int32_t level = 0; level < folding->depth; level++) {
        pynn_loop loop = folding->loops[level];
        unfolding.loops[level] = (pynn_loop){loop.size, loop.to_step, loop.from_step};
    }
    pynn_move(mover, node->inputs[0], node->outputs[0], leaves_space(node) ? folding : &unfolding);
}

/* Moves a factor of `block` from a spatial size to the channels or the batch, or back. */
static pynn_status move_factor(const pynn_node *node, int32_t block, int32_t *spatial,
                               int32_t *folded, pynn_error *error)
{
    PYNN_TRY(pynn_size_over(node, leaves_space(node) ? spatial : folded, block, error));
    return pynn_size_times(node, leaves_space(node) ? folded : spatial, block, error);
}

/* ---- SpaceToDepth and DepthToSpace ---- */

static const pynn_field depth_fields[] = {
    PYNN_FIELD(pynn_depth_blocks, block, INT),
    PYNN_FIELD(pynn_depth_blocks, layout, CHOICE, .choices = pynn_layout_names),
    PYNN_FIELD(pynn_depth_blocks, by_channel, BOOL),
    {0},
};

static const pynn_depth_blocks depth_defaults = {.block = 2};

static pynn_status infer_depth(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_depth_blocks *d = node->descriptor;
    pynn_image image;
    PYNN_TRY(pynn_input_image(node, 0, d->layout, &image, error));
    PYNN_TRY(move_factor(node, d->block, &image.height, &image.channels, error));
    PYNN_TRY(move_factor(node, d->block, &image.width, &image.channels, error));
    outputs[0] = pynn_image_shape(image);
    return PYNN_OK;
}

/* An image's strides, under the names of its sizes. */
static pynn_image strides_of(const pynn_shape *shape, pynn_layout layout)
{
    pynn_shape strides = {.rank = shape->rank};
    pynn_shape_strides(shape, strides.dims);
    return pynn_image_of(&strides, layout);
}

pynn_status pynn_list_depth_blocks(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    (void)error;
    const pynn_depth_blocks *d = node->descriptor;
    pynn_image size = pynn_image_of(space_shape(node), d->layout);
    pynn_image space = strides_of(space_shape(node), d->layout);
    pynn_image depth = strides_of(folded_shape(node), d->layout);
    int64_t block = d->block;
    int64_t pixel = (int64_t)(d->by_channel ? 1 : size.channels) * depth.channels;
    int64_t channel = (d->by_channel ? block * block : 1) * depth.channels;
    pynn_walk walk = {0};
    pynn_walk_add(&walk, size.batch, space.batch, depth.batch);
    pynn_walk_add(&walk, size.height / d->block, block * space.height, depth.height);
    pynn_walk_add(&walk, d->block, space.height, block * pixel);
    pynn_walk_add(&walk, size.width / d->block, block * space.width, depth.width);
    pynn_walk_add(&walk, d->block, space.width, pixel);
    pynn_walk_add(&walk, size.channels, space.channels, channel);
    copy_blocks(node, mover, &walk);
    return PYNN_OK;
}

#define DEPTH_TYPE(type_name)                                                                      \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_ANY_DTYPE,                                                                  \
        .fields = depth_fields,                                                                    \
        .defaults = &depth_defaults,                                                               \
        .descriptor_size = sizeof(pynn_depth_blocks),                                              \
        .inputs = pynn_one_input,                                                                  \
        .output_count = 1,                                                                         \
        .infer = infer_depth,                                                                      \
        .check = pynn_check_same_dtype,                                                            \
        .run = pynn_run_moves,                                                                     \
        .traits = {.layout = PYNN_MEMBER(pynn_depth_blocks, layout)},                              \
    }

const pynn_layer_type pynn_type_space_to_depth = DEPTH_TYPE("SpaceToDepth");
const pynn_layer_type pynn_type_depth_to_space = DEPTH_TYPE("DepthToSpace");

/* ---- SpaceToBatchNd and BatchToSpaceNd ---- */

/* By axis of the tensors: the block is 1, and the margins 0, along those that are not spatial. */
typedef struct {
    bool known;
    int32_t first; /* the spatial axes are `first` to `end - 1` */
    int32_t end;
    pynn_shape block;
    int32_t margins[PYNN_MAX_RANK][2];
} tiling;

static pynn_status read_tiling(const pynn_node *node, tiling *t, pynn_error *error)
{
    const pynn_batch_blocks *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    pynn_parameter block;
    pynn_parameter margins = {.known = true};
    PYNN_TRY(pynn_read_parameter(node, PYNN_BLOCKS_BLOCK, d->block, &block, error));
    if (node->inputs[PYNN_BLOCKS_MARGINS] != NULL || d->margins.count > 0) {
        int32_t count = block.count == PYNN_UNKNOWN ? PYNN_UNKNOWN : 2 * block.count;
        PYNN_TRY(pynn_read_list(node, PYNN_BLOCKS_MARGINS, d->margins, count, &margins, error));
    }
    *t = (tiling){.known = block.known && margins.known, .first = d->layout == PYNN_NCHW ? 2 : 1};
    t->end = block.count == PYNN_UNKNOWN ? rank : t->first + block.count;
    if (t->first > rank || t->end > rank) {
        return pynn_node_invalid(node, error, "the input's rank of %d is too low for the block",
                                 rank);
    }
    t->block.rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        bool spatial = t->known && axis >= t->first && axis < t->end;
        t->block.dims[axis] = spatial ? block.values[axis - t->first] : 1;
        for (int32_t side = 0; spatial && side < 2; side++) {
            t->margins[axis][side] = margins.values[2 * (axis - t->first) + side];
            if (t->margins[axis][side] < 0) {
                return pynn_node_invalid(node, error, "axis %d has negative %s", axis,
                                         pynn_node_input(node, PYNN_BLOCKS_MARGINS)->name);
            }
        }
    }
    return PYNN_OK;
}

static pynn_status infer_batch(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    tiling t;
    PYNN_TRY(read_tiling(node, &t, error));
    outputs[0] = node->inputs[0]->shape;
    int32_t *dims = outputs[0].dims;
    for (int32_t axis = t.first; axis < t.end; axis++) {
        if (!t.known) {
            dims[0] = dims[axis] = PYNN_UNKNOWN;
        }
        int64_t margin = (int64_t)t.margins[axis][0] + t.margins[axis][1];
        PYNN_TRY(pynn_size_plus(node, &dims[axis], leaves_space(node) ? margin : 0, error));
        PYNN_TRY(move_factor(node, t.block.dims[axis], &dims[axis], &dims[0], error));
        PYNN_TRY(pynn_size_plus(node, &dims[axis], leaves_space(node) ? 0 : -margin, error));
    }
    return PYNN_OK;
}

/* Copies the batch that starts at `first_sample` and holds one position within the blocks. Along
 * each axis, its element p lies in space at p * block + position - margin, if that is inside. */
static void copy_position(const pynn_node *node, pynn_mover *mover, const tiling *t,
                          const int32_t *position, int32_t first_sample)
{
    const pynn_shape *space = space_shape(node);
    int32_t from[PYNN_MAX_RANK];
    int32_t to[PYNN_MAX_RANK];
    pynn_shape_strides(space, from);
    pynn_shape_strides(folded_shape(node), to);
    pynn_walk walk = {.to = (int64_t)first_sample * to[0]};
    for (int32_t axis = 0; axis < space->rank; axis++) {
        int64_t block = t->block.dims[axis];
        int64_t shift = (int64_t)t->margins[axis][0] - position[axis];
        int64_t first = (shift + block - 1) / block;
        int64_t end = (shift + space->dims[axis] + block - 1) / block;
        if (end <= first) {
            return;
        }
        walk.from += (first * block - shift) * from[axis];
        walk.to += first * to[axis];
        pynn_walk_add(&walk, (int32_t)(end - first), block * from[axis], to[axis]);
    }
    copy_blocks(node, mover, &walk);
}

pynn_status pynn_list_batch_blocks(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    tiling t;
    PYNN_TRY(read_tiling(node, &t, error));
    if (pynn_elements(node->outputs[0]) > pynn_elements(node->inputs[0])) { /* it is padded */
        pynn_move_zeros(mover, node->outputs[0]);
    }
    int32_t position[PYNN_MAX_RANK] = {0};
    int32_t batch = space_shape(node)->dims[0];
    for (int32_t sample = 0; sample < folded_shape(node)->dims[0]; sample += batch) {
        copy_position(node, mover, &t, position, sample);
        pynn_index_advance(position, &t.block);
    }
    return PYNN_OK;
}

#define BATCH_TYPE(type_name, margins_name)                                                        \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_ANY_DTYPE,                                                                  \
        .fields =                                                                                  \
            (const pynn_field[]){                                                                  \
                PYNN_FIELD(pynn_batch_blocks, block, INTS),                                        \
                {(margins_name), PYNN_FIELD_PAIRS, offsetof(pynn_batch_blocks, margins)},          \
                PYNN_FIELD(pynn_batch_blocks, layout, CHOICE, .choices = pynn_layout_names),       \
                {0},                                                                               \
            },                                                                                     \
        .descriptor_size = sizeof(pynn_batch_blocks),                                              \
        .inputs =                                                                                  \
            (const pynn_input[]){                                                                  \
                {"input"}, {"block", PYNN_OPTIONAL}, {(margins_name), PYNN_OPTIONAL}, {0}},        \
        .output_count = 1,                                                                         \
        .infer = infer_batch,                                                                      \
        .check = pynn_check_rearrangement,                                                         \
        .run = pynn_run_moves,                                                                     \
        .traits = {.layout = PYNN_MEMBER(pynn_batch_blocks, layout), .changes_batch = true},       \
    }

const pynn_layer_type pynn_type_space_to_batch_nd = BATCH_TYPE("SpaceToBatchNd", "padding");
const pynn_layer_type pynn_type_batch_to_space_nd = BATCH_TYPE("BatchToSpaceNd", "crops");
