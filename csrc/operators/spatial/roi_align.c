/* RoiAlign's average. A bin's samples form a grid, so the weight of a pixel is its row's times its
 * column's. Those are listed once for each region, and then serve several channels at a time. */
#include "operators/spatial/roi_align.h"

#include "layers/detection/roi_align.h"
#include "operators/share.h"
#include "tensor/elements.h"

enum { MOST_TAPS = 1024, ABREAST = 8 };

/* The taps of every bin along one axis. Those of one pixel are merged. */
typedef struct {
    pynn_tap taps[MOST_TAPS];
    int32_t starts[MOST_TAPS / 2 + 1];
    int32_t bins;
} tap_table;

/* False if the region is a bad one, or has more taps than a table holds. */
static bool measure(const pynn_node *node, int32_t region, pynn_roi_side sides[2], int64_t *sample)
{
    pynn_error ignored;
    for (int32_t axis = 0; axis < 2; axis++) {
        int64_t bins = node->outputs[0]->shape.dims[2 + axis];
        if (pynn_roi_side_of(node, region, axis, &sides[axis], &ignored) != PYNN_OK ||
            2 * bins > MOST_TAPS || 2 * bins * sides[axis].points > MOST_TAPS) {
            return false;
        }
    }
    *sample = pynn_load_integer(node->inputs[PYNN_ROI_SAMPLES], region);
    return *sample >= 0 && *sample < node->inputs[PYNN_ROI_INPUT]->shape.dims[0];
}

static bool accepts(const void *plan, const pynn_node *node)
{
    (void)plan;
    bool good = true;
    for (int32_t region = 0; good && region < node->outputs[0]->shape.dims[0]; region++) {
        pynn_roi_side sides[2];
        int64_t sample;
        good = measure(node, region, sides, &sample);
    }
    return good;
}

/* Taps without weight stay apart, as they turn an infinity into NaN in the reference too. */
static void add_tap(tap_table *table, int32_t first, int32_t *end, pynn_tap tap)
{
    for (int32_t i = *end - 1; tap.weight != 0 && i >= first && i >= *end - 2; i--) {
        if (table->taps[i].index == tap.index && table->taps[i].weight != 0) {
            table->taps[i].weight += tap.weight;
            return;
        }
    }
    table->taps[(*end)++] = tap;
}

static void fill_table(const pynn_roi_side *side, int32_t bins, int32_t step, tap_table *table)
{
    int32_t end = 0;
    table->bins = bins;
    for (int32_t bin = 0; bin < bins; bin++) {
        table->starts[bin] = end;
        for (int32_t point = 0; point < side->points; point++) {
            pynn_tap taps[2];
            pynn_roi_taps(side, bin, point, taps);
            for (int32_t i = 0; i < 2; i++) {
                add_tap(table, table->starts[bin], &end,
                        (pynn_tap){taps[i].index * step, taps[i].weight / (float)side->points});
            }
        }
    }
    table->starts[bins] = end;
}

static inline __attribute__((always_inline)) void pool_channels(const tap_table *rows,
                                                                const tap_table *columns,
                                                                const float *from, size_t plane,
                                                                float *restrict to, size_t width)
{
    size_t bins = (size_t)rows->bins * columns->bins;
    for (int32_t y = 0; y < rows->bins; y++) {
        for (int32_t x = 0; x < columns->bins; x++, to++) {
            float sums[ABREAST] = {0};
            for (int32_t i = rows->starts[y]; i < rows->starts[y + 1]; i++) {
                for (int32_t k = columns->starts[x]; k < columns->starts[x + 1]; k++) {
                    const float *pixel = from + rows->taps[i].index + columns->taps[k].index;
                    float weight = rows->taps[i].weight * columns->taps[k].weight;
#pragma GCC unroll 8
                    for (size_t c = 0; c < width; c++) {
                        sums[c] += weight * pixel[c * plane];
                    }
                }
            }
#pragma GCC unroll 8
            for (size_t c = 0; c < width; c++) {
                to[c * bins] = sums[c];
            }
        }
    }
}

static void run_regions(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                        int32_t thread)
{
    (void)plan;
    const pynn_node *node = execution->nodes;
    const pynn_tensor *input = node->inputs[PYNN_ROI_INPUT];
    const int32_t *output = node->outputs[0]->shape.dims;
    size_t channels = (size_t)output[1];
    size_t bins = (size_t)output[2] * output[3];
    size_t plane = (size_t)pynn_shape_product(&input->shape, 2, 4);
    tap_table *tables = (tap_table *)execution->scratch + (size_t)2 * thread;
    for (size_t r = first; r < end && !pynn_team_should_stop(execution->team, thread); r++) {
        pynn_roi_side sides[2];
        int64_t sample;
        /* It fails only if the caller's other threads have changed it since it was accepted. */
        if (!measure(node, (int32_t)r, sides, &sample)) {
            sides[0] = sides[1] = (pynn_roi_side){0};
            sample = 0;
        }
        fill_table(&sides[0], output[2], sides[1].size, &tables[0]);
        fill_table(&sides[1], output[3], 1, &tables[1]);
        const float *from = (const float *)input->data + sample * channels * plane;
        float *to = (float *)node->outputs[0]->data + r * channels * bins;
        size_t c = 0;
        for (; c + ABREAST <= channels; c += ABREAST) {
            pool_channels(&tables[0], &tables[1], from + c * plane, plane, to + c * bins, ABREAST);
        }
        for (; c < channels; c++) {
            pool_channels(&tables[0], &tables[1], from + c * plane, plane, to + c * bins, 1);
        }
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    const pynn_shape *output = &execution->nodes->outputs[0]->shape;
    pynn_share_items(plan, execution, output->dims[0],
                     (size_t)pynn_shape_product(output, 1, 4) * 16 * sizeof(float), run_regions);
}

pynn_status pynn_plan_roi_align(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    (void)error;
    const pynn_node *node = offer->nodes;
    if (node->type == &pynn_type_roi_align && node->outputs[0]->dtype == PYNN_FLOAT32 &&
        ((const pynn_roi_align *)node->descriptor)->kind == PYNN_ROI_AVERAGE) {
        *operation = (pynn_operation){run,
                                      NULL,
                                      "float32_roi_align",
                                      .node_count = 1,
                                      .scratch_bytes = 2 * sizeof(tap_table) * offer->threads,
                                      .accepts = accepts};
    }
    return PYNN_OK;
}
