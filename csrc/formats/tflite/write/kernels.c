/* What the built-in kernels of LiteRT 2.4 take. Some of them compute wrongly on what they do not
 * take, without a word, so nothing else is ever written. */
#include "formats/tflite/write/builtin.h"
#include "layers/common/values.h"
#include "layers/elementwise/select.h"
#include "layers/indexing/scatter.h"
#include "layers/matrix/weighted_sum.h"
#include "layers/shape/generate.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

enum {
    F16 = PYNN_DTYPE(PYNN_FLOAT16),
    F32 = PYNN_DTYPE(PYNN_FLOAT32),
    F64 = PYNN_DTYPE(PYNN_FLOAT64),
    C64 = PYNN_DTYPE(PYNN_COMPLEX64),
    I4 = PYNN_DTYPE(PYNN_INT4),
    I8 = PYNN_DTYPE(PYNN_INT8),
    U8 = PYNN_DTYPE(PYNN_UINT8),
    I16 = PYNN_DTYPE(PYNN_INT16),
    I32 = PYNN_DTYPE(PYNN_INT32),
    U32 = PYNN_DTYPE(PYNN_UINT32),
    I64 = PYNN_DTYPE(PYNN_INT64),
    BOOL = PYNN_DTYPE(PYNN_BOOL),
    SIGNED = I8 | I16,
    SCALED = I8 | U8 | I16,
    WIDE = F32 | I32 | I64,
    NUMBERS = WIDE | SCALED,
    ANY = PYNN_ANY_DTYPE,
};

typedef struct {
    pynn_dtypes plain;
    pynn_dtypes quantized;
    int32_t highest_rank; /* 0 for any */
} kernel;

