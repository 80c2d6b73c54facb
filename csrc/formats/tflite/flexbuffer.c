/* A FlexBuffer ends with its root's value, type and width, and every offset points backward. A map
 * is its keys' offset and width, its length, its values, and then one type byte per value. */
#include "formats/tflite/flexbuffer.h"

#include "base/half.h"
#include "base/integers.h"
#include "formats/flatbuffer/reader.h"

enum { FLEX_INT = 1, FLEX_UINT, FLEX_FLOAT, FLEX_MAP = 9, FLEX_BOOL = 26 };

/* A type byte also holds the logarithm of the width of what the value points to. */
enum { WIDTH_BITS = 2, WIDTH_MASK = 3 };

static uint64_t load(pynn_flatbuffer *file, uint64_t position, uint64_t width)
{
    const uint8_t *bytes = pynn_fb_range(file, position, width);
    return bytes != NULL && width <= sizeof(uint64_t) ? pynn_load_unsigned(bytes, width) : 0;
}

static uint64_t follow(pynn_flatbuffer *file, uint64_t position, uint64_t width)
{
    return position - load(file, position, width);
}

static double number_at(pynn_flatbuffer *file, uint64_t position, uint64_t width, uint64_t type,
                        double fallback)
{
    const uint8_t *bytes = pynn_fb_range(file, position, width);
    if (bytes == NULL) {
        return fallback;
    }
    uint64_t bits = pynn_load_unsigned(bytes, width);
    if (type == FLEX_FLOAT && width == sizeof(double)) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == FLEX_FLOAT && width == sizeof(float)) {
        return pynn_float_from_bits((uint32_t)bits);
    }
    if (type == FLEX_INT) {
        return (double)pynn_load_signed(bytes, width);
    }
    return type == FLEX_UINT || type == FLEX_BOOL ? (double)bits : fallback;
}

static bool has_key(pynn_flatbuffer *file, uint64_t position, const char *key)
{
    size_t size = strlen(key) + 1;
    return position <= file->size && size <= file->size - position &&
           memcmp(file->bytes + position, key, size) == 0;
}

double pynn_flexbuffer_number(pynn_bytes bytes, const char *key, double fallback)
{
    pynn_flatbuffer file = pynn_fb_open(bytes.data, bytes.size);
    uint64_t end = bytes.size;
    uint64_t root_width = load(&file, end - 1, 1);
    uint64_t root_type = load(&file, end - 2, 1);
    if (root_type >> WIDTH_BITS != FLEX_MAP) {
        return fallback;
    }
    uint64_t width = 1U << (root_type & WIDTH_MASK);
    uint64_t values = follow(&file, end - 2 - root_width, root_width);
    uint64_t count = load(&file, values - width, width);
    uint64_t key_width = load(&file, values - 2 * width, width);
    uint64_t keys = follow(&file, values - 3 * width, width);
    for (uint64_t i = 0; i < count && count <= end && file.status == PYNN_OK; i++) {
        if (has_key(&file, follow(&file, keys + i * key_width, key_width), key)) {
            uint64_t type = load(&file, values + count * width + i, 1) >> WIDTH_BITS;
            return number_at(&file, values + i * width, width, type, fallback);
        }
    }
    return fallback;
}

/* All that is written has a width of 4 bytes. */
enum { WORD = 4, LOG_WORD = 2 };

static size_t store(uint8_t *bytes, size_t position, size_t value)
{
    uint32_t word = (uint32_t)value;
    memcpy(bytes + position, &word, WORD);
    return position + WORD;
}

size_t pynn_flexbuffer_write(const pynn_flexbuffer_entry *entries, int32_t count, uint8_t *bytes)
{
    size_t text = 0;
    for (int32_t i = 0; i < count; i++) {
        text += strlen(entries[i].key) + 1;
    }
    size_t keys = pynn_round_up(text, WORD) + WORD;
    size_t values = keys + ((size_t)count + 3) * WORD;
    size_t types = values + (size_t)count * WORD;
    size_t root = pynn_round_up(types + count, WORD);
    if (bytes == NULL) {
        return root + WORD + 2;
    }
    store(bytes, keys - WORD, count);
    size_t at = values - 3 * WORD;
    store(bytes, store(bytes, store(bytes, at, at - keys), WORD), count);
    text = 0;
    for (size_t i = 0; i < (size_t)count; i++) {
        const pynn_flexbuffer_entry *entry = &entries[i];
        bool real = entry->kind == PYNN_FIELD_FLOAT;
        memcpy(bytes + text, entry->key, strlen(entry->key) + 1);
        store(bytes, keys + i * WORD, keys + i * WORD - text);
        store(bytes, values + i * WORD,
              real ? pynn_float_bits((float)entry->value) : (uint32_t)(int32_t)entry->value);
        int32_t type = real ? FLEX_FLOAT : entry->kind == PYNN_FIELD_BOOL ? FLEX_BOOL : FLEX_INT;
        bytes[types + i] = (uint8_t)(type << WIDTH_BITS | LOG_WORD);
        text += strlen(entry->key) + 1;
    }
    at = store(bytes, root, root - values);
    bytes[at] = FLEX_MAP << WIDTH_BITS | LOG_WORD;
    bytes[at + 1] = WORD;
    return at + 2;
}
