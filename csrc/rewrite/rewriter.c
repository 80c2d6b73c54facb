/* The driver sweeps over the layers in running order. A pattern looks only upstream, where the
 * rules have already been, so one sweep does nearly all. Another finds what became possible when a
 * tensor lost its other users. */
#include "rewrite/rewriter.h"

#include "base/integers.h"
#include "graph/constants.h"
#include "graph/side_effects.h"

/* Converting int8 weights to float32 touches 5 times their size, and may happen twice over. */
enum { ALLOWANCE_PER_BYTE = 16, LEAST_ALLOWANCE = 16 << 20 };

/* A loop inside a branch may be copied several times before its shapes are settled. */
enum { GROWTH_BY_COPYING = 8, LEAST_COPIED = 1 << 20 };

/* A writer's formulas may make the largest graph this many times larger again. Then all rewriting
 * ends, so that a rule which keeps adding layers cannot go on for ever. */
enum { GROWTH_BY_FORMULAS = 8 };

/* These keep the time linear, even for rules that would undo one another. */
enum { MOST_SWEEPS = 4, REWRITES_PER_LAYER = 8, MOST_OUTPUTS_SEARCHED = 16 };

enum { MEMO_PLACES_PER_LAYER = 8, LEAST_MEMO_PLACES = 1024 };

struct pynn_sweep {
    pynn_network *network;
    pynn_rule_set rules;
    pynn_region region;
    pynn_layer **pending; /* a stack of the layers still to visit */
    size_t pending_count;
    size_t pending_room;
    pynn_layer *suspects; /* a stack, linked by `next_suspect` */
    pynn_layer **memo;
    size_t memo_size;
    int64_t rewrites_left;
    bool changed;
};

typedef struct pynn_sweep sweep;

pynn_status pynn_rewriter_start(pynn_rewriter *rewriter, const pynn_network *entry,
                                pynn_budget *budget, pynn_error *error)
{
    *rewriter = (pynn_rewriter){entry, budget, .scratch.budget = budget};
    pynn_constants constants;
    PYNN_TRY(pynn_list_constants(entry, &rewriter->scratch, &constants, error));
    rewriter->constant_bytes = constants.bytes;
    rewriter->allowance = ALLOWANCE_PER_BYTE * constants.bytes + LEAST_ALLOWANCE;
    rewriter->largest_graph = GROWTH_BY_COPYING * entry->root->region.bytes + LEAST_COPIED;
    return pynn_budget_charge(budget, pynn_constants_held(constants), error);
}

void pynn_rewriter_release(pynn_rewriter *rewriter)
{
    pynn_region_release(&rewriter->scratch);
}

bool pynn_afford(pynn_rewriter *rewriter, size_t bytes)
{
    bool affordable = bytes <= rewriter->allowance;
    rewriter->allowance -= affordable ? bytes : 0;
    return affordable;
}

pynn_rule_set pynn_rewriter_rules(const pynn_rewriter *rewriter)
{
    return rewriter->sweep->rules;
}

pynn_layer **pynn_rewriter_memo(pynn_rewriter *rewriter, uint64_t hash)
{
    return &rewriter->sweep->memo[hash % rewriter->sweep->memo_size];
}

/* ---- Dead code ---- */

void pynn_rewriter_suspect(pynn_rewriter *rewriter, pynn_layer *layer)
{
    sweep *s = rewriter->sweep;
    if (s != NULL && layer->next_suspect == NULL) {
        /* The last of the stack links to itself. */
        layer->next_suspect = s->suspects != NULL ? s->suspects : layer;
        s->suspects = layer;
    }
}

static bool is_unused(const pynn_layer *layer)
{
    const pynn_node *node = &layer->node;
    bool unused = node->type != &pynn_type_input && node->type != &pynn_type_output &&
                  !pynn_has_side_effects(node);
    for (int32_t i = 0; unused && i < node->output_count; i++) {
        unused = layer->outputs[i].connection_count == 0;
    }
    return unused;
}

static void remove_unused(pynn_rewriter *rewriter)
{
    sweep *s = rewriter->sweep;
    while (s->suspects != NULL) {
        pynn_layer *layer = s->suspects;
        s->suspects = layer->next_suspect != layer ? layer->next_suspect : NULL;
        layer->next_suspect = NULL;
        /* One with very many outputs is not searched again as each of them loses its user. */
        bool searched = layer->node.output_count <= MOST_OUTPUTS_SEARCHED;
        if (layer->network == NULL || !(layer->retired || (searched && is_unused(layer)))) {
            continue;
        }
        for (int32_t i = 0; i < layer->node.input_count; i++) {
            if (layer->inputs[i].source != NULL) {
                pynn_rewriter_suspect(rewriter, layer->inputs[i].source->layer);
            }
        }
        pynn_layer_remove(layer);
    }
}

/* ---- Sweeping ---- */

static pynn_status push(sweep *s, pynn_layer *layer, pynn_error *error)
{
    if (s->pending_count == s->pending_room) {
        s->pending_room = 2 * s->pending_room + 64;
        pynn_layer **larger =
            pynn_region_reserve(&s->region, s->pending_room, sizeof(pynn_layer *), error);
        PYNN_TRY_POINTER(larger, error);
        for (size_t i = 0; i < s->pending_count; i++) {
            larger[i] = s->pending[i];
        }
        s->pending = larger;
    }
    s->pending[s->pending_count++] = layer;
    return PYNN_OK;
}

/* The layers from `first_id` on take the place of `root` in the network's list, which orders side
 * effects, and are visited before it is visited again. */
