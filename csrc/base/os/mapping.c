#include "base/os/mapping.h"

#include "base/os/disk.h"
#include "base/os/pages.h"

#include <errno.h>

enum { LARGEST_TRANSFER = 1 << 30, BOUNCE_BYTES = 1 << 20 };

static size_t at_most(size_t size, size_t limit)
{
    return size < limit ? size : limit;
}

static bool read_at(int file, char *bytes, size_t size, size_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        int64_t count = pynn_disk_read(file, bytes + done, at_most(size - done, LARGEST_TRANSFER),
                                       offset + done);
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
        int64_t count =
            pynn_disk_append(file, bytes + done, at_most(size - done, LARGEST_TRANSFER));
        if (count <= 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool copy_file(int from, int to, size_t size)
{
    char *bounce = pynn_pages_allocate(BOUNCE_BYTES);
    if (bounce == NULL) {
        return false;
    }
    bool copied = true;
    for (size_t done = pynn_disk_copy(from, to, size); copied && done < size;
         done += BOUNCE_BYTES) {
        size_t count = at_most(size - done, BOUNCE_BYTES);
        copied = read_at(from, bounce, count, done) && append(to, bounce, count);
    }
    pynn_pages_free(bounce, BOUNCE_BYTES);
    return copied;
}

void *pynn_spill_file(int descriptor, size_t size)
{
    int file = pynn_disk_create_spill(size);
    if (file < 0) {
        return NULL;
    }
    void *pages = copy_file(descriptor, file, size) ? pynn_disk_map(file, size, NULL) : NULL;
    pynn_disk_close(file);
    return pages;
}

void *pynn_spill_bytes(const void *bytes, size_t size, bool in_place)
{
    int file = in_place && !PYNN_MAPS_IN_PLACE ? -1 : pynn_disk_create_spill(size);
    if (file < 0) {
        return NULL;
    }
    void *pages = append(file, bytes, size) ? pynn_disk_map(file, size, NULL) : NULL;
    /* A fixed mapping that fails may take the old pages with it, so one was tried elsewhere. */
    if (pages != NULL && in_place) {
        pynn_pages_free(pages, size);
        pages = pynn_disk_map(file, size, bytes);
    }
    pynn_disk_close(file);
    return pages;
}

void *pynn_map_file(int descriptor, size_t size)
{
    return pynn_disk_map(descriptor, size, NULL);
}

bool pynn_read_file(int descriptor, void *bytes, size_t size)
{
    return read_at(descriptor, bytes, size, 0);
}
