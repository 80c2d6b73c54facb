/* Reference-counted bytes. */
#include "base/integers.h"
#include "base/memory.h"

struct pynn_buffer {
    atomic_size_t references;
    size_t size;
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
};

pynn_status pynn_buffer_create(size_t size, pynn_buffer **buffer, pynn_error *error)
{
    *buffer = pynn_alloc(1, pynn_size_add(sizeof **buffer, size), error);
    PYNN_TRY_POINTER(*buffer, error);
    atomic_init(&(*buffer)->references, 1);
    (*buffer)->size = size;
    return PYNN_OK;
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
        pynn_free(buffer);
    }
}
