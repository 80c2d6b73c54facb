/* Parses graphs and their nodes, and resolves the names in them. */
#include "base/limits.h"
#include "formats/onnx/parser.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ATTRIBUTES = 256, LONGEST_PREFIX = 200 };

static pynn_status parse_graph(pynn_onnx_scope *scope, pynn_pb_message message);

/* ---- Names ---- */

static const char *text_of(pynn_onnx_reader *reader, pynn_pb_message string)
{
    return pynn_pb_text(string, &reader->region, reader->error);
}

const char *pynn_onnx_join(pynn_onnx_reader *reader, const char *first, const char *second,
                           const char *third)
{
    if (first == NULL || second == NULL || third == NULL) {
        return NULL;
    }
    size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = pynn_region_reserve(&reader->region, size, 1, reader->error);
    if (text != NULL) {
        snprintf(text, size, "%s%s%s", first, second, third);
    }
    return text;
}

/* A name as the network has it. Within a function it follows the end of the call's. */
static const char *prefixed(const pynn_onnx_scope *scope, const char *name)
{
    if (scope->prefix == NULL) {
        return name;
    }
    int64_t excess = pynn_max(0, (int64_t)strlen(scope->prefix) - LONGEST_PREFIX);
    return pynn_onnx_join(scope->parser->reader, scope->prefix + excess, "/", name);
}

static const char *domain_of(pynn_onnx_reader *reader, pynn_pb_message domain)
{
    return pynn_pb_equals(domain, "ai.onnx") ? "" : text_of(reader, domain);
}

const char *pynn_onnx_qualify(pynn_onnx_reader *reader, pynn_pb_message domain,
                              pynn_pb_message name)
{
    const char *prefix = domain_of(reader, domain);
    return prefix != NULL && prefix[0] == '\0'
               ? text_of(reader, name)
               : pynn_onnx_join(reader, prefix, ".", text_of(reader, name));
}

static pynn_status define(pynn_onnx_scope *scope, pynn_pb_message string, pynn_onnx_value **value)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    const char *name = text_of(reader, string);
    PYNN_TRY_POINTER(name, reader->error);
    *value = pynn_region_alloc(&reader->region, 1, sizeof **value, reader->error);
    PYNN_TRY_POINTER(*value, reader->error);
    (*value)->name = prefixed(scope, name);
    PYNN_TRY_POINTER((*value)->name, reader->error);
    return pynn_onnx_add_name(reader, &scope->values, name, *value);
}

static pynn_status look_up(pynn_onnx_scope *scope, const char *name, pynn_onnx_value **value)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    const struct pynn_onnx_name *entry = pynn_onnx_find_name(&scope->values, name);
    *value = entry != NULL ? entry->item : NULL;
    if (entry != NULL) {
        return PYNN_OK;
    }
    if (scope->outer == NULL) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "'%.200s' is used, but no input, initializer or node defines it", name);
    }
    pynn_onnx_value *outer;
    PYNN_TRY(look_up(scope->outer, name, &outer));
    if (outer != NULL && outer->captor != scope->owner) {
        outer->capture = pynn_region_alloc(&reader->region, 1, sizeof *outer, reader->error);
        PYNN_TRY_POINTER(outer->capture, reader->error);
        *outer->capture = (pynn_onnx_value){.name = outer->name, .outer = outer};
        outer->captor = scope->owner;
        PYNN_TRY(pynn_onnx_append(reader, &scope->owner->captures, outer->capture));
    }
    *value = outer != NULL ? outer->capture : NULL;
    return PYNN_OK;
}

pynn_status pynn_onnx_resolve(pynn_onnx_scope *scope, pynn_pb_message name, pynn_onnx_value **value)
{
    *value = NULL;
    const char *text = text_of(scope->parser->reader, name);
    PYNN_TRY_POINTER(text, scope->parser->reader->error);
    return text[0] != '\0' ? look_up(scope, text, value) : PYNN_OK;
}

