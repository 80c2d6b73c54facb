/* Living pieces of an arena never overlap, even with more holes than it can remember. */
#include "base/memory.h"
#include "compiler/plan/arena.h"
#include "support/check.h"

enum { PIECES = 8 * PYNN_ARENA_HOLES };

typedef struct {
    size_t offset;
    size_t bytes; /* 0 while it is not alive */
} piece;

static void take(pynn_arena *arena, piece *pieces, piece *p)
{
    p->bytes = (size_t)random_integer(1, 2000);
    p->offset = pynn_arena_take(arena, p->bytes);
    CHECK(p->offset % PYNN_ALIGNMENT == 0 && p->offset + p->bytes <= arena->size,
          "%zu bytes at %zu", p->bytes, p->offset);
    for (const piece *other = pieces; other < pieces + PIECES; other++) {
        CHECK(other == p || other->bytes == 0 || other->offset >= p->offset + p->bytes ||
                  p->offset >= other->offset + other->bytes,
              "the pieces at %zu and %zu overlap", p->offset, other->offset);
    }
}

static void pieces_stay_apart(void)
{
    static piece pieces[PIECES];
    pynn_arena arena = {0};
    bool was_full = false;
    for (int round = 0; round < 20; round++) {
        for (piece *p = pieces; p < pieces + PIECES; p++) {
            if (p->bytes == 0) {
                take(&arena, pieces, p);
            }
        }
        for (piece *p = pieces; p < pieces + PIECES; p++) {
            if (random_integer(0, 1) == 0) {
                pynn_arena_give(&arena, p->offset, p->bytes);
                p->bytes = 0;
            }
        }
        was_full = was_full || arena.hole_count == PYNN_ARENA_HOLES;
    }
    CHECK(was_full, "the list of holes never filled");
}

static void neighboring_holes_merge(void)
{
    pynn_arena arena = {0};
    size_t offsets[4];
    for (int i = 0; i < 4; i++) {
        offsets[i] = pynn_arena_take(&arena, 1024);
    }
    pynn_arena_give(&arena, offsets[0], 1024);
    pynn_arena_give(&arena, offsets[2], 1024);
    pynn_arena_give(&arena, offsets[1], 1024);
    CHECK(pynn_arena_take(&arena, 3072) == offsets[0], "three holes did not become one");
}

int main(void)
{
    pieces_stay_apart();
    neighboring_holes_merge();
    return 0;
}
