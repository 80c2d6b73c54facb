/* Handles, exceptions, names and lists: the small Python objects that the other files make. */
#include "python/binding.h"

PyObject *py_handle_new(py_state *state, py_type type, void *pointer, PyObject *owner)
{
    py_handle *handle = (py_handle *)PyType_GenericAlloc(state->types[type], 0);
    if (handle != NULL) {
        handle->pointer = pointer;
        handle->owner = Py_XNewRef(owner);
    }
    return (PyObject *)handle;
}

void py_handle_free(PyObject *handle)
{
    PyTypeObject *type = Py_TYPE(handle);
    Py_XDECREF(((py_handle *)handle)->owner);
    PyObject_Free(handle);
    Py_DECREF(type);
}

PyObject *py_handle_compare(PyObject *a, PyObject *b, int operation)
{
    if (Py_TYPE(a) != Py_TYPE(b) || (operation != Py_EQ && operation != Py_NE)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    return PyBool_FromLong((py_pointer(a) == py_pointer(b)) == (operation == Py_EQ));
}

Py_hash_t py_handle_hash(PyObject *handle)
{
    return (Py_hash_t)((uintptr_t)py_pointer(handle) / sizeof(void *));
}

#ifdef Py_GIL_DISABLED

/* One lock serves all networks, because a method may be given the slots of another. */
static PyObject *call_alone(PyObject *method, PyObject *arguments)
{
    PyObject *module = PyType_GetModule(Py_TYPE(PyCFunction_GetSelf(method)));
    PyObject *result;
    Py_BEGIN_CRITICAL_SECTION(module);
    result = PyObject_Call(method, arguments, NULL);
    Py_END_CRITICAL_SECTION();
    return result;
}

PyObject *py_handle_attribute(PyObject *handle, PyObject *name)
{
    static PyMethodDef alone = {"method", call_alone, METH_VARARGS};
    PyObject *found = PyObject_GenericGetAttr(handle, name);
    if (found != NULL && PyCFunction_Check(found) && PyCFunction_GetSelf(found) == handle) {
        Py_SETREF(found, PyCFunction_New(&alone, found));
    }
    return found;
}

#endif

PyObject *py_part(PyObject *relative, py_type type, void *pointer)
{
    if (pointer == NULL) {
        Py_RETURN_NONE;
    }
    PyObject *owner = ((py_handle *)relative)->owner;
    return py_handle_new(py_state_of(relative), type, pointer, owner != NULL ? owner : relative);
}

void *py_unwrap(const py_state *state, py_type type, PyObject *object)
{
    if (Py_TYPE(object) != state->types[type]) {
        return PyErr_Format(PyExc_TypeError, "expected %R, found %R", state->types[type],
                            Py_TYPE(object));
    }
    return py_pointer(object);
}

PyObject *py_raise(const pynn_error *error)
{
    if (PyErr_Occurred() != NULL) {
        return NULL;
    }
    PyObject *errors = PyImport_ImportModule("pynn._base.errors");
    if (errors == NULL) {
        return NULL;
    }
    const char *operators = error->status == PYNN_ERROR_UNSUPPORTED ? error->operators : "";
    PyObject *exception = PyObject_CallMethod(errors, "from_status", "iyy", (int)error->status,
                                              error->message, operators);
    Py_DECREF(errors);
    if (exception != NULL) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return NULL;
}

PyObject *py_result(pynn_status status, const pynn_error *error)
{
    return status == PYNN_OK ? Py_NewRef(Py_None) : py_raise(error);
}

PyObject *py_text(const char *text)
{
    if (text == NULL) {
        Py_RETURN_NONE;
    }
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

void py_append(PyObject **list, PyObject *item)
{
    if (item == NULL || PyList_Append(*list, item) < 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

void py_fill(PyObject **tuple, Py_ssize_t index, PyObject *item)
{
    if (item == NULL || PyTuple_SetItem(*tuple, index, item) < 0) {
        Py_CLEAR(*tuple);
    }
}

void *py_alloc_for(PyObject *tuple, size_t size, pynn_region *region)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) {
        return NULL;
    }
    pynn_error error;
    void *items = pynn_region_alloc(region, (size_t)count, size, &error);
    return items != NULL ? items : py_raise(&error);
}
