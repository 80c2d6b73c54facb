/* The custom operators of common models, and why others cannot run. */
#include "formats/tflite/custom_options.h"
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

static float real_option(pynn_bytes options, const char *key)
{
    return (float)pynn_flexbuffer_number(options, key, 0);
}

pynn_status pynn_tflite_map_detection(pynn_tflite_operator *op)
{
    pynn_detection_post_process detection = {0};
    pynn_tflite_read_custom_options(pynn_tflite_custom_options(op), op->mapping->type, &detection);
    return pynn_tflite_emit(op, &detection);
}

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
    int32_t fields[MEDIAPIPE_FIELDS] = {0};
    PYNN_TRY(read_struct(op, MEDIAPIPE_STRIDE_H + 1, fields));
    pynn_transpose_convolution convolution = {
        .stride = {fields[MEDIAPIPE_STRIDE_H], fields[MEDIAPIPE_STRIDE_W]},
        .padding = {.same = fields[MEDIAPIPE_PADDING] == MEDIAPIPE_SAME},
        .dilation = {1, 1},
    };
    return pynn_tflite_emit(op, &convolution);
}

/* The indices are float32, and count the taps of their window. */
pynn_status pynn_tflite_map_indexed_pooling(pynn_tflite_operator *op)
{
    bool unpools = op->mapping->type == &pynn_type_max_unpool;
    int32_t fields[MEDIAPIPE_FIELDS] = {0};
    PYNN_TRY(read_struct(op, MEDIAPIPE_FIELDS, fields));
    if (fields[MEDIAPIPE_ACTIVATION] != FUSED_NONE ||
        (fields[MEDIAPIPE_PADDING] != MEDIAPIPE_SAME &&
         fields[MEDIAPIPE_PADDING] != MEDIAPIPE_VALID)) {
        return pynn_tflite_emit_missing(op, "it has a fused activation, or an unknown padding");
    }
    if (unpools && (fields[MEDIAPIPE_STRIDE_H] != fields[MEDIAPIPE_HEIGHT] ||
                    fields[MEDIAPIPE_STRIDE_W] != fields[MEDIAPIPE_WIDTH] ||
                    pynn_tflite_operand_type(op, PYNN_UNPOOL_INDICES) != TYPE_FLOAT32)) {
        return pynn_tflite_emit_missing(
            op, "pynn has only MediaPipe's form, with float indices and strides equal to the size");
    }
    const int32_t size[] = {fields[MEDIAPIPE_HEIGHT], fields[MEDIAPIPE_WIDTH]};
    const int32_t stride[] = {fields[MEDIAPIPE_STRIDE_H], fields[MEDIAPIPE_STRIDE_W]};
    pynn_indexed_pooling pooling = {
        .size = {2, size},
        .stride = {2, stride},
        .padding_rule =
            fields[MEDIAPIPE_PADDING] == MEDIAPIPE_SAME ? PYNN_PADDING_SAME : PYNN_PADDING_EXPLICIT,
        .indexing = PYNN_INDEX_WINDOW,
    };
    return pynn_tflite_emit(op, &pooling);
}

pynn_status pynn_tflite_map_spectrogram(pynn_tflite_operator *op)
{
    pynn_audio_spectrogram spectrogram = {0};
    pynn_tflite_read_custom_options(pynn_tflite_custom_options(op), op->mapping->type,
                                    &spectrogram);
    return pynn_tflite_emit(op, &spectrogram);
}

pynn_status pynn_tflite_map_mfcc(pynn_tflite_operator *op)
{
    pynn_mfcc mfcc = {0};
    pynn_tflite_read_custom_options(pynn_tflite_custom_options(op), op->mapping->type, &mfcc);
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_MFCC_SAMPLE_RATE, 1, &mfcc.sample_rate));
    return pynn_tflite_emit(op, &mfcc);
}

/* The options also hold a random_binary_vector, which LiteRT does not apply either. */
pynn_status pynn_tflite_map_hadamard(pynn_tflite_operator *op)
{
    pynn_hadamard hadamard = {0};
    pynn_tflite_read_custom_options(pynn_tflite_custom_options(op), op->mapping->type, &hadamard);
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
