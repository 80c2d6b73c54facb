/* Runner: the base of pynn.Model and pynn.Stream. It describes a model and holds its state; call.c
 * runs it. */
#include "python/binding.h"

#include "graph/network.h"

static pynn_model *model_of(PyObject *self)
{
    return ((py_runner *)self)->model;
}

static pynn_stream *stream_of(PyObject *self)
{
    return py_stream_of((py_runner *)self);
}

py_runner *py_runner_new(py_state *state, PyObject *type)
{
    if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, state->types[TYPE_RUNNER])) {
        PyErr_SetString(PyExc_TypeError, "expected a subclass of Runner");
        return NULL;
    }
    py_runner *runner = (py_runner *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (runner != NULL) {
        runner->state = state;
    }
    return runner;
}

static PyObject *open_stream(PyObject *self, PyObject *type)
{
    pynn_error error;
    pynn_stream *stream = NULL;
    if (pynn_stream_create(model_of(self), &stream, &error) != PYNN_OK) {
        return py_raise(&error);
    }
    py_runner *runner = py_runner_new(((py_runner *)self)->state, type);
    if (runner == NULL) {
        pynn_stream_destroy(stream);
        return NULL;
    }
    runner->model = model_of(self);
    runner->stream = stream;
    runner->held = Py_NewRef(self);
    return (PyObject *)runner;
}

static PyObject *ports(PyObject *self, PyObject *of_outputs)
{
    const pynn_port *(*port_at)(const pynn_model *, size_t) =
        of_outputs == Py_True ? pynn_model_output : pynn_model_input;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && port_at(model_of(self), i) != NULL; i++) {
        const pynn_port *port = port_at(model_of(self), i);
        py_append(&list, Py_BuildValue("NNiN", py_text(port->name), py_text(port->tensor_name),
                                       port->tensor_number, py_info(&port->tensor)));
    }
    return list;
}

static PyObject *traits(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const pynn_model *model = model_of(self);
    return Py_BuildValue("siNN", pynn_model_backend(model), pynn_model_threads(model),
                         PyBool_FromLong(pynn_model_is_stateful(model)),
                         PyBool_FromLong(pynn_model_takes_batches(model)));
}

/* With the description of the network that the model was compiled from, which Python keeps. */
static PyObject *memory(PyObject *self, PyObject *network)
{
    const pynn_network *source = py_unwrap(((py_runner *)self)->state, TYPE_NETWORK, network);
    if (source == NULL) {
        return NULL;
    }
    pynn_memory_use use = pynn_model_memory(model_of(self));
    use.constants += source->root->region.bytes;
    use.arena += py_outputs_idle_bytes((py_runner *)self);
    return Py_BuildValue("nnn", (Py_ssize_t)use.constants, (Py_ssize_t)use.packed,
                         (Py_ssize_t)use.arena);
}

static PyObject *variables(PyObject *self, PyObject *Py_UNUSED(unused))
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list != NULL && pynn_model_variable(model_of(self), i) != NULL; i++) {
        const pynn_variable *variable = pynn_model_variable(model_of(self), i);
        py_append(&list, Py_BuildValue("NN", py_text(variable->name), py_info(&variable->initial)));
    }
    return list;
}

static PyObject *reset(PyObject *self, PyObject *Py_UNUSED(unused))
{
    pynn_error error;
    return py_result(pynn_stream_reset(stream_of(self), &error), &error);
}

static PyObject *get_variable(PyObject *self, PyObject *arguments)
{
    Py_ssize_t index = 0;
    if (!PyArg_ParseTuple(arguments, "n", &index)) {
        return NULL;
    }
    pynn_error error;
    pynn_tensor value = {0};
    if (pynn_stream_get(stream_of(self), (size_t)index, &value, &error) != PYNN_OK) {
        return py_raise(&error);
    }
    PyObject *array = py_array_copy(((py_runner *)self)->state, &value);
    pynn_free(value.data);
    return array;
}

static PyObject *set_variable(PyObject *self, PyObject *arguments)
{
    Py_ssize_t index = 0;
    pynn_tensor value;
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(arguments, "nO&O", &index, py_parse_info, &value, &array) ||
        !py_array_require(((py_runner *)self)->state, array, &value)) {
        return NULL;
    }
    pynn_error error;
    return py_result(pynn_stream_set(stream_of(self), (size_t)index, &value, &error), &error);
}

/* There is no tp_clear: `held` must outlive the runner, and any cycle also passes through a Python
 * object, where the collector can break it. */
static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((py_runner *)self)->held);
    return 0;
}

static void destroy(PyObject *self)
{
    py_runner *runner = (py_runner *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    if (runner->stream != NULL) {
        pynn_stream_destroy(runner->stream);
    } else {
        pynn_model_destroy(runner->model);
    }
    py_outputs_release(&runner->outputs);
    pynn_region_release(&runner->region);
    Py_XDECREF(runner->held);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_execute", py_runner_execute, METH_VARARGS},
    {"_get_variable", get_variable, METH_VARARGS},
    {"_memory", memory, METH_O},
    {"_open_stream", open_stream, METH_O},
    {"_ports", ports, METH_O},
    {"_reset", reset, METH_NOARGS},
    {"_set_variable", set_variable, METH_VARARGS},
    {"_traits", traits, METH_NOARGS},
    {"_variables", variables, METH_NOARGS},
    {NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy},
    {Py_tp_traverse, traverse},
    {Py_tp_call, py_runner_call},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec py_runner_spec = {"pynn._core.Runner", sizeof(py_runner), 0,
                              PY_HANDLE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
