/* The layers whose whole work is a list of strided copies. Each one's file lists them once: its
 * reference kernel does them as they are listed, and a fast operator records them to do later. */
#ifndef PYNN_LAYERS_MOVEMENT_MOVES_H
#define PYNN_LAYERS_MOVEMENT_MOVES_H

#include "layers/common/copy.h"

/* Hands a checked layer's copies to `mover`, in order. Some output must not be empty. It reads the
 * values of parameters and indices, but not of what is moved. */
typedef pynn_status pynn_move_lister(const pynn_node *node, pynn_mover *mover, pynn_error *error);

pynn_move_lister pynn_list_transpose;
pynn_move_lister pynn_list_pad;
pynn_move_lister pynn_list_concat;
pynn_move_lister pynn_list_stack;
pynn_move_lister pynn_list_splitter;
pynn_move_lister pynn_list_split;
pynn_move_lister pynn_list_unstack;
pynn_move_lister pynn_list_slice;
pynn_move_lister pynn_list_strided_slice;
pynn_move_lister pynn_list_tile;
pynn_move_lister pynn_list_reverse;
pynn_move_lister pynn_list_channel_shuffle;
pynn_move_lister pynn_list_depth_blocks;
pynn_move_lister pynn_list_batch_blocks;
pynn_move_lister pynn_list_gather;

/* NULL for a layer of another kind, or one whose parameters have no data yet. */
pynn_move_lister *pynn_fixed_moves(const pynn_node *node);

/* The reference kernel of them all. */
pynn_status pynn_run_moves(const pynn_node *node, pynn_context *context, pynn_error *error);

#endif
