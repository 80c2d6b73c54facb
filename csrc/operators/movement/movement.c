/* The layers of layers/movement/moves.h. Planning records their copies and arranges each one's
 * loops as a stack of grids, whose bands of rows the threads share. */
#include "base/integers.h"
#include "layers/movement/moves.h"
#include "operators/movement/copy_loops.h"
#include "operators/share.h"

#include <string.h>

enum {
    MOST_MOVES = 256, /* keeps a plan small; beyond it the reference kernel runs */
    PATTERN = -1,
    LONG_CELL = 64,
};

typedef struct {
    int32_t source; /* as pynn_node_operand numbers them, or PATTERN */
    int32_t target;
    ptrdiff_t from; /* in bytes */
    ptrdiff_t to;
    int32_t depth;
    pynn_byte_loop outer[2 * PYNN_MAX_RANK];
    pynn_grid grid;
    pynn_grid_mover *mover;
    ptrdiff_t band_rows;
    size_t bands; /* in one grid */
    size_t grids;
    uint8_t bytes[256]; /* the pattern or the table */
} move;

_Static_assert(sizeof((move){0}.bytes) >= PYNN_PATTERN_BYTES, "a move holds its pattern");

typedef struct {
    pynn_mover mover; /* first, as `take` is handed its address */
    const pynn_node *node;
    bool possible;
    int32_t count;
    move *moves; /* NULL while counting */
} recorder;

typedef struct {
    int32_t count;
    const move *moves;
} movement_plan;

/* ---- Running ---- */

static void move_bands(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                       int32_t thread)
{
    (void)thread;
    const move *m = plan;
    const uint8_t *from =
        m->source == PATTERN ? m->bytes : pynn_node_operand(execution->nodes, m->source)->data;
    uint8_t *to = pynn_node_operand(execution->nodes, m->target)->data;
    pynn_grid grid = m->grid;
    while (first < end) {
        size_t band = first % m->bands;
        size_t taken = (size_t)pynn_min(m->bands - band, end - first);
        ptrdiff_t row = (ptrdiff_t)band * m->band_rows;
        ptrdiff_t from_offset = m->from + row * grid.rows.from_step;
        ptrdiff_t to_offset = m->to + row * grid.rows.to_step;
        ptrdiff_t rest = (ptrdiff_t)(first / m->bands);
        for (int32_t level = m->depth - 1; level >= 0; level--) {
            from_offset += rest % m->outer[level].count * m->outer[level].from_step;
            to_offset += rest % m->outer[level].count * m->outer[level].to_step;
            rest /= m->outer[level].count;
        }
        grid.rows.count = pynn_min((ptrdiff_t)taken * m->band_rows, m->grid.rows.count - row);
        m->mover(&grid, from + from_offset, to + to_offset);
        first += taken;
    }
}

/* So it is when a producer has written its rows straight into a concatenation. */
static bool is_in_place(const move *m, const pynn_node *node)
{
    return m->source != PATTERN &&
           (const char *)pynn_node_operand(node, m->source)->data + m->from ==
               (const char *)pynn_node_operand(node, m->target)->data + m->to;
}

static void run(const void *plan, const pynn_execution *execution)
{
    const movement_plan *p = plan;
    for (const move *m = p->moves; m < p->moves + p->count; m++) {
        size_t band_bytes = (size_t)(m->band_rows * m->grid.columns.count) * m->grid.cell;
        if (!is_in_place(m, execution->nodes)) {
            pynn_share_items(m, execution, m->grids * m->bands, band_bytes, move_bands);
        }
    }
}

/* ---- Planning ---- */

/* Takes a loop out of the outer ones. Where there is none, one turn stands in for it. */
static pynn_byte_loop take_loop(move *m, int32_t level)
{
    if (level < 0) {
        return (pynn_byte_loop){1};
    }
    pynn_byte_loop loop = m->outer[level];
    m->depth--;
    memmove(&m->outer[level], &m->outer[level + 1], (size_t)(m->depth - level) * sizeof loop);
    return loop;
}

/* The outer loop that steps through the source cell by cell, or -1. */
static int32_t dense_source_loop(const move *m)
{
    int32_t level = m->depth - 1;
    while (level >= 0 && m->outer[level].from_step != (ptrdiff_t)m->grid.cell) {
        level--;
    }
    return level;
}

