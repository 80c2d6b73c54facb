/* The order of the passes. A pass applies some groups of rules until none of them applies. */
#include "compiler/passes.h"

#include "base/integers.h"
#include "compiler/prepare.h"
#include "rewrite/declarations.h"

/* Planning reads weights that the passes widened, and Winograd makes them 4 times larger still. */
enum { PLANNING_PER_BYTE = 32, LEAST_PLANNING = 64 << 20 };

typedef enum { REFERENCE, FAST, FAST_WITH_ANY_METHOD, QUANTIZING_ACTIVATIONS } occasion;

typedef struct {
    const char *name;
    occasion when;
    pynn_rule_set rules;
} pass;

#define RULES(...) ((const pynn_rule *const[]){__VA_ARGS__, NULL})

static const pass passes[] = {
    {"fold_constants", REFERENCE, RULES(pynn_fold_constants)},
    {"simplify", FAST,
     RULES(pynn_keep_weights_narrow, pynn_fold_constants, pynn_assume_ranks, pynn_canonical_forms,
           pynn_simplify_shapes, pynn_merge_transposes, pynn_merge_duplicates,
           pynn_specialize_calls)},
    {"quantize_activations", QUANTIZING_ACTIVATIONS, RULES(pynn_quantize_activations)},
    {"fuse_formulas", FAST,
     RULES(pynn_fold_constants, pynn_canonical_forms, pynn_simplify_shapes, pynn_merge_transposes,
           pynn_merge_duplicates, pynn_fuse_gelu, pynn_fuse_softmax, pynn_fuse_hard_swish,
           pynn_scatter_to_slice, pynn_fuse_normalization, pynn_simplify_normalization,
           pynn_fuse_rotary_embedding, pynn_fuse_attention, pynn_simplify_attention)},
    {"channels_last", FAST, RULES(pynn_fuse_padding, pynn_channels_last)},
    {"make_depthwise", FAST_WITH_ANY_METHOD, RULES(pynn_make_depthwise)},
    {"widen", FAST, RULES(pynn_fold_constants, pynn_widen_to_float32)},
    {"sink_transposes", FAST,
     RULES(pynn_merge_transposes, pynn_merge_duplicates, pynn_channels_last, pynn_sink_transposes,
           pynn_sink_past_reshapes)},
    {"fuse_neighbours", FAST,
     RULES(pynn_fuse_normalization, pynn_simplify_normalization, pynn_fuse_affine, pynn_fuse_clamp,
           pynn_fuse_padding)},
    {"sink_views", FAST,
     RULES(pynn_fold_constants, pynn_simplify_shapes, pynn_merge_duplicates, pynn_sink_views,
           pynn_fuse_affine, pynn_fuse_clamp)},
};

static bool applies(const pass *p, const pynn_prepared *prepared)
{
    switch (p->when) {
    case REFERENCE:
        return prepared->backend == NULL;
    case FAST:
        return prepared->backend != NULL;
    case FAST_WITH_ANY_METHOD:
        return prepared->backend != NULL && prepared->method == PYNN_METHOD_AUTO;
    default:
        return prepared->quantize_activations;
    }
}

/* ---- What is declared ---- */

/* The inputs, and then the outputs. */
static pynn_slot *port_of(const pynn_network *entry, int32_t number)
{
    return number < entry->inputs.count
               ? entry->inputs.layers[number]->outputs
               : entry->outputs.layers[number - entry->inputs.count]->inputs->source;
}

/* The model still describes its ports as the network did, and its outputs with all that has been
 * learnt besides. */
static void restore_ports(const pynn_network *entry, const pynn_shape *shapes)
{
    for (int32_t i = 0; i < entry->inputs.count + entry->outputs.count; i++) {
        pynn_slot *slot = port_of(entry, i);
        pynn_shape shape = shapes[i];
        if (i < entry->inputs.count || (!pynn_is_source(slot->layer->node.type) &&
                                        pynn_shape_merge(&shape, &slot->tensor.shape, &shape))) {
            slot->declared.shape = shape;
            pynn_layer_outdate(slot->layer);
        }
    }
}

/* ---- Running them ---- */

/* The first pass specializes subgraphs as it meets their calls, and so changes which are reached.
 */
static pynn_status run_pass(const pass *p, bool first, pynn_prepared *prepared,
                            pynn_rewriter *rewriter, pynn_error *error)
{
    pynn_network *entry = prepared->network->subgraphs[prepared->entry];
    PYNN_TRY(pynn_rewrite(rewriter, entry, p->rules, error));
    int32_t *order;
    int32_t count;
    PYNN_TRY(first ? pynn_find_reachable(prepared, &order, &count, error) : PYNN_OK);
    for (size_t i = 0; i < prepared->network->subgraph_count; i++) {
        pynn_network *network = prepared->network->subgraphs[i];
        if (prepared->units[i].reachable && network != entry && !(first && network->specialized)) {
            PYNN_TRY(pynn_rewrite(rewriter, network, p->rules, error));
        }
    }
    return PYNN_OK;
}

static pynn_status run_all(pynn_prepared *prepared, const pynn_options *options,
                           pynn_rewriter *rewriter, pynn_error *error)
{
    const pynn_network *entry = rewriter->entry;
    int32_t ports = entry->inputs.count + entry->outputs.count;
    pynn_shape *shapes = pynn_region_alloc(&rewriter->scratch, ports, sizeof *shapes, error);
    PYNN_TRY_POINTER(shapes, error);
    for (int32_t i = 0; i < ports; i++) {
        const pynn_tensor *info;
        PYNN_TRY(pynn_slot_info(port_of(entry, i), &info, error));
        shapes[i] = info->shape;
    }
    for (size_t i = 0; prepared->backend != NULL && i < prepared->network->subgraph_count; i++) {
        pynn_keep_only_ranks(prepared->network->subgraphs[i], prepared->units[i].called);
    }
    bool first = true;
    for (size_t i = 0; i < PYNN_COUNT_OF(passes); i++) {
        if (applies(&passes[i], prepared)) {
            PYNN_TRY(run_pass(&passes[i], first, prepared, rewriter, error));
            PYNN_TRY(options->on_pass != NULL
                         ? options->on_pass(options->pass_user, passes[i].name, entry, error)
                         : PYNN_OK);
            first = false;
        }
    }
    restore_ports(entry, shapes);
    return PYNN_OK;
}

pynn_status pynn_run_passes(pynn_prepared *prepared, const pynn_options *options, pynn_error *error)
{
    /* Passes make and drop constants. The model pays only for those that remain. */
    pynn_budget passing = {prepared->budget.limit};
    pynn_rewriter rewriter;
    pynn_status status = pynn_rewriter_start(
        &rewriter, prepared->network->subgraphs[prepared->entry], &passing, error);
    prepared->planning_allowance = PLANNING_PER_BYTE * rewriter.constant_bytes + LEAST_PLANNING;
    status = status == PYNN_OK ? run_all(prepared, options, &rewriter, error) : status;
    pynn_rewriter_release(&rewriter);
    for (size_t i = 0; status == PYNN_OK && i < prepared->network->subgraph_count; i++) {
        pynn_network *network = prepared->network->subgraphs[i];
        while (!prepared->units[i].reachable && network->last_layer != NULL) {
            pynn_layer_remove(network->last_layer);
        }
    }
    return status;
}
