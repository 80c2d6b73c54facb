/* The order of lowering. The compiler's own rules simplify the graph and put its channels last.
 * Then each layer that the format lacks is replaced by its formula. */
#include "formats/tflite/lower/lower.h"
#include "formats/tflite/write.h"
#include "layers/matrix/weighted_sum.h"
#include "rewrite/axes.h"
#include "rewrite/declarations.h"

/* ---- The rules ---- */

static const pynn_lowering_row *const tables[] = {
    pynn_attention_lowerings,     pynn_recurrent_lowerings, pynn_sampling_lowerings,
    pynn_elementwise_lowerings,   pynn_indexing_lowerings,  pynn_movement_lowerings,
    pynn_normalization_lowerings, pynn_product_lowerings,   pynn_shape_lowerings,
    pynn_weight_lowerings,        pynn_window_lowerings,
};

static pynn_slot *lower_by_type(pynn_formula *f)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(tables); i++) {
        for (const pynn_lowering_row *row = tables[i]; row->type != NULL; row++) {
            if (pynn_node_is(f->node, row->type)) {
                return row->any_rank || pynn_node_ranks_known(f->node) ? row->lower(f) : NULL;
            }
        }
    }
    return NULL;
}

static pynn_status apply_by_type(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, lower_by_type, error);
}

static pynn_status apply_clamp(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_clamp, error);
}

static pynn_status apply_types(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_types, error);
}

static pynn_status apply_product(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_weighted_product, error);
}

static pynn_status apply_real_sums(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_real_sums, error);
}

static pynn_status apply_hard_sigmoid(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_hard_sigmoid, error);
}

static pynn_status apply_idle_transpose(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, pynn_lower_idle_transpose, error);
}

/* The compiler turns only the layers for which that pays. */
static bool must_be_turned(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (!pynn_is_channels_first(node)) {
        return false;
    }
    int32_t rank = node->inputs[0]->shape.rank;
    return rank > 3 && node->output_count == 1 && node->outputs[0]->shape.rank == rank &&
           node->outputs[0]->quantization.count <= 1 && pynn_can_renumber_axes(node, rank);
}

static pynn_status turn(const pynn_match *match, pynn_error *error)
{
    return pynn_channels_last[0].apply(match, error);
}

/* What no operator computes may still be a constant, however large. */
static bool has_no_operator(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (!pynn_can_fold(node, false)) {
        return false;
    }
    int32_t code = pynn_tflite_code_of(node);
    pynn_tflite_cause cause;
    return code == PYNN_UNKNOWN || pynn_tflite_refuse_settings(node, code, &cause) ||
           !pynn_tflite_takes_types(node, code, &cause);
}

/* LiteRT's depthwise kernel for int16 has no int32 bias, which rounds differently. */
static bool suits_depthwise(const pynn_match *match)
{
    const pynn_tensor *const *inputs = match->root->node.inputs;
    return pynn_make_depthwise[0].when(match) &&
           (inputs[PYNN_DATA]->dtype != PYNN_INT16 || inputs[PYNN_BIAS] == NULL ||
            inputs[PYNN_BIAS]->dtype != PYNN_INT32);
}

static pynn_status make_depthwise(const pynn_match *match, pynn_error *error)
{
    return pynn_make_depthwise[0].apply(match, error);
}

/* It comes first, before a Transpose can part a product from its Cast. */
static const pynn_rule begin[] = {
    {PYNN_PATTERN(PYNN_OP(cast, PYNN_ANYTHING)), .apply = apply_real_sums},
    {0},
};

static const pynn_rule arrange[] = {
    {PYNN_PATTERN(PYNN_OP(batch_matmul, PYNN_ANYTHING)), .apply = apply_product},
    {PYNN_PATTERN(PYNN_ACTIVATION(BOUNDED_RELU, PYNN_ACTIVATION(LINEAR, PYNN_ANYTHING))),
     PYNN_FLOATS, .apply = apply_hard_sigmoid},
    {.when = must_be_turned, .apply = turn},
    {.when = suits_depthwise, .apply = make_depthwise},
    {0},
};

static const pynn_rule express[] = {
    {.apply = apply_by_type, .any_rank = true},
    {.apply = apply_clamp},
    {.when = has_no_operator, .apply = pynn_fold},
    {.apply = apply_types, .any_rank = true},
    {0},
};

/* It comes last, since a Transpose may yet cancel another. */
static const pynn_rule finish[] = {
    {PYNN_PATTERN(PYNN_OP(transpose, PYNN_ANYTHING)), .apply = apply_idle_transpose},
    {0},
};

#define RULES(...) ((const pynn_rule *const[]){pynn_fold_small_constants, __VA_ARGS__, NULL})
#define SINKING pynn_merge_transposes, pynn_merge_duplicates, pynn_sink_transposes

static const pynn_rule_set passes[] = {
    RULES(pynn_assume_ranks, pynn_canonical_forms, pynn_simplify_shapes, pynn_merge_transposes,
          pynn_merge_duplicates, pynn_loops_to_while, pynn_specialize_calls, begin),
    RULES(pynn_fuse_gelu, arrange),
    RULES(SINKING, pynn_channels_last, pynn_sink_past_reshapes),
    RULES(pynn_fuse_affine, pynn_fuse_clamp),
    RULES(pynn_canonical_forms, arrange, express),
    RULES(pynn_simplify_shapes, pynn_specialize_calls),
    RULES(SINKING),
    RULES(pynn_fuse_affine, pynn_fuse_clamp),
    RULES(pynn_canonical_forms, pynn_merge_duplicates, arrange, express),
    RULES(finish, pynn_merge_duplicates),
};

