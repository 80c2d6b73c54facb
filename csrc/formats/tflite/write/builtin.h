/* Which operator a layer is, and what LiteRT's kernel for that operator takes. */
#ifndef PYNN_FORMATS_TFLITE_WRITE_BUILTIN_H
#define PYNN_FORMATS_TFLITE_WRITE_BUILTIN_H

#include "formats/tflite/operator.h"

/* ---- choose.c ---- */

/* The code of the operator that computes a checked layer's function, or PYNN_UNKNOWN. */
int32_t pynn_tflite_code_of(const pynn_node *node);

/* Whether that operator cannot stand for the layer as it is. If so, fills `cause`. */
bool pynn_tflite_refuse_settings(const pynn_node *node, int32_t code, pynn_tflite_cause *cause);

/* ---- kernels.c ---- */

/* The tensor whose type decides which of an operator's kernels runs. */
const pynn_tensor *pynn_tflite_subject(const pynn_node *node);

/* Whether LiteRT has a kernel for a subject like this. */
bool pynn_tflite_takes(int32_t code, const pynn_tensor *subject);

/* Whether an operator copies or compares stored values, so that its data and its results must have
 * one scale and zero point. */
bool pynn_tflite_keeps_encoding(int32_t code, pynn_dtype dtype);

/* Whether an input holds the layer's data, rather than indices, a condition or a parameter. */
bool pynn_tflite_is_data(const pynn_node *node, int32_t input);

/* Whether an output is data too, rather than indices, sizes or truth values. */
bool pynn_tflite_gives_data(const pynn_node *node, int32_t output);

/* Whether an operator's quantized result has a prescribed scale. If so, fills `wanted`. */
bool pynn_tflite_fixed_encoding(const pynn_node *node, int32_t code, pynn_tensor *wanted);

/* Whether LiteRT takes a layer's weights, or the table of a Gather, as they are. */
bool pynn_tflite_takes_weights(const pynn_node *node, int32_t code);

/* Whether LiteRT takes the types and scales of all of a layer's tensors. If not, fills `cause`. */
bool pynn_tflite_takes_types(const pynn_node *node, int32_t code, pynn_tflite_cause *cause);

/* Whether an int8 layer's weights span just the range of int4, as those that the reader widened. */
bool pynn_tflite_has_4_bit_range(const pynn_node *node);

int32_t pynn_tflite_highest_rank(int32_t code);

/* ---- versions.c ---- */

/* The first version of the operator that has all that the layer uses. */
int32_t pynn_tflite_version(const pynn_node *node, int32_t code);

/* ---- state.c ---- */

typedef enum {
    PYNN_TFLITE_UNUSED,
    PYNN_TFLITE_RESOURCE,        /* read and assigned by operators of their own */
    PYNN_TFLITE_VARIABLE_TENSOR, /* the state of one recurrent operator, changed in place */
    PYNN_TFLITE_IMPLICIT,        /* LiteRT keeps it inside a random operator or CALL_ONCE */
} pynn_tflite_storage;

/* How each of a network's variables is stored; NULL on failure. */
pynn_tflite_storage *pynn_tflite_list_storage(const pynn_network *network, pynn_region *region,
                                              pynn_error *error);

/* The variable that a recurrent layer's input reads and its matching output is assigned to, with
 * nothing else reading that input; or PYNN_UNKNOWN. */
int32_t pynn_tflite_state_variable(const pynn_layer *layer, int32_t input);

/* How many inputs of a recurrent layer, from 1 on, are states; 0 for another layer. The outputs
 * start with their new values. */
int32_t pynn_tflite_state_count(const pynn_node *node);

/* The numbers of the subgraphs that the entry points reach, starting with 0. */
pynn_status pynn_tflite_list_subgraphs(const pynn_network *network, pynn_region *region,
                                       pynn_ints *reached, pynn_error *error);

#endif
