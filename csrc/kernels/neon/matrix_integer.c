/* The 8-bit product for Armv8.0. `smull` and `smlal` sum the products of elements k and k + 2 of a
 * group in 16 bits, eight at a time, and `sadalp` adds neighbours to the 32-bit sums.
 *
 * Such a pair overflows only if all four of its factors are -128. A panel that has two such weights
 * takes an `sadalp` for each product instead. */
#include "kernels/neon/neon.h"

#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 5 : (vectors) == 3 ? 6 : 8)
#define MATRIX_GROUP 4

#include "kernels/neon/matrix_integer.h"

enum { LEAST_PAIRED_ROWS = 4 }; /* to repay looking through the weights */

typedef struct {
    pynn_integer_finish finish;
    bool pairs_fit;
} paired_finish;

/* The products of channels 4v to 4v + 3, whose weights are one half of a register. */
VECTOR_INLINE int16x8_t multiply_half(int16x8_t weights, int16x8_t values, int v)
{
    int16x8_t products;
    if (v % 2 == 0) {
        __asm__ volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products) : "w"(weights), "w"(values));
    } else {
        __asm__ volatile("smull2 %0.8h, %1.16b, %2.16b"
                         : "=w"(products)
                         : "w"(weights), "w"(values));
    }
    return products;
}

VECTOR_INLINE int16x8_t add_half(int16x8_t products, int16x8_t weights, int16x8_t values, int v)
{
    if (v % 2 == 0) {
        __asm__ volatile("smlal %0.8h, %1.8b, %2.8b" : "+w"(products) : "w"(weights), "w"(values));
    } else {
        __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b"
                         : "+w"(products)
                         : "w"(weights), "w"(values));
    }
    return products;
}

VECTOR_INLINE void add_neighbours(vi32 *sums, const int16x8_t *products, int vectors)
{
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(sums[v]) : "w"(products[v]));
    }
}

/* `ld2` needs consecutive registers, which only naming them can ask for. */
#define LOAD_TWO(name, lanes, step, first, second, from, to)                                       \
    do {                                                                                           \
        register int16x8_t a __asm__(first);                                                       \
        register int16x8_t b __asm__(second);                                                      \
        __asm__ volatile(#name " {%0." #lanes ", %1." #lanes "}, [%2], " #step                     \
                         : "=w"(a), "=w"(b), "+r"(*(from))                                         \
                         :                                                                         \
                         : "memory");                                                              \
        (to)[0] = a;                                                                               \
        (to)[1] = b;                                                                               \
    } while (0)

/* A 16-bit lane of w[i][0] has a channel's first two weights, and that of w[i][1] its last two. */
VECTOR_INLINE void load_weights(const uint8_t **from, int vectors, int16x8_t w[2][2])
{
    if (vectors > 2) {
        LOAD_TWO(ld2, 8h, 32, "v26", "v27", from, w[0]);
    }
    if (vectors % 2 == 0) {
        LOAD_TWO(ld2, 8h, 32, "v28", "v29", from, w[vectors > 2]);
    } else {
        LOAD_TWO(ld2, 4h, 16, "v28", "v29", from, w[vectors > 2]);
    }
}

/* Likewise, with the same values in every lane. */
VECTOR_INLINE void load_group(const uint8_t **from, int16x8_t x[2])
{
    LOAD_TWO(ld2r, 8h, 4, "v30", "v31", from, x);
}

VECTOR_INLINE void add_step(tile_sums sums, const uint8_t **values, const uint8_t **weights,
                            bool pairs_fit, int rows, int vectors)
{
    int16x8_t x[2];
    int16x8_t w[2][2];
    load_group(&values[0], x);
    load_weights(weights, vectors, w);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        int16x8_t products[MATRIX_VECTORS];
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            products[v] = multiply_half(w[v / 2][0], x[0], v);
        }
        if (!pairs_fit) {
            add_neighbours(sums[r], products, vectors);
        }
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            products[v] = pairs_fit ? add_half(products[v], w[v / 2][1], x[1], v)
                                    : multiply_half(w[v / 2][1], x[1], v);
        }
        if (r + 1 < rows) {
            load_group(&values[r + 1], x);
        }
        add_neighbours(sums[r], products, vectors);
    }
}

VECTOR_INLINE void add_segments(const tile_walk *walk, tile_sums sums, bool pairs_fit, int rows,
                                int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *weights = walk->panel->weights;
    size_t segment = 0;
    do {
        const uint8_t *values[MOST_ROWS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            values[r] = starts[r] + input->segment_offsets[segment];
        }
        size_t groups = pynn_divide_up(input->depth, MATRIX_GROUP);
        do {
            add_step(sums, values, &weights, pairs_fit, rows, vectors);
        } while (--groups != 0);
    } while (++segment != input->segments);
}

VECTOR_INLINE void add_products(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    if (((const paired_finish *)walk->finish)->pairs_fit) {
        add_segments(walk, sums, true, rows, vectors);
    } else {
        add_segments(walk, sums, false, rows, vectors);
    }
}

/* Whether no weights k and k + 2 of a group are both -128. */
static bool all_pairs_fit(const uint8_t *weights, size_t vectors)
{
    int8x16_t least = vdupq_n_s8(0);
    int16x8_t w[2][2];
    for (; vectors >= 4; vectors -= 4) {
        load_weights(&weights, 4, w);
        least = vminq_s8(least, vmaxq_s8((int8x16_t)w[0][0], (int8x16_t)w[0][1]));
        least = vminq_s8(least, vmaxq_s8((int8x16_t)w[1][0], (int8x16_t)w[1][1]));
    }
    for (; vectors > 0; vectors--) {
        load_weights(&weights, 1, w);
        least = vminq_s8(least, vmaxq_s8((int8x16_t)w[0][0], (int8x16_t)w[0][1]));
    }
    return vminvq_s8(least) != INT8_MIN;
}

static void multiply_pairs(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                           const pynn_integer_finish *finish)
{
    size_t vectors = input->segments * pynn_divide_up(input->depth, MATRIX_GROUP) *
                     pynn_divide_up(panel->channels, VECTOR_LANES);
    paired_finish paired = {*finish, input->rows >= LEAST_PAIRED_ROWS &&
                                         all_pairs_fit(panel->weights, vectors)};
    multiply(input, panel, &paired.finish);
}

static const pynn_integer_matrix integer =
    INTEGER_MATRIX("int8_gemm_5x16_neon", multiply_pairs, pynn_runs_neon);

const pynn_matrix_kernels pynn_matrix_neon = {&pynn_float_matrix_neon, &integer};
