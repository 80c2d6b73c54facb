/* A Loop is a While that also carries its turn, its limit and its condition. */
#include "formats/tflite/lower/lower.h"
#include "layers/control/control.h"
#include "layers/control/loop.h"

#include <string.h>

/* What the While carries. After the values, each collected result has two: its elements so far, as
 * a vector, and the shape of one turn's. */
enum { TURN, LIMIT, GOES_ON, VALUES };

static pynn_slot *as_scalar(pynn_formula *f, pynn_slot *x)
{
    return pynn_make(f, &pynn_type_reshape, NULL, FROM(x));
}

pynn_slot *pynn_make_while(pynn_formula *f, pynn_sources first, int32_t body, bool has_condition)
{
    pynn_slot **values = pynn_formula_alloc(f, first.count, sizeof(pynn_slot *));
    if (values == NULL) {
        return f->root->outputs;
    }
    const pynn_network *subgraph = f->network->root->subgraphs[body];
    for (int32_t i = 0; i < first.count; i++) {
        values[i] = subgraph->inputs.layers[i]->outputs;
    }
    int32_t condition = pynn_enter_subgraph(f, values, first.count, first.count);
    pynn_leave_subgraph(f, FROM(both(f, compare(f, values[TURN], PYNN_COMPARE_LESS, values[LIMIT]),
                                     has_condition ? values[GOES_ON] : NULL)));
    return pynn_make(f, &pynn_type_while, &(pynn_while){condition, body, first.count}, first);
}

/* Replaces `values` by those of the next turn. */
static void run_body(pynn_formula *f, const pynn_network *body, pynn_slot **values)
{
    const pynn_loop_layer *d = f->node->descriptor;
    int32_t count = f->node->input_count - PYNN_LOOP_VALUES;
    pynn_slot **arguments = pynn_formula_alloc(f, (size_t)body->inputs.count + body->outputs.count,
                                               sizeof(pynn_slot *));
    if (arguments == NULL) {
        return;
    }
    pynn_slot **results = arguments + body->inputs.count;
    arguments[PYNN_LOOP_TURNS] = pynn_cast_to(f, values[TURN], PYNN_INT64);
    arguments[PYNN_LOOP_CONDITION] = values[GOES_ON];
    memcpy(arguments + PYNN_LOOP_VALUES, values + VALUES, count * sizeof(pynn_slot *));
    if (failed(f) ||
        !pynn_formula_note(f, pynn_network_inline(body, f->network, arguments, results,
                                                  &f->match->rewriter->scratch, f->error)) ||
        !pynn_formula_note(f, pynn_network_validate_shapes(f->network, f->error))) {
        return;
    }
    values[TURN] = plus(f, values[TURN], 1);
    if (input_of(f, PYNN_LOOP_CONDITION) != NULL) {
        values[GOES_ON] = as_scalar(f, results[0]);
    }
    memcpy(values + VALUES, results + 1, d->carried * sizeof(pynn_slot *));
    for (size_t i = 0; i < (size_t)d->collected; i++) {
        pynn_slot **stack = &values[VALUES + count + 2 * i];
        pynn_slot *result = results[1 + d->carried + i];
        stack[0] = pynn_join(f, 0, FROM(stack[0], pynn_lay_along(f, result, 0, 1)));
        stack[1] = pynn_make_shape(f, result);
    }
}

static pynn_slot *loop(pynn_formula *f)
{
    static const int32_t zeros[PYNN_MAX_RANK] = {0};
    const pynn_loop_layer *d = f->node->descriptor;
    const pynn_network *body = pynn_network_subgraph(f->network, (size_t)d->body_subgraph);
    int32_t given = f->node->input_count - PYNN_LOOP_VALUES;
    int32_t count = VALUES + given + 2 * d->collected;
    pynn_slot **first = pynn_formula_alloc(f, 2 * (size_t)count, sizeof(pynn_slot *));
    if (first == NULL || f->root->settled || body == f->network ||
        f->network->root->region.bytes > f->match->rewriter->largest_graph ||
        !pynn_formula_note(f, f->node->type->check(f->node, f->error))) {
        return NULL;
    }
    f->root->settled = true;
    pynn_slot *limit = input_of(f, PYNN_LOOP_TURNS);
    pynn_slot *condition = input_of(f, PYNN_LOOP_CONDITION);
    first[TURN] = pynn_make_integer(f, 0);
    first[LIMIT] = limit == NULL
                       ? pynn_make_integer(f, INT32_MAX)
                       : pynn_cast_to(f, at_most(f, as_scalar(f, limit), INT32_MAX), PYNN_INT32);
    first[GOES_ON] = condition != NULL
                         ? as_scalar(f, condition)
                         : pynn_make_constant(f, (pynn_tensor){PYNN_BOOL, .data = &(bool){true}});
    for (int32_t i = 0; i < given; i++) {
        first[VALUES + i] = input_of(f, PYNN_LOOP_VALUES + i);
    }
    for (int32_t i = 0; i < d->collected; i++) {
        pynn_tensor empty = *f->node->outputs[d->carried + i];
        empty.shape = (pynn_shape){1};
        empty.data = (void *)zeros;
        first[VALUES + given + 2 * i] = pynn_make_constant(f, empty);
        first[VALUES + given + 2 * i + 1] = pynn_make_ints(f, (pynn_ints){0});
    }
    pynn_slot **values = memcpy(first + count, first, count * sizeof(pynn_slot *));
    int32_t number = pynn_enter_subgraph(f, values, count, VALUES);
    run_body(f, body, values);
    pynn_leave_subgraph(f, (pynn_sources){values, count});
    /* Without a turn, a collected result has its rank but no elements. */
    for (int32_t i = VALUES + given + 1; i < count && !failed(f); i += 2) {
        int32_t rank = dim_of(values[i], 0);
        first[i] =
            pynn_make_ints(f, (pynn_ints){(int32_t)pynn_clamp(rank, 0, PYNN_MAX_RANK), zeros});
    }
    pynn_slot *last = pynn_make_while(f, (pynn_sources){first, count}, number, true);
    for (int32_t i = 0; i < d->carried; i++) {
        f->results[i] = sibling(f, last, VALUES + i);
    }
    for (int32_t i = 0; i < d->collected; i++) {
        int32_t at = VALUES + given + 2 * i;
        pynn_slot *shape =
            pynn_join(f, 0, FROM(pynn_lay_along(f, last, 0, 1), sibling(f, last, at + 1)));
        f->results[d->carried + i] =
            pynn_make(f, &pynn_type_reshape, NULL, FROM(sibling(f, last, at), shape));
    }
    return f->results[0];
}

static pynn_status lower_loop(const pynn_match *match, pynn_error *error)
{
    return match->root->node.type == &pynn_type_loop ? pynn_apply_lowering(match, loop, error)
                                                     : PYNN_OK;
}

const pynn_rule pynn_loops_to_while[] = {{.apply = lower_loop, .any_rank = true}, {0}};
