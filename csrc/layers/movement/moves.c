#include "layers/movement/moves.h"

#include "base/integers.h"
#include "layers/list.h"

static const struct {
    const pynn_layer_type *type;
    pynn_move_lister *lister;
} listers[] = {
    {&pynn_type_transpose, pynn_list_transpose},
    {&pynn_type_permute, pynn_list_transpose},
    {&pynn_type_pad, pynn_list_pad},
    {&pynn_type_concat, pynn_list_concat},
    {&pynn_type_stack, pynn_list_stack},
    {&pynn_type_splitter, pynn_list_splitter},
    {&pynn_type_split, pynn_list_split},
    {&pynn_type_unstack, pynn_list_unstack},
    {&pynn_type_slice, pynn_list_slice},
    {&pynn_type_strided_slice, pynn_list_strided_slice},
    {&pynn_type_tile, pynn_list_tile},
    {&pynn_type_broadcast_to, pynn_list_tile},
    {&pynn_type_reverse_v2, pynn_list_reverse},
    {&pynn_type_channel_shuffle, pynn_list_channel_shuffle},
    {&pynn_type_space_to_depth, pynn_list_depth_blocks},
    {&pynn_type_depth_to_space, pynn_list_depth_blocks},
    {&pynn_type_space_to_batch_nd, pynn_list_batch_blocks},
    {&pynn_type_batch_to_space_nd, pynn_list_batch_blocks},
    {&pynn_type_gather, pynn_list_gather},
};

static pynn_move_lister *lister_of(const pynn_layer_type *type)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(listers); i++) {
        if (listers[i].type == type) {
            return listers[i].lister;
        }
    }
    return NULL;
}

/* The layers that take any number of inputs move them all, and the others only the first. */
pynn_move_lister *pynn_fixed_moves(const pynn_node *node)
{
    for (int32_t i = 1; (node->type->flags & PYNN_VARIADIC) == 0 && i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data == NULL) {
            return NULL;
        }
    }
    return lister_of(node->type);
}

pynn_status pynn_run_moves(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    return lister_of(node->type)(node, NULL, error);
}