/* An operator without a row takes only float32. */
static const kernel kernels[] = {
    [BUILTIN_CONV_2D] = {F32, SCALED},
    [BUILTIN_DEPTHWISE_CONV_2D] = {F32, SCALED},
    [BUILTIN_TRANSPOSE_CONV] = {F32, SCALED},
    [BUILTIN_FULLY_CONNECTED] = {F32, SCALED},
    [BUILTIN_BATCH_MATMUL] = {F32, SIGNED, 5},
    [BUILTIN_AVERAGE_POOL_2D] = {F32 | SCALED, SCALED},
    [BUILTIN_MAX_POOL_2D] = {F32, SCALED},
    [BUILTIN_RESIZE_BILINEAR] = {F32 | SCALED, SCALED},
    [BUILTIN_RESIZE_NEAREST_NEIGHBOR] = {F32 | SCALED, SCALED},
    [BUILTIN_L2_NORMALIZATION] = {F32, I8 | U8, 4},
    [BUILTIN_REDUCE_WINDOW] = {NUMBERS | F64 | BOOL, SCALED, 6},

    [BUILTIN_RELU] = {F32, SCALED},
    [BUILTIN_RELU6] = {F32, SCALED},
    [BUILTIN_RELU_0_TO_1] = {F32, I8 | U8},
    [BUILTIN_RELU_N1_TO_1] = {F32, I8 | U8},
    [BUILTIN_LEAKY_RELU] = {F32, SCALED},
    [BUILTIN_PRELU] = {F32, I8 | U8, 4},
    [BUILTIN_LOGISTIC] = {F32, SCALED},
    [BUILTIN_TANH] = {F32, SCALED},
    [BUILTIN_HARD_SWISH] = {F32, I8 | U8},
    [BUILTIN_ELU] = {F32, I8},
    [BUILTIN_GELU] = {F32, I8 | U8},
    [BUILTIN_ABS] = {F32 | I16 | I32, SIGNED},
    [BUILTIN_NEG] = {WIDE},
    [BUILTIN_SIGN] = {F32 | F64 | I32},
    [BUILTIN_SQRT] = {F32, SIGNED},
    [BUILTIN_RSQRT] = {F32, SIGNED},
    [BUILTIN_EXP] = {F32, SIGNED},
    [BUILTIN_LOG] = {F32, SIGNED},
    [BUILTIN_LOGICAL_NOT] = {BOOL},
    [BUILTIN_REAL] = {C64},
    [BUILTIN_IMAG] = {C64},
    [BUILTIN_COMPLEX_ABS] = {C64},

    [BUILTIN_ADD] = {WIDE | I16, SCALED, 6},
    [BUILTIN_SUB] = {WIDE, SCALED, 6},
    [BUILTIN_MUL] = {WIDE | I16 | U32 | C64, SCALED, 6},
    [BUILTIN_DIV] = {F32 | I32, SCALED, 5},
    [BUILTIN_MAXIMUM] = {NUMBERS, SCALED, 5},
    [BUILTIN_MINIMUM] = {NUMBERS, SCALED, 5},
    [BUILTIN_POW] = {F32 | I32, 0, 4},
    [BUILTIN_SQUARED_DIFFERENCE] = {F32 | I32, I8, 6},
    [BUILTIN_FLOOR_DIV] = {F32 | I32 | SIGNED, 0, 4},
    [BUILTIN_FLOOR_MOD] = {WIDE | SIGNED, 0, 4},
    [BUILTIN_ATAN2] = {F32 | F64},
    [BUILTIN_BITWISE_XOR] = {PYNN_INTEGERS & ~I64, 0, 4},
    [BUILTIN_RIGHT_SHIFT] = {PYNN_INTEGERS & ~I64, 0, 4},
    [BUILTIN_ADD_N] = {F32 | I32},
    [BUILTIN_EQUAL] = {WIDE | I16 | BOOL, SCALED, 5},
    [BUILTIN_NOT_EQUAL] = {WIDE | BOOL, SCALED, 5},
    [BUILTIN_GREATER] = {WIDE, I8 | U8, 5},
    [BUILTIN_GREATER_EQUAL] = {WIDE | I16, I8 | U8, 5},
    [BUILTIN_LESS] = {WIDE | I16, I8 | U8, 5},
    [BUILTIN_LESS_EQUAL] = {WIDE, I8 | U8, 5},
    [BUILTIN_LOGICAL_AND] = {BOOL, 0, 4},
    [BUILTIN_LOGICAL_OR] = {BOOL, 0, 4},
    [BUILTIN_SELECT] = {NUMBERS | U32 | BOOL, SCALED, 5},
    [BUILTIN_SELECT_V2] = {NUMBERS | U32 | BOOL, SCALED, 5},

    [BUILTIN_QUANTIZE] = {F32, SCALED | I32},
    [BUILTIN_DEQUANTIZE] = {F16, SCALED | PYNN_4_BIT},
    [BUILTIN_CAST] = {ANY, ANY},
    [BUILTIN_BITCAST] = {ANY, ANY},

    [BUILTIN_SOFTMAX] = {F32, SCALED},
    [BUILTIN_LOG_SOFTMAX] = {F32, I8 | U8},
    [BUILTIN_MEAN] = {WIDE, SCALED},
    [BUILTIN_SUM] = {WIDE, SCALED},
    [BUILTIN_REDUCE_PROD] = {WIDE, SIGNED},
    [BUILTIN_REDUCE_MAX] = {NUMBERS, SCALED},
    [BUILTIN_REDUCE_MIN] = {NUMBERS, SCALED},
    [BUILTIN_REDUCE_ANY] = {BOOL},
    [BUILTIN_REDUCE_ALL] = {BOOL},
    [BUILTIN_ARG_MAX] = {F32 | I32 | I8 | U8 | BOOL, I8 | U8},
    [BUILTIN_ARG_MIN] = {F32 | I32 | I8 | U8 | BOOL, I8 | U8},
    [BUILTIN_CUMSUM] = {WIDE},
    [BUILTIN_TOPK_V2] = {NUMBERS, SCALED},
    [BUILTIN_SEGMENT_SUM] = {F32 | I32},
    [BUILTIN_UNSORTED_SEGMENT_SUM] = {F32 | I32},
    [BUILTIN_UNSORTED_SEGMENT_PROD] = {F32 | I32},
    [BUILTIN_UNSORTED_SEGMENT_MAX] = {F32 | I32},
    [BUILTIN_UNSORTED_SEGMENT_MIN] = {F32 | I32},

    [BUILTIN_RESHAPE] = {ANY, ANY},
    [BUILTIN_SQUEEZE] = {ANY, ANY},
    [BUILTIN_EXPAND_DIMS] = {ANY, ANY},
    [BUILTIN_SHAPE] = {ANY, ANY},
    [BUILTIN_RANK] = {ANY, ANY},
    [BUILTIN_BROADCAST_ARGS] = {I32 | I64},
    [BUILTIN_FILL] = {WIDE | SIGNED | BOOL, SIGNED},
    [BUILTIN_ZEROS_LIKE] = {WIDE},
    [BUILTIN_RANGE] = {WIDE},
    [BUILTIN_ONE_HOT] = {WIDE | I8 | U8 | BOOL, I8 | U8},
    [BUILTIN_MATRIX_DIAG] = {NUMBERS, SCALED},
    [BUILTIN_MATRIX_SET_DIAG] = {NUMBERS, SCALED},

    [BUILTIN_TRANSPOSE] = {NUMBERS | BOOL, SCALED, 6},
    [BUILTIN_CONCATENATION] = {NUMBERS | U32 | BOOL, SCALED},
    [BUILTIN_PACK] = {NUMBERS | U32, SCALED},
    [BUILTIN_UNPACK] = {F32 | I32 | SCALED | BOOL, SCALED},
    [BUILTIN_SPLIT] = {F32 | I32 | SCALED, SCALED},
    [BUILTIN_SPLIT_V] = {NUMBERS, SCALED},
    [BUILTIN_PAD] = {NUMBERS | BOOL, SCALED, 5},
    [BUILTIN_PADV2] = {NUMBERS | BOOL, SCALED, 5},
    [BUILTIN_MIRROR_PAD] = {NUMBERS, SCALED},
    [BUILTIN_DILATE] = {NUMBERS | F64 | BOOL, SCALED, 6},
    [BUILTIN_SLICE] = {NUMBERS | U32 | BOOL, SCALED, 5},
    [BUILTIN_STRIDED_SLICE] = {NUMBERS | U32 | BOOL, SCALED, 5},
    [BUILTIN_DYNAMIC_UPDATE_SLICE] = {WIDE | SIGNED | BOOL, SIGNED},
    [BUILTIN_TILE] = {WIDE | I8 | U8 | BOOL, I8 | U8},
    [BUILTIN_BROADCAST_TO] = {ANY, ANY},
    [BUILTIN_REVERSE_V2] = {NUMBERS | BOOL, SCALED},
    [BUILTIN_REVERSE_SEQUENCE] = {WIDE | U8 | I16, U8 | I16},
    [BUILTIN_SPACE_TO_DEPTH] = {WIDE | I8 | U8, I8 | U8},
    [BUILTIN_DEPTH_TO_SPACE] = {WIDE | I8 | U8, I8 | U8},
    [BUILTIN_SPACE_TO_BATCH_ND] = {NUMBERS, SCALED, 4},
    [BUILTIN_BATCH_TO_SPACE_ND] = {NUMBERS, SCALED, 4},

    [BUILTIN_GATHER] = {NUMBERS | F16 | BOOL, SCALED},
    [BUILTIN_EMBEDDING_LOOKUP] = {0, I8 | I4},
    [BUILTIN_GATHER_ND] = {NUMBERS | BOOL, SCALED},
    [BUILTIN_SCATTER_ND] = {WIDE | I8 | U8 | BOOL, I8 | U8},
    [BUILTIN_STABLEHLO_GATHER] = {NUMBERS | F64 | U32, SCALED},
    [BUILTIN_STABLEHLO_SCATTER] = {NUMBERS | F64 | U32, SCALED},
    [BUILTIN_SPARSE_TO_DENSE] = {WIDE | I8 | U8, I8 | U8, 4},
    [BUILTIN_WHERE] = {WIDE | I8 | U8 | U32 | BOOL},
    [BUILTIN_UNIQUE] = {NUMBERS, SCALED},

    [BUILTIN_LSTM] = {F32, I8},
    [BUILTIN_UNIDIRECTIONAL_SEQUENCE_LSTM] = {F32, I8},
    [BUILTIN_SVDF] = {F32, I8},
    [BUILTIN_READ_VARIABLE] = {ANY, ANY},
    [BUILTIN_ASSIGN_VARIABLE] = {ANY, ANY},
    [BUILTIN_IF] = {ANY, ANY},
    [BUILTIN_WHILE] = {ANY, ANY},
};

