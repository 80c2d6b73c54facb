/* What the float and the integer products share: the walk over tiles, and prefetching. The file
 * that includes this defines:
 *
 *     MATRIX_VECTORS           the vectors across a full panel, from 2 to 4
 *     MATRIX_ROWS(vectors)     the rows of a tile that many vectors wide, from 4 to 8
 *     MATRIX_GROUP             the elements of a row that one step multiplies
 *     matrix_finish            the type of the kernel's last argument */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_TILES_H
#define PYNN_KERNELS_GENERIC_MATRIX_TILES_H

#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

/* The channels that one vector of weights serves, if not one for each lane. */
#ifndef MATRIX_LANES
#define MATRIX_LANES VECTOR_LANES
#endif

enum { MOST_ROWS = 8, CACHE_LINE = 64 };

typedef struct {
    const pynn_matrix_rows *input;
    const pynn_matrix_panel *panel;
    const matrix_finish *finish;
    size_t row;
    /* Each step of the inner loop prefetches, at a pace that brings in the next panel while this
     * one computes. Otherwise the first tile of every panel would wait for memory. */
    uintptr_t ahead;
    uintptr_t pace;
} tile_walk;

/* Multiplies `rows` rows, from walk->row on. */
VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors);

VECTOR_INLINE void fetch_ahead(tile_walk *walk)
{
    __builtin_prefetch((const void *)walk->ahead, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
    walk->ahead += walk->pace;
}

VECTOR_INLINE void find_rows(const tile_walk *walk, int rows, const uint8_t *starts[MOST_ROWS])
{
    UNROLLED
    for (int r = 0; r < rows; r++) {
        starts[r] = (const uint8_t *)walk->input->data + walk->input->row_offsets[walk->row + r];
    }
}

/* The channels in vector `v` of a panel. */
VECTOR_INLINE size_t lanes_in(size_t channels, int v, int vectors)
{
    return v + 1 < vectors ? VECTOR_LANES : channels - (size_t)v * VECTOR_LANES;
}

VECTOR_INLINE void walk_tiles(tile_walk *walk, int vectors)
{
    size_t end = walk->input->rows;
    size_t full = MATRIX_ROWS(vectors);
    uint32_t tiles = (uint32_t)pynn_divide_up(end, full);
    uint32_t step_bytes = (uint32_t)vectors * sizeof(vf32);
    walk->pace = tiles * CACHE_LINE < step_bytes ? CACHE_LINE : (step_bytes + tiles - 1) / tiles;
    /* Two tiles of 4 rows are faster than a full one and a tiny one. */
    size_t spared = full < 8 && end % full == 8 - full ? full : 0;
    for (; walk->row + full + spared <= end; walk->row += full) {
        multiply_tile(walk, MATRIX_ROWS(vectors), vectors);
    }
    for (; walk->row + 4 <= end; walk->row += 4) {
        multiply_tile(walk, 4, vectors);
    }
    if (walk->row + 2 <= end) {
        multiply_tile(walk, 2, vectors);
        walk->row += 2;
    }
    if (walk->row < end) {
        multiply_tile(walk, 1, vectors);
    }
}

/* A function for each width keeps the compiler's register allocation simple. */
#define WALK_TILES(vectors)                                                                        \
    __attribute__((noinline)) static void walk_tiles_##vectors(const pynn_matrix_rows *input,      \
                                                               const pynn_matrix_panel *panel,     \
                                                               const matrix_finish *finish)        \
    {                                                                                              \
        tile_walk walk = {input, panel, finish, 0, (uintptr_t)panel->upcoming};                    \
        walk_tiles(&walk, (vectors) < MATRIX_VECTORS ? (vectors) : MATRIX_VECTORS);                \
    }

WALK_TILES(1)
WALK_TILES(2)
WALK_TILES(3)
WALK_TILES(4)

static void multiply(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                     const matrix_finish *finish)
{
    size_t vectors = pynn_divide_up(panel->channels, MATRIX_LANES);
    if (vectors == 1) {
        walk_tiles_1(input, panel, finish);
    } else if (vectors == 2 || MATRIX_VECTORS == 2) {
        walk_tiles_2(input, panel, finish);
    } else if (vectors == 3 || MATRIX_VECTORS == 3) {
        walk_tiles_3(input, panel, finish);
    } else {
        walk_tiles_4(input, panel, finish);
    }
}

#define MATRIX_TILE(tile_name)                                                                     \
    {(tile_name), MATRIX_ROWS(MATRIX_VECTORS), MATRIX_LANES, MATRIX_VECTORS, MATRIX_GROUP}

#endif
