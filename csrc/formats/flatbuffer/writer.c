#include "formats/flatbuffer/writer.h"

#include "base/half.h"
#include "base/integers.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "scalars are copied as they are");

enum { WORD = 4, PAYLOAD_ALIGNMENT = 16, FIRST_CAPACITY = 4096, MAX_FILE_SIZE = INT32_MAX };

static bool reserve(pynn_fb_writer *writer, size_t size)
{
    if (size > MAX_FILE_SIZE) {
        pynn_fail(writer->error, PYNN_ERROR_LIMIT, "the file would exceed the format's 2 GiB");
        return false;
    }
    if (writer->memory != NULL && size <= writer->capacity) {
        return true;
    }
    size_t capacity = size + size / 2 + FIRST_CAPACITY;
    uint8_t *memory = pynn_alloc(capacity, 1, writer->error);
    if (memory == NULL) {
        return false;
    }
    if (writer->memory != NULL) {
        memcpy(memory + capacity - writer->size, writer->memory + writer->capacity - writer->size,
               writer->size);
    }
    pynn_free(writer->memory);
    writer->memory = memory;
    writer->capacity = capacity;
    return true;
}

/* Prepends `size` zeroed bytes whose start is aligned. NULL once the writer has failed. */
static uint8_t *prepend(pynn_fb_writer *writer, size_t size, size_t alignment)
{
    size_t end = pynn_size_add(writer->size, size);
    size_t total = end > MAX_FILE_SIZE ? end : pynn_round_up(end, alignment);
    if (writer->failed || !reserve(writer, total)) {
        writer->failed = true;
        return NULL;
    }
    uint8_t *start = writer->memory + writer->capacity - total;
    memset(start, 0, total - writer->size);
    writer->size = total;
    return start;
}

static pynn_fb_ref prepend_word(pynn_fb_writer *writer, uint32_t word)
{
    uint8_t *start = prepend(writer, WORD, WORD);
    if (start == NULL) {
        return 0;
    }
    memcpy(start, &word, WORD);
    return (pynn_fb_ref)writer->size;
}

/* Offsets count forward from where they are stored: `place`, a distance from the end. */
static void store_offset(uint8_t *at, size_t place, pynn_fb_ref target)
{
    uint32_t offset = (uint32_t)place - target;
    memcpy(at, &offset, WORD);
}

static void set(pynn_fb_fields *fields, int32_t field, uint8_t size, uint32_t word)
{
    fields->field[field].size = size;
    fields->field[field].words[0] = word;
}

void pynn_fb_set_int8(pynn_fb_fields *fields, int32_t field, int32_t value)
{
    set(fields, field, 1, (uint32_t)value);
}

void pynn_fb_set_int32(pynn_fb_fields *fields, int32_t field, int32_t value)
{
    set(fields, field, WORD, (uint32_t)value);
}

void pynn_fb_set_int64(pynn_fb_fields *fields, int32_t field, int64_t value)
{
    pynn_fb_set_pair(fields, field, (int32_t)value, (int32_t)(value >> 32));
    fields->field[field].is_wide = true;
}

void pynn_fb_set_float(pynn_fb_fields *fields, int32_t field, float value)
{
    set(fields, field, WORD, pynn_float_bits(value));
}

void pynn_fb_set_ref(pynn_fb_fields *fields, int32_t field, pynn_fb_ref ref)
{
    set(fields, field, ref == 0 ? 0 : WORD, ref);
    fields->field[field].is_ref = true;
}

void pynn_fb_set_pair(pynn_fb_fields *fields, int32_t field, int32_t first, int32_t second)
{
    set(fields, field, 2 * WORD, (uint32_t)first);
    fields->field[field].words[1] = (uint32_t)second;
}

/* Fills a vtable: its own size, the table's, then each field's place. Wide fields go first and
 * single bytes last, so that nothing needs padding. Says whether there is a wide one. */
