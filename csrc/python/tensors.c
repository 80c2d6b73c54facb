/* Tensors as NumPy arrays, and their descriptions as tuples of
 * (type name, shape, bytes of the scales, bytes of the zero points, axis), followed by the size of
 * the blocks if there are any. An array gives each 4-bit element a byte. */
#include "python/binding.h"

#include "tensor/blocks.h"
#include "tensor/elements.h"

int py_parse_shape(PyObject *object, void *shape)
{
    pynn_shape *parsed = shape;
    *parsed = (pynn_shape){.rank = PYNN_UNKNOWN};
    if (object == Py_None) {
        return 1;
    }
    Py_ssize_t rank = PyTuple_Size(object);
    if (rank < 0) {
        return 0;
    }
    pynn_error error;
    if (rank > PYNN_MAX_RANK) {
        pynn_fail(&error, PYNN_ERROR_LIMIT, "a shape has %zd dimensions; the limit is %d", rank,
                  PYNN_MAX_RANK);
        py_raise(&error);
        return 0;
    }
    for (Py_ssize_t axis = 0; axis < rank; axis++) {
        PyObject *item = PyTuple_GetItem(object, axis);
        int overflow = 0;
        long long size =
            item == Py_None ? PYNN_UNKNOWN : PyLong_AsLongLongAndOverflow(item, &overflow);
        if (PyErr_Occurred() != NULL || overflow != 0 || size < PYNN_UNKNOWN || size > INT32_MAX) {
            pynn_fail(&error, PYNN_ERROR_LIMIT, "dimension %zd of a shape is not within 0 to %d",
                      axis, INT32_MAX);
            py_raise(&error);
            return 0;
        }
        parsed->dims[axis] = (int32_t)size;
    }
    parsed->rank = (int32_t)rank;
    return 1;
}

static pynn_dtype find_dtype(const char *name)
{
    for (pynn_dtype dtype = PYNN_FLOAT32; name != NULL && dtype < PYNN_DTYPE_COUNT; dtype++) {
        if (strcmp(name, pynn_dtype_name(dtype)) == 0) {
            return dtype;
        }
    }
    return PYNN_DTYPE_UNKNOWN;
}

/* Makes blocks of the scales and zero points that have been parsed. Those have a byte each. */
static void describe_blocks(py_constant *constant)
{
    pynn_quantization *q = &constant->tensor.quantization;
    pynn_shape shape = {1, {q->count}};
    constant->blocks.scales = (pynn_tensor){PYNN_FLOAT32, shape, .data = (void *)q->scales};
    constant->blocks.zero_points = (pynn_tensor){pynn_byte_dtype(constant->tensor.dtype), shape,
                                                 .data = (void *)q->zero_points};
    const pynn_tensor *zeros = &constant->blocks.zero_points;
    if (q->count > 0 && memcmp(zeros->data, (const char *)zeros->data + 1, q->count - 1) == 0) {
        constant->blocks.zero_point = (int32_t)pynn_load_integer(zeros, 0); /* all are the same */
        constant->blocks.zero_points.data = NULL;
    }
    *q = pynn_block_quantization(q->axis, &constant->blocks);
}

int py_parse_constant_info(PyObject *object, void *constant)
{
    py_constant *parsed = constant;
    *parsed = (py_constant){0};
    pynn_tensor *info = &parsed->tensor;
    const char *dtype = NULL;
    PyObject *scales = NULL;
    PyObject *zero_points = NULL;
    if (!PyArg_ParseTuple(object, "zO&SSi|i", &dtype, py_parse_shape, &info->shape, &scales,
                          &zero_points, &info->quantization.axis, &parsed->blocks.size)) {
        return 0;
    }
    Py_ssize_t size = PyBytes_Size(scales);
    bool in_blocks = parsed->blocks.size != 0;
    if (size != PyBytes_Size(zero_points) * (in_blocks ? 4 : 1) || size > INT32_MAX) {
        PyErr_SetString(PyExc_ValueError, "expected one zero point for each scale");
        return 0;
    }
    info->dtype = find_dtype(dtype);
    info->quantization.count = (int32_t)((size_t)size / sizeof(float));
    info->quantization.scales = (const void *)PyBytes_AsString(scales);
    info->quantization.zero_points = (const void *)PyBytes_AsString(zero_points);
    if (in_blocks) {
        describe_blocks(parsed);
    }
    return 1;
}

int py_parse_info(PyObject *object, void *tensor)
{
    py_constant parsed;
    if (!py_parse_constant_info(object, &parsed)) {
        return 0;
    }
    if (pynn_is_compact(&parsed.tensor)) {
        pynn_error error;
        pynn_fail(&error, PYNN_ERROR_INPUT, "only a constant can be 4-bit or quantized in blocks");
        py_raise(&error);
        return 0;
    }
    *(pynn_tensor *)tensor = parsed.tensor;
    return 1;
}

static PyObject *shape_tuple(const pynn_shape *shape)
{
    if (shape->rank == PYNN_UNKNOWN) {
        Py_RETURN_NONE;
    }
    PyObject *tuple = PyTuple_New(shape->rank);
    for (int32_t axis = 0; tuple != NULL && axis < shape->rank; axis++) {
        int32_t size = shape->dims[axis];
        py_fill(&tuple, axis, size == PYNN_UNKNOWN ? Py_NewRef(Py_None) : PyLong_FromLong(size));
    }
    return tuple;
}

