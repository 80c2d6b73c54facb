/* Regions: bump allocation from a list of chunks. */
#include "base/integers.h"
#include "base/memory.h"

#include <string.h>

enum {
    SMALLEST_CHUNK = 4096,
    LARGEST_SHARED_CHUNK = 1 << 18,
    SCALAR_ALIGNMENT = 16,
    /* Looking no further keeps an allocation's cost constant, and finds the few chunks that a
     * rewound region has kept. */
    CHUNKS_SEARCHED = 32,
};

typedef struct pynn_chunk {
    struct pynn_chunk *next;
    size_t capacity;
    size_t used;
    _Alignas(PYNN_ALIGNMENT) unsigned char data[];
} pynn_chunk;

static void *take(pynn_chunk *chunk, size_t bytes)
{
    size_t alignment = bytes >= PYNN_ALIGNMENT ? PYNN_ALIGNMENT : SCALAR_ALIGNMENT;
    size_t start = (chunk->used + alignment - 1) & ~(alignment - 1);
    if (start > chunk->capacity || bytes > chunk->capacity - start) {
        return NULL;
    }
    chunk->used = start + bytes + PYNN_RED_ZONE;
    pynn_unpoison(chunk->data + start, bytes);
    return chunk->data + start;
}

static pynn_chunk *add_chunk(pynn_region *region, size_t bytes, pynn_error *error)
{
    size_t capacity = SMALLEST_CHUNK;
    if (region->chunks != NULL) {
        capacity = (size_t)pynn_min(2 * (int64_t)region->chunks->capacity, LARGEST_SHARED_CHUNK);
    }
    capacity = bytes > capacity ? bytes : capacity;
    pynn_chunk *chunk =
        pynn_budget_alloc(region->budget, pynn_size_add(sizeof *chunk, capacity), error);
    if (chunk == NULL) {
        return NULL;
    }
    chunk->next = region->chunks;
    chunk->capacity = capacity;
    chunk->used = 0;
    pynn_poison(chunk->data, capacity);
    region->chunks = chunk;
    region->bytes += capacity;
    return chunk;
}

void *pynn_region_reserve(pynn_region *region, size_t count, size_t size, pynn_error *error)
{
    size_t bytes = pynn_size_multiply(count, size);
    pynn_chunk *chunk = region->chunks;
    for (int i = 0; chunk != NULL && i < CHUNKS_SEARCHED; i++, chunk = chunk->next) {
        void *memory = take(chunk, bytes);
        if (memory != NULL) {
            return memory;
        }
    }
    chunk = add_chunk(region, bytes, error);
    return chunk != NULL ? take(chunk, bytes) : NULL;
}

void *pynn_region_alloc(pynn_region *region, size_t count, size_t size, pynn_error *error)
{
    void *memory = pynn_region_reserve(region, count, size, error);
    return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

void *pynn_region_copy(pynn_region *region, const void *items, size_t count, size_t size,
                       pynn_error *error)
{
    void *memory = pynn_region_reserve(region, count, size, error);
    return memory != NULL && count * size > 0 ? memcpy(memory, items, count * size) : memory;
}

char *pynn_region_text(pynn_region *region, const char *text, size_t length, pynn_error *error)
{
    char *copy = pynn_region_alloc(region, pynn_size_add(length, 1), 1, error);
    return copy != NULL && length > 0 ? memcpy(copy, text, length) : copy;
}

char *pynn_region_string(pynn_region *region, const char *string, pynn_error *error)
{
    return pynn_region_text(region, string, string != NULL ? strlen(string) : 0, error);
}

void *pynn_region_grow(pynn_region *region, void *items, size_t count, size_t size,
                       pynn_error *error)
{
    /* A list's capacity is the next power of two, so it is full when its count is one. */
    if ((count & (count - 1)) != 0) {
        return items;
    }
    void *larger = pynn_region_alloc(region, count > 0 ? 2 * count : 1, size, error);
    return larger != NULL && count > 0 ? memcpy(larger, items, count * size) : larger;
}

void pynn_region_rewind(pynn_region *region)
{
    int count = 0;
    for (pynn_chunk *chunk = region->chunks; chunk != NULL; chunk = chunk->next) {
        chunk->used = 0;
        pynn_poison(chunk->data, chunk->capacity);
        count++;
    }
    if (count > CHUNKS_SEARCHED) {
        pynn_region_release(region);
    }
}

void pynn_region_release(pynn_region *region)
{
    while (region->chunks != NULL) {
        pynn_chunk *chunk = region->chunks;
        region->chunks = chunk->next;
        region->bytes -= chunk->capacity;
        pynn_unpoison(chunk->data, chunk->capacity);
        pynn_budget_free(region->budget, chunk, sizeof *chunk + chunk->capacity);
    }
}
