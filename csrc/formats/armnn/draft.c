#include "formats/armnn/draft.h"

#include "base/integers.h"
#include "base/limits.h"
#include "graph/network.h"
#include "layers/common/arithmetic.h"

#include <stdio.h>
#include <string.h>

enum {
    DTYPES_OF_20_08 = PYNN_DTYPE(PYNN_FLOAT32) | PYNN_DTYPE(PYNN_FLOAT16) | PYNN_QUANTIZED |
        PYNN_DTYPE(PYNN_INT32) | PYNN_DTYPE(PYNN_BOOL),
    DTYPES = DTYPES_OF_20_08 | PYNN_DTYPE(PYNN_INT64),
};

bool pynn_armnn_note(pynn_armnn_draft *draft, pynn_status status)
{
    if (draft->status == PYNN_OK) {
        draft->status = status;
    }
    return draft->status == PYNN_OK;
}

void pynn_armnn_refuse(pynn_armnn_draft *draft, const char *format, ...)
{
    if (draft->status != PYNN_OK) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    draft->status = pynn_vfail(draft->error, PYNN_ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
}

bool pynn_armnn_need_constant(pynn_armnn_draft *draft, const pynn_node *node, int32_t input)
{
    if (node->inputs[input] != NULL && node->inputs[input]->data == NULL) {
        pynn_armnn_refuse(draft, "the format needs a constant for its %s",
                          pynn_node_input(node, input)->name);
    }
    return draft->status == PYNN_OK;
}

bool pynn_armnn_need_shape(pynn_armnn_draft *draft, const pynn_tensor *value)
{
    if (!pynn_shape_is_known(&value->shape)) {
        pynn_armnn_refuse(draft, "the shape %s is not known in full",
                          pynn_shape_text(&value->shape).text);
    }
    return draft->status == PYNN_OK;
}

void *pynn_armnn_alloc(pynn_armnn_draft *draft, size_t count, size_t size)
{
    void *memory = draft->status == PYNN_OK
                       ? pynn_region_alloc(draft->region, count, size, draft->error)
                       : NULL;
    if (memory == NULL) {
        pynn_armnn_note(draft, pynn_failure(draft->error));
    }
    return memory;
}

pynn_tensor *pynn_armnn_new_value(pynn_armnn_draft *draft, const pynn_tensor *tensor,
                                  const char *name)
{
    pynn_armnn_value *value = pynn_armnn_alloc(draft, 1, sizeof *value);
    if (value == NULL) {
        draft->placeholder = (pynn_armnn_value){0};
        return &draft->placeholder.tensor;
    }
    *value = (pynn_armnn_value){*tensor, name, .layer = PYNN_UNKNOWN};
    return &value->tensor;
}

bool pynn_armnn_is_embedded(const pynn_armnn_draft *draft, pynn_armnn_tag tag, int32_t input)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(tag);
    for (int32_t i = 0; i < mapping->embedded.count; i++) {
        if (mapping->embedded.values[i] == input) {
            return draft->for_20_08 || mapping->embedding != EMBEDDED_IN_20_08;
        }
    }
    return false;
}

static void check_tensor(pynn_armnn_draft *draft, const pynn_tensor *tensor)
{
    int32_t max_rank = draft->for_20_08 ? ARMNN_MAX_RANK_20_08 : ARMNN_MAX_RANK;
    if (!pynn_dtype_in(tensor->dtype, draft->for_20_08 ? DTYPES_OF_20_08 : DTYPES)) {
        pynn_armnn_refuse(draft, "the format has no %s type", pynn_dtype_name(tensor->dtype));
    } else if (tensor->shape.rank > max_rank) {
        pynn_armnn_refuse(draft, "a tensor has rank %d, but Arm NN's limit is %d",
                          tensor->shape.rank, max_rank);
    } else if (draft->for_20_08) {
        pynn_armnn_need_shape(draft, tensor);
    }
    bool symmetric =
        tensor->quantization.count > 1 || !pynn_dtype_in(tensor->dtype, PYNN_QUANTIZED);
    if (symmetric && (!pynn_has_one_zero_point(tensor) || pynn_zero_point(tensor, 0) != 0)) {
        pynn_armnn_refuse(draft,
                          "the format has zero points only for whole tensors of 8 or 16 bits");
    }
}

