#include "base/os/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint32_t generation = 1;

void pynn_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void pynn_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

uint32_t pynn_process_generation(void)
{
    return generation;
}

static void enter_child(void)
{
    generation++;
    pynn_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(pynn_lock, pynn_unlock, enter_child);
}
