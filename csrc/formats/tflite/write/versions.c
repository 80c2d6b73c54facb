/* Each operator code carries a version, by which an older runtime knows that it lacks a feature.
 * These are the numbers of LiteRT's converter. */
#include "formats/tflite/write/builtin.h"
#include "layers/elementwise/binary.h"
#include "layers/matrix/weighted_sum.h"

#include <string.h>

enum {
    F16 = PYNN_DTYPE(PYNN_FLOAT16),
    BF16 = PYNN_DTYPE(PYNN_BFLOAT16),
    F32 = PYNN_DTYPE(PYNN_FLOAT32),
    F64 = PYNN_DTYPE(PYNN_FLOAT64),
    C64 = PYNN_DTYPE(PYNN_COMPLEX64),
    I4 = PYNN_DTYPE(PYNN_INT4),
    U4 = PYNN_DTYPE(PYNN_UINT4),
    I8 = PYNN_DTYPE(PYNN_INT8),
    U8 = PYNN_DTYPE(PYNN_UINT8),
    I16 = PYNN_DTYPE(PYNN_INT16),
    U16 = PYNN_DTYPE(PYNN_UINT16),
    I32 = PYNN_DTYPE(PYNN_INT32),
    U32 = PYNN_DTYPE(PYNN_UINT32),
    I64 = PYNN_DTYPE(PYNN_INT64),
    BOOL = PYNN_DTYPE(PYNN_BOOL),
};

typedef bool feature(const pynn_node *node);

static int32_t rank_of(const pynn_node *node)
{
    int32_t rank = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        rank =
            node->inputs[i] != NULL ? (int32_t)pynn_max(rank, node->inputs[i]->shape.rank) : rank;
    }
    return rank;
}

static bool over_4d(const pynn_node *node)
{
    return rank_of(node) > 4;
}

static bool over_5d(const pynn_node *node)
{
    return rank_of(node) > 5;
}

static bool not_4d(const pynn_node *node)
{
    return rank_of(node) != 4;
}

static bool plain(const pynn_node *node)
{
    return !pynn_is_quantized(node->inputs[0]);
}

static bool per_axis(const pynn_node *node)
{
    return node->inputs[0]->quantization.count > 1 || node->outputs[0]->quantization.count > 1;
}

static bool hybrid(const pynn_node *node)
{
    bool found = false;
    for (int32_t i = 1; i < node->input_count; i++) {
        found = found || (node->inputs[i] != NULL && pynn_is_quantized(node->inputs[i]));
    }
    return found && node->inputs[0]->dtype == PYNN_FLOAT32;
}

static bool hybrid_per_axis(const pynn_node *node)
{
    return hybrid(node) && node->inputs[PYNN_WEIGHTS]->quantization.count != 1;
}

static bool four_bit_weights(const pynn_node *node)
{
    return node->inputs[PYNN_WEIGHTS]->dtype == PYNN_INT4 || pynn_tflite_has_4_bit_range(node);
}

static bool biased(const pynn_node *node)
{
    return node->inputs[PYNN_BIAS] != NULL;
}

static bool unbiased(const pynn_node *node)
{
    return !biased(node);
}

static bool narrow_bias(const pynn_node *node)
{
    return biased(node) && node->inputs[PYNN_BIAS]->dtype == PYNN_INT32;
}

static bool grouped(const pynn_node *node)
{
    return node->inputs[PYNN_DATA]->shape.rank == 4 &&
           pynn_dims_differ(node->inputs[PYNN_DATA]->shape.dims[3],
                            node->inputs[PYNN_WEIGHTS]->shape.dims[3]);
}

static bool short_indices(const pynn_node *node)
{
    return node->inputs[1]->dtype == PYNN_INT16;
}

static bool any_scales(const pynn_node *node)
{
    return !((const pynn_binary *)node->descriptor)->power_of_two;
}

static bool amplifies(const pynn_node *node)
{
    return !plain(node) && pynn_scale(node->inputs[0], 0) * pynn_scale(node->inputs[1], 0) >=
                               pynn_scale(node->outputs[0], 0);
}

static bool diagonal(const pynn_node *node)
{
    enum { RECURRENT_OUTPUT_WEIGHTS = 10 };
    return node->inputs[RECURRENT_OUTPUT_WEIGHTS]->shape.rank == 1;
}

/* A version is needed where all that its row names holds. */
typedef struct {
    int32_t version;
    pynn_dtypes dtypes; /* of the subject, or of either side of a conversion */
    feature *uses;
    const char *field; /* has a value above `usual` */
    int32_t usual;
} need;

enum { MOST_NEEDS = 8 };

#define BY_TYPE                                                                                    \
    {2, I8},                                                                                       \
    {                                                                                              \
        3, I16                                                                                     \
    }

