/* Large pages need a privilege on Windows, so there are none. */
#include "base/os/pages.h"

#include "base/memory.h"

#include <malloc.h>
#include <windows.h>

void *pynn_heap_allocate(size_t size)
{
    return _aligned_malloc(size, PYNN_ALIGNMENT);
}

void pynn_heap_free(void *memory)
{
    _aligned_free(memory);
}

void *pynn_pages_allocate(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void pynn_pages_free(void *pages, size_t size)
{
    (void)size;
    MEMORY_BASIC_INFORMATION region;
    if (VirtualQuery(pages, &region, sizeof region) != 0 && region.Type == MEM_MAPPED) {
        UnmapViewOfFile(pages);
    } else {
        VirtualFree(pages, 0, MEM_RELEASE);
    }
}

/* Unlocking pages that are not locked takes them out of the working set. */
void pynn_pages_drop(void *pages, size_t size)
{
    VirtualUnlock(pages, size);
}
