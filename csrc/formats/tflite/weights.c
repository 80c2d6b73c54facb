/* The values of constants. Plain ones are views of the file. Those that are packed below 8 bits,
 * sparse or quantized in blocks are expanded, each step into a new buffer. */
#include "formats/tflite/reader.h"
#include "tensor/elements.h"

#include <string.h>

/* A constant on its way from the file. */
typedef struct {
    pynn_tflite_reader *reader;
    pynn_bytes bytes;
    pynn_buffer *owner;
} stage;

pynn_status pynn_tflite_expand(pynn_tflite_reader *reader, size_t size)
{
    if (size > reader->expansion_left) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                         "it expands to %zu bytes, but a file of %zu bytes may add only %zu more",
                         size, reader->file.size, reader->expansion_left);
    }
    reader->expansion_left -= size;
    return PYNN_OK;
}

static pynn_status create_stage(pynn_tflite_reader *reader, size_t size, stage *created)
{
    *created = (stage){.reader = reader};
    PYNN_TRY(pynn_tflite_expand(reader, size));
    PYNN_TRY(pynn_buffer_create(size, &created->owner, reader->error));
    created->bytes = (pynn_bytes){size, pynn_buffer_data(created->owner)};
    return PYNN_OK;
}

static void advance(stage *present, stage next)
{
    pynn_buffer_release(present->owner);
    *present = next;
}

/* Gives each element a byte of its own. The first is in the lowest bits. */
static pynn_status unpack(stage *present, int32_t type)
{
    if (type != TYPE_INT4 && type != TYPE_UINT4 && type != TYPE_INT2) {
        return PYNN_OK;
    }
    size_t bits = type == TYPE_INT2 ? 2 : 4;
    size_t per_byte = 8 / bits;
    unsigned sign = type == TYPE_UINT4 ? 0 : 1U << (bits - 1);
    stage next;
    PYNN_TRY(
        create_stage(present->reader, pynn_size_multiply(present->bytes.size, per_byte), &next));
    const uint8_t *packed = present->bytes.data;
    uint8_t *elements = pynn_buffer_data(next.owner);
    for (size_t i = 0; i < present->bytes.size; i++) {
        for (size_t part = 0; part < per_byte; part++) {
            unsigned field = packed[i] >> (part * bits) & ((1U << bits) - 1);
            *elements++ = (uint8_t)((field ^ sign) - sign);
        }
    }
    advance(present, next);
    return PYNN_OK;
}

static pynn_status densify(stage *present, pynn_fb_table sparsity, pynn_tensor dense)
{
    stage next;
    PYNN_TRY(create_stage(present->reader, pynn_tensor_bytes(&dense), &next));
    dense.data = memset(pynn_buffer_data(next.owner), 0, next.bytes.size);
    pynn_status status =
        pynn_tflite_scatter(sparsity, present->bytes, &dense, present->reader->error);
    advance(present, next);
    return status;
}

/* Checks the amount of data, and aligns it. */
static pynn_status settle(stage *present, pynn_tensor *value)
{
    pynn_error *error = present->reader->error;
    size_t size = pynn_tensor_bytes(value);
    if (present->bytes.size == 0 && size > 0) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "it is read, but it is not an input, holds no data and has not been "
                         "written by an earlier operator");
    }
    if (present->bytes.size < size) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "it holds %zu bytes, but %s of shape %s takes %zu", present->bytes.size,
                         pynn_dtype_name(value->dtype), pynn_shape_text(&value->shape).text, size);
    }
    if (size == 0 || (uintptr_t)present->bytes.data % pynn_dtype_size(value->dtype) != 0) {
        stage next;
        PYNN_TRY(create_stage(present->reader, size, &next));
        if (size > 0) {
            memcpy(pynn_buffer_data(next.owner), present->bytes.data, size);
        }
        advance(present, next);
    }
    value->data = (void *)present->bytes.data;
    return PYNN_OK;
}

static pynn_status expand(const pynn_tflite_tensor *tensor, stage *present, pynn_tensor *value)
{
    if (pynn_fb_uint32(tensor->table, TENSOR_EXTERNAL_BUFFER, 0) != 0) {
        return pynn_fail(present->reader->error, PYNN_ERROR_UNSUPPORTED,
                         "its data is in another file; export the model with its weights inside");
    }
    PYNN_TRY(unpack(present, pynn_tflite_type(tensor)));
    pynn_fb_table sparsity = pynn_fb_child(tensor->table, TENSOR_SPARSITY);
    if (pynn_fb_present(sparsity)) {
        PYNN_TRY(densify(present, sparsity, *value));
    }
    return settle(present, value);
}

