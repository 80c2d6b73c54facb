/* A layer with n spatial axes takes only tensors of rank n + 2. Declaring that of an input whose
 * rank is unknown lets the other rules work on it and on all that follows. */
#include "rewrite/rules.h"

static int32_t required_rank(const pynn_layer_type *type)
{
    for (const pynn_field *field = type->fields; field != NULL && field->name != NULL; field++) {
        if (field->kind == PYNN_FIELD_SPATIAL && type->traits.layout != 0) {
            return field->axes + 2;
        }
    }
    return PYNN_UNKNOWN;
}

static bool lacks_rank(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    return node->input_count > 0 && node->inputs[0] != NULL &&
           node->inputs[0]->shape.rank == PYNN_UNKNOWN && required_rank(node->type) != PYNN_UNKNOWN;
}

static pynn_status assume(const pynn_match *match, pynn_error *error)
{
    pynn_slot *source = match->root->inputs[0].source;
    pynn_tensor info = source->tensor;
    info.shape = pynn_shape_of_rank(required_rank(match->root->node.type));
    return pynn_slot_declare(source, &info, error);
}

const pynn_rule pynn_assume_ranks[] = {
    {.when = lacks_rank, .apply = assume, .any_rank = true},
    {0},
};
