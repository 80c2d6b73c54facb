#include "rewrite/axes.h"

/* Enough connections for the longest run of layers between two convolutions. */
enum { LOOKAHEAD = 48 };

bool pynn_takes_any_order(const pynn_node *node)
{
    pynn_traits traits = pynn_traits_of(node);
    return traits.elementwise ||
           (traits.any_axis_order && pynn_can_renumber_axes(node, node->inputs[0]->shape.rank));
}

/* The layers ahead may not be inferred yet, so this goes by their traits alone. */
static bool may_pass(const pynn_connection *connection)
{
    const pynn_node *node = &connection->layer->node;
    pynn_traits traits = pynn_traits_of(node);
    bool is_data =
        connection == connection->layer->inputs || (node->type->flags & PYNN_VARIADIC) != 0;
    return traits.elementwise ||
           (is_data && (traits.any_axis_order || (node->type->flags & PYNN_VIEW) != 0 ||
                        pynn_is_channels_first(node)));
}

bool pynn_leads_to_transpose(const pynn_layer *layer)
{
    const pynn_layer *queue[LOOKAHEAD + 1] = {layer};
    int32_t count = 1;
    int32_t steps = 0;
    for (int32_t i = 0; i < count; i++) {
        for (int32_t k = 0; k < queue[i]->node.output_count && k < LOOKAHEAD; k++) {
            const pynn_connection *c = queue[i]->outputs[k].first_connection;
            for (; c != NULL && steps < LOOKAHEAD; c = c->next, steps++) {
                if (c->layer->node.type == &pynn_type_transpose) {
                    return true;
                }
                if (may_pass(c) && c->layer != queue[count - 1]) {
                    queue[count++] = c->layer;
                }
            }
        }
    }
    return false;
}

bool pynn_moves_no_data(const pynn_shape *result, const int32_t *order)
{
    int32_t last = -1;
    for (int32_t axis = 0; axis < result->rank; axis++) {
        if (result->dims[axis] != 1 && order[axis] < last) {
            return false;
        }
        last = result->dims[axis] != 1 ? order[axis] : last;
    }
    return true;
}
