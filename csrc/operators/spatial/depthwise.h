/* Depthwise convolution, row by row, so that it can also run inside a fused block. */
#ifndef PYNN_OPERATORS_SPATIAL_DEPTHWISE_H
#define PYNN_OPERATORS_SPATIAL_DEPTHWISE_H

#include "kernels/spatial.h"
#include "layers/matrix/convolution.h"
#include "operators/operator.h"

typedef struct pynn_depthwise pynn_depthwise;

/* Output rows `first` to `end - 1` of one image. */
typedef struct {
    const void *weights; /* packed */
    const void *input;   /* with as many channels as the output; row r is at r % held_rows */
    int32_t held_rows;
    int32_t first;
    int32_t end;
    void *output; /* row `first` */
    void *scratch;
    bool resumes; /* the last band with this scratch was of the same image, and ended at `first` */
} pynn_band;

struct pynn_depthwise {
    void (*run)(const pynn_depthwise *filter, const pynn_band *band);
    const char *method;
    pynn_convolution_geometry geometry;
    size_t element_size;
    size_t scratch_bytes; /* for one band at a time; a multiple of PYNN_ALIGNMENT */
    const void *padding_row;

    /* `pack` takes a pynn_depthwise_source. */
    pynn_packer *pack;
    size_t packed_bytes;
    uint32_t variant;
};

typedef struct {
    const pynn_depthwise *filter;
    const pynn_node *node;
} pynn_depthwise_source;

/* Plans the first layer of the offer. The result is NULL if no kernel suits it. */
pynn_status pynn_depthwise_plan(const pynn_offer *offer, const pynn_depthwise **filter,
                                pynn_error *error);

/* Its two halves: each completes a copy of `common`. */
pynn_status pynn_depthwise_plan_direct(const pynn_offer *offer, const pynn_depthwise *common,
                                       const pynn_depthwise **planned, pynn_error *error);
pynn_status pynn_depthwise_plan_woven(const pynn_offer *offer, const pynn_depthwise *common,
                                      const pynn_depthwise **planned, pynn_error *error);

/* Row `row` of a band's input, counted with the padding before it. */
static inline const void *pynn_band_row(const pynn_depthwise *filter, const pynn_band *band,
                                        int64_t row)
{
    const pynn_convolution_geometry *g = &filter->geometry;
    row -= g->rows.before;
    if (row < 0 || row >= g->input.height) {
        return filter->padding_row;
    }
    size_t held = row < band->held_rows ? (size_t)row : (uint32_t)row % (uint32_t)band->held_rows;
    return (const char *)band->input +
           held * g->input.width * g->output.channels * filter->element_size;
}

#endif
