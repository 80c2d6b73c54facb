#include "operators/matrix/gemm.h"

#include "layers/matrix/convolution.h"
#include "operators/matrix/pack.h"

/* Sizes that suit the caches of most cores. */
enum {
    STRIP_BYTES = 24 << 10,          /* a strip's input and output, to stay in the first level */
    LEAST_STRIP_PIXELS = 48,         /* to repay fetching each panel from the second level */
    CACHED_WEIGHT_BYTES = 320 << 10, /* more come from farther, and should be fetched just once */
    LARGEST_STRIP_BYTES = 384 << 10,
};

/* Less work than this, in vector multiplications, is not worth waking a thread for. */
enum { LEAST_SHARED_STEPS = 12000 };

typedef struct {
    const pynn_gemm *gemm;
    const pynn_node *nodes;
    const uint8_t *packed;
    uint8_t *scratch;
    const uint8_t *input;
    const pynn_row_steps *steps; /* of a dynamic input */
} gemm_job;

pynn_gemm pynn_gemm_of_matrices(int32_t rows, int32_t depth, int32_t columns)
{
    pynn_window one = {.input = 1, .size = 1, .stride = 1, .dilation = 1, .output = 1};
    pynn_window all = {.input = rows, .size = 1, .stride = 1, .dilation = 1, .output = rows};
    return (pynn_gemm){.strips = {one, all, (size_t)depth},
                       .images = 1,
                       .groups = 1,
                       .outputs = (size_t)columns,
                       .matrices = 1};
}

bool pynn_gemm_of_convolution(const pynn_offer *offer, pynn_gemm *gemm)
{
    const pynn_node *node = offer->nodes;
    const pynn_convolution *d = node->descriptor;
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    int32_t group_inputs = node->inputs[PYNN_WEIGHTS]->shape.dims[3];
    *gemm = (pynn_gemm){
        .strips = {g.rows, g.columns, (size_t)g.input.channels},
        .images = (size_t)g.input.batch,
        .groups = (size_t)(g.input.channels / group_inputs),
        .outputs = (size_t)g.output.channels,
        .channel_step = (ptrdiff_t)g.rows.size * g.columns.size * group_inputs,
        .depth_step = 1,
        .matrices = 1,
    };
    return pynn_product_of(offer->backend->matrix, node, d->activation,
                           pynn_convolution_float_product(node), &gemm->product);
}

static size_t panel_count(const pynn_gemm *gemm)
{
    return gemm->matrices * gemm->groups * gemm->product.panels;
}

/* Panels are numbered through the groups or the matrices, whichever there are several of. */
static void pack_panel(const pynn_gemm *gemm, const pynn_node *node, size_t index, uint8_t *packed)
{
    const pynn_product *product = &gemm->product;
    size_t matrix = index / product->panels;
    pynn_weight_view view = {
        .start = (ptrdiff_t)(matrix * product->channels * product->segments * product->depth),
        .channel_step = gemm->channel_step,
        .depth_step = gemm->depth_step,
        .segment_columns = 1,
        .segment_row_step = (ptrdiff_t)product->depth * gemm->depth_step,
        .first_channel = matrix % gemm->groups * product->channels,
    };
    pynn_pack_panel(product, node, &view, index % product->panels,
                    packed + matrix * product->packed_bytes);
}

static void pack_constants(const void *argument, void *packed)
{
    const gemm_job *job = argument;
    for (size_t index = 0; index < panel_count(job->gemm); index++) {
        pack_panel(job->gemm, job->nodes, index, packed);
    }
}

static void pack_task(void *argument, size_t task, int32_t thread)
{
    (void)thread;
    const gemm_job *job = argument;
    pack_panel(job->gemm, job->nodes, task, job->scratch);
}

