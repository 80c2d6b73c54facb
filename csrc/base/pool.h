/* The process's one pool of worker threads. */
#ifndef PYNN_BASE_POOL_H
#define PYNN_BASE_POOL_H

#include "pynn.h"

/* The threads that one call may use, its own among them. */
typedef struct {
    int32_t size;
} pynn_team;

/* Claims the pool for a call. If it is busy, or threads cannot be started, the team is smaller
 * than asked: at the least the caller alone. */
pynn_team pynn_team_acquire(int32_t threads);
void pynn_team_release(pynn_team team);

/* `thread` is below the team's size, and no two tasks run at once with the same one. */
typedef void pynn_task(void *argument, size_t task, int32_t thread);

/* Runs tasks 0 to count - 1 and returns when all are done. Thread t starts on the t-th share of
 * them, in order, so that successive steps find their rows in its cache; then it helps the rest. */
void pynn_parallel_for(pynn_team team, size_t count, pynn_task *task, void *argument);

#endif
