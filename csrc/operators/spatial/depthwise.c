/* The depthwise operator: chooses the kernels, and shares the rows out. */
#include "operators/spatial/depthwise.h"

#include "base/integers.h"
#include "operators/epilogue.h"
#include "operators/share.h"
#include "operators/weighted.h"
#include "tensor/finite.h"

#include <string.h>

/* Rows are finished, while they are in cache, about this many bytes at a time. */
enum { EPILOGUE_BYTES = 16384 };

typedef struct {
    const pynn_depthwise *filter;
    const void *weights; /* NULL if they arrive at run time */
    const pynn_epilogue *epilogue;
    size_t weights_offset; /* in the scratch memory, after the threads' own */
    size_t input_offset; /* likewise, of the input with repeated channels; 0 without a multiplier */
} depthwise_plan;

static pynn_status check_method(const pynn_offer *offer, const pynn_node *node,
                                const pynn_convolution_geometry *g, pynn_error *error)
{
    if (offer->method == PYNN_METHOD_DEPTHWISE_3X3 &&
        (g->rows.size != 3 || g->columns.size != 3 || g->columns.stride > 2 ||
         (g->columns.stride > 1 && g->columns.dilation > 1))) {
        return pynn_node_unsupported(
            node, error,
            "the 3x3 method needs a 3x3 filter with a horizontal stride of 1, or of 2 "
            "without dilation, but the filter is %dx%d with stride %d and dilation %d",
            g->rows.size, g->columns.size, g->columns.stride, g->columns.dilation);
    }
    return PYNN_OK;
}

/* The kernels' scratch rows include the padding, so they are for paddings of ordinary size. */
static bool is_modest(const pynn_window *window)
{
    return (int64_t)window->before + window->after <= 4 * (int64_t)window->input + 256 &&
           window->stride <= 256 && window->dilation <= 4096 && window->input < 1 << 28;
}

/* The kernels read rows of zeros above and below the image, where the layer's definition has no
 * terms at all. */
static bool pads_infinity(const pynn_window *rows, const pynn_tensor *weights)
{
    return (rows->before > 0 || rows->after > 0) && weights->data != NULL &&
           !pynn_is_finite(weights);
}

pynn_status pynn_depthwise_plan(const pynn_offer *offer, const pynn_depthwise **filter,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    *filter = NULL;
    if (node->type != &pynn_type_depthwise_convolution2d) {
        return PYNN_OK;
    }
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    pynn_depthwise common = {.geometry = pynn_convolution_geometry_of(node),
                             .element_size = pynn_dtype_size(data->dtype)};
    const pynn_convolution_geometry *g = &common.geometry;
    PYNN_TRY(check_method(offer, node, g, error));
    if (g->input.layout != PYNN_NHWC || pynn_weighted_quantizes_data(node) ||
        node->outputs[0]->dtype != data->dtype || !is_modest(&g->rows) || !is_modest(&g->columns) ||
        pads_infinity(&g->rows, node->inputs[PYNN_WEIGHTS])) {
        return PYNN_OK;
    }
    size_t columns =
        (size_t)pynn_max(g->input.width, pynn_max(g->columns.before, g->columns.after));
    size_t bytes = columns * g->output.channels * common.element_size;
    void *padding = pynn_region_reserve(offer->region, bytes, 1, error);
    PYNN_TRY_POINTER(padding, error);
    bool is_bytes = pynn_dtype_in(data->dtype, PYNN_8_BIT);
    common.padding_row = memset(padding, is_bytes ? pynn_zero_point(data, 0) : 0, bytes);
    return is_bytes ? pynn_depthwise_plan_woven(offer, &common, filter, error)
                    : pynn_depthwise_plan_direct(offer, &common, filter, error);
}

static void run_rows(const void *argument, const pynn_execution *execution, size_t first,
                     size_t end, int32_t thread)
{
    const depthwise_plan *plan = argument;
    const pynn_depthwise *filter = plan->filter;
    const pynn_convolution_geometry *g = &filter->geometry;
    const pynn_node *nodes = execution->nodes;
    char *scratch = execution->scratch;
    const char *input =
        plan->input_offset > 0 ? scratch + plan->input_offset : nodes->inputs[PYNN_DATA]->data;
    char *output = nodes[pynn_epilogue_count(plan->epilogue)].outputs[0]->data;
    size_t pixel_bytes = g->output.channels * filter->element_size;
    size_t row_bytes = g->output.width * pixel_bytes;
    int64_t most = plan->epilogue != NULL
                       ? (int64_t)pynn_round_up(EPILOGUE_BYTES / row_bytes + 1, 2)
                       : g->output.height;
    pynn_band band = {
        .weights = plan->weights != NULL ? plan->weights : scratch + plan->weights_offset,
        .held_rows = g->input.height,
        .scratch = scratch + thread * filter->scratch_bytes,
    };
    for (size_t row = first; row < end;) {
        band.first = (int32_t)(row % g->output.height);
        size_t rows =
            (size_t)pynn_min(pynn_min(most, (int64_t)(end - row)), g->output.height - band.first);
        band.end = band.first + (int32_t)rows;
        band.input =
            input + row / g->output.height * g->input.height * g->input.width * pixel_bytes;
        band.output = output + row * row_bytes;
        band.resumes = row > first && band.first > 0;
        filter->run(filter, &band);
        pynn_epilogue_apply(plan->epilogue, nodes, row * g->output.width, rows * g->output.width, 0,
                            g->output.channels);
        row += rows;
    }
}

