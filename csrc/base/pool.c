/* A job never waits for a worker to turn up. Each thread empties its own share of the tasks from
 * the front and then the others' from the back, so the caller finishes alone if the workers are
 * asleep or descheduled, and waits only for tasks that have been started. */
#include "base/pool.h"

#include "base/integers.h"
#include "base/limits.h"
#include "base/os/system.h"
#include "base/os/threads.h"

#include <stdatomic.h>

enum { CACHE_LINE = 128, SPINS_PER_YIELD = 512, TASKS_PER_POLL = 4 };

/* An idle worker spins this long, which bridges the gap between back-to-back calls. */
static const double SPIN_SECONDS = 500e-6;

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t share; /* the next task in the low half, the end above */
    _Alignas(CACHE_LINE) pynn_thread thread;
} member;

static struct {
    _Alignas(CACHE_LINE) atomic_bool claimed;
    int32_t workers;       /* they are members 1 and up */
    atomic_int caller_cpu; /* when the pool was last claimed */

    _Alignas(CACHE_LINE) _Atomic uint64_t epoch; /* odd while a job is open */
    pynn_task *task;
    void *argument;
    int32_t size;

    _Alignas(CACHE_LINE) atomic_int inside; /* workers that may be reading the job */
    member members[PYNN_MAX_THREADS];
} pool;

/* One turn of a busy wait. True when it has also offered the core to other threads. */
static bool relax(unsigned *spins)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    if (++*spins % SPINS_PER_YIELD != 0) {
        return false;
    }
    pynn_thread_yield();
    return true;
}

static bool ask(pynn_watch *watch)
{
    if (atomic_load_explicit(&watch->stopped, memory_order_relaxed)) {
        return true;
    }
    if (watch->should_stop == NULL || !watch->should_stop(watch->user)) {
        return false;
    }
    atomic_store(&watch->stopped, true);
    return true;
}

bool pynn_team_should_stop(pynn_team team, int32_t thread)
{
    return thread == 0 && team.watch != NULL ? ask(team.watch) : pynn_team_stopped(team);
}

static bool take(member *owner, bool from_front, size_t *task)
{
    uint64_t share = atomic_load_explicit(&owner->share, memory_order_relaxed);
    while ((uint32_t)share < share >> 32) {
        uint64_t rest = from_front ? share + 1 : share - ((uint64_t)1 << 32);
        if (atomic_compare_exchange_weak(&owner->share, &share, rest)) {
            *task = from_front ? (uint32_t)share : rest >> 32;
            return true;
        }
    }
    return false;
}

static void drop_tasks(void)
{
    for (int32_t t = 0; t < pool.size; t++) {
        atomic_store(&pool.members[t].share, 0);
    }
}

/* Only thread 0 passes a watch, which spares the workers reading it. */
static void work(int32_t thread, pynn_watch *watch)
{
    size_t done = 0;
    for (int32_t i = 0; i < pool.size; i++) {
        size_t task;
        while (take(&pool.members[(thread + i) % pool.size], i == 0, &task)) {
            pool.task(pool.argument, task, thread);
            if (watch != NULL && ++done % TASKS_PER_POLL == 0 && ask(watch)) {
                drop_tasks();
            }
        }
    }
}

/* Helps with the job of `epoch` if that is still open and wants this thread. */
static bool join(int32_t thread, uint64_t epoch)
{
    atomic_fetch_add(&pool.inside, 1);
    bool wanted = atomic_load(&pool.epoch) == epoch && thread < pool.size;
    if (wanted) {
        work(thread, NULL);
    }
    atomic_fetch_sub(&pool.inside, 1);
    return wanted;
}

/* A job that opens just as a worker lies down goes without it; the next one wakes it. */
static void wake(member *worker)
{
    if (atomic_load_explicit(&worker->thread.asleep, memory_order_relaxed)) {
        pynn_thread_wake(&worker->thread);
    }
}

