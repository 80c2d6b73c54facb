/* The custom operators of common models, and why others cannot run. */
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/mappers.h"
#include "layers/detection/detection.h"
#include "layers/matrix/transpose_convolution.h"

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

/* MediaPipe's options are a C struct of 32-bit integers. */
pynn_status pynn_tflite_map_transpose_bias(pynn_tflite_operator *op)
{
    enum { PADDING, STRIDE_W, STRIDE_H, FIELDS };
    enum { SAME = 1 };
    int32_t fields[FIELDS];
    pynn_bytes options = pynn_tflite_custom_options(op);
    if (options.size < sizeof fields) {
        return pynn_tflite_invalid(op, "it has %zu bytes of options, expected at least %zu",
                                   options.size, sizeof fields);
    }
    memcpy(fields, options.data, sizeof fields);
    pynn_transpose_convolution convolution = {
        .stride = {fields[STRIDE_H], fields[STRIDE_W]},
        .padding = {.same = fields[PADDING] == SAME},
        .dilation = {1, 1},
    };
    return pynn_tflite_emit(op, &convolution);
}
