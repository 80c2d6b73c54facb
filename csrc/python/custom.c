/* Custom operators written in Python. Each is a tuple of (name, infer, run), and both functions
 * take (options, inputs, descriptions of the outputs). They see copies, never the core's memory. An
 * exception cancels the call and stays set for its caller. */
#include "python/binding.h"

typedef struct {
    py_state *state;
    PyObject *infer; /* borrowed from the runner */
    PyObject *run;
} functions;

/* (description, array or None), or None for an absent input. */
static PyObject *input_item(py_state *state, const pynn_tensor *input)
{
    if (input == NULL) {
        Py_RETURN_NONE;
    }
    PyObject *array = py_array_copy(state, input);
    return array == NULL ? NULL : Py_BuildValue("NN", py_info(input), array);
}

static PyObject *invoke(py_state *state, PyObject *function, const pynn_custom_call *call)
{
    PyObject *inputs = PyTuple_New(call->input_count);
    for (int32_t i = 0; inputs != NULL && i < call->input_count; i++) {
        py_fill(&inputs, i, input_item(state, call->inputs[i]));
    }
    PyObject *outputs = inputs != NULL ? PyTuple_New(call->output_count) : NULL;
    for (int32_t i = 0; outputs != NULL && i < call->output_count; i++) {
        py_fill(&outputs, i, py_info(call->outputs[i]));
    }
    return PyObject_CallFunction(function, "y#NN", call->options_size > 0 ? call->options : "",
                                 (Py_ssize_t)call->options_size, inputs, outputs);
}

static bool store(py_state *state, PyObject *array, pynn_tensor *output)
{
    pynn_tensor result = *output;
    if (!py_array_require(state, array, &result)) {
        return false;
    }
    size_t size = pynn_tensor_bytes(output);
    if (pynn_tensor_bytes(&result) != size) {
        PyErr_SetString(PyExc_ValueError, "a custom operator's result has the wrong size");
        return false;
    }
    if (size > 0) {
        memcpy(output->data, result.data, size);
    }
    return true;
}

/* Infers into `shapes`, or runs if that is NULL. */
static pynn_status dispatch(const functions *op, const pynn_custom_call *call, pynn_shape *shapes,
                            pynn_error *error)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *results = PyErr_Occurred() != NULL
                            ? NULL
                            : invoke(op->state, shapes != NULL ? op->infer : op->run, call);
    bool ok = results != NULL;
    for (int32_t i = 0; ok && i < call->output_count; i++) {
        PyObject *item = PyTuple_GetItem(results, i);
        ok = item != NULL && (shapes != NULL ? py_parse_shape(item, &shapes[i]) != 0
                                             : store(op->state, item, call->outputs[i]));
    }
    Py_XDECREF(results);
    PyGILState_Release(gil);
    return ok ? PYNN_OK : pynn_fail(error, PYNN_ERROR_CANCELLED, "a custom operator failed");
}

static pynn_status infer(void *user, const pynn_custom_call *call, pynn_shape *outputs,
                         pynn_error *error)
{
    return dispatch(user, call, outputs, error);
}

static pynn_status run(void *user, const pynn_custom_call *call, pynn_error *error)
{
    return dispatch(user, call, NULL, error);
}

pynn_custom_op *py_parse_custom_ops(py_runner *runner)
{
    functions *users = py_alloc_for(runner->held, sizeof *users, &runner->region);
    pynn_custom_op *ops =
        users != NULL ? py_alloc_for(runner->held, sizeof *ops, &runner->region) : NULL;
    for (Py_ssize_t i = 0; ops != NULL && i < PyTuple_Size(runner->held); i++) {
        users[i].state = runner->state;
        ops[i] = (pynn_custom_op){.infer = infer, .run = run, .user = &users[i]};
        if (!PyArg_ParseTuple(PyTuple_GetItem(runner->held, i), "yOO", &ops[i].name,
                              &users[i].infer, &users[i].run)) {
            return NULL;
        }
    }
    return ops;
}
