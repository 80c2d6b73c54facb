/* Tensors: what the file says of them, and the slots that carry them. */
#include "formats/tflite/reader.h"

#include <string.h>

static const pynn_dtype dtypes[] = {
    [TYPE_FLOAT32] = PYNN_FLOAT32,   [TYPE_FLOAT16] = PYNN_FLOAT16,     [TYPE_INT32] = PYNN_INT32,
    [TYPE_UINT8] = PYNN_UINT8,       [TYPE_INT64] = PYNN_INT64,         [TYPE_BOOL] = PYNN_BOOL,
    [TYPE_INT16] = PYNN_INT16,       [TYPE_COMPLEX64] = PYNN_COMPLEX64, [TYPE_INT8] = PYNN_INT8,
    [TYPE_FLOAT64] = PYNN_FLOAT64,   [TYPE_UINT32] = PYNN_UINT32,       [TYPE_UINT16] = PYNN_UINT16,
    [TYPE_BFLOAT16] = PYNN_BFLOAT16, [TYPE_INT4] = PYNN_INT8,           [TYPE_INT2] = PYNN_INT8,
    [TYPE_UINT4] = PYNN_UINT8,
};

int32_t pynn_tflite_type_of(pynn_dtype dtype)
{
    if (dtype == PYNN_INT4 || dtype == PYNN_UINT4) {
        return dtype == PYNN_INT4 ? TYPE_INT4 : TYPE_UINT4;
    }
    for (size_t type = 0; dtype != PYNN_DTYPE_UNKNOWN && type < PYNN_COUNT_OF(dtypes); type++) {
        if (dtypes[type] == dtype) {
            return (int32_t)type;
        }
    }
    return PYNN_UNKNOWN;
}

static pynn_dtype dtype_of(const pynn_tflite_tensor *tensor)
{
    size_t type = (size_t)pynn_tflite_type(tensor);
    if (tensor->signed_bytes) {
        return PYNN_INT8;
    }
    return type < PYNN_COUNT_OF(dtypes) ? dtypes[type] : PYNN_DTYPE_UNKNOWN;
}

pynn_bytes pynn_tflite_data(const pynn_tflite_graph *graph, int32_t number)
{
    const pynn_tflite_tensor *tensor = &graph->tensors[number];
    if (tensor->computed) {
        return (pynn_bytes){0};
    }
    return pynn_tflite_buffer(graph->reader, pynn_fb_uint32(tensor->table, TENSOR_BUFFER, 0));
}

bool pynn_tflite_is_scratch(const pynn_tflite_graph *graph, int32_t number)
{
    const pynn_tflite_tensor *tensor = &graph->tensors[number];
    pynn_fb_vector shape = pynn_fb_scalars(tensor->table, TENSOR_SHAPE, sizeof(int32_t));
    for (int32_t axis = 0; axis < shape.count; axis++) {
        if (pynn_fb_int_at(shape, axis) == 0) {
            return false;
        }
    }
    return tensor->slot == NULL && !tensor->computed && pynn_tflite_data(graph, number).size == 0 &&
           !pynn_fb_bool(tensor->table, TENSOR_IS_VARIABLE, false) &&
           pynn_fb_uint32(tensor->table, TENSOR_EXTERNAL_BUFFER, 0) == 0;
}

const char *pynn_tflite_foreign_type(const pynn_tflite_graph *graph, int32_t number)
{
    const pynn_tflite_tensor *tensor = &graph->tensors[number];
    pynn_fb_table quantization = pynn_fb_child(tensor->table, TENSOR_QUANTIZATION);
    int32_t details = pynn_fb_uint8(quantization, QUANTIZATION_DETAILS_TAG, 0);
    if (details == DETAILS_CUSTOM || details > DETAILS_MULTI_AXIS) {
        return "custom-quantized";
    }
    if (details != 0 && pynn_tflite_data(graph, number).size == 0) {
        return "non-constant blockwise or multi-axis";
    }
    switch (pynn_tflite_type(tensor)) {
    case TYPE_STRING:
        return "string";
    case TYPE_COMPLEX128:
        return "complex128";
    case TYPE_UINT64:
        return "uint64";
    case TYPE_VARIANT:
        return "variant (tensor list)";
    case TYPE_RESOURCE:
        return pynn_tflite_is_handle(tensor) ? NULL : "resource";
    case TYPE_INT4:
    case TYPE_INT2:
    case TYPE_UINT4:
        return pynn_tflite_data(graph, number).size > 0 ? NULL : "non-constant 2-bit or 4-bit";
    default:
        return dtype_of(tensor) != PYNN_DTYPE_UNKNOWN ? NULL : "float8 or newer";
    }
}

