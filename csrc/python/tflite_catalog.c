/* A .tflite file's own lists, for the Interpreter drop-in: a network keeps only what it computes
 * with, while scripts index all of the file's tensors. Vectors of numbers go to Python as bytes. */
#include "python/binding.h"

#include "formats/tflite/operator.h"

static PyObject *bytes_of(pynn_fb_table table, int32_t field, int32_t element_size)
{
    pynn_fb_vector vector = pynn_fb_scalars(table, field, element_size);
    return PyBytes_FromStringAndSize((const char *)vector.data,
                                     (Py_ssize_t)vector.count * element_size);
}

static PyObject *text_of(pynn_fb_table table, int32_t field)
{
    pynn_fb_vector text = pynn_fb_scalars(table, field, 1);
    return PyUnicode_DecodeUTF8((const char *)text.data, text.count, "replace");
}

/* A list of what `describe` makes of each table. */
static PyObject *list_of(pynn_fb_table table, int32_t field, PyObject *(*describe)(pynn_fb_table))
{
    pynn_fb_vector tables = pynn_fb_tables(table, field);
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list != NULL && i < tables.count; i++) {
        py_append(&list, describe(pynn_fb_table_at(tables, i)));
    }
    return list;
}

static pynn_fb_table item_of(pynn_fb_table table, int32_t field, int64_t index)
{
    return pynn_fb_table_at(pynn_fb_payload(table, field, sizeof(uint32_t)), index);
}

static PyObject *describe_port(pynn_fb_table port)
{
    return Py_BuildValue("NI", text_of(port, TENSOR_MAP_NAME),
                         pynn_fb_uint32(port, TENSOR_MAP_TENSOR, 0));
}

static PyObject *describe_signature(pynn_fb_table signature)
{
    return Py_BuildValue("NINN", text_of(signature, SIGNATURE_KEY),
                         pynn_fb_uint32(signature, SIGNATURE_SUBGRAPH, 0),
                         list_of(signature, SIGNATURE_INPUTS, describe_port),
                         list_of(signature, SIGNATURE_OUTPUTS, describe_port));
}

static PyObject *describe_subgraph(pynn_fb_table subgraph)
{
    return Py_BuildValue("iNN", pynn_fb_payload(subgraph, SUBGRAPH_TENSORS, sizeof(uint32_t)).count,
                         bytes_of(subgraph, SUBGRAPH_INPUTS, sizeof(int32_t)),
                         bytes_of(subgraph, SUBGRAPH_OUTPUTS, sizeof(int32_t)));
}

static PyObject *describe_operator(pynn_fb_table op)
{
    pynn_fb_table code =
        item_of(pynn_fb_root(op.file), MODEL_OPERATOR_CODES, pynn_fb_uint32(op, OPERATOR_CODE, 0));
    int32_t builtin = pynn_tflite_builtin_code(code);
    return Py_BuildValue("NNN",
                         builtin == BUILTIN_CUSTOM ? text_of(code, CODE_CUSTOM)
                                                   : py_text(pynn_tflite_builtin(builtin)->name),
                         bytes_of(op, OPERATOR_INPUTS, sizeof(int32_t)),
                         bytes_of(op, OPERATOR_OUTPUTS, sizeof(int32_t)));
}

/* The last item is where its plain data starts and ends in the file. */
static PyObject *describe_tensor(pynn_fb_table tensor)
{
    pynn_fb_table quantization = pynn_fb_child(tensor, TENSOR_QUANTIZATION);
    bool blockwise = pynn_fb_uint8(quantization, QUANTIZATION_DETAILS_TAG, 0) == DETAILS_BLOCKWISE;
    pynn_fb_table blocks = pynn_fb_child(quantization, QUANTIZATION_DETAILS);
    pynn_bytes data = pynn_tflite_bytes(
        item_of(pynn_fb_root(tensor.file), MODEL_BUFFERS, pynn_fb_uint32(tensor, TENSOR_BUFFER, 0)),
        BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE);
    bool plain = data.size > 0 && !pynn_fb_has(tensor, TENSOR_SPARSITY);
    Py_ssize_t start = plain ? (const uint8_t *)data.data - tensor.file->bytes : 0;
    return Py_BuildValue("NiNNNNNiii(nn)", text_of(tensor, TENSOR_NAME),
                         pynn_fb_uint8(tensor, TENSOR_TYPE, TYPE_FLOAT32),
                         bytes_of(tensor, TENSOR_SHAPE, sizeof(int32_t)),
                         bytes_of(tensor, TENSOR_SHAPE_SIGNATURE, sizeof(int32_t)),
                         PyBool_FromLong(pynn_fb_bool(tensor, TENSOR_IS_VARIABLE, false)),
                         bytes_of(quantization, QUANTIZATION_SCALES, sizeof(float)),
                         bytes_of(quantization, QUANTIZATION_ZERO_POINTS, sizeof(int64_t)),
                         pynn_fb_int32(quantization, QUANTIZATION_AXIS, 0),
                         blockwise ? pynn_fb_int32(blocks, BLOCKWISE_SIZE, 0) : 0,
                         blockwise ? pynn_fb_int32(blocks, BLOCKWISE_SCALES, 0) : PYNN_UNKNOWN,
                         start, start + (plain ? (Py_ssize_t)data.size : 0));
}

/* Without a subgraph: (subgraphs, signatures). With one: its operators, or one of its tensors. */
PyObject *py_tflite_catalog(PyObject *module, PyObject *arguments)
{
    const py_state *state = PyModule_GetState(module);
    PyObject *buffer = NULL;
    int subgraph = PYNN_UNKNOWN;
    int tensor = PYNN_UNKNOWN;
    if (!PyArg_ParseTuple(arguments, "O!|ii", state->types[TYPE_BUFFER], &buffer, &subgraph,
                          &tensor)) {
        return NULL;
    }
    pynn_flatbuffer file =
        pynn_fb_open(pynn_buffer_data(py_pointer(buffer)), pynn_buffer_size(py_pointer(buffer)));
    pynn_fb_table model = pynn_fb_root(&file);
    pynn_fb_table graph = item_of(model, MODEL_SUBGRAPHS, subgraph);
    PyObject *result;
    if (subgraph == PYNN_UNKNOWN) {
        result = Py_BuildValue("NN", list_of(model, MODEL_SUBGRAPHS, describe_subgraph),
                               list_of(model, MODEL_SIGNATURES, describe_signature));
    } else if (tensor == PYNN_UNKNOWN) {
        result = list_of(graph, SUBGRAPH_OPERATORS, describe_operator);
    } else {
        result = describe_tensor(item_of(graph, SUBGRAPH_TENSORS, tensor));
    }
    pynn_error error;
    if (pynn_fb_status(&file, &error) != PYNN_OK) {
        Py_XDECREF(result);
        return py_raise(&error);
    }
    return result;
}
