/* Calling a model. Arrays that fit go straight to the core; anything else goes to the runner's
 * Python method _convert_and_execute, which converts it or explains why it cannot. */
#include "python/binding.h"

#include "base/os/system.h"
#include "runtime/model.h"

#include <stdlib.h>

enum {
    LOCAL_TENSORS = 16,    /* a call with no more inputs and outputs keeps them on the stack */
    SIGNAL_INTERVAL = 100, /* milliseconds between looks for Ctrl-C, each of which takes the GIL */
};

/* The memory of one tensor. */
typedef struct {
    uintptr_t start;
    uintptr_t end;
    bool written;
} span;

typedef struct {
    py_runner *runner;
    Py_ssize_t input_count;
    Py_ssize_t output_count;
    pynn_tensor *inputs; /* followed by the outputs */
    pynn_tensor *outputs;
    span *spans;           /* room for one per tensor */
    bool declared_shapes;  /* the inputs have exactly their ports' shapes */
    PyObject *steps;       /* the list that receives a profile, or NULL */
    PyThreadState *thread; /* while the GIL is released */
    int64_t next_look;     /* 0 until the first poll */
    pynn_tensor local[LOCAL_TENSORS];
    span local_spans[LOCAL_TENSORS];
} call;

/* ---- Callbacks ---- */

static bool interrupted(void *user)
{
    call *c = user;
    int64_t now = pynn_coarse_milliseconds();
    if (now < c->next_look) {
        return false;
    }
    if (c->next_look != 0) {
        PyEval_RestoreThread(c->thread);
        bool raised = PyErr_Occurred() != NULL || PyErr_CheckSignals() < 0;
        c->thread = PyEval_SaveThread();
        if (raised) {
            return true;
        }
    }
    c->next_look = now + SIGNAL_INTERVAL;
    return false;
}

static PyObject *step_tuple(const pynn_step_report *step)
{
    PyObject *layers = PyTuple_New(step->layer_count);
    for (int32_t i = 0; layers != NULL && i < step->layer_count; i++) {
        py_fill(&layers, i,
                Py_BuildValue("Ns", py_text(step->layer_names[i]), step->layer_types[i]));
    }
    return Py_BuildValue("NsdKKi(ii)", layers, step->kernel, step->seconds,
                         (unsigned long long)step->macs, (unsigned long long)step->bytes,
                         step->depth, step->subgraph, step->position);
}

static void record_step(void *user, const pynn_step_report *step)
{
    call *c = user;
    PyEval_RestoreThread(c->thread);
    PyObject *item = PyErr_Occurred() == NULL ? step_tuple(step) : NULL;
    if (item != NULL) {
        PyList_Append(c->steps, item);
        Py_DECREF(item);
    }
    c->thread = PyEval_SaveThread();
}

/* ---- Inputs and outputs ---- */

typedef enum { SHAPE_DIFFERS, SHAPE_FITS, SHAPE_SAME } shape_match;

static shape_match match_shape(const pynn_shape *given, const pynn_shape *port, bool any_batch)
{
    if (given->rank != port->rank) {
        return port->rank == PYNN_UNKNOWN ? SHAPE_FITS : SHAPE_DIFFERS;
    }
    shape_match match = SHAPE_SAME;
    for (int32_t axis = 0; axis < port->rank; axis++) {
        if (given->dims[axis] != port->dims[axis]) {
            if (port->dims[axis] != PYNN_UNKNOWN && !(axis == 0 && any_batch)) {
                return SHAPE_DIFFERS;
            }
            match = SHAPE_FITS;
        }
    }
    return match;
}

static void restore_leading_one(pynn_shape *given, const pynn_shape *port)
{
    if (given->rank + 1 == port->rank && (port->dims[0] == 1 || port->dims[0] == PYNN_UNKNOWN)) {
        memmove(given->dims + 1, given->dims, (size_t)given->rank * sizeof *given->dims);
        given->dims[0] = 1;
        given->rank++;
    }
}

