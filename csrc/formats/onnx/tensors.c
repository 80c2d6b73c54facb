/* Element types, declared types, and the data of stored tensors. */
#include "formats/onnx/reader.h"
#include "tensor/elements.h"

#include <inttypes.h>
#include <string.h>

static const pynn_onnx_element elements[] = {
    [ONNX_UNDEFINED] = {"undefined"},
    [ONNX_FLOAT] = {"float32", PYNN_FLOAT32, 32},
    [ONNX_UINT8] = {"uint8", PYNN_UINT8, 8},
    [ONNX_INT8] = {"int8", PYNN_INT8, 8},
    [ONNX_UINT16] = {"uint16", PYNN_UINT16, 16},
    [ONNX_INT16] = {"int16", PYNN_INT16, 16},
    [ONNX_INT32] = {"int32", PYNN_INT32, 32},
    [ONNX_INT64] = {"int64", PYNN_INT64, 64},
    [ONNX_STRING] = {"string"},
    [ONNX_BOOL] = {"bool", PYNN_BOOL, 8},
    [ONNX_FLOAT16] = {"float16", PYNN_FLOAT16, 16},
    [ONNX_DOUBLE] = {"float64", PYNN_FLOAT64, 64},
    [ONNX_UINT32] = {"uint32", PYNN_UINT32, 32},
    [ONNX_UINT64] = {"uint64"},
    [ONNX_COMPLEX64] = {"complex64"},
    [ONNX_COMPLEX128] = {"complex128"},
    [ONNX_BFLOAT16] = {"bfloat16", PYNN_BFLOAT16, 16},
    [ONNX_FLOAT8E4M3FN] = {"float8"},
    [ONNX_FLOAT8E4M3FNUZ] = {"float8"},
    [ONNX_FLOAT8E5M2] = {"float8"},
    [ONNX_FLOAT8E5M2FNUZ] = {"float8"},
    [ONNX_UINT4] = {"uint4", PYNN_UINT8, 4},
    [ONNX_INT4] = {"int4", PYNN_INT8, 4},
    [ONNX_FLOAT4E2M1] = {"float4"},
    [ONNX_FLOAT8E8M0] = {"float8"},
    [ONNX_UINT2] = {"uint2", PYNN_UINT8, 2},
    [ONNX_INT2] = {"int2", PYNN_INT8, 2},
    [ONNX_FLOAT6E2M3] = {"float6"},
    [ONNX_FLOAT6E3M2] = {"float6"},
};

pynn_onnx_element pynn_onnx_element_of(int64_t code)
{
    return (uint64_t)code < PYNN_COUNT_OF(elements) ? elements[code]
                                                    : (pynn_onnx_element){"unknown"};
}

static pynn_status add_dimension(pynn_shape *shape, int64_t size, pynn_error *error)
{
    if (shape->rank == PYNN_MAX_RANK) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "its rank is more than %d", PYNN_MAX_RANK);
    }
    if (size > INT32_MAX) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "its size of %" PRId64 " is more than %d", size,
                         INT32_MAX);
    }
    shape->dims[shape->rank++] = (int32_t)pynn_max(size, PYNN_UNKNOWN);
    return pynn_shape_check(shape, error);
}

