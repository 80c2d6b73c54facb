/* What the parts of the Winograd operator share. */
#ifndef PYNN_OPERATORS_MATRIX_WINOGRAD_PLAN_H
#define PYNN_OPERATORS_MATRIX_WINOGRAD_PLAN_H

#include "layers/matrix/convolution.h"
#include "operators/matrix/strips.h"
#include "operators/matrix/tail.h"

enum { PYNN_WINOGRAD_TAPS = 3 };

typedef struct {
    const pynn_winograd_kernels *kernels;
    pynn_product product; /* of one point */
    pynn_convolution_geometry geometry;
    pynn_strips strips; /* whose output pixels are tiles */
    pynn_tail tail;
    const uint8_t *filters;       /* each panel is its biases, its scales and then its points */
    const uint32_t *tile_offsets; /* within one point of the transformed input */
    size_t points;
    size_t parts;        /* the tasks of one strip, which divide its panels among them */
    size_t input_stride; /* from one point to the next, in bytes */
    size_t output_stride;
    size_t scratch_bytes; /* of one thread */
} pynn_winograd;

typedef struct {
    const pynn_winograd *plan;
    const pynn_node *nodes;
    uint8_t *scratch;
} pynn_winograd_job;

/* Whole cache lines, and an odd number of them, so that the points fall in different sets. */
static inline size_t pynn_point_stride(size_t bytes)
{
    return (pynn_divide_up(bytes, PYNN_ALIGNMENT) | 1) * PYNN_ALIGNMENT;
}

/* The bytes from one point of a panel's filters to the next. */
static inline size_t pynn_filter_stride(const pynn_product *product, size_t panel)
{
    size_t width = pynn_panel_width(product, panel);
    return pynn_point_stride(pynn_product_segment_bytes(product, width, product->depth));
}

static inline size_t pynn_filters_start(const pynn_winograd *plan, size_t panel)
{
    return panel *
           (plan->product.weights_offset + plan->points * pynn_filter_stride(&plan->product, 0));
}

/* Takes a pynn_winograd_job. */
pynn_packer pynn_winograd_pack;

void pynn_winograd_run(const void *argument, const pynn_execution *execution);

#endif
