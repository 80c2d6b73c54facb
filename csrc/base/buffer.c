/* Reference-counted bytes, in memory or on disk. */
#include "base/buffer.h"

#include "base/integers.h"
#include "base/lasting.h"
#include "base/os/mapping.h"
#include "base/os/pages.h"

#include <errno.h>
#include <string.h>

typedef enum {
    IN_MEMORY,
    STAYS_IN_MEMORY, /* spilling it is under way, or has failed */
    SPILLED,
    PREVIEWED,
} buffer_place;

struct pynn_buffer {
    atomic_size_t references;
    size_t size;
    _Atomic buffer_place place;
    unsigned char *data;
    _Alignas(PYNN_ALIGNMENT) unsigned char own[]; /* the data, unless it has pages of its own */
};

static bool is_on_disk(const pynn_buffer *buffer)
{
    return atomic_load(&buffer->place) >= SPILLED;
}

/* Takes over `pages`, or has the bytes in itself if that is NULL. */
static pynn_status wrap(void *pages, size_t size, buffer_place place, pynn_buffer **buffer,
                        pynn_error *error)
{
    *buffer = pynn_alloc(1, pynn_size_add(sizeof **buffer, pages != NULL ? 0 : size), error);
    if (*buffer == NULL) {
        if (pages != NULL) {
            pynn_pages_free(pages, size);
        }
        return pynn_failure(error);
    }
    atomic_init(&(*buffer)->references, 1);
    atomic_init(&(*buffer)->place, pages != NULL ? place : STAYS_IN_MEMORY);
    (*buffer)->size = size;
    (*buffer)->data = pages != NULL ? pages : (*buffer)->own;
    return PYNN_OK;
}

pynn_status pynn_buffer_create(size_t size, pynn_buffer **buffer, pynn_error *error)
{
    void *pages = pynn_takes_pages(size) ? pynn_pages_allocate(size) : NULL;
    return wrap(pages, size, IN_MEMORY, buffer, error);
}

pynn_status pynn_buffer_read_file(int descriptor, size_t size, pynn_buffer **buffer,
                                  pynn_error *error)
{
    void *pages = size >= PYNN_SMALLEST_SPILLED_MODEL ? pynn_spill_file(descriptor, size) : NULL;
    if (pages != NULL) {
        return wrap(pages, size, SPILLED, buffer, error);
    }
    PYNN_TRY(pynn_buffer_create(size, buffer, error));
    if (pynn_read_file(descriptor, (*buffer)->data, size)) {
        return PYNN_OK;
    }
    int cause = errno;
    pynn_buffer_release(*buffer);
    *buffer = NULL;
    pynn_status status = cause == 0 ? pynn_fail(error, PYNN_ERROR_FORMAT,
                                                "the file became shorter while it was being read")
                                    : pynn_fail(error, PYNN_ERROR_INPUT,
                                                "the file cannot be read (system error %d)", cause);
    errno = cause;
    return status;
}

pynn_status pynn_buffer_preview_file(int descriptor, size_t size, pynn_buffer **buffer,
                                     pynn_error *error)
{
    void *pages = size >= PYNN_SMALLEST_SPILLED_MODEL ? pynn_map_file(descriptor, size) : NULL;
    return pages != NULL ? wrap(pages, size, PREVIEWED, buffer, error)
                         : pynn_buffer_read_file(descriptor, size, buffer, error);
}

static pynn_status copy_to_memory(const void *bytes, size_t size, pynn_buffer **buffer,
                                  pynn_error *error)
{
    PYNN_TRY(pynn_buffer_create(size, buffer, error));
    if (size > 0) {
        memcpy((*buffer)->data, bytes, size);
    }
    return PYNN_OK;
}

pynn_status pynn_buffer_copy_file(const void *bytes, size_t size, pynn_buffer **buffer,
                                  pynn_error *error)
{
    void *pages = size >= PYNN_SMALLEST_SPILLED_MODEL ? pynn_spill_bytes(bytes, size, false) : NULL;
    return pages != NULL ? wrap(pages, size, SPILLED, buffer, error)
                         : copy_to_memory(bytes, size, buffer, error);
}

pynn_status pynn_buffer_copy_part(const void *bytes, size_t size, pynn_buffer *source,
                                  pynn_buffer **buffer, pynn_error *error)
{
    if (source == NULL || !is_on_disk(source) || size < PYNN_SMALLEST_PAGED ||
        (uintptr_t)bytes - (uintptr_t)source->data >= source->size) {
        return copy_to_memory(bytes, size, buffer, error);
    }
    buffer_place place = atomic_load(&source->place);
    void *pages =
        place == PREVIEWED ? pynn_pages_allocate(size) : pynn_spill_bytes(bytes, size, false);
    pynn_status status = pages != NULL ? wrap(pages, size, place, buffer, error)
                                       : copy_to_memory(bytes, size, buffer, error);
    pynn_buffer_page_out(source, bytes, size);
    return status;
}

size_t pynn_buffer_held(const pynn_buffer *buffer)
{
    return is_on_disk(buffer) ? 0 : buffer->size;
}

size_t pynn_buffer_spill(pynn_buffer *buffer)
{
    buffer_place expected = IN_MEMORY;
    if (!atomic_compare_exchange_strong(&buffer->place, &expected, STAYS_IN_MEMORY) ||
        pynn_spill_bytes(buffer->data, buffer->size, true) == NULL) {
        return 0;
    }
    atomic_store(&buffer->place, SPILLED);
    return buffer->size;
}

/* Reading one byte may bring in all of the huge page around it, so whole ones go. */
void pynn_buffer_page_out(pynn_buffer *buffer, const void *bytes, size_t size)
{
    if (is_on_disk(buffer)) {
        size_t offset = (size_t)((const unsigned char *)bytes - buffer->data);
        size_t start = offset / PYNN_HUGE_PAGE * PYNN_HUGE_PAGE;
        size_t end = pynn_round_up(offset + size, PYNN_HUGE_PAGE);
        pynn_pages_drop(buffer->data + start, (end < buffer->size ? end : buffer->size) - start);
    }
}

void *pynn_buffer_data(pynn_buffer *buffer)
{
    return buffer->data;
}

size_t pynn_buffer_size(const pynn_buffer *buffer)
{
    return buffer->size;
}

pynn_buffer *pynn_buffer_retain(pynn_buffer *buffer)
{
    if (buffer != NULL) {
        atomic_fetch_add(&buffer->references, 1);
    }
    return buffer;
}

void pynn_buffer_release(pynn_buffer *buffer)
{
    if (buffer != NULL && atomic_fetch_sub(&buffer->references, 1) == 1) {
        if (buffer->data != buffer->own) {
            pynn_pages_free(buffer->data, buffer->size);
        }
        pynn_free(buffer);
    }
}
