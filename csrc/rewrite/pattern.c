/* The matcher backtracks over the choices that a pattern leaves. It recurses on the size of the
 * pattern, never on that of the graph. */
#include "rewrite/pattern.h"

#include "layers/common/clamp.h"
#include "tensor/elements.h"

#include <math.h>

/* A list of what must still match. */
typedef struct goal {
    const pynn_pattern *pattern;
    pynn_slot *slot;
    bool shared;
    const struct goal *next;
} goal;

typedef struct {
    pynn_match *match;
    pynn_dtypes dtypes;
    pynn_condition *when;
} matcher;

static bool solve(const matcher *m, const goal *g);

static bool has_layer(const pynn_match *match, const pynn_layer *layer)
{
    for (int32_t i = 0; i < match->layer_count; i++) {
        if (match->layers[i] == layer) {
            return true;
        }
    }
    return false;
}

static bool feeds_only_the_match(const pynn_match *match, const pynn_layer *layer)
{
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        for (const pynn_connection *c = layer->outputs[i].first_connection; c; c = c->next) {
            if (!has_layer(match, c->layer)) {
                return false;
            }
        }
    }
    return true;
}

static bool accept(const matcher *m)
{
    const pynn_match *match = m->match;
    for (int32_t i = 0; i < match->layer_count; i++) {
        if (match->layers[i] != match->root && !match->shared[i] &&
            !feeds_only_the_match(match, match->layers[i])) {
            return false;
        }
    }
    return m->when == NULL || m->when(match);
}

/* Exporters write constants such as sqrt(2 / pi) with as few as five digits. */
static bool is_near(const pynn_tensor *scalar, double number)
{
    double tolerance = number == floor(number)          ? 0
                       : scalar->dtype == PYNN_FLOAT16  ? 1e-3
                       : scalar->dtype == PYNN_BFLOAT16 ? 4e-3
                                                        : 2e-5;
    return fabs(pynn_load_real(scalar, 0) - number) <= tolerance * fabs(number);
}

static bool is_leaf_match(const pynn_pattern *pattern, const pynn_tensor *tensor)
{
    if (pattern->kind == PYNN_PATTERN_ANY || tensor->data == NULL) {
        return pattern->kind == PYNN_PATTERN_ANY;
    }
    if (pattern->kind == PYNN_PATTERN_CONSTANT) {
        return true;
    }
    return pynn_elements(tensor) == 1 && tensor->dtype != PYNN_COMPLEX64 &&
           (pattern->kind == PYNN_PATTERN_SCALAR || is_near(tensor, pattern->number));
}

static bool is_layer_match(const matcher *m, const pynn_pattern *pattern, const pynn_slot *slot)
{
    const pynn_node *node = &slot->layer->node;
    if (!pynn_node_is(node, pattern->type) || !pynn_node_ranks_known(node) ||
        slot->layer->refused || (m->dtypes != 0 && !pynn_dtype_in(slot->tensor.dtype, m->dtypes))) {
        return false;
    }
    const int32_t *value = pynn_member_of(node->descriptor, pattern->member);
    if (value != NULL && *value != pattern->value) {
        return false;
    }
    const pynn_clamp_kind *clamp = pynn_member_of(node->descriptor, pynn_traits_of(node).clamp);
    return clamp == NULL || *clamp == PYNN_CLAMP_NONE;
}

static bool solve_inputs(const matcher *m, const goal *g, bool swapped)
{
    const pynn_layer *layer = g->slot->layer;
    const pynn_pattern *end = g->pattern + g->pattern->size;
    goal inputs[PYNN_MAX_PATTERN_INPUTS];
    int32_t i = 0;
    for (const pynn_pattern *part = g->pattern + 1; part < end; part += part->size, i++) {
        int32_t input = swapped && i < 2 ? 1 - i : i;
        if (input >= layer->node.input_count || layer->inputs[input].source == NULL) {
            return false;
        }
        const goal *next = part + part->size < end ? &inputs[i + 1] : g->next;
        inputs[i] = (goal){part, layer->inputs[input].source, g->shared, next};
    }
    return solve(m, i > 0 ? inputs : g->next);
}

static bool solve_layer(const matcher *m, const goal *g)
{
    pynn_match *match = m->match;
    if (match->layer_count == PYNN_MAX_MATCHED || !is_layer_match(m, g->pattern, g->slot)) {
        return false;
    }
    match->layers[match->layer_count] = g->slot->layer;
    match->shared[match->layer_count++] = g->shared;
    if (solve_inputs(m, g, false) ||
        (pynn_traits_of(&g->slot->layer->node).commutative && solve_inputs(m, g, true))) {
        return true;
    }
    match->layer_count--;
    return false;
}

static bool solve_alternatives(const matcher *m, const goal *g)
{
    const pynn_pattern *end = g->pattern + g->pattern->size;
    for (const pynn_pattern *part = g->pattern + 1; part < end; part += part->size) {
        if (solve(m, &(goal){part, g->slot, g->shared, g->next})) {
            return true;
        }
    }
    return false;
}

/* The optional layer's first input lies just after it, under any name or condition that it has. */
static bool solve_without_layer(const matcher *m, const goal *g)
{
    const pynn_pattern *layer = g->pattern + 1;
    while (layer->kind != PYNN_PATTERN_LAYER) {
        layer++;
    }
    return solve(m, &(goal){layer + 1, g->slot, g->shared, g->next});
}

static bool solve_node(const matcher *m, const goal *g)
{
    switch (g->pattern->kind) {
    case PYNN_PATTERN_LAYER:
        return solve_layer(m, g);
    case PYNN_PATTERN_EITHER:
        return solve_alternatives(m, g);
    case PYNN_PATTERN_MAYBE:
        return solve_alternatives(m, g) || solve_without_layer(m, g);
    default:
        return is_leaf_match(g->pattern, &g->slot->tensor) && solve(m, g->next);
    }
}

static bool solve(const matcher *m, const goal *g)
{
    if (g == NULL) {
        return accept(m);
    }
    const pynn_pattern *pattern = g->pattern;
    pynn_slot *unnamed = NULL;
    pynn_slot **kept = pattern->capture > 0 ? &m->match->slots[pattern->capture - 1] : &unnamed;
    pynn_slot *before = *kept;
    if ((before != NULL && before != g->slot) ||
        (pattern->where != NULL && !pattern->where(g->slot))) {
        return false;
    }
    *kept = g->slot;
    bool solved = solve_node(m, &(goal){pattern, g->slot, g->shared || pattern->shared, g->next});
    *kept = solved ? g->slot : before;
    return solved;
}

bool pynn_pattern_matches(const pynn_pattern *pattern, pynn_dtypes dtypes, pynn_condition *when,
                          pynn_match *match)
{
    return match->root->node.output_count > 0 &&
           solve(&(matcher){match, dtypes, when}, &(goal){pattern, match->root->outputs});
}
