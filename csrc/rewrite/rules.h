/* The groups of rules, each in the file of its name under rules/. compiler/passes.c says which run
 * together, and in what order. */
#ifndef PYNN_REWRITE_RULES_H
#define PYNN_REWRITE_RULES_H

#include "rewrite/edits.h"

/* Simplifying */
extern const pynn_rule pynn_fold_constants[];
extern const pynn_rule pynn_canonical_forms[];
extern const pynn_rule pynn_simplify_shapes[];
extern const pynn_rule pynn_merge_duplicates[];
extern const pynn_rule pynn_assume_ranks[];
extern const pynn_rule pynn_specialize_calls[];

/* Finding layers that a graph spells out */
extern const pynn_rule pynn_fuse_gelu[];
extern const pynn_rule pynn_fuse_softmax[];
extern const pynn_rule pynn_fuse_hard_swish[];
extern const pynn_rule pynn_scatter_to_slice[];
extern const pynn_rule pynn_fuse_normalization[];
extern const pynn_rule pynn_fuse_rotary_embedding[];
extern const pynn_rule pynn_fuse_attention[];

/* Layouts */
extern const pynn_rule pynn_channels_last[];
extern const pynn_rule pynn_make_depthwise[];
extern const pynn_rule pynn_merge_transposes[];
extern const pynn_rule pynn_sink_transposes[];
extern const pynn_rule pynn_sink_past_reshapes[];
extern const pynn_rule pynn_sink_views[];

/* Giving a layer the work of its neighbours */
extern const pynn_rule pynn_fuse_affine[];
extern const pynn_rule pynn_fuse_clamp[];
extern const pynn_rule pynn_fuse_padding[];
extern const pynn_rule pynn_simplify_normalization[];
extern const pynn_rule pynn_simplify_attention[];

/* Replaces a layer by its results, if they follow from constants and known shapes, and the
 * allowance lasts. For rules with their own idea of what is worth folding. */
pynn_status pynn_fold(const pynn_match *match, pynn_error *error);

/* Roughly the bytes that running a node with known shapes touches. */
size_t pynn_fold_cost(const pynn_node *node);

#endif