/* Everything but blocks. The caller releases the stage's owner, even after a failure. */
static pynn_status load_stored(const pynn_tflite_graph *graph, int32_t number, stage *present,
                               pynn_tensor *value)
{
    pynn_tflite_reader *reader = graph->reader;
    *present = (stage){reader, pynn_tflite_data(graph, number), pynn_buffer_retain(reader->buffer)};
    PYNN_TRY(pynn_tflite_describe(graph, number, PYNN_TFLITE_STORED_SHAPE, value));
    if (expand(&graph->tensors[number], present, value) != PYNN_OK) {
        return pynn_tflite_blame_tensor(graph, number);
    }
    return PYNN_OK;
}

/* Each run of `size` elements along the last axis has its own scale and zero point. */
typedef struct {
    int32_t size;
    pynn_tensor scales;
    pynn_tensor zero_points; /* without data if they are all 0 */
} blocks;

static pynn_status dequantize_blocks(stage *present, const blocks *parts, pynn_tensor *value)
{
    int32_t count = pynn_elements(value);
    if (!pynn_dtype_in(value->dtype, PYNN_8_BIT) || parts->size <= 0 ||
        parts->scales.data == NULL ||
        (int64_t)pynn_elements(&parts->scales) * parts->size != count ||
        (parts->zero_points.data != NULL &&
         pynn_elements(&parts->zero_points) != count / parts->size)) {
        return pynn_fail(present->reader->error, PYNN_ERROR_FORMAT,
                         "its scales and zero points do not fit %d %s elements in blocks of %d",
                         count, pynn_dtype_name(value->dtype), parts->size);
    }
    stage next;
    PYNN_TRY(create_stage(present->reader, pynn_size_multiply(count, sizeof(float)), &next));
    float *real = pynn_buffer_data(next.owner);
    for (int32_t block = 0; block < count / parts->size; block++) {
        double scale = pynn_load_real(&parts->scales, block);
        double zero = parts->zero_points.data ? pynn_load_real(&parts->zero_points, block) : 0;
        for (int32_t i = block * parts->size; i < (block + 1) * parts->size; i++) {
            real[i] = (float)(((double)pynn_load_integer(value, i) - zero) * scale);
        }
    }
    advance(present, next);
    *value = (pynn_tensor){.dtype = PYNN_FLOAT32, .shape = value->shape, .data = real};
    return PYNN_OK;
}

/* Leaves `value` alone if the table names no tensor. */
static pynn_status load_block_part(const pynn_tflite_graph *graph, int32_t number, stage *present,
                                   pynn_tensor *value)
{
    bool named = number >= 0 && number < graph->tensor_count;
    return named ? load_stored(graph, number, present, value) : PYNN_OK;
}

static pynn_status load_blocks(const pynn_tflite_graph *graph, pynn_fb_table table, stage *present,
                               pynn_tensor *value)
{
    blocks parts = {.size = pynn_fb_int32(table, BLOCKWISE_SIZE, 0)};
    stage scales = {0};
    stage zeros = {0};
    pynn_status status =
        load_block_part(graph, pynn_fb_int32(table, BLOCKWISE_SCALES, 0), &scales, &parts.scales);
    if (status == PYNN_OK) {
        status = load_block_part(graph, pynn_fb_int32(table, BLOCKWISE_ZERO_POINTS, -1), &zeros,
                                 &parts.zero_points);
    }
    if (status == PYNN_OK) {
        status = dequantize_blocks(present, &parts, value);
    }
    pynn_buffer_release(scales.owner);
    pynn_buffer_release(zeros.owner);
    return status;
}

static pynn_status apply_details(const pynn_tflite_graph *graph, int32_t number, stage *present,
                                 pynn_tensor *value)
{
    pynn_fb_table quantization = pynn_fb_child(graph->tensors[number].table, TENSOR_QUANTIZATION);
    switch (pynn_fb_uint8(quantization, QUANTIZATION_DETAILS_TAG, 0)) {
    case DETAILS_BLOCKWISE:
        return load_blocks(graph, pynn_fb_child(quantization, QUANTIZATION_DETAILS), present,
                           value);
    case DETAILS_MULTI_AXIS:
        return pynn_fail(graph->reader->error, PYNN_ERROR_UNSUPPORTED,
                         "quantization along several axes is not supported");
    default:
        return PYNN_OK;
    }
}

pynn_status pynn_tflite_load(const pynn_tflite_graph *graph, int32_t number, pynn_tensor *value,
                             pynn_buffer **owner)
{
    stage present;
    pynn_status status = load_stored(graph, number, &present, value);
    if (status == PYNN_OK && apply_details(graph, number, &present, value) != PYNN_OK) {
        status = pynn_tflite_blame_tensor(graph, number);
    }
    *owner = present.owner;
    return status;
}
