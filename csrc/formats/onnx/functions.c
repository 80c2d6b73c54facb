/* Local functions. Each call is replaced by the function's body, which is parsed anew for it. */
#include "formats/onnx/parser.h"

#include <string.h>

enum { REPEATS_PER_BYTE = 16, REPEATS_FLOOR = 4 << 20 };

static const char *key_of(pynn_onnx_reader *reader, const char *type, pynn_pb_message overload)
{
    return overload.size == 0
               ? type
               : pynn_onnx_join(reader, type, ":",
                                pynn_pb_text(overload, &reader->region, reader->error));
}

pynn_status pynn_onnx_list_functions(pynn_onnx_parser *parser, pynn_pb_message model)
{
    pynn_onnx_reader *reader = parser->reader;
    parser->repeats_left =
        pynn_size_add(pynn_size_multiply(model.size, REPEATS_PER_BYTE), REPEATS_FLOOR);
    for (pynn_pb_message function; pynn_pb_next(&model, ONNX_MODEL_FUNCTIONS, &function);) {
        const char *type = pynn_onnx_qualify(reader, pynn_pb_string(function, ONNX_FUNCTION_DOMAIN),
                                             pynn_pb_string(function, ONNX_FUNCTION_NAME));
        const char *key = key_of(reader, type, pynn_pb_string(function, ONNX_FUNCTION_OVERLOAD));
        PYNN_TRY_POINTER(key, reader->error);
        void *copy =
            pynn_region_copy(&reader->region, &function, 1, sizeof function, reader->error);
        PYNN_TRY_POINTER(copy, reader->error);
        PYNN_TRY(pynn_onnx_add_name(reader, &parser->functions, key, copy));
    }
    const char *repeated = pynn_onnx_sort_names(&parser->functions);
    return repeated == NULL ? PYNN_OK
                            : pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                                        "the function '%.200s' is defined twice", repeated);
}

pynn_status pynn_onnx_repeat(pynn_onnx_parser *parser, size_t size)
{
    if (size > parser->repeats_left) {
        return pynn_fail(parser->reader->error, PYNN_ERROR_LIMIT,
                         "the calls of functions expand to more than %d MiB + %d times the file",
                         REPEATS_FLOOR >> 20, REPEATS_PER_BYTE);
    }
    parser->repeats_left -= size;
    return PYNN_OK;
}

/* The call's attributes, and the function's defaults for the others. */
static pynn_status list_arguments(pynn_onnx_reader *reader, const pynn_onnx_node *call,
                                  pynn_pb_message function, pynn_onnx_names *arguments)
{
    for (int32_t i = 0; i < call->attribute_count; i++) {
        PYNN_TRY(
            pynn_onnx_add_name(reader, arguments, call->attributes[i].name, &call->attributes[i]));
    }
    pynn_onnx_sort_names(arguments);
    pynn_onnx_names given = *arguments;
    for (pynn_pb_message item; pynn_pb_next(&function, ONNX_FUNCTION_DEFAULTS, &item);) {
        pynn_onnx_attribute *fallback =
            pynn_region_alloc(&reader->region, 1, sizeof *fallback, reader->error);
        PYNN_TRY_POINTER(fallback, reader->error);
        PYNN_TRY(pynn_onnx_parse_attribute(reader, item, fallback));
        if (pynn_onnx_find_name(&given, fallback->name) == NULL) {
            PYNN_TRY(pynn_onnx_add_name(reader, arguments, fallback->name, fallback));
        }
    }
    pynn_onnx_sort_names(arguments);
    return PYNN_OK;
}

static pynn_status bind_inputs(pynn_onnx_scope *scope, const pynn_onnx_node *call,
                               pynn_pb_message function)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_pb_message string;
    for (int64_t i = 0; pynn_pb_next(&function, ONNX_FUNCTION_INPUTS, &string); i++) {
        const char *name = pynn_pb_text(string, &reader->region, reader->error);
        PYNN_TRY_POINTER(name, reader->error);
        PYNN_TRY(pynn_onnx_add_name(reader, &scope->values, name,
                                    i < call->inputs.count ? call->inputs.items[i] : NULL));
    }
    return PYNN_OK;
}

