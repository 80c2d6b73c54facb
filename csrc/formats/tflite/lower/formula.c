#include "formats/tflite/lower/formula.h"

#include "layers/conversion/cast.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <stdio.h>

bool pynn_formula_note(pynn_formula *f, pynn_status status)
{
    f->status = failed(f) ? f->status : status;
    return !failed(f);
}

void *pynn_formula_alloc(pynn_formula *f, size_t count, size_t size)
{
    void *memory =
        failed(f) ? NULL : pynn_region_alloc(&f->match->rewriter->scratch, count, size, f->error);
    if (memory == NULL && !failed(f)) {
        f->status = pynn_failure(f->error);
    }
    return memory;
}

typedef struct {
    char text[224];
} step_name;

static step_name next_name(pynn_formula *f)
{
    step_name name;
    (void)snprintf(name.text, sizeof name.text, "%.200s/%d", f->node->name, ++f->step_count);
    return name;
}

/* ---- Layers ---- */

static pynn_status declare_encoding(pynn_slot *slot, pynn_tensor encoding, pynn_error *error)
{
    encoding.shape = PYNN_UNKNOWN_SHAPE;
    return pynn_slot_declare(slot, &encoding, error);
}

/* Types are declared once they are inferred, so that converting an input cannot change them. */
static pynn_status finish_layer(pynn_layer *layer, pynn_error *error)
{
    PYNN_TRY(pynn_layer_refresh(layer, error));
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        layer->outputs[i].declared.dtype = layer->outputs[i].tensor.dtype;
        layer->outputs[i].declared.quantization = layer->outputs[i].tensor.quantization;
    }
    return PYNN_OK;
}

static pynn_layer *add_layer(pynn_formula *f, const pynn_layer_type *type, const void *descriptor,
                             pynn_sources sources)
{
    pynn_layer *layer = NULL;
    if (!failed(f)) {
        f->status = pynn_network_add(f->network, type, descriptor, sources.slots, sources.count,
                                     next_name(f).text, &layer, f->error);
    }
    return failed(f) ? NULL : layer;
}

pynn_slot *pynn_make_encoded(pynn_formula *f, const pynn_layer_type *type, const void *descriptor,
                             pynn_sources sources, const pynn_tensor *encoding)
{
    pynn_layer *layer = add_layer(f, type, descriptor, sources);
    if (layer != NULL && encoding != NULL) {
        f->status = declare_encoding(layer->outputs, *encoding, f->error);
    }
    if (layer == NULL || failed(f) || !pynn_formula_note(f, finish_layer(layer, f->error))) {
        return f->root->outputs;
    }
    return layer->outputs;
}

pynn_slot *pynn_make(pynn_formula *f, const pynn_layer_type *type, const void *descriptor,
                     pynn_sources sources)
{
    return pynn_make_encoded(f, type, descriptor, sources, NULL);
}

pynn_slot *pynn_make_again(pynn_formula *f, const void *descriptor, pynn_sources sources)
{
    const pynn_node *node = f->node;
    pynn_slot **all = pynn_formula_alloc(f, node->input_count, sizeof(pynn_slot *));
    for (int32_t i = 0; all != NULL && i < node->input_count; i++) {
        all[i] = i < sources.count ? sources.slots[i] : input_of(f, i);
    }
    pynn_layer *layer = add_layer(f, node->type, descriptor != NULL ? descriptor : node->descriptor,
                                  (pynn_sources){all, node->input_count});
    for (int32_t i = 0; layer != NULL && !failed(f) && i < node->output_count; i++) {
        const pynn_tensor *encoding = f->encodings != NULL ? &f->encodings[i] : node->outputs[i];
        f->status = declare_encoding(&layer->outputs[i], *encoding, f->error);
        f->results[i] = &layer->outputs[i];
    }
    if (layer == NULL || failed(f) || !pynn_formula_note(f, finish_layer(layer, f->error))) {
        return f->root->outputs;
    }
    return layer->outputs;
}

static bool is_new(const pynn_formula *f, const pynn_slot *slot)
{
    return slot->layer->network != f->root->network || slot->layer->id >= f->first_id;
}

