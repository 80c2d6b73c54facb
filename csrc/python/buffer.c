/* Buffer: the bytes of a model file, owned by the core and read-only from Python. */
#include "python/binding.h"

#include "base/buffer.h"

PyObject *py_buffer_new(py_state *state, pynn_buffer *buffer)
{
    PyObject *handle = py_handle_new(state, TYPE_BUFFER, buffer, NULL);
    if (handle == NULL) {
        pynn_buffer_release(buffer);
    }
    return handle;
}

/* Bytes that lie apart, as those of a strided array do, are gathered first. */
static pynn_status copy_view(Py_buffer *view, pynn_buffer **buffer, pynn_error *error)
{
    if (PyBuffer_IsContiguous(view, 'C')) {
        return pynn_buffer_copy_file(view->buf, (size_t)view->len, buffer, error);
    }
    PYNN_TRY(pynn_buffer_create((size_t)view->len, buffer, error));
    if (PyBuffer_ToContiguous(pynn_buffer_data(*buffer), view, view->len, 'C') < 0) {
        pynn_buffer_release(*buffer);
        return pynn_fail(error, PYNN_ERROR_INPUT, "the bytes cannot be copied");
    }
    return PYNN_OK;
}

PyObject *py_copy_bytes(PyObject *module, PyObject *bytes)
{
    Py_buffer view;
    if (PyObject_GetBuffer(bytes, &view, PyBUF_FULL_RO) < 0) {
        return NULL;
    }
    pynn_error error;
    pynn_buffer *buffer = NULL;
    pynn_status status = copy_view(&view, &buffer, &error);
    PyBuffer_Release(&view);
    return status == PYNN_OK ? py_buffer_new(PyModule_GetState(module), buffer) : py_raise(&error);
}

PyObject *py_read_file(PyObject *module, PyObject *arguments)
{
    int descriptor = 0;
    Py_ssize_t size = 0;
    int preview = 0;
    if (!PyArg_ParseTuple(arguments, "in|p", &descriptor, &size, &preview)) {
        return NULL;
    }
    pynn_error error;
    pynn_buffer *buffer = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    pynn_status status = (preview ? pynn_buffer_preview_file : pynn_buffer_read_file)(
        descriptor, (size_t)size, &buffer, &error);
    PyEval_RestoreThread(thread);
    if (status == PYNN_ERROR_INPUT) {
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    return status == PYNN_OK ? py_buffer_new(PyModule_GetState(module), buffer) : py_raise(&error);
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
