/* The 8-bit product with `smmla`, which multiplies eight elements of two rows by those of two
 * channels. Its sums are 2 x 2 blocks, so a tile changes shape before and after the inner loop. */
#include "kernels/neon_i8mm/blocks.h"

#define MATRIX_ROWS(vectors) ((vectors) > 2 ? 4 : 6)
#define MATRIX_GROUP 8

#include "kernels/neon/matrix_integer.h"

/* Afterward, row r + 1 holds the blocks of each vector's last two channels. `rows` is even. */
VECTOR_INLINE void exchange_halves(tile_sums sums, int rows, int vectors)
{
    UNROLLED
    for (int r = 0; r < rows; r += 2) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            vi32 upper = sums[r][v];
            sums[r][v] = pair_halves(upper, sums[r + 1][v], 0);
            sums[r + 1][v] = pair_halves(upper, sums[r + 1][v], 1);
        }
    }
}

VECTOR_INLINE void add_step(tile_sums blocks, const vi32 *values, const uint8_t **weights, int half,
                            int rows, int vectors)
{
    UNROLLED
    for (int first = 0; first < vectors; first += 2) {
        int count = first + 1 < vectors ? 4 : 2;
        vi32 w[4];
        load_vectors(weights, 16 * count, 16 * (size_t)count, w);
        UNROLLED
        for (int r = 0; r < rows; r += 2) {
            vi32 pair = pair_halves(values[r], values[r + (rows > 1)], half);
            UNROLLED
            for (int i = 0; i < count; i++) {
                add_block_products(&blocks[r + i % 2][first + i / 2], pair, w[i]);
            }
        }
    }
}

VECTOR_INLINE void add_products(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    if (rows == 1) {
        memcpy(sums[1], sums[0], (size_t)vectors * sizeof(vi32));
    }
    exchange_halves(sums, rows, vectors);
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *weights = walk->panel->weights;
    size_t groups = (input->depth + MATRIX_GROUP - 1) / MATRIX_GROUP;
    size_t segment = 0;
    do {
        vi32 values[MOST_ROWS];
        size_t at = input->segment_offsets[segment];
        for (size_t whole = at + groups / 2 * sizeof(vi32); at != whole; at += sizeof(vi32)) {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                values[r] = (vi32)vld1q_u8(starts[r] + at);
            }
            add_step(sums, values, &weights, 0, rows, vectors);
            add_step(sums, values, &weights, 1, rows, vectors);
        }
        if (groups % 2 != 0) {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                values[r] = (vi32)vcombine_u8(vld1_u8(starts[r] + at), vdup_n_u8(0));
            }
            add_step(sums, values, &weights, 0, rows, vectors);
        }
    } while (++segment != input->segments);
    exchange_halves(sums, rows, vectors);
}

static const pynn_integer_matrix integer =
    INTEGER_MATRIX("int8_gemm_4x16_neon_i8mm", multiply, pynn_runs_neon_i8mm);

const pynn_matrix_kernels pynn_matrix_neon_i8mm = {&pynn_float_matrix_neon, &integer};