pynn_slot *pynn_assume_shape(pynn_formula *f, pynn_slot *x, pynn_shape shape)
{
    if (failed(f) || !is_new(f, x) || pynn_is_source(x->layer->node.type)) {
        return x;
    }
    pynn_tensor info = x->tensor;
    if (!pynn_shape_merge(&info.shape, &shape, &info.shape)) {
        f->status = pynn_node_invalid(f->node, f->error, "its operators would give another shape");
    } else if (!pynn_shape_equal(&info.shape, &x->tensor.shape) &&
               pynn_formula_note(f, pynn_slot_declare(x, &info, f->error))) {
        f->status = pynn_layer_refresh(x->layer, f->error);
    }
    return x;
}

/* ---- Constants ---- */

pynn_slot *pynn_make_constant(pynn_formula *f, pynn_tensor value)
{
    pynn_slot *slot = NULL;
    if (!failed(f)) {
        f->status = pynn_network_add_constant(f->network, next_name(f).text, &value, f->viewed,
                                              &slot, f->error);
    }
    return failed(f) || !pynn_formula_note(f, pynn_layer_refresh(slot->layer, f->error))
               ? f->root->outputs
               : slot;
}

pynn_slot *pynn_make_ints(pynn_formula *f, pynn_ints values)
{
    int32_t none = 0;
    void *data = values.count > 0 ? (void *)values.values : &none;
    return pynn_make_constant(f, (pynn_tensor){PYNN_INT32, {1, {values.count}}, .data = data});
}

pynn_slot *pynn_make_integer(pynn_formula *f, int32_t value)
{
    return pynn_make_constant(f, (pynn_tensor){PYNN_INT32, .data = &value});
}

pynn_slot *pynn_make_scalar(pynn_formula *f, const pynn_slot *like, double value)
{
    int64_t element = 0;
    pynn_tensor scalar = {like->tensor.dtype, {0}, like->tensor.quantization, &element};
    if (scalar.quantization.count != 1) {
        scalar.quantization = (pynn_quantization){0};
    }
    if (!failed(f) && pynn_dtype_in(scalar.dtype, PYNN_INDICES) && !pynn_is_quantized(&scalar)) {
        pynn_store_integer(&scalar, 0, (int64_t)value);
    } else if (!failed(f)) {
        pynn_store_real(&scalar, 0, value);
    }
    return pynn_make_constant(f, scalar);
}

/* ---- Conversions ---- */

bool pynn_is_converted_back(const pynn_slot *slot)
{
    const pynn_layer_type *type = slot->layer->node.type;
    return slot->layer->settled && (type == &pynn_type_cast || type == &pynn_type_quantize);
}

/* Whether the two differ only in that one is uint8 and the other int8. */
static bool is_shifted(const pynn_tensor *a, const pynn_tensor *b)
{
    int32_t shift = b->dtype == PYNN_INT8 ? -128 : 128;
    return a->dtype != b->dtype && pynn_dtype_in(a->dtype, PYNN_8_BIT) &&
           pynn_dtype_in(b->dtype, PYNN_8_BIT) && a->quantization.count == 1 &&
           b->quantization.count == 1 && pynn_scale(a, 0) == pynn_scale(b, 0) &&
           pynn_zero_point(a, 0) + shift == pynn_zero_point(b, 0);
}

/* The tensor that `x` was converted from, if converting that instead loses nothing. */
static pynn_slot *origin_of(pynn_slot *x, const pynn_tensor *encoding)
{
    const pynn_layer_type *type = x->layer->node.type;
    if (type == &pynn_type_quantize && is_shifted(&x->tensor, encoding)) {
        return x->layer->inputs->source;
    }
    bool widened = type == &pynn_type_cast && pynn_is_converted_back(x) &&
                   pynn_dtype_in(x->tensor.dtype, PYNN_FLOATS | PYNN_DTYPE(PYNN_INT64)) &&
                   pynn_same_encoding(x->layer->node.inputs[0], encoding);
    return widened ? x->layer->inputs->source : x;
}

pynn_slot *pynn_convert(pynn_formula *f, pynn_slot *x, const pynn_tensor *encoding)
{
    if (x == NULL || failed(f)) {
        return x;
    }
    x = origin_of(x, encoding);
    const pynn_tensor *from = &x->tensor;
    if (pynn_tensor_blocks(from) == NULL && pynn_same_encoding(from, encoding)) {
        return x;
    }
    bool holds_weights = from->dtype == PYNN_FLOAT16 && from->data != NULL;
    if (pynn_is_quantized(encoding)) {
        x = pynn_is_quantized(from) ? x : pynn_cast_to(f, x, PYNN_FLOAT32);
        return pynn_make_encoded(f, &pynn_type_quantize, NULL, FROM(x), encoding);
    }
    if (pynn_is_quantized(from) || holds_weights) {
        x = pynn_make_encoded(f, &pynn_type_dequantize, NULL, FROM(x),
                              &(pynn_tensor){PYNN_FLOAT32});
    }
    return x->tensor.dtype == encoding->dtype
               ? x
               : pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(x), encoding);
}

