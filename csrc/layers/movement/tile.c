/* Tile repeats its input a number of times along each axis. BroadcastTo repeats it along new
 * leading axes and those of size 1, up to a shape. */
#include "layers/movement/tile.h"

#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"

/* For both layers, each size of the output is a multiple of the input's. */
pynn_status pynn_list_tile(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    (void)error;
    const pynn_shape *input = &node->inputs[0]->shape;
    const pynn_shape *output = &node->outputs[0]->shape;
    int32_t from[PYNN_MAX_RANK];
    int32_t to[PYNN_MAX_RANK];
    pynn_shape_strides(input, from);
    pynn_shape_strides(output, to);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < output->rank; axis++) {
        int32_t source = axis - (output->rank - input->rank);
        int32_t size = source >= 0 ? input->dims[source] : 1;
        pynn_walk_add(&walk, output->dims[axis] / size, 0, (int64_t)size * to[axis]);
        pynn_walk_add(&walk, size, source >= 0 ? from[source] : 0, to[axis]);
    }
    pynn_move(mover, node->inputs[0], node->outputs[0], &walk);
    return PYNN_OK;
}

/* ---- Tile ---- */

static const pynn_field tile_fields[] = {PYNN_FIELD(pynn_tile, multiples, INTS), {0}};
static const pynn_input tile_inputs[] = {{"input"}, {"multiples", PYNN_OPTIONAL}, {0}};

static pynn_status infer_tile(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_tile *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    pynn_parameter multiples;
    PYNN_TRY(
        pynn_read_list(node, PYNN_PARAMETER_INPUT, d->multiples, input->rank, &multiples, error));
    outputs[0] = multiples.known ? *input : pynn_shape_of_rank(input->rank);
    for (int32_t axis = 0; multiples.known && axis < input->rank; axis++) {
        PYNN_TRY(pynn_size_times(node, &outputs[0].dims[axis], multiples.values[axis], error));
    }
    return PYNN_OK;
}

static void infer_tile_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_tile *d = layer->node.descriptor;
    for (int32_t axis = 0; axis < rank; axis++) {
        pynn_term multiple = pynn_parameter_term(layer, PYNN_PARAMETER_INPUT, d->multiples, axis);
        sizes[axis] = pynn_term_product(pynn_size_of(pynn_source(layer, 0), axis), multiple);
    }
}

const pynn_layer_type pynn_type_tile = {
    .name = "Tile",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = tile_fields,
    .descriptor_size = sizeof(pynn_tile),
    .inputs = tile_inputs,
    .output_count = 1,
    .infer = infer_tile,
    .infer_sizes = infer_tile_sizes,
    .check = pynn_check_rearrangement,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .only_resizes = true,
               .any_axis_order = true,
               .axis_lists = {PYNN_MEMBER(pynn_tile, multiples)}},
};

/* ---- BroadcastTo ---- */

static const pynn_field broadcast_fields[] = {
    PYNN_FIELD(pynn_broadcast_to, shape, INTS),
    PYNN_FIELD(pynn_broadcast_to, both_ways, BOOL),
    {0},
};
static const pynn_input broadcast_inputs[] = {{"input"}, {"shape", PYNN_OPTIONAL}, {0}};

static pynn_status infer_broadcast(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_broadcast_to *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    PYNN_TRY(pynn_read_shape(node, PYNN_PARAMETER_INPUT, d->shape, &outputs[0], error));
    if (d->both_ways && input->rank == PYNN_UNKNOWN) {
        outputs[0] = PYNN_UNKNOWN_SHAPE;
    }
    return d->both_ways && outputs[0].rank != PYNN_UNKNOWN
               ? pynn_broadcast_with(node, input, &outputs[0], error)
               : PYNN_OK;
}

static void infer_broadcast_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_broadcast_to *d = layer->node.descriptor;
    const pynn_slot *data = pynn_source(layer, 0);
    const pynn_tensor *shape = layer->node.inputs[PYNN_PARAMETER_INPUT];
    int32_t count = shape != NULL ? pynn_elements(shape) : d->shape.count;
    for (int32_t back = 1; back <= rank; back++) {
        pynn_term size =
            back <= count ? pynn_parameter_term(layer, PYNN_PARAMETER_INPUT, d->shape, count - back)
                          : pynn_number_term(1);
        sizes[rank - back] = d->both_ways && back <= data->tensor.shape.rank
                                 ? pynn_term_broadcast(size, pynn_size_of(data, -back))
                                 : size;
    }
}

static pynn_status check_broadcast(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[0]->shape;
    const pynn_shape *output = &node->outputs[0]->shape;
    pynn_shape both;
    if (input->rank != PYNN_UNKNOWN && output->rank != PYNN_UNKNOWN &&
        !(pynn_shape_broadcast(input, output, &both) && pynn_shape_merge(&both, output, NULL))) {
        return pynn_node_invalid(node, error, "%s does not broadcast to %s",
                                 pynn_shape_text(input).text, pynn_shape_text(output).text);
    }
    return pynn_check_rearrangement(node, error);
}

const pynn_layer_type pynn_type_broadcast_to = {
    .name = "BroadcastTo",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = broadcast_fields,
    .descriptor_size = sizeof(pynn_broadcast_to),
    .inputs = broadcast_inputs,
    .output_count = 1,
    .infer = infer_broadcast,
    .infer_sizes = infer_broadcast_sizes,
    .check = check_broadcast,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true, .only_resizes = true},
};
