/* The custom operators of common models, and why others cannot run. */
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/mappers.h"
#include "layers/attention/attention.h"
#include "layers/detection/detection.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/signal/audio.h"
#include "layers/signal/hadamard.h"
#include "layers/spatial/indexed_pooling.h"

#include <string.h>

static const struct {
    const char *prefix;
    const char *cause;
} causes[] = {
    {"edgetpu-custom-op",
     "the model is compiled for the Edge TPU; use the model that it was compiled from, whose name "
     "usually lacks '_edgetpu'"},
    {"ethos-u", "the model is compiled by Vela for an Ethos-U NPU; use the model that it was "
                "compiled from, whose name usually lacks '_vela'"},
    {"Flex", "it is a Flex operator, which needs TensorFlow itself; convert the model without "
             "SELECT_TF_OPS, or supply an implementation with custom_ops"},
};

const char *pynn_tflite_explain_missing(const char *name)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(causes); i++) {
        if (strncmp(name, causes[i].prefix, strlen(causes[i].prefix)) == 0) {
            return causes[i].cause;
        }
    }
    return "";
}

/* -1, which the layer refuses, for what is not a count. */
static int32_t count_option(pynn_bytes options, const char *key, int32_t fallback)
{
    double value = pynn_flexbuffer_number(options, key, fallback);
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

static float real_option(pynn_bytes options, const char *key)
{
    return (float)pynn_flexbuffer_number(options, key, 0);
}

pynn_status pynn_tflite_map_detection(pynn_tflite_operator *op)
{
    enum { DETECTIONS_PER_CLASS = 100 };
    pynn_bytes options = pynn_tflite_custom_options(op);
    pynn_detection_post_process detection = {
        .num_classes = count_option(options, "num_classes", 0),
        .max_detections = count_option(options, "max_detections", 0),
        .max_classes_per_detection = count_option(options, "max_classes_per_detection", 0),
        .detections_per_class = count_option(options, "detections_per_class", DETECTIONS_PER_CLASS),
        .score_threshold = real_option(options, "nms_score_threshold"),
        .iou_threshold = real_option(options, "nms_iou_threshold"),
        .use_regular_nms = real_option(options, "use_regular_nms") != 0,
        .scale_y = real_option(options, "y_scale"),
        .scale_x = real_option(options, "x_scale"),
        .scale_h = real_option(options, "h_scale"),
        .scale_w = real_option(options, "w_scale"),
    };
    return pynn_tflite_emit(op, &detection);
}

/* MediaPipe's options are C structs of 32-bit integers, which start alike. */
enum { PADDING, STRIDE_W, STRIDE_H, WIDTH, HEIGHT, ACTIVATION, STRUCT_FIELDS };
enum { SAME = 1, VALID };

static pynn_status read_struct(pynn_tflite_operator *op, size_t count, int32_t *fields)
{
    pynn_bytes options = pynn_tflite_custom_options(op);
    if (options.size < count * sizeof *fields) {
        return pynn_tflite_invalid(op, "it has %zu bytes of options, expected at least %zu",
                                   options.size, count * sizeof *fields);
    }
    memcpy(fields, options.data, count * sizeof *fields);
    return PYNN_OK;
}

pynn_status pynn_tflite_map_transpose_bias(pynn_tflite_operator *op)
{
    int32_t fields[STRUCT_FIELDS] = {0};
    PYNN_TRY(read_struct(op, STRIDE_H + 1, fields));
    pynn_transpose_convolution convolution = {
        .stride = {fields[STRIDE_H], fields[STRIDE_W]},
        .padding = {.same = fields[PADDING] == SAME},
        .dilation = {1, 1},
    };
    return pynn_tflite_emit(op, &convolution);
}

/* The indices are float32, and count the taps of their window. */
pynn_status pynn_tflite_map_indexed_pooling(pynn_tflite_operator *op)
{
    bool unpools = op->mapping->type == &pynn_type_max_unpool;
    int32_t fields[STRUCT_FIELDS] = {0};
    PYNN_TRY(read_struct(op, STRUCT_FIELDS, fields));
    if (fields[ACTIVATION] != FUSED_NONE || (fields[PADDING] != SAME && fields[PADDING] != VALID)) {
        return pynn_tflite_emit_missing(op, "it has a fused activation, or an unknown padding");
    }
    if (unpools && (fields[STRIDE_H] != fields[HEIGHT] || fields[STRIDE_W] != fields[WIDTH] ||
                    pynn_tflite_operand_type(op, PYNN_UNPOOL_INDICES) != TYPE_FLOAT32)) {
        return pynn_tflite_emit_missing(
            op, "pynn has only MediaPipe's form, with float indices and strides equal to the size");
    }
    const int32_t size[] = {fields[HEIGHT], fields[WIDTH]};
    const int32_t stride[] = {fields[STRIDE_H], fields[STRIDE_W]};
    pynn_indexed_pooling pooling = {
        .size = {2, size},
        .stride = {2, stride},
        .padding_rule = fields[PADDING] == SAME ? PYNN_PADDING_SAME : PYNN_PADDING_EXPLICIT,
        .indexing = PYNN_INDEX_WINDOW,
    };
    return pynn_tflite_emit(op, &pooling);
}

pynn_status pynn_tflite_map_spectrogram(pynn_tflite_operator *op)
{
    pynn_bytes options = pynn_tflite_custom_options(op);
    pynn_audio_spectrogram spectrogram = {
        .window_size = count_option(options, "window_size", 0),
        .stride = count_option(options, "stride", 0),
        .squared = real_option(options, "magnitude_squared") != 0,
    };
    return pynn_tflite_emit(op, &spectrogram);
}

/* LiteRT truncates the frequencies to whole hertz. */
pynn_status pynn_tflite_map_mfcc(pynn_tflite_operator *op)
{
    pynn_bytes options = pynn_tflite_custom_options(op);
    pynn_mfcc mfcc = {
        .lower_frequency = (float)count_option(options, "lower_frequency_limit", 0),
        .upper_frequency = (float)count_option(options, "upper_frequency_limit", 0),
        .bands = count_option(options, "filterbank_channel_count", 0),
        .coefficients = count_option(options, "dct_coefficient_count", 0),
    };
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_MFCC_SAMPLE_RATE, 1, &mfcc.sample_rate));
    return pynn_tflite_emit(op, &mfcc);
}

