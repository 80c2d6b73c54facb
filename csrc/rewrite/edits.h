/* The edits that rules are made of. */
#ifndef PYNN_REWRITE_EDITS_H
#define PYNN_REWRITE_EDITS_H

#include "graph/symbolic.h"
#include "layers/common/clamp.h"
#include "layers/common/image.h"
#include "rewrite/rewriter.h"

/* Replaces all that matched by one layer of one output, fed by `sources`, of which any may be NULL.
 * Nothing changes if that layer would refuse its inputs, or would give another shape. */
pynn_status pynn_fuse(const pynn_match *match, const pynn_layer_type *type, const void *descriptor,
                      pynn_slot *const *sources, int32_t count, pynn_error *error);

/* ---- Building ---- */

/* The layer that pynn_fuse would add, inferred but not used yet. `*result` is NULL if it refuses
 * its inputs. */
pynn_status pynn_attempt(const pynn_match *match, const pynn_layer_type *type,
                         const void *descriptor, pynn_slot *const *sources, int32_t count,
                         pynn_slot **result, pynn_error *error);

/* A constant like `info`, whose data the caller is to fill. */
pynn_status pynn_new_constant(pynn_rewriter *rewriter, pynn_network *network, const char *name,
                              const pynn_tensor *info, pynn_slot **slot, pynn_error *error);

/* A constant vector in the network of the match. */
pynn_status pynn_new_integers(const pynn_match *match, pynn_ints values, pynn_dtype dtype,
                              pynn_slot **slot, pynn_error *error);

/* Lets a constant that a rule has read in full leave memory, if it has a copy on disk. */
void pynn_done_reading(const pynn_slot *slot);

/* A new layer on `sources`, named after the first. Its one output has the type and quantization of
 * `encoding`, and is not inferred yet: pynn_slot_info does that. */
pynn_status pynn_combine(pynn_slot *const *sources, int32_t count, const pynn_layer_type *type,
                         const void *descriptor, const pynn_tensor *encoding, pynn_slot **result,
                         pynn_error *error);

/* The same on one source. */
pynn_status pynn_append(pynn_slot *source, const pynn_layer_type *type, const void *descriptor,
                        const pynn_tensor *encoding, pynn_slot **result, pynn_error *error);

/* `source` with its axes in this order: a new constant for a constant, else a Transpose. A source
 * of lower rank first gains leading axes. `*result` is NULL if neither can be had. */
pynn_status pynn_transposed(pynn_rewriter *rewriter, pynn_slot *source, pynn_ints order,
                            pynn_slot **result, pynn_error *error);

/* ---- Rewiring ---- */

/* Feeds an input from another source, or from none. */
pynn_status pynn_reconnect(pynn_rewriter *rewriter, pynn_layer *layer, int32_t input,
                           pynn_slot *source, pynn_error *error);

/* A new slot takes the place of `old`, and its name. */
void pynn_replace(pynn_slot *old, pynn_slot *fresh);

/* A slot that was there already feeds what `old` fed, but for the network's outputs: they keep a
 * tensor of their own, for the sake of its name. */
pynn_status pynn_bypass(pynn_slot *old, pynn_slot *existing, pynn_error *error);

/* Puts a new layer of one input between `slot` and all that it fed. Its output is like `slot`,
 * which is declared anew as `info`. */
pynn_status pynn_interpose(pynn_slot *slot, const pynn_tensor *info, const pynn_layer_type *type,
                           const void *descriptor, pynn_error *error);

/* For a slot whose axes a rule has reordered: what it fed gets them in this order. */
pynn_status pynn_transpose_result(pynn_slot *slot, pynn_ints order, pynn_error *error);

/* Makes a layer one of another type with the same inputs and outputs, or gives it a copy of another
 * descriptor. */
pynn_status pynn_restate(pynn_layer *layer, const pynn_layer_type *type, const void *descriptor,
                         pynn_error *error);

/* Notes, for profiles, that `layer` does the work of one that is about to go. */
void pynn_credit(pynn_layer *layer, pynn_layer *absorbed);
void pynn_credit_match(pynn_layer *layer, const pynn_match *match);

/* ---- Looking ---- */

/* Where a layer's descriptor says how it clamps its result, or NULL if it cannot. */
static inline pynn_clamp_kind *pynn_clamp_of(const pynn_node *node)
{
    return pynn_member_of(node->descriptor, pynn_traits_of(node).clamp);
}

static inline bool pynn_is_channels_first(const pynn_node *node)
{
    const pynn_layout *layout = pynn_member_of(node->descriptor, pynn_traits_of(node).layout);
    return layout != NULL && *layout == PYNN_NCHW;
}

/* The checked layer whose one output feeds an input of `layer` and nothing else, or NULL. */
pynn_layer *pynn_sole_producer(const pynn_layer *layer, int32_t input);

/* Whether an order of axes leaves each in its place. */
bool pynn_is_identity(pynn_ints order);

/* Whether a layer only reorders axes, and if so the source of each. The rest of `order` is 0. */
bool pynn_order_of(const pynn_layer *layer, int32_t order[PYNN_MAX_RANK]);

#endif
