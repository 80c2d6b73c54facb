/* Transforms filters for Winograd's method, four at a time. The coefficients are scaled to whole
 * numbers, as kernels/matrix.h says, so floats hold integer filters exactly. */
#include "operators/matrix/pack.h"
#include "operators/matrix/winograd_plan.h"
#include "tensor/dequantize.h"

#include <string.h>

enum { TAPS = PYNN_WINOGRAD_TAPS, ALL_TAPS = TAPS * TAPS, MOST_POINTS = 6, INPUTS = 32 };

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

/* Consecutive weights of a filter: real values, or for an integer product the stored ones less the
 * zero point. */
static void load_weights(const pynn_product *p, const pynn_tensor *weights, size_t filter,
                         size_t first, size_t count, float *to)
{
    if (p->kind == PYNN_PRODUCT_FLOAT) {
        pynn_load_reals(weights, first, count, to);
        return;
    }
    int8_t flip = p->weights == PYNN_UINT8 ? INT8_MIN : 0;
    int32_t zero_point = pynn_int8_zero_point(weights, filter);
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)((((const int8_t *)weights->data)[first + i] ^ flip) - zero_point);
    }
}

/* Up to INPUTS input channels of up to four filters. The rest are zeros. */
static void load_taps(const pynn_product *p, const pynn_tensor *weights, size_t filter,
                      size_t filters, size_t input, four taps[INPUTS][ALL_TAPS])
{
    size_t count = (size_t)pynn_min(INPUTS, (int64_t)(p->depth - input));
    for (size_t tap = 0; tap < ALL_TAPS; tap++) {
        float values[4][INPUTS] = {0};
        for (size_t f = 0; f < filters; f++) {
            load_weights(p, weights, filter + f, ((filter + f) * ALL_TAPS + tap) * p->depth + input,
                         count, values[f]);
        }
        for (size_t i = 0; i < INPUTS; i++) {
            taps[i][tap] = (four){values[0][i], values[1][i], values[2][i], values[3][i]};
        }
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
    size_t width = pynn_panel_width(p, panel);
    size_t group = p->tile->group;
    size_t stride = pynn_filter_stride(p, panel);
    int32_t sums[PYNN_MAX_PANEL] = {0};
    size_t depth = pynn_round_up(p->depth, group);
    for (size_t done = 0; done < depth; done += INPUTS) {
        for (size_t c = 0; c < width; c += 4) {
            four taps[INPUTS][ALL_TAPS];
            load_taps(p, job->nodes->inputs[PYNN_WEIGHTS], first + c,
                      (size_t)pynn_clamp((int64_t)channels - (int64_t)c, 0, 4), done, taps);
            for (size_t input = done; input < depth && input < done + INPUTS; input++) {
                size_t start = (input / group * width + c) * group + input % group;
                transform(job->plan, taps[input - done],
                          to + p->weights_offset + pynn_weight_bytes(p->format, start), stride);
                if (p->kind != PYNN_PRODUCT_FLOAT) {
                    add_taps(taps[input - done], sums + c);
                }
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
