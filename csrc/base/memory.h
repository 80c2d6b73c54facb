/* Allocation. A function that fails returns NULL with `error` filled: see PYNN_TRY_POINTER. */
#ifndef PYNN_BASE_MEMORY_H
#define PYNN_BASE_MEMORY_H

#include "base/error.h"

#include <stdatomic.h>

enum { PYNN_ALIGNMENT = 64, PYNN_HUGE_PAGE = 2 << 20 };

/* `count` items of `size` bytes, aligned to PYNN_ALIGNMENT, to be freed by pynn_free. */
void *pynn_alloc(size_t count, size_t size, pynn_error *error);
void *pynn_alloc_zeroed(size_t count, size_t size, pynn_error *error);

/* The memory that one model may use. NULL stands for a budget without a limit. */
typedef struct {
    size_t limit;
    atomic_size_t used;
} pynn_budget;

pynn_status pynn_budget_charge(pynn_budget *budget, size_t bytes, pynn_error *error);
void pynn_budget_refund(pynn_budget *budget, size_t bytes);

/* pynn_alloc and pynn_free with the charge and the refund. */
void *pynn_budget_alloc(pynn_budget *budget, size_t bytes, pynn_error *error);
void pynn_budget_free(pynn_budget *budget, void *memory, size_t bytes);

/* Many allocations that end together. A zeroed region is empty and ready. */
typedef struct {
    pynn_budget *budget;
    struct pynn_chunk *chunks;
    size_t bytes; /* that it holds, used or not */
} pynn_region;

/* Zeroed memory, aligned for any scalar, and to PYNN_ALIGNMENT if it is at least that large. */
void *pynn_region_alloc(pynn_region *region, size_t count, size_t size, pynn_error *error);

/* The same without the zeroing, for memory that is about to be filled. */
void *pynn_region_reserve(pynn_region *region, size_t count, size_t size, pynn_error *error);
void *pynn_region_copy(pynn_region *region, const void *items, size_t count, size_t size,
                       pynn_error *error);

/* A terminated copy of `length` bytes of text. */
char *pynn_region_text(pynn_region *region, const char *text, size_t length, pynn_error *error);
/* A copy of a terminated string, or an empty one for NULL. */
char *pynn_region_string(pynn_region *region, const char *string, pynn_error *error);

/* Room for one more item in a list of `count` that only this function has ever allocated. The
 * result is `items`, or a larger copy. */
void *pynn_region_grow(pynn_region *region, void *items, size_t count, size_t size,
                       pynn_error *error);

/* Ends every allocation but keeps the memory, so that repeating them allocates nothing. */
void pynn_region_rewind(pynn_region *region);
void pynn_region_release(pynn_region *region);

/* Under AddressSanitizer, forbid and allow access to part of an allocation. */
void pynn_poison(const void *memory, size_t size);
void pynn_unpoison(const void *memory, size_t size);

#if defined(__SANITIZE_ADDRESS__)
#define PYNN_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define PYNN_ADDRESS_SANITIZER 1
#endif
#endif

/* Bytes left poisoned after each piece of a region or arena. */
#ifdef PYNN_ADDRESS_SANITIZER
enum { PYNN_RED_ZONE = PYNN_ALIGNMENT };
#else
enum { PYNN_RED_ZONE = 0 };
#endif

#endif
