#include "formats/tflite/custom_options.h"

#include "base/integers.h"
#include "layers/list.h"

typedef struct {
    const pynn_layer_type *type;
    const char *key; /* in alphabetical order within a type, as a FlexBuffer has them */
    const char *field;
    bool whole; /* a float field that LiteRT truncates */
    int32_t fallback;
} binding;

static const binding bindings[] = {
    {&pynn_type_detection_post_process, "detections_per_class", "detections_per_class",
     .fallback = 100},
    {&pynn_type_detection_post_process, "h_scale", "scale_h"},
    {&pynn_type_detection_post_process, "max_classes_per_detection", "max_classes_per_detection"},
    {&pynn_type_detection_post_process, "max_detections", "max_detections"},
    {&pynn_type_detection_post_process, "nms_iou_threshold", "iou_threshold"},
    {&pynn_type_detection_post_process, "nms_score_threshold", "score_threshold"},
    {&pynn_type_detection_post_process, "num_classes", "num_classes"},
    {&pynn_type_detection_post_process, "use_regular_nms", "use_regular_nms"},
    {&pynn_type_detection_post_process, "w_scale", "scale_w"},
    {&pynn_type_detection_post_process, "x_scale", "scale_x"},
    {&pynn_type_detection_post_process, "y_scale", "scale_y"},
    {&pynn_type_audio_spectrogram, "magnitude_squared", "squared"},
    {&pynn_type_audio_spectrogram, "stride", "stride"},
    {&pynn_type_audio_spectrogram, "window_size", "window_size"},
    {&pynn_type_mfcc, "dct_coefficient_count", "coefficients"},
    {&pynn_type_mfcc, "filterbank_channel_count", "bands"},
    {&pynn_type_mfcc, "lower_frequency_limit", "lower_frequency", true},
    {&pynn_type_mfcc, "upper_frequency_limit", "upper_frequency", true},
    {&pynn_type_hadamard, "hadamard_size", "size"},
};

static int32_t as_count(double value)
{
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

void pynn_tflite_read_custom_options(pynn_bytes options, const pynn_layer_type *type,
                                     void *descriptor)
{
    for (const binding *row = bindings; row < bindings + PYNN_COUNT_OF(bindings); row++) {
        if (row->type != type) {
            continue;
        }
        const pynn_field *field = pynn_find_field(type, row->field);
        void *member = (char *)descriptor + field->offset;
        double value = pynn_flexbuffer_number(options, row->key, row->fallback);
        if (field->kind == PYNN_FIELD_BOOL) {
            *(bool *)member = value != 0;
        } else if (field->kind == PYNN_FIELD_FLOAT) {
            *(float *)member = row->whole ? (float)as_count(value) : (float)value;
        } else {
            *(int32_t *)member = as_count(value);
        }
    }
}

int32_t pynn_tflite_list_custom_options(const pynn_node *node, pynn_flexbuffer_entry *entries)
{
    int32_t count = 0;
    for (const binding *row = bindings; row < bindings + PYNN_COUNT_OF(bindings); row++) {
        if (row->type != node->type) {
            continue;
        }
        const pynn_field *field = pynn_find_field(node->type, row->field);
        const void *member = (const char *)node->descriptor + field->offset;
        double value = field->kind == PYNN_FIELD_BOOL    ? *(const bool *)member
                       : field->kind == PYNN_FIELD_FLOAT ? (double)*(const float *)member
                                                         : *(const int32_t *)member;
        if (row->whole && as_count(value) != value) {
            return 0;
        }
        entries[count++] =
            (pynn_flexbuffer_entry){row->key, row->whole ? PYNN_FIELD_INT : field->kind, value};
    }
    return count;
}