pynn_status pynn_onnx_describe(pynn_onnx_reader *reader, pynn_pb_message type, pynn_tensor *info,
                               const char **foreign)
{
    *info = (pynn_tensor){.shape = PYNN_UNKNOWN_SHAPE};
    *foreign = NULL;
    pynn_pb_message optional = pynn_pb_child(type, ONNX_TYPE_OPTIONAL);
    type = optional.data != NULL ? pynn_pb_child(optional, ONNX_TYPE_ELEMENT) : type;
    pynn_pb_message tensor = pynn_pb_child(type, ONNX_TYPE_TENSOR);
    if (tensor.data == NULL) {
        bool sequence = pynn_pb_child(type, ONNX_TYPE_SEQUENCE).data != NULL;
        *foreign = sequence ? "sequence" : type.size > 0 ? "map or sparse" : NULL;
        return PYNN_OK;
    }
    int64_t code = pynn_pb_integer(tensor, ONNX_TYPE_ELEMENT, ONNX_UNDEFINED);
    pynn_onnx_element element = pynn_onnx_element_of(code);
    info->dtype = element.dtype;
    *foreign = code != ONNX_UNDEFINED && element.bits < 8 ? element.name : NULL;
    pynn_pb_message shape = pynn_pb_child(tensor, ONNX_TYPE_SHAPE);
    info->shape.rank = shape.data != NULL ? 0 : PYNN_UNKNOWN;
    for (pynn_pb_message dim; pynn_pb_next(&shape, ONNX_SHAPE_DIMS, &dim);) {
        PYNN_TRY(add_dimension(&info->shape, pynn_pb_integer(dim, ONNX_DIM_VALUE, PYNN_UNKNOWN),
                               reader->error));
    }
    return PYNN_OK;
}

pynn_status pynn_onnx_hold(pynn_onnx_reader *reader, pynn_buffer *buffer)
{
    pynn_buffer **room = pynn_region_grow(&reader->region, reader->held, reader->held_count,
                                          sizeof(pynn_buffer *), reader->error);
    if (room == NULL) {
        pynn_buffer_release(buffer);
        return pynn_failure(reader->error);
    }
    reader->held = room;
    room[reader->held_count++] = buffer;
    return PYNN_OK;
}

pynn_status pynn_onnx_new_buffer(pynn_onnx_reader *reader, size_t size, pynn_buffer **buffer)
{
    PYNN_TRY(pynn_buffer_create(size, buffer, reader->error));
    return pynn_onnx_hold(reader, *buffer);
}

void pynn_onnx_allow_for(pynn_onnx_reader *reader, size_t file_size)
{
    enum { EXPANSION_PER_BYTE = 100 };
    reader->expansion_left =
        pynn_size_add(reader->expansion_left, pynn_size_multiply(file_size, EXPANSION_PER_BYTE));
}

pynn_status pynn_onnx_expand(pynn_onnx_reader *reader, size_t size)
{
    if (size > reader->expansion_left) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                         "the model expands to far more than the size of its files");
    }
    reader->expansion_left -= size;
    return PYNN_OK;
}

/* ---- Data ---- */

static pynn_status read_shape(pynn_pb_message message, uint32_t field, pynn_shape *shape,
                              pynn_error *error)
{
    *shape = (pynn_shape){0};
    pynn_pb_numbers dims = {message, field, PYNN_PB_VARINT};
    for (uint64_t size; pynn_pb_next_number(&dims, &size);) {
        if ((int64_t)size < 0) {
            return pynn_fail(error, PYNN_ERROR_FORMAT, "it has the size %" PRId64, (int64_t)size);
        }
        PYNN_TRY(add_dimension(shape, (int64_t)size, error));
    }
    return PYNN_OK;
}

static pynn_status allocate(pynn_onnx_reader *reader, pynn_onnx_value *value, size_t size)
{
    PYNN_TRY(pynn_onnx_new_buffer(reader, size, &value->owner));
    value->constant.data = pynn_buffer_data(value->owner);
    return PYNN_OK;
}

static pynn_status check_size(pynn_onnx_reader *reader, const pynn_tensor *tensor, size_t found,
                              size_t expected)
{
    return found == expected
               ? PYNN_OK
               : pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                           "it has %zu byte(s) of data, but its type and shape %s take %zu", found,
                           pynn_shape_text(&tensor->shape).text, expected);
}

/* Bytes that are not aligned are copied. */
static pynn_status view(pynn_onnx_reader *reader, pynn_onnx_value *value, const uint8_t *data,
                        size_t size, pynn_buffer *file)
{
    value->constant.data = (void *)pynn_hold_bytes(
        data, size, pynn_dtype_size(value->constant.dtype), file, &value->owner, reader->error);
    PYNN_TRY_POINTER(value->constant.data, reader->error);
    return pynn_onnx_hold(reader, value->owner);
}

