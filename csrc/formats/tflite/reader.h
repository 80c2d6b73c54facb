/* What the parts of the TFLite reader share. Every function reports into the reader's `error`. */
#ifndef PYNN_FORMATS_TFLITE_READER_H
#define PYNN_FORMATS_TFLITE_READER_H

#include "base/integers.h"
#include "formats/flatbuffer/reader.h"
#include "formats/tflite/schema.h"
#include "graph/network.h"

typedef struct pynn_tflite_graph pynn_tflite_graph;

typedef struct {
    pynn_variable variable;
    const char *container; /* of a resource variable; otherwise NULL */
    bool assigned;
} pynn_tflite_variable;

typedef struct {
    pynn_buffer *buffer;
    pynn_flatbuffer file;
    pynn_fb_vector codes;
    pynn_fb_vector subgraphs;
    pynn_fb_vector buffers;
    pynn_network *network;
    pynn_tflite_graph *graphs; /* one per subgraph */
    pynn_tflite_variable *variables;
    int32_t variable_count;
    int32_t nesting;       /* the subgraphs that are being read, one within another */
    size_t expansion_left; /* in bytes, for weights that are stored smaller than they are used */
    pynn_region region;    /* ends with the reading */
    pynn_error *error;
} pynn_tflite_reader;

typedef struct {
    pynn_fb_table table;
    pynn_slot *slot;    /* its value at this point of the subgraph; NULL until there is one */
    int32_t variable;   /* what a handle refers to, or a variable tensor is kept in; else unknown */
    int32_t first_port; /* scratch for matching a signature's names with the subgraph's lists */
    bool computed;      /* an operator writes it */
    bool used;          /* an operator reads it */
    bool wide_scales;   /* its quantization counts even if it is wider than 16 bits */
    bool expanded;      /* if it is 4-bit or in blocks, something reads it that cannot take it so */
    bool signed_bytes;  /* its uint8 values are really int8 */
} pynn_tflite_tensor;

struct pynn_tflite_graph {
    pynn_tflite_reader *reader;
    pynn_network *network;
    int32_t number;
    pynn_fb_table signature;
    bool entry_point;        /* called by the user, not by an operator */
    bool inlined;            /* its layers go into the network of its caller */
    bool states_ranks;       /* its writer tells a scalar from an unknown rank */
    bool lacks_operators;    /* it, or a subgraph that it calls, has a Custom layer */
    int32_t called_variable; /* records that CALL_ONCE has run it; else unknown */
    pynn_fb_table table;
    pynn_tflite_tensor *tensors; /* NULL until it is opened */
    int32_t tensor_count;
    pynn_ints inputs;
    pynn_ints outputs;
};

/* ---- read.c ---- */

/* The bytes of one of the file's buffers; none if there is no such buffer. */
pynn_bytes pynn_tflite_buffer(pynn_tflite_reader *reader, uint32_t index);

/* Bytes that a table holds in a vector or, in a file beyond 2 GiB, gives the position of. */
pynn_bytes pynn_tflite_bytes(pynn_fb_table table, int32_t vector, int32_t offset, int32_t size);

/* The operator that one of the file's codes names. Older files have only the field of one byte. */
static inline int32_t pynn_tflite_builtin_code(pynn_fb_table code)
{
    return (int32_t)pynn_max(pynn_fb_int8(code, CODE_DEPRECATED_BUILTIN, 0),
                             pynn_fb_int32(code, CODE_BUILTIN, 0));
}

/* ---- attachments.c ---- */

pynn_status pynn_tflite_attach(pynn_tflite_reader *reader, pynn_fb_table model);

/* ---- subgraph.c ---- */

/* Reading a subgraph has two steps, between which a caller gives values to its inputs. */
pynn_status pynn_tflite_open_graph(pynn_tflite_graph *graph);
pynn_status pynn_tflite_read_graph(pynn_tflite_graph *graph);

/* A list of tensor numbers, all in range. With `optional`, -1 is too. */
pynn_status pynn_tflite_tensor_list(const pynn_tflite_graph *graph, pynn_fb_table table,
                                    int32_t field, bool optional, pynn_ints *list);

