/* The descriptions of tensors, and constants. */
#include "formats/armnn/filters.h"
#include "formats/armnn/reader.h"

#include "base/integers.h"

static const pynn_dtype dtypes[] = {
    [ARMNN_FLOAT16] = PYNN_FLOAT16,    [ARMNN_FLOAT32] = PYNN_FLOAT32,
    [ARMNN_LEGACY_UINT8] = PYNN_UINT8, [ARMNN_INT32] = PYNN_INT32,
    [ARMNN_BOOL] = PYNN_BOOL,          [ARMNN_LEGACY_INT16] = PYNN_INT16,
    [ARMNN_UINT8] = PYNN_UINT8,        [ARMNN_INT16] = PYNN_INT16,
    [ARMNN_INT8] = PYNN_INT8,          [ARMNN_SYMMETRIC_INT8] = PYNN_INT8,
    [ARMNN_INT64] = PYNN_INT64,
};

pynn_status pynn_armnn_read_shape(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                  pynn_fb_table info, pynn_shape *shape)
{
    uint32_t dimensionality = pynn_fb_uint32(info, INFO_DIMENSIONALITY, DIMENSIONALITY_KNOWN);
    pynn_fb_vector dims = pynn_fb_scalars(info, INFO_DIMENSIONS, sizeof(uint32_t));
    pynn_fb_vector known = pynn_fb_scalars(info, INFO_DIMENSIONS_KNOWN, 1);
    *shape = dimensionality == DIMENSIONALITY_SCALAR ? (pynn_shape){0} : PYNN_UNKNOWN_SHAPE;
    if (dimensionality != DIMENSIONALITY_KNOWN || dims.count == 0) {
        return PYNN_OK;
    }
    if (dims.count > PYNN_MAX_RANK) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                         "layer '%.200s' has a tensor of rank %d, but the limit is %d", entry->name,
                         dims.count, PYNN_MAX_RANK);
    }
    *shape = pynn_shape_of_rank(dims.count);
    for (int32_t i = 0; i < dims.count; i++) {
        uint64_t size = pynn_fb_uint_at(dims, i);
        if (i < known.count && pynn_fb_uint_at(known, i) == 0) {
            continue;
        }
        if (size > INT32_MAX) {
            return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                             "layer '%.200s' has a dimension of %u, but the limit is %d",
                             entry->name, (uint32_t)size, INT32_MAX);
        }
        shape->dims[i] = (int32_t)size;
    }
    return pynn_shape_check(shape, reader->error) == PYNN_OK
               ? PYNN_OK
               : pynn_error_prefix(reader->error, "layer '%.200s': ", entry->name);
}

/* Every description has a scale and an offset. They mean nothing for floats and bool, nor with a
 * scale of 0, nor for wide integers with a scale of 1. Scales per axis come without offsets. */
static pynn_status read_quantization(pynn_armnn_reader *reader, pynn_fb_table info,
                                     pynn_tensor *tensor)
{
    bool narrow = pynn_dtype_in(tensor->dtype, PYNN_QUANTIZED);
    float scale = pynn_fb_float(info, INFO_SCALE, 1);
    int32_t offset = narrow ? pynn_fb_int32(info, INFO_OFFSET, 0) : 0;
    pynn_fb_vector listed = pynn_fb_scalars(info, INFO_SCALES, sizeof(float));
    bool plain = listed.count == 0 && offset == 0 && (scale == 0 || (scale == 1 && !narrow));
    if (plain || !pynn_dtype_in(tensor->dtype, PYNN_INTEGERS)) {
        return PYNN_OK;
    }
    int32_t count = (int32_t)pynn_max(listed.count, 1);
    float *scales = pynn_region_alloc(&reader->scratch, count, sizeof *scales, reader->error);
    PYNN_TRY_POINTER(scales, reader->error);
    int32_t *zero_points =
        pynn_region_alloc(&reader->scratch, count, sizeof *zero_points, reader->error);
    PYNN_TRY_POINTER(zero_points, reader->error);
    scales[0] = scale;
    zero_points[0] = count == 1 ? offset : 0;
    for (int32_t i = 0; i < listed.count; i++) {
        scales[i] = pynn_fb_float_at(listed, i);
    }
    int32_t axis = count > 1 ? pynn_fb_int32(info, INFO_QUANTIZED_AXIS, 0) : 0;
    tensor->quantization = (pynn_quantization){count, axis, scales, zero_points};
    return PYNN_OK;
}

