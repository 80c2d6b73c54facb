/* The reader's table of operators, read backward. A layer may be an operator only if each of its
 * fields is stored in an option or an operand, is accounted for here, or is zero. So a field that
 * is added to a layer is refused until the writer knows it. */
#include "formats/tflite/option_table.h"
#include "formats/tflite/write/builtin.h"
#include "layers/conversion/quantize.h"
#include "layers/detection/detection.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/select.h"
#include "layers/elementwise/unary.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/scatter.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/pad.h"
#include "layers/movement/split.h"
#include "layers/normalization/normalization.h"
#include "layers/random/random.h"
#include "layers/recurrent/lstm.h"
#include "layers/recurrent/rnn.h"
#include "layers/reduction/reduce.h"
#include "layers/reduction/segment_reduce.h"
#include "layers/reduction/softmax.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"
#include "tensor/elements.h"

#include <string.h>

static const pynn_layer_type *family_of(const pynn_layer_type *type)
{
    return type->family != NULL ? type->family : type;
}

/* Whether the first field tells apart the operators of one type, as their rows' `variant`. */
static bool has_variants(const pynn_layer_type *type)
{
    type = family_of(type);
    return type == &pynn_type_activation || type == &pynn_type_elementwise_unary ||
           type == &pynn_type_elementwise_binary || type == &pynn_type_comparison ||
           type == &pynn_type_logical_binary || type == &pynn_type_reduce ||
           type == &pynn_type_arg_min_max || type == &pynn_type_segment_reduce ||
           type == &pynn_type_pooling2d || type == &pynn_type_random;
}

static int32_t variant_in(const pynn_layer_type *type, const void *descriptor)
{
    return *(const int32_t *)((const char *)descriptor + family_of(type)->fields[0].offset);
}

/* The first operator from `code` on that the reader turns into such a layer. */
static int32_t find_operator(const pynn_node *node, int32_t code)
{
    for (; code <= BUILTIN_STABLEHLO_CASE; code++) {
        const pynn_tflite_mapping *row = pynn_tflite_builtin(code);
        if (row->type == NULL) {
            continue;
        }
        if (!has_variants(node->type)) {
            if (row->type == node->type || row->type == node->type->family) {
                return code;
            }
        } else if (family_of(row->type) == family_of(node->type) &&
                   variant_in(node->type, node->descriptor) ==
                       (row->type->family != NULL ? variant_in(row->type, row->type->defaults)
                                                  : row->variant)) {
            return code;
        }
    }
    return PYNN_UNKNOWN;
}

/* ---- The types whose operator depends on more. Each gives PYNN_UNKNOWN for a form that has
 * none. ---- */

static int32_t only_if(bool holds, const pynn_node *node)
{
    return holds ? find_operator(node, 0) : PYNN_UNKNOWN;
}

static int32_t activation(const pynn_node *node)
{
    const pynn_activation *d = node->descriptor;
    pynn_bounds bounds;
    if (pynn_activation_bounds(d, &bounds) && d->function == PYNN_ACTIVATION_BOUNDED_RELU) {
        return bounds.low == 0 && bounds.high == 6    ? BUILTIN_RELU6
               : bounds.low == 0 && bounds.high == 1  ? BUILTIN_RELU_0_TO_1
               : bounds.low == -1 && bounds.high == 1 ? BUILTIN_RELU_N1_TO_1
                                                      : PYNN_UNKNOWN;
    }
    return d->function == PYNN_ACTIVATION_GELU_TANH
               ? BUILTIN_GELU
               : only_if(d->function != PYNN_ACTIVATION_ELU || d->a == 1, node);
}

static int32_t unary(const pynn_node *node)
{
    int32_t code = find_operator(node, 0);
    return code == BUILTIN_ABS && node->inputs[0]->dtype == PYNN_COMPLEX64 ? BUILTIN_COMPLEX_ABS
                                                                           : code;
}

static int32_t squeeze(const pynn_node *node)
{
    return only_if(node->inputs[PYNN_TFLITE_PARAMETER] == NULL, node);
}

