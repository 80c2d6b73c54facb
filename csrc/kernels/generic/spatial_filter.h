/* Depthwise filters of float and int16 images.
 *
 * A square filter walks along the row with one vector of channels. Each column is loaded once and
 * added to the sums of all the windows that hold it; the oldest sum is then complete. */
#include "kernels/generic/spatial_reals.h"

enum { LARGEST_SQUARE = 5 };

/* A set may hold fewer weights in registers, and have the rest loaded where they are used. */
#ifndef SQUARE_HELD_WEIGHTS
#define SQUARE_HELD_WEIGHTS (LARGEST_SQUARE * LARGEST_SQUARE)
#endif

/* What is fixed when a square kernel is compiled. */
typedef struct {
    int size;
    int stride;
    int outputs; /* rows */
    bool half;
} square_form;

typedef struct {
    const void *rows[LARGEST_SQUARE];
    void *outputs[2];
    const float *packed;
    vf32 weights[LARGEST_SQUARE * LARGEST_SQUARE];
    vf32 bias;
    vf32 low;
    vf32 high;
    vf32 sums[2][LARGEST_SQUARE];
    ptrdiff_t from; /* the element of the next column */
    ptrdiff_t to;
    ptrdiff_t input_step;
    ptrdiff_t output_step;
    int32_t column;
    int32_t width;
} square_walk;

VECTOR_INLINE vf32 square_weight(const square_walk *w, int tap)
{
    return tap < SQUARE_HELD_WEIGHTS ? w->weights[tap]
                                     : vf32_load(w->packed + (tap + 1) * VECTOR_LANES);
}

/* Adds the columns that one more pixel needs, and writes that pixel if it `stores`. */
VECTOR_INLINE void square_advance(square_walk *w, square_form f, size_t count, bool at_edge,
                                  bool stores)
{
    int open = (f.size + f.stride - 1) / f.stride;
    UNROLLED
    for (int o = 0; o < f.outputs; o++) {
        w->sums[o][open - 1] = w->bias;
    }
    UNROLLED
    for (int kx = f.size - f.stride; kx < f.size; kx++) {
        if (!at_edge || (uint32_t)(w->column + kx) < (uint32_t)w->width) {
            UNROLLED
            for (int r = 0; r < f.size + f.outputs - 1; r++) {
                vf32 v = load_reals(w->rows[r], w->from, count, f.half);
                UNROLLED
                for (int o = 0; o < f.outputs; o++) {
                    UNROLLED
                    for (int i = 0; i < open; i++) {
                        if (r - o >= 0 && r - o < f.size && kx - i * f.stride >= 0) {
                            vf32 weight = square_weight(w, (r - o) * f.size + kx - i * f.stride);
                            w->sums[o][i] = vf32_fma(v, weight, w->sums[o][i]);
                        }
                    }
                }
            }
        }
        w->from += w->input_step;
    }
    UNROLLED
    for (int o = 0; o < f.outputs; o++) {
        if (stores) {
            store_reals(w->outputs[o], w->to, vf32_clamp(w->sums[o][0], w->low, w->high), count,
                        f.half);
        }
        UNROLLED
        for (int i = 0; i < open - 1; i++) {
            w->sums[o][i] = w->sums[o][i + 1];
        }
    }
    w->to += stores ? w->output_step : 0;
    w->column += f.stride;
}

VECTOR_INLINE void square_channels(const pynn_filter_row *row, square_form f, size_t channel,
                                   size_t count)
{
    int early = (f.size - 1) / f.stride;
    int32_t pixels = row->pixels;
    const float *weights = (const float *)row->weights + channel * (1 + f.size * f.size);
    square_walk w;
    w.outputs[0] = row->output;
    w.outputs[1] = row->second_output;
    w.packed = weights;
    w.bias = vf32_load(weights);
    w.low = vf32_splat(row->low);
    w.high = vf32_splat(row->high);
    w.input_step = (ptrdiff_t)row->input_step;
    w.output_step = (ptrdiff_t)row->output_step;
    w.width = row->width;
    w.column = row->first_column - early * f.stride;
    w.from = (ptrdiff_t)channel + (w.column + f.size - f.stride) * w.input_step;
    w.to = (ptrdiff_t)channel;
    UNROLLED
    for (int r = 0; r < f.size + f.outputs - 1; r++) {
        w.rows[r] = row->rows[r];
    }
    UNROLLED
    for (int t = 0; t < f.size * f.size; t++) {
        w.weights[t] = vf32_load(weights + (t + 1) * VECTOR_LANES);
    }
    UNROLLED
    for (int i = 0; i < LARGEST_SQUARE; i++) {
        w.sums[0][i] = w.sums[1][i] = w.bias;
    }
    for (int i = 0; i < early; i++) {
        square_advance(&w, f, count, true, false);
    }
    while (pixels > 0) {
        int32_t room = w.column + f.size - f.stride >= 0 ? w.width - w.column - f.size : -1;
        int32_t inner = room < 0 ? 0 : (int32_t)pynn_min(room / f.stride + 1, pixels);
        pixels -= inner;
        for (; inner > 0; inner--) {
            square_advance(&w, f, count, false, true);
        }
        if (pixels > 0) {
            square_advance(&w, f, count, true, true);
            pixels--;
        }
    }
}

