#include "base/os/threads.h"

#include <process.h>
#include <windows.h>

_Static_assert(sizeof(SRWLOCK) == sizeof(void *) && sizeof(CONDITION_VARIABLE) == sizeof(void *),
               "pynn_thread has a pointer's room for each");

static unsigned __stdcall enter(void *argument)
{
    const pynn_thread *thread = argument;
    thread->body(thread->argument);
    return 0;
}

bool pynn_thread_start(pynn_thread *thread, void (*body)(void *argument), void *argument)
{
    thread->body = body;
    thread->argument = argument;
    atomic_store(&thread->asleep, false);
    InitializeSRWLock((SRWLOCK *)&thread->mutex);
    InitializeConditionVariable((CONDITION_VARIABLE *)&thread->wake);
    uintptr_t handle = _beginthreadex(NULL, PYNN_THREAD_STACK, enter, thread,
                                      STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (handle != 0) {
        CloseHandle((HANDLE)handle); /* NOLINT(performance-no-int-to-ptr) */
    }
    return handle != 0;
}

void pynn_thread_sleep(pynn_thread *self)
{
    SRWLOCK *mutex = (SRWLOCK *)&self->mutex;
    AcquireSRWLockExclusive(mutex);
    atomic_store(&self->asleep, true);
    while (atomic_load(&self->asleep)) {
        SleepConditionVariableSRW((CONDITION_VARIABLE *)&self->wake, mutex, INFINITE, 0);
    }
    ReleaseSRWLockExclusive(mutex);
}

void pynn_thread_wake(pynn_thread *thread)
{
    AcquireSRWLockExclusive((SRWLOCK *)&thread->mutex);
    atomic_store(&thread->asleep, false);
    ReleaseSRWLockExclusive((SRWLOCK *)&thread->mutex);
    WakeConditionVariable((CONDITION_VARIABLE *)&thread->wake);
}

void pynn_thread_yield(void)
{
    SwitchToThread();
}

int pynn_thread_cpu(void)
{
    return -1;
}

void pynn_thread_leave_cpu(int cpu)
{
    (void)cpu;
}

void pynn_on_fork(void (*function)(void))
{
    (void)function;
}
