/* The kind of a field says how its option is stored. A choice is always a fused activation, and a
 * padding is SAME or VALID. */
#include "formats/tflite/option_table.h"

#include "base/integers.h"
#include "formats/tflite/schema.h"

#include <string.h>

enum { HEIGHT, WIDTH };
enum { VOLUME_DEPTH, VOLUME_HEIGHT, VOLUME_WIDTH };

typedef struct {
    int32_t tag;
    int32_t option;
    const char *field;
    int32_t axis;     /* of a spatial field */
    int32_t fallback; /* the schema's default */
} binding;

#define WINDOW(tag)                                                                                \
    {tag, WINDOW_PADDING, "padding"}, {tag, WINDOW_STRIDE_W, "stride", WIDTH},                     \
    {                                                                                              \
        tag, WINDOW_STRIDE_H, "stride", HEIGHT                                                     \
    }

#define LSTM(tag)                                                                                  \
    {tag, LSTM_ACTIVATION, "activation"}, {tag, LSTM_CELL_CLIP, "cell_clip"},                      \
        {tag, LSTM_PROJECTION_CLIP, "projection_clip"}

static const binding bindings[] = {
    WINDOW(CONV_OPTIONS),
    {CONV_OPTIONS, CONV_ACTIVATION, "activation"},
    {CONV_OPTIONS, CONV_DILATION_W, "dilation", WIDTH, 1},
    {CONV_OPTIONS, CONV_DILATION_H, "dilation", HEIGHT, 1},
    WINDOW(DEPTHWISE_OPTIONS),
    {DEPTHWISE_OPTIONS, DEPTHWISE_ACTIVATION, "activation"},
    {DEPTHWISE_OPTIONS, DEPTHWISE_DILATION_W, "dilation", WIDTH, 1},
    {DEPTHWISE_OPTIONS, DEPTHWISE_DILATION_H, "dilation", HEIGHT, 1},
    WINDOW(TRANSPOSE_CONV_OPTIONS),
    {TRANSPOSE_CONV_OPTIONS, CONV_ACTIVATION, "activation"},
    WINDOW(POOL_OPTIONS),
    {POOL_OPTIONS, POOL_WIDTH, "size", WIDTH},
    {POOL_OPTIONS, POOL_HEIGHT, "size", HEIGHT},
    {POOL_OPTIONS, POOL_ACTIVATION, "activation"},
    {CONV_3D_OPTIONS, WINDOW_PADDING, "padding"},
    {CONV_3D_OPTIONS, CONV_3D_STRIDE_D, "stride", VOLUME_DEPTH},
    {CONV_3D_OPTIONS, CONV_3D_STRIDE_W, "stride", VOLUME_WIDTH},
    {CONV_3D_OPTIONS, CONV_3D_STRIDE_H, "stride", VOLUME_HEIGHT},
    {CONV_3D_OPTIONS, CONV_3D_ACTIVATION, "activation"},
    {CONV_3D_OPTIONS, CONV_3D_DILATION_D, "dilation", VOLUME_DEPTH, 1},
    {CONV_3D_OPTIONS, CONV_3D_DILATION_W, "dilation", VOLUME_WIDTH, 1},
    {CONV_3D_OPTIONS, CONV_3D_DILATION_H, "dilation", VOLUME_HEIGHT, 1},
    {FULLY_CONNECTED_OPTIONS, FULLY_CONNECTED_ACTIVATION, "activation"},
    {BATCH_MATMUL_OPTIONS, BATCH_MATMUL_ADJOINT_X, "transpose_x"},
    {BATCH_MATMUL_OPTIONS, BATCH_MATMUL_ADJOINT_Y, "transpose_y"},
    {RESIZE_BILINEAR_OPTIONS, BILINEAR_ALIGN_CORNERS, "align_corners"},
    {RESIZE_BILINEAR_OPTIONS, BILINEAR_HALF_PIXEL, "half_pixel_centers"},
    {RESIZE_NEAREST_OPTIONS, NEAREST_ALIGN_CORNERS, "align_corners"},
    {RESIZE_NEAREST_OPTIONS, NEAREST_HALF_PIXEL, "half_pixel_centers"},
    {LOCAL_RESPONSE_OPTIONS, LOCAL_RESPONSE_BIAS, "k"},
    {LOCAL_RESPONSE_OPTIONS, LOCAL_RESPONSE_ALPHA, "alpha"},
    {LOCAL_RESPONSE_OPTIONS, LOCAL_RESPONSE_BETA, "beta"},

    {ADD_OPTIONS, BINARY_ACTIVATION, "activation"},
    {SUB_OPTIONS, BINARY_ACTIVATION, "activation"},
    {MUL_OPTIONS, BINARY_ACTIVATION, "activation"},
    {DIV_OPTIONS, BINARY_ACTIVATION, "activation"},
    {LEAKY_RELU_OPTIONS, LEAKY_RELU_ALPHA, "a"},
    {FAKE_QUANT_OPTIONS, FAKE_QUANT_MIN, "min"},
    {FAKE_QUANT_OPTIONS, FAKE_QUANT_MAX, "max"},
    {FAKE_QUANT_OPTIONS, FAKE_QUANT_BITS, "bits"},
    {FAKE_QUANT_OPTIONS, FAKE_QUANT_NARROW, "narrow_range"},
    {SOFTMAX_OPTIONS, SOFTMAX_BETA, "beta"},
    {REDUCER_OPTIONS, REDUCER_KEEP_DIMS, "keep_dims"},
    {CUMSUM_OPTIONS, CUMSUM_EXCLUSIVE, "exclusive"},
    {CUMSUM_OPTIONS, CUMSUM_REVERSE, "reverse"},

    {SQUEEZE_OPTIONS, SQUEEZE_AXES, "axes"},
    {CONCATENATION_OPTIONS, CONCATENATION_AXIS, "axis"},
    {PACK_OPTIONS, PACK_AXIS, "axis"},
    {UNPACK_OPTIONS, UNPACK_AXIS, "axis"},
    {STRIDED_SLICE_OPTIONS, SLICE_BEGIN_MASK, "begin_mask"},
    {STRIDED_SLICE_OPTIONS, SLICE_END_MASK, "end_mask"},
    {STRIDED_SLICE_OPTIONS, SLICE_ELLIPSIS, "ellipsis_mask"},
    {STRIDED_SLICE_OPTIONS, SLICE_NEW_AXIS, "new_axis_mask"},
    {STRIDED_SLICE_OPTIONS, SLICE_SHRINK, "shrink_axis_mask"},
    {STRIDED_SLICE_OPTIONS, SLICE_OFFSET, "offset"},
    {REVERSE_SEQUENCE_OPTIONS, REVERSE_SEQUENCE_AXIS, "sequence_axis"},
    {REVERSE_SEQUENCE_OPTIONS, REVERSE_SEQUENCE_BATCH_AXIS, "batch_axis"},
    {SPACE_TO_DEPTH_OPTIONS, DEPTH_BLOCK_SIZE, "block"},
    {DEPTH_TO_SPACE_OPTIONS, DEPTH_BLOCK_SIZE, "block"},
    {GATHER_OPTIONS, GATHER_AXIS, "axis"},
    {GATHER_OPTIONS, GATHER_BATCH_DIMS, "batch_dims"},
    {ONE_HOT_OPTIONS, ONE_HOT_AXIS, "axis"},

    {SVDF_OPTIONS, SVDF_RANK, "rank"},
    {SVDF_OPTIONS, SVDF_ACTIVATION, "activation"},
    {RNN_OPTIONS, RNN_ACTIVATION, "activation"},
    {SEQUENCE_RNN_OPTIONS, SEQUENCE_RNN_TIME_MAJOR, "time_major"},
    {SEQUENCE_RNN_OPTIONS, SEQUENCE_RNN_ACTIVATION, "activation"},
    {BIDIRECTIONAL_RNN_OPTIONS, SEQUENCE_RNN_TIME_MAJOR, "time_major"},
    {BIDIRECTIONAL_RNN_OPTIONS, SEQUENCE_RNN_ACTIVATION, "activation"},
    LSTM(LSTM_OPTIONS),
    LSTM(SEQUENCE_LSTM_OPTIONS),
    {SEQUENCE_LSTM_OPTIONS, SEQUENCE_LSTM_TIME_MAJOR, "time_major"},
    LSTM(BIDIRECTIONAL_LSTM_OPTIONS),
    {BIDIRECTIONAL_LSTM_OPTIONS, BIDIRECTIONAL_LSTM_TIME_MAJOR, "time_major", .fallback = true},
};

