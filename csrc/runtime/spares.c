#include "runtime/spares.h"

#include "base/integers.h"
#include "base/lasting.h"
#include "base/os/lock.h"

enum {
    CALLS_WITHOUT = 4,       /* a block ends when so many calls in a row needed under half of it */
    ALWAYS_KEPT = 256 << 10, /* unless all blocks together are no larger than this */
    ANY_USE = 4096,          /* a block this small serves a taker however much smaller */
    BLOCKS_SEARCHED = 32,
};

typedef struct pynn_spare {
    struct pynn_spare *next;
    size_t capacity;
    size_t taken;       /* the bytes that its latest taker asked for */
    size_t last_needed; /* the number of calls that had begun by then */
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
} spare;

static void destroy_list(pynn_spares *spares, spare *list)
{
    while (list != NULL) {
        spare *block = list;
        list = block->next;
        atomic_fetch_sub(&spares->bytes, block->capacity);
        pynn_unpoison(block->data, block->capacity);
        pynn_lasting_free(spares->budget, block, sizeof *block + block->capacity);
    }
}

/* The largest block that may stand in for one of `bytes`. Near the limit nothing is wasted. */
static size_t largest_for(const pynn_budget *budget, size_t bytes)
{
    size_t allowed = (budget->limit - atomic_load(&budget->used)) / 16;
    size_t excess = pynn_size_add(pynn_size_multiply(bytes, 3), ANY_USE);
    return pynn_size_add(bytes, excess < allowed ? excess : allowed);
}

/* The smallest block that fits or, if none does, the largest that is too small. */
static spare *take_best(pynn_spares *spares, size_t bytes, size_t largest)
{
    pynn_lock();
    spare **best = NULL;
    spare **link = &spares->idle;
    for (int i = 0; *link != NULL && i < BLOCKS_SEARCHED; i++, link = &(*link)->next) {
        size_t capacity = (*link)->capacity;
        bool better = best == NULL || ((*best)->capacity < bytes
                                           ? capacity > (*best)->capacity
                                           : capacity >= bytes && capacity < (*best)->capacity);
        best = better && capacity <= largest ? link : best;
    }
    spare *block = best != NULL ? *best : NULL;
    if (block != NULL) {
        *best = block->next;
        block->next = NULL;
    }
    pynn_unlock();
    return block;
}

static spare *create(pynn_spares *spares, size_t capacity, pynn_error *error)
{
    spare *block =
        pynn_lasting_alloc(spares->budget, pynn_size_add(sizeof *block, capacity), error);
    if (block != NULL) {
        *block = (spare){.capacity = capacity};
        atomic_fetch_add(&spares->bytes, capacity);
    }
    return block;
}

void *pynn_spares_take(pynn_spares *spares, size_t bytes, pynn_error *error)
{
    size_t largest = largest_for(spares->budget, bytes);
    spare *block = take_best(spares, bytes, largest);
    if (block == NULL || block->capacity < bytes) {
        /* What has been outgrown by a little may well be again, as with each token of a decoder. */
        size_t ample = block != NULL ? block->capacity + block->capacity / 16 : 0;
        destroy_list(spares, block);
        block = create(spares, ample > bytes && ample <= largest ? ample : bytes, error);
    }
    if (block == NULL) {
        return NULL;
    }
    block->taken = bytes;
    pynn_poison(block->data, block->capacity);
    pynn_unpoison(block->data, bytes);
    return block->data;
}

static spare *block_of(void *memory)
{
    return (spare *)((unsigned char *)memory - offsetof(spare, data));
}

size_t pynn_spares_taken(void *memory)
{
    return block_of(memory)->taken;
}

size_t pynn_spares_idle_bytes(pynn_spares *spares)
{
    size_t bytes = 0;
    pynn_lock();
    for (const spare *block = spares->idle; block != NULL; block = block->next) {
        bytes += block->capacity;
    }
    pynn_unlock();
    return bytes;
}

void pynn_spares_give(pynn_spares *spares, void *memory)
{
    spare *block = block_of(memory);
    if (block->taken >= block->capacity / 2) {
        block->last_needed = atomic_load(&spares->calls);
    }
    pynn_poison(block->data, block->capacity);
    pynn_lock();
    block->next = spares->idle;
    spares->idle = block;
    pynn_unlock();
}

void pynn_spares_begin_call(pynn_spares *spares)
{
    if (atomic_load(&spares->bytes) > ALWAYS_KEPT) {
        atomic_fetch_add(&spares->calls, 1);
    }
}

void pynn_spares_end_call(pynn_spares *spares)
{
    if (atomic_load(&spares->bytes) <= ALWAYS_KEPT) {
        return;
    }
    spare *unneeded = NULL;
    pynn_lock();
    size_t calls = atomic_load(&spares->calls);
    for (spare **link = &spares->idle; *link != NULL;) {
        spare *block = *link;
        if (calls - block->last_needed >= CALLS_WITHOUT) {
            *link = block->next;
            block->next = unneeded;
            unneeded = block;
        } else {
            link = &block->next;
        }
    }
    pynn_unlock();
    destroy_list(spares, unneeded);
}

void pynn_spares_clear(pynn_spares *spares)
{
    pynn_lock();
    spare *idle = spares->idle;
    spares->idle = NULL;
    pynn_unlock();
    destroy_list(spares, idle);
}
