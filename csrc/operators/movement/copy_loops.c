/* The functions that take a size are inlined for constants, which turns each memcpy into one load
 * and one store. */
#include "operators/movement/copy_loops.h"

#include "base/integers.h"

#include <stdbool.h>
#include <string.h>

#define SPECIALIZED static inline __attribute__((always_inline))

enum { PIECE = 16, LINE = 64, LONGEST_INLINE_CELL = 256, MOST_WOVEN = 4 };

typedef uint32_t quad __attribute__((vector_size(PIECE)));

/* A cell of at least `piece` bytes, in pieces of which the last may overlap the one before. */
SPECIALIZED void copy_cell(const uint8_t *from, uint8_t *to, size_t cell, size_t piece)
{
    for (size_t done = 0; done + piece < cell; done += piece) {
        memcpy(to + done, from + done, piece);
        __asm__ volatile(""); /* or the compiler makes the loop a call to memcpy */
    }
    memcpy(to + cell - piece, from + cell - piece, piece);
}

/* Unless `picks` is NULL, it has the source's column for each of the target's. */
SPECIALIZED void copy_cells(pynn_grid g, const uint32_t *picks, const uint8_t *from, uint8_t *to,
                            size_t cell, size_t piece)
{
    for (ptrdiff_t row = 0; row < g.rows.count; row++) {
        for (ptrdiff_t column = 0; column < g.columns.count; column++) {
            ptrdiff_t source = picks != NULL ? picks[column] : column;
            copy_cell(from + row * g.rows.from_step + source * g.columns.from_step,
                      to + row * g.rows.to_step + column * g.columns.to_step, cell, piece);
        }
    }
}

SPECIALIZED void copy_in_pieces(const pynn_grid *grid, const uint32_t *picks, const uint8_t *from,
                                uint8_t *to, size_t piece)
{
    if (grid->cell == piece) {
        copy_cells(*grid, picks, from, to, piece, piece);
    } else {
        copy_cells(*grid, picks, from, to, grid->cell, piece);
    }
}

SPECIALIZED void copy_by_size(const pynn_grid *grid, const uint32_t *picks, const uint8_t *from,
                              uint8_t *to)
{
    if (grid->cell > LONGEST_INLINE_CELL) {
        copy_cells(*grid, picks, from, to, grid->cell, grid->cell);
    } else if (grid->cell >= LINE) {
        copy_in_pieces(grid, picks, from, to, LINE);
    } else if (grid->cell >= PIECE) {
        copy_in_pieces(grid, picks, from, to, PIECE);
    } else if (grid->cell >= 8) {
        copy_in_pieces(grid, picks, from, to, 8);
    } else if (grid->cell >= 4) {
        copy_in_pieces(grid, picks, from, to, 4);
    } else if (grid->cell >= 2) {
        copy_in_pieces(grid, picks, from, to, 2);
    } else {
        copy_cells(*grid, picks, from, to, 1, 1);
    }
}

/* One piece of the target, from every second cell of two pieces. */
SPECIALIZED void thin_out_piece(const uint8_t *restrict from, uint8_t *restrict to, ptrdiff_t cell)
{
    if (cell == 1) {
        uint16_t pairs[PIECE];
        memcpy(pairs, from, sizeof pairs);
        for (ptrdiff_t i = 0; i < PIECE; i++) {
            to[i] = (uint8_t)pairs[i];
        }
        return;
    }
    quad low;
    quad high;
    memcpy(&low, from, PIECE);
    memcpy(&high, from + PIECE, PIECE);
    memcpy(to, &(quad){low[0], low[2], high[0], high[2]}, PIECE);
}

/* A row's last cell is in no piece, since the one after it may not exist. */
SPECIALIZED void thin_out(pynn_grid g, const uint8_t *from, uint8_t *to, ptrdiff_t cell)
{
    ptrdiff_t end = (g.columns.count - 1) * cell;
    for (ptrdiff_t row = 0; row < g.rows.count; row++) {
        const uint8_t *source = from + row * g.rows.from_step;
        uint8_t *target = to + row * g.rows.to_step;
        for (ptrdiff_t at = 0; at < end; at += PIECE) {
            ptrdiff_t first = pynn_min(at, end - PIECE);
            thin_out_piece(source + 2 * first, target + first, cell);
        }
        memcpy(target + end, source + 2 * end, (size_t)cell);
    }
}

void pynn_copy_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    ptrdiff_t cell = (ptrdiff_t)grid->cell;
    bool takes_every_second = grid->columns.from_step == 2 * cell &&
                              grid->columns.to_step == cell && grid->columns.count * cell > PIECE;
    if (takes_every_second && cell == 1) {
        thin_out(*grid, from, to, 1);
    } else if (takes_every_second && cell == 4) {
        thin_out(*grid, from, to, 4);
    } else {
        copy_by_size(grid, NULL, from, to);
    }
}

void pynn_pick_cells(const uint32_t *picks, size_t count, size_t cell, const uint8_t *from,
                     uint8_t *to)
{
    pynn_grid line = {{1}, {(ptrdiff_t)count, (ptrdiff_t)cell, (ptrdiff_t)cell}, cell};
    copy_by_size(&line, picks, from, to);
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

/* The same for a side of four 4-byte cells, which compilers turn into eight shuffles. */
SPECIALIZED void transpose_quads(const uint8_t *from, ptrdiff_t from_step, uint8_t *to,
                                 ptrdiff_t to_step)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair woven[4];
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < 4; i += 2) {
        quad a;
        quad b;
        memcpy(&a, from + i * from_step, sizeof a);
        memcpy(&b, from + (i + 1) * from_step, sizeof b);
        woven[i] = (pair)(quad){a[0], b[0], a[1], b[1]};
        woven[i + 1] = (pair)(quad){a[2], b[2], a[3], b[3]};
    }
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < 4; i++) {
        pair row = {woven[i / 2][i % 2], woven[2 + i / 2][i % 2]};
        memcpy(to + i * to_step, &row, sizeof row);
    }
}

