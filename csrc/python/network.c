/* Network: a handle on a network or subgraph. Its methods keep the GIL, or the lock that
 * py_handle_attribute takes in its place, which confines the network to one thread at a time. */
#include "python/binding.h"

#include "formats/read.h"
#include "graph/network.h"
#include "tensor/elements.h"

PyObject *py_adopt_network(py_state *state, pynn_status status, pynn_network *network,
                           const pynn_error *error)
{
    if (status != PYNN_OK) {
        return py_raise(error);
    }
    PyObject *handle = py_handle_new(state, TYPE_NETWORK, network, NULL);
    if (handle == NULL) {
        pynn_network_destroy(network);
    }
    return handle;
}

PyObject *py_create_network(PyObject *module, PyObject *validate_only)
{
    pynn_error error;
    pynn_network *network = NULL;
    pynn_status status = pynn_network_create(
        validate_only == Py_True ? PYNN_VALIDATE_ONLY : PYNN_INFER_AND_VALIDATE, &network, &error);
    return py_adopt_network(PyModule_GetState(module), status, network, &error);
}

PyObject *py_read_network(PyObject *module, PyObject *arguments)
{
    PyObject *buffer = NULL;
    PyObject *path = Py_None;
    int preview = 0;
    if (!PyArg_ParseTuple(arguments, "O|Sp", &buffer, &path, &preview)) {
        return NULL;
    }
    pynn_origin origin = {path != Py_None ? PyBytes_AsString(path) : NULL, preview != 0};
    py_state *state = PyModule_GetState(module);
    pynn_buffer *file = py_unwrap(state, TYPE_BUFFER, buffer);
    if (file == NULL) {
        return NULL;
    }
    pynn_error error;
    pynn_network *network = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    pynn_status status = pynn_network_read_from(file, &origin, &network, &error);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("NO", py_adopt_network(state, status, network, &error),
                         origin.has_other_files ? Py_None : buffer);
}

static PyObject *copy(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    pynn_network *network = NULL;
    pynn_status status = pynn_network_copy(py_pointer(self), &network, &error);
    return py_adopt_network(py_state_of(self), status, network, &error);
}

static PyObject *extract(PyObject *self, PyObject *arguments)
{
    PyObject *inputs = NULL;
    PyObject *outputs = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &inputs, &outputs)) {
        return NULL;
    }
    py_state *state = py_state_of(self);
    pynn_region region = {0};
    pynn_slot **from = py_parse_slots(state, inputs, &region);
    pynn_slot **to = from != NULL ? py_parse_slots(state, outputs, &region) : NULL;
    PyObject *result = NULL;
    if (to != NULL) {
        pynn_error error;
        pynn_network *part = NULL;
        pynn_status status =
            pynn_network_extract(py_pointer(self), from, (size_t)PyTuple_Size(inputs), to,
                                 (size_t)PyTuple_Size(outputs), &part, &error);
        result = py_adopt_network(state, status, part, &error);
    }
    pynn_region_release(&region);
    return result;
}

static PyObject *validates_only(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return PyBool_FromLong(pynn_network_shape_inference(py_pointer(self)) == PYNN_VALIDATE_ONLY);
}

static PyObject *validate_shapes(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    return py_result(pynn_network_validate_shapes(py_pointer(self), &error), &error);
}

static PyObject *add_layer(PyObject *self, PyObject *arguments)
{
    const char *type_name = NULL;
    PyObject *tuple = NULL;
    int input_count = 0;
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "sOiy", &type_name, &tuple, &input_count, &name)) {
        return NULL;
    }
    pynn_region region = {0};
    const pynn_layer_type *type = py_find_type(type_name);
    const pynn_setting *settings = type != NULL ? py_parse_settings(tuple, &region) : NULL;
    PyObject *result = NULL;
    if (settings != NULL) {
        pynn_error error;
        pynn_layer *layer = NULL;
        pynn_status status =
            pynn_network_add_layer(py_pointer(self), type, settings, (size_t)PyTuple_Size(tuple),
                                   input_count, name, &layer, &error);
        result = status == PYNN_OK ? py_part(self, TYPE_LAYER, layer) : py_raise(&error);
    }
    pynn_region_release(&region);
    return result;
}

