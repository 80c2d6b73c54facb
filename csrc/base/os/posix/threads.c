#include "base/os/threads.h"

#include <sched.h>
#include <signal.h>

static void *enter(void *argument)
{
    const pynn_thread *thread = argument;
    thread->body(thread->argument);
    return NULL;
}

bool pynn_thread_start(pynn_thread *thread, void (*body)(void *argument), void *argument)
{
    thread->body = body;
    thread->argument = argument;
    atomic_store(&thread->asleep, false);
    pthread_mutex_init(&thread->mutex, NULL);
    pthread_cond_init(&thread->wake, NULL);

    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, PYNN_THREAD_STACK);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t handle;
    bool started = pthread_create(&handle, &attributes, enter, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void pynn_thread_sleep(pynn_thread *self)
{
    pthread_mutex_lock(&self->mutex);
    atomic_store(&self->asleep, true);
    while (atomic_load(&self->asleep)) {
        pthread_cond_wait(&self->wake, &self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
}

void pynn_thread_wake(pynn_thread *thread)
{
    pthread_mutex_lock(&thread->mutex);
    atomic_store(&thread->asleep, false);
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->wake);
}

void pynn_thread_yield(void)
{
    sched_yield();
}

int pynn_thread_cpu(void)
{
#ifdef __linux__
    return sched_getcpu();
#else
    return -1;
#endif
}

void pynn_thread_leave_cpu(int cpu)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (cpu >= 0 && cpu == sched_getcpu() && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t others = allowed;
        CPU_CLR(cpu, &others);
        if (sched_setaffinity(0, sizeof others, &others) == 0) {
            sched_setaffinity(0, sizeof allowed, &allowed);
        }
    }
#else
    (void)cpu;
#endif
}

void pynn_on_fork(void (*function)(void))
{
    pthread_atfork(NULL, NULL, function);
}
