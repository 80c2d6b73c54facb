/* The model's inputs and outputs: their sizes, and where they have their channels. */
#include "formats/tflite/lower/lower.h"
#include "layers/indexing/gather.h"
#include "layers/movement/transpose.h"
#include "rewrite/axes.h"
#include "rewrite/declarations.h"
#include "rewrite/views.h"

#include <string.h>

/* ---- Channels last ---- */

/* Whether a layer's output has the axes of this input, in their order. */
static bool keeps_axes(const pynn_layer *layer, int32_t input)
{
    const pynn_node *node = &layer->node;
    pynn_traits traits = pynn_traits_of(node);
    return node->output_count > 0 && node->inputs[input] != NULL &&
           node->inputs[input]->shape.rank == node->outputs[0]->shape.rank &&
           (traits.elementwise || traits.any_axis_order) && pynn_tflite_is_data(node, input);
}

static pynn_ints channel_order(int32_t rank, bool to_last)
{
    static const int32_t orders[2][2][5] = {{{0, 3, 1, 2}, {0, 2, 3, 1}},
                                            {{0, 4, 1, 2, 3}, {0, 2, 3, 4, 1}}};
    return (pynn_ints){rank, orders[rank - 4][to_last]};
}

/* Whether a layer is the Transpose that an earlier lowering puts on this side of an image. */
static bool moves_channels(const pynn_node *node, bool to_last)
{
    int32_t sources[PYNN_MAX_RANK];
    int32_t rank = node->type == &pynn_type_transpose ? node->inputs[0]->shape.rank : 0;
    return (rank == 4 || rank == 5) && pynn_transpose_sources(node, sources) &&
           memcmp(sources, channel_order(rank, to_last).values, rank * sizeof *sources) == 0;
}

/* One that moves channels stays, since it is what tells a later lowering of a port's layout. */
pynn_slot *pynn_lower_idle_transpose(pynn_formula *f)
{
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    int32_t order[PYNN_MAX_RANK];
    if (!pynn_order_of(f->root, order) || !pynn_shape_is_known(shape) ||
        !pynn_moves_no_data(shape, order) || moves_channels(f->node, true) ||
        moves_channels(f->node, false)) {
        return NULL;
    }
    pynn_slot *sizes = pynn_make_ints(f, (pynn_ints){shape->rank, shape->dims});
    return pynn_reshape_to(f, input_of(f, 0), FROM(sizes));
}

/* The tensor that a view gives again: whole, or the one channel that a Gather picked. Or NULL. */
static const pynn_slot *image_behind(const pynn_layer *view)
{
    if ((view->node.type->flags & PYNN_VIEW) == 0 && view->node.type != &pynn_type_bitcast) {
        return NULL;
    }
    const pynn_slot *source = pynn_source(view, 0);
    const pynn_node *before = &source->layer->node;
    if (before->type == &pynn_type_gather && before->inputs[PYNN_GATHER_INDICES]->shape.rank == 0 &&
        ((const pynn_gather *)before->descriptor)->axis == 1 &&
        pynn_extra_axis(view->outputs, source) == 1) {
        return pynn_source(source->layer, PYNN_GATHER_DATA);
    }
    return pynn_same_sizes(source, view->outputs) ? source : NULL;
}

static void share_mark(const pynn_layer *layer, const pynn_slot *source, bool known, bool *marked)
{
    bool *other = &marked[source->layer->id];
    *other = marked[layer->id] = known || *other || marked[layer->id];
}

static void spread_mark(const pynn_layer *layer, bool first, bool *marked)
{
    const pynn_node *node = &layer->node;
    if (moves_channels(node, first)) {
        marked[layer->inputs[0].source->layer->id] = true;
    } else if (moves_channels(node, !first)) {
        marked[layer->id] = true;
    } else if (image_behind(layer) != NULL) {
        share_mark(layer, image_behind(layer), false, marked);
    }
    bool known = pynn_traits_of(node).layout != 0 && pynn_is_channels_first(node) == first;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (known ? i == 0 : keeps_axes(layer, i)) {
            share_mark(layer, layer->inputs[i].source, known, marked);
        }
    }
}

/* Marks, by id, the layers whose outputs reach or come from a layer with its channels `first`, or
 * else last. NULL on failure. */
static bool *mark_layout(const pynn_network *network, pynn_layers order, bool first,
                         pynn_region *region, pynn_error *error)
{
    bool *marked = pynn_region_alloc(region, network->id_count, sizeof *marked, error);
    for (int32_t i = 0; marked != NULL && i < 2 * order.count; i++) {
        int32_t position = i < order.count ? order.count - 1 - i : i - order.count;
        spread_mark(order.layers[position], first, marked);
    }
    return marked;
}

static bool is_image(const pynn_slot *slot, const bool *marked)
{
    return slot != NULL && marked[slot->layer->id] && slot->tensor.quantization.count <= 1 &&
           (rank_of(slot) == 4 || rank_of(slot) == 5);
}

/* Where a network works on images, and yet no input is known to be one of either layout, an input
 * that may be one must not be left as it is in silence. */
