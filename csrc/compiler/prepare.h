/* Preparing: all of compiling that holds for every input shape. */
#ifndef PYNN_COMPILER_PREPARE_H
#define PYNN_COMPILER_PREPARE_H

#include "compiler/carry.h"
#include "compiler/program.h"
#include "graph/constants.h"
#include "operators/operator.h"
#include "operators/weight_cache.h"

typedef struct {
    bool reachable; /* from the entry point; otherwise the rest is empty */
    bool called;    /* by a layer, and so with any shapes */
    pynn_program program;
    pynn_packed_uses *packed; /* by node */
} pynn_unit;

typedef struct {
    pynn_network *network; /* a private copy, as the passes left it */
    pynn_unit *units;      /* one per subgraph */
    int32_t entry;
    pynn_carried carried;
    const pynn_backend *backend; /* NULL for the reference kernels alone */
    int32_t threads;
    pynn_convolution_method method;
    bool quantize_activations;
    pynn_budget budget;
    pynn_constants constants;
    pynn_weight_cache weights;
    size_t planning_allowance; /* in bytes, for the tables and packed weights of one plan */
    pynn_region region;
} pynn_prepared;

/* `prepared` starts zeroed, may not move, and must be released even after a failure. */
pynn_status pynn_prepare(const pynn_network *network, const pynn_options *options,
                         pynn_prepared *prepared, pynn_error *error);
void pynn_prepared_release(pynn_prepared *prepared);

/* The steps of pynn_prepare. The first settles the options and makes the copy that they describe;
 * the second checks it, and refuses it with everything that is missing. */
pynn_status pynn_apply_options(const pynn_network *network, const pynn_options *options,
                               pynn_prepared *prepared, pynn_error *error);
pynn_status pynn_check_reachable(pynn_prepared *prepared, pynn_error *error);

/* Makes `units` anew for the subgraphs that there are now. `*order` lists the `*count`
 * reachable ones, callers before those that they are first to call. */
pynn_status pynn_find_reachable(pynn_prepared *prepared, int32_t **order, int32_t *count,
                                pynn_error *error);

/* Rewrites the reachable subgraphs, and empties the others. */
pynn_status pynn_run_passes(pynn_prepared *prepared, const pynn_options *options,
                            pynn_error *error);

/* The last: pays for the constants that the passes have left, and readies the weight cache. */
pynn_status pynn_adopt_constants(pynn_prepared *prepared, const pynn_network *original,
                                 pynn_error *error);

#endif
