/* What the parts of the ONNX reader share. A file is first parsed into the graphs below, in which
 * names are resolved, calls of local functions are replaced by their bodies, and nodes are in
 * running order. Then each node is translated into layers (op.h). */
#ifndef PYNN_FORMATS_ONNX_READER_H
#define PYNN_FORMATS_ONNX_READER_H

#include "base/integers.h"
#include "formats/onnx/schema.h"
#include "formats/protobuf/reader.h"
#include "formats/read.h"
#include "graph/network.h"

typedef struct pynn_onnx_value pynn_onnx_value;
typedef struct pynn_onnx_node pynn_onnx_node;
typedef struct pynn_onnx_graph pynn_onnx_graph;

typedef struct {
    pynn_onnx_value **items;
    int32_t count;
} pynn_onnx_values;

/* What is known of a sequence beside its slot, which carries a list (layers/control/tensor_list.h).
 */
typedef struct {
    pynn_dtype dtype;  /* of its tensors; unknown for a value that is no sequence */
    int32_t rank;      /* that they share, or PYNN_UNKNOWN */
    bool starts_empty; /* no tensor has told the rank yet */

    bool listed; /* its tensors are these */
    int32_t count;
    pynn_slot *const *items;

    pynn_slot *whole; /* if set, they are its parts of these sizes along an axis */
    pynn_slot *sizes;
    int32_t axis;
    bool stacked; /* and they lack that axis */
} pynn_onnx_sequence;

struct pynn_onnx_value {
    const char *name;
    pynn_onnx_node *producer; /* NULL for an input, a stored tensor or a capture */
    pynn_onnx_node *consumer; /* one of the nodes that read it, if any does */
    int32_t uses;             /* by nodes, their subgraphs and the graph's outputs */
    pynn_pb_message type;     /* as the file declares it, if it does */

    pynn_pb_message stored; /* the tensor of an initializer or a Constant node */
    bool sparse;
    bool stays_packed;    /* only for pynn_onnx_load_packed */
    pynn_tensor constant; /* that tensor, once it is loaded */
    pynn_buffer *owner;   /* of its data */

    /* A subgraph sees a value of the graph around it through a capture. */
    pynn_onnx_value *outer;   /* what a capture stands for */
    pynn_onnx_value *capture; /* the latest that was made of this value */
    pynn_onnx_node *captor;   /* and for which node */

    pynn_slot *slot;     /* NULL until it is translated or, for a constant, first used */
    const char *foreign; /* the name of its type, if it is not a tensor that pynn can hold */
    pynn_onnx_sequence sequence;
};

/* Makes a value stand for what another does. */
static inline void pynn_onnx_assign(pynn_onnx_value *value, const pynn_onnx_value *other)
{
    value->constant = other->constant;
    value->owner = other->owner;
    value->slot = other->slot;
    value->foreign = other->foreign;
    value->sequence = other->sequence;
}

typedef struct {
    const char *name;
    pynn_onnx_attribute_kind kind;
    pynn_pb_message message;
    pynn_onnx_graph *graph;
} pynn_onnx_attribute;

struct pynn_onnx_node {
    const char *type; /* with its domain, unless that is the default: "com.microsoft.Gelu" */
    const char *name;
    int32_t opset;           /* the version of its domain */
    pynn_onnx_values inputs; /* NULL where one is omitted */
    pynn_onnx_values outputs;
    pynn_onnx_values captures; /* shared by its subgraphs */
    pynn_onnx_attribute *attributes;
    int32_t attribute_count;
    pynn_pb_message message;

    int32_t next_source; /* these three let it be put in order without recursion */
    pynn_onnx_node *walked_from;
    enum { PYNN_ONNX_UNSEEN, PYNN_ONNX_OPEN, PYNN_ONNX_PLACED } state;
};

struct pynn_onnx_graph {
    pynn_onnx_node **nodes;
    int32_t node_count;
    pynn_onnx_values inputs; /* without those of the main graph that have an initializer */
    pynn_onnx_values outputs;
    bool grouped; /* by pynn_onnx_group_quantized; a subgraph may be translated twice */
};

/* Entries are added, sorted once, and then looked up. */
typedef struct {
    struct pynn_onnx_name {
        const char *name;
        void *item;
    } *entries;
    size_t count;
} pynn_onnx_names;