pynn_status pynn_onnx_check_depth(const pynn_onnx_scope *scope)
{
    return scope->depth <= PYNN_MAX_NESTING
               ? PYNN_OK
               : pynn_fail(scope->parser->reader->error, PYNN_ERROR_LIMIT,
                           "subgraphs and functions are nested more than %d deep, or a function "
                           "calls itself",
                           PYNN_MAX_NESTING);
}

/* ---- Nodes ---- */

pynn_status pynn_onnx_parse_opsets(pynn_onnx_reader *reader, pynn_pb_message message,
                                   uint32_t field, pynn_onnx_names *opsets)
{
    for (pynn_pb_message opset; pynn_pb_next(&message, field, &opset);) {
        const char *domain = domain_of(reader, pynn_pb_string(opset, ONNX_OPSET_DOMAIN));
        PYNN_TRY_POINTER(domain, reader->error);
        int32_t *version = pynn_region_alloc(&reader->region, 1, sizeof *version, reader->error);
        PYNN_TRY_POINTER(version, reader->error);
        *version = (int32_t)pynn_clamp(pynn_pb_integer(opset, ONNX_OPSET_VERSION, 0), 0, INT32_MAX);
        PYNN_TRY(pynn_onnx_add_name(reader, opsets, domain, version));
    }
    pynn_onnx_sort_names(opsets);
    for (size_t i = 1; i < opsets->count; i++) {
        /* Merged models import a domain twice, and mean the later version. */
        struct pynn_onnx_name *pair = &opsets->entries[i - 1];
        if (strcmp(pair[0].name, pair[1].name) == 0) {
            int32_t *version = pair[0].item;
            *version = (int32_t)pynn_max(*version, *(int32_t *)pair[1].item);
            pair[1].item = version;
        }
    }
    return PYNN_OK;
}

static pynn_status find_opset(const pynn_onnx_scope *scope, pynn_onnx_node *node)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    const char *domain = domain_of(reader, pynn_pb_string(node->message, ONNX_NODE_DOMAIN));
    PYNN_TRY_POINTER(domain, reader->error);
    const struct pynn_onnx_name *entry = pynn_onnx_find_name(scope->opsets, domain);
    entry = entry != NULL ? entry : pynn_onnx_find_name(&scope->parser->opsets, domain);
    if (entry == NULL && domain[0] == '\0') {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "the file is truncated or damaged: it does not state its opset");
    }
    node->opset = entry != NULL ? *(const int32_t *)entry->item : 1;
    return PYNN_OK;
}

static pynn_status declare_node(pynn_onnx_scope *scope, pynn_onnx_node *node)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_pb_message message = node->message;
    node->type = pynn_onnx_qualify(reader, pynn_pb_string(message, ONNX_NODE_DOMAIN),
                                   pynn_pb_string(message, ONNX_NODE_TYPE));
    PYNN_TRY_POINTER(node->type, reader->error);
    if (node->type[0] == '\0') {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT, "a node has no operator");
    }
    pynn_pb_message name = pynn_pb_string(message, ONNX_NODE_NAME);
    for (pynn_pb_message output; pynn_pb_next(&message, ONNX_NODE_OUTPUTS, &output);) {
        pynn_onnx_value *value = NULL;
        if (output.size > 0) {
            PYNN_TRY(define(scope, output, &value));
            name = name.size > 0 ? name : output;
        }
        PYNN_TRY(pynn_onnx_append(reader, &node->outputs, value));
    }
    node->name = prefixed(scope, text_of(reader, name));
    PYNN_TRY_POINTER(node->name, reader->error);
    return find_opset(scope, node);
}

