/* Preparing int8 rows, for every tier. */
#include "kernels/neon/neon.h"

enum { SUMMED_ROWS = 4 };

void pynn_convert_neon(const void *from, bool is_unsigned, size_t count, void *to)
{
    if (!is_unsigned) {
        memcpy(to, from, count);
        return;
    }
    const uint8_t *input = from;
    uint8_t *output = to;
    for (; count >= 64; count -= 64, output += 64) {
        vi32 v[4];
        load_vectors(&input, 64, 64, v);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            vst1q_u8(output + 16 * i, (uint8x16_t)v[i] ^ 0x80);
        }
    }
    for (; count >= 16; count -= 16, input += 16, output += 16) {
        vst1q_u8(output, vld1q_u8(input) ^ 0x80);
    }
    vector_store_bytes(output, (vector_128)((uint8x16_t)vector_load_bytes(input, count) ^ 0x80),
                       count);
}

/* The sums of the rows that begin at `starts`, one in each lane. */
VECTOR_INLINE vi32 sum_four_rows(const pynn_matrix_rows *input, const int8_t *const *starts)
{
    size_t rest = input->depth % 16;
    vi32 sums[SUMMED_ROWS] = {0};
    for (size_t segment = 0; segment < input->segments; segment++) {
        size_t at = input->segment_offsets[segment];
        for (size_t whole = at + input->depth - rest; at != whole; at += 16) {
            UNROLLED
            for (int r = 0; r < SUMMED_ROWS; r++) {
                sums[r] = vpadalq_s16(sums[r], vpaddlq_s8(vld1q_s8(starts[r] + at)));
            }
        }
        if (rest > 0) {
            UNROLLED
            for (int r = 0; r < SUMMED_ROWS; r++) {
                sums[r] = vpadalq_s16(
                    sums[r], vpaddlq_s8((int8x16_t)vector_load_bytes(starts[r] + at, rest)));
            }
        }
    }
    return vpaddq_s32(vpaddq_s32(sums[0], sums[1]), vpaddq_s32(sums[2], sums[3]));
}

void pynn_sum_rows_neon(const pynn_matrix_rows *input, int32_t factor, int32_t *terms)
{
    for (size_t row = 0; row < input->rows; row += SUMMED_ROWS) {
        size_t count = input->rows - row < SUMMED_ROWS ? input->rows - row : SUMMED_ROWS;
        const int8_t *starts[SUMMED_ROWS];
        UNROLLED
        for (size_t r = 0; r < SUMMED_ROWS; r++) {
            starts[r] = (const int8_t *)input->data + input->row_offsets[r < count ? row + r : row];
        }
        vi32_store_part(terms + row,
                        vi32_multiply(sum_four_rows(input, starts), vi32_splat(factor)), count);
    }
}
