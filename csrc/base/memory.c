/* The allocation hook, and the budgets that limit its use. */
#include "base/memory.h"

#include "base/integers.h"
#include "base/lasting.h"
#include "base/os/pages.h"

#include <string.h>

#ifdef PYNN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#endif

static pynn_allocator hook = {pynn_heap_allocate, pynn_heap_free};

void pynn_set_allocator(const pynn_allocator *allocator)
{
    hook = allocator != NULL ? *allocator : (pynn_allocator){pynn_heap_allocate, pynn_heap_free};
}

void *pynn_alloc(size_t count, size_t size, pynn_error *error)
{
    size_t bytes = pynn_size_multiply(count, size);
    void *memory = bytes <= PTRDIFF_MAX ? hook.allocate(bytes > 0 ? bytes : 1) : NULL;
    if (memory == NULL) {
        pynn_fail(error, PYNN_ERROR_MEMORY, "cannot allocate %zu bytes", bytes);
    }
    return memory;
}

void *pynn_alloc_zeroed(size_t count, size_t size, pynn_error *error)
{
    void *memory = pynn_alloc(count, size, error);
    return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

void pynn_free(void *memory)
{
    if (memory != NULL) {
        hook.release(memory);
    }
}

void pynn_poison(const void *memory, size_t size)
{
    ASAN_POISON_MEMORY_REGION(memory, size);
}

void pynn_unpoison(const void *memory, size_t size)
{
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
}

pynn_status pynn_budget_charge(pynn_budget *budget, size_t bytes, pynn_error *error)
{
    if (budget == NULL) {
        return PYNN_OK;
    }
    size_t used = atomic_load(&budget->used);
    do {
        if (bytes > budget->limit - used) {
            return pynn_fail(error, PYNN_ERROR_LIMIT,
                             "the model needs %zu more bytes beside the %zu in use, but "
                             "memory_limit is %zu",
                             bytes, used, budget->limit);
        }
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    return PYNN_OK;
}

void pynn_budget_refund(pynn_budget *budget, size_t bytes)
{
    if (budget != NULL) {
        atomic_fetch_sub(&budget->used, bytes);
    }
}

void *pynn_budget_alloc(pynn_budget *budget, size_t bytes, pynn_error *error)
{
    if (pynn_budget_charge(budget, bytes, error) != PYNN_OK) {
        return NULL;
    }
    void *memory = pynn_alloc(bytes, 1, error);
    if (memory == NULL) {
        pynn_budget_refund(budget, bytes);
    }
    return memory;
}

void pynn_budget_free(pynn_budget *budget, void *memory, size_t bytes)
{
    if (memory != NULL) {
        pynn_budget_refund(budget, bytes);
        pynn_free(memory);
    }
}

/* AddressSanitizer guards only what comes from the C library. */
bool pynn_takes_pages(size_t bytes)
{
    return PYNN_RED_ZONE == 0 && bytes >= PYNN_SMALLEST_PAGED &&
           hook.allocate == pynn_heap_allocate;
}

void *pynn_lasting_alloc(pynn_budget *budget, size_t bytes, pynn_error *error)
{
    if (!pynn_takes_pages(bytes)) {
        return pynn_budget_alloc(budget, bytes, error);
    }
    if (pynn_budget_charge(budget, bytes, error) != PYNN_OK) {
        return NULL;
    }
    void *memory = pynn_pages_allocate(bytes);
    if (memory == NULL) {
        pynn_budget_refund(budget, bytes);
        pynn_fail(error, PYNN_ERROR_MEMORY, "cannot allocate %zu bytes", bytes);
    }
    return memory;
}

void pynn_lasting_free(pynn_budget *budget, void *memory, size_t bytes)
{
    if (!pynn_takes_pages(bytes)) {
        pynn_budget_free(budget, memory, bytes);
    } else if (memory != NULL) {
        pynn_budget_refund(budget, bytes);
        pynn_pages_free(memory, bytes);
    }
}
