/* Nearest and bilinear resizing, from tables of each row's and column's sources. */
#include "layers/spatial/resize.h"
#include "kernels/spatial.h"
#include "operators/epilogue.h"
#include "operators/share.h"

#include <string.h>

typedef struct {
    pynn_resize_kernel *kernel; /* NULL to copy the nearest pixel */
    pynn_image input;
    pynn_image output;
    size_t element_size;
    const pynn_blend *rows;
    const pynn_blend *columns;
    size_t scratch_bytes; /* per thread */
    const pynn_epilogue *epilogue;
} resize_plan;

static void copy_nearest(const resize_plan *plan, const char *from, char *to)
{
    size_t pixel_bytes = plan->output.channels * plan->element_size;
    for (int32_t x = 0; x < plan->output.width; x++) {
        memcpy(to + x * pixel_bytes, from + plan->columns[x].low * plan->element_size, pixel_bytes);
    }
}

/* int16 blends need 64 bits, which the vector kernels lack. */
static void blend_words(const pynn_resize_row *row)
{
    const int16_t *top = row->top;
    const int16_t *bottom = row->bottom;
    int16_t *output = row->output;
    for (size_t pixel = 0; pixel < row->pixels; pixel++) {
        pynn_blend column = row->columns[pixel];
        for (size_t c = 0; c < row->channels; c++) {
            const int64_t corners[] = {top[column.low + c], top[column.high + c],
                                       bottom[column.low + c], bottom[column.high + c]};
            int64_t value = pynn_resize_blend_fixed(corners, row->down.fixed, column.fixed);
            *output++ = (int16_t)pynn_clamp(value, INT16_MIN, INT16_MAX);
        }
    }
}

static void run_rows(const void *argument, const pynn_execution *execution, size_t first,
                     size_t end, int32_t thread)
{
    const resize_plan *plan = argument;
    const pynn_node *nodes = execution->nodes;
    size_t elements = (size_t)plan->input.width * plan->input.channels;
    size_t pixels = (size_t)plan->output.width;
    size_t channels = (size_t)plan->output.channels;
    char *output = nodes[pynn_epilogue_count(plan->epilogue)].outputs[0]->data;
    for (size_t row = first; row < end; row++) {
        pynn_blend down = plan->rows[row % plan->output.height];
        const char *image =
            (const char *)nodes->inputs[PYNN_RESIZE_INPUT]->data +
            row / plan->output.height * plan->input.height * elements * plan->element_size;
        char *to = output + row * pixels * channels * plan->element_size;
        if (plan->kernel == NULL) {
            copy_nearest(plan, image + down.low * plan->element_size, to);
        } else {
            plan->kernel(&(pynn_resize_row){
                image + down.low * plan->element_size, image + down.high * plan->element_size,
                elements, down, plan->columns, pixels, channels,
                (char *)execution->scratch + thread * plan->scratch_bytes, to});
        }
        pynn_epilogue_apply(plan->epilogue, nodes, row * pixels, pixels, 0, channels);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const resize_plan *plan = argument;
    const pynn_image *output = &plan->output;
    pynn_share_items(plan, execution, (size_t)output->batch * output->height,
                     (size_t)output->width * output->channels * sizeof(float), run_rows);
}

/* `step` is the elements from one index of the axis to the next. */
static const pynn_blend *tabulate(const pynn_offer *offer, int32_t input, int32_t output,
                                  int32_t step, pynn_error *error)
{
    pynn_blend *blends = pynn_region_reserve(offer->region, output, sizeof *blends, error);
    for (int32_t i = 0; blends != NULL && i < output; i++) {
        pynn_resize_tap tap = pynn_resize_tap_of(offer->nodes, input, output, i);
        if (tap.low == tap.high && offer->nodes->outputs[0]->dtype == PYNN_FLOAT32) {
            tap.fraction = 0.5F; /* a weight of 0 would turn infinity into NaN */
        }
        blends[i] = (pynn_blend){tap.low * step, tap.high * step, tap.fraction, tap.fixed};
    }
    return blends;
}

pynn_status pynn_plan_resize(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    static const pynn_resize_mode modes[PYNN_LANE_TYPES] = {[PYNN_LANE_F32] = PYNN_RESIZE_REAL,
                                                            [PYNN_LANE_I8] = PYNN_RESIZE_FIXED,
                                                            [PYNN_LANE_U8] = PYNN_RESIZE_STORED,
                                                            [PYNN_LANE_I16] = PYNN_RESIZE_FIXED};
    const pynn_node *node = offer->nodes;
    if (!pynn_node_is(node, &pynn_type_resize)) {
        return PYNN_OK;
    }
    const pynn_resize *d = node->descriptor;
    const pynn_tensor *input = node->inputs[PYNN_RESIZE_INPUT];
    pynn_resize_mode mode = pynn_resize_mode_of(node);
    pynn_lane_type type = PYNN_LANE_F32;
    bool blends =
        d->method == PYNN_RESIZE_BILINEAR && pynn_lane_of(input, &type) && mode == modes[type];
    bool copies = mode == PYNN_RESIZE_COPY;
    if (d->layout != PYNN_NHWC || input->shape.rank != 4 ||
        input->dtype != node->outputs[0]->dtype || !(copies || blends)) {
        return PYNN_OK;
    }
    const pynn_window_kernels *kernels = offer->backend->spatial->windows;
    resize_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    plan->kernel = copies ? NULL : type == PYNN_LANE_I16 ? blend_words : kernels->resize[type];
    plan->input = pynn_image_of(&input->shape, PYNN_NHWC);
    plan->output = pynn_image_of(&node->outputs[0]->shape, PYNN_NHWC);
    plan->element_size = pynn_dtype_size(input->dtype);
    int32_t elements = plan->input.width * plan->input.channels;
    plan->rows = tabulate(offer, plan->input.height, plan->output.height, elements, error);
    PYNN_TRY_POINTER(plan->rows, error);
    plan->columns =
        tabulate(offer, plan->input.width, plan->output.width, plan->input.channels, error);
    PYNN_TRY_POINTER(plan->columns, error);
    plan->scratch_bytes =
        copies ? 0 : pynn_round_up(8 * ((size_t)elements + kernels->lanes), PYNN_ALIGNMENT);
    PYNN_TRY(pynn_epilogue_plan(offer, 1, &plan->epilogue, error));
    *operation = (pynn_operation){run, plan, .node_count = 1 + pynn_epilogue_count(plan->epilogue),
                                  .scratch_bytes = plan->scratch_bytes * offer->threads};
    return pynn_name_operation(offer, input, copies ? "resize_nearest" : "resize_bilinear",
                               operation, error);
}
