/* Turns a draft into bytes. A layer's index is its position, which Arm NN's reader relies on. */
#include "formats/armnn/draft.h"

#include "base/integers.h"
#include "formats/armnn/filters.h"
#include "formats/flatbuffer/writer.h"
#include "layers/common/arithmetic.h"
#include "layers/matrix/convolution.h"
#include "layers/movement/concat.h"
#include "layers/movement/split.h"
#include "layers/recurrent/lstm.h"

typedef struct {
    pynn_fb_writer out;
    pynn_armnn_draft *draft;
    bool has_old_filters;
} encoder;

static pynn_fb_ref write_ints(encoder *e, const int32_t *values, int32_t count)
{
    return pynn_fb_write_vector(&e->out, values, (size_t)pynn_max(count, 0), sizeof *values);
}

/* A table whose one field is a vector. */
static pynn_fb_ref wrap(encoder *e, pynn_fb_ref vector)
{
    pynn_fb_fields fields = {0};
    pynn_fb_set_ref(&fields, WRAPPED_VECTOR, vector);
    return pynn_fb_write_table(&e->out, &fields);
}

/* ---- Tensors ---- */

static int32_t data_type(const pynn_tensor *tensor, bool symmetric)
{
    static const int8_t types[PYNN_DTYPE_COUNT] = {
        [PYNN_FLOAT32] = ARMNN_FLOAT32, [PYNN_FLOAT16] = ARMNN_FLOAT16, [PYNN_INT8] = ARMNN_INT8,
        [PYNN_UINT8] = ARMNN_UINT8,     [PYNN_INT16] = ARMNN_INT16,     [PYNN_INT32] = ARMNN_INT32,
        [PYNN_INT64] = ARMNN_INT64,     [PYNN_BOOL] = ARMNN_BOOL};
    bool without_offset =
        tensor->quantization.count > 1 || (symmetric && pynn_zero_point(tensor, 0) == 0);
    return tensor->dtype == PYNN_INT8 && without_offset ? ARMNN_SYMMETRIC_INT8
                                                        : types[tensor->dtype];
}

static void set_shape(encoder *e, pynn_fb_fields *info, pynn_shape shape)
{
    bool known[PYNN_MAX_RANK];
    for (int32_t i = 0; i < shape.rank; i++) {
        known[i] = shape.dims[i] != PYNN_UNKNOWN;
        shape.dims[i] = known[i] ? shape.dims[i] : 0;
    }
    if (shape.rank > 0 && !e->draft->for_20_08) {
        pynn_fb_set_ref(info, INFO_DIMENSIONS_KNOWN,
                        pynn_fb_write_vector(&e->out, known, (size_t)shape.rank, 1));
    }
    if (shape.rank <= 0) {
        pynn_fb_set_int32(info, INFO_DIMENSIONALITY,
                          shape.rank == 0 ? DIMENSIONALITY_SCALAR : DIMENSIONALITY_UNKNOWN);
    }
    shape = shape.rank == 0 ? (pynn_shape){1, {1}} : shape;
    pynn_fb_set_ref(info, INFO_DIMENSIONS, write_ints(e, shape.dims, shape.rank));
}

/* `symmetric` is for QLstm, which insists on that type for its int8 weights. */
static pynn_fb_ref write_info(encoder *e, const pynn_tensor *tensor, bool constant, bool symmetric)
{
    const pynn_quantization *q = &tensor->quantization;
    pynn_fb_fields info = {0};
    set_shape(e, &info, tensor->shape);
    pynn_fb_set_int8(&info, INFO_DATA_TYPE, data_type(tensor, symmetric));
    if (q->count > 0) {
        pynn_fb_set_float(&info, INFO_SCALE, q->scales[0]);
        pynn_fb_set_int32(&info, INFO_OFFSET, q->zero_points[0]);
    }
    if (q->count > 1) {
        pynn_fb_set_ref(&info, INFO_SCALES,
                        pynn_fb_write_vector(&e->out, q->scales, (size_t)q->count, sizeof(float)));
        pynn_fb_set_int32(&info, INFO_QUANTIZED_AXIS, q->axis);
    }
    if (constant && !e->draft->for_20_08) {
        pynn_fb_set_int8(&info, INFO_IS_CONSTANT, true);
    }
    return pynn_fb_write_table(&e->out, &info);
}

static pynn_fb_ref write_constant(encoder *e, const pynn_tensor *value, bool symmetric)
{
    size_t size = pynn_dtype_size(value->dtype);
    pynn_fb_ref data =
        pynn_fb_write_payload(&e->out, value->data, (size_t)pynn_elements(value), size);
    pynn_fb_fields fields = {0};
    pynn_fb_set_ref(&fields, CONSTANT_DATA, wrap(e, data));
    pynn_fb_set_int8(&fields, CONSTANT_DATA_TAG, DATA_BYTES + __builtin_ctzl(size));
    pynn_fb_set_ref(&fields, CONSTANT_INFO, write_info(e, value, true, symmetric));
    return pynn_fb_write_table(&e->out, &fields);
}

