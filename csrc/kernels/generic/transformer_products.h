/* Products of unpacked matrices, and transposition. The including file defines PRODUCT_ROWS and
 * PRODUCT_VECTORS, the size of a tile of registers: up to 6 and 4. */
#ifndef PYNN_KERNELS_GENERIC_TRANSFORMER_PRODUCTS_H
#define PYNN_KERNELS_GENERIC_TRANSFORMER_PRODUCTS_H

#include "base/integers.h"
#include "kernels/generic/unrolled.h"
#include "kernels/transformer.h"

/* Every second lane of a and then of b, from lane 0 or 1 on. */
#define FOUR_FROM(lane) (lane), (lane) + 2, (lane) + 4, (lane) + 6
#if VECTOR_LANES == 4
#define ALTERNATE_FROM(lane) FOUR_FROM(lane)
#elif VECTOR_LANES == 8
#define ALTERNATE_FROM(lane) FOUR_FROM(lane), FOUR_FROM((lane) + 8)
#else
#define ALTERNATE_FROM(lane)                                                                       \
    FOUR_FROM(lane), FOUR_FROM((lane) + 8), FOUR_FROM((lane) + 16), FOUR_FROM((lane) + 24)
#endif
#ifdef __clang__
#define ALTERNATE(a, b, lane) __builtin_shufflevector(a, b, ALTERNATE_FROM(lane))
#else
#define ALTERNATE(a, b, lane) __builtin_shuffle(a, b, (vi32){ALTERNATE_FROM(lane)})
#endif

enum { LANE_BITS = VECTOR_LANES == 4 ? 2 : VECTOR_LANES == 8 ? 3 : 4 };

/* Fetches what the upcoming matrix has at an offset. That may lie past its end. */
VECTOR_INLINE void fetch_upcoming(const pynn_direct_product *p, size_t offset)
{
    uintptr_t address = (uintptr_t)p->upcoming + offset * sizeof(float);
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

enum { LINE_FLOATS = 16 };

/* ---- a . b ---- */

/* Each vector has `lanes` columns. */
VECTOR_INLINE void multiply_tile(const pynn_direct_product *p, size_t row, size_t column, int rows,
                                 int vectors, size_t lanes, bool fetches)
{
    const size_t row_step = p->a_row_step;
    const size_t output_step = p->output_step;
    float *output = p->output + row * output_step + column;
    vf32 sums[PRODUCT_ROWS][PRODUCT_VECTORS];
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        sums[i / vectors][i % vectors] = vf32_splat(0);
    }
    const float *a = p->a + row * row_step;
    const float *b = p->b + column;
    size_t k = 0;
    do {
        vf32 factors[PRODUCT_VECTORS];
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            factors[v] = vf32_load_part(b + k * p->b_step + (size_t)v * VECTOR_LANES, lanes);
            if (fetches && v * VECTOR_LANES % LINE_FLOATS == 0) {
                fetch_upcoming(p, column + k * p->b_step + (size_t)v * VECTOR_LANES);
            }
        }
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vf32 x = vf32_splat(a[k * p->a_depth_step + r * row_step]);
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                sums[r][v] = vf32_fma(x, factors[v], sums[r][v]);
            }
        }
    } while (++k != p->depth);
    const float *kept = p->kept;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        size_t at = (size_t)v * VECTOR_LANES;
        if (kept != NULL) {
            vf32 factor = vf32_load_part(kept + column + at, lanes);
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vf32 earlier = vf32_load_part(output + r * output_step + at, lanes);
                sums[r][v] = vf32_fma(earlier, factor, sums[r][v]);
            }
        }
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vf32_store_part(output + r * output_step + at, sums[r][v], lanes);
        }
    }
}

VECTOR_INLINE void multiply_rows(const pynn_direct_product *p, size_t row, int rows)
{
    enum { WIDEST = PRODUCT_VECTORS * VECTOR_LANES, PAIR = 2 * VECTOR_LANES };
    size_t column = 0;
    for (; row == 0 && p->upcoming != NULL && column + WIDEST <= p->columns; column += WIDEST) {
        multiply_tile(p, row, column, rows, PRODUCT_VECTORS, VECTOR_LANES, true);
    }
    for (; column + WIDEST <= p->columns; column += WIDEST) {
        multiply_tile(p, row, column, rows, PRODUCT_VECTORS, VECTOR_LANES, false);
    }
    if (PRODUCT_VECTORS > 2 && column + PAIR <= p->columns) {
        multiply_tile(p, row, column, rows, 2, VECTOR_LANES, false);
        column += PAIR;
    }
    for (; column < p->columns; column += VECTOR_LANES) {
        multiply_tile(p, row, column, rows, 1, (size_t)pynn_min(p->columns - column, VECTOR_LANES),
                      false);
    }
}

static void multiply(const pynn_direct_product *product)
{
    size_t row = 0;
    for (; row + PRODUCT_ROWS <= product->rows; row += PRODUCT_ROWS) {
        multiply_rows(product, row, PRODUCT_ROWS);
    }
    size_t rest = product->rows - row;
    if (PRODUCT_ROWS > 4 && rest >= 4) {
        multiply_rows(product, row, 4);
        row += 4;
        rest -= 4;
    }
    if (rest == 3) {
        multiply_rows(product, row, 3);
    } else if (rest == 2) {
        multiply_rows(product, row, 2);
    } else if (rest == 1) {
        multiply_rows(product, row, 1);
    }
}

/* ---- a . b transposed ---- */

