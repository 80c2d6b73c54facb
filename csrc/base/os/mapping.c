#include "base/os/mapping.h"

#include "base/integers.h"
#include "base/os/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/vfs.h>
#endif

enum { LARGEST_TRANSFER = 1 << 30, BOUNCE_BYTES = 1 << 20 };

static size_t at_most(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

/* A file in a folder that is itself in memory would save nothing. Nor should it fill a disk. */
static bool has_room_on_disk(const char *folder, size_t size)
{
#ifdef __linux__
    const uint32_t tmpfs = 0x01021994;
    const uint32_t ramfs = 0x858458f6;
    struct statfs system;
    if (statfs(folder, &system) != 0 || (uint32_t)system.f_type == tmpfs ||
        (uint32_t)system.f_type == ramfs) {
        return false;
    }
#endif
    struct statvfs space;
    return statvfs(folder, &space) == 0 && (uint64_t)space.f_bavail * space.f_frsize / 2 >= size;
}

static int create_in(const char *folder, size_t size)
{
    if (folder == NULL || !has_room_on_disk(folder, size)) {
        return -1;
    }
    int file = -1;
#ifdef O_TMPFILE
    file = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
#endif
    char path[PATH_MAX];
    if (file < 0 && snprintf(path, sizeof path, "%s/.pynn-XXXXXX", folder) < (int)sizeof path) {
        file = mkostemp(path, O_CLOEXEC);
        if (file >= 0) {
            unlink(path);
        }
    }
    return file;
}

/* An empty file without a name that may grow to `size`, or -1. */
static int create_spill_file(size_t size)
{
    struct rlimit limit; /* to write past it is a fatal signal */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) {
        return -1;
    }
    const char *chosen = getenv("PYNN_SPILL_DIR");
    if (chosen != NULL) {
        return create_in(chosen, size);
    }
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    int file = -1;
    for (size_t i = 0; file < 0 && i < PYNN_COUNT_OF(folders); i++) {
        file = create_in(folders[i], size);
    }
    return file;
}

static bool read_at(int file, char *bytes, size_t size, size_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t count = pread(file, bytes + done, at_most(size - done, LARGEST_TRANSFER),
                              (off_t)(offset + done));
        if (count <= 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool append(int file, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t count = write(file, bytes + done, at_most(size - done, LARGEST_TRANSFER));
        if (count <= 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

/* Within one file system the kernel copies, or just shares the blocks. Returns how far it got. */
static size_t copy_in_kernel(int from, int to, size_t size)
{
    off_t offset = 0;
#ifdef __linux__
    while ((size_t)offset < size &&
           copy_file_range(from, &offset, to, NULL, size - (size_t)offset, 0) > 0) {
    }
#else
    (void)from;
    (void)to;
    (void)size;
#endif
    return (size_t)offset;
}

static bool copy_file(int from, int to, size_t size)
{
    char *bounce = pynn_pages_allocate(BOUNCE_BYTES);
    if (bounce == NULL) {
        return false;
    }
    bool copied = true;
    for (size_t done = copy_in_kernel(from, to, size); copied && done < size;
         done += BOUNCE_BYTES) {
        size_t count = at_most(size - done, BOUNCE_BYTES);
        copied = read_at(from, bounce, count, done) && append(to, bounce, count);
    }
    pynn_pages_free(bounce, BOUNCE_BYTES);
    return copied;
}

static void *map_at(const void *address, int file, size_t size)
{
    void *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE | (address != NULL ? MAP_FIXED : 0), file, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

void *pynn_spill_file(int descriptor, size_t size)
{
    int file = create_spill_file(size);
    if (file < 0) {
        return NULL;
    }
    void *pages = copy_file(descriptor, file, size) ? map_at(NULL, file, size) : NULL;
    close(file);
    return pages;
}

void *pynn_spill_bytes(const void *bytes, size_t size, bool in_place)
{
    int file = create_spill_file(size);
    if (file < 0) {
        return NULL;
    }
    void *pages = append(file, bytes, size) ? map_at(NULL, file, size) : NULL;
    /* A fixed mapping that fails may take the old pages with it, so one was tried elsewhere. */
    if (pages != NULL && in_place) {
        pynn_pages_free(pages, size);
        pages = map_at(bytes, file, size);
    }
    close(file);
    return pages;
}

void *pynn_map_file(int descriptor, size_t size)
{
    return map_at(NULL, descriptor, size);
}

bool pynn_read_file(int descriptor, void *bytes, size_t size)
{
    return read_at(descriptor, bytes, size, 0);
}
