/* Writing FlatBuffers.
 *
 *     pynn_fb_writer writer = {.error = error};
 *     pynn_fb_fields tensor = {0};
 *     pynn_fb_set_ref(&tensor, TENSOR_SHAPE, pynn_fb_write_vector(&writer, dims, rank, 4));
 *     pynn_fb_set_int8(&tensor, TENSOR_TYPE, type);
 *     return pynn_fb_finish(&writer, pynn_fb_write_table(&writer, &tensor), "TFL3", file);
 *
 * The file grows from its end toward its start, so an object is written before whatever refers to
 * it. No write needs a check of its own: the first that fails fills the error, the rest do nothing,
 * and pynn_fb_finish reports it. The same calls always give the same bytes. */
#ifndef PYNN_FORMATS_FLATBUFFER_WRITER_H
#define PYNN_FORMATS_FLATBUFFER_WRITER_H

#include "base/memory.h"

typedef struct {
    pynn_error *error;
    bool failed;
    uint8_t *memory; /* the file so far is the last `size` bytes */
    size_t capacity;
    size_t size;
} pynn_fb_writer;

/* A written object's distance from the end of the file. 0 stands for none. */
typedef uint32_t pynn_fb_ref;

/* Stands for a vector that the caller appends to the finished file, with its length this far (more
 * than 0) past the end. That end is aligned to 16 bytes. */
static inline pynn_fb_ref pynn_fb_ref_after_end(size_t distance)
{
    return 0U - (uint32_t)distance;
}

enum { PYNN_FB_MAX_FIELDS = 24 };

/* A table that has yet to be written. It starts zeroed, with every field absent. */
typedef struct {
    struct {
        uint8_t size;
        bool is_ref;
        bool is_wide; /* aligned to 8 bytes */
        uint32_t words[2];
    } field[PYNN_FB_MAX_FIELDS];
} pynn_fb_fields;

void pynn_fb_set_int8(pynn_fb_fields *fields, int32_t field, int32_t value);
void pynn_fb_set_int32(pynn_fb_fields *fields, int32_t field, int32_t value);
void pynn_fb_set_int64(pynn_fb_fields *fields, int32_t field, int64_t value);
void pynn_fb_set_float(pynn_fb_fields *fields, int32_t field, float value);
void pynn_fb_set_ref(pynn_fb_fields *fields, int32_t field, pynn_fb_ref ref);

/* A struct of two 32-bit integers. */
void pynn_fb_set_pair(pynn_fb_fields *fields, int32_t field, int32_t first, int32_t second);

pynn_fb_ref pynn_fb_write_table(pynn_fb_writer *writer, const pynn_fb_fields *fields);
pynn_fb_ref pynn_fb_write_text(pynn_fb_writer *writer, const char *text);
pynn_fb_ref pynn_fb_write_refs(pynn_fb_writer *writer, const pynn_fb_ref *refs, size_t count);

/* A vector of `count` scalars of `size` bytes. */
pynn_fb_ref pynn_fb_write_vector(pynn_fb_writer *writer, const void *items, size_t count,
                                 size_t size);

/* The same, aligned so that a reader can compute on it where it lies. */
pynn_fb_ref pynn_fb_write_payload(pynn_fb_writer *writer, const void *items, size_t count,
                                  size_t size);

/* Completes the file, with an identifier of four characters. Either of these ends the writer. */
pynn_status pynn_fb_finish(pynn_fb_writer *writer, pynn_fb_ref root, const char *identifier,
                           pynn_buffer **file);
void pynn_fb_discard(pynn_fb_writer *writer);

#endif
