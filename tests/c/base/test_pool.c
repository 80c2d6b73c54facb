/* The pool runs each task once, gives each thread a number of its own, and stops when asked. */
#include "base/os/threads.h"
#include "base/pool.h"
#include "support/check.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

enum { THREADS = 4, MOST_TASKS = 64 };

/* Plain variables, so that ThreadSanitizer sees any lack of ordering. */
typedef struct {
    pynn_team team;
    int runs[MOST_TASKS];
    int by_thread[THREADS];
} tally;

static void count_task(void *argument, size_t task, int32_t thread)
{
    tally *t = argument;
    CHECK(thread < t->team.size, "thread %d in a team of %d", thread, t->team.size);
    t->runs[task]++;
    t->by_thread[thread]++;
}

static void *each_task_runs_once(void *unused)
{
    for (int round = 0; round < 1000; round++) {
        size_t count = (size_t)round % (MOST_TASKS + 1);
        tally t = {pynn_team_acquire(1 + round % THREADS, NULL)};
        pynn_parallel_for(t.team, count, count_task, &t);
        pynn_parallel_for(t.team, count, count_task, &t);
        pynn_team_release(t.team);
        size_t total = 0;
        for (int i = 0; i < THREADS; i++) {
            total += (size_t)t.by_thread[i];
        }
        CHECK(total == 2 * count, "%zu runs of %zu tasks", total, count);
        for (size_t i = 0; i < count; i++) {
            CHECK(t.runs[i] == 2, "task %zu of %zu ran %d times", i, count, t.runs[i]);
        }
    }
    return unused;
}

static void callers_compete_for_the_pool(void)
{
    pthread_t callers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&callers[i], NULL, each_task_runs_once, NULL) == 0, "no thread");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(callers[i], NULL);
    }
}

static void a_busy_pool_leaves_the_caller_alone(void)
{
    pynn_team first = pynn_team_acquire(THREADS, NULL);
    pynn_team second = pynn_team_acquire(THREADS, NULL);
    CHECK(first.size == THREADS && second.size == 1, "teams of %d and %d", first.size, second.size);
    pynn_team_release(second);
    CHECK(pynn_team_acquire(THREADS, NULL).size == 1, "a lone caller released the pool");
    pynn_team_release(first);
}

typedef struct {
    pynn_team team;
    pthread_t caller;
    atomic_int started;
    atomic_bool helped;
} meeting;

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static bool once_helped(void *user)
{
    meeting *m = user;
    CHECK(pthread_equal(pthread_self(), m->caller), "a worker asked whether to stop");
    return m->helped;
}

/* A worker's task never ends of itself. The caller's gives a sleeping worker time to come. */
static void endless_task(void *argument, size_t task, int32_t thread)
{
    (void)task;
    meeting *m = argument;
    if (thread == 0) {
        nap();
        return;
    }
    m->helped = true;
    while (!pynn_team_should_stop(m->team, thread)) {
        sched_yield();
    }
}

static void sleeping_workers_wake_and_learn_of_a_stop(size_t count)
{
    nap();
    meeting m = {.caller = pthread_self()};
    pynn_watch watch = {once_helped, &m};
    m.team = pynn_team_acquire(THREADS, &watch);
    while (!m.helped) {
        pynn_parallel_for(m.team, count, endless_task, &m);
    }
    CHECK(pynn_team_stopped(m.team), "the stop was not recorded");
    pynn_team_release(m.team);
}

static bool at_once(void *user)
{
    (void)user;
    return true;
}

static void task_that_awaits_the_stop(void *argument, size_t task, int32_t thread)
{
    (void)task;
    meeting *m = argument;
    m->started++;
    while (thread > 0 && !pynn_team_should_stop(m->team, thread)) {
        sched_yield();
    }
}

static void a_stop_drops_the_remaining_tasks(int32_t threads)
{
    enum { TASKS = 1 << 30 };
    pynn_watch watch = {at_once};
    meeting m = {pynn_team_acquire(threads, &watch)};
    pynn_parallel_for(m.team, TASKS, task_that_awaits_the_stop, &m);
    int started = m.started;
    CHECK(started > 0 && started < TASKS, "%d tasks started", started);
    pynn_parallel_for(m.team, TASKS, task_that_awaits_the_stop, &m);
    CHECK(m.started == started, "a stopped call began another job");
    pynn_team_release(m.team);
}

static void a_thread_that_leaves_a_cpu_keeps_all_that_it_may_use(void)
{
#ifdef __linux__
    cpu_set_t before;
    cpu_set_t after;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0, "no affinity");
    bool moved = false;
    for (int attempt = 0; !moved && attempt < 100; attempt++) { /* the system may move it back */
        int cpu = pynn_thread_cpu();
        pynn_thread_leave_cpu(cpu);
        moved = pynn_thread_cpu() != cpu;
    }
    CHECK(moved == (CPU_COUNT(&before) > 1), "it may use %d CPU(s)", CPU_COUNT(&before));
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after),
          "the affinity has changed");
#endif
}

int main(void)
{
    a_thread_that_leaves_a_cpu_keeps_all_that_it_may_use();
    each_task_runs_once(NULL);
    callers_compete_for_the_pool();
    a_busy_pool_leaves_the_caller_alone();
    sleeping_workers_wake_and_learn_of_a_stop(2);
    sleeping_workers_wake_and_learn_of_a_stop(1000);
    a_stop_drops_the_remaining_tasks(1);
    a_stop_drops_the_remaining_tasks(THREADS);
    return 0;
}
