/* What travels with a model: its metadata entries, and a zip archive after the FlatBuffer. */
#include "formats/tflite/reader.h"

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

/* The position of the first member. Offsets count from the start of the file or of the archive,
 * so only their distance from the directory's is used. In doubt the answer is 0, since a zip may
 * have any prefix. */
static size_t find_zip_start(const uint8_t *bytes, size_t end)
{
    uint64_t directory_size = pynn_load_unsigned(bytes + end + END_DIRECTORY_SIZE, 4);
    if (directory_size > end) {
        return 0;
    }
    size_t directory = end - (size_t)directory_size;
    int64_t directory_offset = (int64_t)pynn_load_unsigned(bytes + end + END_DIRECTORY_OFFSET, 4);
    int64_t first_offset = directory_offset;
    for (size_t at = directory; at + ENTRY_SIZE <= end;) {
        const uint8_t *entry = bytes + at;
        if (memcmp(entry, "PK\x01\x02", 4) != 0) {
            return 0;
        }
        first_offset =
            pynn_min(first_offset, (int64_t)pynn_load_unsigned(entry + ENTRY_MEMBER_OFFSET, 4));
        at += ENTRY_SIZE + pynn_load_unsigned(entry + ENTRY_NAME_SIZE, 2) +
              pynn_load_unsigned(entry + ENTRY_EXTRA_SIZE, 2) +
              pynn_load_unsigned(entry + ENTRY_COMMENT_SIZE, 2);
    }
    return (size_t)pynn_max(0, (int64_t)directory - (directory_offset - first_offset));
}

pynn_status pynn_tflite_attach(pynn_tflite_reader *reader, pynn_fb_table model)
{
    pynn_error *error = reader->error;
    pynn_fb_vector entries = pynn_fb_tables(model, MODEL_METADATA);
    for (int32_t i = 0; i < entries.count; i++) {
        pynn_fb_table entry = pynn_fb_table_at(entries, i);
        pynn_bytes bytes = pynn_tflite_buffer(reader, pynn_fb_uint32(entry, METADATA_BUFFER, 0));
        pynn_attachment attachment = {.data = bytes.data, .size = bytes.size};
        PYNN_TRY(pynn_fb_text(entry, METADATA_NAME, &reader->region, &attachment.name, error));
        pynn_fb_spend(&reader->file, bytes.size); /* whoever lists attachments copies them */
        PYNN_TRY(pynn_fb_status(&reader->file, error));
        PYNN_TRY(pynn_network_attach(reader->network, &attachment, reader->buffer, error));
    }
    size_t end = find_zip_end(reader->file.bytes, reader->file.size);
    if (end == 0) {
        return PYNN_OK;
    }
    size_t start = find_zip_start(reader->file.bytes, end);
    pynn_attachment zip = {"zip", reader->file.bytes + start, reader->file.size - start};
    return pynn_network_attach(reader->network, &zip, reader->buffer, error);
}
