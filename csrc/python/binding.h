/* What the files of the extension module pynn._core share. pynn/_core.pyi describes the module.
 *
 * A function that returns a pointer or a bool gives NULL or false with a Python exception set. */
#ifndef PYNN_PYTHON_BINDING_H
#define PYNN_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_24_API_VERSION
#define NPY_TARGET_VERSION NPY_1_24_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL pynn_numpy_api
#ifndef PYNN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "base/memory.h"

#include <string.h>

/* ---- module.c ---- */

typedef enum { TYPE_BUFFER, TYPE_NETWORK, TYPE_LAYER, TYPE_SLOT, TYPE_RUNNER, TYPE_COUNT } py_type;

typedef struct {
    PyTypeObject *types[TYPE_COUNT];
    _Atomic(PyArray_Descr *) dtypes[PYNN_DTYPE_COUNT]; /* each filled when first needed */
    unsigned long main_thread;
} py_state;

/* ---- objects.c ---- */

/* A Python object that stands for one of the core's. Without an owner, it owns the pointer. */
typedef struct {
    PyObject base;
    void *pointer;
    PyObject *owner;
} py_handle;

#define PY_HANDLE_FLAGS                                                                            \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

static inline void *py_pointer(PyObject *handle)
{
    return ((py_handle *)handle)->pointer;
}

static inline py_state *py_state_of(PyObject *handle)
{
    return PyType_GetModuleState(Py_TYPE(handle));
}

PyObject *py_handle_new(py_state *state, py_type type, void *pointer, PyObject *owner);
void py_handle_free(PyObject *handle);
PyObject *py_handle_compare(PyObject *a, PyObject *b, int operation);
Py_hash_t py_handle_hash(PyObject *handle);

/* The tp_getattro of a network and its parts, whose methods must run one at a time. */
#ifdef Py_GIL_DISABLED
PyObject *py_handle_attribute(PyObject *handle, PyObject *name);
#else
#define py_handle_attribute PyObject_GenericGetAttr
#endif

/* A handle for another part of the network that `relative` is or belongs to. None for NULL. */
PyObject *py_part(PyObject *relative, py_type type, void *pointer);

/* The pointer behind an argument, which must be a handle of this type. */
void *py_unwrap(const py_state *state, py_type type, PyObject *object);

/* Raises the exception for `error`, unless a callback has left its own. Returns NULL. */
PyObject *py_raise(const pynn_error *error);

/* None after success; otherwise as py_raise. */
PyObject *py_result(pynn_status status, const pynn_error *error);

/* A name of any bytes as a str that encodes back to them. None for NULL. */
PyObject *py_text(const char *text);

/* Append to a list, or fill a new tuple, taking over `item`. If that is NULL or memory runs out,
 * they release the container and set it to NULL. */
void py_append(PyObject **list, PyObject *item);
void py_fill(PyObject **tuple, Py_ssize_t index, PyObject *item);

/* One zeroed item of `size` bytes for each of a tuple's. */
void *py_alloc_for(PyObject *tuple, size_t size, pynn_region *region);

/* ---- tensors.c ---- */

/* Converters for PyArg_ParseTuple's "O&". A description points into the Python object. */
int py_parse_shape(PyObject *object, void *shape);

/* The shapes in a tuple; NULL with an exception. */
pynn_shape *py_parse_shapes(PyObject *tuple, pynn_region *region);
int py_parse_info(PyObject *object, void *tensor);

/* The same for what may be a constant, and so be 4-bit or in blocks. */
typedef struct {
    pynn_tensor tensor;
    pynn_blocks blocks;
} py_constant;

int py_parse_constant_info(PyObject *object, void *constant);

PyObject *py_info(const pynn_tensor *tensor);

/* A borrowed reference. */
PyArray_Descr *py_dtype(py_state *state, pynn_dtype dtype);

/* An array for a tensor of known shape: uninitialized, or a copy of its data (None without any). */
PyObject *py_array_new(py_state *state, const pynn_tensor *tensor);
PyObject *py_array_copy(py_state *state, const pynn_tensor *tensor);

