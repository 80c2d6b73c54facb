/* The checks that every builtin operator's options pass before it is mapped, so that no option
 * that could change a result goes unread. */
#include "formats/tflite/mappers.h"

/* How many fields each table of options has; the others have none. */
static const uint8_t field_counts[] = {
    [CONV_OPTIONS] = CONV_BIAS_TYPE + 1,
    [DEPTHWISE_OPTIONS] = DEPTHWISE_DILATION_H + 1,
    [POOL_OPTIONS] = POOL_ACTIVATION + 1,
    [SVDF_OPTIONS] = 3,
    [RNN_OPTIONS] = 2,
    [FULLY_CONNECTED_OPTIONS] = FULLY_CONNECTED_QUANT_SPEC + 1,
    [SOFTMAX_OPTIONS] = 1,
    [CONCATENATION_OPTIONS] = 2,
    [ADD_OPTIONS] = 2,
    [L2_NORM_OPTIONS] = 1,
    [LOCAL_RESPONSE_OPTIONS] = 4,
    [LSTM_OPTIONS] = 5,
    [RESIZE_BILINEAR_OPTIONS] = 4,
    [RESHAPE_OPTIONS] = 1,
    [SPACE_TO_DEPTH_OPTIONS] = 1,
    [MUL_OPTIONS] = 1,
    [GATHER_OPTIONS] = 2,
    [REDUCER_OPTIONS] = 1,
    [SUB_OPTIONS] = 2,
    [DIV_OPTIONS] = 1,
    [SQUEEZE_OPTIONS] = 1,
    [SEQUENCE_RNN_OPTIONS] = 3,
    [STRIDED_SLICE_OPTIONS] = 6,
    [SPLIT_OPTIONS] = 1,
    [CAST_OPTIONS] = 2,
    [ARG_MAX_OPTIONS] = 1,
    [TRANSPOSE_CONV_OPTIONS] = TRANSPOSE_CONV_BIAS_TYPE + 1,
    [SPARSE_TO_DENSE_OPTIONS] = 1,
    [SHAPE_OPTIONS] = 1,
    [ARG_MIN_OPTIONS] = 1,
    [FAKE_QUANT_OPTIONS] = 4,
    [PACK_OPTIONS] = 2,
    [ONE_HOT_OPTIONS] = 1,
    [UNPACK_OPTIONS] = 2,
    [BIDIRECTIONAL_LSTM_OPTIONS] = 6,
    [BIDIRECTIONAL_RNN_OPTIONS] = 4,
    [SEQUENCE_LSTM_OPTIONS] = 6,
    [RESIZE_NEAREST_OPTIONS] = 2,
    [LEAKY_RELU_OPTIONS] = 1,
    [MIRROR_PAD_OPTIONS] = 1,
    [SPLIT_V_OPTIONS] = 1,
    [UNIQUE_OPTIONS] = 1,
    [REVERSE_SEQUENCE_OPTIONS] = 2,
    [IF_OPTIONS] = 2,
    [WHILE_OPTIONS] = 2,
    [DEPTH_TO_SPACE_OPTIONS] = 1,
    [BATCH_MATMUL_OPTIONS] = 3,
    [CUMSUM_OPTIONS] = 2,
    [CALL_ONCE_OPTIONS] = 1,
    [CONV_3D_OPTIONS] = CONV_3D_DILATION_H + 1,
    [VAR_HANDLE_OPTIONS] = 2,
    [RANDOM_OPTIONS] = 2,
    [BUCKETIZE_OPTIONS] = 1,
    [GELU_OPTIONS] = 1,
    [SCATTER_OPTIONS] = 7,
    [HLO_PAD_OPTIONS] = 3,
    [HLO_WINDOW_OPTIONS] = 6,
    [HLO_GATHER_OPTIONS] = 6,
    [REDUCE_WINDOW_OPTIONS] = 1,
    [COMPOSITE_OPTIONS] = 5,
    [CASE_OPTIONS] = 1,
};

/* The options that are enums of one byte. Recurrent operators check their own activations. */
static const struct {
    int32_t options;
    int32_t field;
    int32_t last; /* the highest value that pynn computes */
    const char *name;
} enums[] = {
    {CONV_OPTIONS, WINDOW_PADDING, PADDING_VALID, "padding"},
    {DEPTHWISE_OPTIONS, WINDOW_PADDING, PADDING_VALID, "padding"},
    {POOL_OPTIONS, WINDOW_PADDING, PADDING_VALID, "padding"},
    {TRANSPOSE_CONV_OPTIONS, WINDOW_PADDING, PADDING_VALID, "padding"},
    {CONV_3D_OPTIONS, WINDOW_PADDING, PADDING_VALID, "padding"},
    {MIRROR_PAD_OPTIONS, MIRROR_PAD_SYMMETRIC, 1, "mode"},
    {LSTM_OPTIONS, LSTM_BASIC_KERNEL, 1, "kernel_type"},
    {CONV_OPTIONS, CONV_ACTIVATION, FUSED_RELU6},
    {DEPTHWISE_OPTIONS, DEPTHWISE_ACTIVATION, FUSED_RELU6},
    {POOL_OPTIONS, POOL_ACTIVATION, FUSED_RELU6},
    {TRANSPOSE_CONV_OPTIONS, CONV_ACTIVATION, FUSED_RELU6},
    {CONV_3D_OPTIONS, CONV_3D_ACTIVATION, FUSED_RELU6},
    {FULLY_CONNECTED_OPTIONS, FULLY_CONNECTED_ACTIVATION, FUSED_TANH},
    {ADD_OPTIONS, BINARY_ACTIVATION, FUSED_RELU6},
    {SUB_OPTIONS, BINARY_ACTIVATION, FUSED_RELU6},
    {MUL_OPTIONS, BINARY_ACTIVATION, FUSED_RELU6},
    {DIV_OPTIONS, BINARY_ACTIVATION, FUSED_RELU6},
};

/* Writers leave out a field that has its default, so one that is there means something. */
static int32_t find_newer_field(const pynn_tflite_operator *op)
{
    int32_t tag;
    pynn_fb_table options = pynn_tflite_options_of(op->table, &tag);
    bool known = (size_t)tag < PYNN_COUNT_OF(field_counts);
    for (int32_t field = known ? field_counts[tag] : 0; field < options.field_count; field++) {
        if (pynn_fb_has(options, field) || !pynn_fb_spend(options.file, 1)) {
            return field;
        }
    }
    return PYNN_UNKNOWN;
}

bool pynn_tflite_refuse_options(const pynn_tflite_operator *op, pynn_tflite_cause *cause)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(enums); i++) {
        int32_t value = pynn_fb_uint8(op->options, enums[i].field, 0);
        if (enums[i].options != op->mapping->options || value <= enums[i].last) {
            continue;
        }
        if (enums[i].name == NULL && value <= FUSED_SIGN_BIT) {
            return pynn_tflite_explain(cause,
                                       "its fused activation is %s, which LiteRT's kernels do not "
                                       "agree on; export the activation as an operator of its own",
                                       value == FUSED_TANH ? "TANH" : "SIGN_BIT");
        }
        return pynn_tflite_explain(cause, "its %s is %d, which is newer than pynn",
                                   enums[i].name != NULL ? enums[i].name : "fused activation",
                                   value);
    }
    int32_t field = find_newer_field(op);
    return field != PYNN_UNKNOWN &&
           pynn_tflite_explain(cause, "it sets option number %d, which is newer than pynn", field);
}
