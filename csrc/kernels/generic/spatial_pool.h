/* Max and average pooling: the order in which windows and channels are visited.
 *
 * A sliding block takes one vector of channels along a strip of pixels, and keeps in registers the
 * columns that the next window shares. Other windows are reduced one by one. In both, the last
 * vector of a pixel overlaps the one before, rather than being partial. */
#include "kernels/generic/spatial_pool_values.h"

enum { MOST_IN_16_BITS = 256 };

/* What a block's loops need. They are specialized for each field that is constant when inlined. */
typedef struct {
    pool_kind kind;
    size_t rows;
    size_t columns;
    size_t stride;
    size_t count; /* channels in a vector */
    size_t row_bytes;
    size_t pixel_bytes;
    pool_bounds bounds;
    pool_division whole;
    pool_division before;
    pool_division after;
} pool_walk;

VECTOR_INLINE partial load_column(const pool_walk *w, const char *from)
{
    partial column = load_partial(w->kind, from, w->count);
#pragma GCC unroll 2
    for (size_t y = 1; y < w->rows; y++) {
        column = combine(w->kind, column, load_partial(w->kind, from + y * w->row_bytes, w->count));
    }
    return column;
}

VECTOR_INLINE void store_window(const pool_walk *w, char *to, partial total, pool_division division)
{
    store_result(w->kind, to, finish(w->kind, total, division), &w->bounds, w->count);
}

/* The offset of the vector after that at `at`, or pixel_bytes if there is none. */
VECTOR_INLINE size_t next_vector(const pool_walk *w, size_t at)
{
    size_t size = w->count * pynn_lane_size(w->kind.type);
    size_t last = w->pixel_bytes - size;
    return at == last || at + size <= last ? at + size : last;
}

/* ---- Windows one by one ---- */

/* A sum of bytes that may outgrow 16 bits. */
VECTOR_INLINE void average_wide_window(const pool_walk *w, const char *from, char *to)
{
    vi32 sums[4] = {{0}};
    partial total = {{0}};
    for (size_t x = 0, summed = 0; x < w->columns; x++, summed += w->rows) {
        if (summed + w->rows > MOST_IN_16_BITS) {
            widen_sums(total, sums);
            total = (partial){{0}};
            summed = 0;
        }
        total = combine(w->kind, total, load_column(w, from + x * w->pixel_bytes));
    }
    widen_sums(total, sums);
    store_result(w->kind, to, divide_wide_sums(sums, w->whole), &w->bounds, w->count);
}

VECTOR_INLINE void pool_window(const pool_walk *w, const char *from, char *to)
{
    if (sums_bytes(w->kind) && !w->kind.small) {
        average_wide_window(w, from, to);
        return;
    }
    partial total = load_column(w, from);
    for (size_t x = 1; x < w->columns; x++) {
        total = combine(w->kind, total, load_column(w, from + x * w->pixel_bytes));
    }
    store_window(w, to, total, w->whole);
}

VECTOR_INLINE void pool_line(const pool_walk *w, const char *from, char *to, size_t pixels)
{
    size_t size = w->count * pynn_lane_size(w->kind.type);
    size_t last = w->pixel_bytes - size;
    for (; pixels > 0; pixels--, from += w->stride * w->pixel_bytes, to += w->pixel_bytes) {
        for (size_t at = 0; at < last; at += size) {
            pool_window(w, from + at, to + at);
        }
        pool_window(w, from + last, to + last);
    }
}

/* ---- Sliding ---- */

VECTOR_INLINE void slide_vector(const pool_walk *w, const char *from, char *to, size_t pixels,
                                bool before, bool after)
{
    const pool_kind k = w->kind;
    size_t step = w->pixel_bytes;
    partial left = load_column(w, from);
    partial middle = w->stride == 1 ? load_column(w, from + step) : left;
    if (before) {
        partial other = w->stride == 1 ? middle : load_column(w, from - step);
        store_window(w, to - step, combine(k, left, other), w->before);
    }
    for (; pixels > 0; pixels--, from += w->stride * step, to += step) {
        middle = w->stride == 1 ? middle : load_column(w, from + step);
        partial right = load_column(w, from + 2 * step);
        store_window(w, to, combine(k, combine(k, left, middle), right), w->whole);
        left = w->stride == 1 ? middle : right;
        middle = right;
    }
    if (after) {
        partial other = w->stride == 1 ? middle : load_column(w, from + step);
        store_window(w, to, combine(k, left, other), w->after);
    }
}

VECTOR_INLINE void slide_line(const pool_walk *w, const pynn_pool_block *block, const char *from,
                              char *to)
{
    for (size_t first = 0; first < block->pixels; first += block->strip) {
        bool ends = block->pixels - first <= block->strip;
        size_t pixels = ends ? block->pixels - first : block->strip;
        bool before = first == 0 && block->before.divisor > 0;
        bool after = ends && block->after.divisor > 0;
        for (size_t at = 0; at < w->pixel_bytes; at = next_vector(w, at)) {
            slide_vector(w, from + at, to + at, pixels, before, after);
        }
        from += pixels * w->stride * w->pixel_bytes;
        to += pixels * w->pixel_bytes;
    }
}

/* ---- Choosing the loops ---- */

/* `shape` has the kind, rows, columns, stride and count. */
VECTOR_INLINE void pool_lines(const pynn_pool_block *block, pool_walk shape, bool slides)
{
    pool_walk w = shape;
    size_t size = pynn_lane_size(w.kind.type);
    w.row_bytes = block->row_step * size;
    w.pixel_bytes = block->channels * size;
    w.bounds = bounds_of(w.kind, block);
    w.whole = division_of(w.kind, block->whole, w.rows * w.columns);
    if (slides && block->before.divisor > 0) {
        w.before = division_of(w.kind, block->before, w.rows * 2);
    }
    if (slides && block->after.divisor > 0) {
        w.after = division_of(w.kind, block->after, w.rows * 2);
    }
    for (size_t line = 0; line < block->lines; line++) {
        const char *from = (const char *)block->input + line * block->line_step * size;
        char *to = (char *)block->output + line * block->output_step * size;
        if (slides) {
            slide_line(&w, block, from, to);
        } else {
            pool_line(&w, from, to, block->pixels);
        }
    }
}

VECTOR_INLINE void pool_shape(const pynn_pool_block *block, pool_kind k, size_t count)
{
    pool_kind small = {k.type, k.average, true};
    bool slides = block->strip > 0;
    bool common = slides && block->rows == 3 && count == vector_channels(k) && !sums_words(k);
    if (common && block->stride == 1) {
        pool_lines(block, (pool_walk){small, 3, 3, 1, count}, true);
    } else if (common) {
        pool_lines(block, (pool_walk){small, 3, 3, 2, count}, true);
    } else if (slides) {
        pool_lines(block, (pool_walk){small, block->rows == 3 ? 3 : 2, 3, block->stride, count},
                   true);
    } else if (block->rows == 2 && block->columns == 2 && block->whole.divisor <= PYNN_SMALL_POOL) {
        pool_lines(block, (pool_walk){small, 2, 2, block->stride, count}, false);
    } else {
        pool_lines(block, (pool_walk){k, block->rows, block->columns, block->stride, count}, false);
    }
}

VECTOR_INLINE void pool_block(const pynn_pool_block *shared, pynn_lane_type type, bool average)
{
    const pynn_pool_block block = *shared; /* a copy, which stores of bytes cannot alias */
    pool_kind k = {type, average};
    if (block.channels >= vector_channels(k)) {
        pool_shape(&block, k, vector_channels(k));
    } else {
        pool_shape(&block, k, block.channels);
    }
}
