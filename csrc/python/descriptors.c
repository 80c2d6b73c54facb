/* Layer types and the values of their descriptors' fields, which cross the binding as tuples of
 * (name, number, bytes of the text or None, bytes of the integers or None). */
#include "python/binding.h"

const pynn_layer_type *py_find_type(const char *name)
{
    const pynn_layer_type *type = pynn_layer_type_find(name);
    if (type == NULL) {
        pynn_error error;
        pynn_fail(&error, PYNN_ERROR_INPUT, "there is no layer type named %s", name);
        py_raise(&error);
    }
    return type;
}

PyObject *py_layer_types(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names != NULL && pynn_layer_type_at(i) != NULL; i++) {
        py_append(&names, py_text(pynn_layer_type_name(pynn_layer_type_at(i))));
    }
    return names;
}

static PyObject *describe_field(const pynn_field *field)
{
    static const char *const kinds[] = {
        [PYNN_FIELD_INT] = "int",         [PYNN_FIELD_BOOL] = "bool",
        [PYNN_FIELD_FLOAT] = "float",     [PYNN_FIELD_CHOICE] = "choice",
        [PYNN_FIELD_SPATIAL] = "spatial", [PYNN_FIELD_PADDING] = "padding",
        [PYNN_FIELD_INTS] = "ints",       [PYNN_FIELD_PAIRS] = "pairs",
        [PYNN_FIELD_TEXT] = "text",       [PYNN_FIELD_BYTES] = "bytes",
    };
    PyObject *choices = PyList_New(0);
    for (size_t i = 0; choices != NULL && field->choices != NULL && field->choices[i]; i++) {
        py_append(&choices, py_text(field->choices[i]));
    }
    return Py_BuildValue("ssiN", field->name, kinds[field->kind], field->axes, choices);
}

PyObject *py_describe_type(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name = NULL;
    const pynn_layer_type *type =
        PyArg_ParseTuple(arguments, "s", &name) ? py_find_type(name) : NULL;
    if (type == NULL) {
        return NULL;
    }
    PyObject *fields = PyList_New(0);
    for (size_t i = 0; fields != NULL && pynn_layer_type_field(type, i) != NULL; i++) {
        py_append(&fields, describe_field(pynn_layer_type_field(type, i)));
    }
    PyObject *inputs = fields != NULL ? PyList_New(0) : NULL;
    for (size_t i = 0; inputs != NULL && pynn_layer_type_input(type, i) != NULL; i++) {
        py_append(&inputs, py_text(pynn_layer_type_input(type, i)));
    }
    return Py_BuildValue("NN", fields, inputs);
}

static PyObject *setting_tuple(const pynn_field *field, const pynn_setting *setting)
{
    Py_ssize_t count = (Py_ssize_t)setting->count;
    Py_ssize_t length = field->kind == PYNN_FIELD_BYTES ? count : -1; /* -1: up to its end */
    Py_ssize_t size = count * (Py_ssize_t)sizeof(int32_t);
    return Py_BuildValue("sdy#y#", field->name, setting->number, setting->text, length,
                         (const char *)setting->ints, size);
}

PyObject *py_settings(const pynn_layer *layer)
{
    const pynn_layer_type *type = pynn_layer_get_type(layer);
    PyObject *settings = PyList_New(0);
    for (size_t i = 0; settings != NULL && pynn_layer_type_field(type, i) != NULL; i++) {
        const pynn_field *field = pynn_layer_type_field(type, i);
        pynn_setting setting = pynn_layer_setting(layer, field);
        py_append(&settings, setting_tuple(field, &setting));
    }
    return settings;
}

static bool parse_setting(PyObject *tuple, pynn_setting *setting)
{
    PyObject *text = NULL;
    PyObject *ints = NULL;
    if (!PyArg_ParseTuple(tuple, "sdOO", &setting->name, &setting->number, &text, &ints)) {
        return false;
    }
    if (PyBytes_Check(text)) {
        setting->text = PyBytes_AsString(text);
        setting->count = (size_t)PyBytes_Size(text);
    } else if (PyBytes_Check(ints)) {
        setting->ints = (const void *)PyBytes_AsString(ints);
        setting->count = (size_t)PyBytes_Size(ints) / sizeof(int32_t);
    }
    return true;
}

pynn_setting *py_parse_settings(PyObject *tuple, pynn_region *region)
{
    pynn_setting *settings = py_alloc_for(tuple, sizeof *settings, region);
    for (Py_ssize_t i = 0; settings != NULL && i < PyTuple_Size(tuple); i++) {
        if (!parse_setting(PyTuple_GetItem(tuple, i), &settings[i])) {
            return NULL;
        }
    }
    return settings;
}
