/* Saves a network. A copy is simplified, and then each of its layers is expressed by its rule. */
#include "formats/armnn/express.h"

#include "formats/armnn/simplify.h"
#include "formats/refusals.h"
#include "layers/list.h"
#include "layers/movement/split.h"
#include "tensor/blocks.h"
#include "tensor/dequantize.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FANNED_OUTPUTS = 64,
};

typedef struct {
    const pynn_network *network;
    pynn_armnn_draft draft;
    pynn_tensor ***outputs; /* by layer id */
    int32_t output_count;   /* of the original */
    pynn_refusals refusals;
} writer;

static const pynn_tensor *value_of_slot(const writer *w, const pynn_slot *slot)
{
    return slot != NULL ? w->outputs[slot->layer->id][pynn_slot_index(slot)] : NULL;
}

/* The format has no 4-bit types and no blocks. */
static void expand(pynn_armnn_draft *draft, pynn_tensor *constant)
{
    pynn_tensor expanded = pynn_expanded(constant);
    expanded.data = pynn_armnn_alloc(draft, pynn_tensor_bytes(&expanded), 1);
    if (expanded.data != NULL) {
        pynn_expand(constant, expanded.data);
        *constant = expanded;
    }
}

/* The layer on values of the draft. */
static pynn_status bind(writer *w, const pynn_layer *layer, pynn_node *node)
{
    pynn_armnn_draft *draft = &w->draft;
    *node = layer->node;
    node->inputs = pynn_armnn_alloc(draft, (size_t)node->input_count, sizeof(pynn_tensor *));
    node->outputs = pynn_armnn_alloc(draft, (size_t)node->output_count, sizeof(pynn_tensor *));
    PYNN_TRY(draft->status);
    for (int32_t i = 0; i < node->input_count; i++) {
        node->inputs[i] = value_of_slot(w, layer->inputs[i].source);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i] = pynn_armnn_new_value(draft, &layer->outputs[i].tensor, node->name);
        if (pynn_is_compact(node->outputs[i]) && node->outputs[i]->data != NULL) {
            expand(draft, node->outputs[i]);
        }
    }
    w->outputs[layer->id] = node->outputs;
    draft->name = node->name;
    return draft->status;
}

static pynn_status check(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_status status = pynn_node_check(node, draft->error);
    return status == PYNN_ERROR_UNSUPPORTED && pynn_armnn_may_not_run(pynn_armnn_tag_of(node->type))
               ? PYNN_OK
               : status;
}

static void apply_rule(pynn_armnn_draft *draft, const pynn_armnn_rule *rule, const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count && !rule->any_rank; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->shape.rank == PYNN_UNKNOWN) {
            pynn_armnn_refuse(draft, "the rank of input %d is not known", i);
            return;
        }
    }
    int32_t first = draft->layer_count;
    rule->express(draft, node);
    /* The layer that gives the result takes the name. */
    int32_t named = node->output_count > 0 ? pynn_armnn_value_of(node->outputs[0])->layer
                                           : draft->layer_count - 1;
    if (draft->status == PYNN_OK && named >= first) {
        draft->layers[named].node.name = node->name;
    }
}

static void express(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_armnn_rule *rule = pynn_armnn_rule_for(node, draft->for_20_08);
    pynn_status status = check(draft, node);
    if (rule == NULL && status == PYNN_OK && pynn_armnn_is_vast_constant(node)) {
        pynn_armnn_refuse(draft, "it would have to be saved as a constant of over %d MiB",
                          PYNN_ARMNN_MOST_MEBIBYTES);
    } else if (rule == NULL) {
        pynn_armnn_refuse(draft, "the format has no such layer");
    } else if (status == PYNN_ERROR_UNSUPPORTED) {
        pynn_armnn_refuse(draft,
                          "pynn does not support it as it is; compile the network to see why");
    } else if (pynn_armnn_note(draft, status)) {
        apply_rule(draft, rule, node);
    }
}

/* Adds the draft's refusal, if it has one, to the list, and readies it for the next layer. What
 * follows a refused layer may lack its types, so its being invalid is then no news. */
