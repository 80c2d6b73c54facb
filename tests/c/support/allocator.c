#include "support/allocator.h"

#include "base/memory.h"
#include "base/os/pages.h"

#include <string.h>

static atomic_long made;
static atomic_long alive;
static atomic_long failing = -1; /* the number of the allocation to fail */

static void *allocate(size_t size)
{
    void *memory = made++ != failing ? pynn_heap_allocate(size) : NULL;
    if (memory == NULL) {
        return NULL;
    }
    alive++;
    return memset(memory, 0xA5, size);
}

static void release(void *memory)
{
    alive--;
    pynn_heap_free(memory);
}

void count_allocations(void)
{
    pynn_set_allocator(&(pynn_allocator){allocate, release});
}

long allocations_made(void)
{
    return made;
}

long allocations_alive(void)
{
    return alive;
}

void fail_allocation(long successes)
{
    failing = made + successes;
}

bool stop_failing(void)
{
    return atomic_exchange(&failing, -1) < made;
}
