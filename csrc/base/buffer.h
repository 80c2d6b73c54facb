/* Buffers whose bytes may lie on disk.
 *
 * A buffer's bytes keep their address and value for as long as it lives. But a large one is
 * spilled (base/os/mapping.h), so that weights which have been packed take no memory, and are still
 * there for whatever reads them later: saving, another compilation, a reference kernel. */
#ifndef PYNN_BASE_BUFFER_H
#define PYNN_BASE_BUFFER_H

#include "base/memory.h"

/* A model with fewer bytes of constants is not worth a file. */
enum { PYNN_SMALLEST_SPILLED_MODEL = 1 << 20 };

/* The first `size` bytes of an open file, whatever happens to that afterwards. If the system
 * refuses to read it, the status is PYNN_ERROR_INPUT and errno says why. */
pynn_status pynn_buffer_read_file(int descriptor, size_t size, pynn_buffer **buffer,
                                  pynn_error *error);

/* The same without reading or copying, only to describe a model: the file must stay as it is, and
 * large parts that pynn_buffer_copy_part takes from it are zeros. */
pynn_status pynn_buffer_preview_file(int descriptor, size_t size, pynn_buffer **buffer,
                                     pynn_error *error);

/* A copy of a whole file's bytes. */
pynn_status pynn_buffer_copy_file(const void *bytes, size_t size, pynn_buffer **buffer,
                                  pynn_error *error);

/* A copy that is on disk if the bytes are large, and lie on disk in `source`. That may be NULL. */
pynn_status pynn_buffer_copy_part(const void *bytes, size_t size, pynn_buffer *source,
                                  pynn_buffer **buffer, pynn_error *error);

/* The memory that a buffer takes: its size, or 0 once it is on disk. */
size_t pynn_buffer_held(const pynn_buffer *buffer);

/* Spills a filled buffer if it can, and returns the bytes of memory that this call has freed. */
size_t pynn_buffer_spill(pynn_buffer *buffer);

/* Says that these bytes of a buffer will not be read soon. Does nothing unless it is on disk. */
void pynn_buffer_page_out(pynn_buffer *buffer, const void *bytes, size_t size);

#endif