/* Inlined for constants, which lets compilers write an element's copies at once. */
static inline __attribute__((always_inline)) void repeat_elements(const char *restrict from,
                                                                  size_t count, size_t times,
                                                                  size_t size, char *restrict to)
{
    for (size_t i = 0; i < count; i++, from += size) {
#pragma GCC unroll 4
        for (size_t k = 0; k < times; k++, to += size) {
            memcpy(to, from, size);
        }
    }
}

static inline __attribute__((always_inline)) void repeat_sized(const char *from, size_t count,
                                                               size_t times, size_t size, char *to)
{
    if (times == 2) {
        repeat_elements(from, count, 2, size, to);
    } else if (times == 4) {
        repeat_elements(from, count, 4, size, to);
    } else {
        repeat_elements(from, count, times, size, to);
    }
}

static size_t multiplier_of(const pynn_depthwise *filter)
{
    return (size_t)(filter->geometry.output.channels / filter->geometry.input.channels);
}

/* With each input channel repeated, a multiplier is an ordinary depthwise layer. */
static void repeat_channels(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)thread;
    const depthwise_plan *plan = argument;
    size_t times = multiplier_of(plan->filter);
    size_t size = plan->filter->element_size;
    const char *from = (const char *)execution->nodes->inputs[PYNN_DATA]->data + first * size;
    char *to = (char *)execution->scratch + plan->input_offset + first * times * size;
    if (size == 1) {
        repeat_sized(from, end - first, times, 1, to);
    } else if (size == 2) {
        repeat_sized(from, end - first, times, 2, to);
    } else {
        repeat_sized(from, end - first, times, 4, to);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const depthwise_plan *plan = argument;
    const pynn_depthwise *filter = plan->filter;
    const pynn_convolution_geometry *g = &filter->geometry;
    char *scratch = execution->scratch;
    if (plan->weights == NULL) {
        filter->pack(&(pynn_depthwise_source){filter, execution->nodes},
                     scratch + plan->weights_offset);
    }
    if (plan->input_offset > 0) {
        pynn_share_items(plan, execution,
                         (size_t)pynn_elements(execution->nodes->inputs[PYNN_DATA]),
                         multiplier_of(filter) * filter->element_size, repeat_channels);
    }
    size_t row_cost = (size_t)g->output.width * g->output.channels *
                      (4 + (size_t)g->rows.size * g->columns.size / 2);
    pynn_share_items(plan, execution, (size_t)g->output.batch * g->output.height, row_cost,
                     run_rows);
}

pynn_status pynn_plan_depthwise(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_depthwise *filter;
    PYNN_TRY(pynn_depthwise_plan(offer, &filter, error));
    if (filter == NULL) {
        return PYNN_OK;
    }
    depthwise_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    plan->filter = filter;
    size_t scratch = pynn_size_multiply(filter->scratch_bytes, offer->threads);
    if (pynn_weights_are_constant(node)) {
        plan->weights = pynn_offer_pack(offer, filter->variant, filter->packed_bytes, filter->pack,
                                        &(pynn_depthwise_source){filter, node}, error);
        PYNN_TRY_POINTER(plan->weights, error);
    } else {
        plan->weights_offset = scratch;
        scratch = pynn_size_add(scratch, pynn_round_up(filter->packed_bytes, PYNN_ALIGNMENT));
    }
    size_t multiplier = multiplier_of(filter);
    if (multiplier > 1) {
        plan->input_offset = scratch;
        scratch = pynn_size_add(
            scratch, pynn_size_multiply(pynn_tensor_bytes(node->inputs[PYNN_DATA]), multiplier));
    }
    PYNN_TRY(pynn_epilogue_plan(offer, 1, &plan->epilogue, error));
    *operation = (pynn_operation){run, plan, .node_count = 1 + pynn_epilogue_count(plan->epilogue),
                                  .scratch_bytes = scratch};
    return pynn_name_operation(offer, node->outputs[0], filter->method, operation, error);
}
