/* What travels with a model: its metadata entries, and a zip archive after the FlatBuffer. */
#include "formats/tflite/reader.h"
#include "formats/tflite/zip.h"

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
    size_t start;
    if (!pynn_zip_find(reader->file.bytes, reader->file.size, &start)) {
        return PYNN_OK;
    }
    pynn_attachment zip = {"zip", reader->file.bytes + start, reader->file.size - start};
    return pynn_network_attach(reader->network, &zip, reader->buffer, error);
}
