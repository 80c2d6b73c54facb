/* Hands out offsets in an arena as tensors are born and die, at a constant cost for each. */
#ifndef PYNN_COMPILER_PLAN_ARENA_H
#define PYNN_COMPILER_PLAN_ARENA_H

#include <stddef.h>

enum { PYNN_ARENA_HOLES = 64 };

/* Starts zeroed. */
typedef struct {
    size_t size;
    int hole_count;
    struct pynn_hole {
        size_t offset;
        size_t size;
    } holes[PYNN_ARENA_HOLES];
} pynn_arena;

size_t pynn_arena_take(pynn_arena *arena, size_t bytes);
void pynn_arena_give(pynn_arena *arena, size_t offset, size_t bytes);

#endif
