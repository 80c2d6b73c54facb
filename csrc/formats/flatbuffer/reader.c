#include "formats/flatbuffer/reader.h"

#include "base/half.h"
#include "base/integers.h"

#include <inttypes.h>
#include <string.h>

enum {
    OFFSET_SIZE = 4,
    VTABLE_ENTRY_SIZE = 2,
    VTABLE_HEADER_ENTRIES = 2, /* the sizes of the vtable and of the table */

    /* Enough to go through every part of a file several times over. */
    BUDGET_PER_BYTE = 16,
    BUDGET_FLOOR = 1 << 20,
    TABLE_COST = 8,
};

pynn_flatbuffer pynn_fb_open(const void *bytes, size_t size)
{
    size_t budget = pynn_size_add(pynn_size_multiply(size, BUDGET_PER_BYTE), BUDGET_FLOOR);
    return (pynn_flatbuffer){.bytes = bytes, .size = size, .budget = budget};
}

bool pynn_fb_identified(const void *bytes, size_t size, const char *identifier)
{
    size_t length = strlen(identifier);
    return size >= OFFSET_SIZE + length &&
           memcmp((const uint8_t *)bytes + OFFSET_SIZE, identifier, length) == 0;
}

pynn_status pynn_fb_status(const pynn_flatbuffer *file, pynn_error *error)
{
    if (file->status == PYNN_ERROR_LIMIT) {
        return pynn_fail(error, PYNN_ERROR_LIMIT,
                         "the file reuses its parts so often that it describes over %d times its "
                         "own %zu bytes",
                         BUDGET_PER_BYTE, file->size);
    }
    if (file->status != PYNN_OK) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "the file is truncated or damaged: %s at byte %" PRId64
                         " does not lie within its %zu bytes; download or export it again",
                         file->damaged_part, file->damaged_at, file->size);
    }
    return PYNN_OK;
}

bool pynn_fb_spend(pynn_flatbuffer *file, size_t bytes)
{
    if (file->status == PYNN_OK && bytes > file->budget) {
        file->status = PYNN_ERROR_LIMIT;
    }
    if (file->status != PYNN_OK) {
        return false;
    }
    file->budget -= bytes;
    return true;
}

pynn_status pynn_fb_reuse_name(pynn_flatbuffer *file, const char *name, size_t uses,
                               pynn_error *error)
{
    enum { ORDINARY_NAME = 256 };
    size_t length = strlen(name);
    pynn_fb_spend(file, length > ORDINARY_NAME ? pynn_size_multiply(length, uses) : 0);
    return pynn_fb_status(file, error);
}

/* The one bounds check. */
static const uint8_t *reach(pynn_flatbuffer *file, uint64_t position, uint64_t size,
                            const char *part)
{
    if (file->status == PYNN_OK && (position > file->size || size > file->size - position)) {
        file->status = PYNN_ERROR_FORMAT;
        file->damaged_part = part;
        file->damaged_at = (int64_t)position;
    }
    return file->status == PYNN_OK ? file->bytes + position : NULL;
}

const uint8_t *pynn_fb_range(pynn_flatbuffer *file, uint64_t position, uint64_t size)
{
    return reach(file, position, size, "a block of data");
}

uint64_t pynn_load_unsigned(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value |= (uint64_t)bytes[i] << (8 * i);
    }
    return value;
}

int64_t pynn_load_signed(const uint8_t *bytes, size_t size)
{
    uint64_t sign = (uint64_t)1 << ((8 * size - 1) % 64);
    return (int64_t)((pynn_load_unsigned(bytes, size) ^ sign) - sign);
}

static uint64_t load(pynn_flatbuffer *file, uint64_t position, size_t size, const char *part)
{
    const uint8_t *bytes = reach(file, position, size, part);
    return bytes == NULL ? 0 : pynn_load_unsigned(bytes, size);
}

static uint64_t follow(pynn_flatbuffer *file, uint64_t position)
{
    return position + load(file, position, OFFSET_SIZE, "an offset");
}

static pynn_fb_table open_table(pynn_flatbuffer *file, uint64_t position)
{
    int32_t distance = (int32_t)load(file, position, OFFSET_SIZE, "a table");
    uint64_t vtable = position - (uint64_t)(int64_t)distance;
    uint64_t vtable_size = load(file, vtable, VTABLE_ENTRY_SIZE, "a table's layout");
    if (reach(file, vtable, vtable_size, "a table's layout") == NULL || position == 0 ||
        !pynn_fb_spend(file, TABLE_COST)) {
        return (pynn_fb_table){.file = file};
    }
    int32_t field_count = (int32_t)(vtable_size / VTABLE_ENTRY_SIZE) - VTABLE_HEADER_ENTRIES;
    return (pynn_fb_table){file, (size_t)position, (size_t)vtable, field_count};
}

pynn_fb_table pynn_fb_root(pynn_flatbuffer *file)
{
    return open_table(file, follow(file, 0));
}

/* 0 if the field is absent. */
static uint64_t field_position(pynn_fb_table table, int32_t field)
{
    if (field >= table.field_count) {
        return 0;
    }
    size_t entry = table.vtable + ((size_t)field + VTABLE_HEADER_ENTRIES) * VTABLE_ENTRY_SIZE;
    uint64_t offset = load(table.file, entry, VTABLE_ENTRY_SIZE, "a table's layout");
    return offset == 0 ? 0 : table.position + offset;
}