static kernel kernel_of(int32_t code)
{
    kernel row = (size_t)code < PYNN_COUNT_OF(kernels) ? kernels[code] : (kernel){0};
    return (row.plain | row.quantized) != 0 ? row : (kernel){F32};
}

int32_t pynn_tflite_highest_rank(int32_t code)
{
    return kernel_of(code).highest_rank > 0 ? kernel_of(code).highest_rank : PYNN_MAX_RANK;
}

/* Whether the layer's first input only says where or how much. */
static bool starts_with_positions(const pynn_layer_type *type)
{
    return type == &pynn_type_select || type == &pynn_type_fill || type == &pynn_type_one_hot ||
           type == &pynn_type_scatter_nd || type == &pynn_type_sparse_to_dense ||
           type == &pynn_type_random;
}

const pynn_tensor *pynn_tflite_subject(const pynn_node *node)
{
    if (node->input_count > 0 && node->inputs[0] != NULL && !starts_with_positions(node->type)) {
        return node->inputs[0];
    }
    return node->output_count > 0 ? node->outputs[0] : NULL;
}

bool pynn_tflite_is_data(const pynn_node *node, int32_t input)
{
    const pynn_layer_type *type = node->type;
    if (node->inputs[input] == NULL) {
        return false;
    }
    if (type == &pynn_type_select || type == &pynn_type_fill) {
        return input > 0;
    }
    if (type == &pynn_type_one_hot || type == &pynn_type_sparse_to_dense) {
        return input >= PYNN_ONE_HOT_ON;
    }
    if (type == &pynn_type_scatter_nd || type == &pynn_type_scatter_slices ||
        type == &pynn_type_pad || type == &pynn_type_dilate) {
        return input == PYNN_SCATTER_DATA || input == PYNN_SCATTER_UPDATES;
    }
    if (type == &pynn_type_update_slice || type == &pynn_type_matrix_set_diagonal ||
        type == &pynn_type_reduce_window) {
        return input < 2;
    }
    return type != &pynn_type_random &&
           (input == 0 || (type->flags & PYNN_VARIADIC) != 0 || type == &pynn_type_range ||
            pynn_traits_of(node).elementwise);
}

