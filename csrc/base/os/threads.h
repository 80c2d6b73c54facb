/* Starting threads, and putting them to sleep. */
#ifndef PYNN_BASE_OS_THREADS_H
#define PYNN_BASE_OS_THREADS_H

#include <stdatomic.h>
#include <stdbool.h>

#ifndef _WIN32
#include <pthread.h>
#endif

/* The default stack is as small as 128 KiB on some systems. Only what is touched takes memory. */
enum { PYNN_THREAD_STACK = 2 << 20 };

/* A thread that runs until the process ends. */
typedef struct {
    void (*body)(void *argument);
    void *argument;
    atomic_bool asleep;
#ifdef _WIN32
    void *mutex; /* an SRWLOCK and a CONDITION_VARIABLE, without including windows.h everywhere */
    void *wake;
#else
    pthread_mutex_t mutex;
    pthread_cond_t wake;
#endif
} pynn_thread;

/* `thread` must never move. It receives no signals, which are for the program's own threads. */
bool pynn_thread_start(pynn_thread *thread, void (*body)(void *argument), void *argument);

/* A thread calls this on itself. It sets `asleep`, and returns when another has woken it. */
void pynn_thread_sleep(pynn_thread *self);
void pynn_thread_wake(pynn_thread *thread);

/* Offers the core to other threads. */
void pynn_thread_yield(void);

/* The number of the CPU that this thread is on, or -1 where the system does not tell. */
int pynn_thread_cpu(void);

/* Moves this thread off a CPU, if it is on that one and may use another. It may come back later. */
void pynn_thread_leave_cpu(int cpu);

/* Has `function` called in every forked child, where the system has fork(). */
void pynn_on_fork(void (*function)(void));

#endif
