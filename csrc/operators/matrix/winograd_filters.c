/* Transforms filters for Winograd's method, four at a time. The coefficients are scaled to whole
 * numbers, as kernels/matrix.h says, so floats hold integer filters exactly. */
#include "operators/matrix/pack.h"
#include "operators/matrix/winograd_plan.h"

#include <string.h>

enum { TAPS = PYNN_WINOGRAD_TAPS, ALL_TAPS = TAPS * TAPS, MOST_POINTS = 6 };

typedef float four __attribute__((vector_size(16)));
typedef int32_t four_integers __attribute__((vector_size(16)));

static inline void taps_to_points(size_t size, four a, four b, four c, four points[MOST_POINTS])
{
    if (size == 2) {
        points[0] = a * 2;
        points[1] = a + c + b;
        points[2] = a + c - b;
        points[3] = c * 2;
        return;
    }
    points[0] = a * 6;
    points[1] = (a + c + b) * -4;
    points[2] = (a + c - b) * -4;
    points[3] = a + c * 4 + b * 2;
    points[4] = a + c * 4 - b * 2;
    points[5] = c * 6;
}

/* One input channel of `count` filters, from element `first` on, less any zero point. */
static void load_taps(const pynn_product *p, const void *weights, size_t first, size_t count,
                      four taps[ALL_TAPS])
{
    int8_t flip = p->weights == PYNN_UINT8 ? INT8_MIN : 0;
    for (size_t tap = 0; tap < ALL_TAPS; tap++) {
        float values[4] = {0};
        for (size_t filter = 0; filter < count; filter++) {
            size_t at = first + (filter * ALL_TAPS + tap) * p->depth;
            values[filter] =
                p->weights == PYNN_FLOAT32
                    ? ((const float *)weights)[at]
                    : (float)((((const int8_t *)weights)[at] ^ flip) - p->weight_zero_point);
        }
        taps[tap] = (four){values[0], values[1], values[2], values[3]};
    }
}

static inline void store_point(const pynn_product *p, four point, float scale, void *to)
{
    size_t group = p->tile->group;
    four reals = point * scale;
    if (p->kind != PYNN_PRODUCT_FLOAT) {
        four_integers words = __builtin_convertvector(point, four_integers);
        for (size_t filter = 0; filter < 4; filter++) {
            ((int16_t *)to)[filter * group] = (int16_t)words[filter];
        }
    } else if (group == 1) {
        memcpy(to, &reals, sizeof reals);
    } else {
        for (size_t filter = 0; filter < 4; filter++) {
            ((float *)to)[filter * group] = reals[filter];
        }
    }
}

static void transform(const pynn_winograd *plan, const four taps[ALL_TAPS], uint8_t *to,
                      size_t stride)
{
    size_t size = plan->kernels->size;
    four columns[TAPS][MOST_POINTS];
    for (size_t x = 0; x < TAPS; x++) {
        taps_to_points(size, taps[x], taps[TAPS + x], taps[TAPS + TAPS + x], columns[x]);
    }
    for (size_t y = 0; y < size + 2; y++) {
        four points[MOST_POINTS];
        taps_to_points(size, columns[0][y], columns[1][y], columns[2][y], points);
        for (size_t x = 0; x < size + 2; x++, to += stride) {
            store_point(&plan->product, points[x], size == 2 ? 1.0F / 4 : 1.0F / 576, to);
        }
    }
}

static void add_taps(const four taps[ALL_TAPS], int32_t sums[4])
{
    four total = {0};
    for (size_t tap = 0; tap < ALL_TAPS; tap++) {
        total += taps[tap];
    }
    for (size_t filter = 0; filter < 4; filter++) {
        sums[filter] += (int32_t)total[filter];
    }
}

static void pack_panel(const pynn_winograd_job *job, size_t panel, uint8_t *to)
{
    const pynn_product *p = &job->plan->product;
    size_t first = panel * p->panel_channels;
    size_t channels = pynn_panel_channels(p, panel);
    size_t width = pynn_round_up(channels, p->tile->lanes);
    size_t group = p->tile->group;
    size_t stride = pynn_filter_stride(p, panel);
    int32_t sums[PYNN_MAX_PANEL] = {0};
    for (size_t input = 0; input < pynn_round_up(p->depth, group); input++) {
        size_t start = input / group * group * width + input % group;
        for (size_t c = 0; c < width; c += 4) {
            int64_t count = input < p->depth ? pynn_clamp((int64_t)channels - (int64_t)c, 0, 4) : 0;
            four taps[ALL_TAPS];
            load_taps(p, job->nodes->inputs[PYNN_WEIGHTS]->data,
                      (first + c) * ALL_TAPS * p->depth + input, (size_t)count, taps);
            transform(job->plan, taps,
                      to + p->weights_offset + (start + c * group) * p->weight_size, stride);
            if (p->kind != PYNN_PRODUCT_FLOAT) {
                add_taps(taps, sums + c);
            }
        }
    }
    pynn_pack_channels(p, job->nodes, first, channels, sums, to);
}

void pynn_winograd_pack(const void *argument, void *packed)
{
    const pynn_winograd_job *job = argument;
    for (size_t panel = 0; panel < job->plan->product.panels; panel++) {
        pack_panel(job, panel, (uint8_t *)packed + pynn_filters_start(job->plan, panel));
    }
}