/* Each number holds the bits of one element, or one byte of packed ones. */
static pynn_status read_numbers(pynn_onnx_reader *reader, pynn_onnx_value *value,
                                pynn_pb_message message, size_t size)
{
    pynn_dtype dtype = value->constant.dtype;
    pynn_pb_numbers numbers = {message, ONNX_TENSOR_INT32_DATA, PYNN_PB_VARINT};
    if (dtype == PYNN_FLOAT32) {
        numbers = (pynn_pb_numbers){message, ONNX_TENSOR_FLOAT_DATA, PYNN_PB_FIXED32};
    } else if (dtype == PYNN_FLOAT64) {
        numbers = (pynn_pb_numbers){message, ONNX_TENSOR_DOUBLE_DATA, PYNN_PB_FIXED64};
    } else if (dtype == PYNN_INT64 || dtype == PYNN_UINT32) {
        numbers.field = dtype == PYNN_INT64 ? ONNX_TENSOR_INT64_DATA : ONNX_TENSOR_UINT64_DATA;
    }
    size_t width = pynn_dtype_size(dtype);
    PYNN_TRY(check_size(reader, &value->constant, pynn_pb_count_numbers(numbers) * width, size));
    PYNN_TRY(allocate(reader, value, size));
    uint8_t *next = value->constant.data;
    for (uint64_t bits; pynn_pb_next_number(&numbers, &bits); next += width) {
        memcpy(next, &bits, width);
    }
    return PYNN_OK;
}

/* Gives each element a byte. The first is in the lowest bits. */
static pynn_status unpack(pynn_onnx_reader *reader, pynn_onnx_value *value, int32_t bits)
{
    const uint8_t *packed = value->constant.data;
    size_t count = (size_t)pynn_elements(&value->constant);
    PYNN_TRY(allocate(reader, value, count));
    uint8_t *bytes = value->constant.data;
    int sign = value->constant.dtype == PYNN_INT8 ? 1 << (bits - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        int field = packed[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
        bytes[i] = (uint8_t)((field ^ sign) - sign);
    }
    return PYNN_OK;
}

static pynn_status load_dense(pynn_onnx_reader *reader, pynn_onnx_value *value,
                              pynn_pb_message message)
{
    pynn_onnx_element element = pynn_onnx_element_of(pynn_pb_integer(message, ONNX_TENSOR_TYPE, 0));
    if (element.dtype == PYNN_DTYPE_UNKNOWN) {
        value->foreign = element.name;
        return PYNN_OK;
    }
    pynn_tensor *tensor = &value->constant;
    tensor->dtype = element.dtype;
    PYNN_TRY(read_shape(message, ONNX_TENSOR_DIMS, &tensor->shape, reader->error));
    size_t size = pynn_divide_up((size_t)pynn_elements(tensor) * element.bits, 8);
    pynn_pb_message raw = pynn_pb_string(message, ONNX_TENSOR_RAW_DATA);
    if (pynn_pb_integer(message, ONNX_TENSOR_LOCATION, 0) == ONNX_LOCATION_EXTERNAL) {
        pynn_buffer *file = NULL;
        const uint8_t *data = NULL;
        PYNN_TRY(pynn_onnx_find_external(reader, message, size, &file, &data));
        PYNN_TRY(view(reader, value, data, size, file));
    } else if (raw.size > 0) {
        PYNN_TRY(check_size(reader, tensor, raw.size, size));
        PYNN_TRY(view(reader, value, raw.data, size, reader->buffer));
    } else {
        PYNN_TRY(read_numbers(reader, value, message, size));
    }
    return element.bits < 8 && !value->stays_packed ? unpack(reader, value, element.bits) : PYNN_OK;
}

/* The position in the dense tensor of stored element `i`, or -1 if it is out of range. An index is
 * either that position or a row of coordinates. */
static int64_t sparse_position(const pynn_tensor *indices, const pynn_tensor *dense, size_t i)
{
    pynn_shape shape =
        indices->shape.rank == 1 ? (pynn_shape){1, {pynn_elements(dense)}} : dense->shape;
    int64_t position = 0;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int64_t index = pynn_load_integer(indices, i * shape.rank + axis);
        if (index < 0 || index >= shape.dims[axis]) {
            return -1;
        }
        position = position * shape.dims[axis] + index;
    }
    return position;
}