static int32_t selection(const pynn_node *node)
{
    return ((const pynn_select *)node->descriptor)->by_row ? BUILTIN_SELECT : BUILTIN_SELECT_V2;
}

static int32_t fake_quantization(const pynn_node *node)
{
    return only_if(((const pynn_fake_quantization *)node->descriptor)->dequantize, node);
}

/* BITCAST has no quantized form, and RESHAPE ignores scales. */
static int32_t bitcast(const pynn_node *node)
{
    return node->inputs[0]->dtype == node->outputs[0]->dtype ? BUILTIN_RESHAPE : BUILTIN_BITCAST;
}

static int32_t softmax(const pynn_node *node)
{
    const pynn_softmax *d = node->descriptor;
    bool last = d->axis == -1 || d->axis == node->inputs[0]->shape.rank - 1;
    return only_if(last && (node->type != &pynn_type_log_softmax || d->beta == 1), node);
}

static int32_t reduction(const pynn_node *node)
{
    const pynn_reduce *d = node->descriptor;
    const pynn_tensor *axes = node->inputs[PYNN_TFLITE_PARAMETER];
    return only_if(d->listed_only || (axes != NULL ? pynn_elements(axes) : d->axes.count) > 0,
                   node);
}

static int32_t segments(const pynn_node *node)
{
    const pynn_segment_reduce *d = node->descriptor;
    if (d->count >= 0 || node->inputs[PYNN_SEGMENT_COUNT] != NULL) {
        return find_operator(node, BUILTIN_SEGMENT_SUM + 1);
    }
    return only_if(d->function == PYNN_SEGMENT_SUM, node);
}

static int32_t fully_connected(const pynn_node *node)
{
    return only_if(((const pynn_fully_connected *)node->descriptor)->transpose_weights, node);
}

static int32_t batch_matmul(const pynn_node *node)
{
    const pynn_batch_matmul *d = node->descriptor;
    return only_if(d->layout_x == PYNN_NCHW && d->layout_y == PYNN_NCHW &&
                       node->inputs[PYNN_BIAS] == NULL,
                   node);
}

static int32_t transpose_convolution(const pynn_node *node)
{
    const pynn_transpose_convolution *d = node->descriptor;
    bool dilates = d->dilation[0] != 1 || d->dilation[1] != 1;
    bool sized =
        d->output_shape.count > 0 || node->inputs[PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE] != NULL;
    return only_if(sized && (!dilates || node->type == &pynn_type_transpose_convolution3d), node);
}

static int32_t pooling(const pynn_node *node)
{
    const pynn_pooling *d = node->descriptor;
    return only_if(d->stride[0] > 0 && d->stride[1] > 0, node);
}

static int32_t resize(const pynn_node *node)
{
    const pynn_resize *d = node->descriptor;
    if (d->method == PYNN_RESIZE_NEAREST) {
        return BUILTIN_RESIZE_NEAREST_NEIGHBOR;
    }
    return only_if(!d->align_corners || !d->half_pixel_centers, node);
}

static int32_t l2_normalization(const pynn_node *node)
{
    const pynn_l2_normalization *d = node->descriptor;
    return only_if((float)pynn_l2_least_sum(d) == 1e-12F, node);
}

static int32_t split(const pynn_node *node)
{
    const pynn_split *d = node->descriptor;
    return d->sizes.count > 0 || node->inputs[PYNN_SPLIT_SIZES] != NULL ? BUILTIN_SPLIT_V
                                                                        : BUILTIN_SPLIT;
}

static int32_t pad(const pynn_node *node)
{
    const pynn_pad *d = node->descriptor;
    for (int32_t i = 0; node->inputs[PYNN_PAD_PADDING] == NULL && i < d->padding.count; i++) {
        if (d->padding.values[i] < 0) {
            return PYNN_UNKNOWN;
        }
    }
    if (d->mode != PYNN_PAD_CONSTANT) {
        bool mirrors = d->mode == PYNN_PAD_REFLECT || d->mode == PYNN_PAD_SYMMETRIC;
        return mirrors ? BUILTIN_MIRROR_PAD : PYNN_UNKNOWN;
    }
    const pynn_tensor *value = node->inputs[PYNN_PAD_VALUE];
    if (value != NULL && value->data == NULL) {
        return BUILTIN_PADV2;
    }
    int64_t element = 0;
    pynn_tensor filler = *node->outputs[0];
    filler.data = &element;
    pynn_pad_element(node, &element);
    return pynn_load_real(&filler, 0) == 0 ? BUILTIN_PAD : BUILTIN_PADV2;
}