/* Whether the inputs fit as they are. Once converted, their shapes are for the core to judge. */
static bool view_inputs(call *c, PyObject *arrays, bool converted)
{
    const pynn_model *model = c->runner->model;
    if (PyTuple_Size(arrays) != c->input_count) {
        if (converted) {
            PyErr_Format(PyExc_TypeError, "expected %zd inputs", c->input_count);
        }
        return false;
    }
    c->declared_shapes = true;
    for (Py_ssize_t i = 0; i < c->input_count; i++) {
        const pynn_tensor *port = &pynn_model_input(model, (size_t)i)->tensor;
        PyObject *array = PyTuple_GetItem(arrays, i);
        c->inputs[i] = *port;
        if (converted ? !py_array_require(c->runner->state, array, &c->inputs[i])
                      : !PyArray_CheckExact(array) ||
                            !py_array_view(c->runner->state, array, &c->inputs[i])) {
            return false;
        }
        restore_leading_one(&c->inputs[i].shape, &port->shape);
        shape_match match =
            match_shape(&c->inputs[i].shape, &port->shape, pynn_model_takes_batches(model));
        if (match == SHAPE_DIFFERS && !converted) {
            return false;
        }
        c->declared_shapes &= match == SHAPE_SAME;
    }
    return true;
}

static int by_start(const void *a, const void *b)
{
    uintptr_t x = ((const span *)a)->start;
    uintptr_t y = ((const span *)b)->start;
    return (x > y) - (x < y);
}

/* Whether an output shares memory with an input or another output. */
static bool outputs_overlap(const call *c)
{
    size_t count = 0;
    for (const pynn_tensor *tensor = c->inputs; tensor < c->outputs + c->output_count; tensor++) {
        uintptr_t start = (uintptr_t)tensor->data;
        c->spans[count] = (span){start, start + pynn_tensor_bytes(tensor), tensor >= c->outputs};
        count += c->spans[count].end > start;
    }
    qsort(c->spans, count, sizeof *c->spans, by_start);
    uintptr_t used_until = 0;
    uintptr_t written_until = 0;
    for (const span *s = c->spans; s < c->spans + count; s++) {
        if (s->start < (s->written ? used_until : written_until)) {
            return true;
        }
        used_until = s->end > used_until ? s->end : used_until;
        written_until = s->written ? s->end : written_until;
    }
    return false;
}

/* Whether the caller's outputs, a tuple or one array, can be written as they are. */
static bool view_outputs(call *c, PyObject *out)
{
    bool several = PyTuple_Check(out);
    if ((several ? PyTuple_Size(out) : 1) != c->output_count) {
        return false;
    }
    for (Py_ssize_t i = 0; i < c->output_count; i++) {
        PyObject *array = several ? PyTuple_GetItem(out, i) : out;
        c->outputs[i] = pynn_model_output(c->runner->model, (size_t)i)->tensor;
        if (!py_array_view(c->runner->state, array, &c->outputs[i]) ||
            !PyArray_ISWRITEABLE((PyArrayObject *)array)) {
            return false;
        }
    }
    return !outputs_overlap(c);
}

/* A tuple with a new array for each output whose shape is known before the run, else None. */
static PyObject *allocate_outputs(call *c)
{
    pynn_model *model = c->runner->model;
    bool known = c->declared_shapes;
    for (Py_ssize_t i = 0; i < c->output_count; i++) {
        c->outputs[i] = pynn_model_output(model, (size_t)i)->tensor;
        known &= pynn_shape_is_known(&c->outputs[i].shape);
    }
    if (!known) {
        pynn_error error;
        PyThreadState *thread = PyEval_SaveThread();
        pynn_status status =
            pynn_stream_plan(py_stream_of(c->runner), c->inputs, c->outputs, &error);
        PyEval_RestoreThread(thread);
        if (status != PYNN_OK) {
            return py_raise(&error);
        }
    }
    PyObject *arrays = PyTuple_New(c->output_count);
    for (Py_ssize_t i = 0; arrays != NULL && i < c->output_count; i++) {
        pynn_tensor *output = &c->outputs[i];
        bool early = known || pynn_shape_is_known(&output->shape);
        PyObject *array = early ? py_output_new(c->runner, output) : Py_NewRef(Py_None);
        output->data = early && array != NULL ? PyArray_DATA((PyArrayObject *)array) : NULL;
        py_fill(&arrays, i, array);
    }
    return arrays;
}

/* Replaces each None by the output that the core allocated, and frees that. */
static bool collect_late_outputs(call *c, PyObject *arrays)
{
    bool ok = true;
    for (Py_ssize_t i = 0; i < c->output_count; i++) {
        if (PyTuple_GetItem(arrays, i) == Py_None) {
            PyObject *array = ok ? py_array_copy(c->runner->state, &c->outputs[i]) : NULL;
            ok = array != NULL && PyTuple_SetItem(arrays, i, array) == 0;
            pynn_free(c->outputs[i].data);
        }
    }
    return ok;
}

