#include "formats/protobuf/reader.h"

#include <string.h>

enum { WIRE_BITS = 3, VARINT_BITS = 7, VARINT_CONTINUES = 0x80 };

typedef struct {
    pynn_pb_wire wire;
    uint64_t bits;
    pynn_pb_message bytes;
} field_value;

static bool damaged(pynn_pb_message *rest, const char *damage)
{
    if (rest->file->damage == NULL) {
        rest->file->damage = damage;
        rest->file->position = (size_t)(rest->data - rest->file->bytes);
    }
    rest->size = 0;
    return false;
}

pynn_status pynn_pb_status(const pynn_protobuf *file, pynn_error *error)
{
    return file->damage == NULL ? PYNN_OK
                                : pynn_fail(error, PYNN_ERROR_FORMAT,
                                            "the file is truncated or damaged: at byte %zu, %s",
                                            file->position, file->damage);
}

static bool take_bytes(pynn_pb_message *rest, uint64_t size, pynn_pb_message *bytes)
{
    if (size > rest->size) {
        return damaged(rest, "a field runs past the end");
    }
    *bytes = (pynn_pb_message){rest->file, rest->data, (size_t)size};
    rest->data += size;
    rest->size -= size;
    return true;
}

static bool take_varint(pynn_pb_message *rest, uint64_t *bits)
{
    *bits = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += VARINT_BITS) {
        uint8_t byte = *rest->data++;
        rest->size--;
        *bits |= (uint64_t)(byte & ~VARINT_CONTINUES) << shift;
        if ((byte & VARINT_CONTINUES) == 0) {
            return true;
        }
    }
    return damaged(rest, "a number does not end");
}

static bool take_number(pynn_pb_message *rest, pynn_pb_wire wire, uint64_t *bits)
{
    if (wire == PYNN_PB_VARINT) {
        return take_varint(rest, bits);
    }
    pynn_pb_message bytes;
    if (!take_bytes(rest, wire == PYNN_PB_FIXED64 ? 8 : 4, &bytes)) {
        return false;
    }
    *bits = 0;
    memcpy(bits, bytes.data, bytes.size);
    return true;
}

static bool take_value(pynn_pb_message *rest, field_value *value)
{
    switch (value->wire) {
    case PYNN_PB_BYTES:
        return take_varint(rest, &value->bits) && take_bytes(rest, value->bits, &value->bytes);
    case PYNN_PB_VARINT:
    case PYNN_PB_FIXED64:
    case PYNN_PB_FIXED32:
        return take_number(rest, value->wire, &value->bits);
    }
    return damaged(rest, "a field has an unknown encoding");
}

/* The next value of a field, which is encoded as `wire` or, if it may be packed, as bytes. */
static bool take_field(pynn_pb_message *rest, uint32_t field, pynn_pb_wire wire, bool packable,
                       field_value *value)
{
    for (uint64_t tag; rest->size > 0 && take_varint(rest, &tag);) {
        if (tag >> WIRE_BITS == 0) {
            return damaged(rest, "a field has the number 0");
        }
        *value = (field_value){.wire = (pynn_pb_wire)(tag & ((1 << WIRE_BITS) - 1))};
        if (take_value(rest, value) && tag >> WIRE_BITS == field) {
            return value->wire == wire || (packable && value->wire == PYNN_PB_BYTES) ||
                   damaged(rest, "a field has the wrong encoding");
        }
    }
    return false;
}

int64_t pynn_pb_integer(pynn_pb_message message, uint32_t field, int64_t fallback)
{
    for (field_value value; take_field(&message, field, PYNN_PB_VARINT, false, &value);) {
        fallback = (int64_t)value.bits;
    }
    return fallback;
}

bool pynn_pb_next(pynn_pb_message *rest, uint32_t field, pynn_pb_message *item)
{
    field_value value;
    bool found = take_field(rest, field, PYNN_PB_BYTES, false, &value);
    *item = found ? value.bytes : (pynn_pb_message){.file = rest->file};
    return found;
}

pynn_pb_message pynn_pb_string(pynn_pb_message message, uint32_t field)
{
    pynn_pb_message last = {.file = message.file};
    for (pynn_pb_message item; pynn_pb_next(&message, field, &item);) {
        last = item;
    }
    return last;
}

pynn_pb_message pynn_pb_child(pynn_pb_message message, uint32_t field)
{
    pynn_pb_message child;
    pynn_pb_message second;
    if (pynn_pb_next(&message, field, &child) && pynn_pb_next(&message, field, &second)) {
        damaged(&second, "a message is given twice");
    }
    return child;
}

const char *pynn_pb_text(pynn_pb_message string, pynn_region *region, pynn_error *error)
{
    if (string.size == 0) {
        return "";
    }
    const char *text = pynn_region_text(region, (const char *)string.data, string.size, error);
    if (memchr(string.data, '\0', string.size) != NULL) {
        damaged(&string, "a name has a zero byte");
    }
    return text;
}

bool pynn_pb_equals(pynn_pb_message string, const char *text)
{
    return string.size == strlen(text) &&
           (string.size == 0 || memcmp(string.data, text, string.size) == 0);
}

size_t pynn_pb_count(pynn_pb_message message, uint32_t field)
{
    size_t count = 0;
    for (pynn_pb_message item; pynn_pb_next(&message, field, &item);) {
        count++;
    }
    return count;
}

bool pynn_pb_next_number(pynn_pb_numbers *numbers, uint64_t *bits)
{
    while (numbers->packed.size == 0) {
        field_value value;
        if (!take_field(&numbers->rest, numbers->field, numbers->wire, true, &value)) {
            return false;
        }
        if (value.wire != PYNN_PB_BYTES) {
            *bits = value.bits;
            return true;
        }
        numbers->packed = value.bytes;
    }
    return take_number(&numbers->packed, numbers->wire, bits);
}

size_t pynn_pb_count_numbers(pynn_pb_numbers numbers)
{
    size_t count = 0;
    for (uint64_t bits; pynn_pb_next_number(&numbers, &bits);) {
        count++;
    }
    return count;
}
