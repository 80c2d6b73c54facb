/* The layers that move blocks of pixels to and from the channels or the batch. */
#ifndef PYNN_LAYERS_MOVEMENT_BLOCKS_H
#define PYNN_LAYERS_MOVEMENT_BLOCKS_H

#include "layers/common/image.h"
#include "layers/list.h"

/* SpaceToDepth and DepthToSpace. */
typedef struct {
    int32_t block;
    pynn_layout layout;
    bool by_channel; /* a patch is ordered by channel, row and column, as in a pixel shuffle */
} pynn_depth_blocks;

/* The last two are optional, and override the block and the margins. */
enum { PYNN_BLOCKS_DATA, PYNN_BLOCKS_BLOCK, PYNN_BLOCKS_MARGINS };

/* SpaceToBatchNd, whose margins are the field "padding", and BatchToSpaceNd, where they are
 * "crops". The spatial axes follow the batch, or under NCHW the channels. */
typedef struct {
    pynn_ints block;   /* one size per spatial axis */
    pynn_ints margins; /* before and after each spatial axis; empty for none */
    pynn_layout layout;
} pynn_batch_blocks;

#endif