static pynn_fb_ref write_old_filters(encoder *e, const pynn_node *node)
{
    pynn_tensor old = *node->inputs[PYNN_WEIGHTS];
    const int32_t *dims = node->inputs[PYNN_WEIGHTS]->shape.dims;
    int32_t channels = pynn_convolution_geometry_of(node).input.channels;
    old.shape = (pynn_shape){4, {dims[3] / channels, channels, dims[1], dims[2]}};
    old.quantization.axis = 0;
    old.data = pynn_armnn_alloc(e->draft, pynn_tensor_bytes(&old), 1);
    if (old.data == NULL) {
        return 0;
    }
    pynn_armnn_reorder_filters(&old.shape, pynn_dtype_size(old.dtype), false,
                               node->inputs[PYNN_WEIGHTS]->data, old.data);
    e->has_old_filters = true;
    return write_constant(e, &old, false);
}

static pynn_fb_ref write_embedded(encoder *e, const pynn_armnn_layer *layer, int32_t input)
{
    const pynn_tensor *value = layer->node.inputs[input];
    if (layer->tag == TAG_DEPTHWISE_CONVOLUTION2D && input == PYNN_WEIGHTS) {
        return write_old_filters(e, &layer->node);
    }
    /* Arm NN's reader wants this of every input gate, even with peepholes off and no use for it. */
    if (layer->tag == TAG_LSTM && input == PYNN_LSTM_INPUT_PEEPHOLE && value == NULL) {
        value = layer->node.inputs[PYNN_LSTM_BIASES + PYNN_INPUT_GATE];
    }
    return value != NULL ? write_constant(e, value, layer->tag == TAG_QLSTM) : 0;
}

/* ---- Descriptors ---- */

static pynn_fb_ref write_views(encoder *e, pynn_ints joined, int32_t count)
{
    pynn_fb_ref *views = pynn_armnn_alloc(e->draft, (size_t)count, sizeof *views);
    for (int32_t i = 0; views != NULL && i < count; i++) {
        int32_t rank = joined.count / count;
        views[i] = wrap(e, write_ints(e, joined.values + i * rank, rank));
    }
    return views != NULL ? pynn_fb_write_refs(&e->out, views, (size_t)count) : 0;
}

static pynn_fb_ref write_origins(encoder *e, const pynn_node *node, int32_t axis, pynn_ints origins,
                                 int32_t count)
{
    pynn_fb_fields fields = {0};
    pynn_fb_set_int32(&fields, ORIGINS_AXIS, axis);
    pynn_fb_set_int32(&fields, ORIGINS_VIEW_COUNT, count);
    pynn_fb_set_int32(&fields, ORIGINS_RANK, node->inputs[0]->shape.rank);
    pynn_fb_set_ref(&fields, ORIGINS_VIEWS, write_views(e, origins, count));
    return pynn_fb_write_table(&e->out, &fields);
}

static void set_field(encoder *e, pynn_fb_fields *fields, int32_t number,
                      const pynn_armnn_field *field, const pynn_node *node)
{
    const void *member = (const uint8_t *)node->descriptor + field->offset;
    switch (field->kind) {
    case FIELD_INT:
        pynn_fb_set_int32(fields, number, *(const int32_t *)member);
        break;
    case FIELD_FLOAT:
        pynn_fb_set_float(fields, number, *(const float *)member);
        break;
    case FIELD_BOOL:
        pynn_fb_set_int8(fields, number, *(const bool *)member);
        break;
    case FIELD_CHOICE:
        pynn_fb_set_int8(fields, number, pynn_armnn_choice(field, *(const int32_t *)member));
        break;
    case FIELD_WIDE_CHOICE:
        pynn_fb_set_int32(fields, number, pynn_armnn_choice(field, *(const int32_t *)member));
        break;
    case FIELD_INTS:
        pynn_fb_set_ref(
            fields, number,
            write_ints(e, ((const pynn_ints *)member)->values, ((const pynn_ints *)member)->count));
        break;
    case FIELD_HAS_INPUT:
    case FIELD_LACKS_INPUT:
        pynn_fb_set_int8(fields, number,
                         (node->inputs[field->slot] != NULL) == (field->kind == FIELD_HAS_INPUT));
        break;
    case FIELD_INPUT_COUNT:
        pynn_fb_set_int32(fields, number, node->input_count);
        break;
    case FIELD_INPUT_SHAPE:
        pynn_fb_set_ref(fields, number,
                        write_ints(e, node->inputs[0]->shape.dims, node->inputs[0]->shape.rank));
        break;
    case FIELD_CONSTANT_WEIGHTS:
        pynn_fb_set_int8(fields, number, node->inputs[PYNN_WEIGHTS]->data != NULL);
        break;
    case FIELD_END:
        break;
    }
}