/* ---- Running them ---- */

static bool is_entry_point(const pynn_network *network, int32_t number)
{
    bool found = number == 0;
    for (size_t i = 0; !found && i < network->signature_count; i++) {
        found = network->signatures[i].subgraph == number;
    }
    return found;
}

/* A layer that pynn cannot run is left for the encoder to list. What follows it may lack its types,
 * so its being invalid is then no error. */
static pynn_status check_layers(pynn_network *network, bool *any_missing, pynn_region *region,
                                pynn_error *error)
{
    pynn_layers order;
    PYNN_TRY(pynn_network_order(network, region, &order, error));
    for (int32_t i = 0; i < order.count; i++) {
        const pynn_node *node = &order.layers[i]->node;
        bool checked = node->type->run != NULL || node->type == &pynn_type_output;
        pynn_status status = checked ? pynn_node_check(node, error) : PYNN_OK;
        *any_missing = *any_missing || status == PYNN_ERROR_UNSUPPORTED;
        PYNN_TRY(*any_missing ? PYNN_OK : status);
    }
    return PYNN_OK;
}

static pynn_status prepare(pynn_network *network, const pynn_tflite_options *options,
                           pynn_region *region, pynn_error *error)
{
    pynn_ints reached;
    PYNN_TRY(pynn_tflite_list_subgraphs(network, region, &reached, error));
    if (network->outputs.count == 0 && network->variable_count == 0) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "the network has no outputs");
    }
    for (int32_t i = 0; i < reached.count; i++) {
        pynn_network *subgraph = network->subgraphs[reached.values[i]];
        pynn_network_prune(subgraph, PYNN_SIDE_EFFECTS);
        if (subgraph->method == PYNN_VALIDATE_ONLY) {
            PYNN_TRY(pynn_network_validate_shapes(subgraph, error));
            subgraph->method = PYNN_INFER_AND_VALIDATE;
        }
        pynn_keep_only_ranks(subgraph, !is_entry_point(network, reached.values[i]));
    }
    PYNN_TRY(pynn_set_input_shapes(network, options->input_shapes, options->input_shape_count, true,
                                   error));
    for (int32_t i = reached.count - 1; i >= 0; i--) {
        PYNN_TRY(pynn_network_validate_shapes(network->subgraphs[reached.values[i]], error));
    }
    bool any_missing = false;
    for (int32_t i = reached.count - 1; i >= 0; i--) {
        pynn_network *subgraph = network->subgraphs[reached.values[i]];
        PYNN_TRY(check_layers(subgraph, &any_missing, region, error));
        pynn_pin_types(subgraph);
        if (options->channels_last && is_entry_point(network, reached.values[i])) {
            PYNN_TRY(pynn_tflite_turn_ports(subgraph, region, error));
        }
    }
    return PYNN_OK;
}

/* Callers come first. The first pass copies subgraphs as it meets their calls, and rewrites the
 * copies itself. Those that a formula adds are taken in the next pass. */
static pynn_status run_pass(pynn_rewriter *rewriter, pynn_network *network, size_t pass,
                            pynn_region *region, pynn_error *error)
{
    for (int32_t stage = 0; stage < 2; stage++) {
        pynn_ints reached;
        PYNN_TRY(pynn_tflite_list_subgraphs(network, region, &reached, error));
        for (int32_t i = 0; i < reached.count; i++) {
            pynn_network *subgraph = network->subgraphs[reached.values[i]];
            bool entry = is_entry_point(network, reached.values[i]);
            rewriter->entry = entry ? subgraph : network;
            if (entry == (stage == 0) && !(pass == 0 && subgraph->specialized)) {
                PYNN_TRY(pynn_rewrite(rewriter, subgraph, passes[pass], error));
            }
        }
    }
    return PYNN_OK;
}

static pynn_status run_all(pynn_network *network, const pynn_tflite_options *options,
                           pynn_rewriter *rewriter, pynn_region *region, pynn_error *error)
{
    PYNN_TRY(pynn_rewriter_start(rewriter, network, NULL, error));
    rewriter->lenient = true;
    PYNN_TRY(prepare(network, options, region, error));
    for (size_t pass = 0; pass < PYNN_COUNT_OF(passes); pass++) {
        PYNN_TRY(run_pass(rewriter, network, pass, region, error));
    }
    return pynn_tflite_initialize_variables(network, region, error);
}

pynn_status pynn_tflite_lower(const pynn_network *network, const pynn_tflite_options *options,
                              pynn_network **lowered, pynn_error *error)
{
    static const pynn_tflite_options defaults = {0};
    PYNN_TRY(pynn_network_copy(network, lowered, error));
    pynn_rewriter rewriter;
    pynn_status status = run_all(*lowered, options != NULL ? options : &defaults, &rewriter,
                                 &(*lowered)->region, error);
    pynn_rewriter_release(&rewriter);
    if (status != PYNN_OK) {
        pynn_network_destroy(*lowered);
        *lowered = NULL;
    }
    return status;
}
