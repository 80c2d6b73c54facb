/* ReverseV2, ReverseSequence and ChannelShuffle change the order of elements along axes. */
#ifndef PYNN_LAYERS_MOVEMENT_REORDER_H
#define PYNN_LAYERS_MOVEMENT_REORDER_H

#include "layers/list.h"

/* Input 1 overrides the field. */
typedef struct {
    pynn_ints axes;
} pynn_reverse_v2;

/* Input 1 holds the length of each sequence. */
typedef struct {
    int32_t sequence_axis;
    int32_t batch_axis;
} pynn_reverse_sequence;

typedef struct {
    int32_t groups;
    int32_t axis;
} pynn_channel_shuffle;

#endif
