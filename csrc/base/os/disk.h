/* The system's calls on open files, from which mapping.c is built. */
#ifndef PYNN_BASE_OS_DISK_H
#define PYNN_BASE_OS_DISK_H

#include <stddef.h>
#include <stdint.h>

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
