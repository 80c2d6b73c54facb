#include "base/os/pages.h"

#include "base/integers.h"
#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* `memory` is aligned to a huge page. */
static void prefer_huge_pages(void *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
    madvise(memory, size / PYNN_HUGE_PAGE * PYNN_HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)size;
#endif
}

/* Page faults are most of the time that loading takes, and huge pages have far fewer. A last
 * one is worth having if it will be half full. */
void *pynn_heap_allocate(size_t size)
{
    void *memory = NULL;
    bool huge = size >= PYNN_HUGE_PAGE;
    if (huge && size % PYNN_HUGE_PAGE >= PYNN_HUGE_PAGE / 2 && size < SIZE_MAX / 2) {
        size = pynn_round_up(size, PYNN_HUGE_PAGE);
    }
    if (posix_memalign(&memory, huge ? PYNN_HUGE_PAGE : PYNN_ALIGNMENT, size) != 0) {
        return NULL;
    }
    if (huge) {
        prefer_huge_pages(memory, size);
    }
    return memory;
}

void pynn_heap_free(void *memory)
{
    free(memory);
}

void *pynn_pages_allocate(size_t size)
{
    if (size > PTRDIFF_MAX) {
        return NULL;
    }
    size = pynn_round_up(size, (size_t)sysconf(_SC_PAGESIZE));
    size_t slack = size >= PYNN_HUGE_PAGE ? PYNN_HUGE_PAGE : 0;
    char *start =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    if (slack == 0) {
        return start;
    }
    size_t before = -(uintptr_t)start % PYNN_HUGE_PAGE;
    if (before > 0) {
        munmap(start, before);
    }
    munmap(start + before + size, slack - before);
    prefer_huge_pages(start + before, size);
    return start + before;
}

void pynn_pages_free(void *pages, size_t size)
{
    munmap(pages, size);
}

void pynn_pages_drop(void *pages, size_t size)
{
    madvise(pages, size, MADV_DONTNEED);
}
