/* The pieces that most shape rules and checks are made of. Each failure names the layer, the slot,
 * what was expected and what was found. Those that take an input number pass an absent input. */
#ifndef PYNN_LAYERS_COMMON_EXPECT_H
#define PYNN_LAYERS_COMMON_EXPECT_H

#include "graph/layer_type.h"

/* The inputs of a layer that has just one, and of a variadic one that may have none. */
extern const pynn_input pynn_one_input[];
extern const pynn_input pynn_any_inputs[];

/* For type rules: the type and quantization of `like`, or plain `fallback` if that is NULL. */
void pynn_take_type(pynn_tensor *info, const pynn_tensor *like, pynn_dtype fallback);

/* The type rules of layers whose outputs all have one plain type. */
void pynn_infer_int32(const pynn_node *node, int32_t output, pynn_tensor *info);
void pynn_infer_float32(const pynn_node *node, int32_t output, pynn_tensor *info);

pynn_status pynn_expect_rank(const pynn_node *node, int32_t input, int32_t rank, pynn_error *error);

/* The input could have `shape`; either may be partly unknown. */
pynn_status pynn_expect_shape(const pynn_node *node, int32_t input, pynn_shape shape,
                              pynn_error *error);

/* The input could have `count` elements, in whatever shape. */
pynn_status pynn_expect_elements(const pynn_node *node, int32_t input, int64_t count,
                                 pynn_error *error);

pynn_status pynn_expect_dtype(const pynn_node *node, int32_t input, pynn_dtypes allowed,
                              pynn_error *error);
pynn_status pynn_expect_output_dtype(const pynn_node *node, int32_t output, pynn_dtypes allowed,
                                     pynn_error *error);

/* The check of a layer whose outputs all have the data type of input 0. */
pynn_status pynn_check_same_dtype(const pynn_node *node, pynn_error *error);

/* For a layer that computes with them: every scale of a tensor is positive and finite. */
pynn_status pynn_expect_scales(const pynn_node *node, const pynn_tensor *tensor, pynn_error *error);

/* Turns an axis that may count from the end into one of [0, rank). */
pynn_status pynn_resolve_axis(const pynn_node *node, int64_t axis, int32_t rank, int32_t *resolved,
                              pynn_error *error);

/* Narrows a size that was computed in 64 bits, refusing a negative or excessive one. */
pynn_status pynn_narrow_size(const pynn_node *node, int64_t size, int32_t *narrow,
                             pynn_error *error);

#endif