static pynn_status take_new_layers(pynn_rewriter *rewriter, pynn_layer *root, int32_t first_id,
                                   pynn_error *error)
{
    sweep *s = rewriter->sweep;
    PYNN_TRY(push(s, root, error));
    for (pynn_layer *follower = root; s->network->last_layer->id >= first_id;) {
        pynn_layer *layer = s->network->last_layer;
        pynn_layer_move_before(layer, follower);
        follower = layer;
        PYNN_TRY(push(s, layer, error));
    }
    return PYNN_OK;
}

static pynn_status try_rule(pynn_rewriter *rewriter, const pynn_rule *rule, pynn_match *match,
                            bool *rewritten, pynn_error *error)
{
    sweep *s = rewriter->sweep;
    pynn_layer *layer = match->root;
    bool matches = rule->pattern != NULL
                       ? pynn_pattern_matches(rule->pattern, rule->dtypes, rule->when, match)
                       : rule->when == NULL || rule->when(match);
    if (!matches) {
        return PYNN_OK;
    }
    int32_t first_id = s->network->id_count;
    pynn_status status = rule->apply(match, error);
    pynn_region_rewind(&rewriter->scratch);
    PYNN_TRY(status);
    if (match->layer_count > 0) {
        *match = (pynn_match){rewriter, layer};
    }
    /* The layers that replace a call or spell out a formula bring their own share. */
    s->rewrites_left +=
        layer->retired ? (int64_t)REWRITES_PER_LAYER * (s->network->id_count - first_id) : 0;
    layer->retired = layer->retired || is_unused(layer);
    *rewritten = layer->retired || !layer->inferred;
    if (*rewritten) {
        s->changed = true;
        s->rewrites_left--;
        pynn_rewriter_suspect(rewriter, layer);
        PYNN_TRY(take_new_layers(rewriter, layer, first_id, error));
    }
    /* What a rule built before it gave up is the end of the list still. */
    for (pynn_layer *last = s->network->last_layer; last->id >= first_id; last = last->previous) {
        pynn_rewriter_suspect(rewriter, last);
    }
    remove_unused(rewriter);
    return PYNN_OK;
}

static pynn_status visit(pynn_rewriter *rewriter, pynn_layer *layer, pynn_error *error)
{
    sweep *s = rewriter->sweep;
    pynn_rewriter_suspect(rewriter, layer);
    remove_unused(rewriter);
    if (layer->network == NULL) {
        return PYNN_OK;
    }
    pynn_status status = pynn_layer_refresh(layer, error);
    layer->refused = status != PYNN_OK;
    if (layer->refused) {
        return rewriter->lenient && layer->inferred && status != PYNN_ERROR_MEMORY ? PYNN_OK
                                                                                   : status;
    }
    if (layer->node.type->run == NULL && layer->node.type != &pynn_type_constant) {
        return PYNN_OK;
    }
    bool ranked = pynn_node_ranks_known(&layer->node);
    pynn_match match = {rewriter, layer};
    bool outgrown = s->network->root->region.bytes / GROWTH_BY_FORMULAS > rewriter->largest_graph;
    bool done = outgrown || s->rewrites_left <= 0;
    for (pynn_rule_set group = s->rules; !done && *group != NULL; group++) {
        for (const pynn_rule *rule = *group; !done && rule->apply != NULL; rule++) {
            if (layer->node.type == &pynn_type_constant ? rule->constants
                                                        : ranked || rule->any_rank) {
                PYNN_TRY(try_rule(rewriter, rule, &match, &done, error));
            }
        }
    }
    return PYNN_OK;
}

static pynn_status run_sweep(pynn_rewriter *rewriter, pynn_error *error)
{
    sweep *s = rewriter->sweep;
    pynn_layers order;
    PYNN_TRY(pynn_network_order(s->network, &s->region, &order, error));
    s->rewrites_left = (int64_t)REWRITES_PER_LAYER * order.count;
    s->memo_size = (size_t)order.count * MEMO_PLACES_PER_LAYER + LEAST_MEMO_PLACES;
    s->memo = pynn_region_alloc(&s->region, s->memo_size, sizeof(pynn_layer *), error);
    PYNN_TRY_POINTER(s->memo, error);
    for (int32_t i = 0; i < order.count; i++) {
        PYNN_TRY(visit(rewriter, order.layers[i], error));
        while (s->pending_count > 0) {
            PYNN_TRY(visit(rewriter, s->pending[--s->pending_count], error));
        }
    }
    pynn_network_prune(s->network, PYNN_SIDE_EFFECTS);
    return PYNN_OK;
}

pynn_status pynn_rewrite(pynn_rewriter *rewriter, pynn_network *network, pynn_rule_set rules,
                         pynn_error *error)
{
    /* A rule may rewrite a subgraph, and keeps its own scratch memory meanwhile. */
    sweep *outer = rewriter->sweep;
    pynn_region outer_scratch = rewriter->scratch;
    rewriter->scratch = (pynn_region){.budget = rewriter->budget};
    pynn_status status = PYNN_OK;
    bool changed = true;
    rewriter->depth++;
    for (int32_t i = 0; status == PYNN_OK && changed && i < MOST_SWEEPS; i++) {
        sweep s = {network, rules};
        rewriter->sweep = &s;
        status = run_sweep(rewriter, error);
        changed = s.changed;
        pynn_region_release(&s.region);
    }
    pynn_region_release(&rewriter->scratch);
    rewriter->scratch = outer_scratch;
    rewriter->sweep = outer;
    rewriter->depth--;
    return status == PYNN_OK && changed ? pynn_network_validate_shapes(network, error) : status;
}
