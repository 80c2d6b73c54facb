/* Compiling a network into a Runner. */
#include "python/binding.h"

#include "runtime/model.h"

pynn_shape *py_parse_shapes(PyObject *tuple, pynn_region *region)
{
    pynn_shape *shapes = py_alloc_for(tuple, sizeof *shapes, region);
    for (Py_ssize_t i = 0; shapes != NULL && i < PyTuple_Size(tuple); i++) {
        if (!py_parse_shape(PyTuple_GetItem(tuple, i), &shapes[i])) {
            return NULL;
        }
    }
    return shapes;
}

static bool parse_carry(PyObject *tuple, pynn_region *region, pynn_options *options)
{
    pynn_carry *pairs = py_alloc_for(tuple, sizeof *pairs, region);
    for (Py_ssize_t i = 0; pairs != NULL && i < PyTuple_Size(tuple); i++) {
        Py_ssize_t output = 0;
        Py_ssize_t input = 0;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "nn", &output, &input)) {
            return false;
        }
        pairs[options->carry_count++] = (pynn_carry){(size_t)output, (size_t)input};
    }
    options->carry = pairs;
    return pairs != NULL;
}

static bool parse_lists(py_runner *runner, PyObject *outputs, PyObject *shapes,
                        pynn_options *options)
{
    options->outputs = py_parse_slots(runner->state, outputs, &runner->region);
    if (options->outputs == NULL) {
        return false;
    }
    options->input_shapes = py_parse_shapes(shapes, &runner->region);
    if (options->input_shapes == NULL) {
        return false;
    }
    options->custom_ops = py_parse_custom_ops(runner);
    if (options->custom_ops == NULL) {
        return false;
    }
    options->output_count = (size_t)PyTuple_Size(outputs);
    options->input_shape_count = (size_t)PyTuple_Size(shapes);
    options->custom_op_count = (size_t)PyTuple_Size(runner->held);
    return true;
}

/* The observer of the passes. It adds each name, and a copy of the network, to a dict. */
typedef struct {
    py_state *state;
    PyObject *networks;
} pass_log;

static pynn_status log_pass(void *user, const char *pass, const pynn_network *network,
                            pynn_error *error)
{
    const pass_log *log = user;
    pynn_network *copy;
    PYNN_TRY(pynn_network_copy(network, &copy, error));
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *handle = py_adopt_network(log->state, PYNN_OK, copy, error);
    bool added = handle != NULL && PyDict_SetItemString(log->networks, pass, handle) == 0;
    Py_XDECREF(handle);
    PyGILState_Release(gil);
    return added ? PYNN_OK : pynn_fail(error, PYNN_ERROR_MEMORY, "out of memory");
}

static bool compile(py_runner *runner, pynn_network *network, const pynn_options *options,
                    bool preview)
{
    pynn_error error;
    pynn_model *model = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    pynn_status status =
        (preview ? pynn_model_preview : pynn_model_compile)(network, options, &model, &error);
    PyEval_RestoreThread(thread);
    if (status != PYNN_OK) {
        py_raise(&error);
        return false;
    }
    runner->model = model;
    /* A shape rule may have raised where the core can do without. */
    return PyErr_Occurred() == NULL;
}

/* Releases the GIL, so no other thread may be able to reach the network. */
PyObject *py_compile(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {
        "type",
        "network",
        "threads",
        "backend",
        "signature",
        "outputs",
        "input_shapes",
        "float_inputs",
        "float_outputs",
        "custom_ops",
        "memory_limit",
        "method",
        "quantize_activations",
        "rounding",
        "carry",
        "preview",
        "passes",
        NULL,
    };
    py_state *state = PyModule_GetState(module);
    PyObject *type = NULL;
    PyObject *network = NULL;
    PyObject *outputs = NULL;
    PyObject *shapes = NULL;
    PyObject *custom_ops = NULL;
    PyObject *carry = NULL;
    int preview = 0;
    pass_log log = {state};
    int float_inputs = 0;
    int float_outputs = 0;
    int method = 0;
    int rounding = 0;
    int quantize_activations = 0;
    Py_ssize_t memory_limit = 0;
    Py_ssize_t signature_length = 0;
    pynn_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "OO!iyz#OOppOnipiO|pO!", names, &type, state->types[TYPE_NETWORK],
            &network, &options.threads, &options.backend, &options.signature, &signature_length,
            &outputs, &shapes, &float_inputs, &float_outputs, &custom_ops, &memory_limit, &method,
            &quantize_activations, &rounding, &carry, &preview, &PyDict_Type, &log.networks)) {
        return NULL;
    }
    options.on_pass = log.networks != NULL ? log_pass : NULL;
    options.pass_user = &log;
    options.float_inputs = float_inputs != 0;
    options.float_outputs = float_outputs != 0;
    options.quantize_activations = quantize_activations != 0;
    options.rounding = (pynn_rounding)rounding;
    options.memory_limit = (size_t)memory_limit;
    options.convolution_method = (pynn_convolution_method)method;

    py_runner *runner = py_runner_new(state, type);
    if (runner == NULL) {
        return NULL;
    }
    runner->held = Py_NewRef(custom_ops);
    if (!parse_lists(runner, outputs, shapes, &options) ||
        !parse_carry(carry, &runner->region, &options) ||
        !compile(runner, py_pointer(network), &options, preview != 0)) {
        Py_CLEAR(runner);
    }
    return (PyObject *)runner;
}
