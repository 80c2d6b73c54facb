/* Buffers that end at a page which nothing may touch. */
#include "support/check.h"

#ifdef _WIN32

#include <windows.h>

static size_t page_size(void)
{
    return 4096;
}

static char *reserve(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS);
}

static bool allow(char *pages, size_t size)
{
    return VirtualAlloc(pages, size, MEM_COMMIT, PAGE_READWRITE) != NULL;
}

static void release(char *pages, size_t size)
{
    (void)size;
    VirtualFree(pages, 0, MEM_RELEASE);
}

#else

#include <sys/mman.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static char *reserve(size_t size)
{
    char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

static bool allow(char *pages, size_t size)
{
    return mprotect(pages, size, PROT_READ | PROT_WRITE) == 0;
}

static void release(char *pages, size_t size)
{
    munmap(pages, size);
}

#endif

static size_t whole_pages(size_t size)
{
    return (size + page_size() - 1) / page_size() * page_size();
}

void *guarded_alloc(size_t size)
{
    size_t usable = whole_pages(size);
    char *start = reserve(usable + 2 * page_size());
    CHECK(start != NULL, "cannot map %zu bytes", size);
    start += page_size();
    CHECK(usable == 0 || allow(start, usable), "no access");
    return start + usable - size;
}

void guarded_free(void *buffer, size_t size)
{
    size_t usable = whole_pages(size);
    release((char *)buffer + size - usable - page_size(), usable + 2 * page_size());
}
