/* Gives each node to its mapper. One that pynn cannot run becomes a Custom layer, so that compiling
 * names all that is missing at once. */
#include "formats/onnx/fold.h"
#include "layers/control/custom.h"

#include <string.h>

static const pynn_onnx_mapping *const tables[] = {
#define PYNN_ONNX_TABLE(name) pynn_onnx_##name##_operators,
#include "formats/onnx/operators/tables.def"
#undef PYNN_ONNX_TABLE
};

static const pynn_onnx_mapping *find_mapping(const char *type)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(tables); i++) {
        for (const pynn_onnx_mapping *row = tables[i]; row->name != NULL; row++) {
            if (row->name[0] == type[0] && strcmp(row->name, type) == 0) {
                return row;
            }
        }
    }
    return NULL;
}

pynn_status pynn_onnx_identify(pynn_onnx_reader *reader, pynn_slot *slot,
                               const pynn_onnx_value *value)
{
    return pynn_slot_identify(slot, value->name, reader->tensor_count++, reader->error);
}

pynn_status pynn_onnx_slot(pynn_onnx_reader *reader, pynn_onnx_value *value, pynn_network *network,
                           pynn_slot **slot)
{
    PYNN_TRY(pynn_onnx_load(reader, value));
    if (value->constant.data != NULL &&
        (value->slot == NULL || value->slot->layer->network != network)) {
        PYNN_TRY(pynn_network_add_constant(network, value->name, &value->constant, value->owner,
                                           &value->slot, reader->error));
        PYNN_TRY(pynn_onnx_identify(reader, value->slot, value));
    }
    *slot = value->slot;
    return PYNN_OK;
}

pynn_slot *pynn_onnx_apply(pynn_onnx_op *op, const char *type, const char *prefix, pynn_slot *x)
{
    pynn_onnx_value input = {"", .slot = x};
    pynn_onnx_value output = {"", .uses = 1};
    pynn_onnx_node node = {
        type,
        op->node->name,
        ONNX_NEWEST_OPSET,
        {(pynn_onnx_value *[]){&input}, 1},
        {(pynn_onnx_value *[]){&output}, 1},
        .attributes = pynn_onnx_alloc(op, op->node->attribute_count, sizeof *node.attributes)};
    if (node.attributes == NULL) {
        return NULL;
    }
    for (int32_t i = 0; i < op->node->attribute_count; i++) {
        pynn_onnx_attribute attribute = op->node->attributes[i];
        if (strncmp(attribute.name, prefix, strlen(prefix)) == 0) {
            attribute.name += strlen(prefix);
            node.attributes[node.attribute_count++] = attribute;
        }
    }
    pynn_onnx_op inner = *op;
    inner.node = &node;
    inner.mapping = find_mapping(type);
    inner.opset = node.opset;
    inner.mapping->map(&inner);
    return pynn_onnx_check(op, inner.status) ? output.slot : NULL;
}

/* ---- Before the mapper ---- */

static bool is_listed(const char *word, const char *list)
{
    for (size_t length; *list != '\0'; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && word[length] == '\0') {
            return true;
        }
    }
    return false;
}

static void check_node(pynn_onnx_op *op)
{
    const pynn_onnx_node *node = op->node;
    const pynn_onnx_mapping *mapping = op->mapping;
    bool standard = strchr(node->type, '.') == NULL;
    /* Operators without attributes meant the same before the oldest opset. */
    bool outdated = op->opset < ONNX_OLDEST_OPSET && node->attribute_count > 0;
    if (standard && (outdated || op->opset > ONNX_NEWEST_OPSET)) {
        pynn_onnx_refuse(op,
                         "its opset is %d, and pynn reads %d to %d; convert the model with "
                         "onnx.version_converter",
                         op->opset, ONNX_OLDEST_OPSET, ONNX_NEWEST_OPSET);
    }
    for (int32_t i = 0; i < mapping->required_inputs; i++) {
        if (!pynn_onnx_has_input(op, i)) {
            pynn_onnx_invalid(op, "it lacks input %d", i);
        }
    }
    if (node->inputs.count > mapping->most_inputs) {
        pynn_onnx_refuse(op, "it has %d inputs, expected at most %d", node->inputs.count,
                         mapping->most_inputs);
    }
    for (int32_t i = 0; mapping->attributes != NULL && i < node->attribute_count; i++) {
        if (!is_listed(node->attributes[i].name, mapping->attributes)) {
            pynn_onnx_refuse(op, "it has the attribute '%.200s'", node->attributes[i].name);
        }
    }
}

/* ---- After the mapper ---- */

/* A slot that the node made takes its value's name, and its layer the node's. */
static void finish_output(pynn_onnx_op *op, pynn_onnx_value *value, const char *node_name)
{
    pynn_slot *slot = value->slot;
    if (slot->layer->node.type == &pynn_type_constant) {
        value->constant = slot->declared;
        value->owner = slot->layer->buffer;
    }
    if (slot->number == PYNN_UNKNOWN && value->foreign == NULL &&
        pynn_onnx_check(op, pynn_onnx_identify(op->reader, slot, value))) {
        slot->layer->node.name = node_name;
    }
}