/* Only EMBEDDING_LOOKUP dequantizes. */
static int32_t gather(const pynn_node *node)
{
    const pynn_gather *d = node->descriptor;
    if (node->inputs[PYNN_GATHER_DATA]->dtype == node->outputs[0]->dtype) {
        return BUILTIN_GATHER;
    }
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    return only_if(d->axis == 0 && d->batch_dims == 0 && indices->shape.rank == 1 &&
                       indices->dtype == PYNN_INT32,
                   node);
}

static int32_t scatter_nd(const pynn_node *node)
{
    const pynn_scatter_nd *d = node->descriptor;
    return only_if(d->function == PYNN_SCATTER_ADD && node->inputs[PYNN_SCATTER_DATA] == NULL &&
                       (d->stored_values || !pynn_is_quantized(node->outputs[0])),
                   node);
}

static int32_t suppression(const pynn_node *node)
{
    (void)node;
    return BUILTIN_NON_MAX_SUPPRESSION_V5;
}

static int32_t random_numbers(const pynn_node *node)
{
    return only_if(((const pynn_random *)node->descriptor)->scale == 1, node);
}

static int32_t lstm(const pynn_node *node)
{
    return node->inputs[PYNN_LSTM_AUXILIARY_INPUT] != NULL ? PYNN_UNKNOWN
           : node->inputs[0]->shape.rank == 2              ? BUILTIN_LSTM
                                                           : BUILTIN_UNIDIRECTIONAL_SEQUENCE_LSTM;
}

static int32_t rnn(const pynn_node *node)
{
    return node->inputs[PYNN_RNN_AUXILIARY_INPUT] != NULL || node->inputs[PYNN_RNN_BIAS] == NULL
               ? PYNN_UNKNOWN
           : node->inputs[0]->shape.rank == 2 ? BUILTIN_RNN
                                              : BUILTIN_UNIDIRECTIONAL_SEQUENCE_RNN;
}

static int32_t reduce_window(const pynn_node *node)
{
    (void)node;
    return BUILTIN_REDUCE_WINDOW;
}

typedef struct {
    const pynn_layer_type *type;
    int32_t (*choose)(const pynn_node *node); /* NULL for the first that the reader maps to it */
    const char *accounted; /* the fields that `choose` or operator.c sees to, between spaces */
} choice;

