#include "operators/share.h"

#include "base/integers.h"

enum {
    TASK_BYTES = 32 * 1024, /* a microsecond or so, which pays for handing it over */
    LONGEST_TASK_BYTES = 16
        << 20, /* a millisecond or so, so that a call can be stopped between two */
    TASKS_PER_THREAD = 4,
};

typedef struct {
    const void *plan;
    const pynn_execution *execution;
    pynn_range_task *task;
    uint64_t count;
    uint64_t tasks;
} shared_items;

static void do_share(void *argument, size_t task, int32_t thread)
{
    const shared_items *s = argument;
    s->task(s->plan, s->execution, s->count * task / s->tasks, s->count * (task + 1) / s->tasks,
            thread);
}

void pynn_share_items(const void *plan, const pynn_execution *execution, size_t count,
                      size_t item_bytes, pynn_range_task *task)
{
    size_t threads = execution->team.size;
    size_t bytes = pynn_size_multiply(count, item_bytes);
    size_t tasks = pynn_min(count, bytes / TASK_BYTES);
    size_t fewest = pynn_min(count, bytes / LONGEST_TASK_BYTES);
    if ((threads == 1 && fewest <= 1) || tasks <= 1) {
        task(plan, execution, 0, count, 0);
        return;
    }
    if (tasks > threads) {
        tasks = threads * pynn_min(tasks / threads, TASKS_PER_THREAD);
    }
    shared_items shared = {plan, execution, task, count, pynn_max(tasks, fewest)};
    pynn_parallel_for(execution->team, shared.tasks, do_share, &shared);
}
