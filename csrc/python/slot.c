/* Slot: a handle on an output slot, which keeps its network alive. */
#include "python/binding.h"

pynn_slot **py_parse_slots(const py_state *state, PyObject *tuple, pynn_region *region)
{
    pynn_slot **slots = (pynn_slot **)py_alloc_for(tuple, sizeof(pynn_slot *), region);
    for (Py_ssize_t i = 0; slots != NULL && i < PyTuple_Size(tuple); i++) {
        slots[i] = py_unwrap(state, TYPE_SLOT, PyTuple_GetItem(tuple, i));
        if (slots[i] == NULL) {
            return NULL;
        }
    }
    return slots;
}

static PyObject *layer(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_part(self, TYPE_LAYER, pynn_slot_layer(py_pointer(self)));
}

static PyObject *position(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return PyLong_FromLong(pynn_slot_index(py_pointer(self)));
}

static PyObject *name(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_text(pynn_slot_name(py_pointer(self)));
}

static PyObject *number(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return PyLong_FromLong(pynn_slot_number(py_pointer(self)));
}

static PyObject *identify(PyObject *self, PyObject *arguments)
{
    const char *new_name = NULL;
    int new_number = 0;
    if (!PyArg_ParseTuple(arguments, "yi", &new_name, &new_number)) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_slot_identify(py_pointer(self), new_name, new_number, &error), &error);
}

static PyObject *declare(PyObject *self, PyObject *description)
{
    py_constant parsed;
    if (!py_parse_constant_info(description, &parsed)) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_slot_declare(py_pointer(self), &parsed.tensor, &error), &error);
}

static PyObject *declared(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return py_info(pynn_slot_declared(py_pointer(self)));
}

static PyObject *info(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    const pynn_tensor *tensor = NULL;
    pynn_status status = pynn_slot_info(py_pointer(self), &tensor, &error);
    return status == PYNN_OK ? py_info(tensor) : py_raise(&error);
}

static PyObject *value(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    const pynn_tensor *tensor = NULL;
    if (pynn_slot_info(py_pointer(self), &tensor, &error) != PYNN_OK) {
        return py_raise(&error);
    }
    /* Finding a type may let another thread edit the network, so that comes before the copy. */
    if (tensor->data != NULL && py_dtype(py_state_of(self), tensor->dtype) == NULL) {
        return NULL;
    }
    return py_array_copy(py_state_of(self), tensor);
}

static PyObject *connections(PyObject *self, PyObject *Py_UNUSED(unused))
{
    PyObject *list = PyList_New(0);
    for (const pynn_connection *to = pynn_slot_first_connection(py_pointer(self));
         list != NULL && to != NULL; to = pynn_connection_next(to)) {
        py_append(&list, Py_BuildValue("Ni", py_part(self, TYPE_LAYER, pynn_connection_layer(to)),
                                       pynn_connection_input(to)));
    }
    return list;
}

static PyMethodDef methods[] = {
    {"connections", connections, METH_NOARGS},
    {"declare", declare, METH_O},
    {"declared", declared, METH_NOARGS},
    {"identify", identify, METH_VARARGS},
    {"index", position, METH_NOARGS},
    {"info", info, METH_NOARGS},
    {"layer", layer, METH_NOARGS},
    {"name", name, METH_NOARGS},
    {"number", number, METH_NOARGS},
    {"value", value, METH_NOARGS},
    {NULL},
};

static PyType_Slot type_slots[] = {
    {Py_tp_dealloc, py_handle_free}, {Py_tp_richcompare, py_handle_compare},
    {Py_tp_hash, py_handle_hash},    {Py_tp_getattro, py_handle_attribute},
    {Py_tp_methods, methods},        {0},
};

PyType_Spec py_slot_spec = {"pynn._core.Slot", sizeof(py_handle), 0, PY_HANDLE_FLAGS, type_slots};
