/* The usual case of the Interpreter drop-in's set_tensor, invoke and get_tensor. In Python these
 * would cost more than a small model does. Tensors are arrays in dicts, by their numbers. */
#include "python/binding.h"

static PyObject *copy_of(PyObject *object)
{
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_IS_C_CONTIGUOUS(array) || PyDataType_REFCHK(PyArray_DESCR(array))) {
        return PyArray_NewCopy(array, NPY_CORDER);
    }
    PyObject *copy = PyArray_NewLikeArray(array, NPY_CORDER, NULL, 0);
    if (copy != NULL && PyArray_SIZE(array) > 0) {
        memcpy(PyArray_DATA((PyArrayObject *)copy), PyArray_DATA(array),
               (size_t)PyArray_NBYTES(array));
    }
    return copy;
}

/* A new reference to the array under a key, or NULL without an exception. */
static PyObject *array_in(PyObject *arrays, PyObject *key)
{
    PyObject *found = PyObject_GetItem(arrays, key);
    if (found == NULL) {
        PyErr_Clear();
    } else if (!PyArray_CheckExact(found)) {
        Py_CLEAR(found);
    }
    return found;
}

static bool has_count(Py_ssize_t count, Py_ssize_t expected)
{
    if (count != expected) {
        PyErr_Format(PyExc_TypeError, "expected %zd arguments", expected);
    }
    return count == expected;
}

/* (arrays, key): a copy of that array, or None. */
PyObject *py_copy_item(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (!has_count(count, 2)) {
        return NULL;
    }
    PyObject *array = array_in(arguments[0], arguments[1]);
    PyObject *copy = array != NULL ? copy_of(array) : Py_NewRef(Py_None);
    Py_XDECREF(array);
    return copy;
}

/* (arrays, key, value): replaces an array by a copy of one of its type and shape, or says False. */
PyObject *py_replace_item(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (!has_count(count, 3)) {
        return NULL;
    }
    PyArrayObject *old = (PyArrayObject *)array_in(arguments[0], arguments[1]);
    PyArrayObject *value = (PyArrayObject *)arguments[2];
    bool alike = old != NULL && PyArray_CheckExact(arguments[2]) &&
                 PyArray_DESCR(value) == PyArray_DESCR(old) && PyArray_SAMESHAPE(value, old);
    Py_XDECREF((PyObject *)old);
    if (!alike) {
        Py_RETURN_FALSE;
    }
    PyObject *copy = copy_of(arguments[2]);
    bool stored = copy != NULL && PyObject_SetItem(arguments[0], arguments[1], copy) == 0;
    Py_XDECREF(copy);
    return stored ? Py_NewRef(Py_True) : NULL;
}

/* (model, inputs, results, keys): calls a model on a dict's values, and puts its outputs into
 * `results` under a tuple's keys. Gives the inputs as a tuple. */
PyObject *py_call_into(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (!has_count(count, 4)) {
        return NULL;
    }
    PyObject *values = PyDict_Values(arguments[1]);
    PyObject *inputs = values != NULL ? PyList_AsTuple(values) : NULL;
    Py_XDECREF(values);
    Py_ssize_t key_count = inputs != NULL ? PyTuple_Size(arguments[3]) : -1;
    PyObject *outputs = key_count >= 0 ? PyObject_Call(arguments[0], inputs, NULL) : NULL;
    bool ok = outputs != NULL;
    for (Py_ssize_t i = 0; ok && i < key_count; i++) {
        PyObject *output = key_count == 1 ? outputs : PyTuple_GetItem(outputs, i);
        ok = output != NULL &&
             PyObject_SetItem(arguments[2], PyTuple_GetItem(arguments[3], i), output) == 0;
    }
    Py_XDECREF(outputs);
    if (!ok) {
        Py_CLEAR(inputs);
    }
    return inputs;
}
