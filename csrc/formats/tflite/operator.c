/* Finding out what an operator is, and reading its options and constant operands. */
#include "formats/tflite/operator.h"

#include "base/limits.h"
#include "formats/tflite/mappers.h"
#include "layers/matrix/weighted_sum.h"

#include <stdio.h>

static pynn_status blame(const pynn_tflite_operator *op)
{
    return pynn_error_prefix(op->error, "operator %d (%.200s) of subgraph %d: ", op->index,
                             op->name, op->graph->number);
}

pynn_status pynn_tflite_invalid(const pynn_tflite_operator *op, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pynn_vfail(op->error, PYNN_ERROR_FORMAT, format, arguments);
    va_end(arguments);
    return blame(op);
}

bool pynn_tflite_explain(pynn_tflite_cause *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause->text, sizeof cause->text, format, arguments);
    va_end(arguments);
    return true;
}

pynn_status pynn_tflite_expect_outputs(const pynn_tflite_operator *op, int32_t count)
{
    if (op->outputs.count != count) {
        return pynn_tflite_invalid(op, "it has %d output(s), expected %d", op->outputs.count,
                                   count);
    }
    return PYNN_OK;
}

static pynn_status identify(pynn_tflite_operator *op, pynn_fb_table code_table)
{
    int32_t code = pynn_tflite_builtin_code(code_table);
    if (code == BUILTIN_CUSTOM) {
        PYNN_TRY(pynn_fb_text(code_table, CODE_CUSTOM, op->region, &op->name, op->error));
        op->mapping = pynn_tflite_custom(op->name);
        return PYNN_OK;
    }
    op->mapping = pynn_tflite_builtin(code);
    op->name = op->mapping->name;
    if (op->name == NULL) {
        char name[sizeof "BUILTIN_-2147483648"];
        int length = snprintf(name, sizeof name, "BUILTIN_%d", code);
        op->name = pynn_region_text(op->region, name, (size_t)length, op->error);
        PYNN_TRY_POINTER(op->name, op->error);
    }
    return PYNN_OK;
}

pynn_fb_table pynn_tflite_options_of(pynn_fb_table operator_table, int32_t *tag)
{
    int32_t second = pynn_fb_uint8(operator_table, OPERATOR_SECOND_OPTIONS_TAG, NO_OPTIONS);
    *tag = second != NO_OPTIONS ? SECOND_OPTIONS + second
                                : pynn_fb_uint8(operator_table, OPERATOR_OPTIONS_TAG, NO_OPTIONS);
    if (*tag == NO_OPTIONS) {
        return (pynn_fb_table){.file = operator_table.file};
    }
    return pynn_fb_child(operator_table,
                         second != NO_OPTIONS ? OPERATOR_SECOND_OPTIONS : OPERATOR_OPTIONS);
}

pynn_status pynn_tflite_open_operator(pynn_tflite_graph *graph, pynn_fb_table table, int32_t index,
                                      pynn_tflite_operator *op)
{
    pynn_tflite_reader *reader = graph->reader;
    *op = (pynn_tflite_operator){
        .graph = graph,
        .table = table,
        .index = index,
        .name = "unknown",
        .options = {.file = table.file},
        .region = &reader->region,
        .error = reader->error,
    };
    uint32_t code = pynn_fb_uint32(table, OPERATOR_CODE, 0);
    if (code >= (uint32_t)reader->codes.count) {
        return pynn_tflite_invalid(op, "it names operator code %u, but the model lists %d", code,
                                   reader->codes.count);
    }
    PYNN_TRY(identify(op, pynn_fb_table_at(reader->codes, code)));
    int32_t tag;
    pynn_fb_table options = pynn_tflite_options_of(table, &tag);
    if (tag == op->mapping->options) {
        op->options = options;
    }
    if (pynn_tflite_tensor_list(graph, table, OPERATOR_INPUTS, true, &op->inputs) != PYNN_OK ||
        pynn_tflite_tensor_list(graph, table, OPERATOR_OUTPUTS, false, &op->outputs) != PYNN_OK) {
        return blame(op);
    }
    return PYNN_OK;
}

/* Whether an operand may be 4-bit or in blocks. An integer product may yet refuse blocks. */
static bool takes_compact(const pynn_tflite_operator *op, int32_t position)
{
    const pynn_layer_type *type = op->mapping->type;
    if (type == NULL || (type->flags & PYNN_COMPACT_WEIGHTS) == 0 || op->outputs.count == 0) {
        return false;
    }
    int32_t result = pynn_tflite_type(&op->graph->tensors[op->outputs.values[0]]);
    if (type->traits.weighted) {
        return position == PYNN_WEIGHTS && result != TYPE_INT32;
    }
    return result == TYPE_FLOAT32;
}

pynn_status pynn_tflite_mark_operands(pynn_tflite_operator *op)
{
    pynn_tflite_tensor *tensors = op->graph->tensors;
    bool wide_scales = (op->mapping->flags & PYNN_TFLITE_WIDE_SCALES) != 0;
    bool hybrid = (op->mapping->flags & PYNN_TFLITE_HYBRID) != 0 && op->outputs.count > 0 &&
                  pynn_tflite_type(&tensors[op->outputs.values[0]]) == TYPE_FLOAT32;
    for (int32_t i = 0; i < op->inputs.count; i++) {
        if (op->inputs.values[i] >= 0) {
            pynn_tflite_tensor *tensor = &tensors[op->inputs.values[i]];
            tensor->used = true;
            tensor->expanded |= !takes_compact(op, i);
            tensor->wide_scales |= wide_scales;
            tensor->signed_bytes |= hybrid && i > 0 && pynn_tflite_type(tensor) == TYPE_UINT8;
        }
    }
    for (int32_t i = 0; i < op->outputs.count; i++) {
        tensors[op->outputs.values[i]].computed = true;
        tensors[op->outputs.values[i]].wide_scales |= wide_scales;
    }
    return PYNN_OK;
}