bool pynn_tflite_takes(int32_t code, const pynn_tensor *subject)
{
    kernel row = kernel_of(code);
    return pynn_dtype_in(subject->dtype, pynn_is_quantized(subject) ? row.quantized : row.plain);
}

bool pynn_tflite_keeps_encoding(int32_t code, pynn_dtype dtype)
{
    return ((pynn_tflite_builtin(code)->flags & PYNN_TFLITE_RAW) != 0 &&
            code != BUILTIN_EMBEDDING_LOOKUP) ||
           code == BUILTIN_REDUCE_MAX || code == BUILTIN_REDUCE_MIN ||
           (code == BUILTIN_CONCATENATION && dtype != PYNN_UINT8);
}

bool pynn_tflite_fixed_encoding(const pynn_node *node, int32_t code, pynn_tensor *wanted)
{
    static const struct {
        int32_t code;
        pynn_dtype dtype;
        float scale;
        int32_t zero_point;
    } rows[] = {
        {BUILTIN_SOFTMAX, PYNN_INT8, 1.0F / 256, -128},
        {BUILTIN_SOFTMAX, PYNN_UINT8, 1.0F / 256, 0},
        {BUILTIN_SOFTMAX, PYNN_INT16, 1.0F / 32768, 0},
        {BUILTIN_LOGISTIC, PYNN_INT8, 1.0F / 256, -128},
        {BUILTIN_LOGISTIC, PYNN_UINT8, 1.0F / 256, 0},
        {BUILTIN_LOGISTIC, PYNN_INT16, 1.0F / 32768, 0},
        {BUILTIN_TANH, PYNN_INT16, 1.0F / 32768, 0},
        {BUILTIN_L2_NORMALIZATION, PYNN_INT8, 1.0F / 128, 0},
        {BUILTIN_L2_NORMALIZATION, PYNN_UINT8, 1.0F / 128, 128},
        {BUILTIN_LOG_SOFTMAX, PYNN_INT8, 1.0F / 16, 127},
        {BUILTIN_LOG_SOFTMAX, PYNN_UINT8, 1.0F / 16, 255},
    };
    for (size_t i = 0; i < PYNN_COUNT_OF(rows); i++) {
        if (rows[i].code == code && rows[i].dtype == node->inputs[0]->dtype) {
            *wanted = (pynn_tensor){
                rows[i].dtype, PYNN_UNKNOWN_SHAPE, {1, 0, &rows[i].scale, &rows[i].zero_point}};
            return true;
        }
    }
    return false;
}

/* ---- Weights ---- */

static bool is_symmetric(const pynn_tensor *tensor)
{
    return pynn_has_one_zero_point(tensor) && pynn_zero_point(tensor, 0) == 0;
}

