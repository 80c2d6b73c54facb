#include "operators/weight_cache/slabs.h"

#include "base/integers.h"
#include "base/lasting.h"
#include "base/os/lock.h"

enum { LARGEST_SHARER = 2 * PYNN_HUGE_PAGE, LARGEST_SLAB = 16 * PYNN_HUGE_PAGE };

struct pynn_slab {
    atomic_size_t references;
    size_t capacity;
    size_t used;
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
};

static size_t room_in(const pynn_slab *slab)
{
    return slab != NULL ? slab->capacity - slab->used : 0;
}

/* Room for the rest of what is expected, or for a little more once that has been taken. */
static size_t next_capacity(const pynn_slabs *slabs, size_t bytes)
{
    size_t rest =
        slabs->expected > slabs->taken ? slabs->expected - slabs->taken : slabs->taken / 16;
    rest = rest < LARGEST_SLAB ? rest : LARGEST_SLAB;
    return bytes > rest || bytes > LARGEST_SHARER || PYNN_RED_ZONE > 0 ? bytes : rest;
}

static void *take_from_open(pynn_slabs *slabs, size_t bytes, pynn_slab **slab)
{
    for (int i = 0; i < PYNN_OPEN_SLABS; i++) {
        if (slabs->open[i] != NULL && bytes <= room_in(slabs->open[i])) {
            *slab = slabs->open[i];
            atomic_fetch_add(&(*slab)->references, 1);
            (*slab)->used += bytes;
            return (*slab)->data + (*slab)->used - bytes;
        }
    }
    return NULL;
}

/* In place of the fullest, unless the new one is fuller still. */
static void open_slab(pynn_slabs *slabs, pynn_slab *slab)
{
    pynn_lock();
    for (int i = 0; i < PYNN_OPEN_SLABS; i++) {
        if (room_in(slab) > room_in(slabs->open[i])) {
            pynn_slab *fuller = slabs->open[i];
            slabs->open[i] = slab;
            slab = fuller;
        }
    }
    pynn_unlock();
    pynn_slab_release(slab);
}

void *pynn_slabs_take(pynn_slabs *slabs, size_t bytes, pynn_slab **slab, pynn_error *error)
{
    if (PYNN_RED_ZONE == 0 && bytes <= PTRDIFF_MAX) {
        bytes = pynn_round_up(bytes, PYNN_ALIGNMENT);
    }
    pynn_lock();
    void *memory = take_from_open(slabs, bytes, slab);
    size_t capacity = next_capacity(slabs, bytes);
    slabs->taken = pynn_size_add(slabs->taken, bytes);
    pynn_unlock();
    if (memory != NULL) {
        return memory;
    }
    *slab = pynn_lasting_alloc(NULL, pynn_size_add(sizeof **slab, capacity), error);
    if (*slab == NULL) {
        return NULL;
    }
    atomic_init(&(*slab)->references, 2);
    (*slab)->capacity = capacity;
    (*slab)->used = bytes;
    open_slab(slabs, *slab);
    return (*slab)->data;
}

void pynn_slab_release(pynn_slab *slab)
{
    if (slab != NULL && atomic_fetch_sub(&slab->references, 1) == 1) {
        pynn_lasting_free(NULL, slab, sizeof *slab + slab->capacity);
    }
}

void pynn_slabs_close(pynn_slabs *slabs)
{
    for (int i = 0; i < PYNN_OPEN_SLABS; i++) {
        pynn_slab_release(slabs->open[i]);
        slabs->open[i] = NULL;
    }
}