/* The name of the first type among `numbers` that the operator's layer cannot take, or NULL. */
static const char *find_foreign_type(const pynn_tflite_operator *op, pynn_ints numbers)
{
    for (int32_t i = 0; i < numbers.count; i++) {
        int32_t number = numbers.values[i];
        if (number < 0) {
            continue;
        }
        if (pynn_tflite_type(&op->graph->tensors[number]) == TYPE_RESOURCE) {
            if ((op->mapping->flags & PYNN_TFLITE_HANDLES) == 0) {
                return "resource";
            }
        } else if (pynn_tflite_foreign_type(op->graph, number) != NULL) {
            return pynn_tflite_foreign_type(op->graph, number);
        }
    }
    return NULL;
}

bool pynn_tflite_refuse_tensors(const pynn_tflite_operator *op, pynn_tflite_cause *cause)
{
    const char *type = find_foreign_type(op, op->inputs);
    type = type != NULL ? type : find_foreign_type(op, op->outputs);
    return type != NULL && pynn_tflite_explain(cause, "it uses %s tensors, which pynn lacks", type);
}

static bool is_refused(const pynn_tflite_operator *op, pynn_tflite_cause *cause)
{
    if (op->mapping->map == NULL) {
        const char *known = pynn_tflite_explain_missing(op->name);
        return (known[0] == '\0' && pynn_tflite_refuse_tensors(op, cause)) ||
               pynn_tflite_explain(cause, "%s", known);
    }
    bool calls = (op->mapping->flags & PYNN_TFLITE_CALLS) != 0;
    return (!calls && pynn_tflite_refuse_tensors(op, cause)) ||
           pynn_tflite_refuse_options(op, cause);
}

pynn_status pynn_tflite_map_operator(pynn_tflite_operator *op)
{
    pynn_tflite_cause cause;
    if (is_refused(op, &cause)) {
        return pynn_tflite_emit_missing(op, cause.text);
    }
    for (int32_t i = 0; i < op->mapping->operands; i++) {
        if (pynn_tflite_operand(op, i) < 0) {
            return pynn_tflite_invalid(op, "it lacks input %d of the %d that it needs", i,
                                       op->mapping->operands);
        }
    }
    return op->mapping->map(op);
}

pynn_bytes pynn_tflite_custom_options(const pynn_tflite_operator *op)
{
    pynn_bytes bytes =
        pynn_tflite_bytes(op->table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_CUSTOM_OPTIONS_OFFSET,
                          OPERATOR_CUSTOM_OPTIONS_SIZE);
    return pynn_fb_spend(op->table.file, bytes.size) ? bytes : (pynn_bytes){0};
}

/* The values of an operand that is a plain constant of int32 or int64, saturated to 32 bits. For
 * any other operand, the count is PYNN_UNKNOWN. */
static pynn_status read_constant_list(pynn_tflite_operator *op, int32_t position, pynn_ints *list)
{
    *list = (pynn_ints){.count = PYNN_UNKNOWN};
    int32_t number = pynn_tflite_operand(op, position);
    if (number < 0) {
        return PYNN_OK;
    }
    const pynn_tflite_tensor *tensor = &op->graph->tensors[number];
    int32_t type = pynn_tflite_type(tensor);
    pynn_bytes bytes = pynn_tflite_data(op->graph, number);
    if ((type != TYPE_INT32 && type != TYPE_INT64) || bytes.size == 0 ||
        pynn_fb_has(tensor->table, TENSOR_SPARSITY)) {
        return PYNN_OK;
    }
    pynn_tensor info;
    PYNN_TRY(pynn_tflite_describe(op->graph, number, PYNN_TFLITE_STORED_SHAPE, &info));
    int32_t count = pynn_elements(&info);
    size_t size = pynn_tensor_bytes(&info);
    if (size > bytes.size || count > PYNN_MAX_SLOTS || !pynn_fb_spend(op->table.file, size)) {
        return PYNN_OK;
    }
    int32_t *values = pynn_region_alloc(op->region, count, sizeof *values, op->error);
    PYNN_TRY_POINTER(values, op->error);
    size_t width = pynn_dtype_size(info.dtype);
    for (int32_t i = 0; i < count; i++) {
        int64_t value = pynn_load_signed((const uint8_t *)bytes.data + i * width, width);
        values[i] = (int32_t)pynn_clamp(value, INT32_MIN, INT32_MAX);
    }
    *list = (pynn_ints){count, values};
    return PYNN_OK;
}

pynn_status pynn_tflite_absorb_list(pynn_tflite_operator *op, int32_t position, pynn_ints *list)
{
    pynn_ints constant;
    PYNN_TRY(read_constant_list(op, position, &constant));
    if (constant.count != PYNN_UNKNOWN) {
        *list = constant;
        op->absorbed |= 1U << position;
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_absorb(pynn_tflite_operator *op, int32_t position, int32_t count,
                               int32_t *values)
{
    pynn_ints constant;
    PYNN_TRY(read_constant_list(op, position, &constant));
    if (constant.count == count) {
        for (int32_t i = 0; i < constant.count; i++) {
            values[i] = constant.values[i];
        }
        op->absorbed |= 1U << position;
    }
    return PYNN_OK;
}