/* A band of rows at a time, so that few cache lines of the target are in use. Quads finish a line
 * before going on, as rows a multiple of 4 KB apart evict each other. Both counts are at least
 * `side`, and the last square of each direction overlaps the one before. */
SPECIALIZED void transpose_cells(pynn_grid g, const uint8_t *from, uint8_t *to, ptrdiff_t cell,
                                 ptrdiff_t side)
{
    ptrdiff_t width = side * cell > 8 ? LINE / cell : side;
    for (ptrdiff_t band = 0; band < g.rows.count; band += PYNN_TRANSPOSE_ROWS) {
        ptrdiff_t bottom = pynn_min(band + PYNN_TRANSPOSE_ROWS, g.rows.count);
        for (ptrdiff_t left = 0; left < g.columns.count; left += width) {
            ptrdiff_t right = pynn_min(left + width, g.columns.count);
            for (ptrdiff_t row = band; row < bottom; row += side) {
                ptrdiff_t y = pynn_min(row, g.rows.count - side);
                for (ptrdiff_t column = left; column < right; column += side) {
                    ptrdiff_t x = pynn_min(column, g.columns.count - side);
                    const uint8_t *source = from + x * g.columns.from_step + y * cell;
                    uint8_t *target = to + y * g.rows.to_step + x * cell;
                    if (side * cell == 8) {
                        transpose_square(source, g.columns.from_step, target, g.rows.to_step, cell);
                    } else {
                        transpose_quads(source, g.columns.from_step, target, g.rows.to_step);
                    }
                }
            }
        }
    }
}

/* One piece of each of `count` sources, dealt into the target byte by byte. */
SPECIALIZED void weave_bytes(const uint8_t *restrict from, ptrdiff_t step, uint8_t *restrict to,
                             ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < PIECE; i++) {
#pragma GCC unroll 4
        for (ptrdiff_t k = 0; k < count; k++) {
            to[i * count + k] = from[k * step + i];
        }
    }
}

/* The same for cells of 4 bytes. */
SPECIALIZED void weave_quads(const uint8_t *from, ptrdiff_t step, uint8_t *to, ptrdiff_t count)
{
    quad v[MOST_WOVEN];
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < count; k++) {
        memcpy(&v[k], from + k * step, PIECE);
    }
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < 4 * count; i += 4) {
        quad woven = {v[i % count][i / count], v[(i + 1) % count][(i + 1) / count],
                      v[(i + 2) % count][(i + 2) / count], v[(i + 3) % count][(i + 3) / count]};
        memcpy(to + 4 * i, &woven, PIECE);
    }
}

/* A few long columns whose rows follow each other in the target. The last piece may overlap. */
SPECIALIZED void weave_columns(pynn_grid g, const uint8_t *from, uint8_t *to, ptrdiff_t count,
                               ptrdiff_t cell)
{
    ptrdiff_t last = g.rows.count * cell - PIECE;
    for (ptrdiff_t at = 0; at < last + PIECE; at += PIECE) {
        ptrdiff_t first = pynn_min(at, last);
        if (cell == 1) {
            weave_bytes(from + first, g.columns.from_step, to + first * count, count);
        } else {
            weave_quads(from + first, g.columns.from_step, to + first * count, count);
        }
    }
}

SPECIALIZED void weave_cells(const pynn_grid *grid, const uint8_t *from, uint8_t *to,
                             ptrdiff_t cell)
{
    if (grid->columns.count == 2) {
        weave_columns(*grid, from, to, 2, cell);
    } else if (grid->columns.count == 3) {
        weave_columns(*grid, from, to, 3, cell);
    } else {
        weave_columns(*grid, from, to, 4, cell);
    }
}

static bool is_woven(const pynn_grid *grid)
{
    ptrdiff_t cell = (ptrdiff_t)grid->cell;
    ptrdiff_t count = grid->columns.count;
    return cell != 2 && count > 1 && count <= MOST_WOVEN && grid->rows.to_step == count * cell &&
           grid->rows.count * cell >= PIECE;
}

void pynn_transpose_grid(const pynn_grid *grid, const uint8_t *from, uint8_t *to)
{
    size_t shorter = (size_t)pynn_min(grid->rows.count, grid->columns.count);
    if (is_woven(grid) && grid->cell == 1) {
        weave_cells(grid, from, to, 1);
    } else if (is_woven(grid)) {
        weave_cells(grid, from, to, 4);
    } else if (shorter < (grid->cell == 1 ? 8 : 4)) {
        /* Too thin for squares: cell by cell, with the longer loop inside. */
        pynn_grid turned = {grid->columns, grid->rows, grid->cell};
        pynn_copy_grid(grid->rows.count > grid->columns.count ? &turned : grid, from, to);
    } else if (grid->cell == 1) {
        transpose_cells(*grid, from, to, 1, 8);
    } else if (grid->cell == 2) {
        transpose_cells(*grid, from, to, 2, 4);
    } else {
        transpose_cells(*grid, from, to, 4, 4);
    }
}