static void check_choice(pynn_armnn_draft *draft, const pynn_layer_type *type,
                         const pynn_armnn_field *field, int32_t value)
{
    int32_t choice = pynn_armnn_choice(field, value);
    if (choice != NO_CHOICE &&
        !(draft->for_20_08 && field->choices_in_20_08 > 0 && choice >= field->choices_in_20_08)) {
        return;
    }
    const pynn_field *own = type->fields;
    while (own->offset != field->offset) {
        own++;
    }
    pynn_armnn_refuse(draft, "the format has no %s '%s'", own->name, own->choices[value]);
}

static size_t member_size(pynn_armnn_field_kind kind)
{
    switch (kind) {
    case FIELD_INT:
    case FIELD_FLOAT:
    case FIELD_CHOICE:
    case FIELD_WIDE_CHOICE:
        return sizeof(int32_t);
    case FIELD_BOOL:
        return sizeof(bool);
    case FIELD_INTS:
        return sizeof(pynn_ints);
    default:
        return 0;
    }
}

/* The descriptor that reading the file will give. */
static void *as_read(pynn_armnn_draft *draft, pynn_armnn_tag tag, const uint8_t *given)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(tag);
    size_t size = mapping->type->descriptor_size;
    uint8_t *members = size > 0 ? pynn_armnn_alloc(draft, 1, size) : NULL;
    if (members == NULL) {
        return NULL;
    }
    const void *start = tag == TAG_CONCAT || tag == TAG_SPLITTER ? given : mapping->preset;
    if (start != NULL) {
        memcpy(members, start, size);
    }
    if (mapping->rounding != 0) {
        members[mapping->rounding] = given[mapping->rounding];
    }
    pynn_arithmetic *arithmetic = pynn_arithmetic_member(mapping->type, members);
    if (arithmetic != NULL && given != NULL) {
        *arithmetic = *pynn_arithmetic_member(mapping->type, given);
    }
    for (const pynn_armnn_field *field = mapping->fields; field && field->kind != FIELD_END;
         field++) {
        memcpy(members + field->offset, given + field->offset, member_size(field->kind));
        if (field->choices.count > 0) {
            check_choice(draft, mapping->type, field, *(const int32_t *)(given + field->offset));
        }
    }
    void *copy = NULL;
    if (draft->status == PYNN_OK) {
        pynn_armnn_note(draft, pynn_descriptor_copy(mapping->type, members, draft->region, &copy,
                                                    draft->error));
    }
    return copy;
}

static const char *derived_name(pynn_armnn_draft *draft, const char *suffix)
{
    size_t size = strlen(draft->name) + strlen(suffix) + sizeof "/";
    char *name = pynn_armnn_alloc(draft, size, 1);
    if (name != NULL) {
        (void)snprintf(name, size, "%s/%s", draft->name, suffix);
    }
    return name;
}

static const pynn_node *enlist(pynn_armnn_draft *draft, pynn_armnn_tag tag, const pynn_node *node)
{
    if (draft->status == PYNN_OK && draft->layer_count >= PYNN_MAX_LAYERS) {
        draft->status = pynn_fail(draft->error, PYNN_ERROR_LIMIT,
                                  "the file would have over %d layers", PYNN_MAX_LAYERS);
    }
    if (draft->status != PYNN_OK) {
        return NULL;
    }
    pynn_armnn_layer *layers = pynn_region_grow(
        draft->region, draft->layers, (size_t)draft->layer_count, sizeof *layers, draft->error);
    if (layers == NULL) {
        draft->status = pynn_failure(draft->error);
        return NULL;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_armnn_value_of(node->outputs[i])->layer = draft->layer_count;
        pynn_armnn_value_of(node->outputs[i])->output = i;
    }
    draft->layers = layers;
    layers[draft->layer_count] = (pynn_armnn_layer){tag, *node};
    return &layers[draft->layer_count++].node;
}

static void enlist_constant(pynn_armnn_draft *draft, const pynn_tensor *constant)
{
    pynn_armnn_value *value = pynn_armnn_value_of(constant);
    pynn_node node = {&pynn_type_constant, value->name, .output_count = 1};
    node.outputs = pynn_armnn_alloc(draft, 1, sizeof(pynn_tensor *));
    if (node.outputs != NULL) {
        node.outputs[0] = &value->tensor;
        enlist(draft, TAG_CONSTANT, &node);
    }
}