pynn_slot *pynn_cast_to(pynn_formula *f, pynn_slot *x, pynn_dtype dtype)
{
    if (x != NULL && x->tensor.dtype == PYNN_FLOAT64 && dtype == PYNN_FLOAT32 && !failed(f)) {
        f->status = pynn_node_unsupported(f->node, f->error, "float64 would lose precision");
    }
    return pynn_convert(f, x, &(pynn_tensor){dtype});
}

/* ---- Subgraphs ---- */

int32_t pynn_enter_subgraph(pynn_formula *f, pynn_slot **values, int32_t count, int32_t fixed)
{
    if (failed(f) ||
        !pynn_formula_note(f, pynn_network_add_subgraph(f->network, &f->network, f->error))) {
        return 0;
    }
    f->network->specialized = true;
    for (int32_t i = 0; i < count && !failed(f); i++) {
        pynn_tensor info = values[i]->tensor;
        info.data = NULL;
        info.shape = i < fixed ? info.shape : pynn_shape_of_rank(info.shape.rank);
        if (pynn_formula_note(f, pynn_network_add_input(f->network, next_name(f).text, &info,
                                                        &values[i], f->error))) {
            f->status = pynn_layer_refresh(values[i]->layer, f->error);
        }
    }
    return (int32_t)f->network->root->subgraph_count - 1;
}

void pynn_leave_subgraph(pynn_formula *f, pynn_sources results)
{
    for (int32_t i = 0; i < results.count && !failed(f); i++) {
        f->status =
            pynn_network_add_output(f->network, next_name(f).text, results.slots[i], f->error);
    }
    f->network = f->root->network;
}

/* ---- Putting the results in place ---- */

static void prepare_result(pynn_formula *f, int32_t output)
{
    const pynn_slot *old = &f->root->outputs[output];
    pynn_slot *given = f->results[output];
    if (given == NULL) {
        if (old->connection_count > 0) {
            f->status = pynn_node_unsupported(f->node, f->error, "an output has no counterpart");
        }
        return;
    }
    /* A view keeps the bytes, whatever scale its output declares. */
    if ((f->node->type->flags & PYNN_VIEW) != 0 && given->tensor.dtype == old->tensor.dtype &&
        !pynn_same_encoding(&given->tensor, &old->tensor)) {
        given = pynn_make_encoded(f, &pynn_type_bitcast, NULL, FROM(given), &old->tensor);
    }
    pynn_slot *result = pynn_convert(f, given, &old->tensor);
    if (!failed(f) && result != given && is_new(f, result)) {
        result->layer->settled = true;
    }
    f->results[output] = pynn_assume_shape(f, result, old->tensor.shape);
}

pynn_status pynn_apply_lowering(const pynn_match *match, pynn_lowering *lowering, pynn_error *error)
{
    pynn_layer *root = match->root;
    int32_t count = root->node.output_count;
    pynn_formula f = {
        match,         root, &root->node, root->network, .first_id = root->network->id_count,
        .error = error};
    f.results = pynn_formula_alloc(&f, count, sizeof(pynn_slot *));
    pynn_slot *first = f.results != NULL && count > 0 ? lowering(&f) : NULL;
    if (first != NULL) {
        f.results[0] = first;
    }
    for (int32_t i = 0; first != NULL && !failed(&f) && i < count; i++) {
        prepare_result(&f, i);
    }
    if (first == NULL || failed(&f)) {
        return f.status == PYNN_ERROR_MEMORY ? f.status : PYNN_OK;
    }
    for (int32_t i = count - 1; i >= 0; i--) {
        pynn_slot *result = f.results[i];
        if (result != NULL && is_new(&f, result)) {
            result->layer->node.name = root->node.name;
            pynn_replace(&root->outputs[i], result);
        } else if (result != NULL) {
            pynn_slot_redirect(&root->outputs[i], result);
        }
    }
    root->retired = true;
    return PYNN_OK;
}
