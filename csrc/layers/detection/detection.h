/* The layers that choose among boxes, or read the features within them. */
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

/* The inputs after the first two are those of NonMaxSuppression, without sigma. Boxes are (batch,
 * boxes, 4) and scores (batch, classes, boxes). The output is int64 rows of (sample, class, box).
 */
typedef struct {
    int32_t max_output_size; /* for each class of each sample */
    float iou_threshold;
    float score_threshold;
    bool centre_boxes; /* a box is (x, y, width, height) around its centre, not two corners */
} pynn_class_non_max_suppression;

/* For both forms: the types of the inputs after the boxes, and a threshold or its input's value. */
pynn_status pynn_check_suppression_inputs(const pynn_node *node, pynn_error *error);
float pynn_suppression_setting(const pynn_node *node, int32_t input, float fallback);

/* An NCHW input, rows of (x1, y1, x2, y2), and the sample that each row belongs to. */
enum { PYNN_ROI_INPUT, PYNN_ROI_REGIONS, PYNN_ROI_SAMPLES };

/* The last takes no samples, but the largest of the pixels that a bin touches. */
typedef enum { PYNN_ROI_AVERAGE, PYNN_ROI_MAX, PYNN_ROI_MAX_PIXEL } pynn_roi_kind;

typedef struct {
    int32_t size[2];
    pynn_roi_kind kind;
    float scale;            /* from the regions' coordinates to the input's */
    int32_t sampling_ratio; /* points along each side of a bin; 0 for about one per element */
    bool half_pixel_centers;
} pynn_roi_align;

#endif
