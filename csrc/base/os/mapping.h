/* Bytes that lie on disk and take memory only while they are read.
 *
 * To spill bytes is to write them to a file without a name, which no other program can change and
 * which ends with its mapping. Where no disk has room, spilling returns NULL and the caller keeps
 * the bytes in memory. Every mapping ends with pynn_pages_free. */
#ifndef PYNN_BASE_OS_MAPPING_H
#define PYNN_BASE_OS_MAPPING_H

#include <stdbool.h>
#include <stddef.h>

/* Spills the first `size` bytes of an open file. */
void *pynn_spill_file(int descriptor, size_t size);

/* Spills bytes from memory. With `in_place` they are a result of pynn_pages_allocate, which the
 * mapping replaces at the same address; other threads may go on reading them meanwhile. */
void *pynn_spill_bytes(const void *bytes, size_t size, bool in_place);

/* Maps the file itself, or returns NULL. Reading past where it is later truncated is a crash. */
void *pynn_map_file(int descriptor, size_t size);

/* Reads the first `size` bytes of a file. After a failure errno says why: 0 if it is too short. */
bool pynn_read_file(int descriptor, void *bytes, size_t size);

#endif