static pynn_status load_sparse(pynn_onnx_reader *reader, pynn_onnx_value *value)
{
    pynn_onnx_value values = {0};
    pynn_onnx_value indices = {0};
    PYNN_TRY(load_dense(reader, &values, pynn_pb_child(value->stored, ONNX_SPARSE_VALUES)));
    PYNN_TRY(load_dense(reader, &indices, pynn_pb_child(value->stored, ONNX_SPARSE_INDICES)));
    value->foreign = values.foreign;
    if (value->foreign != NULL) {
        return PYNN_OK;
    }
    pynn_tensor *dense = &value->constant;
    dense->dtype = values.constant.dtype;
    PYNN_TRY(read_shape(value->stored, ONNX_SPARSE_DIMS, &dense->shape, reader->error));
    int32_t count = pynn_elements(&values.constant);
    const pynn_shape *listed = &indices.constant.shape;
    if (!pynn_dtype_in(indices.constant.dtype, PYNN_INTEGERS) ||
        !(pynn_shape_equal(listed, &(pynn_shape){1, {count}}) ||
          pynn_shape_equal(listed, &(pynn_shape){2, {count, dense->shape.rank}}))) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT, "its indices do not match its values");
    }
    PYNN_TRY(pynn_onnx_expand(reader, pynn_tensor_bytes(dense)));
    PYNN_TRY(allocate(reader, value, pynn_tensor_bytes(dense)));
    memset(dense->data, 0, pynn_tensor_bytes(dense));
    size_t width = pynn_dtype_size(dense->dtype);
    for (size_t i = 0; i < (size_t)count; i++) {
        int64_t position = sparse_position(&indices.constant, dense, i);
        if (position < 0) {
            return pynn_fail(reader->error, PYNN_ERROR_FORMAT, "index %zu is out of range", i);
        }
        memcpy((char *)dense->data + position * width, (char *)values.constant.data + i * width,
               width);
    }
    return PYNN_OK;
}

pynn_status pynn_onnx_load(pynn_onnx_reader *reader, pynn_onnx_value *value)
{
    if (value->stored.data == NULL || value->constant.data != NULL || value->foreign != NULL) {
        return PYNN_OK;
    }
    pynn_status status =
        value->sparse ? load_sparse(reader, value) : load_dense(reader, value, value->stored);
    return status == PYNN_OK ? PYNN_OK
                             : pynn_error_prefix(reader->error, "tensor '%.200s': ", value->name);
}

/* A capture stands for what a graph further out may store. */
static const pynn_onnx_value *original_of(const pynn_onnx_value *value)
{
    while (value->outer != NULL) {
        value = value->outer;
    }
    return value;
}

pynn_onnx_element pynn_onnx_stored_element(const pynn_onnx_value *value)
{
    value = original_of(value);
    bool dense = value->stored.data != NULL && !value->sparse;
    return pynn_onnx_element_of(dense ? pynn_pb_integer(value->stored, ONNX_TENSOR_TYPE, 0) : 0);
}

pynn_status pynn_onnx_load_packed(pynn_onnx_reader *reader, const pynn_onnx_value *value,
                                  pynn_onnx_value *packed)
{
    *packed =
        (pynn_onnx_value){value->name, .stored = original_of(value)->stored, .stays_packed = true};
    PYNN_TRY(pynn_onnx_load(reader, packed));
    packed->constant.dtype = packed->constant.dtype == PYNN_INT8 ? PYNN_INT4 : PYNN_UINT4;
    return PYNN_OK;
}