static bool has_float16_scales_alone(const pynn_tensor *weights)
{
    const pynn_blocks *blocks = pynn_tensor_blocks(weights);
    uint16_t bits;
    const pynn_tensor half = {PYNN_FLOAT16, .data = &bits};
    bool exact = true;
    for (int32_t i = 0, count = pynn_block_count(weights); exact && i < count; i++) {
        pynn_store_real(&half, 0, pynn_block_scale(blocks, i));
        exact = pynn_load_real(&half, 0) == pynn_block_scale(blocks, i) &&
                pynn_block_zero_point(blocks, i) == 0;
    }
    return exact;
}

/* XNNPACK and the built-in kernels agree on symmetric int4 rows with float16 scales. */
static bool takes_blocks(const pynn_tensor *weights, int32_t code)
{
    enum { BLOCK_MULTIPLE = 32 };
    const pynn_blocks *blocks = pynn_tensor_blocks(weights);
    return (code == BUILTIN_FULLY_CONNECTED || code == BUILTIN_EMBEDDING_LOOKUP) &&
           weights->dtype == PYNN_INT4 && weights->shape.rank == 2 &&
           weights->quantization.axis == 1 && blocks->size % BLOCK_MULTIPLE == 0 &&
           weights->shape.dims[1] % blocks->size == 0 && has_float16_scales_alone(weights);
}

bool pynn_tflite_takes_weights(const pynn_node *node, int32_t code)
{
    bool looks_up = code == BUILTIN_EMBEDDING_LOOKUP;
    const pynn_tensor *weights = node->inputs[looks_up ? 0 : PYNN_WEIGHTS];
    pynn_dtype data = looks_up ? node->outputs[0]->dtype : node->inputs[PYNN_DATA]->dtype;
    int32_t scales = weights->quantization.count;
    if (scales == 0) {
        return data == PYNN_FLOAT32 && weights->dtype == PYNN_FLOAT32;
    }
    if (scales == PYNN_IN_BLOCKS) {
        return data == PYNN_FLOAT32 && takes_blocks(weights, code);
    }
    if (data == PYNN_UINT8) {
        return weights->dtype == PYNN_UINT8 && scales == 1;
    }
    if (code == BUILTIN_BATCH_MATMUL) {
        return scales == 1 &&
               (data == PYNN_FLOAT32 ? weights->dtype == PYNN_INT8 && is_symmetric(weights)
                                     : weights->dtype == data);
    }
    bool multiplies = code == BUILTIN_FULLY_CONNECTED;
    if (data == PYNN_INT8 && weights->dtype == PYNN_INT8 && multiplies && scales == 1) {
        return true;
    }
    pynn_dtypes allowed =
        I8 | (multiplies || looks_up ? I4 : 0) | (multiplies && data == PYNN_INT16 ? I16 : 0);
    bool has_hybrid_kernel =
        looks_up ? weights->shape.rank >= 2 && (scales == 1 || weights->quantization.axis == 0)
        : code == BUILTIN_DEPTHWISE_CONV_2D ? scales == weights->shape.dims[3]
                                            : multiplies || code == BUILTIN_CONV_2D;
    return pynn_dtype_in(weights->dtype, allowed) && is_symmetric(weights) &&
           (data != PYNN_FLOAT32 || has_hybrid_kernel);
}

bool pynn_tflite_has_4_bit_range(const pynn_node *node)
{
    if (!node->type->traits.linear || node->type == &pynn_type_transpose_convolution2d ||
        node->type == &pynn_type_batch_matmul) {
        return false;
    }
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    bool fits = node->inputs[PYNN_DATA]->dtype == PYNN_INT8 && weights->dtype == PYNN_INT8 &&
                weights->data != NULL && is_symmetric(weights);
    bool spans = false;
    for (int32_t i = 0; fits && i < pynn_elements(weights); i++) {
        int64_t value = pynn_load_integer(weights, i);
        fits = value >= -8 && value <= 7;
        spans = spans || value <= -7 || value == 7;
    }
    return fits && spans;
}

/* ---- All of a layer's tensors ---- */

static bool is_conversion(int32_t code)
{
    return code == BUILTIN_QUANTIZE || code == BUILTIN_DEQUANTIZE || code == BUILTIN_CAST ||
           code == BUILTIN_BITCAST || code == BUILTIN_EMBEDDING_LOOKUP;
}

