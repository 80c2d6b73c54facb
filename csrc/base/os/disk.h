/* The system's calls on files, from which files.c and mapping.c are built. On Windows, paths are
 * in UTF-8. */
#ifndef PYNN_BASE_OS_DISK_H
#define PYNN_BASE_OS_DISK_H

#include "base/os/files.h"

enum { PYNN_LONGEST_PATH = 4096 };

#ifdef _WIN32
#define PYNN_SEPARATORS "/\\:"
#else
#define PYNN_SEPARATORS "/"
#endif

/* Opens a regular file to read it. A failure sets errno, unless it is only the file's kind. */
bool pynn_disk_open(const char *path, pynn_open_file *file);

/* The absolute path without links, with '/' between its parts. A failure sets errno. */
bool pynn_disk_real_path(const char *path, char resolved[PYNN_LONGEST_PATH]);

/* An empty file without a name, on a disk where `size` bytes take at most half the room; or -1. */
int pynn_disk_create_spill(size_t size);

/* Each returns the number of bytes that it moved, which may be fewer, or -1 and sets errno. */
int64_t pynn_disk_read(int file, void *bytes, size_t size, size_t offset);
int64_t pynn_disk_append(int file, const void *bytes, size_t size);

/* Appends the start of one file to another where the kernel can, perhaps by just sharing the
 * blocks. Returns how far it got. */
size_t pynn_disk_copy(int from, int to, size_t size);

/* Windows cannot replace pages in one step, and other threads may be reading them. */
#ifdef _WIN32
enum { PYNN_MAPS_IN_PLACE = 0 };
#else
enum { PYNN_MAPS_IN_PLACE = 1 };
#endif

/* A private mapping that outlives the descriptor, or NULL. With an `address` it replaces the pages
 * there. */
void *pynn_disk_map(int file, size_t size, const void *address);

void pynn_disk_close(int file);

#endif