pynn_status pynn_armnn_read_info(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                 pynn_fb_table info, pynn_tensor *tensor)
{
    *tensor = (pynn_tensor){.shape = PYNN_UNKNOWN_SHAPE};
    if (!pynn_fb_present(info)) {
        return PYNN_OK;
    }
    int32_t type = pynn_fb_uint8(info, INFO_DATA_TYPE, ARMNN_FLOAT16);
    if (type >= (int32_t)PYNN_COUNT_OF(dtypes)) {
        return pynn_armnn_malformed(reader, entry, "%d is not one of the format's data types",
                                    type);
    }
    tensor->dtype = dtypes[type];
    PYNN_TRY(pynn_armnn_read_shape(reader, entry, info, &tensor->shape));
    return read_quantization(reader, info, tensor);
}

/* The stored type need not be the tensor's: floats are stored as integers. */
static pynn_status read_data(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                             pynn_fb_table constant, pynn_tensor *value)
{
    int32_t tag = pynn_fb_uint8(constant, CONSTANT_DATA_TAG, 0);
    if (tag < DATA_BYTES || tag > DATA_LONGS || !pynn_shape_is_known(&value->shape)) {
        return pynn_armnn_malformed(reader, entry, "a constant lacks its data or its shape");
    }
    pynn_fb_vector data = pynn_fb_payload(pynn_fb_child(constant, CONSTANT_DATA), WRAPPED_VECTOR,
                                          1 << (tag - DATA_BYTES));
    size_t bytes = (size_t)data.count * (size_t)data.element_size;
    if (bytes != pynn_tensor_bytes(value)) {
        return pynn_armnn_malformed(
            reader, entry, "a constant of %s %s needs %zu bytes, but has %zu",
            pynn_dtype_name(value->dtype), pynn_shape_text(&value->shape).text,
            pynn_tensor_bytes(value), bytes);
    }
    value->data = (void *)data.data;
    return PYNN_OK;
}

static pynn_status add_old_filters(pynn_armnn_reader *reader, const char *name, pynn_tensor *value,
                                   pynn_slot **slot)
{
    pynn_buffer *buffer = NULL;
    PYNN_TRY(pynn_buffer_create(pynn_tensor_bytes(value), &buffer, reader->error));
    pynn_shape old = value->shape;
    pynn_armnn_reorder_filters(&old, pynn_dtype_size(value->dtype), true, value->data,
                               pynn_buffer_data(buffer));
    value->data = pynn_buffer_data(buffer);
    value->shape = (pynn_shape){4, {1, old.dims[2], old.dims[3], old.dims[0] * old.dims[1]}};
    value->quantization.axis = value->quantization.count > 1 ? 3 : 0;
    pynn_status status =
        pynn_network_add_constant(reader->network, name, value, buffer, slot, reader->error);
    pynn_buffer_release(buffer);
    return status;
}

pynn_status pynn_armnn_read_constant(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                     const char *name, pynn_fb_table constant, pynn_fb_table info,
                                     bool old_filters, pynn_slot **slot)
{
    pynn_fb_table own = pynn_fb_child(constant, CONSTANT_INFO);
    pynn_tensor value;
    PYNN_TRY(pynn_armnn_read_info(reader, entry, pynn_fb_present(info) ? info : own, &value));
    if (!pynn_shape_is_known(&value.shape)) {
        PYNN_TRY(pynn_armnn_read_shape(reader, entry, own, &value.shape));
    }
    PYNN_TRY(read_data(reader, entry, constant, &value));
    bool reordered = old_filters && value.shape.rank == 4;
    bool copied = reordered || (uintptr_t)value.data % pynn_dtype_size(value.dtype) != 0;
    if (copied && !pynn_fb_spend(&reader->file, pynn_tensor_bytes(&value))) {
        return pynn_fb_status(&reader->file, reader->error);
    }
    return reordered ? add_old_filters(reader, name, &value, slot)
                     : pynn_network_add_constant(reader->network, name, &value, reader->buffer,
                                                 slot, reader->error);
}
