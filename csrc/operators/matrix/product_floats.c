/* Calls the micro-kernels for a product of float rows. */
#include "operators/matrix/product.h"

#include <math.h>

/* With more rows, small weights are widened once rather than by every tile. */
enum { MOST_DIRECT_ROWS = 8 };

_Alignas(PYNN_ALIGNMENT) const float pynn_no_biases[PYNN_MAX_PANEL] = {0};

/* The float32 weights of a slice that starts at element `first` of a segment. Those of the next
 * slice, as packed, become `upcoming`. */
static void fetch_slice(const pynn_product *p, const uint8_t *weights, size_t segment, size_t first,
                        const pynn_matrix_rows *slice, float *scratch, pynn_matrix_panel *panel)
{
    size_t width = pynn_round_up(panel->channels, p->tile->lanes);
    size_t segment_bytes = pynn_product_segment_bytes(p, width, p->depth);
    size_t end = first + slice->depth;
    const uint8_t *start = weights + segment * segment_bytes;
    panel->upcoming =
        start + (slice->segments - 1) * segment_bytes + pynn_product_segment_bytes(p, width, end);
    if (p->format == PYNN_WEIGHTS_FLOAT32) {
        panel->weights = start + first * width * sizeof(float);
        return;
    }
    for (size_t i = 0; i < slice->segments; i++) {
        p->kernels->real->small_weights[p->format].widen(start + i * segment_bytes, &p->blocks,
                                                         width, first, end,
                                                         scratch + i * slice->depth * width);
    }
    panel->weights = scratch;
}

/* Multiplies by a panel in slices that stay in the cache while all rows pass over them. The output
 * carries the sums from one slice to the next. */
static void multiply_slices(const pynn_product *p, const pynn_product_call *call,
                            const pynn_matrix_panel *whole, const pynn_float_finish *finish)
{
    const pynn_matrix_rows *rows = &call->rows;
    pynn_matrix_panel panel = *whole;
    pynn_float_finish partial = {finish->addend, -INFINITY, INFINITY};
    for (size_t segment = 0; segment < p->segments; segment += p->slice_segments) {
        for (size_t done = 0; done < p->depth; done += p->slice_depth) {
            pynn_matrix_rows slice = {
                (const float *)rows->data + done,
                rows->row_offsets,
                rows->segment_offsets + segment,
                rows->rows,
                (size_t)pynn_min((int64_t)p->slice_segments, (int64_t)(p->segments - segment)),
                (size_t)pynn_min((int64_t)p->slice_depth, (int64_t)(p->depth - done))};
            fetch_slice(p, whole->weights, segment, done, &slice, call->scratch, &panel);
            if (segment + slice.segments == p->segments && done + slice.depth == p->depth) {
                partial = (pynn_float_finish){partial.addend, finish->low, finish->high};
                panel.upcoming = whole->upcoming;
            }
            p->multiply_floats(&slice, &panel, &partial);
            panel.biases = pynn_no_biases;
            partial.addend = panel.output;
        }
    }
}

static pynn_float_finish finish_of(const pynn_product *p, const pynn_product_call *call,
                                   size_t panel)
{
    const float *addend = call->addend != NULL ? call->addend + panel * p->panel_channels : NULL;
    return (pynn_float_finish){addend, p->bounds.low, p->bounds.high};
}

/* At most PYNN_ROUNDED_ROWS rows, of one segment. */
static void run_rounded(const pynn_product *p, const pynn_product_call *call)
{
    const pynn_run_kernels *kernels = p->kernels->integer->runs;
    const uint8_t *data = (const uint8_t *)call->rows.data + call->rows.segment_offsets[0];
    pynn_rounded_run *runs = call->scratch;
    size_t count = p->depth / PYNN_RUN;
    for (size_t r = 0; r < call->rows.rows; r++) {
        kernels->round((const void *)(data + call->rows.row_offsets[r]), count,
                       p->blocks.zero_point, runs + r * count);
    }
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = pynn_panel_at(p, call, index);
        pynn_float_finish finish = finish_of(p, call, index);
        kernels->multiply(runs, call->rows.rows, count, &panel, &p->blocks, &finish);
    }
}

void pynn_product_run_floats(const pynn_product *p, const pynn_product_call *call)
{
    if (p->rounds_runs) {
        pynn_product_run_in_parts(p, call, PYNN_ROUNDED_ROWS, run_rounded);
        return;
    }
    bool is_small = p->format != PYNN_WEIGHTS_FLOAT32;
    bool sliced = is_small ? call->rows.rows > MOST_DIRECT_ROWS && call->scratch != NULL
                           : call->rows.rows > p->tile->rows &&
                                 p->slice_segments * p->slice_depth < p->segments * p->depth;
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = pynn_panel_at(p, call, index);
        pynn_float_finish finish = finish_of(p, call, index);
        if (sliced) {
            multiply_slices(p, call, &panel, &finish);
        } else if (is_small) {
            p->kernels->real->small_weights[p->format].multiply(&call->rows, &panel, &p->blocks,
                                                                &finish);
        } else {
            p->multiply_floats(&call->rows, &panel, &finish);
        }
    }
}
