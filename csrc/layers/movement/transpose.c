/* Transpose and Permute reorder the axes. Each one's mappings are the inverse of the other's. */
#include "layers/movement/transpose.h"

#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"

static const pynn_field fields[] = {PYNN_FIELD(pynn_transpose, mappings, INTS), {0}};
static const pynn_input inputs[] = {{"input"}, {"mappings", PYNN_OPTIONAL}, {0}};

/* The input axis of each output axis. */
static pynn_status read_sources(const pynn_node *node, pynn_parameter *sources, pynn_error *error)
{
    const pynn_transpose *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    bool reversed = node->inputs[PYNN_PARAMETER_INPUT] == NULL && d->mappings.count == 0;
    pynn_parameter mappings;
    PYNN_TRY(pynn_read_list(node, PYNN_PARAMETER_INPUT, d->mappings, reversed ? 0 : rank, &mappings,
                            error));
    *sources = (pynn_parameter){.known = mappings.known, .count = rank};
    bool seen[PYNN_MAX_RANK] = {false};
    for (int32_t i = 0; mappings.known && i < rank; i++) {
        int32_t axis;
        PYNN_TRY(
            pynn_resolve_axis(node, reversed ? -1 - i : mappings.values[i], rank, &axis, error));
        if (seen[axis]) {
            return pynn_node_invalid(node, error, "the mappings name axis %d twice", axis);
        }
        seen[axis] = true;
        if (node->type == &pynn_type_permute) {
            sources->values[axis] = i;
        } else {
            sources->values[i] = axis;
        }
    }
    return PYNN_OK;
}

bool pynn_transpose_sources(const pynn_node *node, int32_t sources[PYNN_MAX_RANK])
{
    pynn_parameter list;
    pynn_error ignored;
    if (read_sources(node, &list, &ignored) != PYNN_OK || !list.known) {
        return false;
    }
    for (int32_t axis = 0; axis < list.count; axis++) {
        sources[axis] = list.values[axis];
    }
    return true;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_parameter sources;
    PYNN_TRY(read_sources(node, &sources, error));
    outputs[0] = pynn_shape_of_rank(sources.count);
    for (int32_t axis = 0; sources.known && axis < sources.count; axis++) {
        outputs[0].dims[axis] = node->inputs[0]->shape.dims[sources.values[axis]];
    }
    return PYNN_OK;
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    int32_t sources[PYNN_MAX_RANK] = {0};
    bool known = pynn_transpose_sources(&layer->node, sources);
    for (int32_t axis = 0; known && axis < rank; axis++) {
        sizes[axis] = pynn_size_of(pynn_source(layer, 0), sources[axis]);
    }
}

pynn_status pynn_list_transpose(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_tensor *output = node->outputs[0];
    pynn_parameter sources;
    PYNN_TRY(read_sources(node, &sources, error));
    int32_t from[PYNN_MAX_RANK];
    int32_t to[PYNN_MAX_RANK];
    pynn_shape_strides(&node->inputs[0]->shape, from);
    pynn_shape_strides(&output->shape, to);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < sources.count; axis++) {
        pynn_walk_add(&walk, output->shape.dims[axis], from[sources.values[axis]], to[axis]);
    }
    pynn_move(mover, node->inputs[0], output, &walk);
    return PYNN_OK;
}

#define TRANSPOSE_TYPE(type_name)                                                                  \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_ANY_DTYPE,                                                                  \
        .fields = fields,                                                                          \
        .descriptor_size = sizeof(pynn_transpose),                                                 \
        .inputs = inputs,                                                                          \
        .output_count = 1,                                                                         \
        .infer = infer,                                                                            \
        .infer_sizes = infer_sizes,                                                                \
        .check = pynn_check_rearrangement,                                                         \
        .run = pynn_run_moves,                                                                     \
        .traits = {.moves_elements = true},                                                        \
    }

const pynn_layer_type pynn_type_transpose = TRANSPOSE_TYPE("Transpose");
const pynn_layer_type pynn_type_permute = TRANSPOSE_TYPE("Permute");