static uint64_t scalar(pynn_fb_table table, int32_t field, size_t size, uint64_t fallback)
{
    uint64_t position = field_position(table, field);
    return position == 0 ? fallback : load(table.file, position, size, "a field");
}

bool pynn_fb_has(pynn_fb_table table, int32_t field)
{
    return field_position(table, field) != 0;
}

bool pynn_fb_bool(pynn_fb_table table, int32_t field, bool fallback)
{
    return scalar(table, field, 1, fallback) != 0;
}

int32_t pynn_fb_int8(pynn_fb_table table, int32_t field, int32_t fallback)
{
    return (int8_t)scalar(table, field, 1, (uint8_t)fallback);
}

int32_t pynn_fb_uint8(pynn_fb_table table, int32_t field, int32_t fallback)
{
    return (uint8_t)scalar(table, field, 1, (uint8_t)fallback);
}

int32_t pynn_fb_int32(pynn_fb_table table, int32_t field, int32_t fallback)
{
    return (int32_t)pynn_fb_uint32(table, field, (uint32_t)fallback);
}

uint32_t pynn_fb_uint32(pynn_fb_table table, int32_t field, uint32_t fallback)
{
    return (uint32_t)scalar(table, field, sizeof(uint32_t), fallback);
}

uint64_t pynn_fb_uint64(pynn_fb_table table, int32_t field, uint64_t fallback)
{
    return scalar(table, field, sizeof(uint64_t), fallback);
}

float pynn_fb_float(pynn_fb_table table, int32_t field, float fallback)
{
    return pynn_float_from_bits(pynn_fb_uint32(table, field, pynn_float_bits(fallback)));
}

pynn_fb_table pynn_fb_child(pynn_fb_table table, int32_t field)
{
    uint64_t position = field_position(table, field);
    if (position == 0) {
        return (pynn_fb_table){.file = table.file};
    }
    return open_table(table.file, follow(table.file, position));
}

pynn_fb_vector pynn_fb_payload(pynn_fb_table table, int32_t field, int32_t element_size)
{
    pynn_fb_vector vector = {.file = table.file, .element_size = element_size};
    uint64_t position = field_position(table, field);
    if (position == 0) {
        return vector;
    }
    position = follow(table.file, position);
    uint64_t count = load(table.file, position, OFFSET_SIZE, "a list");
    /* A FlatBuffer ends before 2 GiB, however much data follows it. */
    uint64_t size = count > INT32_MAX ? UINT64_MAX : count * (uint64_t)element_size;
    vector.data = reach(table.file, position + OFFSET_SIZE, size, "a list");
    vector.count = vector.data == NULL ? 0 : (int32_t)count;
    return vector;
}

pynn_fb_vector pynn_fb_scalars(pynn_fb_table table, int32_t field, int32_t element_size)
{
    pynn_fb_vector vector = pynn_fb_payload(table, field, element_size);
    if (vector.count > 0 &&
        !pynn_fb_spend(table.file, (size_t)vector.count * (size_t)element_size)) {
        return (pynn_fb_vector){.file = table.file, .element_size = element_size};
    }
    return vector;
}

pynn_fb_vector pynn_fb_tables(pynn_fb_table table, int32_t field)
{
    return pynn_fb_scalars(table, field, OFFSET_SIZE);
}

pynn_status pynn_fb_text(pynn_fb_table table, int32_t field, pynn_region *region, const char **text,
                         pynn_error *error)
{
    pynn_fb_vector string = pynn_fb_scalars(table, field, 1);
    *text = string.count == 0
                ? ""
                : pynn_region_text(region, (const char *)string.data, (size_t)string.count, error);
    PYNN_TRY_POINTER(*text, error);
    return PYNN_OK;
}

pynn_status pynn_fb_ints(pynn_fb_table table, int32_t field, pynn_region *region, pynn_ints *ints,
                         pynn_error *error)
{
    pynn_fb_vector vector = pynn_fb_scalars(table, field, sizeof(int32_t));
    *ints = (pynn_ints){0};
    if (vector.count > 0) {
        ints->values =
            pynn_region_copy(region, vector.data, (size_t)vector.count, sizeof(int32_t), error);
        PYNN_TRY_POINTER(ints->values, error);
        ints->count = vector.count;
    }
    return PYNN_OK;
}

/* NULL past either end. */
static const uint8_t *element(pynn_fb_vector vector, int64_t index)
{
    if (index < 0 || index >= vector.count) {
        return NULL;
    }
    return vector.data + (size_t)index * (size_t)vector.element_size;
}

int64_t pynn_fb_int_at(pynn_fb_vector vector, int64_t index)
{
    const uint8_t *bytes = element(vector, index);
    return bytes == NULL ? 0 : pynn_load_signed(bytes, (size_t)vector.element_size);
}

uint64_t pynn_fb_uint_at(pynn_fb_vector vector, int64_t index)
{
    const uint8_t *bytes = element(vector, index);
    return bytes == NULL ? 0 : pynn_load_unsigned(bytes, (size_t)vector.element_size);
}

float pynn_fb_float_at(pynn_fb_vector vector, int64_t index)
{
    return pynn_float_from_bits((uint32_t)pynn_fb_uint_at(vector, index));
}

pynn_fb_table pynn_fb_table_at(pynn_fb_vector vector, int64_t index)
{
    const uint8_t *offset = element(vector, index);
    if (offset == NULL) {
        return (pynn_fb_table){.file = vector.file};
    }
    return open_table(vector.file, follow(vector.file, (uint64_t)(offset - vector.file->bytes)));
}
