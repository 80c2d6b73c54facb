/* Large blocks that last: weights, arenas and state. The C library may keep what is freed, so
 * unless the user has set an allocator these come from the operating system and go back to it. */
#ifndef PYNN_BASE_LASTING_H
#define PYNN_BASE_LASTING_H

#include "base/memory.h"

enum { PYNN_SMALLEST_PAGED = 64 << 10 };

/* Whether a block of this size gets pages of its own. */
bool pynn_takes_pages(size_t bytes);

/* As pynn_budget_alloc and pynn_budget_free. */
void *pynn_lasting_alloc(pynn_budget *budget, size_t bytes, pynn_error *error);
void pynn_lasting_free(pynn_budget *budget, void *memory, size_t bytes);

#endif
