/* Transposed convolution as one ordinary convolution, called a phase, for each place in a stride.
 *
 * Along an axis, output o has o + before = place * stride + phase, and takes each tap t for which
 * t * dilation = phase + i * stride, from input place - i. So each phase slides its own taps, in
 * reverse, over the same windows, and no product with an inserted zero is ever computed. A phase
 * without taps is blank: all its pixels are those that the bias alone gives. */
#include "layers/matrix/transpose_convolution.h"

#include "operators/epilogue.h"
#include "operators/matrix/pack.h"
#include "operators/matrix/strips.h"
#include "tensor/finite.h"

#include <string.h>

enum { STRIP_PLACES = 96, MOST_PHASES = 4096 };

typedef struct {
    int32_t plane; /* the phase along each axis */
    int32_t row;
    int32_t column;
    pynn_product product;
    pynn_weight_view view;
    const uint32_t *segment_offsets; /* NULL if it is blank */
    size_t packed_offset;
} phase;

typedef struct {
    pynn_window planes; /* of the convolution that is transposed */
    pynn_window rows;
    pynn_window columns;
    pynn_strips strips;  /* whose output pixels are places */
    pynn_window stack;   /* the same along the planes */
    size_t images;       /* each place along the planes counts as one */
    size_t thread_bytes; /* of the scratch: a strip of each plane that a place reads */
    phase *phases;
    size_t phase_count;
    const uint8_t *packed; /* NULL for weights that arrive at run time, and go to the scratch */
    size_t packed_bytes;
    const pynn_epilogue *epilogue;
    const uint8_t *zeros; /* the staged input of a blank pixel, if a phase is blank */
    size_t blank_bytes;   /* of the scratch, for that pixel */
} transpose_plan;

typedef struct {
    const transpose_plan *plan;
    const pynn_node *nodes;
    const uint8_t *packed;
    uint8_t *scratch;
    uint8_t *blank;
} transpose_job;

static void pack_phases(const void *argument, void *packed)
{
    const transpose_job *job = argument;
    for (size_t i = 0; i < job->plan->phase_count; i++) {
        const phase *p = &job->plan->phases[i];
        if (p->segment_offsets != NULL) {
            pynn_pack_matrix(&p->product, job->nodes, &p->view,
                             (uint8_t *)packed + p->packed_offset);
        }
    }
}

/* The output at phase 0 of a place. Places are counted from the first that has an output. */
static int64_t output_at(const pynn_window *window, size_t place)
{
    return (int64_t)place * window->stride - window->before % window->stride;
}

/* Computes one phase of `count` places in a row. `pixel` is the first of the output row. */
static void run_phase(const transpose_job *job, const phase *p, const uint8_t *data, size_t place,
                      size_t count, size_t pixel)
{
    const transpose_plan *plan = job->plan;
    const pynn_window *columns = &plan->columns;
    int64_t x = output_at(columns, place) + p->column;
    size_t skipped = x < 0;
    x += x < 0 ? columns->stride : 0;
    if (x >= columns->input || count == skipped) {
        return;
    }
    count = (size_t)pynn_min((int64_t)(count - skipped),
                             (columns->input - 1 - x) / columns->stride + 1);
    const pynn_product *product = &p->product;
    size_t pixel_bytes = product->channels * product->output_size;
    uint8_t *output = job->nodes[pynn_epilogue_count(plan->epilogue)].outputs[0]->data;
    output += (pixel + (size_t)x) * pixel_bytes;
    size_t output_stride = (size_t)columns->stride * pixel_bytes;
    if (p->segment_offsets == NULL) {
        for (size_t i = 0; i < count; i++) {
            memcpy(output + i * output_stride, job->blank, pixel_bytes);
        }
        return;
    }
    pynn_product_call call = {
        .rows = {data, plan->strips.row_offsets + skipped, p->segment_offsets, count,
                 product->segments, product->depth},
        .plane_bytes = plan->strips.plane_bytes,
        .packed = job->packed + p->packed_offset,
        .end_panel = product->panels,
        .output = output,
        .output_stride = output_stride,
    };
    pynn_product_run(product, &call);
}

