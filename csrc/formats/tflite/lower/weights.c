/* Keeping weights as small in the file as they came: behind a DEQUANTIZE, where an operator does
 * not take them itself. */
#include "formats/tflite/lower/lower.h"
#include "layers/conversion/quantize.h"
#include "layers/indexing/gather.h"
#include "tensor/blocks.h"

/* In bytes. Below it, a constant is not worth an operator. */
enum { NOTABLE_GROWTH = 1024, NOTABLE_FILL = 1 << 16 };

static bool expands_weights(const pynn_node *node)
{
    return node->type == &pynn_type_dequantize ||
           (pynn_node_is(node, &pynn_type_cast) && node->inputs[0]->dtype == PYNN_FLOAT16 &&
            node->outputs[0]->dtype == PYNN_FLOAT32);
}

static bool stays_small(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (!pynn_can_fold(node, false)) {
        return false;
    }
    size_t read = 0;
    size_t written = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        read += node->inputs[i] != NULL ? pynn_tensor_bytes(node->inputs[i]) : 0;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        written += pynn_tensor_bytes(node->outputs[i]);
    }
    return written <= read + (expands_weights(node) ? NOTABLE_GROWTH : NOTABLE_FILL);
}

/* The constant behind a layer that only expands it, or NULL. */
static pynn_slot *stored_form(const pynn_slot *slot)
{
    const pynn_node *node = &slot->layer->node;
    return expands_weights(node) && node->inputs[0]->data != NULL &&
                   !pynn_is_compact(node->inputs[0])
               ? slot->layer->inputs->source
               : NULL;
}

static pynn_slot *move_stored(pynn_formula *f)
{
    pynn_slot *stored = stored_form(input_of(f, 0));
    int32_t order[PYNN_MAX_RANK];
    if (pynn_order_of(f->root, order)) {
        return pynn_reorder(f, stored, (pynn_ints){rank_of(stored), order});
    }
    pynn_tensor *encodings = pynn_formula_alloc(f, f->node->output_count, sizeof *encodings);
    for (int32_t i = 0; encodings != NULL && i < f->node->output_count; i++) {
        encodings[i] = stored->tensor;
    }
    f->encodings = encodings;
    return stored->tensor.quantization.count <= 1 ? pynn_make_again(f, NULL, FROM(stored)) : NULL;
}

/* A layer that only rearranges expanded weights can rearrange the stored ones. */
static bool rearranges_weights(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    bool moves = (node->type->flags & PYNN_VIEW) != 0 || node->type == &pynn_type_transpose ||
                 node->type == &pynn_type_split || node->type == &pynn_type_strided_slice;
    moves = moves && pynn_same_encoding(node->inputs[0], node->outputs[0]) &&
            pynn_node_outputs_known(node) && stored_form(match->root->inputs->source) != NULL;
    for (int32_t i = 1; moves && i < node->input_count; i++) {
        moves = node->inputs[i] == NULL || node->inputs[i]->data != NULL;
    }
    return moves;
}

static pynn_status rearrange(const pynn_match *match, pynn_error *error)
{
    return pynn_apply_lowering(match, move_stored, error);
}

const pynn_rule pynn_fold_small_constants[] = {
    {.when = stays_small, .apply = pynn_fold},
    {.when = rearranges_weights, .apply = rearrange},
    {0},
};

/* ---- Lowerings ---- */

/* Blocks along the last axis are the rows of a matrix with a scale for each. */
static pynn_slot *dequantize(pynn_formula *f)
{
    pynn_slot *x = input_of(f, 0);
    const pynn_blocks *blocks = pynn_tensor_blocks(&x->tensor);
    if (blocks == NULL || x->tensor.quantization.axis != rank_of(x) - 1 ||
        dim_of(x, -1) % blocks->size != 0 || x->tensor.data == NULL) {
        return NULL;
    }
    int32_t count = pynn_block_count(&x->tensor);
    float *scales = pynn_formula_alloc(f, count, sizeof *scales);
    int32_t *zero_points = pynn_formula_alloc(f, count, sizeof *zero_points);
    for (int32_t i = 0; zero_points != NULL && i < count; i++) {
        scales[i] = pynn_block_scale(blocks, i);
        zero_points[i] = pynn_block_zero_point(blocks, i);
    }
    f->viewed = x->layer->buffer;
    pynn_slot *rows = pynn_make_constant(f, (pynn_tensor){x->tensor.dtype,
                                                          {2, {count, blocks->size}},
                                                          {count, 0, scales, zero_points},
                                                          x->tensor.data});
    return pynn_reshape_to(f, pynn_cast_to(f, rows, PYNN_FLOAT32), FROM(pynn_make_shape(f, x)));
}

pynn_slot *pynn_lower_lookup(pynn_formula *f)
{
    const pynn_gather *d = f->node->descriptor;
    pynn_slot *table = input_of(f, PYNN_GATHER_DATA);
    pynn_slot *indices = input_of(f, PYNN_GATHER_INDICES);
    bool looks_up = f->node->type == &pynn_type_gather && axis_of(table, d->axis) == 0 &&
                    d->batch_dims == 0 &&
                    pynn_tflite_takes(BUILTIN_EMBEDDING_LOOKUP, &table->tensor) &&
                    pynn_tflite_takes_weights(f->node, BUILTIN_EMBEDDING_LOOKUP);
    if (looks_up && pynn_tflite_code_of(f->node) == BUILTIN_EMBEDDING_LOOKUP) {
        return NULL;
    }
    if (table->tensor.quantization.count <= 1 && !pynn_is_compact(&table->tensor)) {
        return pynn_make(f, f->node->type, d, FROM(table, indices));
    }
    if (!looks_up) {
        return pynn_make(f, f->node->type, d, FROM(real_input(f, PYNN_GATHER_DATA), indices));
    }
    pynn_slot *list = pynn_lay_along(f, pynn_cast_to(f, indices, PYNN_INT32), 0, 1);
    return pynn_reshape_to(
        f, pynn_make_again(f, &(pynn_gather){0}, FROM(table, list)),
        FROM(pynn_make_shape(f, indices), pynn_make_sizes(f, table, 1, rank_of(table))));
}

const pynn_lowering_row pynn_weight_lowerings[] = {{&pynn_type_dequantize, dequantize}, {0}};
