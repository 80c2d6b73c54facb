/* GridSample in blocks of positions, whose taps are listed once and then serve every channel. */
#include "layers/spatial/grid_sample.h"
#include "base/integers.h"
#include "operators/share.h"

enum { BLOCK = 32, ABREAST = 8 };

typedef struct {
    size_t channels;
    size_t plane;  /* of the input */
    size_t points; /* of one sample */
    size_t blocks; /* of one sample */
} grid_plan;

/* Samples `width` channels, which share the loads of each tap and do not wait for each other. */
static inline __attribute__((always_inline)) void
sample_channels(const grid_plan *plan, const float *from, const pynn_tap *taps, const int32_t *ends,
                size_t count, float *restrict to, size_t width)
{
    for (size_t p = 0; p < count; p++) {
        float sums[ABREAST] = {0};
        for (int32_t t = ends[p]; t < ends[p + 1]; t++) {
#pragma GCC unroll 8
            for (size_t c = 0; c < width; c++) {
                sums[c] += taps[t].weight * from[c * plan->plane + taps[t].index];
            }
        }
#pragma GCC unroll 8
        for (size_t c = 0; c < width; c++) {
            to[c * plan->points + p] = sums[c];
        }
    }
}

static void run_blocks(const void *argument, const pynn_execution *execution, size_t first,
                       size_t end, int32_t thread)
{
    (void)thread;
    const grid_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    const pynn_tensor *input = node->inputs[PYNN_GRID_SAMPLE_INPUT];
    const float *grid = node->inputs[PYNN_GRID_SAMPLE_GRID]->data;
    for (size_t block = first; block < end; block++) {
        size_t sample = block / plan->blocks;
        size_t start = block % plan->blocks * BLOCK;
        size_t count = pynn_min(plan->points - start, BLOCK);
        pynn_tap taps[BLOCK * PYNN_MAX_GRID_TAPS];
        int32_t ends[BLOCK + 1] = {0};
        for (size_t p = 0; p < count; p++) {
            const float *position =
                grid + (sample * plan->points + start + p) * (input->shape.rank - 2);
            ends[p + 1] =
                ends[p] + pynn_grid_taps(node->descriptor, &input->shape, position, taps + ends[p]);
        }
        size_t last = (sample + 1) * plan->channels;
        for (size_t c = sample * plan->channels; c < last;) {
            const float *from = (const float *)input->data + c * plan->plane;
            float *to = (float *)node->outputs[0]->data + c * plan->points + start;
            if (c + ABREAST <= last) {
                sample_channels(plan, from, taps, ends, count, to, ABREAST);
                c += ABREAST;
            } else {
                sample_channels(plan, from, taps, ends, count, to, 1);
                c++;
            }
        }
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const grid_plan *plan = argument;
    size_t samples = execution->nodes->outputs[0]->shape.dims[0];
    pynn_share_items(plan, execution, samples * plan->blocks,
                     BLOCK * (plan->channels + 8) * 4 * sizeof(pynn_tap), run_blocks);
}

pynn_status pynn_plan_grid_sample(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_grid_sample || !pynn_all_float32(node)) {
        return PYNN_OK;
    }
    const pynn_shape *input = &node->inputs[PYNN_GRID_SAMPLE_INPUT]->shape;
    grid_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (grid_plan){input->dims[1], pynn_shape_product(input, 2, input->rank),
                        pynn_shape_product(&node->outputs[0]->shape, 2, input->rank)};
    plan->blocks = pynn_divide_up(plan->points, BLOCK);
    operation->run = run;
    operation->plan = plan;
    return pynn_name_operation(offer, node->outputs[0], "grid_sample", operation, error);
}
