/* The operator for float32 LayerNormalization and RmsNormalization. A row stays in cache for its
 * three passes, and for an addition before them that nothing else reads. */
#include "kernels/transformer.h"
#include "layers/elementwise/binary.h"
#include "layers/normalization/standardization.h"
#include "operators/row_broadcast.h"
#include "operators/share.h"

#include <math.h>

enum { ELEMENT_COST = 12 }; /* as bytes of a plain pass */

typedef struct {
    const pynn_transformer_kernels *kernels;
    bool adds; /* the step starts with the addition */
    size_t rows;
    size_t width;
    pynn_row_broadcast gamma;
    pynn_row_broadcast beta;
} normalization_plan;

/* A row's gamma or beta: a list, or else NULL and one number in `single`. */
static const float *operand_row(const pynn_tensor *tensor, const pynn_row_broadcast *broadcast,
                                size_t row, float *single)
{
    if (tensor == NULL) {
        return NULL;
    }
    const float *values = (const float *)tensor->data + pynn_broadcast_row(broadcast, row);
    if (broadcast->length > 1) {
        return values;
    }
    *single = *values;
    return NULL;
}

static void normalize_rows(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const normalization_plan *plan = argument;
    const pynn_tensor *const *sources = execution->nodes->inputs;
    const pynn_node *node = &execution->nodes[plan->adds];
    const pynn_layer_normalization *d = node->descriptor;
    for (size_t row = first; row < end; row++) {
        const float *x = (const float *)sources[0]->data + row * plan->width;
        float *output = (float *)node->outputs[0]->data + row * plan->width;
        if (plan->adds) {
            const float *addend = (const float *)sources[1]->data + row * plan->width;
            plan->kernels->standardize_row(
                x, plan->width, &(pynn_standardization){.factor = 1, .beta = addend}, output);
            x = output;
        }
        pynn_moments moments =
            plan->kernels->row_moments(x, plan->width, node->type != &pynn_type_rms_normalization);
        pynn_standardization by = {moments.mean, 1};
        by.gamma = operand_row(node->inputs[PYNN_STANDARDIZE_GAMMA], &plan->gamma, row, &by.factor);
        by.beta = operand_row(node->inputs[PYNN_STANDARDIZE_BETA], &plan->beta, row, &by.offset);
        by.factor /= sqrtf(moments.variance + d->epsilon);
        plan->kernels->standardize_row(x, plan->width, &by, output);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const normalization_plan *plan = argument;
    pynn_share_items(plan, execution, plan->rows, plan->width * ELEMENT_COST, normalize_rows);
}

static bool normalizes(const pynn_node *node)
{
    return (node->type == &pynn_type_layer_normalization ||
            node->type == &pynn_type_rms_normalization) &&
           pynn_all_float32(node);
}

static bool starts_with_addition(const pynn_offer *offer)
{
    const pynn_node *node = offer->nodes;
    if (!pynn_offer_can_take(offer, 2) || !pynn_node_is(node, &pynn_type_elementwise_binary) ||
        !normalizes(&node[1])) {
        return false;
    }
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *sum = node->outputs[0];
    const pynn_tensor *const *next = node[1].inputs;
    return d->function == PYNN_BINARY_ADD && d->activation == PYNN_CLAMP_NONE &&
           pynn_all_float32(node) &&
           pynn_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape) && next[0] == sum &&
           next[PYNN_STANDARDIZE_GAMMA] != sum && next[PYNN_STANDARDIZE_BETA] != sum;
}

pynn_status pynn_plan_layer_normalization(const pynn_offer *offer, pynn_operation *operation,
                                          pynn_error *error)
{
    normalization_plan plan = {offer->backend->transformer, starts_with_addition(offer)};
    const pynn_node *node = &offer->nodes[plan.adds];
    if (!normalizes(node)) {
        return PYNN_OK;
    }
    const pynn_shape *shape = &node->inputs[0]->shape;
    const pynn_tensor *gamma = node->inputs[PYNN_STANDARDIZE_GAMMA];
    const pynn_tensor *beta = node->inputs[PYNN_STANDARDIZE_BETA];
    int32_t axis = ((const pynn_layer_normalization *)node->descriptor)->axis;
    axis += axis < 0 ? shape->rank : 0;
    plan.rows = (size_t)pynn_shape_product(shape, 0, axis);
    plan.width = (size_t)pynn_shape_product(shape, axis, shape->rank);
    plan.gamma = pynn_row_broadcast_of(gamma ? &gamma->shape : &(pynn_shape){0}, shape, axis);
    plan.beta = pynn_row_broadcast_of(beta ? &beta->shape : &(pynn_shape){0}, shape, axis);

    /* The kernel adds a single beta before it multiplies by a list of gammas. */
    bool gamma_fits = plan.gamma.length == 1 || (size_t)plan.gamma.length == plan.width;
    bool beta_fits = beta == NULL || (size_t)plan.beta.length == plan.width ||
                     (plan.beta.length == 1 && plan.gamma.length == 1);
    if (!gamma_fits || !beta_fits) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->node_count = 1 + plan.adds;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    const pynn_tensor *source = offer->nodes->inputs[0];
    operation->overwrites = source != gamma && source != beta ? source : NULL;
    return pynn_name_operation(offer, source, "layer_normalization", operation, error);
}
