#include "formats/armnn/simplify.h"

#include "base/integers.h"
#include "formats/armnn/express.h"
#include "rewrite/rules.h"

enum { FOLDING_ALLOWANCE = 16384 }; /* the growth allowed to a layer that the format has */

/* ---- Which layers are folded ---- */

/* The bytes by which a layer's outputs exceed its constant inputs, widened fourfold as by
 * dequantizing. */
static size_t growth(const pynn_node *node)
{
    size_t taken = 0;
    size_t given = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data != NULL) {
            taken = pynn_size_add(taken, pynn_size_multiply(pynn_tensor_bytes(node->inputs[i]), 4));
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        given = pynn_size_add(given, pynn_tensor_bytes(node->outputs[i]));
    }
    return given > taken ? given - taken : 0;
}

bool pynn_armnn_is_vast_constant(const pynn_node *node)
{
    return pynn_can_fold(node, true) && growth(node) > (size_t)PYNN_ARMNN_MOST_MEBIBYTES << 20;
}

/* One that the format has stays if it gives an output, or a much larger constant than it takes. */
static bool is_worth_folding(const pynn_layer *layer, bool for_20_08)
{
    const pynn_node *node = &layer->node;
    if (!pynn_can_fold(node, true) || pynn_armnn_may_not_run(pynn_armnn_tag_of(node->type))) {
        return false;
    }
    if (pynn_armnn_rule_for(node, for_20_08) == NULL) {
        return !pynn_armnn_is_vast_constant(node);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (pynn_slot_is_output(&layer->outputs[i])) {
            return false;
        }
    }
    return growth(node) <= FOLDING_ALLOWANCE;
}

static bool folds_for_20_08(const pynn_match *match)
{
    return is_worth_folding(match->root, true);
}

static bool folds_for_current(const pynn_match *match)
{
    return is_worth_folding(match->root, false);
}

/* ---- The copy ---- */

/* Arm NN runs only known shapes. Where inputs leave nothing open but a batch, it is taken as 1. */
static void fix_batch(pynn_network *network)
{
    for (int32_t i = 0; i < network->inputs.count; i++) {
        const pynn_shape *shape = &network->inputs.layers[i]->outputs->declared.shape;
        if (!pynn_shape_is_known(shape) &&
            (shape->rank < 2 || pynn_shape_product(shape, 1, shape->rank) == PYNN_UNKNOWN)) {
            return;
        }
    }
    for (int32_t i = 0; i < network->inputs.count; i++) {
        pynn_shape *shape = &network->inputs.layers[i]->outputs->declared.shape;
        shape->dims[0] = pynn_shape_is_known(shape) ? shape->dims[0] : 1;
    }
}

static pynn_status keep_loose_ends(pynn_network *network, pynn_error *error)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        bool loose = !pynn_is_source(layer->node.type) && layer->node.output_count > 0;
        for (int32_t i = 0; loose && i < layer->node.output_count; i++) {
            loose = layer->outputs[i].connection_count == 0;
        }
        PYNN_TRY(loose ? pynn_network_add_output(network, "", layer->outputs, error) : PYNN_OK);
    }
    return PYNN_OK;
}

pynn_status pynn_armnn_simplify(pynn_network *network, bool for_20_08, pynn_budget *budget,
                                pynn_error *error)
{
    for (size_t i = 0; i < network->root->subgraph_count; i++) {
        network->root->subgraphs[i]->method = PYNN_INFER_AND_VALIDATE;
    }
    fix_batch(network);
    /* A call takes its types from its subgraph. One that is inconsistent is refused later. */
    for (size_t i = network->root->subgraph_count - 1; i > 0; i--) {
        if (pynn_network_validate_shapes(network->root->subgraphs[i], error) == PYNN_ERROR_MEMORY) {
            return PYNN_ERROR_MEMORY;
        }
    }
    PYNN_TRY(keep_loose_ends(network, error));
    const pynn_rule fold[] = {
        {.when = for_20_08 ? folds_for_20_08 : folds_for_current, .apply = pynn_fold}, {0}};
    const pynn_rule *const rules[] = {fold, pynn_specialize_calls,
                                      for_20_08 ? NULL : pynn_fuse_gelu, NULL};
    pynn_rewriter rewriter;
    pynn_status status = pynn_rewriter_start(&rewriter, network, budget, error);
    rewriter.lenient = true;
    rewriter.allowance = budget->limit;
    status = status == PYNN_OK ? pynn_rewrite(&rewriter, network, rules, error) : status;
    pynn_rewriter_release(&rewriter);
    return status;
}
