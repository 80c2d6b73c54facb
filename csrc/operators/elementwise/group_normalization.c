/* The operator for float32 GroupNormalization. It measures each channel of each *piece* of the
 * input, combines those moments for each group, and then standardizes the pieces. A piece is a few
 * pixels if the channels are last, and otherwise one channel's plane. */
#include "base/integers.h"
#include "kernels/transformer.h"
#include "layers/normalization/standardization.h"
#include "operators/share.h"

#include <math.h>

enum {
    PIECE_PIXELS = 64,
    ELEMENT_COST = 8, /* as bytes of a plain pass */
};

typedef struct {
    const pynn_transformer_kernels *kernels;
    bool planar;
    size_t batches;
    size_t channels;
    size_t group_size;
    size_t pixels;
    size_t span;  /* the pixels of a piece, but for the last */
    size_t spans; /* in a batch */
} group_plan;

/* In the scratch memory: the first two by batch, span and channel, the rest by batch and channel.
 */
typedef struct {
    float *span_means;
    float *span_variances;
    float *means;
    float *factors;
    float *offsets;
} statistics;

static statistics statistics_in(const group_plan *plan, float *scratch)
{
    size_t channels = plan->batches * plan->channels;
    float *means = scratch + 2 * channels * plan->spans;
    return (statistics){scratch, scratch + channels * plan->spans, means, means + channels,
                        means + 2 * channels};
}

static size_t pixels_in(const group_plan *plan, size_t span)
{
    return (size_t)pynn_min(plan->span, plan->pixels - span * plan->span);
}

static size_t first_element(const group_plan *plan, size_t piece)
{
    if (plan->planar) {
        return piece * plan->pixels;
    }
    return (piece / plan->spans * plan->pixels + piece % plan->spans * plan->span) * plan->channels;
}

static void measure(const void *argument, const pynn_execution *execution, size_t first, size_t end,
                    int32_t thread)
{
    (void)thread;
    const group_plan *plan = argument;
    statistics s = statistics_in(plan, execution->scratch);
    for (size_t piece = first; piece < end; piece++) {
        const float *x =
            (const float *)execution->nodes->inputs[0]->data + first_element(plan, piece);
        if (plan->planar) {
            pynn_moments moments = plan->kernels->row_moments(x, plan->pixels, true);
            s.span_means[piece] = moments.mean;
            s.span_variances[piece] = moments.variance;
        } else {
            size_t at = piece * plan->channels;
            plan->kernels->column_moments(x, pixels_in(plan, piece % plan->spans), plan->channels,
                                          s.span_means + at, s.span_variances + at);
        }
    }
}

/* A group's variance is the mean of its parts' variances, plus the variance of their means. */
static void combine_group(const group_plan *plan, const pynn_node *node, statistics s, size_t batch,
                          size_t channel)
{
    size_t first = batch * plan->spans * plan->channels + channel;
    double centre = s.span_means[first];
    double sum = 0;
    double squares = 0;
    for (size_t span = 0; span < plan->spans; span++) {
        double weight = (double)pixels_in(plan, span) / (double)(plan->pixels * plan->group_size);
        for (size_t i = 0; i < plan->group_size; i++) {
            size_t at = first + span * plan->channels + i;
            double distance = s.span_means[at] - centre;
            sum += weight * distance;
            squares += weight * (s.span_variances[at] + distance * distance);
        }
    }
    const pynn_group_normalization *d = node->descriptor;
    const pynn_tensor *gamma = node->inputs[PYNN_STANDARDIZE_GAMMA];
    const pynn_tensor *beta = node->inputs[PYNN_STANDARDIZE_BETA];
    float factor = (float)(1 / sqrt(squares - sum * sum + d->epsilon));
    for (size_t c = channel; c < channel + plan->group_size; c++) {
        size_t at = batch * plan->channels + c;
        s.means[at] = (float)(centre + sum);
        s.factors[at] = gamma != NULL ? factor * ((const float *)gamma->data)[c] : factor;
        s.offsets[at] = beta != NULL ? ((const float *)beta->data)[c] : 0;
    }
}

static void standardize(const void *argument, const pynn_execution *execution, size_t first,
                        size_t end, int32_t thread)
{
    (void)thread;
    const group_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    statistics s = statistics_in(plan, execution->scratch);
    for (size_t piece = first; piece < end; piece++) {
        const float *x = (const float *)node->inputs[0]->data + first_element(plan, piece);
        float *output = (float *)node->outputs[0]->data + first_element(plan, piece);
        if (plan->planar) {
            pynn_standardization by = {s.means[piece], s.factors[piece], s.offsets[piece]};
            plan->kernels->standardize_row(x, plan->pixels, &by, output);
        } else {
            size_t at = piece / plan->spans * plan->channels;
            plan->kernels->standardize_columns(x, pixels_in(plan, piece % plan->spans),
                                               plan->channels, s.means + at, s.factors + at,
                                               s.offsets + at, output);
        }
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const group_plan *plan = argument;
    size_t pieces = plan->batches * (plan->planar ? plan->channels : plan->spans);
    size_t cost = plan->span * (plan->planar ? 1 : plan->channels) * ELEMENT_COST;
    pynn_share_items(plan, execution, pieces, cost, measure);
    statistics s = statistics_in(plan, execution->scratch);
    for (size_t batch = 0; batch < plan->batches; batch++) {
        for (size_t channel = 0; channel < plan->channels; channel += plan->group_size) {
            combine_group(plan, execution->nodes, s, batch, channel);
        }
    }
    pynn_share_items(plan, execution, pieces, cost, standardize);
}

pynn_status pynn_plan_group_normalization(const pynn_offer *offer, pynn_operation *operation,
                                          pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_group_normalization || !pynn_all_float32(node)) {
        return PYNN_OK;
    }
    const pynn_group_normalization *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    const pynn_shape *shape = &input->shape;
    group_plan plan = {
        .kernels = offer->backend->transformer,
        .batches = (size_t)shape->dims[0],
        .channels = (size_t)shape->dims[d->layout == PYNN_NHWC ? shape->rank - 1 : 1],
    };
    plan.group_size = d->groups != 0 ? plan.channels / d->groups : 1;
    plan.pixels = pynn_elements(input) / plan.batches / plan.channels;
    plan.planar = plan.channels == 1 || (d->layout == PYNN_NCHW && plan.pixels > 1);
    plan.span = plan.planar ? plan.pixels : (size_t)pynn_min(plan.pixels, PIECE_PIXELS);
    plan.spans = pynn_divide_up(plan.pixels, plan.span);

    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->scratch_bytes =
        pynn_size_multiply(plan.batches * plan.channels, (2 * plan.spans + 3) * sizeof(float));
    operation->overwrites = input;
    return pynn_name_operation(offer, input, "group_normalization", operation, error);
}