/* Chooses the cell, the columns and the rows from the loops, which are all outer ones so far. */
static void arrange(move *m, ptrdiff_t element)
{
    pynn_grid *grid = &m->grid;
    grid->cell = (size_t)element;
    if (m->depth > 0 && m->outer[m->depth - 1].to_step == element &&
        (m->outer[m->depth - 1].from_step == element || m->source == PATTERN)) {
        grid->cell *= (size_t)take_loop(m, m->depth - 1).count;
    }
    grid->columns = take_loop(m, m->depth - 1);
    int32_t dense = dense_source_loop(m);
    bool transposes = m->mover == pynn_copy_grid && dense >= 0 &&
                      grid->columns.to_step == (ptrdiff_t)grid->cell &&
                      (grid->cell == 1 || grid->cell == 2 || grid->cell == 4);
    grid->rows = take_loop(m, transposes ? dense : m->depth - 1);
    m->band_rows = transposes ? PYNN_TRANSPOSE_ROWS : 1;
    m->mover = transposes ? pynn_transpose_grid : m->mover;

    /* Only rows are shared between threads, so a lone loop over long cells becomes those. */
    if (grid->rows.count == 1 && grid->cell >= LONG_CELL) {
        grid->rows = grid->columns;
        grid->columns = (pynn_byte_loop){1};
    }
    m->bands = pynn_divide_up((size_t)grid->rows.count, (size_t)m->band_rows);
    m->grids = 1;
    for (int32_t level = 0; level < m->depth; level++) {
        m->grids *= (size_t)m->outer[level].count;
    }
}

static int32_t number_of(const pynn_node *node, const pynn_tensor *tensor)
{
    int32_t number = node->input_count + node->output_count - 1;
    while (number > PATTERN && pynn_node_operand(node, number) != tensor) {
        number--;
    }
    return number;
}

/* What the reference copy makes of each of the 256 bytes. */
static void fill_table(move *m, pynn_tensor from, pynn_tensor to)
{
    uint8_t every_byte[sizeof m->bytes];
    for (size_t i = 0; i < sizeof every_byte; i++) {
        every_byte[i] = (uint8_t)i;
    }
    from.data = every_byte;
    to.data = m->bytes;
    pynn_copy_run(&from, 0, &to, 0, sizeof every_byte);
    m->grid.table = m->bytes;
}

static void record(move *m, const pynn_node *node, const pynn_tensor *from, const pynn_tensor *to,
                   const pynn_walk *walk)
{
    ptrdiff_t element = (ptrdiff_t)pynn_dtype_size(to->dtype);
    m->source = number_of(node, from);
    m->target = number_of(node, to);
    m->from = walk->from * element;
    m->to = walk->to * element;
    m->depth = walk->depth;
    for (int32_t level = 0; level < walk->depth; level++) {
        pynn_loop loop = walk->loops[level];
        m->outer[level] =
            (pynn_byte_loop){loop.size, loop.from_step * element, loop.to_step * element};
    }
    m->mover = pynn_copy_grid;
    if (m->source == PATTERN) {
        for (ptrdiff_t at = 0; at < PYNN_PATTERN_BYTES; at += element) {
            memcpy(m->bytes + at, from->data, (size_t)element);
        }
        m->mover = pynn_fill_grid;
    } else if (!pynn_same_encoding(from, to) && element == 1) {
        fill_table(m, *from, *to);
        m->mover = pynn_translate_grid;
    }
    arrange(m, element);
}

static void take(pynn_mover *mover, const pynn_tensor *from, const pynn_tensor *to,
                 const pynn_walk *walk)
{
    recorder *r = (recorder *)mover;
    bool translates = from->dtype == to->dtype && pynn_dtype_in(to->dtype, PYNN_8_BIT);
    r->possible =
        r->possible && r->count < MOST_MOVES && (translates || pynn_same_encoding(from, to));
    if (r->possible && r->moves != NULL) {
        record(&r->moves[r->count], r->node, from, to, walk);
    }
    r->count += r->possible;
}

pynn_status pynn_plan_movement(const pynn_offer *offer, pynn_operation *operation,
                               pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    pynn_move_lister *list = pynn_fixed_moves(node);
    if (list == NULL) {
        return PYNN_OK;
    }
    /* A bad index is left for the reference kernel to report. */
    recorder counter = {{take}, node, true};
    pynn_error ignored;
    if (list(node, &counter.mover, &ignored) != PYNN_OK || !counter.possible) {
        return PYNN_OK;
    }
    recorder r = {{take}, node, true};
    r.moves = pynn_region_alloc(offer->region, counter.count, sizeof *r.moves, error);
    PYNN_TRY_POINTER(r.moves, error);
    PYNN_TRY(list(node, &r.mover, error));
    movement_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (movement_plan){r.count, r.moves};
    operation->run = run;
    operation->plan = plan;
    operation->kernel = "strided_copy";
    return PYNN_OK;
}
