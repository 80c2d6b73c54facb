/* The passes, which rewrite a checked network, and the edits that they share. No pass changes an
 * integer result. */
#ifndef PYNN_COMPILER_PASSES_H
#define PYNN_COMPILER_PASSES_H

#include "graph/network.h"
#include "layers/list.h"

/* What the passes over one model may still spend on new constants, in bytes touched. It bounds
 * the time and memory of loading by the size of the file. */
typedef struct {
    pynn_budget *budget;
    size_t allowance;
    pynn_region scratch; /* rewound after each layer */
    pynn_convolution_method method;
} pynn_pass_state;

/* A pass is shown each layer in running order, if its ranks are known and so it has been checked,
 * with the tensors of its inputs and outputs up to date. Layers left unused are removed after. */
typedef pynn_status pynn_pass(pynn_layer *layer, pynn_pass_state *state, pynn_error *error);

pynn_pass pynn_fold_constants;
pynn_pass pynn_widen_to_float32;
pynn_pass pynn_convert_to_nhwc;
pynn_pass pynn_make_depthwise;
pynn_pass pynn_sink_transposes;
pynn_pass pynn_fuse_affine;
pynn_pass pynn_fuse_clamp;
pynn_pass pynn_fuse_padding;
pynn_pass pynn_quantize_activations;

/* Makes quantized inputs, or outputs, float32. */
pynn_status pynn_add_float_inputs(pynn_network *network, pynn_error *error);
pynn_status pynn_add_float_outputs(pynn_network *network, pynn_error *error);

/* Roughly the bytes that running a node with known shapes touches. */
size_t pynn_fold_cost(const pynn_node *node);

/* Whether the node is of one of these types, a list ended by NULL. */
bool pynn_node_among(const pynn_node *node, const pynn_layer_type *const *types);

/* The member of a layer's descriptor that has this name, or NULL. */
void *pynn_named_member(pynn_layer *layer, const char *name);

/* Takes `bytes` from the allowance, if it has them. */
bool pynn_afford(pynn_pass_state *state, size_t bytes);

/* A constant like `info`, whose data the caller is to fill. */
pynn_status pynn_new_constant(pynn_network *network, const char *name, const pynn_tensor *info,
                              pynn_pass_state *state, pynn_slot **slot, pynn_error *error);

/* A new layer of one input and one output on `source`. Its output has the type and quantization
 * of `encoding`. */
pynn_status pynn_append(pynn_slot *source, const pynn_layer_type *type, const void *descriptor,
                        const pynn_tensor *encoding, pynn_slot **result, pynn_error *error);

/* The same, but the layer's result takes the place of `slot` for all that it fed, and `slot` is
 * declared anew as `info`. */
pynn_status pynn_interpose(pynn_slot *slot, const pynn_tensor *info, const pynn_layer_type *type,
                           const void *descriptor, pynn_error *error);

/* The layer whose one output feeds an input of `layer` and nothing else, or NULL. */
pynn_layer *pynn_sole_producer(const pynn_layer *layer, int32_t input);

/* Removes `follower`, whose work `producer` now does. Each has one output. */
void pynn_absorb(pynn_layer *producer, pynn_layer *follower);

/* `source` with its axes in this order: a new constant for a constant, else a Transpose. A source
 * of lower rank must be constant, and first gains leading axes. `*result` is NULL if neither can be
 * had. */
pynn_status pynn_transposed(pynn_slot *source, pynn_ints order, pynn_pass_state *state,
                            pynn_slot **result, pynn_error *error);

#endif
