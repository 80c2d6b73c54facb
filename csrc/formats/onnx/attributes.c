/* A node's attributes, as its mapper asks for them. */
#include "formats/onnx/op.h"

#include <string.h>

static const pynn_onnx_attribute *find(const pynn_onnx_op *op, const char *name)
{
    for (int32_t i = 0; i < op->node->attribute_count; i++) {
        if (strcmp(op->node->attributes[i].name, name) == 0) {
            return &op->node->attributes[i];
        }
    }
    return NULL;
}

bool pynn_onnx_has(const pynn_onnx_op *op, const char *name)
{
    return find(op, name) != NULL;
}

bool pynn_onnx_require(pynn_onnx_op *op, const char *name)
{
    if (!pynn_onnx_has(op, name)) {
        pynn_onnx_invalid(op, "it lacks the attribute '%s'", name);
    }
    return pynn_onnx_ok(op);
}

const pynn_onnx_attribute *pynn_onnx_attribute_of(pynn_onnx_op *op, const char *name,
                                                  pynn_onnx_attribute_kind kind)
{
    const pynn_onnx_attribute *attribute = find(op, name);
    if (attribute != NULL && attribute->kind != kind) {
        pynn_onnx_invalid(op, "the attribute '%s' has type %d, expected %d", name, attribute->kind,
                          kind);
    }
    return pynn_onnx_ok(op) ? attribute : NULL;
}

/* ---- Single values. Some writers leave out a value of zero. ---- */

int64_t pynn_onnx_int64(pynn_onnx_op *op, const char *name, int64_t fallback)
{
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, name, ONNX_KIND_INT);
    return attribute != NULL ? pynn_pb_integer(attribute->message, ONNX_ATTRIBUTE_INT, 0)
                             : fallback;
}

int32_t pynn_onnx_int(pynn_onnx_op *op, const char *name, int32_t fallback)
{
    return (int32_t)pynn_clamp(pynn_onnx_int64(op, name, fallback), INT32_MIN, INT32_MAX);
}

bool pynn_onnx_flag(pynn_onnx_op *op, const char *name, bool fallback)
{
    return pynn_onnx_int64(op, name, fallback) != 0;
}

static float float_of(uint64_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float pynn_onnx_float(pynn_onnx_op *op, const char *name, float fallback)
{
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, name, ONNX_KIND_FLOAT);
    if (attribute == NULL) {
        return fallback;
    }
    pynn_pb_numbers numbers = {attribute->message, ONNX_ATTRIBUTE_FLOAT, PYNN_PB_FIXED32};
    uint64_t bits;
    return pynn_pb_next_number(&numbers, &bits) ? float_of(bits) : 0;
}

static const char *text_of(pynn_onnx_op *op, pynn_pb_message string)
{
    char *text = pynn_onnx_alloc(op, string.size + 1, 1);
    if (text != NULL && string.size > 0) {
        memcpy(text, string.data, string.size);
    }
    return text != NULL ? text : "";
}

const char *pynn_onnx_text(pynn_onnx_op *op, const char *name, const char *fallback)
{
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, name, ONNX_KIND_STRING);
    return attribute != NULL
               ? text_of(op, pynn_pb_string(attribute->message, ONNX_ATTRIBUTE_STRING))
               : fallback;
}

int32_t pynn_onnx_choice(pynn_onnx_op *op, const char *name, const char *const *choices,
                         int32_t fallback)
{
    const char *text = pynn_onnx_text(op, name, NULL);
    if (text == NULL) {
        return fallback;
    }
    for (int32_t i = 0; choices[i] != NULL; i++) {
        if (strcmp(choices[i], text) == 0) {
            return i;
        }
    }
    pynn_onnx_refuse(op, "its %s is '%.200s'", name, text);
    return fallback;
}

pynn_dtype pynn_onnx_dtype(pynn_onnx_op *op, const char *name, pynn_dtype fallback)
{
    int64_t code = pynn_onnx_int64(op, name, ONNX_UNDEFINED);
    pynn_onnx_element element = pynn_onnx_element_of(code);
    if (code != ONNX_UNDEFINED && element.bits < 8) {
        pynn_onnx_refuse(op, "its attribute '%s' is the type %s", name, element.name);
    }
    return element.bits >= 8 ? element.dtype : fallback;
}

/* ---- Lists ---- */

static pynn_pb_message list_of(pynn_onnx_op *op, const char *name, pynn_onnx_attribute_kind kind)
{
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, name, kind);
    if (attribute != NULL && attribute->message.size > INT32_MAX) {
        pynn_onnx_invalid(op, "the attribute '%s' is too long", name);
    }
    return attribute != NULL && pynn_onnx_ok(op) ? attribute->message : (pynn_pb_message){0};
}

pynn_ints pynn_onnx_ints(pynn_onnx_op *op, const char *name)
{
    pynn_pb_numbers numbers = {list_of(op, name, ONNX_KIND_INTS), ONNX_ATTRIBUTE_INTS,
                               PYNN_PB_VARINT};
    int32_t *values = pynn_onnx_alloc(op, pynn_pb_count_numbers(numbers), sizeof *values);
    int32_t count = 0;
    for (uint64_t bits; values != NULL && pynn_pb_next_number(&numbers, &bits);) {
        values[count++] = (int32_t)pynn_clamp((int64_t)bits, INT32_MIN, INT32_MAX);
    }
    return (pynn_ints){count, values};
}

pynn_onnx_float_list pynn_onnx_floats(pynn_onnx_op *op, const char *name)
{
    pynn_pb_numbers numbers = {list_of(op, name, ONNX_KIND_FLOATS), ONNX_ATTRIBUTE_FLOATS,
                               PYNN_PB_FIXED32};
    float *values = pynn_onnx_alloc(op, pynn_pb_count_numbers(numbers), sizeof *values);
    int32_t count = 0;
    for (uint64_t bits; values != NULL && pynn_pb_next_number(&numbers, &bits);) {
        values[count++] = float_of(bits);
    }
    return (pynn_onnx_float_list){count, values};
}

pynn_onnx_text_list pynn_onnx_texts(pynn_onnx_op *op, const char *name)
{
    pynn_pb_message rest = list_of(op, name, ONNX_KIND_STRINGS);
    const char **values =
        pynn_onnx_alloc(op, pynn_pb_count(rest, ONNX_ATTRIBUTE_STRINGS), sizeof(const char *));
    int32_t count = 0;
    for (pynn_pb_message item;
         values != NULL && pynn_pb_next(&rest, ONNX_ATTRIBUTE_STRINGS, &item);) {
        values[count++] = text_of(op, item);
    }
    return (pynn_onnx_text_list){count, values};
}