static pynn_fb_ref write_descriptor(encoder *e, const pynn_armnn_layer *layer)
{
    const pynn_node *node = &layer->node;
    const pynn_armnn_field *list = pynn_armnn_mapping_of(layer->tag)->fields;
    pynn_fb_fields fields = {0};
    if (layer->tag == TAG_CONCAT) {
        const pynn_concat *d = node->descriptor;
        return write_origins(e, node, d->axis, d->origins, node->input_count);
    }
    if (layer->tag == TAG_SPLITTER) {
        const pynn_splitter *d = node->descriptor;
        pynn_fb_set_ref(&fields, VIEWS_ORIGINS, write_origins(e, node, 0, d->origins, d->count));
        pynn_fb_set_ref(&fields, VIEWS_SIZES, write_views(e, d->sizes, d->count));
    } else if (layer->tag == TAG_RESHAPE && node->outputs[0]->shape.rank == 0) {
        return wrap(e, write_ints(e, (int32_t[]){1}, 1)); /* as a scalar's dimensions are */
    } else if (list == NULL) {
        return 0;
    }
    for (int32_t i = 0; list != NULL && list[i].kind != FIELD_END; i++) {
        set_field(e, &fields, i, &list[i], node);
    }
    return pynn_fb_write_table(&e->out, &fields);
}

/* ---- Layers ---- */

static pynn_fb_ref write_input_slots(encoder *e, const pynn_armnn_layer *layer)
{
    const pynn_node *node = &layer->node;
    pynn_fb_ref *slots = pynn_armnn_alloc(e->draft, (size_t)node->input_count, sizeof *slots);
    int32_t count = 0;
    for (int32_t i = 0; slots != NULL && i < node->input_count; i++) {
        /* A ScatterNd without data has its last input, the shape, in that place. */
        bool shape_first = layer->tag == TAG_SCATTER_ND && node->inputs[0] == NULL;
        int32_t input = shape_first ? (i + node->input_count - 1) % node->input_count : i;
        if (node->inputs[input] != NULL && !pynn_armnn_is_embedded(e->draft, layer->tag, input)) {
            const pynn_armnn_value *source = pynn_armnn_value_of(node->inputs[input]);
            pynn_fb_fields fields = {0};
            pynn_fb_set_int32(&fields, INPUT_SLOT_INDEX, count);
            pynn_fb_set_pair(&fields, INPUT_SLOT_CONNECTION, source->layer, source->output);
            slots[count++] = pynn_fb_write_table(&e->out, &fields);
        }
    }
    return pynn_fb_write_refs(&e->out, slots, (size_t)count);
}

static pynn_fb_ref write_output_slots(encoder *e, const pynn_armnn_layer *layer)
{
    const pynn_node *node = &layer->node;
    pynn_fb_ref *slots = pynn_armnn_alloc(e->draft, (size_t)node->output_count, sizeof *slots);
    for (int32_t i = 0; slots != NULL && i < node->output_count; i++) {
        pynn_fb_fields fields = {0};
        pynn_fb_set_int32(&fields, OUTPUT_SLOT_INDEX, i);
        pynn_fb_set_ref(&fields, OUTPUT_SLOT_INFO,
                        write_info(e, node->outputs[i], layer->tag == TAG_CONSTANT, false));
        slots[i] = pynn_fb_write_table(&e->out, &fields);
    }
    return slots != NULL ? pynn_fb_write_refs(&e->out, slots, (size_t)node->output_count) : 0;
}

static pynn_fb_ref write_base(encoder *e, const pynn_armnn_layer *layer)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(layer->tag);
    const uint8_t *members = layer->node.descriptor;
    pynn_fb_fields base = {0};
    pynn_fb_set_int32(&base, BASE_INDEX, (int32_t)(layer - e->draft->layers));
    pynn_fb_set_ref(&base, BASE_NAME, pynn_fb_write_text(&e->out, layer->node.name));
    pynn_fb_set_int32(&base, BASE_LABEL, mapping->label);
    pynn_fb_set_ref(&base, BASE_INPUT_SLOTS, write_input_slots(e, layer));
    pynn_fb_set_ref(&base, BASE_OUTPUT_SLOTS, write_output_slots(e, layer));
    if (mapping->rounding != 0 &&
        members[mapping->rounding] != ((const uint8_t *)mapping->preset)[mapping->rounding]) {
        pynn_fb_set_int8(&base, BASE_TFLITE_ROUNDING, true);
    }
    if (pynn_arithmetic_of(&layer->node) != PYNN_ARITHMETIC_TFLITE) {
        pynn_fb_set_int8(&base, BASE_ARITHMETIC, (int8_t)pynn_arithmetic_of(&layer->node));
    }
    pynn_fb_ref ref = pynn_fb_write_table(&e->out, &base);
    if (layer->tag != TAG_INPUT && layer->tag != TAG_OUTPUT) {
        return ref;
    }
    pynn_fb_fields bindable = {0};
    pynn_fb_set_ref(&bindable, BINDABLE_BASE, ref);
    pynn_fb_set_int32(&bindable, BINDABLE_ID, layer->binding);
    return pynn_fb_write_table(&e->out, &bindable);
}

