/* The operator for batch, instance and L2 normalization of float32. Each works on parts of the
 * tensor that stay in cache, and scales whole lines: rows of a part, or else its columns. */
#include "layers/normalization/normalization.h"
#include "operators/elementwise/fold.h"
#include "operators/elementwise/local_response.h"
#include "operators/elementwise/map_apply.h"
#include "operators/share.h"

#include <math.h>

enum {
    PART_ELEMENTS = 4096,
    PART_LINES = 64,
    RUN = 256,         /* rows that are summed in float32 */
    ELEMENT_COST = 12, /* as bytes of a plain pass */
};

typedef struct normalization_plan normalization_plan;

typedef struct {
    const normalization_plan *plan;
    pynn_map_call call; /* from the input to the output; `b_repeats` if lines are rows */
    size_t lines;
} part;

struct normalization_plan {
    const pynn_elementwise_kernels *kernels;
    pynn_map_parameters parameters;
    pynn_axis_view view;
    pynn_range_task *task;
    size_t items;
    size_t item_elements;

    /* Instance and L2 normalization: lines run along the view's middle axis. */
    void (*normalize)(const part *p, const void *descriptor);
    size_t part_lines;

    /* Batch normalization: for each channel, which is the view's middle axis. */
    const float *negated_means;
    const float *scales;
};

/* Combines each line of the input, or of the output so far, with its own one of `values`. */
static void combine(const part *p, pynn_binary_map function, bool from_input, const float *values)
{
    pynn_map map = {p->plan->kernels->binary[PYNN_LANE_F32][function], p->plan->parameters};
    pynn_map_call call = p->call;
    call.a = from_input ? call.a : call.output;
    call.b = values;
    call.b_stride = call.b_repeats ? sizeof(float) : 0;
    pynn_map_apply(&map, &call, sizeof(float), sizeof(float));
}

/* Each line's sum, of the input or of the output so far, divided by `divisor`. */
static void sum_lines(const part *p, bool from_input, size_t divisor, float sums[PART_LINES])
{
    const pynn_elementwise_kernels *kernels = p->plan->kernels;
    pynn_fold_kernel *fold = p->call.b_repeats
                                 ? kernels->fold_rows[PYNN_LANE_F32][PYNN_FOLD_SUM]
                                 : kernels->fold_columns[PYNN_LANE_F32][PYNN_FOLD_SUM];
    const char *data = from_input ? p->call.a : p->call.output;
    double totals[PART_LINES] = {0};
    for (size_t row = 0; row < p->call.rows; row += RUN) {
        fold(&(pynn_map_call){pynn_min(RUN, p->call.rows - row), p->call.columns,
                              data + row * p->call.a_stride, p->call.a_stride, .output = sums});
        for (size_t i = 0; i < p->lines; i++) {
            totals[i] += sums[i];
        }
    }
    for (size_t i = 0; i < p->lines; i++) {
        sums[i] = (float)(totals[i] / (double)divisor);
    }
}

static void standardize(const part *p, const float *negated_means, const float *scales,
                        const float *offsets)
{
    combine(p, PYNN_MAP_SUM, true, negated_means);
    combine(p, PYNN_MAP_PRODUCT, false, scales);
    combine(p, PYNN_MAP_SUM, false, offsets);
}

static void normalize_instances(const part *p, const void *descriptor)
{
    const pynn_instance_normalization *d = descriptor;
    float means[PART_LINES];
    float scales[PART_LINES];
    float offsets[PART_LINES];
    sum_lines(p, true, p->plan->view.count, means);
    combine(p, PYNN_MAP_SQUARED_DIFFERENCE, true, means);
    sum_lines(p, false, p->plan->view.count, scales);
    for (size_t i = 0; i < p->lines; i++) {
        means[i] = -means[i];
        scales[i] = d->gamma / sqrtf(scales[i] + d->epsilon);
        offsets[i] = d->beta;
    }
    standardize(p, means, scales, offsets);
}

static void normalize_lengths(const part *p, const void *descriptor)
{
    const pynn_l2_normalization *d = descriptor;
    float least = (float)pynn_l2_least_sum(d);
    float scales[PART_LINES] = {0};
    combine(p, PYNN_MAP_SQUARED_DIFFERENCE, true, scales);
    sum_lines(p, false, 1, scales);
    for (size_t i = 0; i < p->lines; i++) {
        scales[i] = 1 / sqrtf(scales[i] < least ? least : scales[i]);
    }
    combine(p, PYNN_MAP_PRODUCT, true, scales);
}

/* The part that starts at element `first`, in a matrix whose rows are `width` long. */
static part part_at(const normalization_plan *plan, const pynn_node *node, size_t first,
                    size_t width, size_t rows, size_t columns, bool lines_are_rows)
{
    pynn_map_call call = pynn_float_call(node, first, width, rows, columns);
    call.b_repeats = lines_are_rows;
    return (part){plan, call, lines_are_rows ? rows : columns};
}

/* An item is a part, so that no sum depends on how the items are shared. */
static void normalize_lines(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)thread;
    const normalization_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    pynn_axis_view view = plan->view;
    size_t parts_across = pynn_divide_up(view.inner, PART_LINES);
    for (size_t item = first; item < end; item++) {
        part p;
        if (view.inner == 1) {
            size_t row = item * plan->part_lines;
            size_t rows = pynn_min(plan->part_lines, view.outer - row);
            p = part_at(plan, node, row * view.count, view.count, rows, view.count, true);
        } else {
            size_t column = item % parts_across * PART_LINES;
            size_t start = item / parts_across * view.count * view.inner + column;
            p = part_at(plan, node, start, view.inner, view.count,
                        pynn_min(PART_LINES, view.inner - column), false);
        }
        plan->normalize(&p, node->descriptor);
    }
}