static void run_places(const transpose_job *job, const uint8_t *data, size_t image, size_t row,
                       size_t place, size_t count)
{
    const transpose_plan *plan = job->plan;
    int64_t left = pynn_max(output_at(&plan->columns, place), 0);
    int64_t right = pynn_min(output_at(&plan->columns, place + count), plan->columns.input);
    size_t first_plane = image / (size_t)plan->stack.output * (size_t)plan->planes.input;
    int64_t front = output_at(&plan->planes, image % (size_t)plan->stack.output);
    for (size_t i = 0; i < plan->phase_count; i++) {
        const phase *p = &plan->phases[i];
        int64_t z = front + p->plane;
        int64_t y = output_at(&plan->rows, row) + p->row;
        if (z < 0 || z >= plan->planes.input || y < 0 || y >= plan->rows.input) {
            continue;
        }
        size_t pixel = ((first_plane + (size_t)z) * (size_t)plan->rows.input + (size_t)y) *
                       (size_t)plan->columns.input;
        run_phase(job, p, data, place, count, pixel);
        if (p->column + 1 == plan->columns.stride) {
            pynn_epilogue_apply(plan->epilogue, job->nodes, pixel + (size_t)left,
                                (size_t)(right - left), 0, p->product.channels);
        }
    }
}

static void strip_task(void *argument, size_t task, int32_t thread)
{
    const transpose_job *job = argument;
    const pynn_strips *s = &job->plan->strips;
    const pynn_product *product = &job->plan->phases->product;
    size_t image = task / (s->down * s->across);
    const pynn_window *stack = &job->plan->stack;
    size_t image_bytes = pynn_strips_image_bytes(s, product);
    const uint8_t *volume = (const uint8_t *)job->nodes->inputs[PYNN_DATA]->data +
                            image / (size_t)stack->output * (size_t)stack->input * image_bytes;
    pynn_strip strip = {0};
    for (int32_t tap = stack->size - 1; tap >= 0; tap--) {
        int32_t z = pynn_window_tap(stack, (int32_t)(image % (size_t)stack->output), tap);
        size_t offset = (size_t)thread * job->plan->thread_bytes + (size_t)tap * s->scratch_bytes;
        strip = pynn_strips_fetch(s, product, z < 0 ? NULL : volume + (size_t)z * image_bytes,
                                  task % (s->down * s->across),
                                  s->staged ? job->scratch + offset : NULL);
    }
    size_t width = strip.pixels < s->width ? strip.pixels : s->width;
    for (size_t row = 0; row * width < strip.pixels; row++) {
        run_places(job, strip.data + row * s->pitch, image, strip.y + row, strip.x, width);
    }
}

/* `zeros` starts with an offset of 0 for each segment, and the planes follow. */
static size_t blank_offsets_bytes(const pynn_product *product)
{
    return pynn_round_up(product->segments * sizeof(uint32_t), PYNN_ALIGNMENT);
}

static size_t blank_plane_bytes(const pynn_product *product)
{
    return pynn_round_up(product->depth * product->staged_size + PYNN_STAGING_SLACK,
                         PYNN_ALIGNMENT);
}

/* The first phase, which always has a tap, of nothing but zeros. */
static void compute_blank(const transpose_job *job)
{
    const transpose_plan *plan = job->plan;
    const pynn_product *product = &plan->phases->product;
    const uint32_t *offsets = (const void *)plan->zeros;
    pynn_product_call call = {
        .rows = {plan->zeros + blank_offsets_bytes(product), offsets, offsets, 1, product->segments,
                 product->depth},
        .plane_bytes = blank_plane_bytes(product),
        .packed = job->packed,
        .end_panel = product->panels,
        .output = job->blank,
        .output_stride = plan->blank_bytes,
    };
    pynn_product_run(product, &call);
}

static void run(const void *argument, const pynn_execution *execution)
{
    const transpose_plan *plan = argument;
    transpose_job job = {plan, execution->nodes, plan->packed, execution->scratch};
    if (plan->packed == NULL) {
        pack_phases(&job, job.scratch);
        job.packed = job.scratch;
        job.scratch += plan->packed_bytes;
    }
    if (plan->zeros != NULL) {
        job.blank = job.scratch;
        job.scratch += plan->blank_bytes;
        compute_blank(&job);
    }
    pynn_parallel_for(execution->team, plan->images * plan->strips.down * plan->strips.across,
                      strip_task, &job);
}

/* The taps of one phase along an axis. */
typedef struct {
    size_t first;
    size_t step;
    size_t count;
} tap_list;

static tap_list taps_in(const pynn_window *window, int32_t phase_number)
{
    int64_t common = window->stride;
    for (int64_t other = window->dilation; other != 0;) {
        int64_t rest = common % other;
        common = other;
        other = rest;
    }
    int64_t step = window->stride / common;
    int64_t first = window->dilation == 1 ? phase_number : 0;
    while (first < step && first * window->dilation % window->stride != phase_number) {
        first++;
    }
    bool any = first < pynn_min(step, window->size);
    return (tap_list){(size_t)first, (size_t)step,
                      any ? pynn_divide_up((size_t)(window->size - first), (size_t)step) : 0};
}

