/* Rules, and the driver that applies them to a network until none applies. */
#ifndef PYNN_REWRITE_REWRITER_H
#define PYNN_REWRITE_REWRITER_H

#include "rewrite/pattern.h"

/* A rule is tried on each layer that can run, once the layer is inferred and checked. `apply` edits
 * the graph through edits.h, or leaves it as it is. It removes no layer: the driver does that when
 * nothing uses one. No rule changes an integer result. */
typedef struct {
    const pynn_pattern *pattern; /* NULL for a rule that goes by traits: it is shown every layer */
    pynn_dtypes dtypes;          /* of the results of all the matched layers; 0 for any */
    pynn_condition *when;        /* NULL for always */
    pynn_status (*apply)(const pynn_match *match, pynn_error *error);
    bool any_rank;  /* it is also shown layers with inputs of unknown rank, which are unchecked */
    bool constants; /* and Constant layers */
} pynn_rule;

/* Groups of rules, ended by NULL. A group is an array ended by an empty rule. */
typedef const pynn_rule *const *pynn_rule_set;

struct pynn_rewriter {
    const pynn_network *entry; /* the subgraph that the caller runs or saves */
    pynn_budget *budget;       /* charged for the constants, old and new */

    /* What rules may still spend on new constants, in bytes touched. It bounds the time and memory
     * of rewriting by the size of the file. */
    size_t allowance;
    size_t constant_bytes; /* behind the constants that the network came with */
    size_t largest_graph;  /* in bytes of its region; beyond it no more subgraphs are copied */
    pynn_region scratch;   /* rewound after each rule */

    /* For writers: a layer that fails its check is left as it is, and is no error. */
    bool lenient;

    int32_t depth;            /* how many calls of pynn_rewrite are in progress */
    struct pynn_sweep *sweep; /* the driver's own */
};

/* Readies a rewriter for a network and its subgraphs. Release it even after a failure. */
pynn_status pynn_rewriter_start(pynn_rewriter *rewriter, const pynn_network *entry,
                                pynn_budget *budget, pynn_error *error);
void pynn_rewriter_release(pynn_rewriter *rewriter);

/* Rewrites one subgraph, which must infer its shapes, in time linear in its size. Layers are taken
 * in running order and rules in the order given. A rule's new layers are taken next. Afterwards
 * every layer is inferred, and every one is needed. */
pynn_status pynn_rewrite(pynn_rewriter *rewriter, pynn_network *network, pynn_rule_set rules,
                         pynn_error *error);

/* Takes `bytes` from the allowance, if it has them. */
bool pynn_afford(pynn_rewriter *rewriter, size_t bytes);

/* For edits.c: notes that a layer may have lost its last user. */
void pynn_rewriter_suspect(pynn_rewriter *rewriter, pynn_layer *layer);

/* The rules that are being applied. */
pynn_rule_set pynn_rewriter_rules(const pynn_rewriter *rewriter);

/* The place in this sweep's table for layers with this hash. It holds NULL, or any layer. */
pynn_layer **pynn_rewriter_memo(pynn_rewriter *rewriter, uint64_t hash);

#endif
