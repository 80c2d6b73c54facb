/* Buffer: the bytes of a model file, owned by the core and read-only from Python. */
#include "python/binding.h"

#include <errno.h>
#include <unistd.h>

PyObject *py_buffer_new(py_state *state, pynn_buffer *buffer)
{
    PyObject *handle = py_handle_new(state, TYPE_BUFFER, buffer, NULL);
    if (handle == NULL) {
        pynn_buffer_release(buffer);
    }
    return handle;
}

static PyObject *allocate(PyObject *module, Py_ssize_t size)
{
    pynn_error error;
    pynn_buffer *buffer = NULL;
    if (pynn_buffer_create((size_t)size, &buffer, &error) != PYNN_OK) {
        return py_raise(&error);
    }
    return py_buffer_new(PyModule_GetState(module), buffer);
}

PyObject *py_copy_bytes(PyObject *module, PyObject *bytes)
{
    Py_buffer view;
    if (PyObject_GetBuffer(bytes, &view, PyBUF_FULL_RO) < 0) {
        return NULL;
    }
    PyObject *handle = allocate(module, view.len);
    if (handle != NULL && view.len > 0 &&
        PyBuffer_ToContiguous(pynn_buffer_data(py_pointer(handle)), &view, view.len, 'C') < 0) {
        Py_CLEAR(handle);
    }
    PyBuffer_Release(&view);
    return handle;
}

static bool read_all(int descriptor, char *data, size_t size)
{
    const size_t largest_read = (size_t)1 << 30;
    while (size > 0) {
        PyThreadState *thread = PyEval_SaveThread();
        ssize_t count = read(descriptor, data, size < largest_read ? size : largest_read);
        PyEval_RestoreThread(thread);
        if (count > 0) {
            data += count;
            size -= (size_t)count;
        } else if (count == 0) {
            PyErr_SetNone(PyExc_EOFError);
            return false;
        } else if (errno != EINTR) {
            PyErr_SetFromErrno(PyExc_OSError);
            return false;
        }
        if (PyErr_CheckSignals() < 0) {
            return false;
        }
    }
    return true;
}

PyObject *py_read_file(PyObject *module, PyObject *arguments)
{
    int descriptor = 0;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "in", &descriptor, &size)) {
        return NULL;
    }
    PyObject *handle = allocate(module, size);
    if (handle != NULL &&
        !read_all(descriptor, pynn_buffer_data(py_pointer(handle)), (size_t)size)) {
        Py_CLEAR(handle);
    }
    return handle;
}

static int export_view(PyObject *self, Py_buffer *view, int flags)
{
    pynn_buffer *buffer = py_pointer(self);
    return PyBuffer_FillInfo(view, self, pynn_buffer_data(buffer),
                             (Py_ssize_t)pynn_buffer_size(buffer), 1, flags);
}

static void destroy(PyObject *self)
{
    pynn_buffer_release(py_pointer(self));
    py_handle_free(self);
}

static PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_bf_getbuffer, export_view}, {0}};

PyType_Spec py_buffer_spec = {"pynn._core.Buffer", sizeof(py_handle), 0, PY_HANDLE_FLAGS, slots};
