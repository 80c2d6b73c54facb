/* Runs the passes, and flattens what they leave. */
#include "compiler/prepare.h"

#include "compiler/passes.h"
#include "rewrite/declarations.h"

static pynn_status flatten(pynn_prepared *prepared, pynn_network *network, pynn_unit *unit,
                           pynn_error *error)
{
    PYNN_TRY(pynn_network_validate_shapes(network, error));
    PYNN_TRY(pynn_program_build(network, &prepared->region, &unit->program, error));
    unit->packed =
        pynn_region_alloc(&prepared->region, unit->program.node_count, sizeof(void *), error);
    PYNN_TRY_POINTER(unit->packed, error);
    return PYNN_OK;
}

pynn_status pynn_prepare(const pynn_network *network, const pynn_options *options,
                         pynn_prepared *prepared, pynn_error *error)
{
    PYNN_TRY(pynn_apply_options(network, options, prepared, error));
    PYNN_TRY(pynn_check_reachable(prepared, error));
    for (size_t i = 0; i < prepared->network->subgraph_count; i++) {
        pynn_pin_types(prepared->network->subgraphs[i]);
    }
    pynn_network *entry = prepared->network->subgraphs[prepared->entry];
    int32_t carried = prepared->carried.count;
    PYNN_TRY(options->float_outputs ? pynn_add_float_outputs(entry, carried, error) : PYNN_OK);
    PYNN_TRY(options->float_inputs ? pynn_add_float_inputs(entry, carried, error) : PYNN_OK);

    PYNN_TRY(pynn_run_passes(prepared, options, error));
    for (size_t i = 0; i < prepared->network->subgraph_count; i++) {
        if (prepared->units[i].reachable) {
            PYNN_TRY(
                flatten(prepared, prepared->network->subgraphs[i], &prepared->units[i], error));
        }
    }
    return pynn_adopt_constants(prepared, network, error);
}

void pynn_prepared_release(pynn_prepared *prepared)
{
    pynn_weight_cache_clear(&prepared->weights);
    pynn_network_destroy(prepared->network);
    pynn_region_release(&prepared->region);
}