/* NumPy gives a 4-bit element a byte. */
static pynn_status add_nibbles(pynn_network *network, const char *name, pynn_tensor value,
                               pynn_slot **slot, pynn_error *error)
{
    PYNN_TRY(pynn_shape_check(&value.shape, error));
    pynn_buffer *buffer;
    PYNN_TRY(pynn_buffer_create(pynn_tensor_bytes(&value), &buffer, error));
    pynn_pack_nibbles(value.data, (size_t)pynn_elements(&value), pynn_buffer_data(buffer));
    value.data = pynn_buffer_data(buffer);
    pynn_status status = pynn_network_add_constant(network, name, &value, buffer, slot, error);
    pynn_buffer_release(buffer);
    return status;
}

static PyObject *add_source(PyObject *self, PyObject *arguments)
{
    const char *name = NULL;
    py_constant parsed;
    pynn_tensor *tensor = &parsed.tensor;
    PyObject *array = Py_None;
    if (!PyArg_ParseTuple(arguments, "yO&|O", &name, py_parse_constant_info, &parsed, &array) ||
        (array != Py_None && !py_array_require(py_state_of(self), array, tensor))) {
        return NULL;
    }
    pynn_error error;
    pynn_network *network = py_pointer(self);
    pynn_slot *slot = NULL;
    pynn_status status;
    if (tensor->data == NULL) {
        status = pynn_network_add_input(network, name, tensor, &slot, &error);
    } else if (pynn_dtype_in(tensor->dtype, PYNN_4_BIT)) {
        status = add_nibbles(network, name, *tensor, &slot, &error);
    } else {
        status = pynn_network_add_constant(network, name, tensor, NULL, &slot, &error);
    }
    return status == PYNN_OK ? py_part(self, TYPE_SLOT, slot) : py_raise(&error);
}

static PyObject *add_output(PyObject *self, PyObject *arguments)
{
    const char *name = NULL;
    PyObject *source = NULL;
    if (!PyArg_ParseTuple(arguments, "yO!", &name, py_state_of(self)->types[TYPE_SLOT], &source)) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_network_add_output(py_pointer(self), name, py_pointer(source), &error),
                     &error);
}

static PyObject *add_subgraph(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    pynn_network *subgraph = NULL;
    pynn_status status = pynn_network_add_subgraph(py_pointer(self), &subgraph, &error);
    return status == PYNN_OK ? py_part(self, TYPE_NETWORK, subgraph) : py_raise(&error);
}

static PyObject *add_variable(PyObject *self, PyObject *arguments)
{
    pynn_variable variable;
    PyObject *array = Py_None;
    if (!PyArg_ParseTuple(arguments, "yO&|O", &variable.name, py_parse_info, &variable.initial,
                          &array) ||
        (array != Py_None && !py_array_require(py_state_of(self), array, &variable.initial))) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_network_add_variable(py_pointer(self), &variable, &error), &error);
}

static PyObject *add_signature(PyObject *self, PyObject *arguments)
{
    pynn_signature signature;
    if (!PyArg_ParseTuple(arguments, "yi", &signature.name, &signature.subgraph)) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_network_add_signature(py_pointer(self), &signature, &error), &error);
}

static PyObject *attach(PyObject *self, PyObject *arguments)
{
    const char *name = NULL;
    const char *data = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "yy#", &name, &data, &size)) {
        return NULL;
    }
    pynn_error error;
    pynn_attachment attachment = {name, data, (size_t)size};
    return py_result(pynn_network_attach(py_pointer(self), &attachment, NULL, &error), &error);
}

static PyObject *layers(PyObject *self, PyObject *Py_UNUSED(unused))
{
    PyObject *list = PyList_New(0);
    for (pynn_layer *layer = pynn_network_first_layer(py_pointer(self));
         list != NULL && layer != NULL; layer = pynn_layer_next(layer)) {
        py_append(&list, py_part(self, TYPE_LAYER, layer));
    }
    return list;
}

