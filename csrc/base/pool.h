/* The process's one pool of worker threads. */
#ifndef PYNN_BASE_POOL_H
#define PYNN_BASE_POOL_H

#include "pynn.h"

#include <stdatomic.h>

/* How a call learns that it should stop. */
typedef struct {
    bool (*should_stop)(void *user); /* asked only on the thread that made the call; may be NULL */
    void *user;
    atomic_bool stopped; /* once it has said so */
} pynn_watch;

/* The threads that one call may use. Its own is number 0. */
typedef struct {
    int32_t size;
    pynn_watch *watch; /* NULL if the work cannot be stopped */
} pynn_team;

/* The same call on its own thread alone. */
static inline pynn_team pynn_team_alone(pynn_team team)
{
    return (pynn_team){1, team.watch};
}

/* Whether the call has been stopped, so that what its tasks wrote is to be thrown away. */
static inline bool pynn_team_stopped(pynn_team team)
{
    return team.watch != NULL && atomic_load_explicit(&team.watch->stopped, memory_order_relaxed);
}

/* The same, after asking if this is thread 0. A task that can run long calls it in an outer loop,
 * and returns if it is true. */
bool pynn_team_should_stop(pynn_team team, int32_t thread);

/* Claims the pool for a call. If it is busy, or threads cannot be started, the team is smaller
 * than asked: at the least the caller alone. */
pynn_team pynn_team_acquire(int32_t threads, pynn_watch *watch);
void pynn_team_release(pynn_team team);

/* `thread` is below the team's size, and no two tasks run at once with the same one. */
typedef void pynn_task(void *argument, size_t task, int32_t thread);

/* Runs tasks 0 to count - 1 and returns when all are done. Thread t starts on the t-th share of
 * them, in order, so that successive steps find their rows in its cache; then it helps the rest.
 * Once the call is stopped, the tasks that have not started are dropped. */
void pynn_parallel_for(pynn_team team, size_t count, pynn_task *task, void *argument);

#endif