static PyObject *info_of_blocks(const pynn_tensor *tensor, const pynn_blocks *blocks)
{
    Py_ssize_t count = pynn_block_count(tensor);
    PyObject *scales = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(float));
    PyObject *zero_points = scales != NULL ? PyBytes_FromStringAndSize(NULL, count) : NULL;
    if (zero_points == NULL) {
        Py_XDECREF(scales);
        return NULL;
    }
    float *scale = (void *)PyBytes_AsString(scales);
    char *zero_point = PyBytes_AsString(zero_points);
    for (Py_ssize_t i = 0; i < count; i++) {
        scale[i] = pynn_block_scale(blocks, (size_t)i);
        zero_point[i] = (char)pynn_block_zero_point(blocks, (size_t)i);
    }
    return Py_BuildValue("sNNNii", pynn_dtype_name(tensor->dtype), shape_tuple(&tensor->shape),
                         scales, zero_points, tensor->quantization.axis, blocks->size);
}

PyObject *py_info(const pynn_tensor *tensor)
{
    if (pynn_tensor_blocks(tensor) != NULL) {
        return info_of_blocks(tensor, pynn_tensor_blocks(tensor));
    }
    const pynn_quantization *q = &tensor->quantization;
    Py_ssize_t size = q->count * (Py_ssize_t)sizeof(float);
    const char *dtype = tensor->dtype == PYNN_DTYPE_UNKNOWN ? NULL : pynn_dtype_name(tensor->dtype);
    return Py_BuildValue("zNy#y#i", dtype, shape_tuple(&tensor->shape),
                         size > 0 ? (const char *)q->scales : "", size,
                         size > 0 ? (const char *)q->zero_points : "", size, q->axis);
}

PyArray_Descr *py_dtype(py_state *state, pynn_dtype dtype)
{
    if (state->dtypes[dtype] != NULL) {
        return state->dtypes[dtype];
    }
    PyObject *dtypes = PyImport_ImportModule("pynn._base.dtypes");
    if (dtypes == NULL) {
        return NULL;
    }
    PyObject *found = PyObject_CallMethod(dtypes, "numpy_dtype", "s", pynn_dtype_name(dtype));
    Py_DECREF(dtypes);
    if (found == NULL) {
        return NULL;
    }
    /* Another thread may have got here during the import. */
    PyArray_Descr *none = NULL;
    if (!atomic_compare_exchange_strong(&state->dtypes[dtype], &none, (PyArray_Descr *)found)) {
        Py_DECREF(found);
    }
    return state->dtypes[dtype];
}

PyObject *py_array_new(py_state *state, const pynn_tensor *tensor)
{
    PyArray_Descr *dtype = py_dtype(state, tensor->dtype);
    if (dtype == NULL) {
        return NULL;
    }
    npy_intp dims[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++) {
        dims[axis] = tensor->shape.dims[axis];
    }
    Py_INCREF((PyObject *)dtype);
    return PyArray_NewFromDescr(&PyArray_Type, dtype, tensor->shape.rank, dims, NULL, NULL, 0,
                                NULL);
}

PyObject *py_array_copy(py_state *state, const pynn_tensor *tensor)
{
    if (tensor->data == NULL) {
        Py_RETURN_NONE;
    }
    PyObject *array = py_array_new(state, tensor);
    if (array != NULL && pynn_dtype_in(tensor->dtype, PYNN_4_BIT)) {
        pynn_unpack_nibbles(tensor, 0, (size_t)pynn_elements(tensor),
                            PyArray_DATA((PyArrayObject *)array));
    } else if (array != NULL) {
        memcpy(PyArray_DATA((PyArrayObject *)array), tensor->data, pynn_tensor_bytes(tensor));
    }
    return array;
}

bool py_array_view(py_state *state, PyObject *object, pynn_tensor *tensor)
{
    if (!PyArray_Check(object)) {
        return false;
    }
    PyArrayObject *array = (PyArrayObject *)object;
    PyArray_Descr *dtype = py_dtype(state, tensor->dtype);
    if (dtype == NULL) {
        PyErr_Clear(); /* no array has a type that NumPy lacks */
        return false;
    }
    if (!PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO) || PyArray_NDIM(array) > PYNN_MAX_RANK ||
        (PyArray_DESCR(array) != dtype && !PyArray_EquivTypes(PyArray_DESCR(array), dtype))) {
        return false;
    }
    tensor->shape = (pynn_shape){.rank = PyArray_NDIM(array)};
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++) {
        if (PyArray_DIM(array, axis) > INT32_MAX) {
            return false;
        }
        tensor->shape.dims[axis] = (int32_t)PyArray_DIM(array, axis);
    }
    tensor->data = PyArray_DATA(array);
    return true;
}

bool py_array_require(py_state *state, PyObject *object, pynn_tensor *tensor)
{
    if (py_dtype(state, tensor->dtype) == NULL) {
        return false;
    }
    if (py_array_view(state, object, tensor)) {
        return true;
    }
    pynn_error error;
    pynn_fail(&error, PYNN_ERROR_INPUT,
              "expected a C-contiguous %s array of at most %d dimensions, each at most %d",
              pynn_dtype_name(tensor->dtype), PYNN_MAX_RANK, INT32_MAX);
    py_raise(&error);
    return false;
}