/* ---- Running ---- */

static bool begin(call *c, PyObject *self, PyObject *steps)
{
    c->runner = (py_runner *)self;
    c->input_count = (Py_ssize_t)pynn_model_input_count(c->runner->model);
    c->output_count = (Py_ssize_t)pynn_model_output_count(c->runner->model);
    c->steps = steps;
    c->next_look = 0;
    size_t count = (size_t)(c->input_count + c->output_count);
    c->inputs =
        count <= LOCAL_TENSORS ? c->local : PyMem_Calloc(count, sizeof(pynn_tensor) + sizeof(span));
    if (c->inputs == NULL) {
        PyErr_NoMemory();
        return false;
    }
    c->outputs = c->inputs + c->input_count;
    c->spans = count <= LOCAL_TENSORS ? c->local_spans : (span *)(c->inputs + count);
    return true;
}

static PyObject *end(call *c, PyObject *result)
{
    if (c->inputs != c->local) {
        PyMem_Free(c->inputs);
    }
    return result;
}

/* Gives the outputs as a tuple, or `out` itself if that is not None. */
static PyObject *run(call *c, PyObject *out)
{
    PyObject *arrays = out != Py_None ? Py_NewRef(out) : allocate_outputs(c);
    if (arrays == NULL) {
        return NULL;
    }
    bool gets_signals = PyThread_get_thread_ident() == c->runner->state->main_thread;
    pynn_run_options options = {
        .stream = c->runner->stream,
        .should_stop = gets_signals ? interrupted : NULL,
        .on_step = c->steps != NULL ? record_step : NULL,
        .user = c,
    };
    pynn_error error;
    c->thread = PyEval_SaveThread();
    pynn_status status = pynn_model_run(c->runner->model, c->inputs, c->outputs, &options, &error);
    PyEval_RestoreThread(c->thread);
    py_outputs_count_call(c->runner);
    if (status != PYNN_OK) {
        Py_DECREF(arrays);
        return py_raise(&error);
    }
    if ((out == Py_None && !collect_late_outputs(c, arrays)) || PyErr_Occurred() != NULL) {
        Py_CLEAR(arrays);
    }
    return arrays;
}

PyObject *py_runner_call(PyObject *self, PyObject *inputs, PyObject *keywords)
{
    PyObject *out = Py_None;
    PyObject *key = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t at = 0; keywords != NULL && PyDict_Next(keywords, &at, &key, &value);) {
        if (!PyUnicode_Check(key) || PyUnicode_CompareWithASCIIString(key, "out") != 0) {
            return PyErr_Format(PyExc_TypeError,
                                "unexpected keyword argument %R; inputs by name go to run({...})",
                                key);
        }
        out = value;
    }
    call c;
    if (!begin(&c, self, NULL)) {
        return NULL;
    }
    bool fits = view_inputs(&c, inputs, false) && (out == Py_None || view_outputs(&c, out));
    PyObject *result =
        fits ? run(&c, out) : PyObject_CallMethod(self, "_convert_and_execute", "OO", inputs, out);
    if (result != NULL && PyTuple_Check(result) && PyTuple_Size(result) == 1) {
        PyObject *only = Py_NewRef(PyTuple_GetItem(result, 0));
        Py_DECREF(result);
        result = only;
    }
    return end(&c, result);
}

PyObject *py_runner_execute(PyObject *self, PyObject *arguments)
{
    PyObject *inputs = NULL;
    PyObject *out = NULL;
    PyObject *steps = NULL;
    call c;
    if (!PyArg_ParseTuple(arguments, "O!O|O!", &PyTuple_Type, &inputs, &out, &PyList_Type,
                          &steps) ||
        !begin(&c, self, steps)) {
        return NULL;
    }
    if (!view_inputs(&c, inputs, true)) {
        return end(&c, NULL);
    }
    if (out != Py_None && !view_outputs(&c, out)) {
        pynn_error error;
        pynn_fail(&error, PYNN_ERROR_INPUT,
                  "an array in out= shares memory with an input or another output; give each "
                  "output an array of its own");
        return end(&c, py_raise(&error));
    }
    return end(&c, run(&c, out));
}
