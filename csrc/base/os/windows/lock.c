#include "base/os/lock.h"

#include <windows.h>

static SRWLOCK mutex = SRWLOCK_INIT;

void pynn_lock(void)
{
    AcquireSRWLockExclusive(&mutex);
}

void pynn_unlock(void)
{
    ReleaseSRWLockExclusive(&mutex);
}

uint32_t pynn_process_generation(void)
{
    return 1;
}