pynn_status pynn_onnx_add_node(pynn_onnx_parser *parser, pynn_onnx_graph *graph,
                               pynn_onnx_node *node)
{
    pynn_onnx_reader *reader = parser->reader;
    pynn_onnx_node **room = pynn_region_grow(&reader->region, graph->nodes, graph->node_count,
                                             sizeof(pynn_onnx_node *), reader->error);
    PYNN_TRY_POINTER(room, reader->error);
    graph->nodes = room;
    room[graph->node_count++] = node;
    for (int32_t i = 0; i < node->outputs.count; i++) {
        if (node->outputs.items[i] != NULL) {
            node->outputs.items[i]->producer = node;
        }
    }
    return PYNN_OK;
}

pynn_status pynn_onnx_declare_nodes(pynn_onnx_scope *scope, pynn_pb_message message, uint32_t field,
                                    pynn_onnx_graph *nodes)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    size_t count = pynn_pb_count(message, field);
    if (count > (size_t)(PYNN_MAX_LAYERS - scope->parser->node_count)) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT, "the model has more than %d nodes",
                         PYNN_MAX_LAYERS);
    }
    scope->parser->node_count += (int32_t)count;
    nodes->nodes =
        pynn_region_alloc(&reader->region, count, sizeof(pynn_onnx_node *), reader->error);
    PYNN_TRY_POINTER(nodes->nodes, reader->error);
    for (pynn_pb_message item; pynn_pb_next(&message, field, &item);) {
        pynn_onnx_node *node = pynn_region_alloc(&reader->region, 1, sizeof *node, reader->error);
        PYNN_TRY_POINTER(node, reader->error);
        node->message = item;
        nodes->nodes[nodes->node_count++] = node;
        PYNN_TRY(declare_node(scope, node));
    }
    const char *repeated = pynn_onnx_sort_names(&scope->values);
    return repeated == NULL
               ? PYNN_OK
               : pynn_fail(reader->error, PYNN_ERROR_FORMAT, "'%.200s' is defined twice", repeated);
}

pynn_status pynn_onnx_parse_attribute(pynn_onnx_reader *reader, pynn_pb_message message,
                                      pynn_onnx_attribute *attribute)
{
    int64_t kind = pynn_pb_integer(message, ONNX_ATTRIBUTE_KIND, 0);
    *attribute = (pynn_onnx_attribute){
        .name = text_of(reader, pynn_pb_string(message, ONNX_ATTRIBUTE_NAME)),
        .kind = (pynn_onnx_attribute_kind)pynn_clamp(kind, 0, INT32_MAX),
        .message = message,
    };
    PYNN_TRY_POINTER(attribute->name, reader->error);
    return PYNN_OK;
}

/* Within a function, an attribute may stand for one of the call's. If the call lacks that, the
 * attribute's message becomes absent. */
static pynn_status follow_reference(const pynn_onnx_scope *scope, pynn_onnx_attribute *attribute)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_pb_message reference = pynn_pb_string(attribute->message, ONNX_ATTRIBUTE_REFERENCE);
    if (reference.size == 0) {
        return PYNN_OK;
    }
    const char *name = text_of(reader, reference);
    PYNN_TRY_POINTER(name, reader->error);
    const struct pynn_onnx_name *entry =
        scope->arguments != NULL ? pynn_onnx_find_name(scope->arguments, name) : NULL;
    const pynn_onnx_attribute *given = entry != NULL ? entry->item : &(pynn_onnx_attribute){0};
    attribute->kind = given->kind;
    attribute->message = given->message;
    return pynn_onnx_repeat(scope->parser, given->message.size);
}

static pynn_status parse_subgraph(pynn_onnx_scope *scope, pynn_onnx_node *node,
                                  pynn_onnx_attribute *attribute)
{
    pynn_onnx_scope inner = *scope;
    inner.values = (pynn_onnx_names){0};
    inner.depth++;
    inner.outer = scope;
    inner.owner = node;
    PYNN_TRY(parse_graph(&inner, pynn_pb_child(attribute->message, ONNX_ATTRIBUTE_GRAPH)));
    attribute->graph = inner.graph;
    return PYNN_OK;
}