/* As the layers' choices name them. */
static const char *const fused_names[] = {
    [FUSED_NONE] = "none",   [FUSED_RELU] = "relu", [FUSED_RELU_N1_TO_1] = "relu_n1_to_1",
    [FUSED_RELU6] = "relu6", [FUSED_TANH] = "tanh", NULL,
};

static int32_t position_of(const char *name, const char *const *names)
{
    for (int32_t i = 0; names[i] != NULL; i++) {
        if (strcmp(name, names[i]) == 0) {
            return i;
        }
    }
    return PYNN_UNKNOWN;
}

static int32_t fused_code(const pynn_field *field, const void *member)
{
    return position_of(field->choices[*(const int32_t *)member], fused_names);
}

static pynn_status read_option(pynn_fb_table options, const binding *row, const pynn_field *field,
                               void *member, pynn_region *region, pynn_error *error)
{
    switch (field->kind) {
    case PYNN_FIELD_BOOL:
        *(bool *)member = pynn_fb_bool(options, row->option, row->fallback);
        return PYNN_OK;
    case PYNN_FIELD_FLOAT:
        *(float *)member = pynn_fb_float(options, row->option, 0);
        return PYNN_OK;
    case PYNN_FIELD_PADDING:
        *(pynn_padding *)member =
            (pynn_padding){pynn_fb_int8(options, row->option, PADDING_SAME) == PADDING_SAME};
        return PYNN_OK;
    case PYNN_FIELD_CHOICE: {
        /* The mapper deals with an activation that the layer lacks. */
        int32_t code = pynn_fb_uint8(options, row->option, FUSED_NONE);
        int32_t choice = code <= FUSED_TANH ? position_of(fused_names[code], field->choices) : 0;
        *(int32_t *)member = choice != PYNN_UNKNOWN ? choice : 0;
        return PYNN_OK;
    }
    case PYNN_FIELD_INTS:
        return pynn_fb_ints(options, row->option, region, member, error);
    default:
        ((int32_t *)member)[row->axis] = pynn_fb_int32(options, row->option, row->fallback);
        return PYNN_OK;
    }
}

