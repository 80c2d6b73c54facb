/* Reading FlatBuffers that cannot be trusted.
 *
 *     pynn_flatbuffer file = pynn_fb_open(bytes, size);
 *     pynn_fb_vector tensors = pynn_fb_tables(pynn_fb_root(&file), GRAPH_TENSORS);
 *     for (int32_t i = 0; i < tensors.count; i++) {
 *         int32_t type = pynn_fb_int8(pynn_fb_table_at(tensors, i), TENSOR_TYPE, 0);
 *         PYNN_TRY(pynn_fb_status(&file, error));
 *         ...
 *     }
 *
 * No read needs a check of its own. The first one that leaves the file marks it as damaged, and
 * from then on every table is absent and every vector empty. An absent table gives its fields'
 * defaults. Ask pynn_fb_status before trusting a result, and before reporting any other failure.
 *
 * A field is named by its position in the schema's table, where a union takes two: tag, then value.
 * Nothing in the file needs to be aligned.
 *
 * Offsets may share a table or vector, so a small file can describe an enormous model. Opening one
 * therefore draws on a budget proportional to the file's size, which keeps a reader linear. */
#ifndef PYNN_FORMATS_FLATBUFFER_READER_H
#define PYNN_FORMATS_FLATBUFFER_READER_H

#include "graph/descriptor.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    size_t budget; /* in bytes */
    pynn_status status;
    const char *damaged_part;
    int64_t damaged_at;
} pynn_flatbuffer;

typedef struct {
    pynn_flatbuffer *file;
    size_t position; /* 0 if the table is absent */
    size_t vtable;
    int32_t field_count;
} pynn_fb_table;

typedef struct {
    pynn_flatbuffer *file;
    const uint8_t *data; /* NULL if the vector is absent; not aligned */
    int32_t count;
    int32_t element_size;
} pynn_fb_vector;

pynn_flatbuffer pynn_fb_open(const void *bytes, size_t size);
pynn_fb_table pynn_fb_root(pynn_flatbuffer *file);

/* Whether a file carries this identifier of four characters. */
bool pynn_fb_identified(const void *bytes, size_t size, const char *identifier);

/* PYNN_ERROR_FORMAT once a read has left the file, PYNN_ERROR_LIMIT once the budget is spent. */
pynn_status pynn_fb_status(const pynn_flatbuffer *file, pynn_error *error);

/* Draws on the budget for work of the caller's own, such as copying a payload. False if it is
 * spent. */
bool pynn_fb_spend(pynn_flatbuffer *file, size_t bytes);

/* Spends for further uses of a long name, each of which the compiler or a port may copy. */
pynn_status pynn_fb_reuse_name(pynn_flatbuffer *file, const char *name, size_t uses,
                               pynn_error *error);

/* Bytes at an absolute position, free of charge. NULL if they are not all in the file. */
const uint8_t *pynn_fb_range(pynn_flatbuffer *file, uint64_t position, uint64_t size);

/* The little-endian integer in `size` bytes, 1 to 8, that are known to be readable. */
uint64_t pynn_load_unsigned(const uint8_t *bytes, size_t size);
int64_t pynn_load_signed(const uint8_t *bytes, size_t size);

/* ---- Fields ---- */

static inline bool pynn_fb_present(pynn_fb_table table)
{
    return table.position != 0;
}

bool pynn_fb_has(pynn_fb_table table, int32_t field);
bool pynn_fb_bool(pynn_fb_table table, int32_t field, bool fallback);
int32_t pynn_fb_int8(pynn_fb_table table, int32_t field, int32_t fallback);
int32_t pynn_fb_uint8(pynn_fb_table table, int32_t field, int32_t fallback);
int32_t pynn_fb_int32(pynn_fb_table table, int32_t field, int32_t fallback);
uint32_t pynn_fb_uint32(pynn_fb_table table, int32_t field, uint32_t fallback);
uint64_t pynn_fb_uint64(pynn_fb_table table, int32_t field, uint64_t fallback);
float pynn_fb_float(pynn_fb_table table, int32_t field, float fallback);

/* A nested table, or the value of a union. */
pynn_fb_table pynn_fb_child(pynn_fb_table table, int32_t field);

/* A vector of scalars of `element_size` bytes, or a string if that is 1. */
pynn_fb_vector pynn_fb_scalars(pynn_fb_table table, int32_t field, int32_t element_size);
pynn_fb_vector pynn_fb_tables(pynn_fb_table table, int32_t field);

/* As pynn_fb_scalars but free of charge, for data that is viewed and not read through. */
pynn_fb_vector pynn_fb_payload(pynn_fb_table table, int32_t field, int32_t element_size);

/* Copies in a region: a terminated string, "" if it is absent; a vector of 32-bit integers. */
pynn_status pynn_fb_text(pynn_fb_table table, int32_t field, pynn_region *region, const char **text,
                         pynn_error *error);
pynn_status pynn_fb_ints(pynn_fb_table table, int32_t field, pynn_region *region, pynn_ints *ints,
                         pynn_error *error);

/* ---- Elements. One past either end of its vector is 0, or absent. ---- */

int64_t pynn_fb_int_at(pynn_fb_vector vector, int64_t index);
uint64_t pynn_fb_uint_at(pynn_fb_vector vector, int64_t index);
float pynn_fb_float_at(pynn_fb_vector vector, int64_t index);
pynn_fb_table pynn_fb_table_at(pynn_fb_vector vector, int64_t index);

#endif
