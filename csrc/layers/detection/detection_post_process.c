/* DetectionPostProcess ends an SSD detector. It decodes boxes against their anchors, both given as
 * (y, x, height, width), and keeps the best that do not overlap. The regular form suppresses within
 * each class. The fast form suppresses once, by each box's best score, and reports that box's best
 * classes. A column of scores more than there are classes is the background, and comes first. */
#include "base/integers.h"
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/detection/boxes.h"
#include "layers/detection/detection.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

enum { BOXES, CLASSES, SCORES, COUNT, OUTPUTS };

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_detection_post_process, num_classes, INT),
    PYNN_FIELD(pynn_detection_post_process, max_detections, INT),
    PYNN_FIELD(pynn_detection_post_process, max_classes_per_detection, INT),
    PYNN_FIELD(pynn_detection_post_process, detections_per_class, INT),
    PYNN_FIELD(pynn_detection_post_process, score_threshold, FLOAT),
    PYNN_FIELD(pynn_detection_post_process, iou_threshold, FLOAT),
    PYNN_FIELD(pynn_detection_post_process, use_regular_nms, BOOL),
    PYNN_FIELD(pynn_detection_post_process, scale_y, FLOAT),
    PYNN_FIELD(pynn_detection_post_process, scale_x, FLOAT),
    PYNN_FIELD(pynn_detection_post_process, scale_h, FLOAT),
    PYNN_FIELD(pynn_detection_post_process, scale_w, FLOAT),
    {0},
};

static const pynn_detection_post_process defaults = {
    .num_classes = 1,
    .max_detections = 10,
    .max_classes_per_detection = 1,
    .detections_per_class = 100,
    .iou_threshold = 0.5F,
    .scale_y = 10,
    .scale_x = 10,
    .scale_h = 5,
    .scale_w = 5,
};

static const pynn_input inputs[] = {
    {"box_encodings"}, {"scores"}, {"anchors", PYNN_REQUIRED_TO_RUN}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_detection_post_process *d = node->descriptor;
    if (d->max_detections < 0 || d->max_classes_per_detection < 1) {
        return pynn_node_invalid(node, error,
                                 "max_detections is %d and max_classes_per_detection %d, expected "
                                 "at least 0 and 1",
                                 d->max_detections, d->max_classes_per_detection);
    }
    int32_t rows;
    PYNN_TRY(pynn_narrow_size(node, (int64_t)d->max_detections * d->max_classes_per_detection,
                              &rows, error));
    outputs[BOXES] = (pynn_shape){3, {1, rows, 4}};
    outputs[CLASSES] = (pynn_shape){2, {1, rows}};
    outputs[SCORES] = outputs[CLASSES];
    outputs[COUNT] = (pynn_shape){1, {1}};
    return PYNN_OK;
}

static pynn_status check_shapes(const pynn_node *node, pynn_error *error)
{
    const pynn_detection_post_process *d = node->descriptor;
    PYNN_TRY(pynn_expect_shape(node, PYNN_DETECTION_ENCODINGS,
                               (pynn_shape){3, {1, PYNN_UNKNOWN, PYNN_UNKNOWN}}, error));
    const int32_t *encodings = node->inputs[PYNN_DETECTION_ENCODINGS]->shape.dims;
    if (encodings[2] != PYNN_UNKNOWN && encodings[2] < 4) {
        return pynn_node_invalid(node, error, "a box has %d number(s), expected at least 4",
                                 encodings[2]);
    }
    PYNN_TRY(
        pynn_expect_shape(node, PYNN_DETECTION_ANCHORS, (pynn_shape){2, {encodings[1], 4}}, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_DETECTION_SCORES,
                               (pynn_shape){3, {1, encodings[1], PYNN_UNKNOWN}}, error));
    int32_t columns = node->inputs[PYNN_DETECTION_SCORES]->shape.dims[2];
    if (d->num_classes < 1 ||
        (pynn_dims_differ(columns, d->num_classes) && columns - 1 != d->num_classes)) {
        return pynn_node_invalid(node, error,
                                 "a box has %d score(s) for %d class(es), expected at least one "
                                 "class and at most one score more",
                                 columns, d->num_classes);
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_detection_post_process *d = node->descriptor;
    PYNN_TRY(check_shapes(node, error));
    if (!(d->iou_threshold > 0 && d->iou_threshold <= 1)) {
        return pynn_node_invalid(node, error, "iou_threshold is %g, expected it in (0, 1]",
                                 d->iou_threshold);
    }
    if (d->use_regular_nms && d->detections_per_class < 1) {
        return pynn_node_invalid(node, error, "detections_per_class is %d, expected at least 1",
                                 d->detections_per_class);
    }
    for (int32_t i = 0; i < OUTPUTS; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(PYNN_FLOAT32), error));
    }
    PYNN_TRY(pynn_expect_scales(node, node->inputs[PYNN_DETECTION_SCORES], error));
    return pynn_reals_check_all(node, error);
}