static pynn_status parse_attributes(pynn_onnx_scope *scope, pynn_onnx_node *node)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_pb_message rest = node->message;
    size_t count = pynn_pb_count(rest, ONNX_NODE_ATTRIBUTES);
    if (count > MOST_ATTRIBUTES) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                         "node '%.200s' has more than %d attributes", node->name, MOST_ATTRIBUTES);
    }
    node->attributes =
        pynn_region_alloc(&reader->region, count, sizeof *node->attributes, reader->error);
    PYNN_TRY_POINTER(node->attributes, reader->error);
    for (pynn_pb_message item; pynn_pb_next(&rest, ONNX_NODE_ATTRIBUTES, &item);) {
        pynn_onnx_attribute *attribute = &node->attributes[node->attribute_count];
        PYNN_TRY(pynn_onnx_parse_attribute(reader, item, attribute));
        PYNN_TRY(follow_reference(scope, attribute));
        if (attribute->kind == ONNX_KIND_GRAPH) {
            PYNN_TRY(parse_subgraph(scope, node, attribute));
        }
        node->attribute_count += attribute->message.data != NULL;
    }
    return PYNN_OK;
}

/* A Constant node that holds a tensor is no different from an initializer. */
static bool store_constant(const pynn_onnx_node *node)
{
    if (strcmp(node->type, "Constant") != 0 || node->attribute_count != 1 ||
        node->outputs.count != 1 || node->outputs.items[0] == NULL) {
        return false;
    }
    pynn_onnx_value *value = node->outputs.items[0];
    value->sparse = node->attributes->kind == ONNX_KIND_SPARSE_TENSOR;
    value->stored =
        pynn_pb_child(node->attributes->message,
                      value->sparse ? ONNX_ATTRIBUTE_SPARSE_TENSOR : ONNX_ATTRIBUTE_TENSOR);
    return value->stored.data != NULL;
}

pynn_status pynn_onnx_connect_nodes(pynn_onnx_scope *scope, const pynn_onnx_graph *nodes)
{
    for (int32_t i = 0; i < nodes->node_count; i++) {
        pynn_onnx_node *node = nodes->nodes[i];
        pynn_pb_message rest = node->message;
        for (pynn_pb_message name; pynn_pb_next(&rest, ONNX_NODE_INPUTS, &name);) {
            pynn_onnx_value *value;
            PYNN_TRY(pynn_onnx_resolve(scope, name, &value));
            PYNN_TRY(pynn_onnx_append(scope->parser->reader, &node->inputs, value));
        }
        PYNN_TRY(parse_attributes(scope, node));
        PYNN_TRY(store_constant(node) ? PYNN_OK : pynn_onnx_add_or_expand(scope, node));
    }
    return PYNN_OK;
}

/* ---- Graphs ---- */

static pynn_status declare_initializers(pynn_onnx_scope *scope, pynn_pb_message rest, bool sparse)
{
    uint32_t field = sparse ? ONNX_GRAPH_SPARSE_INITIALIZERS : ONNX_GRAPH_INITIALIZERS;
    for (pynn_pb_message stored; pynn_pb_next(&rest, field, &stored);) {
        pynn_pb_message named = sparse ? pynn_pb_child(stored, ONNX_SPARSE_VALUES) : stored;
        pynn_onnx_value *value;
        PYNN_TRY(define(scope, pynn_pb_string(named, ONNX_TENSOR_NAME), &value));
        value->stored = stored;
        value->sparse = sparse;
    }
    return PYNN_OK;
}

