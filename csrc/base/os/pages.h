/* Memory in whole pages, straight from the operating system. */
#ifndef PYNN_BASE_OS_PAGES_H
#define PYNN_BASE_OS_PAGES_H

#include <stddef.h>

/* Zeros that take no memory until they are touched, in huge pages where whole ones fit; or NULL. */
void *pynn_pages_allocate(size_t size);

/* Gives back all that pynn_pages_allocate returned, or a mapping of a file. */
void pynn_pages_free(void *pages, size_t size);

/* Asks for huge pages, which take far fewer faults. `memory` is aligned to one. */
void pynn_pages_prefer_huge(void *memory, size_t size);

/* Takes part of a mapped file out of the process's memory, until it is next read. `pages` is
 * aligned to a page. */
void pynn_pages_drop(void *pages, size_t size);

#endif