/* Only the boxes that come up as candidates are decoded. */
static pynn_box decode(const pynn_node *node, int32_t box)
{
    const pynn_detection_post_process *d = node->descriptor;
    const pynn_tensor *encodings = node->inputs[PYNN_DETECTION_ENCODINGS];
    const float scales[] = {d->scale_y, d->scale_x, d->scale_h, d->scale_w};
    double code[4];
    double anchor[4];
    for (int32_t i = 0; i < 4; i++) {
        code[i] = (double)(float)pynn_load_real(encodings, box * encodings->shape.dims[2] + i) /
                  scales[i];
        anchor[i] = (float)pynn_load_real(node->inputs[PYNN_DETECTION_ANCHORS], box * 4 + i);
    }
    float y = (float)(code[0] * anchor[2] + anchor[0]);
    float x = (float)(code[1] * anchor[3] + anchor[1]);
    float half_height = (float)(0.5 * pynn_exp(code[2]) * anchor[2]);
    float half_width = (float)(0.5 * pynn_exp(code[3]) * anchor[3]);
    return (pynn_box){y - half_height, x - half_width, y + half_height, x + half_width};
}

typedef struct {
    const pynn_node *node;
    const pynn_detection_post_process *descriptor;
    int32_t boxes;
    int32_t columns;
    const pynn_tensor *scores;
    pynn_candidates queue;
    int32_t kept; /* the survivors of the last suppression, best first */
    int32_t *kept_indices;
    pynn_box *kept_boxes;
} detector;

static int32_t score_index(const detector *state, int32_t box, int32_t label)
{
    return (box + 1) * state->columns - state->descriptor->num_classes + label;
}

static float score_of(const detector *state, int32_t box, int32_t label)
{
    return (float)pynn_load_real(state->scores, score_index(state, box, label));
}

/* Most of a detector's work is the search for each box's best score. These two take BLOCK or more
 * values in blocks, which compilers turn into vectors; the last block overlaps the one before. */
enum { BLOCK = 16 };

/* Flipping the top bit of an int8 gives the uint8 that is 128 greater. */
static uint8_t greatest_byte(const uint8_t *bytes, int32_t count, uint8_t flip)
{
    uint8_t best = 0;
    uint8_t bests[BLOCK] = {0};
    for (int32_t left = count; left > 0; left -= BLOCK) {
        const uint8_t *block = bytes + pynn_max(left - BLOCK, 0);
        for (int32_t i = 0; i < BLOCK; i++) {
            uint8_t value = block[i] ^ flip;
            bests[i] = value > bests[i] ? value : bests[i];
        }
    }
    for (int32_t i = 0; i < BLOCK; i++) {
        best = bests[i] > best ? bests[i] : best;
    }
    return best;
}

static float greatest_float(const float *values, int32_t count)
{
    float best = -INFINITY;
    float bests[BLOCK];
    for (int32_t i = 0; i < BLOCK; i++) {
        bests[i] = best;
    }
    for (int32_t left = count; left > 0; left -= BLOCK) {
        const float *block = values + pynn_max(left - BLOCK, 0);
        for (int32_t i = 0; i < BLOCK; i++) {
            bests[i] = block[i] > bests[i] ? block[i] : bests[i];
        }
    }
    for (int32_t i = 0; i < BLOCK; i++) {
        best = bests[i] > best ? bests[i] : best;
    }
    return best;
}

/* Passes over NaN. The scale is positive, so the greatest stored value is the greatest score. */
static float best_score(const detector *state, int32_t box)
{
    const pynn_tensor *scores = state->scores;
    int32_t count = state->descriptor->num_classes;
    int32_t first = score_index(state, box, 0);
    if (count >= BLOCK && scores->dtype == PYNN_FLOAT32) {
        return greatest_float((const float *)scores->data + first, count);
    }
    if (count >= BLOCK && pynn_dtype_in(scores->dtype, PYNN_8_BIT)) {
        uint8_t flip = scores->dtype == PYNN_INT8 ? 128 : 0;
        int32_t best = greatest_byte((const uint8_t *)scores->data + first, count, flip) - flip;
        return pynn_scale(scores, 0) * (float)(best - pynn_zero_point(scores, 0));
    }
    float best = -INFINITY;
    for (int32_t label = 0; label < count; label++) {
        float score = score_of(state, box, label);
        best = score > best ? score : best;
    }
    return best;
}

static void propose(detector *state, int32_t box, float score)
{
    if (score >= state->descriptor->score_threshold) {
        pynn_candidates_push(&state->queue, (pynn_candidate){score, box});
    }
}

