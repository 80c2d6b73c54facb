/* NonMaxSuppression chooses boxes by falling score, passing over any that overlaps a chosen one by
 * iou_threshold or more. With a positive sigma, a lesser overlap lowers the score by the factor
 * exp(-overlap^2 / (2 * sigma)). A box is any two opposite corners, as (y, x, y, x). */
#include "base/integers.h"
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/detection/boxes.h"
#include "layers/detection/detection.h"
#include "tensor/elements.h"

enum { INDICES, SCORES, COUNT, OUTPUTS };

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_non_max_suppression, max_output_size, INT),
    PYNN_FIELD(pynn_non_max_suppression, iou_threshold, FLOAT),
    PYNN_FIELD(pynn_non_max_suppression, score_threshold, FLOAT),
    PYNN_FIELD(pynn_non_max_suppression, sigma, FLOAT),
    {0},
};

static const pynn_non_max_suppression defaults = {.max_output_size = 10, .iou_threshold = 0.5F};

static const pynn_input inputs[] = {
    {"boxes"},
    {"scores"},
    {"max_output_size", PYNN_OPTIONAL},
    {"iou_threshold", PYNN_OPTIONAL},
    {"score_threshold", PYNN_OPTIONAL},
    {"sigma", PYNN_OPTIONAL},
    {0},
};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_non_max_suppression *d = node->descriptor;
    pynn_number size;
    PYNN_TRY(
        pynn_read_number(node, PYNN_SUPPRESSION_MAX_OUTPUT_SIZE, d->max_output_size, &size, error));
    outputs[INDICES] = pynn_shape_of_rank(1);
    if (size.known) {
        PYNN_TRY(pynn_narrow_size(node, size.value, &outputs[INDICES].dims[0], error));
    }
    outputs[SCORES] = outputs[INDICES];
    outputs[COUNT] = pynn_shape_of_rank(0);
    return PYNN_OK;
}

static pynn_dtype dtype_of(int32_t output)
{
    return output == SCORES ? PYNN_FLOAT32 : PYNN_INT32;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    pynn_take_type(info, NULL, dtype_of(output));
}

pynn_status pynn_check_suppression_inputs(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SUPPRESSION_SCORES, PYNN_FLOATS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SUPPRESSION_MAX_OUTPUT_SIZE, PYNN_INDICES, error));
    for (int32_t i = PYNN_SUPPRESSION_IOU_THRESHOLD; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_elements(node, i, 1, error));
        PYNN_TRY(pynn_expect_dtype(node, i, PYNN_FLOATS, error));
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(
        pynn_expect_shape(node, PYNN_SUPPRESSION_BOXES, (pynn_shape){2, {PYNN_UNKNOWN, 4}}, error));
    int32_t boxes = node->inputs[PYNN_SUPPRESSION_BOXES]->shape.dims[0];
    PYNN_TRY(pynn_expect_shape(node, PYNN_SUPPRESSION_SCORES, (pynn_shape){1, {boxes}}, error));
    PYNN_TRY(pynn_check_suppression_inputs(node, error));
    for (int32_t i = 0; i < OUTPUTS; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(dtype_of(i)), error));
    }
    return PYNN_OK;
}

float pynn_suppression_setting(const pynn_node *node, int32_t input, float fallback)
{
    return node->inputs[input] != NULL ? (float)pynn_load_real(node->inputs[input], 0) : fallback;
}

/* The descriptor with the inputs' overrides. */
static pynn_non_max_suppression settings_of(const pynn_node *node)
{
    const pynn_non_max_suppression *d = node->descriptor;
    return (pynn_non_max_suppression){
        .max_output_size = pynn_elements(node->outputs[INDICES]),
        .iou_threshold =
            pynn_suppression_setting(node, PYNN_SUPPRESSION_IOU_THRESHOLD, d->iou_threshold),
        .score_threshold =
            pynn_suppression_setting(node, PYNN_SUPPRESSION_SCORE_THRESHOLD, d->score_threshold),
        .sigma = pynn_suppression_setting(node, PYNN_SUPPRESSION_SIGMA, d->sigma),
    };
}

static pynn_box box_at(const pynn_node *node, int32_t index)
{
    float c[4];
    for (int32_t i = 0; i < 4; i++) {
        c[i] = (float)pynn_load_real(node->inputs[PYNN_SUPPRESSION_BOXES], 4 * index + i);
    }
    return pynn_box_between(c);
}

/* Applies the boxes that were chosen since the candidate last came up. False if it drops out. */
static bool survives(const pynn_non_max_suppression *s, const pynn_box *chosen, int32_t count,
                     const pynn_box *box, pynn_candidate *candidate)
{
    float decay = s->sigma > 0 ? (float)(-0.5 / s->sigma) : 0;
    for (int32_t i = count - 1; i >= candidate->compared; i--) {
        float overlap = pynn_box_overlap(box, &chosen[i]);
        if (s->sigma > 0 && overlap != 0) {
            candidate->score *= (float)pynn_exp(decay * overlap * overlap);
        }
        if (overlap >= s->iou_threshold || !(candidate->score > s->score_threshold)) {
            return false;
        }
    }
    candidate->compared = count;
    return true;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_non_max_suppression s = settings_of(node);
    if (!(s.iou_threshold >= 0 && s.iou_threshold <= 1 && s.sigma >= 0)) {
        return pynn_node_bad_value(node, error,
                                   "iou_threshold is %g and sigma %g, expected the first in [0, 1] "
                                   "and the second not negative",
                                   s.iou_threshold, s.sigma);
    }
    const pynn_tensor *scores = node->inputs[PYNN_SUPPRESSION_SCORES];
    int32_t boxes = pynn_elements(scores);
    pynn_candidates queue;
    PYNN_TRY(pynn_candidates_begin(boxes, context, &queue, error));
    pynn_box *chosen =
        pynn_scratch(context, pynn_min(boxes, s.max_output_size), sizeof *chosen, error);
    PYNN_TRY_POINTER(chosen, error);
    for (int32_t i = 0; i < boxes; i++) {
        float score = (float)pynn_load_real(scores, i);
        if (score > s.score_threshold) {
            pynn_candidates_push(&queue, (pynn_candidate){score, i});
        }
    }
    int32_t count = 0;
    while (count < s.max_output_size && queue.count > 0) {
        PYNN_TRY(pynn_poll(context, error));
        pynn_candidate candidate = pynn_candidates_pop(&queue);
        float score = candidate.score;
        pynn_box box = box_at(node, candidate.index);
        if (!survives(&s, chosen, count, &box, &candidate)) {
            continue;
        }
        if (candidate.score != score) {
            pynn_candidates_push(&queue, candidate);
            continue;
        }
        pynn_store_integer(node->outputs[INDICES], count, candidate.index);
        pynn_store_real(node->outputs[SCORES], count, score);
        chosen[count++] = box;
    }
    for (int32_t i = count; i < s.max_output_size; i++) {
        pynn_store_integer(node->outputs[INDICES], i, 0);
        pynn_store_real(node->outputs[SCORES], i, 0);
    }
    pynn_store_integer(node->outputs[COUNT], 0, count);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_non_max_suppression = {
    .name = "NonMaxSuppression",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_FLOATS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_non_max_suppression),
    .inputs = inputs,
    .output_count = OUTPUTS,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
    .traits = {.quadratic = true},
};