/* Old files list their initializers among the inputs. */
static pynn_status declare_inputs(pynn_onnx_scope *scope, pynn_pb_message rest)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_onnx_sort_names(&scope->values);
    pynn_onnx_names initializers = scope->values;
    for (pynn_pb_message input; pynn_pb_next(&rest, ONNX_GRAPH_INPUTS, &input);) {
        pynn_pb_message string = pynn_pb_string(input, ONNX_VALUE_NAME);
        const char *name = text_of(reader, string);
        PYNN_TRY_POINTER(name, reader->error);
        if (pynn_onnx_find_name(&initializers, name) == NULL) {
            pynn_onnx_value *value;
            PYNN_TRY(define(scope, string, &value));
            value->type = pynn_pb_child(input, ONNX_VALUE_TYPE);
            PYNN_TRY(pynn_onnx_append(reader, &scope->graph->inputs, value));
        }
    }
    return PYNN_OK;
}

static pynn_status note_types(pynn_onnx_scope *scope, pynn_pb_message rest, uint32_t field)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    for (pynn_pb_message info; pynn_pb_next(&rest, field, &info);) {
        const char *name = text_of(reader, pynn_pb_string(info, ONNX_VALUE_NAME));
        PYNN_TRY_POINTER(name, reader->error);
        const struct pynn_onnx_name *entry = pynn_onnx_find_name(&scope->values, name);
        pynn_onnx_value *value = entry != NULL ? entry->item : NULL;
        if (value != NULL && value->type.data == NULL) {
            value->type = pynn_pb_child(info, ONNX_VALUE_TYPE);
        }
    }
    return PYNN_OK;
}

static pynn_status connect_outputs(pynn_onnx_scope *scope, pynn_pb_message rest)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    for (pynn_pb_message output; pynn_pb_next(&rest, ONNX_GRAPH_OUTPUTS, &output);) {
        pynn_onnx_value *value;
        PYNN_TRY(pynn_onnx_resolve(scope, pynn_pb_string(output, ONNX_VALUE_NAME), &value));
        if (value == NULL) {
            return pynn_fail(reader->error, PYNN_ERROR_FORMAT, "a graph's output has no name");
        }
        PYNN_TRY(pynn_onnx_append(reader, &scope->graph->outputs, value));
    }
    return PYNN_OK;
}

static pynn_status parse_graph(pynn_onnx_scope *scope, pynn_pb_message message)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    PYNN_TRY(pynn_onnx_check_depth(scope));
    if (message.data == NULL) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "the file is truncated or damaged: a graph is missing");
    }
    scope->graph = pynn_region_alloc(&reader->region, 1, sizeof *scope->graph, reader->error);
    PYNN_TRY_POINTER(scope->graph, reader->error);
    PYNN_TRY(declare_initializers(scope, message, false));
    PYNN_TRY(declare_initializers(scope, message, true));
    PYNN_TRY(declare_inputs(scope, message));
    pynn_onnx_graph nodes = {0};
    PYNN_TRY(pynn_onnx_declare_nodes(scope, message, ONNX_GRAPH_NODES, &nodes));
    PYNN_TRY(note_types(scope, message, ONNX_GRAPH_OUTPUTS));
    PYNN_TRY(note_types(scope, message, ONNX_GRAPH_VALUE_INFO));
    PYNN_TRY(pynn_onnx_connect_nodes(scope, &nodes));
    PYNN_TRY(connect_outputs(scope, message));
    return pynn_onnx_order(reader, scope->graph);
}

pynn_status pynn_onnx_parse(pynn_onnx_reader *reader, pynn_pb_message model,
                            pynn_onnx_graph **graph)
{
    pynn_onnx_parser parser = {.reader = reader};
    PYNN_TRY(pynn_onnx_parse_opsets(reader, model, ONNX_MODEL_OPSETS, &parser.opsets));
    PYNN_TRY(pynn_onnx_list_functions(&parser, model));
    pynn_onnx_scope scope = {.parser = &parser, .opsets = &parser.opsets};
    PYNN_TRY(parse_graph(&scope, pynn_pb_child(model, ONNX_MODEL_GRAPH)));
    *graph = scope.graph;
    return pynn_pb_status(&reader->file, reader->error);
}