/* Empties the queue, keeping up to `limit` boxes that overlap no better one. */
static pynn_status suppress(detector *state, int32_t limit, pynn_context *context,
                            pynn_error *error)
{
    state->kept = 0;
    while (state->kept < limit && state->queue.count > 0) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t index = pynn_candidates_pop(&state->queue).index;
        pynn_box box = decode(state->node, index);
        bool hidden = false;
        for (int32_t i = 0; i < state->kept && !hidden; i++) {
            hidden =
                pynn_box_overlap(&state->kept_boxes[i], &box) > state->descriptor->iou_threshold;
        }
        if (!hidden) {
            state->kept_indices[state->kept] = index;
            state->kept_boxes[state->kept++] = box;
        }
    }
    state->queue.count = 0;
    return PYNN_OK;
}

static void report(const detector *state, int32_t row, int32_t box, int32_t label)
{
    pynn_tensor *const *outputs = state->node->outputs;
    pynn_box corners = decode(state->node, box);
    pynn_reals_store(outputs[BOXES], 4 * row, 4,
                     (float[]){corners.top, corners.left, corners.bottom, corners.right});
    pynn_store_real(outputs[CLASSES], row, label);
    pynn_store_real(outputs[SCORES], row, score_of(state, box, label));
}

static pynn_status detect_regular(detector *state, pynn_context *context, pynn_error *error)
{
    const pynn_detection_post_process *d = state->descriptor;
    int32_t limit =
        (int32_t)pynn_min(pynn_min(d->detections_per_class, d->max_detections), state->boxes);
    const float *scores;
    PYNN_TRY(pynn_reals_view(state->scores, context->scratch, &scores, error));
    pynn_candidates survivors;
    PYNN_TRY(pynn_candidates_begin(limit * d->num_classes, context, &survivors, error));
    for (int32_t label = 0; label < d->num_classes; label++) {
        for (int32_t box = 0; box < state->boxes; box++) {
            propose(state, box, scores[score_index(state, box, label)]);
        }
        PYNN_TRY(suppress(state, limit, context, error));
        for (int32_t i = 0; i < state->kept; i++) {
            int32_t box = state->kept_indices[i];
            pynn_candidates_push(&survivors, (pynn_candidate){score_of(state, box, label),
                                                              label * state->boxes + box});
        }
    }
    int32_t count = (int32_t)pynn_min(survivors.count, d->max_detections);
    for (int32_t row = 0; row < count; row++) {
        int32_t index = pynn_candidates_pop(&survivors).index;
        report(state, row, index % state->boxes, index / state->boxes);
    }
    pynn_store_real(state->node->outputs[COUNT], 0, count);
    return PYNN_OK;
}

static pynn_status detect_fast(detector *state, pynn_context *context, pynn_error *error)
{
    const pynn_detection_post_process *d = state->descriptor;
    for (int32_t box = 0; box < state->boxes; box++) {
        propose(state, box, best_score(state, box));
    }
    PYNN_TRY(suppress(state, d->max_detections, context, error));
    pynn_candidates labels;
    PYNN_TRY(pynn_candidates_begin(d->num_classes, context, &labels, error));
    for (int32_t i = 0; i < state->kept; i++) {
        int32_t box = state->kept_indices[i];
        labels.count = 0;
        for (int32_t label = 0; label < d->num_classes; label++) {
            pynn_candidates_push(&labels, (pynn_candidate){score_of(state, box, label), label});
        }
        for (int32_t j = 0; j < d->max_classes_per_detection && labels.count > 0; j++) {
            report(state, i * d->max_classes_per_detection + j, box,
                   pynn_candidates_pop(&labels).index);
        }
    }
    pynn_store_real(state->node->outputs[COUNT], 0, state->kept);
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_detection_post_process *d = node->descriptor;
    const pynn_tensor *scores = node->inputs[PYNN_DETECTION_SCORES];
    for (int32_t i = 0; i < OUTPUTS; i++) {
        if (pynn_elements(node->outputs[i]) > 0) {
            memset(node->outputs[i]->data, 0, pynn_tensor_bytes(node->outputs[i]));
        }
    }
    detector state = {node, d, scores->shape.dims[1], scores->shape.dims[2], scores};
    if (state.boxes == 0) {
        return PYNN_OK;
    }

    PYNN_TRY(pynn_candidates_begin(state.boxes, context, &state.queue, error));
    size_t most = pynn_min(state.boxes, d->max_detections);
    state.kept_indices = pynn_scratch(context, most, sizeof *state.kept_indices, error);
    PYNN_TRY_POINTER(state.kept_indices, error);
    state.kept_boxes = pynn_scratch(context, most, sizeof *state.kept_boxes, error);
    PYNN_TRY_POINTER(state.kept_boxes, error);
    return d->use_regular_nms ? detect_regular(&state, context, error)
                              : detect_fast(&state, context, error);
}

const pynn_layer_type pynn_type_detection_post_process = {
    .name = "DetectionPostProcess",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_REALS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_detection_post_process),
    .inputs = inputs,
    .output_count = OUTPUTS,
    .infer = infer,
    .infer_type = pynn_infer_float32,
    .check = check,
    .run = run,
    .traits = {.quadratic = true},
};
