/* Recognizes the layers that need not move a byte. */
#include "compiler/plan/plan.h"
#include "layers/movement/concat.h"
#include "layers/movement/moves.h"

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

/* Follows a layer's copies while each is one whole output, and continues the one before. */
typedef struct {
    pynn_mover mover; /* first, as `follow` is handed its address */
    const pynn_node *node;
    int32_t count;
    int64_t first; /* in elements of the input */
    int64_t end;
    bool broken;
} follower;

static void follow(pynn_mover *mover, const pynn_tensor *from, const pynn_tensor *to,
                   const pynn_walk *walk)
{
    follower *f = (follower *)mover;
    pynn_loop loop = walk->depth > 0 ? walk->loops[0] : (pynn_loop){1, 1, 1};
    if (f->count == 0) {
        f->first = f->end = walk->from;
    }
    f->broken = f->broken || f->count >= f->node->output_count || from != f->node->inputs[0] ||
                to != f->node->outputs[f->count] || !pynn_same_encoding(from, to) ||
                walk->from != f->end || loop.size != pynn_elements(to) || loop.from_step != 1 ||
                loop.to_step != 1;
    f->count++;
    f->end += loop.size;
}

/* Whether a layer takes its outputs from the first input, by parameters that are quick to follow.
 */
static bool cuts_or_reorders(const pynn_node *node)
{
    bool cuts = pynn_traits_of(node).moves_elements && (node->type->flags & PYNN_VARIADIC) == 0;
    for (int32_t i = 1; cuts && i < node->input_count; i++) {
        cuts = node->inputs[i] == NULL ||
               pynn_elements(node->inputs[i]) <= 2 * PYNN_MAX_RANK + node->output_count;
    }
    return cuts;
}

bool pynn_node_views(const pynn_node *node, size_t *start)
{
    *start = 0;
    if ((node->type->flags & PYNN_VIEW) != 0 || !cuts_or_reorders(node)) {
        return (node->type->flags & PYNN_VIEW) != 0;
    }
    follower f = {{follow}, node};
    pynn_error ignored;
    pynn_move_lister *list = pynn_fixed_moves(node);
    if (list == NULL || list(node, &f.mover, &ignored) != PYNN_OK) {
        return false;
    }
    *start = (size_t)f.first * pynn_dtype_size(node->inputs[0]->dtype);
    return !f.broken;
}