static void take_inputs(pynn_armnn_draft *draft, pynn_armnn_tag tag, pynn_node *node,
                        const pynn_tensor *const *inputs, int32_t count)
{
    int32_t slots = 0;
    while ((node->type->flags & PYNN_VARIADIC) == 0 &&
           pynn_layer_type_input(node->type, (size_t)slots) != NULL) {
        slots++;
    }
    node->input_count = (int32_t)pynn_max(count, slots);
    node->inputs = pynn_armnn_alloc(draft, (size_t)node->input_count, sizeof(pynn_tensor *));
    for (int32_t i = 0; i < count && draft->status == PYNN_OK; i++) {
        node->inputs[i] = inputs[i];
        if (inputs[i] == NULL) {
            continue;
        }
        check_tensor(draft, inputs[i]);
        if (pynn_armnn_is_embedded(draft, tag, i)) {
            pynn_armnn_need_constant(draft, node, i);
        } else if (inputs[i]->data != NULL &&
                   pynn_armnn_value_of(inputs[i])->layer == PYNN_UNKNOWN) {
            enlist_constant(draft, inputs[i]);
        }
    }
}

/* The shapes are inferred, but those of a Fill and a StandIn may be known only as declared. */
static void make_outputs(pynn_armnn_draft *draft, pynn_armnn_tag tag, pynn_node *node,
                         const pynn_tensor *const *likes)
{
    const pynn_layer_type *type = node->type;
    node->output_count =
        type->count_outputs != NULL ? type->count_outputs(node->descriptor) : type->output_count;
    node->outputs = pynn_armnn_alloc(draft, (size_t)node->output_count, sizeof(pynn_tensor *));
    pynn_shape *shapes = pynn_armnn_alloc(draft, (size_t)node->output_count, sizeof *shapes);
    for (int32_t i = 0; i < node->output_count && draft->status == PYNN_OK; i++) {
        node->outputs[i] = pynn_armnn_new_value(draft, likes[i], "");
        node->outputs[i]->data = NULL;
    }
    if (draft->status != PYNN_OK ||
        !pynn_armnn_note(draft, pynn_node_infer(node, shapes, draft->error))) {
        return;
    }
    for (int32_t i = 0; i < node->output_count && tag != TAG_FILL && tag != TAG_STAND_IN; i++) {
        node->outputs[i]->shape = shapes[i];
    }
}

/* A file must load again. A layer that pynn cannot run is no obstacle to that. */
static void check_layer(pynn_armnn_draft *draft, pynn_armnn_tag tag, const pynn_node *node)
{
    pynn_status status = pynn_node_check(node, draft->error);
    if (status != PYNN_ERROR_UNSUPPORTED || !pynn_armnn_may_not_run(tag)) {
        pynn_armnn_note(draft, status);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->shape.rank == 0 && !pynn_armnn_takes_scalars(tag)) {
            node->outputs[i]->shape = (pynn_shape){1, {1}};
        }
        check_tensor(draft, node->outputs[i]);
    }
}

const pynn_node *pynn_armnn_append(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                   const void *descriptor, const pynn_tensor *const *inputs,
                                   int32_t input_count, const pynn_tensor *const *likes)
{
    const pynn_layer_type *type = pynn_armnn_mapping_of(tag)->type;
    if (draft->for_20_08 && tag > TAG_LAST_OF_20_08) {
        pynn_armnn_refuse(draft, "the format has no %s layer", type->name);
    }
    pynn_node node = {type, derived_name(draft, type->name), as_read(draft, tag, descriptor)};
    take_inputs(draft, tag, &node, inputs, input_count);
    if (draft->status == PYNN_OK) {
        make_outputs(draft, tag, &node, likes);
    }
    if (draft->status == PYNN_OK) {
        check_layer(draft, tag, &node);
    }
    if (draft->status == PYNN_ERROR_VALIDATION) {
        draft->status = PYNN_ERROR_UNSUPPORTED;
    }
    return enlist(draft, tag, &node);
}