/* The options also hold a random_binary_vector, which LiteRT does not apply either. */
pynn_status pynn_tflite_map_hadamard(pynn_tflite_operator *op)
{
    pynn_hadamard hadamard = {count_option(pynn_tflite_custom_options(op), "hadamard_size", 0)};
    return pynn_tflite_emit(op, &hadamard);
}

pynn_status pynn_tflite_map_attention(pynn_tflite_operator *op)
{
    pynn_bytes options = pynn_tflite_custom_options(op);
    float scale = real_option(options, "scale");
    pynn_attention attention = {
        PYNN_ATTENTION_DEFAULTS,
        .scale = scale > 0 ? scale : 0,
        .softcap = real_option(options, "logit_cap"),
        .query_layout = PYNN_BSHD,
        .key_layout = PYNN_BSHD,
        .value_layout = PYNN_BSHD,
        .output_layout = PYNN_BSHD,
        .all_hidden = PYNN_HIDDEN_NAN,
    };
    if (op->inputs.count > PYNN_ATTENTION_MASK + 1) {
        return pynn_tflite_invalid(op, "it has %d inputs, expected 3 or 4", op->inputs.count);
    }
    return pynn_tflite_emit(op, &attention);
}

/* The quantization debugger's operator: a tensor's real values less those of its float original. */
pynn_status pynn_tflite_map_numeric_verify(pynn_tflite_operator *op)
{
    if (real_option(pynn_tflite_custom_options(op), "log_if_failed") != 0) {
        return pynn_tflite_emit_missing(op, "with log_if_failed it is to stop the run on a "
                                            "difference; use pynn compare instead");
    }
    pynn_slot *values[2];
    PYNN_TRY(pynn_tflite_source(op, 0, &values[0]));
    PYNN_TRY(pynn_tflite_source(op, 1, &values[1]));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_dequantize, NULL, values, 1));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_subtraction, NULL, values, 2));
    return pynn_tflite_write_result(op, values[0]);
}
