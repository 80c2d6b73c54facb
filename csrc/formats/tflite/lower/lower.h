/* The parts of lowering. passes.c says in which order they run. */
#ifndef PYNN_FORMATS_TFLITE_LOWER_LOWER_H
#define PYNN_FORMATS_TFLITE_LOWER_LOWER_H

#include "formats/tflite/lower/formula.h"
#include "formats/tflite/write/builtin.h"

/* The lowering of a type and of its special cases. Each file has a table, ended by an empty row. */
typedef struct {
    const pynn_layer_type *type;
    pynn_lowering *lower;
    bool any_rank; /* it copes with inputs of unknown rank */
} pynn_lowering_row;

extern const pynn_lowering_row pynn_attention_lowerings[];
extern const pynn_lowering_row pynn_recurrent_lowerings[];
extern const pynn_lowering_row pynn_sampling_lowerings[];
extern const pynn_lowering_row pynn_elementwise_lowerings[];
extern const pynn_lowering_row pynn_indexing_lowerings[];
extern const pynn_lowering_row pynn_movement_lowerings[];
extern const pynn_lowering_row pynn_normalization_lowerings[];
extern const pynn_lowering_row pynn_product_lowerings[];
extern const pynn_lowering_row pynn_shape_lowerings[];
extern const pynn_lowering_row pynn_weight_lowerings[];
extern const pynn_lowering_row pynn_window_lowerings[];

/* elementwise.c: takes the clamp from a layer whose operator has no fused activation. */
pynn_lowering pynn_lower_clamp;
pynn_slot *pynn_make_clamp(pynn_formula *f, pynn_slot *x, pynn_clamp_kind kind);

/* elementwise.c: a clamp to [0, 1] of a linear activation. */
pynn_lowering pynn_lower_hard_sigmoid;

/* elementwise.c: what the integers of a DynamicQuantize of `x` stand for. */
pynn_slot *pynn_round_dynamically(pynn_formula *f, pynn_slot *x);

/* loops.c */
extern const pynn_rule pynn_loops_to_while[];

/* The first output of a While, which runs `body` as long as value 0 is below value 1 and, with
 * `has_condition`, value 2 is true. */
pynn_slot *pynn_make_while(pynn_formula *f, pynn_sources first, int32_t body, bool has_condition);

/* movement.c: takes one element in turn from each of `groups` runs along an axis of known size. */
pynn_slot *pynn_interleave(pynn_formula *f, pynn_slot *x, int32_t axis, int32_t groups);

/* ports.c: a Transpose that moves only axes of size 1 is a Reshape, which copies nothing. */
pynn_lowering pynn_lower_idle_transpose;

/* products.c: a product with constant weights is a FullyConnected, which can take a bias. */
pynn_lowering pynn_lower_weighted_product;

/* products.c: a Cast to float32 of a product's int32 sums, which no operator gives. */
pynn_lowering pynn_lower_real_sums;

/* types.c: converts around a layer whose operator does not take its types. */
pynn_lowering pynn_lower_types;

/* weights.c: folds constants, unless that would expand them. */
extern const pynn_rule pynn_fold_small_constants[];

/* weights.c: a Gather or GatherNd that dequantizes. */
pynn_lowering pynn_lower_lookup;

/* ports.c */
pynn_status pynn_tflite_turn_ports(pynn_network *network, pynn_region *region, pynn_error *error);

/* For each input, a known shape with which the model can be prepared, if one is found. Otherwise
 * the unknown sizes are 1. NULL on failure. */
pynn_shape *pynn_tflite_example_shapes(const pynn_network *network, pynn_region *region,
                                       pynn_error *error);

/* variables.c: gives the resource variables their first values, which LiteRT does not. */
pynn_status pynn_tflite_initialize_variables(pynn_network *network, pynn_region *region,
                                             pynn_error *error);

#endif