/* Multiplies a strip by panels `first` to `end - 1`, counted through the groups. */
static void multiply_strip(const gemm_job *job, const pynn_strip *strip, size_t matrix,
                           const pynn_row_steps *steps, size_t pixel, size_t first, size_t end,
                           void *scratch)
{
    const pynn_gemm *gemm = job->gemm;
    const pynn_product *p = &gemm->product;
    uint8_t *output = pynn_tail_output(&gemm->tail, job->nodes);
    size_t first_group = first / p->panels;
    size_t first_channel = first_group * p->channels + first % p->panels * p->panel_channels;
    size_t end_channel = first_channel;
    for (size_t group = first_group; group * p->panels < end; group++) {
        size_t element = pixel * gemm->tail.pitch + group * p->channels;
        pynn_product_call call = {
            .rows = {strip->data + group * p->depth * p->staged_size, gemm->strips.row_offsets,
                     gemm->segment_offsets, strip->pixels, p->segments, p->depth},
            .plane_bytes = gemm->strips.plane_bytes,
            .packed = job->packed + (matrix + group) * p->packed_bytes,
            .first_panel = group == first_group ? first - group * p->panels : 0,
            .end_panel = (size_t)pynn_min((int64_t)(end - group * p->panels), (int64_t)p->panels),
            .output = output + element * p->output_size,
            .output_stride = gemm->tail.pitch * p->output_size,
            .addend = pynn_tail_addend(&gemm->tail, job->nodes, element),
            .steps = steps,
            .steps_stride = gemm->dynamic.per_row,
            .scratch = scratch,
        };
        pynn_product_run(p, &call);
        end_channel = group * p->channels + (call.end_panel - 1) * p->panel_channels +
                      pynn_panel_channels(p, call.end_panel - 1);
    }
    pynn_epilogue_apply(gemm->tail.epilogue, job->nodes, pixel, strip->pixels, first_channel,
                        end_channel - first_channel);
}

static size_t tap_planes(const pynn_gemm *gemm)
{
    return gemm->strips.stacked ? (size_t)gemm->planes.size : 1;
}

/* Stages the same strip of each plane that an output plane reads, one after another. */
static pynn_strip fetch_planes(const pynn_gemm *gemm, const uint8_t *input, size_t image,
                               size_t index, uint8_t *staging)
{
    const pynn_window *planes = &gemm->planes;
    size_t plane_bytes = pynn_strips_image_bytes(&gemm->strips, &gemm->product);
    const uint8_t *volume =
        input + image / (size_t)planes->output * (size_t)planes->input * plane_bytes;
    pynn_strip strip = {0};
    for (int32_t tap = planes->size - 1; tap >= 0; tap--) {
        int32_t z = pynn_window_tap(planes, (int32_t)image % planes->output, tap);
        strip = pynn_strips_fetch(&gemm->strips, &gemm->product,
                                  z < 0 ? NULL : volume + (size_t)z * plane_bytes, index,
                                  staging + (size_t)tap * gemm->strips.scratch_bytes);
    }
    return strip;
}

static void multiply_task(void *argument, size_t task, int32_t thread)
{
    const gemm_job *job = argument;
    const pynn_gemm *gemm = job->gemm;
    const pynn_strips *s = &gemm->strips;
    size_t image_strips = s->down * s->across;
    size_t all_strips = gemm->images * image_strips;
    size_t part = task / all_strips;
    size_t image = task % all_strips / image_strips;
    pynn_operands operands =
        gemm->operands != NULL ? gemm->operands[image] : (pynn_operands){(int32_t)image, 0};

    /* A dynamic image's padding is its own zero point. */
    const pynn_product *product = &gemm->product;
    pynn_product padded;
    if (job->steps != NULL && !gemm->dynamic.per_row) {
        padded = *product;
        padded.input_zero_point = job->steps[image].zero_point;
        product = &padded;
    }
    size_t start = (size_t)operands.image * pynn_strips_image_bytes(s, product);
    uint8_t *scratch =
        gemm->thread_bytes > 0 ? job->scratch + (size_t)thread * gemm->thread_bytes : NULL;
    uint8_t *staging = s->staged ? scratch + product->scratch_bytes : NULL;
    pynn_strip strip =
        s->stacked
            ? fetch_planes(gemm, job->input, image, task % image_strips, staging)
            : pynn_strips_fetch(s, product, job->input + start, task % image_strips, staging);
    size_t pixel = (image * (size_t)s->rows.output + strip.y) * (size_t)s->columns.output + strip.x;
    const pynn_row_steps *steps =
        job->steps != NULL ? job->steps + (gemm->dynamic.per_row ? pixel : image) : NULL;
    size_t panels = gemm->groups * product->panels;
    multiply_strip(job, &strip, (size_t)operands.matrix, steps, pixel, part * panels / gemm->parts,
                   (part + 1) * panels / gemm->parts, scratch);
}

static void run(const void *argument, const pynn_execution *execution)
{
    const pynn_gemm *gemm = argument;
    pynn_team team = gemm->shared ? execution->team : pynn_team_alone(execution->team);
    gemm_job job = {gemm, execution->nodes, gemm->packed, execution->scratch,
                    execution->nodes->inputs[PYNN_DATA]->data};
    if (gemm->dynamic.groups > 0) {
        pynn_dynamic_quantize(&gemm->dynamic, &gemm->product, execution);
        job.steps = execution->scratch;
        job.input = job.scratch + pynn_dynamic_bytes_offset(&gemm->dynamic);
        job.scratch += pynn_dynamic_scratch_bytes(&gemm->dynamic);
    }
    if (gemm->packed == NULL) {
        pynn_parallel_for(team, panel_count(gemm), pack_task, &job);
        job.packed = job.scratch;
        job.scratch += gemm->packed_bytes;
    }
    pynn_parallel_for(team, gemm->parts * gemm->images * gemm->strips.down * gemm->strips.across,
                      multiply_task, &job);
}