pynn_status pynn_tflite_read_options(pynn_fb_table options, int32_t tag,
                                     const pynn_layer_type *type, void *descriptor,
                                     pynn_region *region, pynn_error *error)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(bindings); i++) {
        if (bindings[i].tag == tag) {
            const pynn_field *field = pynn_find_field(type, bindings[i].field);
            PYNN_TRY(read_option(options, &bindings[i], field, (char *)descriptor + field->offset,
                                 region, error));
        }
    }
    return PYNN_OK;
}

static void write_option(pynn_fb_writer *writer, const binding *row, const pynn_field *field,
                         const void *member, pynn_fb_fields *options)
{
    const pynn_ints *list = member;
    switch (field->kind) {
    case PYNN_FIELD_BOOL:
        pynn_fb_set_int8(options, row->option, *(const bool *)member);
        break;
    case PYNN_FIELD_FLOAT:
        pynn_fb_set_float(options, row->option, *(const float *)member);
        break;
    case PYNN_FIELD_PADDING:
        pynn_fb_set_int8(options, row->option,
                         ((const pynn_padding *)member)->same ? PADDING_SAME : PADDING_VALID);
        break;
    case PYNN_FIELD_CHOICE:
        pynn_fb_set_int8(options, row->option, fused_code(field, member));
        break;
    case PYNN_FIELD_INTS:
        pynn_fb_set_ref(options, row->option,
                        pynn_fb_write_vector(writer, list->values, list->count, sizeof(int32_t)));
        break;
    default:
        pynn_fb_set_int32(options, row->option, ((const int32_t *)member)[row->axis]);
    }
}

void pynn_tflite_write_options(pynn_fb_writer *writer, int32_t tag, const pynn_node *node,
                               pynn_fb_fields *options)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(bindings); i++) {
        if (bindings[i].tag == tag) {
            const pynn_field *field = pynn_find_field(node->type, bindings[i].field);
            write_option(writer, &bindings[i], field,
                         (const char *)node->descriptor + field->offset, options);
        }
    }
}

bool pynn_tflite_options_hold(int32_t tag, const pynn_node *node, const pynn_field *field)
{
    bool bound = false;
    for (size_t i = 0; !bound && i < PYNN_COUNT_OF(bindings); i++) {
        bound = bindings[i].tag == tag && strcmp(bindings[i].field, field->name) == 0;
    }
    const void *member = (const char *)node->descriptor + field->offset;
    if (bound && field->kind == PYNN_FIELD_PADDING) {
        const pynn_padding *padding = member;
        const pynn_padding none = {0};
        return padding->same ||
               memcmp(padding->amounts, none.amounts, field->axes * sizeof *none.amounts) == 0;
    }
    return bound && (field->kind != PYNN_FIELD_CHOICE || fused_code(field, member) != PYNN_UNKNOWN);
}