/* A cycle is no error here. Its layers, and those that it feeds, are left out. */
static PyObject *order(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    pynn_region region = {0};
    pynn_layers ordered;
    pynn_status status = pynn_network_order(py_pointer(self), &region, &ordered, &error);
    PyObject *list = status != PYNN_ERROR_MEMORY ? PyList_New(0) : py_raise(&error);
    for (int32_t i = 0; list != NULL && i < ordered.count; i++) {
        py_append(&list, py_part(self, TYPE_LAYER, ordered.layers[i]));
    }
    pynn_region_release(&region);
    return list;
}

static PyObject *subgraphs(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_network *network = py_pointer(self);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && pynn_network_subgraph(network, i) != NULL; i++) {
        py_append(&list, py_part(self, TYPE_NETWORK, pynn_network_subgraph(network, i)));
    }
    return list;
}

static PyObject *variable_count(PyObject *self, PyObject *Py_UNUSED(unused))
{
    size_t count = 0;
    while (pynn_network_variable(py_pointer(self), count) != NULL) {
        count++;
    }
    return PyLong_FromSize_t(count);
}

static PyObject *variables(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_network *network = py_pointer(self);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && pynn_network_variable(network, i) != NULL; i++) {
        pynn_variable variable = *pynn_network_variable(network, i);
        PyObject *value = py_array_copy(py_state_of(self), &variable.initial);
        py_append(&list, value == NULL ? NULL
                                       : Py_BuildValue("NNN", py_text(variable.name),
                                                       py_info(&variable.initial), value));
    }
    return list;
}

static PyObject *signatures(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_network *network = py_pointer(self);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && pynn_network_signature(network, i) != NULL; i++) {
        pynn_signature signature = *pynn_network_signature(network, i);
        py_append(&list, Py_BuildValue("Ni", py_text(signature.name), signature.subgraph));
    }
    return list;
}

static PyObject *attachment_names(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_network *network = py_pointer(self);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && pynn_network_attachment(network, i) != NULL; i++) {
        py_append(&list, py_text(pynn_network_attachment(network, i)->name));
    }
    return list;
}

static PyObject *attachment(PyObject *self, PyObject *index)
{
    const pynn_attachment *found =
        pynn_network_attachment(py_pointer(self), PyLong_AsSize_t(index));
    if (found == NULL) {
        return PyErr_Format(PyExc_IndexError, "no such attachment");
    }
    return PyBytes_FromStringAndSize(found->data, (Py_ssize_t)found->size);
}

static void destroy(PyObject *self)
{
    if (((py_handle *)self)->owner == NULL) {
        pynn_network_destroy(py_pointer(self));
    }
    py_handle_free(self);
}

static PyMethodDef methods[] = {
    {"add_layer", add_layer, METH_VARARGS},
    {"add_output", add_output, METH_VARARGS},
    {"add_signature", add_signature, METH_VARARGS},
    {"add_source", add_source, METH_VARARGS},
    {"add_subgraph", add_subgraph, METH_NOARGS},
    {"add_variable", add_variable, METH_VARARGS},
    {"attach", attach, METH_VARARGS},
    {"attachment", attachment, METH_O},
    {"attachment_names", attachment_names, METH_NOARGS},
    {"copy", copy, METH_NOARGS},
    {"extract", extract, METH_VARARGS},
    {"layers", layers, METH_NOARGS},
    {"order", order, METH_NOARGS},
    {"signatures", signatures, METH_NOARGS},
    {"subgraphs", subgraphs, METH_NOARGS},
    {"validate_shapes", validate_shapes, METH_NOARGS},
    {"validates_only", validates_only, METH_NOARGS},
    {"variable_count", variable_count, METH_NOARGS},
    {"variables", variables, METH_NOARGS},
    {"write_armnn", py_write_armnn, METH_VARARGS},
    {"write_tflite", py_write_tflite, METH_VARARGS},
    {"lower_for_tflite", py_lower_for_tflite, METH_O},
    {NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy},     {Py_tp_richcompare, py_handle_compare},
    {Py_tp_hash, py_handle_hash}, {Py_tp_getattro, py_handle_attribute},
    {Py_tp_methods, methods},     {0},
};

PyType_Spec py_network_spec = {"pynn._core.Network", sizeof(py_handle), 0, PY_HANDLE_FLAGS, slots};
