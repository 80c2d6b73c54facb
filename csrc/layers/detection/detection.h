/* DetectionPostProcess and NonMaxSuppression. */
#ifndef PYNN_LAYERS_DETECTION_DETECTION_H
#define PYNN_LAYERS_DETECTION_DETECTION_H

#include "layers/list.h"

enum { PYNN_DETECTION_ENCODINGS, PYNN_DETECTION_SCORES, PYNN_DETECTION_ANCHORS };

/* The outputs, all float32: boxes (1, n, 4), classes (1, n), scores (1, n) and their count (1),
 * where n is max_detections * max_classes_per_detection. */
typedef struct {
    int32_t num_classes;
    int32_t max_detections;
    int32_t max_classes_per_detection;
    int32_t detections_per_class;
    float score_threshold;
    float iou_threshold;
    bool use_regular_nms;
    float scale_y;
    float scale_x;
    float scale_h;
    float scale_w;
} pynn_detection_post_process;

/* The inputs after the first two are optional scalars that override the descriptor. */
enum {
    PYNN_SUPPRESSION_BOXES,
    PYNN_SUPPRESSION_SCORES,
    PYNN_SUPPRESSION_MAX_OUTPUT_SIZE,
    PYNN_SUPPRESSION_IOU_THRESHOLD,
    PYNN_SUPPRESSION_SCORE_THRESHOLD,
    PYNN_SUPPRESSION_SIGMA,
};

/* The outputs: int32 indices and float32 scores, each of max_output_size and padded with zeros,
 * and their int32 scalar count. TFLite's V4 has sigma 0 and no use for the scores. */
typedef struct {
    int32_t max_output_size;
    float iou_threshold;
    float score_threshold;
    float sigma;
} pynn_non_max_suppression;

#endif
