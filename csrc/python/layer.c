/* Layer: a handle on a layer, which keeps its network alive. */
#include "python/binding.h"

static PyObject *name(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_text(pynn_layer_name(py_pointer(self)));
}

static PyObject *type(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_text(pynn_layer_type_name(pynn_layer_get_type(py_pointer(self))));
}

static PyObject *network(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_part(self, TYPE_NETWORK, pynn_layer_network(py_pointer(self)));
}

static PyObject *settings(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_settings(py_pointer(self));
}

static PyObject *input_count(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return PyLong_FromLong(pynn_layer_input_count(py_pointer(self)));
}

static PyObject *source(PyObject *self, PyObject *arguments)
{
    int input = 0;
    if (!PyArg_ParseTuple(arguments, "i", &input)) {
        return NULL;
    }
    return py_part(self, TYPE_SLOT, pynn_layer_source(py_pointer(self), input));
}

static PyObject *outputs(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_layer *layer = py_pointer(self);
    PyObject *tuple = PyTuple_New(pynn_layer_output_count(layer));
    for (int32_t i = 0; tuple != NULL && i < pynn_layer_output_count(layer); i++) {
        py_fill(&tuple, i, py_part(self, TYPE_SLOT, pynn_layer_output(layer, i)));
    }
    return tuple;
}

static PyObject *connect_input(PyObject *self, PyObject *arguments)
{
    int input = 0;
    PyObject *from = NULL;
    if (!PyArg_ParseTuple(arguments, "iO", &input, &from)) {
        return NULL;
    }
    pynn_slot *slot = NULL;
    if (from != Py_None) {
        slot = py_unwrap(py_state_of(self), TYPE_SLOT, from);
        if (slot == NULL) {
            return NULL;
        }
    }
    pynn_error error;
    return py_result(pynn_layer_connect(py_pointer(self), input, slot, &error), &error);
}

static PyObject *remove_layer(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_layer_remove(py_pointer(self));
    Py_RETURN_NONE;
}

static PyObject *validate_shapes(PyObject *self, PyObject *validate_only)
{
    pynn_error error;
    pynn_shape_inference method =
        validate_only == Py_True ? PYNN_VALIDATE_ONLY : PYNN_INFER_AND_VALIDATE;
    return py_result(pynn_layer_validate_shapes(py_pointer(self), method, &error), &error);
}

static PyMethodDef methods[] = {
    {"connect", connect_input, METH_VARARGS},
    {"input_count", input_count, METH_NOARGS},
    {"name", name, METH_NOARGS},
    {"network", network, METH_NOARGS},
    {"outputs", outputs, METH_NOARGS},
    {"remove", remove_layer, METH_NOARGS},
    {"settings", settings, METH_NOARGS},
    {"source", source, METH_VARARGS},
    {"type", type, METH_NOARGS},
    {"validate_shapes", validate_shapes, METH_O},
    {NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, py_handle_free}, {Py_tp_richcompare, py_handle_compare},
    {Py_tp_hash, py_handle_hash},    {Py_tp_getattro, py_handle_attribute},
    {Py_tp_methods, methods},        {0},
};

PyType_Spec py_layer_spec = {"pynn._core.Layer", sizeof(py_handle), 0, PY_HANDLE_FLAGS, slots};
