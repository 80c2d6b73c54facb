#include "compiler/carry.h"

#include "layers/common/values.h"
#include "layers/list.h"

/* ---- Arranging the ports ---- */

static pynn_status check_pairs(const pynn_network *entry, const pynn_options *options,
                               pynn_region *region, pynn_error *error)
{
    size_t inputs = (size_t)entry->inputs.count;
    size_t outputs = (size_t)entry->outputs.count;
    bool *taken = pynn_region_alloc(region, inputs + outputs, sizeof *taken, error);
    PYNN_TRY_POINTER(taken, error);
    for (size_t i = 0; i < options->carry_count; i++) {
        pynn_carry pair = options->carry[i];
        if (pair.input >= inputs || pair.output >= outputs) {
            return pynn_fail(error, PYNN_ERROR_INPUT,
                             "carry pairs output %zu with input %zu, but the network has %zu "
                             "output(s) and %zu input(s)",
                             pair.output, pair.input, outputs, inputs);
        }
        const pynn_layer *output = entry->outputs.layers[pair.output];
        if (taken[pair.input] || taken[inputs + pair.output]) {
            const pynn_layer *port = taken[pair.input] ? entry->inputs.layers[pair.input] : output;
            return pynn_fail(error, PYNN_ERROR_INPUT, "carry names '%.200s' more than once",
                             port->node.name);
        }
        if (output->inputs->source == NULL) {
            return pynn_node_invalid(&output->node, error, "it is not connected");
        }
        taken[pair.input] = taken[inputs + pair.output] = true;
    }
    return PYNN_OK;
}

pynn_status pynn_carry_outputs(pynn_network *entry, const pynn_options *options,
                               pynn_slot *const *outputs, pynn_region *region, pynn_error *error)
{
    PYNN_TRY(check_pairs(entry, options, region, error));
    struct {
        pynn_layer *port;
        pynn_slot *source;
    } *moved = pynn_region_alloc(region, options->carry_count, sizeof *moved, error);
    PYNN_TRY_POINTER(moved, error);
    for (size_t i = 0; i < options->carry_count; i++) {
        moved[i].port = entry->outputs.layers[options->carry[i].output];
        moved[i].source = moved[i].port->inputs->source;
    }
    for (size_t i = 0; i < options->carry_count; i++) {
        pynn_layer_remove(moved[i].port);
    }
    if (outputs != NULL) {
        PYNN_TRY(pynn_network_set_outputs(entry, outputs, options->output_count, error));
    }
    for (size_t i = 0; i < options->carry_count; i++) {
        PYNN_TRY(pynn_network_add_output(entry, moved[i].port->node.name, moved[i].source, error));
    }
    return PYNN_OK;
}

/* Gives an output the scale of its input. Any other difference is an error. */
static pynn_status match(pynn_layer *output, const pynn_layer *input, pynn_error *error)
{
    const pynn_tensor *result;
    PYNN_TRY(pynn_slot_info(output->inputs->source, &result, error));
    pynn_tensor wanted = input->outputs->tensor;
    if (pynn_is_scaled(result) && pynn_is_scaled(&wanted) && !pynn_same_encoding(result, &wanted)) {
        pynn_layer *layer;
        PYNN_TRY(pynn_network_add(output->network, &pynn_type_quantize, NULL,
                                  &output->inputs->source, 1, output->node.name, &layer, error));
        wanted.shape = PYNN_UNKNOWN_SHAPE;
        PYNN_TRY(pynn_slot_declare(layer->outputs, &wanted, error));
        return pynn_layer_connect(output, 0, layer->outputs, error);
    }
    if ((result->dtype != PYNN_DTYPE_UNKNOWN && result->dtype != wanted.dtype) ||
        !pynn_shape_merge(&result->shape, &wanted.shape, NULL)) {
        return pynn_fail(error, PYNN_ERROR_INPUT,
                         "output '%.200s' is %s %s, and cannot be carried to input '%.200s', which "
                         "is %s %s",
                         output->node.name, pynn_dtype_name(result->dtype),
                         pynn_shape_text(&result->shape).text, input->node.name,
                         pynn_dtype_name(wanted.dtype), pynn_shape_text(&wanted.shape).text);
    }
    return PYNN_OK;
}

static pynn_status add_state(const pynn_layer *input, const pynn_shape *given, pynn_shape *start,
                             pynn_error *error)
{
    pynn_variable variable = {input->node.name, input->outputs->tensor};
    *start = given != NULL && pynn_shape_is_known(given) ? *given : variable.initial.shape;
    if (start->rank == PYNN_UNKNOWN) {
        return pynn_fail(error, PYNN_ERROR_INPUT,
                         "the carried input '%.200s' has no rank; give its first shape in "
                         "input_shapes",
                         variable.name);
    }
    return pynn_network_add_variable(input->network->root, &variable, error);
}

static pynn_status move_inputs_last(pynn_layers inputs, const pynn_options *options,
                                    pynn_region *region, int32_t *former, pynn_error *error)
{
    pynn_layer **before =
        pynn_region_copy(region, inputs.layers, inputs.count, sizeof(pynn_layer *), error);
    PYNN_TRY_POINTER(before, error);
    size_t next = (size_t)inputs.count - options->carry_count;
    for (size_t i = 0; i < options->carry_count; i++, next++) {
        former[next] = (int32_t)options->carry[i].input;
        inputs.layers[next] = before[former[next]];
        before[former[next]] = NULL;
    }
    next = 0;
    for (int32_t i = 0; i < inputs.count; i++) {
        if (before[i] != NULL) {
            former[next] = i;
            inputs.layers[next++] = before[i];
        }
    }
    return PYNN_OK;
}

