#include "base/os/disk.h"

#include "base/integers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/vfs.h>
#endif

_Static_assert(PATH_MAX <= PYNN_LONGEST_PATH, "realpath() may write PATH_MAX bytes");

/* The kind is checked before opening too, which for a device may have effects of its own. */
bool pynn_disk_open(const char *path, pynn_open_file *file)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        return false;
    }
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor);
        return false;
    }
    *file = (pynn_open_file){descriptor,
                             (size_t)pynn_min(status.st_size, PTRDIFF_MAX),
                             {(uint64_t)status.st_dev, (uint64_t)status.st_ino}};
    return true;
}

bool pynn_disk_real_path(const char *path, char resolved[PYNN_LONGEST_PATH])
{
    return realpath(path, resolved) != NULL;
}

/* A file in memory would save nothing. A mapping of one that a server keeps is a crash once that
 * server has gone. */
static bool is_on_local_disk(const char *folder)
{
#ifdef __linux__
    static const uint32_t others[] = {
        0x01021994, /* tmpfs */
        0x858458f6, /* ramfs */
        0x00006969, /* NFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB 2 */
        0x01021997, /* 9P */
        0x00c36400, /* Ceph */
        0x65735546, /* FUSE */
    };
    struct statfs system;
    bool local = statfs(folder, &system) == 0;
    for (size_t i = 0; local && i < PYNN_COUNT_OF(others); i++) {
        local = (uint32_t)system.f_type != others[i];
    }
    return local;
#else
    (void)folder;
    return true;
#endif
}

/* With as much again to spare, so that it never fills a disk. */
static bool has_room(const char *folder, size_t size)
{
    struct statvfs space;
    return statvfs(folder, &space) == 0 && (uint64_t)space.f_bavail * space.f_frsize / 2 >= size;
}

static int create_in(const char *folder, size_t size)
{
    if (folder == NULL || !is_on_local_disk(folder) || !has_room(folder, size)) {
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

int pynn_disk_create_spill(size_t size)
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

int64_t pynn_disk_read(int file, void *bytes, size_t size, size_t offset)
{
    return pread(file, bytes, size, (off_t)offset);
}

int64_t pynn_disk_append(int file, const void *bytes, size_t size)
{
    return write(file, bytes, size);
}

size_t pynn_disk_copy(int from, int to, size_t size)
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

void *pynn_disk_map(int file, size_t size, const void *address)
{
    void *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE | (address != NULL ? MAP_FIXED : 0), file, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

void pynn_disk_close(int file)
{
    close(file);
}
