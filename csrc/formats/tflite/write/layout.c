/* The bytes of a file. The FlatBuffer's tables come first, and then the contents of its buffers,
 * which are sent from where they lie. Up to the limit of FlatBuffers those are its last vectors.
 * In a larger file the same bytes are outside it, and each buffer gives its position instead. */
#include "base/buffer.h"
#include "formats/tflite/write/encoder.h"
#include "formats/tflite/zip.h"

#include <string.h>

/* Each content is aligned, and preceded by its length. The tables' size is a multiple of this. */
enum { ALIGNMENT = 16, LENGTH_SIZE = 4 };

/* An upper bound on what a buffer adds to the tables, and on the rest of the model's table. */
enum { BUFFER_TABLE_SIZE = 48, CLOSING_SIZE = 1024 };

static size_t place_after(size_t end)
{
    return pynn_round_up(end + LENGTH_SIZE, ALIGNMENT);
}

static size_t contents_size(const pynn_tflite_encoder *encoder)
{
    size_t end = 0;
    for (int32_t i = 0; i < encoder->payload_count; i++) {
        end = place_after(end) + encoder->payloads[i].bytes.size;
    }
    return end;
}

pynn_fb_ref pynn_tflite_write_metadata(pynn_tflite_encoder *encoder, const char *name,
                                       pynn_bytes bytes)
{
    pynn_fb_fields entry = {0};
    pynn_fb_set_ref(&entry, METADATA_NAME, pynn_fb_write_text(&encoder->writer, name));
    pynn_fb_set_int32(&entry, METADATA_BUFFER,
                      pynn_tflite_add_buffer(encoder, (pynn_tflite_payload){bytes}));
    return pynn_fb_write_table(&encoder->writer, &entry);
}

/* Positions count from the end of the tables, until their size is known. */
static pynn_tflite_list write_buffers(pynn_tflite_encoder *encoder, bool outside)
{
    pynn_tflite_list tables = {0};
    pynn_tflite_push(encoder, &tables, pynn_fb_write_table(&encoder->writer, &(pynn_fb_fields){0}));
    size_t end = 0;
    for (int32_t i = 0; i < encoder->payload_count; i++) {
        size_t place = place_after(end);
        end = place + encoder->payloads[i].bytes.size;
        pynn_fb_fields buffer = {0};
        if (outside) {
            pynn_fb_set_int64(&buffer, BUFFER_OFFSET, (int64_t)place);
            pynn_fb_set_int64(&buffer, BUFFER_SIZE, (int64_t)(end - place));
        } else {
            pynn_fb_set_ref(&buffer, BUFFER_DATA, pynn_fb_ref_after_end(place - LENGTH_SIZE));
        }
        pynn_tflite_push(encoder, &tables, pynn_fb_write_table(&encoder->writer, &buffer));
    }
    return tables;
}

/* The position is the first field of its table, after the offset of the vtable. */
static void settle_positions(uint8_t *head, size_t size, pynn_tflite_list buffers)
{
    for (int32_t i = 1; i < buffers.count; i++) {
        uint8_t *field = head + size - buffers.items[i] + sizeof(int32_t);
        uint64_t position = pynn_load_unsigned(field, sizeof position) + size;
        memcpy(field, &position, sizeof position);
    }
}

static pynn_status send_contents(const pynn_tflite_encoder *encoder, const pynn_tflite_sink *sink)
{
    pynn_error *error = encoder->writer.error;
    size_t end = 0;
    for (int32_t i = 0; i < encoder->payload_count; i++) {
        const pynn_tflite_payload *payload = &encoder->payloads[i];
        uint8_t gap[ALIGNMENT + LENGTH_SIZE] = {0};
        size_t gap_size = place_after(end) - end;
        uint32_t length = (uint32_t)payload->bytes.size;
        memcpy(gap + gap_size - LENGTH_SIZE, &length, LENGTH_SIZE);
        PYNN_TRY(sink->take(sink->user, gap, gap_size, error));
        PYNN_TRY(sink->take(sink->user, payload->bytes.data, payload->bytes.size, error));
        if (payload->owner != NULL) {
            pynn_buffer_page_out(payload->owner, payload->bytes.data, payload->bytes.size);
        }
        end += gap_size + payload->bytes.size;
    }
    return PYNN_OK;
}

static pynn_status send_all(pynn_tflite_encoder *encoder, pynn_bytes head, pynn_bytes zip,
                            const pynn_tflite_sink *sink)
{
    pynn_error *error = encoder->writer.error;
    size_t size = head.size + contents_size(encoder);
    uint8_t *archive = pynn_region_copy(&encoder->region, zip.data, zip.size, 1, error);
    PYNN_TRY_POINTER(archive, error);
    pynn_zip_move(archive, zip.size, size);
    PYNN_TRY(sink->start != NULL ? sink->start(sink->user, size + zip.size, error) : PYNN_OK);
    PYNN_TRY(sink->take(sink->user, head.data, head.size, error));
    PYNN_TRY(send_contents(encoder, sink));
    return zip.size > 0 ? sink->take(sink->user, archive, zip.size, error) : PYNN_OK;
}

pynn_status pynn_tflite_send(pynn_tflite_encoder *encoder, pynn_fb_fields *model,
                             pynn_tflite_list metadata, pynn_bytes zip,
                             const pynn_tflite_sink *sink)
{
    static const char where[] = "outside flatbuffers";
    pynn_fb_writer *writer = &encoder->writer;
    size_t largest = sink->largest_flatbuffer > 0 ? sink->largest_flatbuffer : INT32_MAX - 1;
    bool outside = writer->size + (size_t)encoder->payload_count * BUFFER_TABLE_SIZE +
                       CLOSING_SIZE + contents_size(encoder) + zip.size >
                   largest;
    if (outside) {
        pynn_tflite_push(encoder, &metadata,
                         pynn_tflite_write_metadata(encoder, "buffer_location",
                                                    (pynn_bytes){sizeof where - 1, where}));
    }
    if (metadata.count > 0) {
        pynn_fb_set_ref(model, MODEL_METADATA,
                        pynn_fb_write_refs(writer, metadata.items, metadata.count));
    }
    pynn_tflite_list buffers = write_buffers(encoder, outside);
    pynn_fb_set_ref(model, MODEL_BUFFERS, pynn_fb_write_refs(writer, buffers.items, buffers.count));
    pynn_buffer *head;
    PYNN_TRY(pynn_fb_finish(writer, pynn_fb_write_table(writer, model), "TFL3", &head));
    if (outside) {
        settle_positions(pynn_buffer_data(head), pynn_buffer_size(head), buffers);
    }
    pynn_status status =
        send_all(encoder, (pynn_bytes){pynn_buffer_size(head), pynn_buffer_data(head)}, zip, sink);
    pynn_buffer_release(head);
    return status;
}