static pynn_status check_inputs(const pynn_network *network, const bool *first, const bool *last,
                                pynn_error *error)
{
    const pynn_slot *doubtful = NULL;
    for (int32_t i = 0; i < network->inputs.count; i++) {
        const pynn_slot *input = network->inputs.layers[i]->outputs;
        if (is_image(input, first) || is_image(input, last)) {
            return PYNN_OK;
        }
        doubtful =
            doubtful == NULL && (rank_of(input) == 4 || rank_of(input) == 5) ? input : doubtful;
    }
    for (const pynn_layer *layer = network->first_layer; doubtful != NULL && layer != NULL;
         layer = layer->next) {
        if (pynn_traits_of(&layer->node).layout != 0) {
            return pynn_fail(error, PYNN_ERROR_UNSUPPORTED,
                             "channels_last cannot be applied: the layers after input '%.200s' do "
                             "not show which of its axes has the channels; save without it",
                             doubtful->name);
        }
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_turn_ports(pynn_network *network, pynn_region *region, pynn_error *error)
{
    pynn_layers order;
    PYNN_TRY(pynn_network_order(network, region, &order, error));
    const bool *marked = mark_layout(network, order, true, region, error);
    PYNN_TRY_POINTER(marked, error);
    const bool *already_last = mark_layout(network, order, false, region, error);
    PYNN_TRY_POINTER(already_last, error);
    PYNN_TRY(check_inputs(network, marked, already_last, error));
    for (int32_t i = 0; i < network->outputs.count; i++) {
        pynn_slot *result = network->outputs.layers[i]->inputs->source;
        if (is_image(result, marked)) {
            pynn_transpose transpose = {channel_order(rank_of(result), true)};
            PYNN_TRY(pynn_append(result, &pynn_type_transpose, &transpose, &result->tensor, &result,
                                 error));
            PYNN_TRY(pynn_layer_connect(network->outputs.layers[i], 0, result, error));
        }
    }
    for (int32_t i = 0; i < network->inputs.count; i++) {
        pynn_slot *input = network->inputs.layers[i]->outputs;
        if (is_image(input, marked)) {
            pynn_tensor info = input->tensor;
            pynn_ints to_last = channel_order(rank_of(input), true);
            for (int32_t axis = 0; axis < to_last.count; axis++) {
                info.shape.dims[axis] = dim_of(input, to_last.values[axis]);
            }
            pynn_transpose back = {channel_order(rank_of(input), false)};
            PYNN_TRY(pynn_interpose(input, &info, &pynn_type_transpose, &back, error));
        }
    }
    return pynn_network_validate_shapes(network, error);
}

/* ---- Sizes to prepare the model with ----
 *
 * LiteRT prepares a model with the sizes in the file before it can be given others, and a network
 * that halves an image five times fails on one pixel. */

/* A sound needs more samples than an image needs rows. */
enum { SAMPLES_PER_STEP = 16 };

static bool has_empty_output(const pynn_network *network)
{
    for (const pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        if (layer->node.type->traits.layout != 0 && pynn_elements(&layer->outputs->tensor) == 0) {
            return true;
        }
    }
    return false;
}

static pynn_status try_shapes(const pynn_network *network, const pynn_shape *shapes,
                              pynn_error *error)
{
    static const pynn_rule *const rules[] = {pynn_fold_small_constants, pynn_simplify_shapes, NULL};
    pynn_network *copy;
    PYNN_TRY(pynn_network_copy(network, &copy, error));
    pynn_rewriter rewriter;
    pynn_status status = pynn_rewriter_start(&rewriter, copy, NULL, error);
    status = status == PYNN_OK
                 ? pynn_set_input_shapes(copy, shapes, copy->inputs.count, true, error)
                 : status;
    status = status == PYNN_OK ? pynn_rewrite(&rewriter, copy, rules, error) : status;
    status = status == PYNN_OK && has_empty_output(copy) ? PYNN_ERROR_VALIDATION : status;
    pynn_rewriter_release(&rewriter);
    pynn_network_destroy(copy);
    return status;
}

/* Says whether any size was unknown. */
static bool fill_shapes(const pynn_network *network, int32_t first, int32_t others,
                        pynn_shape *shapes)
{
    bool any = false;
    for (int32_t i = 0; i < network->inputs.count; i++) {
        const pynn_tensor *input = &network->inputs.layers[i]->outputs->tensor;
        bool is_signal = input->shape.rank <= 2 && pynn_dtype_in(input->dtype, PYNN_FLOATS);
        shapes[i] = input->shape;
        for (int32_t axis = 0; axis < shapes[i].rank; axis++) {
            if (shapes[i].dims[axis] == PYNN_UNKNOWN) {
                shapes[i].dims[axis] = axis == 0   ? first
                                       : is_signal ? SAMPLES_PER_STEP * others
                                                   : others;
                any = true;
            }
        }
    }
    return any;
}

pynn_shape *pynn_tflite_example_shapes(const pynn_network *network, pynn_region *region,
                                       pynn_error *error)
{
    /* The first axis, and the others. A batch may have to be that of an input which fixes it. */
    int32_t batch = 1;
    for (int32_t i = 0; i < network->inputs.count; i++) {
        batch = (int32_t)pynn_max(batch, dim_of(network->inputs.layers[i]->outputs, 0));
    }
    const int32_t trials[][2] = {{1, 32}, {1, 8},      {1, 224}, {1, 512},  {1, 16000},
                                 {1, 1},  {batch, 32}, {32, 32}, {512, 512}};
    pynn_shape *shapes = pynn_region_alloc(region, network->inputs.count, sizeof *shapes, error);
    for (size_t i = 0; shapes != NULL && i < PYNN_COUNT_OF(trials); i++) {
        pynn_status status = fill_shapes(network, trials[i][0], trials[i][1], shapes)
                                 ? try_shapes(network, shapes, error)
                                 : PYNN_OK;
        if (status == PYNN_OK || status == PYNN_ERROR_MEMORY) {
            return status == PYNN_OK ? shapes : NULL;
        }
    }
    if (shapes != NULL) {
        fill_shapes(network, 1, 1, shapes);
    }
    return shapes;
}