static bool lay_out(const pynn_fb_fields *fields, uint16_t *vtable)
{
    enum { WIDE, WORDS, BYTES, GROUPS };
    int32_t count = 0;
    bool any_wide = false;
    vtable[1] = WORD;
    for (int32_t group = WIDE; group < GROUPS; group++) {
        for (int32_t i = 0; i < PYNN_FB_MAX_FIELDS; i++) {
            uint8_t size = fields->field[i].size;
            if (size != 0 && group == (fields->field[i].is_wide ? WIDE
                                       : size > 1               ? WORDS
                                                                : BYTES)) {
                vtable[2 + i] = vtable[1];
                vtable[1] += size;
                count = (int32_t)pynn_max(count, i + 1);
                any_wide = any_wide || group == WIDE;
            }
        }
    }
    vtable[0] = (uint16_t)((2 + count) * sizeof(uint16_t));
    return any_wide;
}

pynn_fb_ref pynn_fb_write_table(pynn_fb_writer *writer, const pynn_fb_fields *fields)
{
    uint16_t vtable[2 + PYNN_FB_MAX_FIELDS] = {0};
    bool any_wide = lay_out(fields, vtable);
    /* The fields start a word after the vtable's room. */
    size_t alignment = any_wide ? 2 * WORD : WORD;
    uint32_t vtable_size = (uint32_t)pynn_round_up(vtable[0] + WORD, alignment) - WORD;
    uint8_t *start = prepend(writer, vtable_size + vtable[1], alignment);
    if (start == NULL) {
        return 0;
    }
    uint8_t *table = start + vtable_size;
    pynn_fb_ref ref = (pynn_fb_ref)writer->size - vtable_size;
    memcpy(start, vtable, vtable[0]);
    memcpy(table, &vtable_size, WORD);
    for (int32_t i = 0; i < PYNN_FB_MAX_FIELDS; i++) {
        uint16_t place = vtable[2 + i];
        if (place != 0 && fields->field[i].is_ref) {
            store_offset(table + place, ref - place, fields->field[i].words[0]);
        } else {
            memcpy(table + place, fields->field[i].words, fields->field[i].size);
        }
    }
    return ref;
}

static pynn_fb_ref write_sequence(pynn_fb_writer *writer, const void *items, size_t count,
                                  size_t bytes, size_t alignment)
{
    uint8_t *start = prepend(writer, bytes, alignment);
    if (start != NULL && bytes > 0) {
        memcpy(start, items, bytes);
    }
    return prepend_word(writer, (uint32_t)count);
}

pynn_fb_ref pynn_fb_write_text(pynn_fb_writer *writer, const char *text)
{
    size_t length = strlen(text);
    return write_sequence(writer, text, length, length + 1, WORD);
}

pynn_fb_ref pynn_fb_write_vector(pynn_fb_writer *writer, const void *items, size_t count,
                                 size_t size)
{
    return write_sequence(writer, items, count, pynn_size_multiply(count, size),
                          size > WORD ? size : WORD);
}

pynn_fb_ref pynn_fb_write_payload(pynn_fb_writer *writer, const void *items, size_t count,
                                  size_t size)
{
    return write_sequence(writer, items, count, pynn_size_multiply(count, size), PAYLOAD_ALIGNMENT);
}

pynn_fb_ref pynn_fb_write_refs(pynn_fb_writer *writer, const pynn_fb_ref *refs, size_t count)
{
    uint8_t *start = prepend(writer, pynn_size_multiply(count, WORD), WORD);
    for (size_t i = 0; start != NULL && i < count; i++) {
        store_offset(start + i * WORD, writer->size - i * WORD, refs[i]);
    }
    return prepend_word(writer, (uint32_t)count);
}

pynn_status pynn_fb_finish(pynn_fb_writer *writer, pynn_fb_ref root, const char *identifier,
                           pynn_buffer **file)
{
    uint8_t *start = prepend(writer, 2 * WORD, PAYLOAD_ALIGNMENT);
    pynn_status status = start == NULL ? pynn_failure(writer->error)
                                       : pynn_buffer_create(writer->size, file, writer->error);
    if (status == PYNN_OK) {
        store_offset(start, writer->size, root);
        memcpy(start + WORD, identifier, WORD);
        memcpy(pynn_buffer_data(*file), start, writer->size);
    }
    pynn_fb_discard(writer);
    return status;
}

void pynn_fb_discard(pynn_fb_writer *writer)
{
    pynn_free(writer->memory);
    *writer = (pynn_fb_writer){.error = writer->error};
}
