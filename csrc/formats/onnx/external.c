/* Tensors whose data lies in other files. A model may name only regular files in its own folder. */
#include "base/buffer.h"
#include "base/os/files.h"
#include "formats/onnx/reader.h"

#include <inttypes.h>
#include <string.h>

struct pynn_onnx_data_file {
    pynn_file_identity identity;
    pynn_buffer *buffer;
    struct pynn_onnx_data_file *next;
};

/* Each file is read once, however many names lead to it. */
static pynn_status read_file(pynn_onnx_reader *reader, const pynn_open_file *file,
                             pynn_buffer **buffer)
{
    struct pynn_onnx_data_file *known = reader->data_files;
    while (known != NULL && memcmp(&known->identity, &file->identity, sizeof file->identity) != 0) {
        known = known->next;
    }
    if (known == NULL) {
        known = pynn_region_alloc(&reader->region, 1, sizeof *known, reader->error);
        PYNN_TRY_POINTER(known, reader->error);
        PYNN_TRY((reader->origin->preview ? pynn_buffer_preview_file : pynn_buffer_read_file)(
            file->descriptor, file->size, &known->buffer, reader->error));
        PYNN_TRY(pynn_onnx_hold(reader, known->buffer));
        known->identity = file->identity;
        known->next = reader->data_files;
        reader->data_files = known;
        pynn_onnx_allow_for(reader, file->size);
    }
    *buffer = known->buffer;
    return PYNN_OK;
}

static pynn_status open_location(pynn_onnx_reader *reader, const char *location,
                                 pynn_buffer **buffer)
{
    if (reader->origin->path == NULL) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "a model that is given as bytes has no folder; pass its path instead");
    }
    pynn_open_file file;
    PYNN_TRY(pynn_open_beside(reader->origin->path, location, &file, reader->error));
    pynn_status status = read_file(reader, &file, buffer);
    pynn_close_file(&file);
    reader->origin->has_other_files = true;
    return status;
}

/* False unless the string is a decimal number of up to 18 digits. */
static bool parse_number(pynn_pb_message string, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < string.size; i++) {
        if (string.data[i] < '0' || string.data[i] > '9') {
            return false;
        }
        *number = *number * 10 + (string.data[i] - '0');
    }
    return string.size > 0 && string.size <= 18;
}

pynn_status pynn_onnx_find_external(pynn_onnx_reader *reader, pynn_pb_message tensor, size_t size,
                                    pynn_buffer **buffer, const uint8_t **data)
{
    pynn_error *error = reader->error;
    const char *location = "";
    uint64_t offset = 0;
    uint64_t length = size;
    bool valid = true;
    for (pynn_pb_message entry; pynn_pb_next(&tensor, ONNX_TENSOR_EXTERNAL_DATA, &entry);) {
        pynn_pb_message key = pynn_pb_string(entry, ONNX_ENTRY_KEY);
        pynn_pb_message value = pynn_pb_string(entry, ONNX_ENTRY_VALUE);
        if (pynn_pb_equals(key, "location")) {
            location = pynn_pb_text(value, &reader->region, error);
            PYNN_TRY_POINTER(location, error);
        } else if (pynn_pb_equals(key, "offset") || pynn_pb_equals(key, "length")) {
            valid &= parse_number(value, pynn_pb_equals(key, "offset") ? &offset : &length);
        }
    }
    PYNN_TRY(pynn_pb_status(&reader->file, error));
    if (!valid || location[0] == '\0' || (length != size && length != 0)) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "its external data must have a location, and a length of %zu", size);
    }
    if (open_location(reader, location, buffer) != PYNN_OK) {
        return pynn_error_prefix(error, "its data is in the file '%.200s', but ", location);
    }
    size_t available = pynn_buffer_size(*buffer);
    if (offset > available || size > available - offset) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "its data ends at byte %" PRIu64 " of '%.200s', which has only %zu; "
                         "download or export that file again",
                         offset + size, location, available);
    }
    *data = (const uint8_t *)pynn_buffer_data(*buffer) + offset;
    return pynn_onnx_expand(reader, size); /* tensors may overlap */
}