pynn_status pynn_tflite_blame_tensor(const pynn_tflite_graph *graph, int32_t number)
{
    pynn_fb_vector name = pynn_fb_payload(graph->tensors[number].table, TENSOR_NAME, 1);
    return pynn_error_prefix(graph->reader->error, "tensor %d ('%.*s') of subgraph %d: ", number,
                             (int)pynn_min(name.count, 200),
                             name.count > 0 ? (const char *)name.data : "", graph->number);
}

static pynn_status read_shape(const pynn_tflite_graph *graph, pynn_fb_table table,
                              pynn_tflite_trust trust, pynn_shape *shape)
{
    *shape = PYNN_UNKNOWN_SHAPE;
    if (trust == PYNN_TFLITE_NO_SHAPE) {
        return PYNN_OK;
    }
    pynn_fb_vector sizes = pynn_fb_scalars(table, TENSOR_SHAPE, sizeof(int32_t));
    pynn_fb_vector signature = pynn_fb_scalars(table, TENSOR_SHAPE_SIGNATURE, sizeof(int32_t));
    if (sizes.count > PYNN_MAX_RANK) {
        return pynn_fail(graph->reader->error, PYNN_ERROR_LIMIT,
                         "it has rank %d, but the limit is %d", sizes.count, PYNN_MAX_RANK);
    }
    bool stored = trust == PYNN_TFLITE_STORED_SHAPE;
    bool sure = pynn_fb_bool(table, TENSOR_HAS_RANK, false) || signature.count > 0;
    if (sizes.count == 0 && !sure && !stored &&
        (graph->states_ranks || trust == PYNN_TFLITE_SURE_SHAPE)) {
        return PYNN_OK;
    }
    *shape = pynn_shape_of_rank(sizes.count);
    for (int32_t i = 0; i < sizes.count && (sure || trust != PYNN_TFLITE_SURE_SHAPE); i++) {
        if (stored || pynn_fb_int_at(signature, i) != -1) {
            shape->dims[i] = (int32_t)pynn_fb_int_at(sizes, i);
        }
    }
    if (stored && !pynn_shape_is_known(shape)) {
        return pynn_fail(graph->reader->error, PYNN_ERROR_FORMAT,
                         "it holds values, but its shape %s is not known",
                         pynn_shape_text(shape).text);
    }
    return PYNN_OK;
}