/* How many inputs before a place a tap reads. */
static size_t lag_of(const pynn_window *window, size_t tap)
{
    return (size_t)((int64_t)tap * window->dilation / window->stride);
}

static pynn_window places_along(const pynn_window *window)
{
    int32_t taps = (int32_t)lag_of(window, (size_t)window->size - 1) + 1;
    size_t reach = (size_t)window->input + (size_t)(window->before % window->stride);
    return (pynn_window){window->output,
                         taps,
                         1,
                         1,
                         taps - 1 - window->before / window->stride,
                         0,
                         (int32_t)pynn_divide_up(reach, (size_t)window->stride)};
}

static bool has_phases(const pynn_volume_geometry *g)
{
    int64_t phases = 1;
    for (const pynn_window *w = g->windows; w < g->windows + PYNN_VOLUME_AXES; w++) {
        phases *= w->stride;
        if (phases > MOST_PHASES || (int64_t)w->size * w->dilation > INT32_MAX || w->before < 0) {
            return false;
        }
    }
    return true;
}

static bool has_gaps(const pynn_window *window)
{
    return taps_in(window, 0).step != (size_t)window->stride || window->size < window->stride;
}

static bool has_blanks(const transpose_plan *plan)
{
    return has_gaps(&plan->planes) || has_gaps(&plan->rows) || has_gaps(&plan->columns);
}

static pynn_status plan_blank(const pynn_offer *offer, transpose_plan *plan, pynn_error *error)
{
    const pynn_product *product = &plan->phases->product;
    size_t start = blank_offsets_bytes(product);
    uint8_t *zeros = pynn_region_alloc(
        offer->region, start + product->planes * blank_plane_bytes(product), 1, error);
    PYNN_TRY_POINTER(zeros, error);
    pynn_product_stage_zeros(product, product->depth, zeros + start, blank_plane_bytes(product));
    plan->zeros = zeros;
    plan->blank_bytes = pynn_round_up(product->channels * product->output_size, PYNN_ALIGNMENT);
    return PYNN_OK;
}

static pynn_status plan_phase(const pynn_offer *offer, transpose_plan *plan, phase *p,
                              pynn_error *error)
{
    const pynn_strips *s = &plan->strips;
    tap_list planes = taps_in(&plan->planes, p->plane);
    tap_list rows = taps_in(&plan->rows, p->row);
    tap_list columns = taps_in(&plan->columns, p->column);
    size_t in_plane = rows.count * columns.count;
    size_t count = planes.count * in_plane;
    if (count == 0) {
        return PYNN_OK;
    }
    bool taps_first = offer->nodes->type == &pynn_type_transpose_convolution3d; /* DHWOI */
    ptrdiff_t tap = (ptrdiff_t)(s->channels * (taps_first ? p->product.channels : 1));
    ptrdiff_t tap_row = tap * plan->columns.size;
    ptrdiff_t tap_plane = tap_row * plan->rows.size;
    pynn_product_shape(&p->product, p->product.channels, count, s->channels);
    plan->packed_bytes += p->product.packed_bytes;
    p->view = (pynn_weight_view){
        .start = (ptrdiff_t)planes.first * tap_plane + (ptrdiff_t)rows.first * tap_row +
                 (ptrdiff_t)columns.first * tap,
        .channel_step = taps_first ? (ptrdiff_t)s->channels : tap_plane,
        .depth_step = 1,
        .segment_columns = columns.count,
        .segment_row_step = tap_row * (ptrdiff_t)rows.step,
        .segment_column_step = tap * (ptrdiff_t)columns.step,
        .plane_segments = in_plane,
        .segment_plane_step = tap_plane * (ptrdiff_t)planes.step,
    };
    uint32_t *offsets = pynn_region_reserve(offer->region, count, sizeof *offsets, error);
    PYNN_TRY_POINTER(offsets, error);
    for (size_t i = 0; i < count; i++) {
        size_t back = lag_of(&plan->planes, planes.first + i / in_plane * planes.step);
        size_t up = lag_of(&plan->rows, rows.first + i % in_plane / columns.count * rows.step);
        size_t left = lag_of(&plan->columns, columns.first + i % columns.count * columns.step);
        offsets[i] =
            (uint32_t)(((size_t)plan->stack.size - 1 - back) * s->scratch_bytes) +
            pynn_strips_tap(s, (size_t)s->rows.size - 1 - up, (size_t)s->columns.size - 1 - left);
    }
    p->segment_offsets = offsets;
    return PYNN_OK;
}

