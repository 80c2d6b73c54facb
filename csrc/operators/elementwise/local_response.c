/* Local response normalization of float32, across channels that come last. A strip's squares are
 * laid out with zeros between its pixels, so that one fold of shifted rows gives every window's
 * sum. */
#include "operators/elementwise/local_response.h"

#include "layers/normalization/normalization.h"
#include "operators/elementwise/fold.h"
#include "operators/elementwise/map_apply.h"
#include "operators/share.h"

#include <math.h>
#include <string.h>

enum {
    STRIP_ELEMENTS = 2048,
    LARGEST_SIZE = 255, /* a larger one goes to the reference kernel, which can be stopped */
    ELEMENT_COST = 32,  /* as bytes of a plain pass */
};

typedef struct {
    const pynn_elementwise_kernels *kernels;
    size_t pixels;
    size_t channels;
    size_t radius;
    size_t strip_pixels;
    size_t buffer_floats; /* each thread has two buffers */
    pynn_map_parameters plain;
    pynn_map_parameters base;     /* k + alpha * sum */
    pynn_map_parameters exponent; /* times -beta */
} response_plan;

/* `squares` is 0 between the pixels. */
static void normalize_strip(const response_plan *plan, pynn_map_call call, float *squares,
                            float *factors)
{
    const pynn_elementwise_kernels *k = plan->kernels;
    size_t pitch = plan->channels + plan->radius;
    pynn_map_call spread = call;
    spread.output = squares + plan->radius;
    spread.output_stride = pitch * sizeof(float);
    k->unary[PYNN_MAP_SQUARE](&spread, &plan->plain);

    size_t count = call.rows * pitch - plan->radius;
    k->fold_columns[PYNN_LANE_F32][PYNN_FOLD_SUM](
        &(pynn_map_call){2 * plan->radius + 1, count, squares, sizeof(float), .output = factors});
    pynn_map_call all = {1, count, factors, .output = factors};
    k->unary[PYNN_MAP_LINEAR](&all, &plan->base);
    k->unary[PYNN_MAP_LOG](&all, &plan->plain);
    k->unary[PYNN_MAP_LINEAR](&all, &plan->exponent);
    k->unary[PYNN_MAP_EXP](&all, &plan->plain);

    call.b = factors;
    call.b_stride = spread.output_stride;
    k->binary[PYNN_LANE_F32][PYNN_MAP_PRODUCT](&call, &plan->plain);
}

/* An item is a strip, so that no sum depends on how the items are shared. */
static void normalize_strips(const void *argument, const pynn_execution *execution, size_t first,
                             size_t end, int32_t thread)
{
    const response_plan *plan = argument;
    float *squares = (float *)execution->scratch + 2 * plan->buffer_floats * thread;
    memset(squares, 0, plan->buffer_floats * sizeof(float));
    for (size_t strip = first; strip < end; strip++) {
        size_t pixel = strip * plan->strip_pixels;
        size_t rows = pynn_min(plan->strip_pixels, plan->pixels - pixel);
        pynn_map_call call = pynn_float_call(execution->nodes, pixel * plan->channels,
                                             plan->channels, rows, plan->channels);
        normalize_strip(plan, call, squares, squares + plan->buffer_floats);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const response_plan *plan = argument;
    pynn_share_items(plan, execution, pynn_divide_up(plan->pixels, plan->strip_pixels),
                     plan->buffer_floats * ELEMENT_COST, normalize_strips);
}

static bool is_positive(float value)
{
    return value > 0 && isfinite(value);
}

pynn_status pynn_plan_local_response(const pynn_offer *offer, pynn_operation *operation,
                                     pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_normalization *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    if (input->dtype != PYNN_FLOAT32 || node->outputs[0]->dtype != PYNN_FLOAT32 ||
        d->layout != PYNN_NHWC || d->channels != PYNN_NORMALIZE_ACROSS || d->size > LARGEST_SIZE ||
        !is_positive(d->k) || !is_positive(d->alpha) || !is_positive(d->beta)) {
        return PYNN_OK;
    }
    response_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    pynn_axis_view view =
        pynn_axis_view_of(&input->shape, input->shape.rank - 1, input->shape.rank);
    size_t radius = pynn_min(d->size / 2, view.count - 1);
    size_t pitch = view.count + radius;
    size_t strip_pixels = pynn_max(STRIP_ELEMENTS / pitch, 1);
    *plan = (response_plan){
        .kernels = offer->backend->elementwise,
        .pixels = view.outer,
        .channels = view.count,
        .radius = radius,
        .strip_pixels = strip_pixels,
        .buffer_floats =
            pynn_round_up(strip_pixels * pitch + radius, PYNN_ALIGNMENT / sizeof(float)),
        .plain = pynn_map_defaults(input),
        .base = {.alpha = d->alpha, .beta = d->k},
        .exponent = {.alpha = -d->beta},
    };
    operation->run = run;
    operation->plan = plan;
    operation->scratch_bytes = 2 * plan->buffer_floats * sizeof(float) * offer->threads;
    operation->overwrites = input;
    return pynn_name_operation(offer, input, "local_response", operation, error);
}