/* Divides the work among tasks and threads. Threads share out the rows, which the layers before
 * and after then find in the same cache; or the weights, if there are too few rows to hide the time
 * of fetching all of them. */
static pynn_status divide(const pynn_offer *offer, pynn_gemm *gemm, pynn_error *error)
{
    const pynn_product *p = &gemm->product;
    pynn_strips *s = &gemm->strips;
    size_t image_pixels = (size_t)s->rows.output * (size_t)s->columns.output;
    /* Small weights count as widened, which is how they take time and fill the cache. */
    size_t weight_bytes =
        gemm->groups * p->packed_bytes * 8 * p->staged_size / pynn_weight_formats[p->format].bits;
    size_t step = (size_t)pynn_min((int64_t)s->rows.stride * s->columns.stride, 16);
    size_t input_bytes = s->channels * p->staged_size * step;
    size_t pixels = STRIP_BYTES / (input_bytes + gemm->outputs * p->output_size);
    pixels = (size_t)pynn_max((int64_t)pixels, LEAST_STRIP_PIXELS);
    if (weight_bytes > CACHED_WEIGHT_BYTES) {
        pixels = (size_t)pynn_max((int64_t)pixels, (int64_t)(LARGEST_STRIP_BYTES / input_bytes));
    }

    /* Fetching weights takes about as long as multiplying them by four rows. */
    size_t vector_bytes = pynn_max(p->tile->lanes, p->tile->group) * sizeof(float);
    size_t steps =
        pynn_size_multiply(gemm->images * (image_pixels + 4), weight_bytes / vector_bytes);
    size_t threads = (size_t)pynn_min(offer->threads, (int64_t)(steps / (LEAST_SHARED_STEPS / 2)));
    size_t panels = gemm->groups * p->panels;
    size_t multiple = 1;
    gemm->shared = threads > 1;
    gemm->parts = 1;
    if (gemm->shared && gemm->images < 4 * threads && gemm->images % threads != 0) {
        bool few_pixels = image_pixels < 2 * p->tile->rows * threads;
        bool even = panels % threads == 0 || panels >= 4 * threads;
        bool waits_for_weights = image_pixels < LEAST_STRIP_PIXELS * threads &&
                                 weight_bytes > 2 * image_pixels * input_bytes;
        if (few_pixels || (even && waits_for_weights)) {
            gemm->parts = threads < panels ? threads : panels;
        }
        multiple = pynn_divide_up(threads, gemm->parts);
    }
    return pynn_strips_plan(s, p, pixels, multiple, offer->region, error);
}

static pynn_status place_segments(const pynn_offer *offer, pynn_gemm *gemm, pynn_error *error)
{
    size_t count = gemm->product.segments;
    size_t in_plane = count / tap_planes(gemm);
    size_t columns = in_plane / (size_t)gemm->strips.rows.size;
    uint32_t *offsets = pynn_region_reserve(offer->region, count, sizeof *offsets, error);
    PYNN_TRY_POINTER(offsets, error);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = (uint32_t)(i / in_plane * gemm->strips.scratch_bytes) +
                     pynn_strips_tap(&gemm->strips, i % in_plane / columns, i % columns);
    }
    gemm->segment_offsets = offsets;
    return PYNN_OK;
}

/* Where a row of the filter covers consecutive elements, it is one segment. That is what keeps a
 * first layer, with its one to four channels, at full speed. */
static bool shape_product(const pynn_node *node, pynn_gemm *gemm)
{
    const pynn_strips *s = &gemm->strips;
    size_t columns = (size_t)s->columns.size;
    size_t joined = gemm->groups == 1 && s->columns.dilation == 1 ? columns : 1;
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    if (node->type == &pynn_type_convolution2d || node->type == &pynn_type_convolution3d) {
        pynn_product_keep_filters_small(&gemm->product, weights);
    } else {
        pynn_product_keep_small(&gemm->product, weights, gemm->depth_step, s->channels);
    }
    return pynn_product_shape(&gemm->product, gemm->outputs / gemm->groups,
                              tap_planes(gemm) * (size_t)s->rows.size * (columns / joined),
                              s->channels / gemm->groups * joined) &&
           pynn_product_is_compact(&gemm->product, gemm->matrices * gemm->groups);
}