static pynn_fb_ref write_layer(encoder *e, const pynn_armnn_layer *layer)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(layer->tag);
    pynn_fb_fields table = {0};
    pynn_fb_fields nested = {0};
    pynn_fb_set_ref(&table, LAYER_DESCRIPTOR, write_descriptor(e, layer));
    bool nests = mapping->embedding == EMBEDDED_IN_TABLE;
    int32_t first = pynn_armnn_first_embedded(mapping);
    for (int32_t i = 0; i < mapping->embedded.count; i++) {
        int32_t input = mapping->embedded.values[i];
        if (pynn_armnn_is_embedded(e->draft, layer->tag, input)) {
            pynn_fb_set_ref(nests ? &nested : &table, nests ? i : first + i,
                            write_embedded(e, layer, input));
        }
    }
    if (nests) {
        pynn_fb_set_ref(&table, first, pynn_fb_write_table(&e->out, &nested));
    }
    if (layer->tag == TAG_CONSTANT) {
        pynn_fb_set_ref(&table, CONSTANT_LAYER_VALUE,
                        write_constant(e, layer->node.outputs[0], false));
    }
    pynn_fb_set_ref(&table, LAYER_BASE, write_base(e, layer));
    pynn_fb_fields any = {0};
    pynn_fb_set_int8(&any, ANY_LAYER_TAG, (int32_t)layer->tag);
    pynn_fb_set_ref(&any, ANY_LAYER_TABLE, pynn_fb_write_table(&e->out, &table));
    return pynn_fb_write_table(&e->out, &any);
}

static pynn_fb_ref write_bindings(encoder *e, pynn_armnn_tag tag)
{
    const pynn_armnn_draft *draft = e->draft;
    int32_t *ids = pynn_armnn_alloc(e->draft, (size_t)draft->layer_count, sizeof *ids);
    int32_t count = 0;
    for (int32_t i = 0; ids != NULL && i < draft->layer_count; i++) {
        if (draft->layers[i].tag == tag) {
            ids[count++] = draft->layers[i].binding;
        }
    }
    return write_ints(e, ids, count);
}

/* Later releases take every Constant for depthwise weights if a file says that those have the old
 * layout, so it says so only when it must. Release 20.08 reads only the first field. */
static pynn_fb_ref write_features(encoder *e)
{
    pynn_fb_fields features = {0};
    pynn_fb_set_int32(&features, FEATURE_BINDING_IDS, 1);
    pynn_fb_set_int32(&features, FEATURE_WEIGHTS_LAYOUT, !e->has_old_filters);
    pynn_fb_set_int32(&features, FEATURE_CONSTANTS_AS_INPUTS, !e->draft->for_20_08);
    return pynn_fb_write_table(&e->out, &features);
}

pynn_status pynn_armnn_encode(pynn_armnn_draft *draft, pynn_buffer **file)
{
    encoder e = {.out = {.error = draft->error}, .draft = draft};
    pynn_fb_ref *layers = pynn_armnn_alloc(draft, (size_t)draft->layer_count, sizeof *layers);
    PYNN_TRY(draft->status);
    for (int32_t i = 0; i < draft->layer_count && !e.out.failed; i++) {
        layers[i] = write_layer(&e, &draft->layers[i]);
    }
    pynn_fb_fields graph = {0};
    pynn_fb_set_ref(&graph, GRAPH_LAYERS,
                    pynn_fb_write_refs(&e.out, layers, (size_t)draft->layer_count));
    pynn_fb_set_ref(&graph, GRAPH_INPUT_IDS, write_bindings(&e, TAG_INPUT));
    pynn_fb_set_ref(&graph, GRAPH_OUTPUT_IDS, write_bindings(&e, TAG_OUTPUT));
    pynn_fb_set_ref(&graph, GRAPH_FEATURE_VERSIONS, write_features(&e));
    if (draft->status != PYNN_OK) {
        pynn_fb_discard(&e.out);
        return draft->status;
    }
    return pynn_fb_finish(&e.out, pynn_fb_write_table(&e.out, &graph), ARMNN_IDENTIFIER, file);
}