static pynn_status plan_phases(const pynn_offer *offer, transpose_plan *plan,
                               const pynn_product *product, pynn_error *error)
{
    int32_t across = plan->columns.stride;
    int32_t in_plane = plan->rows.stride * across;
    plan->phase_count = (size_t)plan->planes.stride * (size_t)in_plane;
    plan->phases = pynn_region_alloc(offer->region, plan->phase_count, sizeof(phase), error);
    PYNN_TRY_POINTER(plan->phases, error);
    for (int32_t i = 0; i < (int32_t)plan->phase_count; i++) {
        phase *p = &plan->phases[i];
        *p = (phase){i / in_plane, i % in_plane / across, i % across, *product,
                     .packed_offset = plan->packed_bytes};
        PYNN_TRY(plan_phase(offer, plan, p, error));
    }
    if (has_blanks(plan)) {
        PYNN_TRY(plan_blank(offer, plan, error));
    }
    if (pynn_weights_are_constant(offer->nodes)) {
        transpose_job job = {plan, offer->nodes};
        plan->packed = pynn_offer_pack(offer, 0, plan->packed_bytes, pack_phases, &job, error);
        PYNN_TRY_POINTER(plan->packed, error);
    }
    return PYNN_OK;
}

pynn_status pynn_plan_transpose_convolution(const pynn_offer *offer, pynn_operation *operation,
                                            pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_transpose_convolution *d = node->descriptor;
    if ((node->type != &pynn_type_transpose_convolution2d &&
         node->type != &pynn_type_transpose_convolution3d) ||
        d->layout != PYNN_NHWC) {
        return PYNN_OK;
    }
    pynn_volume_geometry g = pynn_transpose_convolution_geometry_of(node);
    transpose_plan draft = {g.windows[PYNN_PLANES], g.windows[PYNN_ROWS], g.windows[PYNN_COLUMNS]};
    pynn_product product;
    if (!has_phases(&g) || !pynn_product_of(offer->backend->matrix, node, d->activation,
                                            pynn_convolution_float_product(node), &product)) {
        return PYNN_OK;
    }
    pynn_product_keep_filters_small(&product, node->inputs[PYNN_WEIGHTS]);
    draft.stack = places_along(&draft.planes);
    draft.images = (size_t)g.input.batch * (size_t)draft.stack.output;
    pynn_strips *s = &draft.strips;
    *s = (pynn_strips){places_along(&draft.rows), places_along(&draft.columns),
                       (size_t)g.input.channels,
                       .stacked = draft.stack.size > 1 ||
                                  draft.stack.output > draft.stack.input + draft.stack.before};
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    size_t taps = taps_in(&draft.planes, 0).count * taps_in(&draft.rows, 0).count *
                  taps_in(&draft.columns, 0).count; /* the most */
    if (!pynn_product_shape(&product, (size_t)g.output.channels, taps, s->channels) ||
        pynn_strips_pad_infinity(s, weights) ||
        (has_blanks(&draft) && weights->data != NULL && !pynn_is_finite(weights))) {
        return PYNN_OK;
    }
    PYNN_TRY(
        pynn_strips_plan(s, &product, STRIP_PLACES, (size_t)offer->threads, offer->region, error));
    draft.thread_bytes = pynn_size_multiply((size_t)draft.stack.size, s->scratch_bytes);
    /* A dilation far beyond the volume would have it stage almost nothing but padding. */
    if (s->row_offsets == NULL || draft.thread_bytes > INT32_MAX ||
        draft.stack.size > 16 * (int64_t)draft.stack.input) {
        return PYNN_OK;
    }
    transpose_plan *plan = pynn_region_copy(offer->region, &draft, 1, sizeof draft, error);
    PYNN_TRY_POINTER(plan, error);
    PYNN_TRY(plan_phases(offer, plan, &product, error));
    PYNN_TRY(pynn_epilogue_plan(offer, 1, &plan->epilogue, error));
    size_t scratch_bytes = (size_t)offer->threads * plan->thread_bytes + plan->blank_bytes +
                           (plan->packed == NULL ? plan->packed_bytes : 0);
    *operation = (pynn_operation){run, plan, product.name, 1 + pynn_epilogue_count(plan->epilogue),
                                  scratch_bytes};
    return PYNN_OK;
}