/* Under a 1 x 1 window, all images together are one matrix, unless each has steps of its own. */
static void flatten(pynn_gemm *gemm)
{
    pynn_strips *s = &gemm->strips;
    if (gemm->operands == NULL && !s->stacked && pynn_strips_are_pointwise(s)) {
        size_t joined = gemm->dynamic.groups > 0 ? 1 : gemm->images;
        s->columns.input = s->columns.output *= s->rows.output * (int32_t)joined;
        s->rows.input = s->rows.output = 1;
        gemm->images /= joined;
    }
}

static pynn_dynamic_input dynamic_input_of(const pynn_node *node, const pynn_gemm *gemm)
{
    bool per_row = node->type != &pynn_type_convolution2d;
    size_t groups = per_row ? (size_t)gemm->strips.columns.input : gemm->images;
    return (pynn_dynamic_input){groups, (size_t)pynn_elements(node->inputs[PYNN_DATA]) / groups,
                                per_row, pynn_weighted_quantizes_data(node)};
}

/* All that follows the choice of strips. */
static pynn_status complete(const pynn_offer *offer, pynn_gemm *gemm, pynn_error *error)
{
    PYNN_TRY(place_segments(offer, gemm, error));
    PYNN_TRY(pynn_tail_plan(offer, &gemm->product.bounds, &gemm->tail, error));
    gemm->packed_bytes = gemm->matrices * gemm->groups * gemm->product.packed_bytes;
    if (pynn_weights_are_constant(offer->nodes)) {
        gemm_job job = {gemm, offer->nodes};
        /* The input's channels say how many groups there are, and an option what the kind is. */
        uint32_t variant =
            (uint32_t)gemm->groups * 2 + (gemm->product.kind == PYNN_PRODUCT_DYNAMIC);
        gemm->packed =
            pynn_offer_pack(offer, variant, gemm->packed_bytes, pack_constants, &job, error);
        PYNN_TRY_POINTER(gemm->packed, error);
    }
    return PYNN_OK;
}

pynn_status pynn_gemm_plan(const pynn_offer *offer, const pynn_gemm *gemm,
                           pynn_operation *operation, pynn_error *error)
{
    pynn_gemm *plan = pynn_region_copy(offer->region, gemm, 1, sizeof *gemm, error);
    PYNN_TRY_POINTER(plan, error);
    if (!shape_product(offer->nodes, plan)) {
        return PYNN_OK;
    }
    if (plan->product.kind == PYNN_PRODUCT_DYNAMIC) {
        plan->dynamic = dynamic_input_of(offer->nodes, plan);
    }
    flatten(plan);
    PYNN_TRY(divide(offer, plan, error));
    plan->thread_bytes =
        plan->product.scratch_bytes +
        pynn_round_up(tap_planes(plan) * plan->strips.scratch_bytes, PYNN_ALIGNMENT);
    if (plan->strips.row_offsets == NULL || plan->thread_bytes > INT32_MAX) {
        return PYNN_OK;
    }
    PYNN_TRY(complete(offer, plan, error));
    size_t scratch_bytes = (size_t)offer->threads * plan->thread_bytes +
                           pynn_dynamic_scratch_bytes(&plan->dynamic) +
                           (plan->packed == NULL ? plan->packed_bytes : 0);
    *operation = (pynn_operation){run,
                                  plan,
                                  plan->product.name,
                                  plan->tail.node_count,
                                  scratch_bytes,
                                  .spacing = pynn_tail_spacing(&plan->tail)};
    return PYNN_OK;
}

pynn_status pynn_gemm_plan_rows(const pynn_offer *offer, pynn_gemm *gemm, pynn_error *error)
{
    pynn_strips *s = &gemm->strips;
    if (!shape_product(offer->nodes, gemm)) {
        return PYNN_OK;
    }
    PYNN_TRY(
        pynn_strips_plan(s, &gemm->product, (size_t)s->columns.output, 1, offer->region, error));
    return s->row_offsets != NULL && s->across == 1 ? complete(offer, gemm, error) : PYNN_OK;
}

void pynn_gemm_run_row(const pynn_gemm *gemm, const pynn_node *nodes, const void *image, size_t y,
                       size_t pixel, void *staging)
{
    pynn_strip strip = pynn_strips_fetch(&gemm->strips, &gemm->product, image, y, staging);
    multiply_strip(&(gemm_job){gemm, nodes, gemm->packed}, &strip, 0, NULL, pixel, 0,
                   panel_count(gemm), NULL);
}
