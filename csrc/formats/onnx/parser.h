/* What parse.c, which reads graphs, shares with functions.c, which expands calls. */
#ifndef PYNN_FORMATS_ONNX_PARSER_H
#define PYNN_FORMATS_ONNX_PARSER_H

#include "formats/onnx/reader.h"

typedef struct {
    pynn_onnx_reader *reader;
    pynn_onnx_names functions; /* their messages, by type and overload */
    pynn_onnx_names opsets;    /* the model's versions, as int32_t, by domain */
    size_t repeats_left;       /* in bytes, for what calls of functions parse again */
    int32_t node_count;
} pynn_onnx_parser;

/* The names of one graph, or of one call of a function. */
typedef struct pynn_onnx_scope {
    pynn_onnx_parser *parser;
    pynn_onnx_graph *graph; /* takes the nodes */
    pynn_onnx_names values;
    int32_t depth;
    struct pynn_onnx_scope *outer; /* of a subgraph; a function sees nothing around it */
    pynn_onnx_node *owner;         /* the node that has the subgraph as an attribute */
    const char *prefix;            /* tells a function's nodes and values from other calls' */
    const pynn_onnx_names *opsets;
    const pynn_onnx_names *arguments; /* the attributes of the call, and the defaults */
} pynn_onnx_scope;

/* ---- parse.c ---- */

pynn_status pynn_onnx_parse_opsets(pynn_onnx_reader *reader, pynn_pb_message message,
                                   uint32_t field, pynn_onnx_names *opsets);
pynn_status pynn_onnx_parse_attribute(pynn_onnx_reader *reader, pynn_pb_message message,
                                      pynn_onnx_attribute *attribute);

/* Nodes are read in two steps, since one may use what a later one defines. The first adds their
 * outputs to the scope and completes it; the second adds them to the graph. */
pynn_status pynn_onnx_declare_nodes(pynn_onnx_scope *scope, pynn_pb_message message, uint32_t field,
                                    pynn_onnx_graph *nodes);
pynn_status pynn_onnx_connect_nodes(pynn_onnx_scope *scope, const pynn_onnx_graph *nodes);
pynn_status pynn_onnx_add_node(pynn_onnx_parser *parser, pynn_onnx_graph *graph,
                               pynn_onnx_node *node);

/* The value of a name, or NULL for an omitted one. */
pynn_status pynn_onnx_resolve(pynn_onnx_scope *scope, pynn_pb_message name,
                              pynn_onnx_value **value);

/* Refuses a scope that lies too deep. */
pynn_status pynn_onnx_check_depth(const pynn_onnx_scope *scope);

/* Three strings as one, or NULL if memory runs out or any of them is NULL. */
const char *pynn_onnx_join(pynn_onnx_reader *reader, const char *first, const char *second,
                           const char *third);

/* An operator's name after its domain, unless that is the default. NULL if memory runs out. */
const char *pynn_onnx_qualify(pynn_onnx_reader *reader, pynn_pb_message domain,
                              pynn_pb_message name);

/* ---- functions.c ---- */

pynn_status pynn_onnx_list_functions(pynn_onnx_parser *parser, pynn_pb_message model);

/* Adds a connected node to the scope's graph or, if it calls a local function, that one's body. */
pynn_status pynn_onnx_add_or_expand(pynn_onnx_scope *scope, pynn_onnx_node *node);

/* Draws on the allowance for parsing parts of the file again. */
pynn_status pynn_onnx_repeat(pynn_onnx_parser *parser, size_t size);

#endif