/* Passes each result to the call's output through an Identity node. */
static pynn_status bind_outputs(pynn_onnx_scope *scope, const pynn_onnx_node *call,
                                pynn_pb_message function)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    pynn_pb_message name;
    for (int32_t i = 0;
         i < call->outputs.count && pynn_pb_next(&function, ONNX_FUNCTION_OUTPUTS, &name); i++) {
        pynn_onnx_value *output = call->outputs.items[i];
        pynn_onnx_value *result;
        PYNN_TRY(pynn_onnx_resolve(scope, name, &result));
        if (output == NULL) {
            continue;
        }
        if (result != NULL && result->producer != NULL &&
            strncmp(result->name, call->name, strlen(call->name)) == 0) {
            result->name = output->name; /* the name by which users know it */
        }
        pynn_onnx_node *node = pynn_region_alloc(&reader->region, 1, sizeof *node, reader->error);
        PYNN_TRY_POINTER(node, reader->error);
        *node = (pynn_onnx_node){"Identity", call->name, ONNX_NEWEST_OPSET};
        PYNN_TRY(pynn_onnx_append(reader, &node->inputs, result));
        PYNN_TRY(pynn_onnx_append(reader, &node->outputs, output));
        PYNN_TRY(pynn_onnx_add_node(scope->parser, scope->graph, node));
    }
    return PYNN_OK;
}

static pynn_status expand(const pynn_onnx_scope *caller, const pynn_onnx_node *call,
                          pynn_pb_message function)
{
    pynn_onnx_reader *reader = caller->parser->reader;
    pynn_onnx_names opsets = {0};
    pynn_onnx_names arguments = {0};
    pynn_onnx_scope scope = {
        .parser = caller->parser,
        .graph = caller->graph,
        .depth = caller->depth + 1,
        .prefix = call->name,
        .opsets = &opsets,
        .arguments = &arguments,
    };
    PYNN_TRY(pynn_onnx_check_depth(&scope));
    PYNN_TRY(pynn_onnx_repeat(scope.parser, function.size));
    if ((size_t)call->inputs.count > pynn_pb_count(function, ONNX_FUNCTION_INPUTS) ||
        (size_t)call->outputs.count > pynn_pb_count(function, ONNX_FUNCTION_OUTPUTS)) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "node '%.200s' has more inputs or outputs than the function %.200s",
                         call->name, call->type);
    }
    PYNN_TRY(pynn_onnx_parse_opsets(reader, function, ONNX_FUNCTION_OPSETS, &opsets));
    PYNN_TRY(list_arguments(reader, call, function, &arguments));
    PYNN_TRY(bind_inputs(&scope, call, function));
    pynn_onnx_graph nodes = {0};
    PYNN_TRY(pynn_onnx_declare_nodes(&scope, function, ONNX_FUNCTION_NODES, &nodes));
    PYNN_TRY(pynn_onnx_connect_nodes(&scope, &nodes));
    return bind_outputs(&scope, call, function);
}

pynn_status pynn_onnx_add_or_expand(pynn_onnx_scope *scope, pynn_onnx_node *node)
{
    pynn_onnx_reader *reader = scope->parser->reader;
    const char *key = key_of(reader, node->type, pynn_pb_string(node->message, ONNX_NODE_OVERLOAD));
    PYNN_TRY_POINTER(key, reader->error);
    const struct pynn_onnx_name *function = pynn_onnx_find_name(&scope->parser->functions, key);
    return function != NULL ? expand(scope, node, *(const pynn_pb_message *)function->item)
                            : pynn_onnx_add_node(scope->parser, scope->graph, node);
}