/* An item is a pixel if channels are last, and otherwise a plane. */
static void normalize_batch(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)thread;
    const normalization_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    const float *offsets = node->inputs[PYNN_BATCH_NORMALIZATION_BETA]->data;
    bool planes = plan->view.inner > 1;
    size_t width = plan->item_elements;
    for (size_t item = first; item < end;) {
        size_t channel = planes ? item % plan->view.count : 0;
        size_t rows = pynn_min(pynn_max(PART_ELEMENTS / width, 1), end - item);
        rows = planes ? (size_t)pynn_min(rows, plan->view.count - channel) : rows;
        part p = part_at(plan, node, item * width, width, rows, width, planes);
        standardize(&p, plan->negated_means + channel, plan->scales + channel, offsets + channel);
        item += rows;
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const normalization_plan *plan = argument;
    pynn_share_items(plan, execution, plan->items, plan->item_elements * ELEMENT_COST, plan->task);
}

static void plan_lines(normalization_plan *plan, const pynn_shape *shape, int32_t first,
                       int32_t end, void (*normalize)(const part *p, const void *descriptor))
{
    pynn_axis_view view = pynn_axis_view_of(shape, first, end);
    plan->view = view;
    plan->task = normalize_lines;
    plan->normalize = normalize;
    if (view.inner == 1) {
        plan->part_lines = pynn_clamp(PART_ELEMENTS / view.count, 1, PART_LINES);
        plan->items = pynn_divide_up(view.outer, plan->part_lines);
    } else {
        plan->part_lines = pynn_min(view.inner, PART_LINES);
        plan->items = view.outer * pynn_divide_up(view.inner, PART_LINES);
    }
    plan->item_elements = plan->part_lines * view.count;
}

static pynn_status plan_batch(const pynn_offer *offer, normalization_plan *plan, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_batch_normalization *d = node->descriptor;
    for (int32_t i = PYNN_BATCH_NORMALIZATION_MEAN; i < node->input_count; i++) {
        if (node->inputs[i] == NULL || node->inputs[i]->data == NULL ||
            node->inputs[i]->dtype != PYNN_FLOAT32) {
            return PYNN_OK;
        }
    }
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis = d->layout == PYNN_NHWC ? shape->rank - 1 : 1;
    pynn_axis_view view = pynn_axis_view_of(shape, axis, axis + 1);
    float *values = pynn_region_reserve(offer->region, view.count, 2 * sizeof(float), error);
    PYNN_TRY_POINTER(values, error);
    const float *means = node->inputs[PYNN_BATCH_NORMALIZATION_MEAN]->data;
    const float *variances = node->inputs[PYNN_BATCH_NORMALIZATION_VARIANCE]->data;
    const float *gammas = node->inputs[PYNN_BATCH_NORMALIZATION_GAMMA]->data;
    for (size_t i = 0; i < view.count; i++) {
        values[i] = -means[i];
        values[view.count + i] = (float)(gammas[i] / sqrt((double)variances[i] + d->epsilon));
    }
    plan->view = view;
    plan->task = normalize_batch;
    plan->items = view.inner > 1 ? view.outer * view.count : view.outer;
    plan->item_elements = view.inner > 1 ? view.inner : view.count;
    plan->negated_means = values;
    plan->scales = values + view.count;
    return PYNN_OK;
}

pynn_status pynn_plan_normalization(const pynn_offer *offer, pynn_operation *operation,
                                    pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type == &pynn_type_normalization) {
        return pynn_plan_local_response(offer, operation, error);
    }
    bool is_batch = node->type == &pynn_type_batch_normalization;
    bool is_instance = node->type == &pynn_type_instance_normalization;
    if ((!is_batch && !is_instance && node->type != &pynn_type_l2_normalization) ||
        node->inputs[0]->dtype != PYNN_FLOAT32 || node->outputs[0]->dtype != PYNN_FLOAT32 ||
        node->inputs[0]->shape.rank < 2) {
        return PYNN_OK;
    }
    const pynn_shape *shape = &node->inputs[0]->shape;
    normalization_plan plan = {offer->backend->elementwise, pynn_map_defaults(node->outputs[0])};
    if (is_batch) {
        PYNN_TRY(plan_batch(offer, &plan, error));
    } else if (is_instance) {
        bool last = ((const pynn_instance_normalization *)node->descriptor)->layout == PYNN_NHWC;
        plan_lines(&plan, shape, last ? 1 : 2, shape->rank - last, normalize_instances);
    } else if (((const pynn_l2_normalization *)node->descriptor)->layout == PYNN_NHWC) {
        plan_lines(&plan, shape, shape->rank - 1, shape->rank, normalize_lengths);
    } else if (shape->rank == 4) {
        plan_lines(&plan, shape, 1, 2, normalize_lengths);
    }
    if (plan.task == NULL) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->overwrites = is_batch ? node->inputs[0] : NULL;
    return pynn_name_operation(offer, node->inputs[0], "normalization", operation, error);
}
