/* The operator for float32 RotaryEmbedding. */
#include "layers/attention/rotary_embedding.h"
#include "kernels/transformer.h"
#include "operators/row_broadcast.h"
#include "operators/share.h"

#include <string.h>

enum { ELEMENT_COST = 16 }; /* as bytes of a plain pass */

typedef struct {
    const pynn_transformer_kernels *kernels;
    pynn_row_broadcast angles;
    size_t rows;
    size_t width;
    size_t rotated;
} rotary_plan;

static void rotate_rows(const void *argument, const pynn_execution *execution, size_t first,
                        size_t end, int32_t thread)
{
    (void)thread;
    const rotary_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    const pynn_rotary_embedding *d = node->descriptor;
    const float *cosines = node->inputs[PYNN_ROTARY_COSINES]->data;
    const float *sines = node->inputs[PYNN_ROTARY_SINES]->data;
    size_t kept = plan->width - plan->rotated;
    for (size_t row = first; row < end; row++) {
        const float *x = (const float *)node->inputs[0]->data + row * plan->width;
        float *output = (float *)node->outputs[0]->data + row * plan->width;
        size_t angle = pynn_broadcast_row(&plan->angles, row);
        plan->kernels->rotate(x, cosines + angle, sines + angle, plan->rotated / 2, d->interleaved,
                              (size_t)plan->angles.length == plan->rotated, output);
        if (kept > 0) {
            memcpy(output + plan->rotated, x + plan->rotated, kept * sizeof(float));
        }
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const rotary_plan *plan = argument;
    pynn_share_items(plan, execution, plan->rows, plan->width * ELEMENT_COST, rotate_rows);
}

pynn_status pynn_plan_rotary_embedding(const pynn_offer *offer, pynn_operation *operation,
                                       pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_rotary_embedding || !pynn_all_float32(node)) {
        return PYNN_OK;
    }
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t last = shape->rank - 1;
    rotary_plan plan = {
        .kernels = offer->backend->transformer,
        .angles = pynn_row_broadcast_of(&node->inputs[PYNN_ROTARY_COSINES]->shape, shape, last),
        .rows = (size_t)pynn_shape_product(shape, 0, last),
        .width = (size_t)shape->dims[last],
        .rotated = (size_t)pynn_rotary_size(node),
    };
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    return pynn_name_operation(offer, node->inputs[0], "rotary", operation, error);
}