/* Files give scales to tensors of any type, where most operators ignore them. */
static pynn_status read_quantization(pynn_tflite_reader *reader, const pynn_tflite_tensor *tensor,
                                     pynn_tensor *info)
{
    pynn_error *error = reader->error;
    if (!pynn_dtype_in(info->dtype, tensor->wide_scales ? PYNN_INTEGERS : PYNN_QUANTIZED)) {
        return PYNN_OK;
    }
    pynn_fb_table table = pynn_fb_child(tensor->table, TENSOR_QUANTIZATION);
    pynn_fb_vector scales = pynn_fb_scalars(table, QUANTIZATION_SCALES, sizeof(float));
    pynn_fb_vector zeros = pynn_fb_scalars(table, QUANTIZATION_ZERO_POINTS, sizeof(int64_t));
    bool blank = scales.count == 1 && pynn_fb_float_at(scales, 0) == 0 &&
                 pynn_fb_int_at(zeros, 0) == 0 && !tensor->wide_scales;
    if (scales.count == 0 || blank) {
        return PYNN_OK;
    }
    if (zeros.count > 1 && zeros.count != scales.count) {
        return pynn_fail(error, PYNN_ERROR_FORMAT, "it has %d scale(s) but %d zero points",
                         scales.count, zeros.count);
    }
    const float *own_scales =
        pynn_region_copy(&reader->region, scales.data, scales.count, sizeof(float), error);
    PYNN_TRY_POINTER(own_scales, error);
    int32_t *own_zeros = pynn_region_alloc(&reader->region, scales.count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(own_zeros, error);
    for (int32_t i = 0; i < scales.count && zeros.count > 0 && !tensor->signed_bytes; i++) {
        int64_t zero;
        memcpy(&zero, zeros.data + (zeros.count > 1 ? i : 0) * sizeof zero, sizeof zero);
        own_zeros[i] = (int32_t)pynn_clamp(zero, INT32_MIN, INT32_MAX);
    }
    /* A bias may name the axis of its weights. */
    bool has_axis = scales.count > 1 &&
                    pynn_fb_payload(tensor->table, TENSOR_SHAPE, sizeof(int32_t)).count != 1;
    int32_t axis = has_axis ? pynn_fb_int32(table, QUANTIZATION_AXIS, 0) : 0;
    info->quantization = (pynn_quantization){scales.count, axis, own_scales, own_zeros};
    return PYNN_OK;
}

pynn_status pynn_tflite_describe(const pynn_tflite_graph *graph, int32_t number,
                                 pynn_tflite_trust trust, pynn_tensor *info)
{
    const pynn_tflite_tensor *tensor = &graph->tensors[number];
    pynn_dtype dtype = dtype_of(tensor);
    *info = (pynn_tensor){.dtype = dtype != PYNN_DTYPE_UNKNOWN ? dtype : PYNN_UINT8};
    if (read_shape(graph, tensor->table, trust, &info->shape) != PYNN_OK ||
        read_quantization(graph->reader, tensor, info) != PYNN_OK ||
        pynn_tensor_check(info, graph->reader->error) != PYNN_OK) {
        return pynn_tflite_blame_tensor(graph, number);
    }
    return PYNN_OK;
}

static pynn_status read_name(const pynn_tflite_graph *graph, int32_t number, const char **name)
{
    return pynn_fb_text(graph->tensors[number].table, TENSOR_NAME, &graph->reader->region, name,
                        graph->reader->error);
}

static pynn_status identify(pynn_tflite_graph *graph, int32_t number, const char *name,
                            pynn_slot *slot)
{
    graph->tensors[number].slot = slot;
    return pynn_slot_identify(slot, name, graph->inlined ? PYNN_UNKNOWN : number,
                              graph->reader->error);
}

pynn_status pynn_tflite_define(pynn_tflite_graph *graph, int32_t number, pynn_tflite_trust trust,
                               pynn_slot *slot)
{
    pynn_tensor info;
    PYNN_TRY(pynn_tflite_describe(graph, number, trust, &info));
    PYNN_TRY(pynn_slot_declare(slot, &info, graph->reader->error));
    const char *name;
    PYNN_TRY(read_name(graph, number, &name));
    return identify(graph, number, name, slot);
}

pynn_status pynn_tflite_copy_constant(pynn_tflite_graph *graph, int32_t source, int32_t number)
{
    const char *name;
    PYNN_TRY(read_name(graph, number, &name));
    pynn_tensor value;
    pynn_buffer *owner;
    pynn_slot *slot = NULL;
    pynn_status status = pynn_tflite_load(graph, source, &value, &owner);
    if (status == PYNN_OK && source != number) {
        pynn_tensor own;
        status = pynn_tflite_describe(graph, number, PYNN_TFLITE_NO_SHAPE, &own);
        value.quantization = pynn_is_quantized(&own) ? own.quantization : value.quantization;
    }
    if (status == PYNN_OK) {
        status = pynn_network_add_constant(graph->network, name, &value, owner, &slot,
                                           graph->reader->error);
    }
    pynn_buffer_release(owner);
    return status == PYNN_OK ? identify(graph, number, name, slot) : status;
}

static pynn_status add_first_value(pynn_tflite_graph *graph, int32_t number)
{
    int32_t variable;
    PYNN_TRY(pynn_tflite_tensor_variable(graph, number, &variable));
    if (variable == PYNN_UNKNOWN) {
        return pynn_tflite_copy_constant(graph, number, number);
    }
    pynn_slot *slot;
    PYNN_TRY(pynn_tflite_read_variable(graph, variable, &slot));
    return pynn_tflite_define(graph, number, PYNN_TFLITE_NO_SHAPE, slot);
}

pynn_status pynn_tflite_value(pynn_tflite_graph *graph, int32_t number, pynn_slot **slot)
{
    if (graph->tensors[number].slot == NULL) {
        PYNN_TRY(add_first_value(graph, number));
    }
    *slot = graph->tensors[number].slot;
    return pynn_fb_reuse_name(&graph->reader->file, (*slot)->name, 1, graph->reader->error);
}