VECTOR_INLINE void square_row(const pynn_filter_row *row, square_form f)
{
    size_t channel = 0;
    for (; channel + VECTOR_LANES <= row->channels; channel += VECTOR_LANES) {
        square_channels(row, f, channel, VECTOR_LANES);
    }
    if (channel < row->channels) {
        square_channels(row, f, channel, row->channels - channel);
    }
}

#define SQUARE_KERNEL(name, size, stride, half)                                                    \
    static void name(const pynn_filter_row *row)                                                   \
    {                                                                                              \
        if ((size) == 3 && (stride) == 1 && row->second_output != NULL) {                          \
            square_row(row, (square_form){3, 1, 2, half});                                         \
        } else {                                                                                   \
            square_row(row, (square_form){size, stride, 1, half});                                 \
        }                                                                                          \
    }

SQUARE_KERNEL(float32_3x3, 3, 1, false)
SQUARE_KERNEL(float32_3x3_stride2, 3, 2, false)
SQUARE_KERNEL(float32_5x5, 5, 1, false)
SQUARE_KERNEL(float32_5x5_stride2, 5, 2, false)
SQUARE_KERNEL(float16_3x3, 3, 1, true)
SQUARE_KERNEL(float16_3x3_stride2, 3, 2, true)
SQUARE_KERNEL(float16_5x5, 5, 1, true)
SQUARE_KERNEL(float16_5x5_stride2, 5, 2, true)

typedef enum { ANY_FLOAT32, ANY_FLOAT16, ANY_INT16 } any_form;

enum { ANY_TILE = 4 };

/* `tile` pixels from `pixel` on, whose taps `first` to `end - 1` of each row are all inside. */
VECTOR_INLINE void any_tile(const pynn_filter_row *row, any_form form, size_t channel, size_t count,
                            int32_t pixel, int tile, int32_t first, int32_t end)
{
    size_t taps = (size_t)row->filter_rows * row->filter_columns;
    const float *weights = (const float *)row->weights + channel * (1 + taps);
    ptrdiff_t step = (ptrdiff_t)row->input_step;
    vf32 sums[ANY_TILE];
    UNROLLED
    for (int p = 0; p < tile; p++) {
        sums[p] = vf32_load(weights);
    }
    for (int32_t ky = 0; ky < row->filter_rows; ky++) {
        for (int32_t kx = first; kx < end; kx++) {
            vf32 weight =
                vf32_load(weights + (1 + (size_t)ky * row->filter_columns + kx) * VECTOR_LANES);
            ptrdiff_t at = (ptrdiff_t)channel +
                           (row->first_column + pixel * row->stride + kx * row->dilation) * step;
            UNROLLED
            for (int p = 0; p < tile; p++, at += row->stride * step) {
                if (form == ANY_INT16) {
                    vi32 v = vi32_load_i16_part((const int16_t *)row->rows[ky] + at, count);
                    sums[p] = (vf32)vi32_add((vi32)sums[p], vi32_multiply(v, (vi32)weight));
                } else {
                    sums[p] = vf32_fma(load_reals(row->rows[ky], at, count, form == ANY_FLOAT16),
                                       weight, sums[p]);
                }
            }
        }
    }
    UNROLLED
    for (int p = 0; p < tile; p++) {
        vf32 result = form == ANY_INT16
                          ? sums[p]
                          : vf32_clamp(sums[p], vf32_splat(row->low), vf32_splat(row->high));
        store_reals(row->output, (ptrdiff_t)(channel + (pixel + p) * row->output_step), result,
                    count, form == ANY_FLOAT16);
    }
}

VECTOR_INLINE void any_channels(const pynn_filter_row *row, any_form form, int32_t pixel, int tile,
                                int32_t first, int32_t end)
{
    size_t channel = 0;
    for (; channel + VECTOR_LANES <= row->channels; channel += VECTOR_LANES) {
        any_tile(row, form, channel, VECTOR_LANES, pixel, tile, first, end);
    }
    if (channel < row->channels) {
        any_tile(row, form, channel, row->channels - channel, pixel, tile, first, end);
    }
}

VECTOR_INLINE void any_row(const pynn_filter_row *row, any_form form)
{
    int64_t reach = (int64_t)(row->filter_columns - 1) * row->dilation;
    for (int32_t pixel = 0; pixel < row->pixels;) {
        int64_t column = row->first_column + pixel * row->stride;
        if (row->pixels - pixel >= ANY_TILE && column >= 0 &&
            column + (int64_t)(ANY_TILE - 1) * row->stride + reach < row->width) {
            any_channels(row, form, pixel, ANY_TILE, 0, row->filter_columns);
            pixel += ANY_TILE;
        } else {
            size_t first = pynn_divide_up((size_t)pynn_max(-column, 0), (size_t)row->dilation);
            size_t end =
                pynn_divide_up((size_t)pynn_max(row->width - column, 0), (size_t)row->dilation);
            any_channels(row, form, pixel++, 1, (int32_t)first,
                         (int32_t)pynn_min((int64_t)end, row->filter_columns));
        }
    }
}

static void float32_any(const pynn_filter_row *row)
{
    any_row(row, ANY_FLOAT32);
}

static void float16_any(const pynn_filter_row *row)
{
    any_row(row, ANY_FLOAT16);
}

static void int16_any(const pynn_filter_row *row)
{
    any_row(row, ANY_INT16);
}
