/* The methods of a Network that write it, or prepare it for that. */
#include "python/binding.h"

#include "formats/tflite/write.h"

PyObject *py_write_armnn(PyObject *self, PyObject *arguments)
{
    const char *release = NULL;
    if (!PyArg_ParseTuple(arguments, "z", &release)) {
        return NULL;
    }
    pynn_error error;
    pynn_buffer *file = NULL;
    if (pynn_network_write_armnn(py_pointer(self), release, &file, &error) != PYNN_OK) {
        return py_raise(&error);
    }
    return py_buffer_new(py_state_of(self), file);
}

/* The view is released, since its bytes do not outlive the call. */
static pynn_status call_write(void *write, const void *bytes, size_t size, pynn_error *error)
{
    PyObject *view = PyMemoryView_FromMemory((char *)bytes, (Py_ssize_t)size, PyBUF_READ);
    PyObject *written = view != NULL ? PyObject_CallFunctionObjArgs(write, view, NULL) : NULL;
    if (view != NULL) {
        PyObject *type = NULL;
        PyObject *value = NULL;
        PyObject *traceback = NULL;
        PyErr_Fetch(&type, &value, &traceback);
        Py_XDECREF(PyObject_CallMethod(view, "release", NULL));
        PyErr_Restore(type, value, traceback);
    }
    Py_XDECREF(view);
    Py_XDECREF(written);
    return written != NULL && PyErr_CheckSignals() == 0 ? PYNN_OK : pynn_cancelled(error);
}

PyObject *py_write_tflite(PyObject *self, PyObject *arguments)
{
    PyObject *write = NULL;
    int channels_last = 0;
    PyObject *shapes = NULL;
    Py_ssize_t largest_flatbuffer = 0;
    if (!PyArg_ParseTuple(arguments, "OpO|n", &write, &channels_last, &shapes,
                          &largest_flatbuffer)) {
        return NULL;
    }
    pynn_region region = {0};
    pynn_tflite_options options = {channels_last != 0, py_parse_shapes(shapes, &region)};
    PyObject *result = NULL;
    if (options.input_shapes != NULL) {
        options.input_shape_count = (size_t)PyTuple_Size(shapes);
        pynn_tflite_sink sink = {NULL, call_write, write, (size_t)largest_flatbuffer};
        pynn_error error;
        result =
            py_result(pynn_tflite_write_file(py_pointer(self), &options, &sink, &error), &error);
    }
    pynn_region_release(&region);
    return result;
}

PyObject *py_lower_for_tflite(PyObject *self, PyObject *channels_last)
{
    pynn_error error;
    pynn_network *lowered = NULL;
    pynn_tflite_options options = {channels_last == Py_True};
    pynn_status status = pynn_tflite_lower(py_pointer(self), &options, &lowered, &error);
    return py_adopt_network(py_state_of(self), status, lowered, &error);
}