static pynn_status settle(writer *w, const pynn_node *node)
{
    pynn_status status = w->draft.status;
    w->draft.status = PYNN_OK;
    if (status != PYNN_ERROR_UNSUPPORTED) {
        return status == PYNN_ERROR_VALIDATION && w->refusals.count > 0 ? PYNN_OK : status;
    }
    pynn_refuse_layer(&w->refusals, node, w->draft.error->message);
    return PYNN_OK;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

static const pynn_slot *bound_slot(const pynn_layer *layer)
{
    return layer->node.type == &pynn_type_input ? layer->outputs : layer->inputs->source;
}

/* Whether the tensors of all the inputs, or all the outputs, have numbers that can be their ids. */
static bool are_numbered(pynn_armnn_draft *draft, pynn_layers ports)
{
    int32_t *ids = pynn_armnn_alloc(draft, (size_t)ports.count, sizeof *ids);
    for (int32_t i = 0; ids != NULL && i < ports.count; i++) {
        ids[i] = bound_slot(ports.layers[i]) != NULL ? bound_slot(ports.layers[i])->number
                                                     : PYNN_UNKNOWN;
    }
    bool numbered = ids != NULL;
    if (numbered) {
        qsort(ids, (size_t)ports.count, sizeof *ids, compare_ids);
    }
    for (int32_t i = 0; numbered && i < ports.count; i++) {
        numbered = ids[i] != PYNN_UNKNOWN && (i == 0 || ids[i] != ids[i - 1]);
    }
    return numbered;
}

/* Release 20.08 aborts unless output k comes from a layer that has an output k, so such a layer is
 * put in: a Splitter whose views are all the whole tensor. */
static const pynn_tensor *fan_out(pynn_armnn_draft *draft, const pynn_tensor *value, int32_t k)
{
    int32_t from = pynn_armnn_value_of(value)->layer;
    int32_t rank = value->shape.rank;
    if (k == 0 || k >= MOST_FANNED_OUTPUTS || rank < 1 ||
        (from != PYNN_UNKNOWN && draft->layers[from].node.output_count > k)) {
        return value;
    }
    int32_t origins[MOST_FANNED_OUTPUTS * PYNN_MAX_RANK] = {0};
    int32_t sizes[MOST_FANNED_OUTPUTS * PYNN_MAX_RANK];
    const pynn_tensor *likes[MOST_FANNED_OUTPUTS];
    int32_t count = (k + 1) * rank;
    for (int32_t i = 0; i < count; i++) {
        sizes[i] = value->shape.dims[i % rank];
        likes[i / rank] = value;
    }
    const pynn_node *splitter = pynn_armnn_append(
        draft, TAG_SPLITTER, &(pynn_splitter){k + 1, {count, origins}, {count, sizes}}, &value, 1,
        likes);
    return splitter != NULL ? splitter->outputs[k] : value;
}

static void add_port(writer *w, const pynn_node *node, int32_t position, int32_t binding)
{
    pynn_armnn_draft *draft = &w->draft;
    if (node->type == &pynn_type_input) {
        pynn_armnn_replace(draft, node, TAG_INPUT, NULL, NULL, 0);
    } else if (pynn_armnn_note(draft, check(draft, node))) {
        const pynn_tensor *value =
            draft->for_20_08 ? fan_out(draft, node->inputs[0], position) : node->inputs[0];
        pynn_armnn_append(draft, TAG_OUTPUT, NULL, &value, 1, NULL);
    }
    if (draft->status == PYNN_OK) {
        draft->layers[draft->layer_count - 1].node.name = node->name;
        draft->layers[draft->layer_count - 1].binding = binding;
    }
}

static pynn_status add_ports(writer *w, pynn_layers ports)
{
    bool numbered = are_numbered(&w->draft, ports);
    for (int32_t i = 0; i < ports.count; i++) {
        pynn_node node;
        PYNN_TRY(bind(w, ports.layers[i], &node));
        add_port(w, &node, i, numbered ? bound_slot(ports.layers[i])->number : i);
        PYNN_TRY(settle(w, &node));
    }
    return w->draft.status;
}

static pynn_status draft_layers(writer *w)
{
    const pynn_network *network = w->network;
    pynn_layers order;
    PYNN_TRY(pynn_network_order(network, w->draft.region, &order, w->draft.error));
    w->outputs = pynn_armnn_alloc(&w->draft, (size_t)network->id_count, sizeof *w->outputs);
    PYNN_TRY(add_ports(w, network->inputs));
    for (int32_t i = 0; i < order.count; i++) {
        const pynn_layer_type *type = order.layers[i]->node.type;
        if (type == &pynn_type_input || type == &pynn_type_output) {
            continue;
        }
        pynn_node node;
        PYNN_TRY(bind(w, order.layers[i], &node));
        if (type == &pynn_type_constant) {
            pynn_armnn_note(&w->draft, pynn_node_check(&node, w->draft.error));
        } else {
            express(&w->draft, &node);
        }
        PYNN_TRY(settle(w, &node));
    }
    /* An output that shares the fault of the layer before it would only repeat it. */
    return w->refusals.count == 0
               ? add_ports(w, (pynn_layers){network->outputs.layers, w->output_count})
               : PYNN_OK;
}

static void refuse_signatures(writer *w)
{
    for (size_t i = 0; i < w->network->signature_count; i++) {
        const pynn_signature *signature = &w->network->signatures[i];
        if (signature->subgraph != 0) {
            pynn_refuse_part(&w->refusals, "signature", signature->name,
                             "the format has one entry point; extract the part to save");
        }
    }
}

static pynn_status write_file(writer *w, pynn_buffer **file)
{
    refuse_signatures(w);
    PYNN_TRY(draft_layers(w));
    PYNN_TRY(pynn_report_refusals(
        &w->refusals, w->draft.for_20_08 ? ".armnn for release 20.08" : ".armnn", w->draft.error));
    return pynn_armnn_encode(&w->draft, file);
}

pynn_status pynn_network_write_armnn(pynn_network *network, const char *release, pynn_buffer **file,
                                     pynn_error *error)
{
    *file = NULL;
    if (release != NULL && strcmp(release, "20.08") != 0) {
        return pynn_fail(error, PYNN_ERROR_INPUT,
                         "the release is '%.80s', expected '20.08', or none for the current Arm NN",
                         release);
    }
    /* Twice what a file can hold bounds the constants that are computed. */
    pynn_budget budget = {.limit = UINT32_MAX};
    pynn_region region = {.budget = &budget};
    pynn_network *copy;
    PYNN_TRY(pynn_network_copy(network, &copy, error));
    writer w = {copy,
                {.for_20_08 = release != NULL, .region = &region, .error = error},
                .output_count = copy->outputs.count};
    pynn_status status = pynn_armnn_simplify(copy, release != NULL, &budget, error);
    status = status == PYNN_OK ? write_file(&w, file) : status;
    pynn_network_destroy(copy);
    pynn_region_release(&region);
    return status;
}