pynn_status pynn_carry_inputs(pynn_network *entry, const pynn_options *options, pynn_region *region,
                              pynn_carried *carried, pynn_error *error)
{
    int32_t count = (int32_t)options->carry_count;
    carried->count = count;
    carried->starts = pynn_region_alloc(region, count, sizeof(pynn_shape), error);
    PYNN_TRY_POINTER(carried->starts, error);
    carried->former = pynn_region_alloc(region, entry->inputs.count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(carried->former, error);
    PYNN_TRY(move_inputs_last(entry->inputs, options, region, carried->former, error));
    for (int32_t i = 0; i < count; i++) {
        const pynn_layer *input = entry->inputs.layers[entry->inputs.count - count + i];
        const pynn_shape *given =
            options->input_shape_count > 0 ? &options->input_shapes[options->carry[i].input] : NULL;
        PYNN_TRY(match(entry->outputs.layers[entry->outputs.count - count + i], input, error));
        PYNN_TRY(add_state(input, given, &carried->starts[i], error));
    }
    return PYNN_OK;
}

/* ---- Finding the axes that grow ----
 *
 * One unknown axis of each state is given a size that marks it, and shape inference carries that
 * through whatever reshapes the state, up to the layer that lengthens it. */

enum { FIRST_MARK = 30011 };

/* Such a size may make no sense to a layer, whose outputs are then unknown. */
static pynn_status spread_marks(const pynn_node *node, pynn_region *scratch, pynn_error *error)
{
    pynn_shape *shapes = pynn_region_reserve(scratch, node->output_count, sizeof *shapes, error);
    PYNN_TRY_POINTER(shapes, error);
    bool inferred = pynn_node_infer(node, shapes, error) == PYNN_OK;
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i]->shape = inferred ? shapes[i] : PYNN_UNKNOWN_SHAPE;
    }
    return PYNN_OK;
}

static void note_growth(const pynn_node *node, pynn_carried carried, int32_t marked_axis)
{
    const pynn_shape *joined = &node->outputs[0]->shape;
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_shape *part = node->inputs[i] != NULL ? &node->inputs[i]->shape : joined;
        for (int32_t axis = 0; part->rank == joined->rank && axis < part->rank; axis++) {
            int32_t size = part->dims[axis];
            if (size >= FIRST_MARK && size - FIRST_MARK < carried.count &&
                size != joined->dims[axis]) {
                pynn_shape *start = &carried.starts[size - FIRST_MARK];
                if (marked_axis < start->rank && start->dims[marked_axis] < 0) {
                    start->dims[marked_axis] = 0;
                }
            }
        }
    }
}

static pynn_status try_axis(const pynn_program *entry, pynn_carried carried, int32_t axis,
                            pynn_region *scratch, pynn_error *error)
{
    pynn_program program;
    PYNN_TRY(pynn_program_copy(entry, scratch, &program, error));
    for (int32_t i = 0; i < carried.count; i++) {
        pynn_shape *shape =
            &program.tensors[program.inputs[program.input_count - carried.count + i]].shape;
        if (axis < shape->rank && shape->dims[axis] < 0) {
            pynn_shape marked = *shape;
            marked.dims[axis] = FIRST_MARK + i;
            *shape = pynn_shape_check(&marked, error) == PYNN_OK ? marked : *shape;
        }
    }
    for (const pynn_node *node = program.nodes; node < program.nodes + program.node_count; node++) {
        PYNN_TRY(spread_marks(node, scratch, error));
        if (node->type == &pynn_type_concat || node->type == &pynn_type_cache_update) {
            note_growth(node, carried, axis);
        }
    }
    return PYNN_OK;
}

static bool any_unknown_at(pynn_carried carried, int32_t axis)
{
    for (int32_t i = 0; i < carried.count; i++) {
        if (axis < carried.starts[i].rank && carried.starts[i].dims[axis] < 0) {
            return true;
        }
    }
    return false;
}

/* Marks are lost in a subgraph. But only one axis is the batch, so of several the last grows. */
static void empty_last_of_several(pynn_shape *start)
{
    int32_t unknown = 0;
    int32_t last = 0;
    for (int32_t axis = 0; axis < start->rank; axis++) {
        if (start->dims[axis] == 0) {
            return;
        }
        if (start->dims[axis] < 0) {
            unknown++;
            last = axis;
        }
    }
    if (unknown > 1) {
        start->dims[last] = 0;
    }
}

pynn_status pynn_find_growing_axes(const pynn_program *entry, pynn_carried carried,
                                   pynn_error *error)
{
    for (int32_t axis = 0; axis < PYNN_MAX_RANK; axis++) {
        pynn_region scratch = {0};
        pynn_status status = any_unknown_at(carried, axis)
                                 ? try_axis(entry, carried, axis, &scratch, error)
                                 : PYNN_OK;
        pynn_region_release(&scratch);
        PYNN_TRY(status);
    }
    for (int32_t i = 0; i < carried.count; i++) {
        empty_last_of_several(&carried.starts[i]);
    }
    return PYNN_OK;
}