static const need needs[][MOST_NEEDS] = {
    [BUILTIN_CONV_2D] = {{2, F32, hybrid},
                         {3, I8},
                         {4, I16},
                         {5, F32, hybrid_per_axis},
                         {6, 0, grouped},
                         {7, I8, four_bit_weights},
                         {8, I16, narrow_bias}},
    [BUILTIN_DEPTHWISE_CONV_2D] = {{2, .field = "dilation", .usual = 1},
                                   {3, I8},
                                   {4, F32, hybrid},
                                   {5, I16},
                                   {6, F32, hybrid_per_axis},
                                   {7, I8, four_bit_weights}},
    [BUILTIN_TRANSPOSE_CONV] = {{2, I8 | I16},
                                {3, 0, biased},
                                {4, .field = "activation"},
                                {5, I16, narrow_bias}},
    [BUILTIN_FULLY_CONNECTED] = {{4, I8},
                                 {5, .field = "batch", .usual = 1},
                                 {7, I16},
                                 {9, F32, hybrid},
                                 {10, I8, four_bit_weights},
                                 {11, I16, narrow_bias},
                                 {12, F32, hybrid_per_axis},
                                 {13, I16, four_bit_weights}},
    [BUILTIN_BATCH_MATMUL] = {BY_TYPE, {4, F32, hybrid}},
    [BUILTIN_AVERAGE_POOL_2D] = {BY_TYPE},
    [BUILTIN_MAX_POOL_2D] = {BY_TYPE},
    [BUILTIN_RESIZE_BILINEAR] = {{2, I8}, {3, .field = "half_pixel_centers"}, {4, I16}},
    [BUILTIN_RESIZE_NEAREST_NEIGHBOR] = {{2, I8},
                                         {3, .field = "half_pixel_centers"},
                                         {3, .field = "align_corners"},
                                         {4, I16}},
    [BUILTIN_L2_NORMALIZATION] = {{2, I8}},

    [BUILTIN_RELU] = {{2, I8 | U8}, {3, I16}},
    [BUILTIN_RELU6] = {BY_TYPE},
    [BUILTIN_LEAKY_RELU] = {{2, I16}},
    [BUILTIN_LOGISTIC] = {BY_TYPE},
    [BUILTIN_TANH] = {BY_TYPE},
    [BUILTIN_GELU] = {{2, I8 | U8}},
    [BUILTIN_ABS] = {BY_TYPE, {4, I16, plain}, {5, I32}},
    [BUILTIN_SIGN] = {{2, I32}},
    [BUILTIN_SQRT] = {{2, I8 | I16}},
    [BUILTIN_RSQRT] = {BY_TYPE},
    [BUILTIN_EXP] = {{2, I8 | I16}},
    [BUILTIN_LOG] = {{2, I8 | I16}},

    [BUILTIN_ADD] = {{2, I8}, {3, I16, any_scales}, {4, I64}, {5, I16, plain}},
    [BUILTIN_SUB] = {{2, I8}, {3, 0, over_4d}, {4, I64}, {5, I16, any_scales}},
    [BUILTIN_MUL] =
        {{2, I8}, {3, 0, amplifies}, {4, I16}, {5, I64}, {6, C64}, {7, I16 | U32, plain}},
    [BUILTIN_DIV] = {{2, 0, over_4d}},
    [BUILTIN_MAXIMUM] = {{2, I8}, {3, 0, over_4d}, {4, I16}},
    [BUILTIN_MINIMUM] = {{2, I8}, {3, 0, over_4d}, {4, I16}},
    [BUILTIN_SQUARED_DIFFERENCE] = {{2, I8}},
    [BUILTIN_FLOOR_DIV] = {{2, F32}, {3, I8 | I16}},
    [BUILTIN_FLOOR_MOD] = {{2, I8 | I16}},
    [BUILTIN_EQUAL] = {{2, I8}, {5, I16}},
    [BUILTIN_NOT_EQUAL] = {{2, I8}, {4, I16}},
    [BUILTIN_GREATER] = {{2, I8}},
    [BUILTIN_GREATER_EQUAL] = {BY_TYPE},
    [BUILTIN_LESS] = {BY_TYPE},
    [BUILTIN_LESS_EQUAL] = {{2, I8}},
    [BUILTIN_SELECT] = {{2, I8}, {3, 0, over_4d}, {4, U32}},
    [BUILTIN_SELECT_V2] = {{2, U32}},

    [BUILTIN_QUANTIZE] = {{2, I16}, {3, 0, per_axis}},
    [BUILTIN_DEQUANTIZE] = {{2, I8}, {3, I16 | F16}, {5, 0, per_axis}, {6, I4}, {8, U4}},
    [BUILTIN_FAKE_QUANT] = {{2, .field = "narrow_range"}},
    [BUILTIN_CAST] = {{2, U32}, {3, I8}, {4, U16}, {5, F16 | F64}, {7, BF16}},

    [BUILTIN_SOFTMAX] = {BY_TYPE},
    [BUILTIN_LOG_SOFTMAX] = {{2, I8}},
    [BUILTIN_MEAN] = {BY_TYPE},
    [BUILTIN_SUM] = {{2, I8}},
    [BUILTIN_REDUCE_PROD] = {{2, I8 | I16}},
    [BUILTIN_REDUCE_MAX] = {BY_TYPE},
    [BUILTIN_REDUCE_MIN] = {BY_TYPE},
    [BUILTIN_ARG_MAX] = {{2, I8}, {3, BOOL}},
    [BUILTIN_ARG_MIN] = {{2, I8}, {3, BOOL}},
    [BUILTIN_TOPK_V2] = {BY_TYPE},

    [BUILTIN_FILL] = {{2, BOOL}, {3, I8 | I16}},
    [BUILTIN_RANGE] = {{2, I64}},
    [BUILTIN_TRANSPOSE] = {{2, I8}, {3, BOOL}, {4, 0, over_4d}, {5, I16}, {6, 0, over_5d}},
    [BUILTIN_CONCATENATION] = {BY_TYPE, {4, U32}},
    [BUILTIN_PACK] = {BY_TYPE, {4, U32}},
    [BUILTIN_UNPACK] = {{2, I8 | U8}, {3, BOOL}, {4, I16}},
    [BUILTIN_SPLIT] = {{2, I8}, {3, I32}, {4, I16}},
    [BUILTIN_SPLIT_V] = {{2, I8}},
    [BUILTIN_PAD] = {BY_TYPE, {4, 0, over_4d}, {5, BOOL}},
    [BUILTIN_PADV2] = {BY_TYPE, {4, 0, over_4d}, {5, BOOL}},
    [BUILTIN_MIRROR_PAD] = {BY_TYPE},
    [BUILTIN_SLICE] = {{2, I8}, {4, I16}, {5, 0, over_4d}, {6, U32}},
    [BUILTIN_STRIDED_SLICE] = {{2, I8},
                               {3, BOOL},
                               {4, 0, over_4d},
                               {6, .field = "ellipsis_mask"},
                               {6, .field = "new_axis_mask"},
                               {7, U32},
                               {8, .field = "offset"}},
    [BUILTIN_DYNAMIC_UPDATE_SLICE] = {{4, I16}},
    [BUILTIN_TILE] = {{3, I8}},
    [BUILTIN_BROADCAST_TO] = {{2}, {3, I8 | I16}},
    [BUILTIN_REVERSE_V2] = {{2, BOOL}, {3, I8}},
    [BUILTIN_SPACE_TO_DEPTH] = {{2, I8}},
    [BUILTIN_DEPTH_TO_SPACE] = {{2, I8}},
    [BUILTIN_SPACE_TO_BATCH_ND] = {{2, I8}, {3, 0, not_4d}, {4, I16}},
    [BUILTIN_BATCH_TO_SPACE_ND] = {{2, I8}, {3, 0, not_4d}, {4, I16}},

    [BUILTIN_GATHER] =
        {{2, I8}, {3, BOOL}, {4, I16}, {5, .field = "batch_dims"}, {6, 0, short_indices}},
    [BUILTIN_EMBEDDING_LOOKUP] = {{4, I4}, {4, 0, per_axis}},
    [BUILTIN_GATHER_ND] = {{3, I16}, {4, 0, short_indices}, {5, BOOL}},
    [BUILTIN_SPARSE_TO_DENSE] = {{2, I64}, {3, I8 | U8}},
    [BUILTIN_WHERE] = {{2, PYNN_ANY_DTYPE & ~BOOL}},

    [BUILTIN_LSTM] = {{4, F32, hybrid}},
    [BUILTIN_UNIDIRECTIONAL_SEQUENCE_LSTM] = {{3, F32, hybrid}, {4, 0, diagonal}},
    [BUILTIN_RNN] = {{3, F32, hybrid}},
    [BUILTIN_UNIDIRECTIONAL_SEQUENCE_RNN] = {{3, F32, hybrid}},
    [BUILTIN_SVDF] = {{3, I8}, {4, F32, hybrid}},
};

