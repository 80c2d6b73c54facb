/* The values of constants, which are views of the file where the layers that read them allow. The
 * others, and those that are sparse or have 2 bits, are expanded, each step into a new buffer. */
#include "formats/tflite/reader.h"
#include "tensor/blocks.h"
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

/* Makes the description 4-bit, if the tensor is and its zero points allow. */
static bool keep_nibbles(const pynn_tflite_tensor *tensor, pynn_tensor *value)
{
    int32_t type = pynn_tflite_type(tensor);
    pynn_tensor nibbles = *value;
    nibbles.dtype = type == TYPE_INT4 ? PYNN_INT4 : PYNN_UINT4;
    pynn_error unused;
    if ((type != TYPE_INT4 && type != TYPE_UINT4) || pynn_fb_has(tensor->table, TENSOR_SPARSITY) ||
        pynn_tensor_check(&nibbles, &unused) != PYNN_OK) {
        return false;
    }
    *value = nibbles;
    return true;
}

static pynn_status expand(const pynn_tflite_tensor *tensor, bool compact, stage *present,
                          pynn_tensor *value)
{
    if (pynn_fb_uint32(tensor->table, TENSOR_EXTERNAL_BUFFER, 0) != 0) {
        return pynn_fail(present->reader->error, PYNN_ERROR_UNSUPPORTED,
                         "its data is in another file; export the model with its weights inside");
    }
    if (!compact || !keep_nibbles(tensor, value)) {
        PYNN_TRY(unpack(present, pynn_tflite_type(tensor)));
    }
    pynn_fb_table sparsity = pynn_fb_child(tensor->table, TENSOR_SPARSITY);
    if (pynn_fb_present(sparsity)) {
        PYNN_TRY(densify(present, sparsity, *value));
    }
    return settle(present, value);
}

/* Everything but blocks. The caller releases the stage's owner, even after a failure. */
static pynn_status load_stored(const pynn_tflite_graph *graph, int32_t number, bool compact,
                               stage *present, pynn_tensor *value)
{
    pynn_tflite_reader *reader = graph->reader;
    *present = (stage){reader, pynn_tflite_data(graph, number), pynn_buffer_retain(reader->buffer)};
    PYNN_TRY(pynn_tflite_describe(graph, number, PYNN_TFLITE_STORED_SHAPE, value));
    if (expand(&graph->tensors[number], compact, present, value) != PYNN_OK) {
        return pynn_tflite_blame_tensor(graph, number);
    }
    return PYNN_OK;
}

/* The constant, seen with `shape`, is cut into boxes that each have a scale and a zero point. */
typedef struct {
    pynn_shape shape;
    pynn_shape box;
    pynn_shape grid; /* of the boxes */
    pynn_tensor scales;
    pynn_tensor zero_points; /* without data if they are all 0 */
} boxes;

/* `block_shape` has a size for each axis. Without it, `block_size` cuts up the elements in order.
 */
static pynn_status measure_boxes(pynn_fb_table table, const pynn_tensor *value, boxes *b,
                                 pynn_error *error)
{
    pynn_fb_vector sizes = pynn_fb_scalars(table, BLOCKWISE_SHAPE, sizeof(int32_t));
    int32_t size = pynn_fb_int32(table, BLOCKWISE_SIZE, 0);
    int32_t count = pynn_elements(value);
    int32_t rank = value->shape.rank;
    bool fits = sizes.count > 0 ? sizes.count == rank : size > 0 && count % size == 0;
    bool in_rows = sizes.count > 0 || (fits && rank > 0 && value->shape.dims[rank - 1] % size == 0);
    b->shape = b->box = b->grid = in_rows ? value->shape : (pynn_shape){1, {count}};
    for (int32_t axis = 0; axis < b->shape.rank; axis++) {
        int32_t along = axis + 1 == b->shape.rank ? size : 1;
        b->box.dims[axis] = sizes.count > 0 ? (int32_t)pynn_fb_int_at(sizes, axis) : along;
        fits = fits && b->box.dims[axis] > 0;
        b->grid.dims[axis] =
            fits ? (int32_t)pynn_divide_up(b->shape.dims[axis], b->box.dims[axis]) : 0;
    }
    int32_t needed = pynn_shape_product(&b->grid, 0, b->grid.rank);
    if (!fits || !pynn_dtype_in(value->dtype, PYNN_4_BIT | PYNN_8_BIT) || b->scales.data == NULL ||
        pynn_elements(&b->scales) != needed ||
        (b->zero_points.data != NULL && pynn_elements(&b->zero_points) != needed)) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "its scales and zero points do not fit %s %s in blocks of %s",
                         pynn_dtype_name(value->dtype), pynn_shape_text(&value->shape).text,
                         pynn_shape_text(&b->box).text);
    }
    return PYNN_OK;
}

static pynn_status dequantize_boxes(stage *present, const boxes *b, pynn_tensor *value)
{
    int32_t count = pynn_elements(value);
    stage next;
    PYNN_TRY(create_stage(present->reader, pynn_size_multiply(count, sizeof(float)), &next));
    float *real = pynn_buffer_data(next.owner);
    int32_t index[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0; i < count; i++, pynn_index_advance(index, &b->shape)) {
        size_t box = 0;
        for (int32_t axis = 0; axis < b->shape.rank; axis++) {
            box = box * b->grid.dims[axis] + index[axis] / b->box.dims[axis];
        }
        double zero = b->zero_points.data != NULL ? pynn_load_real(&b->zero_points, box) : 0;
        real[i] =
            (float)(((double)pynn_load_integer(value, i) - zero) * pynn_load_real(&b->scales, box));
    }
    advance(present, next);
    *value = (pynn_tensor){.dtype = PYNN_FLOAT32, .shape = value->shape, .data = real};
    return PYNN_OK;
}