/* Adds to each of `count` sums the products of `lanes` elements of a and of its own row of b. */
VECTOR_INLINE void add_dots(vf32 *sums, int count, const float *a, const float *b, size_t b_step,
                            size_t lanes)
{
    vf32 x = vf32_load_part(a, lanes);
    UNROLLED
    for (int i = 0; i < count; i++) {
        sums[i] = vf32_fma(x, vf32_load_part(b + i * b_step, lanes), sums[i]);
    }
}

VECTOR_INLINE void dots(vf32 *sums, int count, const pynn_direct_product *p, size_t row,
                        size_t column)
{
    const float *a = p->a + row * p->a_row_step;
    const float *b = p->b + column * p->b_step;
    UNROLLED
    for (int i = 0; i < count; i++) {
        sums[i] = vf32_splat(0);
    }
    size_t k = 0;
    for (; k + VECTOR_LANES <= p->depth; k += VECTOR_LANES) {
        add_dots(sums, count, a + k, b + k, p->b_step, VECTOR_LANES);
    }
    if (k < p->depth) {
        add_dots(sums, count, a + k, b + k, p->b_step, p->depth - k);
    }
}

/* Lane i of the result is the sum of the lanes of v[i]. */
VECTOR_INLINE vf32 sum_each(vf32 v[VECTOR_LANES])
{
    UNROLLED
    for (int round = 1; round <= LANE_BITS; round++) {
        UNROLLED
        for (size_t i = 0; i < (size_t)VECTOR_LANES >> round; i++) {
            v[i] = ALTERNATE(v[2 * i], v[2 * i + 1], 0) + ALTERNATE(v[2 * i], v[2 * i + 1], 1);
        }
    }
    return v[0];
}

static void multiply_transposed(const pynn_direct_product *p)
{
    vf32 sums[VECTOR_LANES];
    const size_t share = pynn_divide_up(VECTOR_LANES, p->rows);
    size_t column = 0;
    for (; column + VECTOR_LANES <= p->columns; column += VECTOR_LANES) {
        for (size_t row = 0; row < p->rows; row++) {
            /* Each row of a fetches a share of the rows of b. */
            size_t end =
                p->upcoming != NULL ? (size_t)pynn_min((row + 1) * share, VECTOR_LANES) : 0;
            for (size_t i = row * share; i < end; i++) {
                for (size_t k = 0; k < p->depth; k += LINE_FLOATS) {
                    fetch_upcoming(p, (column + i) * p->b_step + k);
                }
            }
            dots(sums, VECTOR_LANES, p, row, column);
            vf32_store(p->output + row * p->output_step + column, sum_each(sums));
        }
    }
    for (; column < p->columns; column++) {
        for (size_t row = 0; row < p->rows; row++) {
            dots(sums, 1, p, row, column);
            p->output[row * p->output_step + column] = vf32_sum(sums[0]);
        }
    }
}

/* ---- Transposition ---- */

/* Each round moves the lowest bit of an element's index, which is its vector's and its lane's, to
 * the top. */
VECTOR_INLINE void transpose(vf32 v[VECTOR_LANES])
{
    UNROLLED
    for (int round = 0; round < LANE_BITS; round++) {
        vf32 next[VECTOR_LANES];
        UNROLLED
        for (size_t i = 0; i < VECTOR_LANES / 2; i++) {
            next[i] = ALTERNATE(v[2 * i], v[2 * i + 1], 0);
            next[i + VECTOR_LANES / 2] = ALTERNATE(v[2 * i], v[2 * i + 1], 1);
        }
        UNROLLED
        for (size_t i = 0; i < VECTOR_LANES; i++) {
            v[i] = next[i];
        }
    }
}

static void rows_to_columns(const float *const *rows, size_t count, size_t length, float scale,
                            bool add, float *block)
{
    for (size_t first = 0; first < count; first += VECTOR_LANES) {
        for (size_t k = 0; k < length; k += VECTOR_LANES) {
            size_t lanes = (size_t)pynn_min(length - k, VECTOR_LANES);
            vf32 v[VECTOR_LANES];
            UNROLLED
            for (size_t i = 0; i < VECTOR_LANES; i++) {
                v[i] = first + i < count ? vf32_load_part(rows[first + i] + k, lanes) * scale
                                         : vf32_splat(0);
            }
            transpose(v);
            UNROLLED
            for (size_t i = 0; i < VECTOR_LANES; i++) {
                if (i < lanes) {
                    float *to = block + (k + i) * PYNN_BLOCK_COLUMNS + first;
                    vf32_store(to, add ? vf32_load(to) + v[i] : v[i]);
                }
            }
        }
    }
}

static void columns_to_rows(const float *block, const float *scales, size_t count, size_t length,
                            float *const *rows)
{
    for (size_t first = 0; first < count; first += VECTOR_LANES) {
        vf32 scale = vf32_load_part(scales + first, (size_t)pynn_min(count - first, VECTOR_LANES));
        for (size_t k = 0; k < length; k += VECTOR_LANES) {
            size_t lanes = (size_t)pynn_min(length - k, VECTOR_LANES);
            vf32 v[VECTOR_LANES];
            UNROLLED
            for (size_t i = 0; i < VECTOR_LANES; i++) {
                v[i] = i < lanes ? vf32_load(block + (k + i) * PYNN_BLOCK_COLUMNS + first) * scale
                                 : scale;
            }
            transpose(v);
            UNROLLED
            for (size_t i = 0; i < VECTOR_LANES; i++) {
                if (first + i < count) {
                    vf32_store_part(rows[first + i] + k, v[i], lanes);
                }
            }
        }
    }
}

#endif
