#include "compiler/plan/arena.h"

#include "base/integers.h"
#include "base/memory.h"

#include <stdbool.h>

/* Saturates, so that an absurd request fails when the arena is allocated. */
static size_t padded(size_t bytes)
{
    return pynn_size_add(bytes, PYNN_RED_ZONE + PYNN_ALIGNMENT - 1) & ~(size_t)(PYNN_ALIGNMENT - 1);
}

static void drop_hole(pynn_arena *arena, struct pynn_hole *hole)
{
    *hole = arena->holes[--arena->hole_count];
}

/* The tightest hole that fits; failing that, the arena grows, from a hole at its end if any. */
size_t pynn_arena_take(pynn_arena *arena, size_t bytes)
{
    size_t size = padded(bytes);
    struct pynn_hole *best = NULL;
    struct pynn_hole *at_end = NULL;
    for (struct pynn_hole *hole = arena->holes; hole < arena->holes + arena->hole_count; hole++) {
        if (hole->size >= size && (best == NULL || hole->size < best->size)) {
            best = hole;
        }
        at_end = hole->offset + hole->size == arena->size ? hole : at_end;
    }
    if (best != NULL) {
        size_t offset = best->offset;
        best->offset += size;
        best->size -= size;
        if (best->size == 0) {
            drop_hole(arena, best);
        }
        return offset;
    }
    size_t offset = arena->size;
    if (at_end != NULL) {
        offset = at_end->offset;
        drop_hole(arena, at_end);
    }
    arena->size = pynn_size_add(offset, size);
    return offset;
}

/* With no room to note another hole, the smallest is forgotten. */
void pynn_arena_give(pynn_arena *arena, size_t offset, size_t bytes)
{
    struct pynn_hole freed = {offset, padded(bytes)};
    if (arena->size == SIZE_MAX || freed.size == 0) {
        return;
    }
    for (int i = arena->hole_count - 1; i >= 0; i--) {
        struct pynn_hole *hole = &arena->holes[i];
        bool precedes = hole->offset + hole->size == freed.offset;
        if (precedes || freed.offset + freed.size == hole->offset) {
            freed =
                (struct pynn_hole){precedes ? hole->offset : freed.offset, freed.size + hole->size};
            drop_hole(arena, hole);
        }
    }
    if (arena->hole_count < PYNN_ARENA_HOLES) {
        arena->holes[arena->hole_count++] = freed;
        return;
    }
    struct pynn_hole *smallest = arena->holes;
    for (int i = 1; i < PYNN_ARENA_HOLES; i++) {
        smallest = arena->holes[i].size < smallest->size ? &arena->holes[i] : smallest;
    }
    *smallest = freed.size > smallest->size ? freed : *smallest;
}