/* Describes the boxes as pynn_blocks. False unless they run along one axis and have its types. */
static bool describe_blocks(const boxes *b, pynn_blocks *blocks, pynn_tensor *value)
{
    int32_t axis = b->box.rank - 1;
    while (axis > 0 && b->box.dims[axis] == 1) {
        axis--;
    }
    *blocks = (pynn_blocks){b->box.dims[axis], b->scales, b->zero_points};
    pynn_tensor described = *value;
    described.quantization = pynn_block_quantization(axis, blocks);
    pynn_error unused;
    bool one_axis = pynn_shape_equal(&b->shape, &value->shape);
    for (int32_t i = 0; i < axis; i++) {
        one_axis = one_axis && b->box.dims[i] == 1;
    }
    if (!one_axis || pynn_tensor_check(&described, &unused) != PYNN_OK) {
        return false;
    }
    *value = described;
    return true;
}

/* Integer zero points of any width as bytes, if they fit. */
static pynn_status narrow_zero_points(pynn_tflite_reader *reader, pynn_dtype dtype,
                                      pynn_tensor *zeros)
{
    if (zeros->data == NULL || !pynn_dtype_in(zeros->dtype, PYNN_INTEGERS & ~PYNN_8_BIT) ||
        pynn_is_quantized(zeros)) {
        return PYNN_OK;
    }
    pynn_tensor bytes = {pynn_byte_dtype(dtype), zeros->shape};
    PYNN_TRY(pynn_tflite_expand(reader, pynn_tensor_bytes(&bytes)));
    bytes.data = pynn_region_alloc(&reader->region, pynn_tensor_bytes(&bytes), 1, reader->error);
    PYNN_TRY_POINTER(bytes.data, reader->error);
    for (int32_t i = 0; i < pynn_elements(zeros); i++) {
        pynn_store_integer(&bytes, i, pynn_load_integer(zeros, i));
        if (pynn_load_integer(&bytes, i) != pynn_load_integer(zeros, i)) {
            return PYNN_OK;
        }
    }
    *zeros = bytes;
    return PYNN_OK;
}

/* Leaves `value` alone if the table names no tensor. Its data lasts as long as the reader. */
static pynn_status load_block_part(const pynn_tflite_graph *graph, int32_t number,
                                   pynn_tensor *value)
{
    pynn_tflite_reader *reader = graph->reader;
    if (number < 0 || number >= graph->tensor_count) {
        return PYNN_OK;
    }
    stage part;
    pynn_status status = load_stored(graph, number, false, &part, value);
    if (status == PYNN_OK && part.owner != reader->buffer) {
        value->data = pynn_region_copy(&reader->region, value->data, pynn_tensor_bytes(value), 1,
                                       reader->error);
        status = value->data != NULL ? PYNN_OK : pynn_failure(reader->error);
    }
    pynn_buffer_release(part.owner);
    return status;
}

static pynn_status load_blocks(const pynn_tflite_graph *graph, pynn_fb_table table, bool compact,
                               stage *present, pynn_tensor *value)
{
    pynn_tflite_reader *reader = graph->reader;
    boxes b = {0};
    PYNN_TRY(load_block_part(graph, pynn_fb_int32(table, BLOCKWISE_SCALES, 0), &b.scales));
    PYNN_TRY(
        load_block_part(graph, pynn_fb_int32(table, BLOCKWISE_ZERO_POINTS, -1), &b.zero_points));
    PYNN_TRY(measure_boxes(table, value, &b, reader->error));
    PYNN_TRY(narrow_zero_points(reader, value->dtype, &b.zero_points));
    pynn_blocks *blocks = pynn_region_alloc(&reader->region, 1, sizeof *blocks, reader->error);
    PYNN_TRY_POINTER(blocks, reader->error);
    return compact && describe_blocks(&b, blocks, value) ? PYNN_OK
                                                         : dequantize_boxes(present, &b, value);
}

static pynn_status apply_details(const pynn_tflite_graph *graph, int32_t number, bool compact,
                                 stage *present, pynn_tensor *value)
{
    pynn_fb_table quantization = pynn_fb_child(graph->tensors[number].table, TENSOR_QUANTIZATION);
    switch (pynn_fb_uint8(quantization, QUANTIZATION_DETAILS_TAG, 0)) {
    case DETAILS_BLOCKWISE:
        return load_blocks(graph, pynn_fb_child(quantization, QUANTIZATION_DETAILS), compact,
                           present, value);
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
    bool compact = graph->tensors[number].used && !graph->tensors[number].expanded;
    pynn_status status = load_stored(graph, number, compact, &present, value);
    if (status == PYNN_OK && apply_details(graph, number, compact, &present, value) != PYNN_OK) {
        status = pynn_tflite_blame_tensor(graph, number);
    }
    *owner = present.owner;
    return status;
}
