/* Turns the caller's options into settings and into edits of the model's copy of the network. */
#include "base/integers.h"
#include "base/limits.h"
#include "base/os/system.h"
#include "compiler/prepare.h"
#include "layers/common/arithmetic.h"
#include "rewrite/declarations.h"

#include <stdlib.h>
#include <string.h>

static const char reference[] = "reference";

const char *pynn_backend_name(size_t index)
{
    if (pynn_backend_at(index) != NULL) {
        return pynn_backend_at(index)->name;
    }
    return pynn_backend_at(index - 1) != NULL ? reference : NULL;
}

static pynn_status choose_backend(const char *name, const pynn_backend **backend, pynn_error *error)
{
    for (size_t i = 0; pynn_backend_name(i) != NULL; i++) {
        if (name == NULL || strcmp(name, "auto") == 0 || strcmp(name, pynn_backend_name(i)) == 0) {
            *backend = pynn_backend_at(i);
            return PYNN_OK;
        }
    }
    pynn_fail(error, PYNN_ERROR_INPUT, "this CPU has no back end '%.100s'; it has", name);
    for (size_t i = 0; pynn_backend_name(i) != NULL; i++) {
        pynn_error_append(error, "%s %s", i > 0 ? "," : "", pynn_backend_name(i));
    }
    return PYNN_ERROR_INPUT;
}

static pynn_status choose_threads(int32_t asked, int32_t *threads, pynn_error *error)
{
    const char *setting = getenv("PYNN_THREADS");
    long count = asked;
    if (asked == 0 && setting != NULL && *setting != '\0') {
        char *end;
        count = strtol(setting, &end, 10);
        if (*end != '\0' || count < 1) {
            return pynn_fail(error, PYNN_ERROR_INPUT,
                             "PYNN_THREADS is '%.100s', expected a positive whole number", setting);
        }
    } else if (asked < 0) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "threads is %d, expected at least 1", asked);
    }
    *threads = (int32_t)pynn_min(count > 0 ? count : pynn_system_cpus(), PYNN_MAX_THREADS);
    return PYNN_OK;
}

static pynn_status choose_entry(const pynn_network *network, const char *name, int32_t *entry,
                                pynn_error *error)
{
    const pynn_network *root = network->root;
    if (name == NULL) {
        while (root->subgraphs[*entry] != network) {
            ++*entry;
        }
        return PYNN_OK;
    }
    for (size_t i = 0; i < root->signature_count; i++) {
        if (strcmp(root->signatures[i].name, name) == 0) {
            *entry = root->signatures[i].subgraph;
            return PYNN_OK;
        }
    }
    pynn_fail(error, PYNN_ERROR_INPUT, "the model has no signature '%.200s'; it has%s", name,
              root->signature_count == 0 ? " none" : "");
    for (size_t i = 0; i < root->signature_count; i++) {
        pynn_error_append(error, "%s '%.200s'", i > 0 ? "," : "", root->signatures[i].name);
    }
    return PYNN_ERROR_INPUT;
}

static pynn_status own_custom_ops(pynn_network *root, const pynn_options *options,
                                  pynn_error *error)
{
    pynn_custom_op *ops = pynn_region_copy(&root->region, options->custom_ops,
                                           options->custom_op_count, sizeof *ops, error);
    PYNN_TRY_POINTER(ops, error);
    for (size_t i = 0; i < options->custom_op_count; i++) {
        ops[i].name = pynn_region_string(&root->region, ops[i].name, error);
        PYNN_TRY_POINTER(ops[i].name, error);
    }
    root->custom_ops = ops;
    root->custom_op_count = options->custom_op_count;
    return PYNN_OK;
}

static pynn_status set_outputs(const pynn_network *original, pynn_network *copy,
                               const pynn_options *options, pynn_region *region, pynn_error *error)
{
    pynn_slot **slots = NULL;
    if (options->output_count > 0) {
        slots = pynn_network_counterparts(original, copy, options->outputs, options->output_count,
                                          region, error);
        PYNN_TRY_POINTER(slots, error);
    }
    return pynn_carry_outputs(copy, options, slots, region, error);
}

static pynn_status set_rounding(pynn_network *network, pynn_rounding rounding, pynn_error *error)
{
    if (rounding != PYNN_ROUNDING_TFLITE_2_19 && rounding != PYNN_ROUNDING_LITERT_2) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "rounding is %d, expected a pynn_rounding",
                         (int)rounding);
    }
    for (pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        pynn_arithmetic *member = pynn_arithmetic_member(layer->node.type, layer->node.descriptor);
        if (rounding == PYNN_ROUNDING_LITERT_2 && member != NULL &&
            *member == PYNN_ARITHMETIC_TFLITE) {
            *member = PYNN_ARITHMETIC_LITERT_2;
        }
    }
    return PYNN_OK;
}

pynn_status pynn_apply_options(const pynn_network *network, const pynn_options *options,
                               pynn_prepared *prepared, pynn_error *error)
{
    prepared->budget.limit =
        options->memory_limit > 0 ? options->memory_limit : pynn_system_memory();
    prepared->region.budget = &prepared->budget;
    prepared->method = options->convolution_method;
    prepared->quantize_activations = options->quantize_activations;
    PYNN_TRY(choose_backend(options->backend, &prepared->backend, error));
    PYNN_TRY(choose_threads(options->threads, &prepared->threads, error));
    PYNN_TRY(choose_entry(network, options->signature, &prepared->entry, error));

    PYNN_TRY(pynn_network_copy(network, &prepared->network, error));
    PYNN_TRY(own_custom_ops(prepared->network, options, error));
    pynn_network *entry = pynn_network_subgraph(prepared->network, (size_t)prepared->entry);
    PYNN_TRY(set_outputs(pynn_network_subgraph(network, (size_t)prepared->entry), entry, options,
                         &prepared->region, error));
    if (entry->outputs.count == 0 && prepared->network->variable_count == 0) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "the network has no outputs");
    }
    for (size_t i = 0; i < prepared->network->subgraph_count; i++) {
        pynn_network *subgraph = prepared->network->subgraphs[i];
        pynn_network_prune(subgraph, PYNN_SIDE_EFFECTS);
        PYNN_TRY(set_rounding(subgraph, options->rounding, error));
        if (subgraph->method == PYNN_VALIDATE_ONLY) {
            PYNN_TRY(pynn_network_validate_shapes(subgraph, error));
            subgraph->method = PYNN_INFER_AND_VALIDATE;
        }
    }
    PYNN_TRY(pynn_set_input_shapes(entry, options->input_shapes, options->input_shape_count, false,
                                   error));
    return pynn_carry_inputs(entry, options, &prepared->region, &prepared->carried, error);
}