static bool takes_conversion(const pynn_tensor *from, const pynn_tensor *to, int32_t code)
{
    if (code == BUILTIN_DEQUANTIZE) {
        return to->dtype == PYNN_FLOAT32 && from->quantization.count != PYNN_IN_BLOCKS;
    }
    if (code != BUILTIN_QUANTIZE) {
        return true;
    }
    if (from->dtype == PYNN_FLOAT32) {
        return pynn_is_scaled(to);
    }
    pynn_dtypes targets = from->dtype == PYNN_INT16   ? SIGNED | I32
                          : from->dtype == PYNN_INT32 ? SIGNED
                                                      : SCALED;
    return pynn_dtype_in(to->dtype, targets) && from->quantization.count == 1 &&
           to->quantization.count == 1;
}

/* Whether results, or other data, may be like this beside the subject. */
static bool suits(const pynn_tensor *tensor, const pynn_tensor *subject, int32_t code)
{
    if (tensor->quantization.count > 1 || tensor->dtype != subject->dtype) {
        return false;
    }
    if (pynn_tflite_keeps_encoding(code, subject->dtype)) {
        return pynn_same_encoding(tensor, subject) || !pynn_is_quantized(tensor) ||
               !pynn_is_quantized(subject);
    }
    return pynn_is_quantized(tensor) == pynn_is_quantized(subject) &&
           (tensor->dtype != PYNN_INT16 || pynn_zero_point(tensor, 0) == 0);
}

bool pynn_tflite_gives_data(const pynn_node *node, int32_t output)
{
    const pynn_layer_type *type = node->type;
    if (type == &pynn_type_top_k || type == &pynn_type_unique) {
        return output == 0;
    }
    return type != &pynn_type_comparison && type != &pynn_type_arg_min_max &&
           type != &pynn_type_shape && type != &pynn_type_rank && type != &pynn_type_where &&
           type != &pynn_type_non_max_suppression && type != &pynn_type_multinomial &&
           type != &pynn_type_rfft2d && pynn_tflite_subject(node)->dtype != PYNN_COMPLEX64 &&
           pynn_tflite_state_count(node) == 0;
}

/* The few kernels that give int16 from 8 bits. */
static bool widens_result(const pynn_node *node, int32_t code)
{
    return (code == BUILTIN_SOFTMAX || code == BUILTIN_FULLY_CONNECTED) &&
           pynn_dtype_in(node->inputs[0]->dtype, code == BUILTIN_SOFTMAX ? I8 | U8 : U8) &&
           node->outputs[0]->dtype == PYNN_INT16;
}

static bool takes_operands(const pynn_node *node, int32_t code, const pynn_tensor *subject)
{
    if (is_conversion(code)) {
        return takes_conversion(subject, node->outputs[0], code);
    }
    if (code == BUILTIN_RESHAPE || widens_result(node, code) ||
        (pynn_tflite_builtin(code)->flags & PYNN_TFLITE_HANDLES) != 0) {
        return true;
    }
    bool fine = true;
    for (int32_t i = 0; fine && i < node->input_count; i++) {
        fine = !pynn_tflite_is_data(node, i) || suits(node->inputs[i], subject, code);
    }
    for (int32_t i = 0; fine && i < node->output_count; i++) {
        fine = !pynn_tflite_gives_data(node, i) || suits(node->outputs[i], subject, code);
    }
    pynn_tensor wanted;
    return fine && (!pynn_tflite_fixed_encoding(node, code, &wanted) ||
                    pynn_same_encoding(&wanted, node->outputs[0]));
}

bool pynn_tflite_takes_types(const pynn_node *node, int32_t code, pynn_tflite_cause *cause)
{
    const pynn_tensor *subject = pynn_tflite_subject(node);
    const char *name = pynn_tflite_builtin(code)->name;
    if (subject == NULL) {
        return true;
    }
    if (!pynn_tflite_takes(code, subject)) {
        return !pynn_tflite_explain(cause, "LiteRT's %s does not take %s%s", name,
                                    pynn_is_quantized(subject) ? "quantized " : "",
                                    pynn_dtype_name(subject->dtype));
    }
    bool has_weights = code == BUILTIN_EMBEDDING_LOOKUP || code == BUILTIN_BATCH_MATMUL ||
                       (pynn_traits_of(node).weighted && pynn_tflite_state_count(node) == 0) ||
                       code == BUILTIN_CONV_3D || code == BUILTIN_CONV_3D_TRANSPOSE;
    if (has_weights && !pynn_tflite_takes_weights(node, code)) {
        return !pynn_tflite_explain(cause, "LiteRT's %s does not take such weights", name);
    }
    return takes_operands(node, code, subject) ||
           !pynn_tflite_explain(cause, "LiteRT's %s does not take these types and scales together",
                                name);
}
