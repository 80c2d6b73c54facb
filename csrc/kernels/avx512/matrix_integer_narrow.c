/* The 8-bit product for up to 24 channels on AVX-512. As in matrix_float_narrow.c, a vector holds 8
 * channels for each of two groups, and the two halves of each sum meet at the end. */
#define MATRIX_VECTORS 3
#define MATRIX_LANES 8
#define MATRIX_GROUP 8

#include "kernels/avx512/matrix_integer.h"

VECTOR_INLINE void add_products(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    const pynn_matrix_rows *input = walk->input;
    const vi32 *weights = walk->panel->weights;
    size_t segment = 0;
    do {
        size_t at = input->segment_offsets[segment];
        size_t end = at + input->depth;
        do {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                int64_t groups;
                memcpy(&groups, starts[r] + at, sizeof groups);
                vi32 x = (vi32)_mm512_set1_epi64(groups);
                UNROLLED
                for (int v = 0; v < vectors; v++) {
                    sums[r][v] = add_group_products(sums[r][v], x, weights[v]);
                }
            }
            weights += vectors;
            at += MATRIX_GROUP;
        } while (at < end);
    } while (++segment != input->segments);
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    tile_sums parts;
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        parts[i / vectors][i % vectors] = vi32_splat(0);
    }
    add_products(walk, parts, rows, vectors);
    separate_finish(parts, rows, vectors);

    int joined = (vectors + 1) / 2;
    tile_sums sums;
    start_sums(walk, sums, rows, joined);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < joined; v++) {
            vi32 first = parts[r][2 * v];
            vi32 second = parts[r][2 * v + 1 < vectors ? 2 * v + 1 : 2 * v];
            vi32 sum =
                vi32_add(alternate_lanes(first, second, 0), alternate_lanes(first, second, 1));
            sums[r][v] = vi32_add(sums[r][v], sum);
        }
    }
    finish_tile(walk, sums, rows, joined);
}

const pynn_integer_product pynn_narrow_integer_product_avx512 = {
    MATRIX_TILE("int8_gemm_8x24_avx512"),
    multiply,
};
