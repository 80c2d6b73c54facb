/* Decides whether Winograd's method pays, and plans it. */
#include "operators/matrix/winograd.h"

#include "operators/matrix/winograd_plan.h"

#include <math.h>
#include <stdlib.h>

enum { TAPS = PYNN_WINOGRAD_TAPS };

/* In bytes, for all the layers of a plan. The first ones get it, and they gain the most for it, as
 * a network's images shrink while its filters grow. */
enum { MOST_GROWTH = 48 << 20 };

const char *pynn_winograd_obstacle(const pynn_node *node)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];

    if (g.rows.size != TAPS || g.columns.size != TAPS) {
        return "a 3 x 3 filter";
    }
    if (g.rows.stride != 1 || g.columns.stride != 1) {
        return "a stride of 1";
    }
    if (g.rows.dilation != 1 || g.columns.dilation != 1) {
        return "a dilation of 1";
    }
    if (weights->shape.dims[3] != g.input.channels) {
        return "a single group";
    }
    return pynn_weights_are_constant(node) ? NULL : "constant weights and bias";
}

/* The time of `steps` vector multiplications, in those units, whose `bytes` of weights stream in
 * from beyond the caches meanwhile. */
static double with_weights(double steps, double bytes)
{
    double fetching = bytes * (bytes > 1 << 20 ? 0.45 : 0.2);
    return fmax(steps, fetching) + 0.25 * fmin(steps, fetching);
}

/* Estimates the time for one image: with tiles of this size, or directly for 0. */
static double cost(const pynn_convolution_geometry *g, const pynn_product *p, size_t size)
{
    /* In float vector multiplications: one of these, and the transforms of a vector of a point. */
    bool real = p->kind == PYNN_PRODUCT_FLOAT;
    double multiplication = real ? 1 : 0.67;
    double input_transform = real ? 12 : 5;
    double output_transform = real ? 10 : 14;

    size_t lanes = p->kernels->real->tile.lanes;
    double input_vectors = (double)pynn_divide_up((size_t)g->input.channels, lanes);
    double output_vectors = (double)pynn_divide_up((size_t)g->output.channels, lanes);
    double point_steps = g->input.channels * output_vectors * multiplication;
    double point_bytes =
        g->input.channels * output_vectors * (double)pynn_weight_bytes(p->format, lanes);
    if (size == 0) {
        double pixels = (double)g->output.height * g->output.width;
        return with_weights(pixels * TAPS * TAPS * point_steps, TAPS * TAPS * point_bytes);
    }
    double points = (double)((size + 2) * (size + 2));
    double tiles = (double)(pynn_divide_up((size_t)g->output.height, size) *
                            pynn_divide_up((size_t)g->output.width, size));
    return with_weights(points * (tiles + 2) * point_steps, points * point_bytes) +
           points * tiles * (input_transform * input_vectors + output_transform * output_vectors);
}

/* Whether transformed integer filters fit 16 bits, and every possible output what the kernels can
 * recover. */
static bool is_exact(const pynn_tensor *weights, int32_t inputs, size_t size)
{
    int64_t farthest = abs(pynn_int8_zero_point(weights, 0));
    for (int32_t c = 1; c < weights->quantization.count; c++) {
        farthest = pynn_max(farthest, abs(pynn_int8_zero_point(weights, (size_t)c)));
    }
    int64_t weight = INT8_MAX + 1 + farthest;
    return weight * (size == 2 ? 3 * 3 : 12 * 12) <= INT16_MAX &&
           weight * -INT8_MIN * TAPS * TAPS * inputs < (size == 2 ? 1 << 29 : 1 << 25);
}

/* What transformed filters take beyond the weights as they came. */
static size_t growth(const pynn_offer *offer, const pynn_product *p, size_t size)
{
    const pynn_tensor *weights = offer->nodes->inputs[PYNN_WEIGHTS];
    size_t points = (size_t)pynn_elements(weights) / TAPS / TAPS * (size + 2) * (size + 2);
    return pynn_weight_bytes(p->format, points) - pynn_tensor_bytes(weights);
}

/* With so few filters, transforming the input alone takes longer than the direct method. */
static bool runs_on_dots(const pynn_convolution_geometry *g, pynn_product direct)
{
    pynn_product_shape(&direct, (size_t)g->output.channels, TAPS, TAPS * (size_t)g->input.channels);
    return direct.tile == &direct.kernels->real->dots->tile;
}

