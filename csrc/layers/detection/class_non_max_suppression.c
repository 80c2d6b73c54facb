/* ClassNonMaxSuppression is ONNX's form. For each class of each sample it chooses boxes by falling
 * score, passing over any that overlaps a chosen one by more than iou_threshold. */
#include "base/integers.h"
#include "layers/common/deliver.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/reals.h"
#include "layers/detection/boxes.h"
#include "layers/detection/detection.h"
#include "tensor/elements.h"

#include <math.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_class_non_max_suppression, max_output_size, INT),
    PYNN_FIELD(pynn_class_non_max_suppression, iou_threshold, FLOAT),
    PYNN_FIELD(pynn_class_non_max_suppression, score_threshold, FLOAT),
    PYNN_FIELD(pynn_class_non_max_suppression, centre_boxes, BOOL),
    {0},
};

static const pynn_class_non_max_suppression defaults = {
    .max_output_size = 10, .iou_threshold = 0.5F, .score_threshold = -INFINITY};

static const pynn_input inputs[] = {
    {"boxes"},
    {"scores"},
    {"max_output_size", PYNN_OPTIONAL},
    {"iou_threshold", PYNN_OPTIONAL},
    {"score_threshold", PYNN_OPTIONAL},
    {0},
};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)node;
    (void)error;
    outputs[0] = (pynn_shape){2, {PYNN_UNKNOWN, 3}};
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_INT64);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_shape(node, PYNN_SUPPRESSION_BOXES,
                               (pynn_shape){3, {PYNN_UNKNOWN, PYNN_UNKNOWN, 4}}, error));
    const int32_t *boxes = node->inputs[PYNN_SUPPRESSION_BOXES]->shape.dims;
    PYNN_TRY(pynn_expect_shape(node, PYNN_SUPPRESSION_SCORES,
                               (pynn_shape){3, {boxes[0], PYNN_UNKNOWN, boxes[1]}}, error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_SUPPRESSION_MAX_OUTPUT_SIZE, 1, error));
    PYNN_TRY(pynn_check_suppression_inputs(node, error));
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(PYNN_INT64), error);
}

/* The state of a run. */
typedef struct {
    pynn_class_non_max_suppression settings;
    int32_t count; /* of one sample's boxes */
    pynn_candidates queue;
    pynn_box_admission *admit;
    pynn_box *chosen; /* of the present class */
    int64_t (*rows)[3];
    int32_t row_count;
} suppression;

static pynn_box box_of(const suppression *s, const float *c)
{
    if (s->settings.centre_boxes) {
        return (pynn_box){c[0] - c[2] / 2, c[1] - c[3] / 2, c[0] + c[2] / 2, c[1] + c[3] / 2};
    }
    return pynn_box_between(c);
}

static pynn_status choose(suppression *s, const float *boxes, const float *scores, int32_t sample,
                          int32_t class_number, pynn_context *context, pynn_error *error)
{
    s->queue.count = 0;
    for (int32_t i = 0; i < s->count; i++) {
        if (scores[i] > s->settings.score_threshold) {
            pynn_candidates_push(&s->queue, (pynn_candidate){scores[i], i});
        }
    }
    for (int32_t kept = 0; kept < s->settings.max_output_size && s->queue.count > 0;) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t index = pynn_candidates_pop(&s->queue).index;
        pynn_box box = box_of(s, boxes + (size_t)4 * index);
        if (s->admit(s->chosen, kept, box, s->settings.iou_threshold)) {
            kept++;
            s->rows =
                pynn_region_grow(context->scratch, s->rows, s->row_count, sizeof *s->rows, error);
            PYNN_TRY_POINTER(s->rows, error);
            int64_t *row = s->rows[s->row_count++];
            row[0] = sample;
            row[1] = class_number;
            row[2] = index;
        }
    }
    return PYNN_OK;
}

pynn_status pynn_suppress_by_class(const pynn_node *node, pynn_box_admission *admit,
                                   pynn_context *context, pynn_error *error)
{
    const pynn_class_non_max_suppression *d = node->descriptor;
    const int32_t *dims = node->inputs[PYNN_SUPPRESSION_SCORES]->shape.dims;
    pynn_number most;
    PYNN_TRY(
        pynn_read_number(node, PYNN_SUPPRESSION_MAX_OUTPUT_SIZE, d->max_output_size, &most, error));
    suppression s = {
        {most.value,
         pynn_suppression_setting(node, PYNN_SUPPRESSION_IOU_THRESHOLD, d->iou_threshold),
         pynn_suppression_setting(node, PYNN_SUPPRESSION_SCORE_THRESHOLD, d->score_threshold),
         d->centre_boxes},
        .count = dims[2],
        .admit = admit};
    const float *boxes;
    const float *scores;
    PYNN_TRY(
        pynn_reals_view(node->inputs[PYNN_SUPPRESSION_BOXES], context->scratch, &boxes, error));
    PYNN_TRY(
        pynn_reals_view(node->inputs[PYNN_SUPPRESSION_SCORES], context->scratch, &scores, error));
    PYNN_TRY(pynn_candidates_begin(s.count, context, &s.queue, error));
    s.chosen = pynn_scratch(context, pynn_round_up((size_t)s.count, PYNN_CHOSEN_GROUP),
                            sizeof *s.chosen, error);
    PYNN_TRY_POINTER(s.chosen, error);
    for (int32_t line = 0; s.count > 0 && line < dims[0] * dims[1]; line++) {
        int32_t sample = line / dims[1];
        PYNN_TRY(choose(&s, boxes + (size_t)4 * sample * s.count, scores + (size_t)line * s.count,
                        sample, line % dims[1], context, error));
    }
    return pynn_deliver(node, context,
                        &(pynn_tensor){PYNN_INT64, {2, {s.row_count, 3}}, .data = s.rows}, error);
}

static bool admit_one_by_one(pynn_box *chosen, int32_t count, pynn_box box, float threshold)
{
    for (int32_t i = 0; i < count; i++) {
        if (pynn_box_overlap(&box, &chosen[i]) > threshold) {
            return false;
        }
    }
    chosen[count] = box;
    return true;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_suppress_by_class(node, admit_one_by_one, context, error);
}

const pynn_layer_type pynn_type_class_non_max_suppression = {
    .name = "ClassNonMaxSuppression",
    .flags = PYNN_ANY_RANK | PYNN_SIDE_EFFECTS,
    .dtypes = PYNN_FLOATS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_class_non_max_suppression),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
    .traits = {.quadratic = true},
};
