/* Rounded rows times 4-bit weights: pairs of rows with `smmla`, and a single one with `sdot`. */
#include "kernels/neon_i8mm/blocks.h"

#define RUN_PAIRS sum_run_in_pairs

#include "kernels/neon_dot/matrix_runs.h"

/* Two steps of a vector of channels hold eight bytes of each. `pairs` has the values that meet
 * their low and their high halves. Row r + 1 of `blocks` is for the vector's last two channels. */
VECTOR_INLINE void add_two_steps(const int32_t *weights, size_t width, vi32 pairs[BLOCK_ROWS],
                                 vi32 blocks[BLOCK_ROWS], int rows)
{
    vi32 first = vi32_load(weights);
    vi32 second = vi32_load(weights + width);
    vi32 channels[] = {vzip1q_s32(first, second), vzip2q_s32(first, second)};
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vi32 w = i < 2 ? channels[i % 2] & 0x0F0F0F0F : high_nibbles(channels[i % 2]);
        UNROLLED
        for (int r = 0; r < rows; r += 2) {
            add_block_products(&blocks[r + i % 2], pairs[r + i / 2], w);
        }
    }
}

VECTOR_INLINE void sum_run_in_pairs(const run_job *job, const pynn_rounded_run *run,
                                    const uint8_t *weights, block_tile tile, run_tile sums,
                                    int rows, int vectors)
{
    vi32 pairs[2][BLOCK_ROWS];
    UNROLLED
    for (int i = 0; i < 2 * rows; i++) {
        const pynn_rounded_run *upper = run + (size_t)(i / 4 * 2) * job->runs_per_row;
        const pynn_rounded_run *lower = upper + job->runs_per_row;
        bool odd = i / 2 % 2;
        pairs[i % 2][i / 2] = pair_halves((vi32)vld1q_s8(odd ? upper->odd : upper->even),
                                          (vi32)vld1q_s8(odd ? lower->odd : lower->even), i % 2);
    }
    fetch_weights(weights, RUN_STEPS * (size_t)vectors * sizeof(vi32));
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        const int32_t *words = (const int32_t *)weights + tile.channel + (size_t)v * VECTOR_LANES;
        vi32 blocks[BLOCK_ROWS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            blocks[r] = pair_halves(sums[r / 2 * 2][v], sums[r / 2 * 2 + 1][v], 0); /* the starts */
        }
        add_two_steps(words, tile.width, pairs[0], blocks, rows);
        add_two_steps(words + 2 * tile.width, tile.width, pairs[1], blocks, rows);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = pair_halves(blocks[r / 2 * 2], blocks[r / 2 * 2 + 1], r % 2);
        }
    }
}

const pynn_run_kernels pynn_runs_neon_i8mm = RUN_KERNELS("neon_i8mm");