/* ---- tensors.c ---- */

/* How far a tensor's shape in the file is believed. */
typedef enum {
    PYNN_TFLITE_NO_SHAPE,     /* inference knows better */
    PYNN_TFLITE_SURE_SHAPE,   /* only what a writer that can express unknown sizes vouches for */
    PYNN_TFLITE_STATED_SHAPE, /* all but the sizes that are marked as unknown */
    PYNN_TFLITE_STORED_SHAPE, /* as it stands, which is the shape of any data */
} pynn_tflite_trust;

static inline int32_t pynn_tflite_type(const pynn_tflite_tensor *tensor)
{
    return pynn_fb_int8(tensor->table, TENSOR_TYPE, TYPE_FLOAT32);
}

/* Whether a tensor only refers to a resource variable, and so has no slot. */
static inline bool pynn_tflite_is_handle(const pynn_tflite_tensor *tensor)
{
    return tensor->variable != PYNN_UNKNOWN && pynn_tflite_type(tensor) == TYPE_RESOURCE;
}

/* The name of a tensor's type if pynn cannot hold it; otherwise NULL. Such a tensor is described
 * as uint8, and only Custom layers touch it. */
const char *pynn_tflite_foreign_type(const pynn_tflite_graph *graph, int32_t number);

/* The stored bytes of a constant; none for any other tensor. */
pynn_bytes pynn_tflite_data(const pynn_tflite_graph *graph, int32_t number);

/* Whether nothing gives a tensor with elements a value, up to this point of its subgraph. */
bool pynn_tflite_is_scratch(const pynn_tflite_graph *graph, int32_t number);

pynn_status pynn_tflite_describe(const pynn_tflite_graph *graph, int32_t number,
                                 pynn_tflite_trust trust, pynn_tensor *info);

/* Makes `slot` the tensor's value, and gives it the tensor's name, number and description. */
pynn_status pynn_tflite_define(pynn_tflite_graph *graph, int32_t number, pynn_tflite_trust trust,
                               pynn_slot *slot);

/* The tensor's value, which for a constant or a variable is added on first use. */
pynn_status pynn_tflite_value(pynn_tflite_graph *graph, int32_t number, pynn_slot **slot);

/* Gives tensor `number` the stored values of the constant `source`, under its own quantization. */
pynn_status pynn_tflite_copy_constant(pynn_tflite_graph *graph, int32_t source, int32_t number);

/* Names the tensor in an error that is already filled. */
pynn_status pynn_tflite_blame_tensor(const pynn_tflite_graph *graph, int32_t number);

/* ---- weights.c ---- */

/* Draws on the allowance for data that is larger than its form in the file. */
pynn_status pynn_tflite_expand(pynn_tflite_reader *reader, size_t size);

/* A constant in the form that layers take, and a reference to the buffer that holds it. Release
 * `owner` even after a failure. */
pynn_status pynn_tflite_load(const pynn_tflite_graph *graph, int32_t number, pynn_tensor *value,
                             pynn_buffer **owner);

/* ---- sparse.c ---- */

/* Writes the stored elements of a sparse tensor to their places in `dense`. */
pynn_status pynn_tflite_scatter(pynn_fb_table sparsity, pynn_bytes stored, const pynn_tensor *dense,
                                pynn_error *error);

/* ---- variables.c ---- */

/* Variables are collected while reading, and handed to the network when all is known of them. */
pynn_status pynn_tflite_new_variable(pynn_tflite_reader *reader, const pynn_variable *variable,
                                     int32_t *number);
pynn_status pynn_tflite_add_variables(pynn_tflite_reader *reader);

/* The variable that keeps a tensor's value between runs, or PYNN_UNKNOWN if it has none. */
pynn_status pynn_tflite_tensor_variable(pynn_tflite_graph *graph, int32_t number,
                                        int32_t *variable);

/* Add a ReadVariable and an AssignVariable layer. */
pynn_status pynn_tflite_read_variable(pynn_tflite_graph *graph, int32_t variable, pynn_slot **slot);
pynn_status pynn_tflite_assign_variable(pynn_tflite_graph *graph, int32_t variable,
                                        pynn_slot *value);

#endif
