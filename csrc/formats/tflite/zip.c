#include "formats/tflite/zip.h"

#include "base/integers.h"
#include "formats/flatbuffer/reader.h"

#include <string.h>

/* The layouts of a zip's closing record and of an entry in its central directory. */
enum { END_DIRECTORY_SIZE = 12, END_DIRECTORY_OFFSET = 16, END_COMMENT_SIZE = 20, END_SIZE = 22 };
enum {
    ENTRY_NAME_SIZE = 28,
    ENTRY_EXTRA_SIZE = 30,
    ENTRY_COMMENT_SIZE = 32,
    ENTRY_MEMBER_OFFSET = 42,
    ENTRY_SIZE = 46,
};

/* The position of the record that closes the file, or 0. */
static size_t find_zip_end(const uint8_t *bytes, size_t size)
{
    for (size_t comment = 0; comment <= UINT16_MAX && comment + END_SIZE < size; comment++) {
        const uint8_t *end = bytes + size - comment - END_SIZE;
        if (memcmp(end, "PK\x05\x06", 4) == 0 &&
            pynn_load_unsigned(end + END_COMMENT_SIZE, 2) == comment) {
            return (size_t)(end - bytes);
        }
    }
    return 0;
}

static size_t next_entry(const uint8_t *bytes, size_t at)
{
    const uint8_t *entry = bytes + at;
    return at + ENTRY_SIZE + pynn_load_unsigned(entry + ENTRY_NAME_SIZE, 2) +
           pynn_load_unsigned(entry + ENTRY_EXTRA_SIZE, 2) +
           pynn_load_unsigned(entry + ENTRY_COMMENT_SIZE, 2);
}

/* The position of the central directory, or 0 if it is damaged. */
static size_t find_directory(const uint8_t *bytes, size_t end)
{
    uint64_t size = end > 0 ? pynn_load_unsigned(bytes + end + END_DIRECTORY_SIZE, 4) : 0;
    size_t directory = size <= end ? end - (size_t)size : 0;
    for (size_t at = directory; directory > 0 && at + ENTRY_SIZE <= end;
         at = next_entry(bytes, at)) {
        directory = memcmp(bytes + at, "PK\x01\x02", 4) == 0 ? directory : 0;
    }
    return directory;
}

/* Offsets count from the start of the file or of the archive, so only their distance from the
 * directory's is used. */
bool pynn_zip_find(const uint8_t *bytes, size_t size, size_t *start)
{
    size_t end = find_zip_end(bytes, size);
    size_t directory = find_directory(bytes, end);
    *start = 0;
    if (directory > 0) {
        int64_t offset = (int64_t)pynn_load_unsigned(bytes + end + END_DIRECTORY_OFFSET, 4);
        int64_t first = offset;
        for (size_t at = directory; at + ENTRY_SIZE <= end; at = next_entry(bytes, at)) {
            first =
                pynn_min(first, (int64_t)pynn_load_unsigned(bytes + at + ENTRY_MEMBER_OFFSET, 4));
        }
        *start = (size_t)pynn_max(0, (int64_t)directory - (offset - first));
    }
    return end > 0;
}

static void shift(uint8_t *field, uint32_t distance)
{
    uint32_t offset = (uint32_t)pynn_load_unsigned(field, 4) + distance;
    memcpy(field, &offset, sizeof offset);
}

void pynn_zip_move(uint8_t *archive, size_t size, size_t position)
{
    size_t end = find_zip_end(archive, size);
    size_t directory = find_directory(archive, end);
    if (directory == 0 || position + size >= UINT32_MAX) {
        return;
    }
    uint8_t *offset = archive + end + END_DIRECTORY_OFFSET;
    uint32_t distance = (uint32_t)(position + directory - pynn_load_unsigned(offset, 4));
    for (size_t at = directory; at + ENTRY_SIZE <= end; at = next_entry(archive, at)) {
        shift(archive + at + ENTRY_MEMBER_OFFSET, distance);
    }
    shift(offset, distance);
}