/* The fastest kernels that the plan can afford, or NULL for the direct method. */
static const pynn_winograd_kernels *
choose(const pynn_offer *offer, const pynn_convolution_geometry *g, const pynn_product *p)
{
    bool forced = offer->method == PYNN_METHOD_WINOGRAD;
    if (!forced && runs_on_dots(g, *p)) {
        return NULL;
    }
    size_t spent = offer->expanded_bytes != NULL ? *offer->expanded_bytes : 0;
    const pynn_winograd_kernels *sizes = p->kind == PYNN_PRODUCT_FLOAT ? p->kernels->real->winograd
                                         : p->kind == PYNN_PRODUCT_BYTES
                                             ? p->kernels->integer->winograd
                                             : NULL;
    const pynn_winograd_kernels *best = NULL;
    double least = forced ? INFINITY : 0.9 * cost(g, p, 0);
    for (size_t i = 0; sizes != NULL && i < PYNN_WINOGRAD_SIZES; i++) {
        double time = cost(g, p, sizes[i].size);
        if (time < least && (forced || spent + growth(offer, p, sizes[i].size) <= MOST_GROWTH) &&
            (p->kind == PYNN_PRODUCT_FLOAT ||
             is_exact(offer->nodes->inputs[PYNN_WEIGHTS], g->input.channels, sizes[i].size))) {
            best = &sizes[i];
            least = time;
        }
    }
    return best;
}

static pynn_window tiles_along(const pynn_window *window, size_t size)
{
    return (pynn_window){window->input,
                         (int32_t)size + 2,
                         (int32_t)size,
                         1,
                         window->before,
                         0,
                         (int32_t)pynn_divide_up((size_t)window->output, size)};
}

static pynn_status divide(const pynn_offer *offer, pynn_winograd *plan, pynn_error *error)
{
    enum { STRIP_TILES = 56, CACHED_FILTER_BYTES = 768 << 10 };
    const pynn_product *p = &plan->product;
    pynn_strips *s = &plan->strips;
    *s = (pynn_strips){tiles_along(&plan->geometry.rows, plan->kernels->size),
                       tiles_along(&plan->geometry.columns, plan->kernels->size), p->depth};
    size_t threads = (size_t)offer->threads;
    size_t all_tiles = (size_t)s->rows.output * (size_t)s->columns.output;
    bool cached = plan->points * p->packed_bytes <= CACHED_FILTER_BYTES;
    size_t multiple = 1;
    plan->parts = 1;
    if ((size_t)plan->geometry.input.batch % threads != 0) {
        if (all_tiles < threads * (cached ? STRIP_TILES / 4 : STRIP_TILES)) {
            plan->parts = threads < p->panels ? threads : p->panels;
        }
        multiple = pynn_divide_up(threads, plan->parts);
    }
    return pynn_strips_plan(s, p, STRIP_TILES, multiple, offer->region, error);
}

static pynn_status lay_out_scratch(const pynn_offer *offer, pynn_winograd *plan, pynn_error *error)
{
    const pynn_product *p = &plan->product;
    size_t tiles = plan->strips.height * plan->strips.width;
    size_t tile_bytes = pynn_round_up(p->depth, PYNN_WINOGRAD_LANES) * p->staged_size;
    plan->input_stride = pynn_point_stride(tiles * tile_bytes);
    plan->output_stride = pynn_point_stride(tiles * p->panel_channels * sizeof(float));
    /* The staged strip is no longer needed when the outputs take its place. */
    plan->scratch_bytes = plan->points * plan->input_stride +
                          (size_t)pynn_max((int64_t)(plan->points * plan->output_stride),
                                           (int64_t)plan->strips.scratch_bytes);
    uint32_t *offsets = pynn_region_reserve(offer->region, tiles, sizeof *offsets, error);
    PYNN_TRY_POINTER(offsets, error);
    for (size_t tile = 0; tile < tiles; tile++) {
        offsets[tile] = (uint32_t)(tile * tile_bytes);
    }
    plan->tile_offsets = offsets;
    return PYNN_OK;
}

pynn_status pynn_winograd_plan(const pynn_offer *offer, const pynn_product *product,
                               pynn_operation *operation, pynn_error *error)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(offer->nodes);
    const pynn_winograd_kernels *kernels = choose(offer, &g, product);
    if (kernels == NULL) {
        return PYNN_OK;
    }
    pynn_winograd *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (pynn_winograd){kernels, *product, g};
    plan->points = (kernels->size + 2) * (kernels->size + 2);
    plan->product.avoids_dots = true;
    pynn_product_shape(&plan->product, (size_t)g.output.channels, 1, (size_t)g.input.channels);
    PYNN_TRY(divide(offer, plan, error));
    if (plan->strips.row_offsets == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(lay_out_scratch(offer, plan, error));
    PYNN_TRY(pynn_tail_plan(offer, &plan->product.bounds, &plan->tail, error));
    pynn_winograd_job job = {plan, offer->nodes};
    plan->filters = pynn_offer_pack(offer, (uint32_t)kernels->size,
                                    pynn_filters_start(plan, plan->product.panels),
                                    pynn_winograd_pack, &job, error);
    PYNN_TRY_POINTER(plan->filters, error);
    if (offer->expanded_bytes != NULL) {
        *offer->expanded_bytes += growth(offer, product, kernels->size);
    }
    *operation = (pynn_operation){pynn_winograd_run,
                                  plan,
                                  kernels->name,
                                  plan->tail.node_count,
                                  (size_t)offer->threads * plan->scratch_bytes,
                                  .spacing = pynn_tail_spacing(&plan->tail)};
    return PYNN_OK;
}
