/* The inner loop of the products that multiply by a lane. It loads 16 bytes of each row, and each
 * lane of those then meets one step of weights. Besides what matrix_tiles.h asks for, it needs:
 *
 *     tile_sums       an array of the tile's sums
 *     add_lane_products(sums[r][v], weights, row, lane)    which returns the new sums
 *
 * That is one instruction of volatile assembly, which keeps the order written here. With
 * intrinsics, GCC moves every load to the top of the loop and then spills. */
#ifndef PYNN_KERNELS_NEON_MATRIX_LANES_H
#define PYNN_KERNELS_NEON_MATRIX_LANES_H

#include "kernels/neon/neon.h"

enum { LANE_BYTES = 4 };

VECTOR_INLINE void add_step(tile_sums sums, const vi32 *values, const uint8_t **weights, int lane,
                            int rows, int vectors)
{
    int size = vectors * VECTOR_LANES * LANE_BYTES;
    vi32 w[4];
    load_vectors(weights, size, (size_t)size, w);
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = add_lane_products(sums[r][v], w[v], values[r], lane);
        }
    }
}

VECTOR_INLINE vi32 load_lane(const uint8_t *from)
{
    vi32 v;
    __asm__("ldr %s0, %1" : "=w"(v) : "m"(*(const uint8_t (*)[LANE_BYTES])from));
    return v;
}

VECTOR_INLINE void add_products(const tile_walk *walk, tile_sums sums, int rows, int vectors)
{
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *weights = walk->panel->weights;
    size_t bytes = (input->depth + MATRIX_GROUP - 1) / MATRIX_GROUP * LANE_BYTES;
    size_t segment = 0;
    do {
        vi32 values[MOST_ROWS];
        size_t at = input->segment_offsets[segment];
        size_t end = at + bytes;
        for (size_t whole = end - bytes % sizeof(vi32); at != whole; at += sizeof(vi32)) {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                values[r] = (vi32)vld1q_u8(starts[r] + at);
            }
            ALWAYS_UNROLLED
            for (int lane = 0; lane < VECTOR_LANES; lane++) {
                add_step(sums, values, &weights, lane, rows, vectors);
            }
        }
        for (; at != end; at += LANE_BYTES) {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                values[r] = load_lane(starts[r] + at);
            }
            add_step(sums, values, &weights, 0, rows, vectors);
        }
    } while (++segment != input->segments);
}

#endif
