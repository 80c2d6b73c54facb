/* The module object: its state, types and functions. */
#define PYNN_IMPORTS_NUMPY
#include "python/binding.h"

static PyObject *backends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names != NULL && pynn_backend_name(i) != NULL; i++) {
        py_append(&names, py_text(pynn_backend_name(i)));
    }
    return names;
}

static PyObject *set_main_thread(PyObject *module, PyObject *identifier)
{
    py_state *state = PyModule_GetState(module);
    state->main_thread = PyLong_AsUnsignedLong(identifier);
    return PyErr_Occurred() != NULL ? NULL : Py_NewRef(Py_None);
}

static int execute(PyObject *module)
{
    PyType_Spec *const specs[TYPE_COUNT] = {
        [TYPE_BUFFER] = &py_buffer_spec, [TYPE_NETWORK] = &py_network_spec,
        [TYPE_LAYER] = &py_layer_spec,   [TYPE_SLOT] = &py_slot_spec,
        [TYPE_RUNNER] = &py_runner_spec,
    };
    if (_import_array() < 0) {
        return -1;
    }
    py_state *state = PyModule_GetState(module);
    for (int i = 0; i < TYPE_COUNT; i++) {
        state->types[i] = (PyTypeObject *)PyType_FromModuleAndSpec(module, specs[i], NULL);
        if (state->types[i] == NULL || PyModule_AddType(module, state->types[i]) < 0) {
            return -1;
        }
    }
    return PyModule_AddStringConstant(module, "version", pynn_version());
}

static int traverse(PyObject *module, visitproc visit, void *arg)
{
    const py_state *state = PyModule_GetState(module);
    for (int i = 0; i < TYPE_COUNT; i++) {
        Py_VISIT(state->types[i]);
    }
    return 0;
}

static int clear(PyObject *module)
{
    py_state *state = PyModule_GetState(module);
    for (int i = 0; i < TYPE_COUNT; i++) {
        Py_CLEAR(state->types[i]);
    }
    for (int i = 0; i < PYNN_DTYPE_COUNT; i++) {
        Py_XDECREF((PyObject *)atomic_exchange(&state->dtypes[i], NULL));
    }
    return 0;
}

static void release(void *module)
{
    clear(module);
}

static PyMethodDef functions[] = {
    {"backends", backends, METH_NOARGS},
    {"call_into", (PyCFunction)(void (*)(void))py_call_into, METH_FASTCALL},
    {"compile", (PyCFunction)(void (*)(void))py_compile, METH_VARARGS | METH_KEYWORDS},
    {"copy_bytes", py_copy_bytes, METH_O},
    {"copy_item", (PyCFunction)(void (*)(void))py_copy_item, METH_FASTCALL},
    {"create_network", py_create_network, METH_O},
    {"describe_type", py_describe_type, METH_VARARGS},
    {"layer_types", py_layer_types, METH_NOARGS},
    {"read_file", py_read_file, METH_VARARGS},
    {"read_network", py_read_network, METH_VARARGS},
    {"replace_item", (PyCFunction)(void (*)(void))py_replace_item, METH_FASTCALL},
    {"set_main_thread", set_main_thread, METH_O},
    {"tflite_catalog", py_tflite_catalog, METH_VARARGS},
    {NULL},
};

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, execute},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "pynn._core",
    .m_doc = "The binding of pynn's C library. Private: use the package's own classes.",
    .m_size = sizeof(py_state),
    .m_methods = functions,
    .m_slots = slots,
    .m_traverse = traverse,
    .m_clear = clear,
    .m_free = release,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&definition);
}
