/* Finds the subgraphs that the entry point can reach, and checks every layer in them. */
#include "base/limits.h"
#include "compiler/prepare.h"
#include "layers/list.h"

#include <string.h>

pynn_status pynn_find_reachable(pynn_prepared *prepared, int32_t **order, int32_t *count,
                                pynn_error *error)
{
    size_t total = prepared->network->subgraph_count;
    prepared->units = pynn_region_alloc(&prepared->region, total, sizeof(pynn_unit), error);
    PYNN_TRY_POINTER(prepared->units, error);
    int32_t *found = *order = pynn_region_alloc(&prepared->region, total, sizeof *found, error);
    PYNN_TRY_POINTER(found, error);
    found[0] = prepared->entry;
    *count = 1;
    prepared->units[prepared->entry].reachable = true;
    for (int32_t i = 0; i < *count; i++) {
        const pynn_layer *layer = prepared->network->subgraphs[found[i]]->first_layer;
        for (; layer != NULL; layer = layer->next) {
            const pynn_node *node = &layer->node;
            for (int32_t k = PYNN_MAX_CALLEES - 1; k >= 0; k--) {
                const int32_t *callee =
                    pynn_member_of(node->descriptor, node->type->traits.subgraphs[k]);
                if (callee == NULL || (size_t)*callee >= total) {
                    continue;
                }
                if (!prepared->units[*callee].reachable) {
                    found[(*count)++] = *callee;
                }
                prepared->units[*callee].reachable = prepared->units[*callee].called = true;
            }
        }
    }
    return PYNN_OK;
}

/* What is missing outranks what is inconsistent, which it often causes. */
typedef struct {
    pynn_error missing; /* the message gathers one line per operator */
    pynn_error first_other;
} findings;

static void record(findings *found, pynn_error *problem)
{
    if (problem->status != PYNN_ERROR_UNSUPPORTED) {
        if (found->first_other.status == PYNN_OK) {
            found->first_other = *problem;
        }
        return;
    }
    found->missing.status = PYNN_ERROR_UNSUPPORTED;
    if (pynn_error_add_operator(&found->missing, problem->operators)) {
        pynn_error_append(&found->missing, "\n  %s", problem->message);
    }
}

static pynn_status check_layer(const pynn_layer *layer, bool inferred, pynn_error *error)
{
    const pynn_node *node = &layer->node;
    if (node->type->run == NULL && !pynn_is_boundary(node->type)) {
        return pynn_node_unsupported(node, error, "as in Arm NN, this type of layer cannot run");
    }
    if (node->type == &pynn_type_custom) {
        pynn_status status = node->type->check(node, error);
        if (status == PYNN_ERROR_UNSUPPORTED) {
            return status;
        }
    }
    return inferred ? pynn_node_check(node, error) : PYNN_OK;
}

/* Takes a node's per-axis scales from what is `left`. */
static pynn_status count_scales(const pynn_node *node, int64_t *left, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        *left -= node->inputs[i] != NULL ? node->inputs[i]->quantization.count : 0;
    }
    return *left >= 0
               ? PYNN_OK
               : pynn_fail(error, PYNN_ERROR_LIMIT,
                           "the layers' inputs have more than %d scales in all", PYNN_MAX_SCALES);
}

static pynn_status summarize(const findings *found, pynn_error *error)
{
    if (found->missing.status == PYNN_OK) {
        *error = found->first_other;
        return error->status;
    }
    pynn_fail(error, PYNN_ERROR_UNSUPPORTED, "pynn cannot run");
    const char *names = found->missing.operators;
    for (const char *name = names; *name != '\0'; name = strchr(name, '\n') + 1) {
        pynn_error_append(error, "%s %.*s", name == names ? "" : ",", (int)strcspn(name, "\n"),
                          name);
    }
    memcpy(error->operators, names, sizeof error->operators);
    return pynn_error_append(error, " in this model:%s", found->missing.message);
}

pynn_status pynn_check_reachable(pynn_prepared *prepared, pynn_error *error)
{
    int32_t *subgraphs;
    int32_t count;
    PYNN_TRY(pynn_find_reachable(prepared, &subgraphs, &count, error));
    findings found = {0};
    for (int32_t i = count - 1; i >= 0; i--) {
        pynn_network *network = prepared->network->subgraphs[subgraphs[i]];
        if (pynn_network_validate_shapes(network, error) != PYNN_OK) {
            record(&found, error);
        }
    }
    bool inferred = found.first_other.status == PYNN_OK && found.missing.status == PYNN_OK;
    int64_t scales_left = PYNN_MAX_SCALES;
    for (int32_t i = 0; i < count; i++) {
        const pynn_layer *layer = prepared->network->subgraphs[subgraphs[i]]->first_layer;
        for (; layer != NULL; layer = layer->next) {
            PYNN_TRY(count_scales(&layer->node, &scales_left, error));
            if (check_layer(layer, inferred, error) != PYNN_OK) {
                record(&found, error);
            }
        }
    }
    return summarize(&found, error);
}