/* Linux often starts or wakes a thread on the CPU of the one that asked, above all in a virtual
 * machine, and then takes tens of milliseconds to notice that another CPU is idle. */
static void step_aside(void)
{
    pynn_thread_leave_cpu(atomic_load_explicit(&pool.caller_cpu, memory_order_relaxed));
}

static void serve(void *argument)
{
    member *self = argument;
    step_aside();
    uint64_t seen = 0;
    unsigned spins = 0;
    double idle_since = 0; /* 0 until the clock is next read */
    for (;;) {
        uint64_t epoch = atomic_load_explicit(&pool.epoch, memory_order_relaxed);
        if (epoch != seen && epoch % 2 == 1) {
            seen = epoch;
            idle_since = join((int32_t)(self - pool.members), epoch) ? 0 : idle_since;
        } else if (relax(&spins)) {
            double now = pynn_now();
            if (idle_since == 0) {
                idle_since = now;
            } else if (now - idle_since > SPIN_SECONDS) {
                pynn_thread_sleep(&self->thread);
                step_aside();
                idle_since = 0;
            }
        }
    }
}

static bool start_worker(member *worker)
{
    return pynn_thread_start(&worker->thread, serve, worker);
}

/* A child has none of the workers, nor the thread that may have held the pool. */
static void enter_child(void)
{
    /* A worker may have held its mutex, which waking it would wait for. */
    for (; pool.workers > 0; pool.workers--) {
        atomic_store(&pool.members[pool.workers].thread.asleep, false);
    }
    atomic_store(&pool.claimed, false);
    atomic_store(&pool.epoch, 0);
    atomic_store(&pool.inside, 0);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pynn_on_fork(enter_child);
}

pynn_team pynn_team_acquire(int32_t threads, pynn_watch *watch)
{
    if (threads <= 1 || atomic_exchange(&pool.claimed, true)) {
        return (pynn_team){1, watch};
    }
    atomic_store_explicit(&pool.caller_cpu, pynn_thread_cpu(), memory_order_relaxed);
    threads = (int32_t)pynn_min(threads, PYNN_MAX_THREADS);
    while (pool.workers + 1 < threads && start_worker(&pool.members[pool.workers + 1])) {
        pool.workers++;
    }
    pynn_team team = {(int32_t)pynn_min(threads, pool.workers + 1), watch};
    if (team.size == 1) {
        atomic_store(&pool.claimed, false);
    }
    return team;
}

void pynn_team_release(pynn_team team)
{
    if (team.size > 1) {
        atomic_store(&pool.claimed, false);
    }
}

void pynn_parallel_for(pynn_team team, size_t count, pynn_task *task, void *argument)
{
    if (pynn_team_stopped(team)) {
        return;
    }
    if (team.size <= 1 || count <= 1 || count > UINT32_MAX) {
        for (size_t i = 0; i < count; i++) {
            task(argument, i, 0);
            if ((i + 1) % TASKS_PER_POLL == 0 && pynn_team_should_stop(team, 0)) {
                break;
            }
        }
        return;
    }
    uint64_t size = (uint64_t)pynn_min(team.size, (int64_t)count);
    pool.task = task;
    pool.argument = argument;
    pool.size = (int32_t)size;
    for (uint64_t t = 0; t < size; t++) {
        uint64_t share = count * (t + 1) / size << 32 | count * t / size;
        atomic_store_explicit(&pool.members[t].share, share, memory_order_relaxed);
    }
    atomic_fetch_add(&pool.epoch, 1);
    for (uint64_t t = 1; t < size; t++) {
        wake(&pool.members[t]);
    }
    work(0, team.watch);
    atomic_fetch_add(&pool.epoch, 1);
    for (unsigned spins = 0; atomic_load(&pool.inside) != 0;) {
        if (relax(&spins)) {
            pynn_team_should_stop(team, 0); /* a worker's long task may be looking out for it */
        }
    }
}
