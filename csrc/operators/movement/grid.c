/* The functions that take a size are inlined for constants, which turns each memcpy into one load
 * and one store. */
#include "operators/movement/grid.h"

#include "base/integers.h"

#include <string.h>

#define SPECIALIZED static inline __attribute__((always_inline))

enum { PIECE = 16, LONGEST_INLINE_CELL = 256 };

/* Each cell of at least `piece` bytes, in pieces of which the last may overlap the one before. */
SPECIALIZED void copy_cells(pynn_grid g, const uint8_t *from, uint8_t *to, size_t cell,
                            size_t piece)
{
    for (ptrdiff_t row = 0; row < g.rows.count; row++) {
        for (ptrdiff_t column = 0; column < g.columns.count; column++) {
            const uint8_t *source = from + row * g.rows.from_step + column * g.columns.from_step;
            uint8_t *target = to + row * g.rows.to_step + column * g.columns.to_step;
            for (size_t done = 0; done + piece < cell; done += piece) {
                memcpy(target + done, source + done, piece);
                __asm__ volatile(""); /* or the compiler makes the loop a call to memcpy */
            }
            memcpy(target + cell - piece, source + cell - piece, piece);
        }
    }
}

SPECIALIZED void copy_in_pieces(const pynn_grid *grid, const uint8_t *from, uint8_t *to,
                                size_t piece)
{
    if (grid->cell == piece) {
        copy_cells(*grid, from, to, piece, piece);
    } else {
        copy_cells(*grid, from, to, grid->cell, piece);
    }
}

void pynn_copy_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    if (grid->cell > LONGEST_INLINE_CELL) {
        copy_cells(*grid, from, to, grid->cell, grid->cell);
    } else if (grid->cell >= PIECE) {
        copy_in_pieces(grid, from, to, PIECE);
    } else if (grid->cell >= 8) {
        copy_in_pieces(grid, from, to, 8);
    } else if (grid->cell >= 4) {
        copy_in_pieces(grid, from, to, 4);
    } else if (grid->cell >= 2) {
        copy_in_pieces(grid, from, to, 2);
    } else {
        copy_cells(*grid, from, to, 1, 1);
    }
}

void pynn_fill_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    if (grid->cell <= PYNN_PATTERN_BYTES) {
        pynn_copy_grid(grid, from, to);
        return;
    }
    pynn_grid g = *grid;
    for (ptrdiff_t row = 0; row < g.rows.count; row++) {
        for (ptrdiff_t column = 0; column < g.columns.count; column++) {
            uint8_t *target = to + row * g.rows.to_step + column * g.columns.to_step;
            for (size_t done = 0; done < g.cell; done += PYNN_PATTERN_BYTES) {
                memcpy(target + pynn_min(done, g.cell - PYNN_PATTERN_BYTES), from,
                       PYNN_PATTERN_BYTES);
            }
        }
    }
}

void pynn_translate_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    pynn_grid g = *grid;
    for (ptrdiff_t row = 0; row < g.rows.count; row++) {
        for (ptrdiff_t column = 0; column < g.columns.count; column++) {
            const uint8_t *source = from + row * g.rows.from_step + column * g.columns.from_step;
            uint8_t *target = to + row * g.rows.to_step + column * g.columns.to_step;
            for (size_t i = 0; i < g.cell; i++) {
                target[i] = g.table[source[i]];
            }
        }
    }
}

/* Transposes a square whose side is one little-endian 64-bit word, by exchanging the two
 * off-diagonal quarters of ever smaller squares. */
SPECIALIZED void transpose_square(const uint8_t *from, ptrdiff_t from_step, uint8_t *to,
                                  ptrdiff_t to_step, ptrdiff_t cell)
{
    ptrdiff_t side = 8 / cell;
    uint64_t words[8];
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < side; i++) {
        memcpy(&words[i], from + i * from_step, 8);
    }
#pragma GCC unroll 3
    for (ptrdiff_t half = side / 2; half > 0; half /= 2) {
        ptrdiff_t bits = 8 * cell * half;
        uint64_t low_halves = UINT64_MAX / (((uint64_t)1 << bits) + 1);
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < side; i++) {
            if ((i & half) == 0) {
                uint64_t change = (words[i] >> bits ^ words[i + half]) & low_halves;
                words[i] ^= change << bits;
                words[i + half] ^= change;
            }
        }
    }
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < side; i++) {
        memcpy(to + i * to_step, &words[i], 8);
    }
}

/* A band of rows at a time, so that few cache lines of the target are in use. Both counts are at
 * least a square's side, and the last square of each direction overlaps the one before. */
SPECIALIZED void transpose_cells(pynn_grid g, const uint8_t *from, uint8_t *to, ptrdiff_t cell)
{
    ptrdiff_t side = 8 / cell;
    for (ptrdiff_t band = 0; band < g.rows.count; band += PYNN_TRANSPOSE_ROWS) {
        ptrdiff_t end = pynn_min(band + PYNN_TRANSPOSE_ROWS, g.rows.count);
        for (ptrdiff_t column = 0; column < g.columns.count; column += side) {
            ptrdiff_t x = pynn_min(column, g.columns.count - side);
            for (ptrdiff_t row = band; row < end; row += side) {
                ptrdiff_t y = pynn_min(row, g.rows.count - side);
                transpose_square(from + x * g.columns.from_step + y * cell, g.columns.from_step,
                                 to + y * g.rows.to_step + x * cell, g.rows.to_step, cell);
            }
        }
    }
}

void pynn_transpose_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    if (pynn_min(grid->rows.count, grid->columns.count) * grid->cell < 8) {
        pynn_copy_grid(grid, from, to);
    } else if (grid->cell == 1) {
        transpose_cells(*grid, from, to, 1);
    } else if (grid->cell == 2) {
        transpose_cells(*grid, from, to, 2);
    } else {
        transpose_cells(*grid, from, to, 4);
    }
}
