/* The mappers that builtins.c assigns to operators. Each adds the layers of one operator, whose
 * required operands are present and whose tensors all have types that pynn can hold. */
#ifndef PYNN_FORMATS_TFLITE_MAPPERS_H
#define PYNN_FORMATS_TFLITE_MAPPERS_H

#include "formats/tflite/operator.h"

/* map_bucketize.c */
pynn_tflite_mapper pynn_tflite_map_bucketize;

/* map_control.c */
pynn_tflite_mapper pynn_tflite_map_if;
pynn_tflite_mapper pynn_tflite_map_while;
pynn_tflite_mapper pynn_tflite_map_case;
pynn_tflite_mapper pynn_tflite_map_call_once;
pynn_tflite_mapper pynn_tflite_map_composite;

/* map_custom.c */
pynn_tflite_mapper pynn_tflite_map_detection;
pynn_tflite_mapper pynn_tflite_map_transpose_bias;
pynn_tflite_mapper pynn_tflite_map_indexed_pooling;
pynn_tflite_mapper pynn_tflite_map_spectrogram;
pynn_tflite_mapper pynn_tflite_map_mfcc;
pynn_tflite_mapper pynn_tflite_map_hadamard;
pynn_tflite_mapper pynn_tflite_map_attention;
pynn_tflite_mapper pynn_tflite_map_numeric_verify;

/* map_math.c */
pynn_tflite_mapper pynn_tflite_map_plain;
pynn_tflite_mapper pynn_tflite_map_activation;
pynn_tflite_mapper pynn_tflite_map_relu_to_1;
pynn_tflite_mapper pynn_tflite_map_unary;
pynn_tflite_mapper pynn_tflite_map_binary;
pynn_tflite_mapper pynn_tflite_map_comparison;
pynn_tflite_mapper pynn_tflite_map_logical;
pynn_tflite_mapper pynn_tflite_map_select;
pynn_tflite_mapper pynn_tflite_map_fake_quant;
pynn_tflite_mapper pynn_tflite_map_softmax;
pynn_tflite_mapper pynn_tflite_map_reduce;
pynn_tflite_mapper pynn_tflite_map_arg_min_max;
pynn_tflite_mapper pynn_tflite_map_cumulative_sum;
pynn_tflite_mapper pynn_tflite_map_top_k;
pynn_tflite_mapper pynn_tflite_map_segment_reduce;
pynn_tflite_mapper pynn_tflite_map_rfft2d;
pynn_tflite_mapper pynn_tflite_map_suppression;

/* map_movement.c */
pynn_tflite_mapper pynn_tflite_map_reshape;
pynn_tflite_mapper pynn_tflite_map_squeeze;
pynn_tflite_mapper pynn_tflite_map_expand_dims;
pynn_tflite_mapper pynn_tflite_map_transpose;
pynn_tflite_mapper pynn_tflite_map_concatenation;
pynn_tflite_mapper pynn_tflite_map_pack;
pynn_tflite_mapper pynn_tflite_map_unpack;
pynn_tflite_mapper pynn_tflite_map_split;
pynn_tflite_mapper pynn_tflite_map_split_v;
pynn_tflite_mapper pynn_tflite_map_pad;
pynn_tflite_mapper pynn_tflite_map_slice;
pynn_tflite_mapper pynn_tflite_map_strided_slice;
pynn_tflite_mapper pynn_tflite_map_update_slice;
pynn_tflite_mapper pynn_tflite_map_tile;
pynn_tflite_mapper pynn_tflite_map_broadcast_to;
pynn_tflite_mapper pynn_tflite_map_reverse;
pynn_tflite_mapper pynn_tflite_map_reverse_sequence;
pynn_tflite_mapper pynn_tflite_map_depth_blocks;
pynn_tflite_mapper pynn_tflite_map_batch_blocks;
pynn_tflite_mapper pynn_tflite_map_gather;
pynn_tflite_mapper pynn_tflite_map_embedding_lookup;
pynn_tflite_mapper pynn_tflite_map_scatter_nd;
pynn_tflite_mapper pynn_tflite_map_sparse_to_dense;
pynn_tflite_mapper pynn_tflite_map_fill;
pynn_tflite_mapper pynn_tflite_map_one_hot;
pynn_tflite_mapper pynn_tflite_map_densify;

/* map_random.c */
pynn_tflite_mapper pynn_tflite_map_random;
pynn_tflite_mapper pynn_tflite_map_multinomial;

/* map_recurrent.c */
pynn_tflite_mapper pynn_tflite_map_svdf;
pynn_tflite_mapper pynn_tflite_map_rnn;
pynn_tflite_mapper pynn_tflite_map_lstm;
pynn_tflite_mapper pynn_tflite_map_bidirectional_lstm;

/* map_spatial.c */
pynn_tflite_mapper pynn_tflite_map_convolution;
pynn_tflite_mapper pynn_tflite_map_convolution3d;
pynn_tflite_mapper pynn_tflite_map_transpose_convolution;
pynn_tflite_mapper pynn_tflite_map_fully_connected;
pynn_tflite_mapper pynn_tflite_map_batch_matmul;
pynn_tflite_mapper pynn_tflite_map_pooling;
pynn_tflite_mapper pynn_tflite_map_resize;
pynn_tflite_mapper pynn_tflite_map_l2_normalization;
pynn_tflite_mapper pynn_tflite_map_local_response;

/* map_stablehlo.c */
pynn_tflite_mapper pynn_tflite_map_gather_slices;
pynn_tflite_mapper pynn_tflite_map_scatter_slices;
pynn_tflite_mapper pynn_tflite_map_dilate;
pynn_tflite_mapper pynn_tflite_map_interior_pad;
pynn_tflite_mapper pynn_tflite_map_padded_window;
pynn_tflite_mapper pynn_tflite_map_reduce_window;
pynn_tflite_mapper pynn_tflite_map_and;

/* variables.c */
pynn_tflite_mapper pynn_tflite_map_var_handle;
pynn_tflite_mapper pynn_tflite_map_read_variable;
pynn_tflite_mapper pynn_tflite_map_assign_variable;

/* Refuses a number that is not that of a subgraph which an operator may call. */
pynn_status pynn_tflite_check_callee(const pynn_tflite_operator *op, int32_t number);

/* Adds the layers that run one of these subgraphs, which have been read. */
pynn_status pynn_tflite_emit_case(pynn_tflite_operator *op, pynn_ints branches);

/* Whether the operator has an option that pynn does not compute. If so, fills `cause`. */
bool pynn_tflite_refuse_options(const pynn_tflite_operator *op, pynn_tflite_cause *cause);

/* Why an operator of this name cannot run and what to do, or "" if nothing more is known. */
const char *pynn_tflite_explain_missing(const char *name);

#endif
