/* Memory from the C library's heap, or in whole pages straight from the operating system. */
#ifndef PYNN_BASE_OS_PAGES_H
#define PYNN_BASE_OS_PAGES_H

#include <stddef.h>

/* What the allocation hook calls by default. The memory is aligned to PYNN_ALIGNMENT. */
void *pynn_heap_allocate(size_t size);
void pynn_heap_free(void *memory);

/* Zeros that take no memory until they are touched, in huge pages where whole ones fit; or NULL. */
void *pynn_pages_allocate(size_t size);

/* Gives back all that pynn_pages_allocate returned, or a mapping of a file. */
void pynn_pages_free(void *pages, size_t size);

/* Takes part of a mapped file out of the process's memory, until it is next read. `pages` is
 * aligned to a page. */
void pynn_pages_drop(void *pages, size_t size);

#endif
