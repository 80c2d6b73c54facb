/* The two innermost loops of a strided copy, specialized for the size of what they move. */
#ifndef PYNN_OPERATORS_MOVEMENT_COPY_LOOPS_H
#define PYNN_OPERATORS_MOVEMENT_COPY_LOOPS_H

#include <stddef.h>
#include <stdint.h>

/* Steps are in bytes. */
typedef struct {
    ptrdiff_t count;
    ptrdiff_t from_step;
    ptrdiff_t to_step;
} pynn_byte_loop;

/* Rows of columns of cells, each of which is `cell` consecutive bytes. */
typedef struct {
    pynn_byte_loop rows;
    pynn_byte_loop columns;
    size_t cell;
    const uint8_t *table; /* for pynn_translate_grid */
} pynn_grid;

enum { PYNN_PATTERN_BYTES = 256, PYNN_TRANSPOSE_ROWS = 16 };

typedef void pynn_grid_mover(const pynn_grid *grid, const uint8_t *from, uint8_t *to);

pynn_grid_mover pynn_copy_grid;

/* Lays `count` of the adjacent cells at `from` end to end, by their numbers. */
void pynn_pick_cells(const uint32_t *picks, size_t count, size_t cell, const uint8_t *from,
                     uint8_t *to);

/* `from` is PYNN_PATTERN_BYTES of one repeated element, and its steps are 0. */
pynn_grid_mover pynn_fill_grid;

/* Passes each byte through the table. */
pynn_grid_mover pynn_translate_grid;

/* For cells of 1, 2 or 4 bytes that are adjacent down the source's rows and along the target's
 * columns. It does best with a multiple of PYNN_TRANSPOSE_ROWS. */
pynn_grid_mover pynn_transpose_grid;

#endif
