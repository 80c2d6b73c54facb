/* Reading, setting and copying descriptors through their field tables. */
#include "graph/network.h"

#include <math.h>
#include <string.h>

const pynn_field *pynn_layer_type_field(const pynn_layer_type *type, size_t index)
{
    const pynn_field *field = type->fields;
    for (; field != NULL && field->name != NULL && index > 0; index--) {
        field++;
    }
    return field != NULL && field->name != NULL ? field : NULL;
}

const pynn_field *pynn_find_field(const pynn_layer_type *type, const char *name)
{
    for (const pynn_field *field = type->fields; field != NULL && field->name != NULL; field++) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

pynn_setting pynn_layer_setting(const pynn_layer *layer, const pynn_field *field)
{
    const void *member = (const char *)layer->node.descriptor + field->offset;
    pynn_setting setting = {.name = field->name};
    switch (field->kind) {
    case PYNN_FIELD_INT:
        setting.number = *(const int32_t *)member;
        break;
    case PYNN_FIELD_BOOL:
        setting.number = *(const bool *)member;
        break;
    case PYNN_FIELD_FLOAT:
        setting.number = *(const float *)member;
        break;
    case PYNN_FIELD_CHOICE:
        setting.text = field->choices[*(const int32_t *)member];
        break;
    case PYNN_FIELD_SPATIAL:
        setting.ints = member;
        setting.count = (size_t)field->axes;
        break;
    case PYNN_FIELD_PADDING:
        if (((const pynn_padding *)member)->same) {
            setting.text = "same";
        } else {
            setting.ints = (const int32_t *)((const pynn_padding *)member)->amounts;
            setting.count = 2 * (size_t)field->axes;
        }
        break;
    case PYNN_FIELD_INTS:
    case PYNN_FIELD_PAIRS:
        setting.ints = ((const pynn_ints *)member)->values;
        setting.count = (size_t)((const pynn_ints *)member)->count;
        break;
    case PYNN_FIELD_TEXT:
        setting.text = *(const char *const *)member;
        break;
    case PYNN_FIELD_BYTES:
        setting.text = ((const pynn_bytes *)member)->data;
        setting.count = ((const pynn_bytes *)member)->size;
        break;
    }
    return setting;
}

static pynn_status refuse_choice(const pynn_field *field, const char *found, pynn_error *error)
{
    pynn_fail(error, PYNN_ERROR_VALIDATION, "is '%.100s', expected one of", found);
    for (const char *const *choice = field->choices; *choice != NULL; choice++) {
        pynn_error_append(error, "%s '%s'", choice == field->choices ? "" : ",", *choice);
    }
    return PYNN_ERROR_VALIDATION;
}

static pynn_status set_choice(const pynn_field *field, const char *text, int32_t *member,
                              pynn_error *error)
{
    for (int32_t i = 0; text != NULL && field->choices[i] != NULL; i++) {
        if (strcmp(field->choices[i], text) == 0) {
            *member = i;
            return PYNN_OK;
        }
    }
    return refuse_choice(field, text != NULL ? text : "", error);
}

static pynn_status set_ints(const pynn_setting *setting, int32_t count, void *member,
                            pynn_error *error)
{
    if (setting->count != (size_t)count) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "has %zu value(s), expected %d",
                         setting->count, count);
    }
    memcpy(member, setting->ints, setting->count * sizeof *setting->ints);
    return PYNN_OK;
}

static pynn_status set_padding(const pynn_field *field, const pynn_setting *setting,
                               pynn_padding *padding, pynn_error *error)
{
    *padding = (pynn_padding){0};
    if (setting->text == NULL) {
        return set_ints(setting, 2 * field->axes, padding->amounts, error);
    }
    padding->same = strcmp(setting->text, "same") == 0;
    if (!padding->same && strcmp(setting->text, "valid") != 0) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "is '%.100s', expected 'same', 'valid' or amounts", setting->text);
    }
    return PYNN_OK;
}

