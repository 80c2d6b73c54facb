/* Memory for large outputs. Fresh memory costs a page fault for each page, often more than the
 * layer that fills it. So from a model's second call on, NumPy takes such arrays from the model's
 * pool, and returns them there. They are ordinary arrays that own their data, and may outlive the
 * model. */
#include "python/binding.h"

#include "base/integers.h"
#include "base/lasting.h"
#include "runtime/spares.h"

static const char capsule_name[] = "mem_handler"; /* as NumPy requires */

/* A capsule owns it. The model and each array hold that. */
typedef struct {
    PyDataMem_Handler handler;
    pynn_budget unlimited;
    pynn_spares spares;
    atomic_bool orphaned;
} pool;

static void *take(void *context, size_t bytes)
{
    pynn_error ignored;
    return pynn_spares_take(&((pool *)context)->spares, bytes, &ignored);
}

static void *take_zeroed(void *context, size_t count, size_t size)
{
    void *memory = take(context, pynn_size_multiply(count, size));
    return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

static void give(void *context, void *memory, size_t Py_UNUSED(bytes))
{
    pool *p = context;
    if (memory != NULL) {
        pynn_spares_give(&p->spares, memory);
    }
    if (atomic_load(&p->orphaned)) {
        pynn_spares_clear(&p->spares);
    }
}

static void *resize(void *context, void *memory, size_t bytes)
{
    void *resized = take(context, bytes);
    if (resized != NULL && memory != NULL) {
        size_t old = pynn_spares_taken(memory);
        memcpy(resized, memory, old < bytes ? old : bytes);
        give(context, memory, old);
    }
    return resized;
}

static pool *pool_in(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, capsule_name);
}

static void destroy(PyObject *capsule)
{
    pool *p = pool_in(capsule);
    pynn_spares_clear(&p->spares);
    PyMem_Free(p);
}

static PyObject *create_pool(void)
{
    pool *p = PyMem_Malloc(sizeof *p);
    if (p == NULL) {
        return PyErr_NoMemory();
    }
    *p = (pool){{"pynn", 1, {p, take, take_zeroed, resize, give}}, {SIZE_MAX}, {&p->unlimited}};
    PyObject *capsule = PyCapsule_New(p, capsule_name, destroy);
    if (capsule == NULL) {
        PyMem_Free(p);
    }
    return capsule;
}

static py_outputs *outputs_of(py_runner *runner)
{
    return runner->stream != NULL ? &((py_runner *)runner->held)->outputs : &runner->outputs;
}

PyObject *py_output_new(py_runner *runner, const pynn_tensor *tensor)
{
    py_outputs *outputs = outputs_of(runner);
    if (!outputs->called || pynn_tensor_bytes(tensor) < PYNN_SMALLEST_PAGED) {
        return py_array_new(runner->state, tensor);
    }
    if (outputs->pool == NULL) {
        PyObject *none = NULL;
        PyObject *created = create_pool();
        if (created == NULL) {
            return NULL;
        }
        if (!atomic_compare_exchange_strong(&outputs->pool, &none, created)) {
            Py_DECREF(created); /* another thread was first */
        }
    }
    PyObject *usual = PyDataMem_SetHandler(outputs->pool);
    if (usual == NULL) {
        return NULL;
    }
    PyObject *array = py_array_new(runner->state, tensor);
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyDataMem_SetHandler(usual));
    PyErr_Restore(type, value, traceback);
    Py_DECREF(usual);
    return array;
}

void py_outputs_count_call(py_runner *runner)
{
    py_outputs *outputs = outputs_of(runner);
    atomic_store_explicit(&outputs->called, true, memory_order_relaxed);
    if (outputs->pool != NULL) {
        pynn_spares *spares = &pool_in(outputs->pool)->spares;
        pynn_spares_end_call(spares);
        pynn_spares_begin_call(spares);
    }
}

size_t py_outputs_idle_bytes(py_runner *runner)
{
    PyObject *capsule = outputs_of(runner)->pool;
    return capsule != NULL ? pynn_spares_idle_bytes(&pool_in(capsule)->spares) : 0;
}

void py_outputs_release(py_outputs *outputs)
{
    if (outputs->pool != NULL) {
        atomic_store(&pool_in(outputs->pool)->orphaned, true);
        pynn_spares_clear(&pool_in(outputs->pool)->spares);
        Py_DECREF(atomic_exchange(&outputs->pool, NULL));
    }
}