static const choice choices[] = {
    {&pynn_type_activation, activation, " a b "},
    {&pynn_type_elementwise_unary, unary},
    {&pynn_type_elementwise_binary, NULL, " power_of_two "},
    {&pynn_type_select, selection, " by_row "},
    {&pynn_type_fake_quantization, fake_quantization, " dequantize "},
    {&pynn_type_bitcast, bitcast},
    {&pynn_type_squeeze, squeeze},
    {&pynn_type_softmax, softmax, " axis "},
    {&pynn_type_log_softmax, softmax, " axis beta "},
    {&pynn_type_reduce, reduction, " listed_only "},
    {&pynn_type_segment_reduce, segments},
    {&pynn_type_fully_connected, fully_connected, " transpose_weights batch "},
    {&pynn_type_batch_matmul, batch_matmul, " layout_x layout_y "},
    {&pynn_type_transpose_convolution2d, transpose_convolution, " dilation "},
    {&pynn_type_transpose_convolution3d, transpose_convolution},
    {&pynn_type_pooling2d, pooling},
    {&pynn_type_resize, resize, " method "},
    {&pynn_type_l2_normalization, l2_normalization, " epsilon bound "},
    {&pynn_type_normalization, NULL, " size "},
    {&pynn_type_split, split, " count "},
    {&pynn_type_unstack, NULL, " count "},
    {&pynn_type_pad, pad, " mode stored_value "},
    {&pynn_type_gather, gather},
    {&pynn_type_scatter_nd, scatter_nd, " function stored_values "},
    {&pynn_type_gather_slices, NULL, " window_axes collapsed_axes indexed_axes vector_axis size "},
    {&pynn_type_scatter_slices, NULL,
     " window_axes collapsed_axes indexed_axes vector_axis function "},
    {&pynn_type_reduce_window, reduce_window, " function size stride dilation "},
    {&pynn_type_non_max_suppression, suppression},
    {&pynn_type_random, random_numbers, " scale seed variable "},
    {&pynn_type_multinomial, NULL, " seed variable "},
    {&pynn_type_unidirectional_sequence_lstm, lstm,
     " time_major input_intermediate_scale forget_intermediate_scale cell_intermediate_scale "
     "output_intermediate_scale hidden_scale hidden_zero_point "},
    {&pynn_type_rnn, rnn, " time_major "},
    {&pynn_type_read_variable, NULL, " variable "},
    {&pynn_type_assign_variable, NULL, " variable "},
    {&pynn_type_call_once, NULL, " subgraph variable "},
    {&pynn_type_if, NULL, " then_subgraph else_subgraph outputs "},
    {&pynn_type_while, NULL, " condition_subgraph body_subgraph outputs "},
};

/* A type's own row, or else its family's. */
static choice choice_of(const pynn_layer_type *type)
{
    choice found = {0};
    for (size_t i = 0; i < PYNN_COUNT_OF(choices); i++) {
        if (choices[i].type == type || (choices[i].type == type->family && found.type == NULL)) {
            found = choices[i];
        }
    }
    return found;
}

int32_t pynn_tflite_code_of(const pynn_node *node)
{
    choice row = choice_of(node->type);
    return row.choose != NULL ? row.choose(node) : find_operator(node, 0);
}

/* ---- Fields ---- */

static bool is_listed(const char *name, const char *list)
{
    for (const char *at = list; at != NULL && (at = strstr(at + 1, name)) != NULL;) {
        if (at[-1] == ' ' && at[strlen(name)] == ' ') {
            return true;
        }
    }
    return false;
}

static bool is_operand(const pynn_node *node, const pynn_field *field)
{
    for (const pynn_input *input = node->type->inputs; input != NULL && input->name != NULL;
         input++) {
        if (strcmp(input->name, field->name) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_zero(const pynn_field *field, const void *member)
{
    switch (field->kind) {
    case PYNN_FIELD_BOOL:
        return !*(const bool *)member;
    case PYNN_FIELD_FLOAT:
        return *(const float *)member == 0;
    case PYNN_FIELD_INT:
    case PYNN_FIELD_CHOICE:
        return *(const int32_t *)member == 0;
    case PYNN_FIELD_INTS:
    case PYNN_FIELD_PAIRS:
        return ((const pynn_ints *)member)->count == 0;
    default:
        return false;
    }
}

bool pynn_tflite_refuse_settings(const pynn_node *node, int32_t code, pynn_tflite_cause *cause)
{
    /* These only choose how the last bit is rounded. A file has TFLite's way. */
    static const char roundings[] = " arithmetic precise ";
    const char *accounted = choice_of(node->type).accounted;
    for (const pynn_field *field = node->type->fields; field != NULL && field->name != NULL;
         field++) {
        bool is_variant =
            has_variants(node->type) && field->offset == family_of(node->type)->fields[0].offset;
        if (!is_variant && !is_zero(field, (const char *)node->descriptor + field->offset) &&
            !pynn_tflite_options_hold(pynn_tflite_builtin(code)->options, node, field) &&
            !is_operand(node, field) && !is_listed(field->name, accounted) &&
            !is_listed(field->name, roundings)) {
            return pynn_tflite_explain(cause, "%s cannot have its %s",
                                       pynn_tflite_builtin(code)->name, field->name);
        }
    }
    return false;
}