static pynn_status set(const pynn_field *field, const pynn_setting *setting, void *member,
                       pynn_error *error)
{
    double number = setting->number;
    switch (field->kind) {
    case PYNN_FIELD_INT:
        if (!(number >= INT32_MIN && number <= INT32_MAX && number == floor(number))) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION, "is %g, expected an int32", number);
        }
        *(int32_t *)member = (int32_t)number;
        break;
    case PYNN_FIELD_BOOL:
        *(bool *)member = number != 0;
        break;
    case PYNN_FIELD_FLOAT:
        *(float *)member = (float)number;
        break;
    case PYNN_FIELD_CHOICE:
        return set_choice(field, setting->text, member, error);
    case PYNN_FIELD_SPATIAL:
        return set_ints(setting, field->axes, member, error);
    case PYNN_FIELD_PADDING:
        return set_padding(field, setting, member, error);
    case PYNN_FIELD_INTS:
    case PYNN_FIELD_PAIRS:
        if (setting->count > INT32_MAX ||
            (field->kind == PYNN_FIELD_PAIRS && setting->count % 2 != 0)) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION, "cannot have %zu values",
                             setting->count);
        }
        *(pynn_ints *)member = (pynn_ints){(int32_t)setting->count, setting->ints};
        break;
    case PYNN_FIELD_TEXT:
        *(const char **)member = setting->text;
        break;
    case PYNN_FIELD_BYTES:
        *(pynn_bytes *)member = (pynn_bytes){setting->count, setting->text};
        break;
    }
    return PYNN_OK;
}

static void *shallow_copy(const pynn_layer_type *type, const void *descriptor, pynn_region *region,
                          pynn_error *error)
{
    descriptor = descriptor != NULL ? descriptor : type->defaults;
    return descriptor != NULL
               ? pynn_region_copy(region, descriptor, 1, type->descriptor_size, error)
               : pynn_region_alloc(region, 1, type->descriptor_size, error);
}

pynn_status pynn_descriptor_parse(const pynn_layer_type *type, const pynn_setting *settings,
                                  size_t count, pynn_region *region, void **descriptor,
                                  pynn_error *error)
{
    *descriptor = shallow_copy(type, NULL, region, error);
    PYNN_TRY_POINTER(*descriptor, error);
    for (size_t i = 0; i < count; i++) {
        const pynn_field *field = pynn_find_field(type, settings[i].name);
        if (field == NULL) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION, "%s has no field '%.100s'", type->name,
                             settings[i].name);
        }
        if (set(field, &settings[i], (char *)*descriptor + field->offset, error) != PYNN_OK) {
            return pynn_error_prefix(error, "%s's %s ", type->name, field->name);
        }
    }
    return PYNN_OK;
}

/* Moves what a member points to into the region. */
static pynn_status own(const pynn_field *field, void *member, pynn_region *region,
                       pynn_error *error)
{
    if (field->kind == PYNN_FIELD_INTS || field->kind == PYNN_FIELD_PAIRS) {
        pynn_ints *ints = member;
        ints->values = pynn_region_copy(region, ints->values, ints->count, sizeof(int32_t), error);
        PYNN_TRY_POINTER(ints->values, error);
    } else if (field->kind == PYNN_FIELD_BYTES) {
        pynn_bytes *bytes = member;
        bytes->data = pynn_region_copy(region, bytes->data, bytes->size, 1, error);
        PYNN_TRY_POINTER(bytes->data, error);
    } else if (field->kind == PYNN_FIELD_TEXT) {
        const char **text = member;
        *text = pynn_region_string(region, *text, error);
        PYNN_TRY_POINTER(*text, error);
    }
    return PYNN_OK;
}

static bool is_listed(const pynn_field *field, int32_t choice)
{
    int32_t count = 0;
    while (field->choices[count] != NULL) {
        count++;
    }
    return choice >= 0 && choice < count;
}

pynn_status pynn_descriptor_copy(const pynn_layer_type *type, const void *descriptor,
                                 pynn_region *region, void **copy, pynn_error *error)
{
    *copy = shallow_copy(type, descriptor, region, error);
    PYNN_TRY_POINTER(*copy, error);
    for (const pynn_field *field = type->fields; field != NULL && field->name != NULL; field++) {
        void *member = (char *)*copy + field->offset;
        if (field->kind == PYNN_FIELD_CHOICE && !is_listed(field, *(int32_t *)member)) {
            refuse_choice(field, "unknown", error);
            return pynn_error_prefix(error, "%s's %s ", type->name, field->name);
        }
        if (field->kind == PYNN_FIELD_PAIRS && ((pynn_ints *)member)->count % 2 != 0) {
            return pynn_fail(error, PYNN_ERROR_VALIDATION, "%s's %s has %d numbers, expected pairs",
                             type->name, field->name, ((pynn_ints *)member)->count);
        }
        PYNN_TRY(own(field, member, region, error));
    }
    return PYNN_OK;
}