/* If `object` is an array that the core can use as it is for the tensor's type, sets the tensor's
 * shape and data from it. Never raises. */
bool py_array_view(py_state *state, PyObject *object, pynn_tensor *tensor);

/* The same, but raises otherwise. */
bool py_array_require(py_state *state, PyObject *object, pynn_tensor *tensor);

/* ---- buffer.c ---- */

extern PyType_Spec py_buffer_spec;

/* Takes over the reference to `buffer`. */
PyObject *py_buffer_new(py_state *state, pynn_buffer *buffer);
PyObject *py_copy_bytes(PyObject *module, PyObject *bytes);
PyObject *py_read_file(PyObject *module, PyObject *arguments);

/* ---- network.c, layer.c and slot.c ---- */

extern PyType_Spec py_network_spec;
extern PyType_Spec py_layer_spec;
extern PyType_Spec py_slot_spec;

/* Methods of a Network, from save.c. */
PyObject *py_write_armnn(PyObject *self, PyObject *arguments);
PyObject *py_write_tflite(PyObject *self, PyObject *arguments);
PyObject *py_lower_for_tflite(PyObject *self, PyObject *channels_last);

/* The handle that owns a newly made network, unless `status` is a failure. */
PyObject *py_adopt_network(py_state *state, pynn_status status, pynn_network *network,
                           const pynn_error *error);
PyObject *py_create_network(PyObject *module, PyObject *validate_only);
PyObject *py_read_network(PyObject *module, PyObject *arguments);

/* The slots behind a tuple of handles, in an array from `region`. */
pynn_slot **py_parse_slots(const py_state *state, PyObject *tuple, pynn_region *region);

/* ---- tflite_catalog.c and interpreter.c ---- */

PyObject *py_copy_item(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_replace_item(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_call_into(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_tflite_catalog(PyObject *module, PyObject *arguments);

/* ---- descriptors.c ---- */

const pynn_layer_type *py_find_type(const char *name);
PyObject *py_layer_types(PyObject *module, PyObject *unused);
PyObject *py_describe_type(PyObject *module, PyObject *arguments);
PyObject *py_settings(const pynn_layer *layer);

/* The settings in a tuple, which they point into, in an array from `region`. */
pynn_setting *py_parse_settings(PyObject *tuple, pynn_region *region);

/* ---- runner.c, compile.c, call.c, outputs.c and custom.c ---- */

/* Where a model's large outputs come from. Starts zeroed. */
typedef struct {
    _Atomic(PyObject *) pool;
    atomic_bool called;
} py_outputs;

/* A model, or one of its streams. */
typedef struct {
    PyObject base;
    py_state *state;
    pynn_model *model;
    pynn_stream *stream; /* NULL in a model */
    PyObject *held;      /* a stream's model; a model's custom operators */
    pynn_region region;  /* what a model's options point to */
    py_outputs outputs;  /* a stream uses its model's */
} py_runner;

extern PyType_Spec py_runner_spec;

static inline pynn_stream *py_stream_of(const py_runner *runner)
{
    return runner->stream != NULL ? runner->stream : pynn_model_default_stream(runner->model);
}

/* An empty runner of `type`, which must derive from Runner. */
py_runner *py_runner_new(py_state *state, PyObject *type);
PyObject *py_compile(PyObject *module, PyObject *arguments, PyObject *keywords);
PyObject *py_runner_call(PyObject *self, PyObject *inputs, PyObject *keywords);
PyObject *py_runner_execute(PyObject *self, PyObject *arguments);

/* As py_array_new. */
PyObject *py_output_new(py_runner *runner, const pynn_tensor *tensor);

/* After each call: the memory of outputs that recent calls have not needed is freed. */
void py_outputs_count_call(py_runner *runner);
size_t py_outputs_idle_bytes(py_runner *runner);
void py_outputs_release(py_outputs *outputs);

/* The operators in the tuple that `runner` holds, in an array from its region. */
pynn_custom_op *py_parse_custom_ops(py_runner *runner);

#endif