static bool exceeds(const pynn_node *node, const need *row)
{
    const pynn_field *field = pynn_find_field(node->type, row->field);
    const void *member = (const char *)node->descriptor + field->offset;
    if (field->kind == PYNN_FIELD_BOOL) {
        return *(const bool *)member;
    }
    const uint32_t *values = member;
    return values[0] > (uint32_t)row->usual ||
           (field->kind == PYNN_FIELD_SPATIAL && values[1] > (uint32_t)row->usual);
}

int32_t pynn_tflite_version(const pynn_node *node, int32_t code)
{
    if ((size_t)code >= PYNN_COUNT_OF(needs) || needs[code][0].version == 0) {
        return 1;
    }
    pynn_dtypes dtypes = PYNN_DTYPE(pynn_tflite_subject(node)->dtype);
    if (code == BUILTIN_CAST || code == BUILTIN_QUANTIZE) {
        dtypes |= PYNN_DTYPE(node->outputs[0]->dtype);
    }
    int32_t version = 1;
    for (const need *row = needs[code]; row < needs[code] + MOST_NEEDS; row++) {
        if (row->version > version && (row->dtypes == 0 || (row->dtypes & dtypes) != 0) &&
            (row->uses == NULL || row->uses(node)) && (row->field == NULL || exceeds(node, row))) {
            version = row->version;
        }
    }
    /* Version 6 made the bias optional. */
    return code == BUILTIN_FULLY_CONNECTED && unbiased(node) ? (int32_t)pynn_max(version, 6)
                                                             : version;
}