static void finish_outputs(pynn_onnx_op *op)
{
    const char *name =
        pynn_onnx_ok(op) ? pynn_region_string(&op->network->root->region, op->node->name, op->error)
                         : "";
    pynn_onnx_check(op, name != NULL ? PYNN_OK : pynn_failure(op->error));
    for (int32_t i = 0; i < op->node->outputs.count && pynn_onnx_ok(op); i++) {
        pynn_onnx_value *value = op->node->outputs.items[i];
        if (value != NULL && value->slot != NULL) {
            finish_output(op, value, name);
        } else if (value != NULL && value->uses > 0 && value->constant.data == NULL &&
                   value->foreign == NULL) {
            pynn_onnx_refuse(op, "its output %d is used", i);
        }
    }
}

/* The outputs of a missing operator are what the file says that they are. */
static void declare_as_stated(pynn_onnx_op *op, pynn_onnx_value *value, pynn_slot *slot)
{
    pynn_tensor info;
    const char *foreign;
    if (pynn_onnx_check(op, pynn_onnx_describe(op->reader, value->type, &info, &foreign))) {
        info.shape = pynn_shape_of_rank(info.shape.rank);
        pynn_onnx_check(op, pynn_slot_declare(slot, &info, op->error));
    }
    pynn_onnx_assign(value, &(pynn_onnx_value){.slot = slot});
}

static void add_missing(pynn_onnx_op *op, const char *cause)
{
    const pynn_onnx_node *node = op->node;
    pynn_slot **slots = pynn_onnx_alloc(op, node->inputs.count, sizeof(pynn_slot *));
    for (int32_t i = 0; slots != NULL && i < node->inputs.count && pynn_onnx_ok(op); i++) {
        if (node->inputs.items[i] != NULL) {
            pynn_onnx_check(
                op, pynn_onnx_slot(op->reader, node->inputs.items[i], op->network, &slots[i]));
        }
    }
    pynn_custom custom = {node->type,
                          {cause[0] == '\0' ? node->message.size : 0, node->message.data},
                          node->outputs.count,
                          cause,
                          .from_onnx = true};
    pynn_slot *first = pynn_onnx_layer(op, &pynn_type_custom, &custom,
                                       (pynn_onnx_sources){slots, node->inputs.count});
    for (int32_t i = 0; i < node->outputs.count && pynn_onnx_ok(op); i++) {
        if (node->outputs.items[i] != NULL) {
            declare_as_stated(op, node->outputs.items[i], pynn_onnx_sibling(first, i));
        }
    }
    finish_outputs(op);
}

/* Empty for an operator that the caller may supply. */
static const char *cause_of_absence(const char *type)
{
    static const char blocked[] = "com.microsoft.nchwc.";
    return strncmp(type, blocked, strlen(blocked)) == 0
               ? "ONNX Runtime laid its weights out for one CPU; use the original model, or save "
                 "it "
                 "again with ORT_ENABLE_EXTENDED"
               : "";
}

static void map_node(pynn_onnx_op *op)
{
    pynn_layer *last = op->network->last_layer;
    for (int32_t i = 0; i < op->node->outputs.count; i++) {
        if (op->node->outputs.items[i] != NULL) {
            pynn_onnx_assign(op->node->outputs.items[i], &(pynn_onnx_value){0});
        }
    }
    check_node(op);
    if (pynn_onnx_ok(op)) {
        op->mapping->map(op);
    }
    pynn_onnx_fold(op, last != NULL ? last->next : op->network->first_layer);
    finish_outputs(op);
    if (op->status == PYNN_ERROR_UNSUPPORTED) {
        op->status = PYNN_OK;
        const char *cause = pynn_region_string(&op->reader->region, op->error->message, op->error);
        pynn_onnx_check(op, cause != NULL ? PYNN_OK : pynn_failure(op->error));
        add_missing(op, cause);
    }
}

pynn_status pynn_onnx_translate(pynn_onnx_reader *reader, pynn_onnx_graph *graph,
                                pynn_network *network)
{
    PYNN_TRY(pynn_onnx_expand(reader, graph->node_count * sizeof(pynn_onnx_node)));
    PYNN_TRY(graph->grouped ? PYNN_OK : pynn_onnx_group_quantized(reader, graph));
    graph->grouped = true;
    for (int32_t i = 0; i < graph->node_count; i++) {
        pynn_onnx_node *node = graph->nodes[i];
        pynn_onnx_op op = {
            .reader = reader,
            .network = network,
            .node = node,
            .mapping = find_mapping(node->type),
            .opset = node->opset,
            .error = reader->error,
        };
        if (op.mapping != NULL) {
            map_node(&op);
        } else {
            add_missing(&op, cause_of_absence(node->type));
        }
        if (!pynn_onnx_ok(&op)) {
            return pynn_error_prefix(reader->error, "%.200s node '%.200s': ", node->type,
                                     node->name);
        }
    }
    return PYNN_OK;
}
