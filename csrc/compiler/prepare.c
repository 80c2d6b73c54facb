/* Runs the passes, and flattens what they leave. */
#include "compiler/prepare.h"

#include "base/integers.h"
#include "compiler/passes.h"

/* Converting int8 weights to float32 touches 5 times their size, and may happen twice over. */
enum { ALLOWANCE_PER_BYTE = 16, LEAST_ALLOWANCE = 16 << 20 };

/* Planning reads such weights again, and Winograd makes them 4 times larger still. */
enum { PLANNING_PER_BYTE = 32, LEAST_PLANNING = 64 << 20 };

static pynn_pass *const fast_passes[] = {
    pynn_convert_to_nhwc, pynn_make_depthwise, pynn_widen_to_float32, pynn_fold_constants,
    pynn_sink_transposes, pynn_fuse_affine,    pynn_fuse_clamp,       pynn_fuse_padding,
};

/* A pass may change a layer's first input, which must not change the type of its outputs. */
static void pin_types(pynn_network *network)
{
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        for (int32_t i = 0; i < layer->node.output_count; i++) {
            layer->outputs[i].declared.dtype = layer->outputs[i].tensor.dtype;
            layer->outputs[i].declared.quantization = layer->outputs[i].tensor.quantization;
        }
    }
}

static pynn_status visit(pynn_layer *layer, pynn_pass *pass, pynn_pass_state *state,
                         pynn_error *error)
{
    if (layer->network == NULL || layer->node.type->run == NULL) {
        return PYNN_OK;
    }
    if (!layer->inferred || pass == pynn_fold_constants) {
        PYNN_TRY(pynn_layer_validate_shapes(layer, PYNN_INFER_AND_VALIDATE, error));
        PYNN_TRY(pynn_node_check(&layer->node, error));
    }
    pynn_status status = pynn_node_ranks_known(&layer->node) ? pass(layer, state, error) : PYNN_OK;
    pynn_region_rewind(&state->scratch);
    return status;
}

static pynn_status apply(pynn_network *network, pynn_pass *pass, pynn_pass_state *state,
                         pynn_error *error)
{
    pynn_region region = {0};
    pynn_layers order = {0};
    pynn_status status = pynn_network_order(network, &region, &order, error);
    for (int32_t i = 0; status == PYNN_OK && i < order.count; i++) {
        status = visit(order.layers[i], pass, state, error);
    }
    pynn_region_release(&region);
    pynn_network_prune(network, PYNN_SIDE_EFFECTS);
    return status;
}

static pynn_status prepare_unit(pynn_prepared *prepared, pynn_network *network, pynn_unit *unit,
                                pynn_pass_state *state, pynn_error *error)
{
    PYNN_TRY(apply(network, pynn_fold_constants, state, error));
    if (prepared->quantize_activations) {
        PYNN_TRY(apply(network, pynn_quantize_activations, state, error));
    }
    for (size_t i = 0; prepared->backend != NULL && i < PYNN_COUNT_OF(fast_passes); i++) {
        PYNN_TRY(apply(network, fast_passes[i], state, error));
    }
    PYNN_TRY(pynn_network_validate_shapes(network, error));
    PYNN_TRY(pynn_program_build(network, &prepared->region, &unit->program, error));
    unit->packed =
        pynn_region_alloc(&prepared->region, unit->program.node_count, sizeof(void *), error);
    PYNN_TRY_POINTER(unit->packed, error);
    return PYNN_OK;
}

static pynn_status optimize(pynn_prepared *prepared, pynn_pass_state *state, pynn_error *error)
{
    pynn_constants constants;
    PYNN_TRY(pynn_list_constants(prepared->network, &state->scratch, &constants, error));
    PYNN_TRY(pynn_budget_charge(state->budget, pynn_constants_held(constants), error));
    size_t bytes = constants.bytes;
    state->allowance = ALLOWANCE_PER_BYTE * bytes + LEAST_ALLOWANCE;
    prepared->planning_allowance = PLANNING_PER_BYTE * bytes + LEAST_PLANNING;
    for (size_t i = 0; i < prepared->network->subgraph_count; i++) {
        if (prepared->units[i].reachable) {
            pynn_network *network = prepared->network->subgraphs[i];
            PYNN_TRY(prepare_unit(prepared, network, &prepared->units[i], state, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_prepare(const pynn_network *network, const pynn_options *options,
                         pynn_prepared *prepared, pynn_error *error)
{
    PYNN_TRY(pynn_apply_options(network, options, prepared, error));
    size_t count = prepared->network->subgraph_count;
    prepared->units = pynn_region_alloc(&prepared->region, count, sizeof(pynn_unit), error);
    PYNN_TRY_POINTER(prepared->units, error);
    PYNN_TRY(pynn_check_reachable(prepared, error));
    for (size_t i = 0; i < count; i++) {
        pin_types(prepared->network->subgraphs[i]);
    }
    pynn_network *entry = prepared->network->subgraphs[prepared->entry];
    PYNN_TRY(options->float_outputs ? pynn_add_float_outputs(entry, error) : PYNN_OK);
    PYNN_TRY(options->float_inputs ? pynn_add_float_inputs(entry, error) : PYNN_OK);

    /* Passes make and drop constants. The model pays only for those that remain. */
    pynn_budget passing = {prepared->budget.limit};
    pynn_pass_state state = {
        .budget = &passing, .scratch.budget = &passing, .method = prepared->method};
    pynn_status status = optimize(prepared, &state, error);
    pynn_region_release(&state.scratch);
    return status == PYNN_OK ? pynn_adopt_constants(prepared, network, error) : status;
}

void pynn_prepared_release(pynn_prepared *prepared)
{
    pynn_weight_cache_clear(&prepared->weights);
    pynn_network_destroy(prepared->network);
    pynn_region_release(&prepared->region);
}