typedef struct {
    pynn_buffer *buffer;
    pynn_origin *origin;
    struct pynn_onnx_data_file *data_files;
    pynn_protobuf file;
    pynn_network *network;
    int32_t tensor_count; /* the slots that stand for values are numbered as they are added */
    pynn_buffer **held;   /* released when the reading ends */
    size_t held_count;
    size_t expansion_left; /* in bytes, for tensors that are stored smaller than they are used */
    pynn_region region;    /* ends with the reading */
    pynn_error *error;
} pynn_onnx_reader;

/* ---- names.c ---- */

pynn_status pynn_onnx_add_name(pynn_onnx_reader *reader, pynn_onnx_names *names, const char *name,
                               void *item);

/* Gives a name that occurs twice, or NULL. */
const char *pynn_onnx_sort_names(pynn_onnx_names *names);

/* NULL if there is none. */
struct pynn_onnx_name *pynn_onnx_find_name(const pynn_onnx_names *names, const char *name);

pynn_status pynn_onnx_append(pynn_onnx_reader *reader, pynn_onnx_values *values,
                             pynn_onnx_value *value);

/* ---- parse.c, order.c ---- */

pynn_status pynn_onnx_parse(pynn_onnx_reader *reader, pynn_pb_message model,
                            pynn_onnx_graph **graph);

/* Puts each node after those that it reads, and counts the uses of values. Refuses a cycle. */
pynn_status pynn_onnx_order(pynn_onnx_reader *reader, pynn_onnx_graph *graph);

/* ---- tensors.c ---- */

/* An element type. Those of under 8 bits are held one to a byte, and only as constants. */
typedef struct {
    const char *name;
    pynn_dtype dtype; /* unknown if pynn cannot hold it */
    int32_t bits;
} pynn_onnx_element;

pynn_onnx_element pynn_onnx_element_of(int64_t code);

/* Reads a declared type. `foreign` becomes its name if it is not a tensor that pynn can hold. */
pynn_status pynn_onnx_describe(pynn_onnx_reader *reader, pynn_pb_message type, pynn_tensor *info,
                               const char **foreign);

/* Fills `constant` and `owner`, or else `foreign`, if the value is stored and not yet loaded. */
pynn_status pynn_onnx_load(pynn_onnx_reader *reader, pynn_onnx_value *value);

/* The type that the file gives a dense tensor which it stores; for any other value, "undefined". */
pynn_onnx_element pynn_onnx_stored_element(const pynn_onnx_value *value);

/* Loads such a tensor of 4-bit integers into another value, as int4 or uint4. */
pynn_status pynn_onnx_load_packed(pynn_onnx_reader *reader, const pynn_onnx_value *value,
                                  pynn_onnx_value *packed);

/* A buffer that lasts at least as long as the reading. */
pynn_status pynn_onnx_new_buffer(pynn_onnx_reader *reader, size_t size, pynn_buffer **buffer);

/* Takes over a reference to a buffer, even if it fails. */
pynn_status pynn_onnx_hold(pynn_onnx_reader *reader, pynn_buffer *buffer);

/* Add to the allowance for what is larger than its form in the files, and draw on it. */
void pynn_onnx_allow_for(pynn_onnx_reader *reader, size_t file_size);
pynn_status pynn_onnx_expand(pynn_onnx_reader *reader, size_t size);

/* ---- external.c ---- */

/* The `size` bytes of a tensor that lie in another file, and the buffer of that. */
pynn_status pynn_onnx_find_external(pynn_onnx_reader *reader, pynn_pb_message tensor, size_t size,
                                    pynn_buffer **buffer, const uint8_t **data);

/* ---- attachments.c ---- */

pynn_status pynn_onnx_attach(pynn_onnx_reader *reader, pynn_pb_message model);

/* ---- translate.c ---- */

/* Adds the layers of a graph whose inputs and captures have their values. */
pynn_status pynn_onnx_translate(pynn_onnx_reader *reader, pynn_onnx_graph *graph,
                                pynn_network *network);

/* Gives a slot its value's name, and the next number. */
pynn_status pynn_onnx_identify(pynn_onnx_reader *reader, pynn_slot *slot,
                               const pynn_onnx_value *value);

/* A translated value's slot. That of a constant is added to `network` on first use. */
pynn_status pynn_onnx_slot(pynn_onnx_reader *reader, pynn_onnx_value *value, pynn_network *network,
                           pynn_slot **slot);

/* ---- quantized/ ---- */

/* Sees each graph before it is translated, and may change its nodes. */
pynn_status pynn_onnx_group_quantized(pynn_onnx_reader *reader, pynn_onnx_graph *graph);

/* Sees each subgraph once all are translated, and may change its layers. */
pynn_status pynn_onnx_make_integer_layers(pynn_onnx_reader *reader, pynn_network *network);

#endif
