/* Builds the network of a file: its inputs, its other layers, their connections, then its outputs.
 * Layers may come in any order, so none is connected until all exist. */
#include "formats/armnn/read.h"

#include "base/integers.h"
#include "formats/armnn/reader.h"
#include "layers/control/custom.h"
#include "layers/indexing/scatter.h"
#include "layers/matrix/weighted_sum.h"
#include "layers/shape/reshape.h"

#include <stdio.h>

bool pynn_armnn_recognize(const void *bytes, size_t size)
{
    if (pynn_fb_identified(bytes, size, ARMNN_IDENTIFIER)) {
        return true;
    }
    /* The last layer lies nearest the start, so it is there even if the file is cut short. */
    pynn_flatbuffer file = pynn_fb_open(bytes, size);
    pynn_fb_table graph = pynn_fb_root(&file);
    pynn_fb_vector layers = pynn_fb_payload(graph, GRAPH_LAYERS, sizeof(uint32_t));
    pynn_fb_table last = pynn_fb_table_at(layers, layers.count - 1);
    return pynn_fb_has(graph, GRAPH_OUTPUT_IDS) && pynn_fb_has(last, ANY_LAYER_TAG) &&
           pynn_fb_has(last, ANY_LAYER_TABLE);
}

/* ---- Layers ---- */

/* Depthwise weights that arrive on a slot are reordered as their Constant is read. */
static void mark_old_filters(pynn_armnn_reader *reader, const pynn_armnn_entry *entry)
{
    for (int32_t i = 0; i < entry->inputs.count; i++) {
        pynn_fb_table slot = pynn_fb_table_at(entry->inputs, i);
        uint32_t output;
        pynn_armnn_entry *source = pynn_armnn_source(reader, slot, &output);
        if (source != NULL && pynn_fb_int32(slot, INPUT_SLOT_INDEX, 0) == PYNN_WEIGHTS) {
            source->old_filters = true;
        }
    }
}

static pynn_status add_constant(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    pynn_slot *slot = NULL;
    PYNN_TRY(pynn_armnn_read_constant(reader, entry, entry->name,
                                      pynn_fb_child(entry->table, CONSTANT_LAYER_VALUE),
                                      pynn_armnn_output_info(entry, 0), entry->old_filters, &slot));
    entry->layer = slot->layer;
    return PYNN_OK;
}

/* Stands in for a layer whose cause is the reader's error, so that compiling can list them all. */
static pynn_status add_unknown(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(entry->tag);
    char numbered[32];
    (void)snprintf(numbered, sizeof numbered, "Arm NN layer %d", entry->tag);
    pynn_custom custom = {.name = mapping != NULL ? mapping->type->name : numbered,
                          .outputs = entry->outputs.count,
                          .cause = reader->error->message};
    entry->tag = TAG_NONE;
    entry->unused_inputs = 0;
    return pynn_network_add(reader->network, &pynn_type_custom, &custom, NULL, entry->inputs.count,
                            entry->name, &entry->layer, reader->error);
}

static pynn_status declare_outputs(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    int32_t count = entry->layer->node.output_count;
    /* A sequence LSTM may list only its last output, the sequence. */
    if (entry->tag == TAG_UNIDIRECTIONAL_SEQUENCE_LSTM && entry->outputs.count == 1) {
        entry->first_output = count - 1;
        count = 1;
    }
    if (entry->outputs.count != count) {
        return pynn_armnn_malformed(reader, entry, "it has %d output slot(s), expected %d",
                                    entry->outputs.count, count);
    }
    PYNN_TRY(pynn_fb_reuse_name(&reader->file, entry->name, (size_t)count, reader->error));
    for (int32_t i = 0; i < count; i++) {
        int32_t index = pynn_fb_int32(pynn_fb_table_at(entry->outputs, i), OUTPUT_SLOT_INDEX, 0);
        if (index < 0 || index >= count) {
            return pynn_armnn_malformed(reader, entry, "it describes output %d, but has %d", index,
                                        count);
        }
        pynn_tensor info;
        PYNN_TRY(pynn_armnn_read_info(reader, entry, pynn_armnn_output_info(entry, i), &info));
        PYNN_TRY(pynn_slot_declare(&entry->layer->outputs[entry->first_output + index], &info,
                                   reader->error));
    }
    return PYNN_OK;
}

static pynn_status add_layer(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    void *descriptor = NULL;
    pynn_status status = pynn_armnn_read_descriptor(reader, entry, &descriptor);
    if (status == PYNN_OK) {
        const pynn_layer_type *type = pynn_armnn_mapping_of(entry->tag)->type;
        int32_t inputs = (type->flags & PYNN_VARIADIC) != 0 ? entry->inputs.count : 0;
        status = pynn_network_add(reader->network, type, descriptor, NULL, inputs, entry->name,
                                  &entry->layer, reader->error);
    } else if (status == PYNN_ERROR_UNSUPPORTED) {
        status = add_unknown(reader, entry);
    }
    return status == PYNN_OK ? declare_outputs(reader, entry) : status;
}

static bool is_one_number(const pynn_shape *shape)
{
    return shape->rank == 0 || (shape->rank == 1 && shape->dims[0] == 1);
}

/* Arm NN hardly tells a scalar from the shape (1,), so either may be declared for the other. */
static pynn_status reconcile_scalar(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    const pynn_node *node = &entry->layer->node;
    if (node->output_count != 1 || !is_one_number(&node->outputs[0]->shape)) {
        return PYNN_OK;
    }
    pynn_shape inferred;
    pynn_error ignored;
    if (pynn_node_infer(node, &inferred, &ignored) != PYNN_OK || !is_one_number(&inferred) ||
        inferred.rank == node->outputs[0]->shape.rank) {
        return PYNN_OK;
    }
    pynn_slot *slot = entry->layer->outputs;
    pynn_tensor info = slot->declared;
    pynn_layer *reshape = NULL;
    PYNN_TRY(pynn_network_add(reader->network, &pynn_type_reshape,
                              &(pynn_reshape){{info.shape.rank, info.shape.dims}}, NULL, 1,
                              entry->name, &reshape, reader->error));
    PYNN_TRY(pynn_slot_declare(reshape->outputs, &info, reader->error));
    pynn_slot_redirect(slot, reshape->outputs);
    entry->reshaped = reshape->outputs;
    info.shape = inferred;
    PYNN_TRY(pynn_slot_declare(slot, &info, reader->error));
    return pynn_layer_connect(reshape, 0, slot, reader->error);
}

/* ---- Connections ---- */

/* An input slot may declare that it sees its source in another shape. */
static pynn_status apply_override(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                  pynn_fb_table slot, pynn_slot **source)
{
    pynn_tensor info;
    PYNN_TRY(pynn_armnn_read_info(reader, entry, pynn_fb_child(slot, INPUT_SLOT_OVERRIDE), &info));
    if (info.shape.rank == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    pynn_layer *reshape = NULL;
    PYNN_TRY(pynn_network_add(reader->network, &pynn_type_reshape,
                              &(pynn_reshape){{info.shape.rank, info.shape.dims}}, source, 1, "",
                              &reshape, reader->error));
    *source = reshape->outputs;
    return pynn_slot_declare(*source, &info, reader->error);
}

static pynn_status find_source(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                               pynn_fb_table slot, pynn_slot **source)
{
    uint32_t output;
    const pynn_armnn_entry *from = pynn_armnn_source(reader, slot, &output);
    if (from == NULL || from->layer == NULL ||
        output >= (uint32_t)(from->layer->node.output_count - from->first_output)) {
        return pynn_armnn_malformed(
            reader, entry,
            "input %u comes from a layer or an output that the network does not have",
            pynn_fb_uint32(slot, INPUT_SLOT_INDEX, 0));
    }
    *source = from->reshaped != NULL ? from->reshaped
                                     : &from->layer->outputs[from->first_output + output];
    PYNN_TRY(pynn_fb_reuse_name(&reader->file, (*source)->name, 1, reader->error));
    return pynn_fb_bool(slot, INPUT_SLOT_IS_OVERRIDDEN, false)
               ? apply_override(reader, entry, slot, source)
               : PYNN_OK;
}

static bool is_unused(const pynn_armnn_entry *entry, int32_t input)
{
    return pynn_has_bit(entry->unused_inputs, input);
}

static pynn_status connect_slot(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                pynn_fb_table slot)
{
    int32_t input = pynn_fb_int32(slot, INPUT_SLOT_INDEX, 0);
    if (input < 0 || input >= entry->layer->node.input_count) {
        return pynn_armnn_malformed(reader, entry, "it connects input %d, but has %d", input,
                                    entry->layer->node.input_count);
    }
    if (entry->tag == TAG_SCATTER_ND && input == PYNN_SCATTER_DATA &&
        !pynn_fb_bool(pynn_fb_child(entry->table, LAYER_DESCRIPTOR), SCATTER_HAS_DATA, true)) {
        input = PYNN_SCATTER_SHAPE;
    }
    pynn_slot *source = NULL;
    PYNN_TRY(find_source(reader, entry, slot, &source));
    return is_unused(entry, input) ? PYNN_OK
                                   : pynn_layer_connect(entry->layer, input, source, reader->error);
}

/* Makes a Constant layer, named after the input that it feeds, of weights that a layer holds. */
static pynn_status connect_embedded(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                    int32_t input, pynn_fb_table constant)
{
    pynn_layer *layer = entry->layer;
    if (!pynn_fb_present(constant) || is_unused(entry, input) ||
        layer->inputs[input].source != NULL) {
        return PYNN_OK;
    }
    char name[256];
    (void)snprintf(name, sizeof name, "%.200s/%s", entry->name,
                   pynn_node_input(&layer->node, input)->name);
    bool old_filters =
        reader->old_filters && entry->tag == TAG_DEPTHWISE_CONVOLUTION2D && input == PYNN_WEIGHTS;
    pynn_slot *slot = NULL;
    PYNN_TRY(pynn_armnn_read_constant(reader, entry, name, constant, (pynn_fb_table){&reader->file},
                                      old_filters, &slot));
    return pynn_layer_connect(layer, input, slot, reader->error);
}

/* An optional input that the descriptor announces may not be missing. */
static pynn_status check_announced(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                   const pynn_armnn_field *field)
{
    for (; field != NULL && field->kind != FIELD_END; field++) {
        if (field->slots != 0 && !is_unused(entry, field->slot) &&
            entry->layer->inputs[field->slot].source == NULL) {
            return pynn_armnn_malformed(
                reader, entry, "it lacks the %s that its descriptor announces", field->name);
        }
    }
    return PYNN_OK;
}

static pynn_status connect(pynn_armnn_reader *reader, const pynn_armnn_entry *entry)
{
    for (int32_t i = 0; i < entry->inputs.count; i++) {
        PYNN_TRY(connect_slot(reader, entry, pynn_fb_table_at(entry->inputs, i)));
    }
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(entry->tag);
    if (mapping == NULL) {
        return PYNN_OK;
    }
    pynn_fb_table holder = entry->table;
    int32_t first = pynn_armnn_first_embedded(mapping);
    if (mapping->embedding == EMBEDDED_IN_TABLE) {
        holder = pynn_fb_child(holder, first);
        first = 0;
    }
    for (int32_t i = 0; i < mapping->embedded.count; i++) {
        PYNN_TRY(connect_embedded(reader, entry, mapping->embedded.values[i],
                                  pynn_fb_child(holder, first + i)));
    }
    return check_announced(reader, entry, mapping->fields);
}

/* ---- Inputs and outputs. A binding id becomes its tensor's number. ---- */

static pynn_status add_input(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    PYNN_TRY(add_layer(reader, entry));
    return pynn_slot_identify(entry->layer->outputs, NULL, entry->binding, reader->error);
}

static pynn_status add_output(pynn_armnn_reader *reader, pynn_armnn_entry *entry)
{
    pynn_slot *source = NULL;
    PYNN_TRY(find_source(reader, entry, pynn_fb_table_at(entry->inputs, 0), &source));
    if (source->number != PYNN_UNKNOWN && source->number != entry->binding) {
        /* A tensor has one number, so a second binding takes a copy. */
        pynn_layer *copy = NULL;
        PYNN_TRY(pynn_network_add(reader->network, &pynn_type_mem_copy, NULL, &source, 1, "", &copy,
                                  reader->error));
        source = copy->outputs;
    }
    PYNN_TRY(pynn_slot_identify(source, NULL, entry->binding, reader->error));
    return pynn_network_add(reader->network, &pynn_type_output, NULL, &source, 1, entry->name,
                            &entry->layer, reader->error);
}

static pynn_status add_bindings(pynn_armnn_reader *reader, pynn_fb_table graph, int32_t tag)
{
    pynn_fb_vector ids = pynn_fb_scalars(
        graph, tag == TAG_INPUT ? GRAPH_INPUT_IDS : GRAPH_OUTPUT_IDS, sizeof(int32_t));
    for (int32_t i = 0; i < ids.count; i++) {
        int32_t id = (int32_t)pynn_fb_int_at(ids, i);
        pynn_armnn_entry *entry = reader->ids_are_bindings
                                      ? pynn_armnn_find_binding(reader, tag, id)
                                      : pynn_armnn_find_index(reader, (uint32_t)id);
        if (entry == NULL || entry->tag != tag || entry->layer != NULL) {
            const char *type = pynn_armnn_mapping_of(tag)->type->name;
            return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                             "the .armnn file lists %d among the ids of its %s layers, but %s", id,
                             type,
                             entry != NULL && entry->tag == tag ? "twice" : "has no such layer");
        }
        PYNN_TRY(tag == TAG_INPUT ? add_input(reader, entry) : add_output(reader, entry));
    }
    return PYNN_OK;
}

static pynn_status read_graph(pynn_armnn_reader *reader)
{
    pynn_fb_table graph = pynn_fb_root(&reader->file);
    pynn_fb_table features = pynn_fb_child(graph, GRAPH_FEATURE_VERSIONS);
    reader->ids_are_bindings = pynn_fb_uint32(features, FEATURE_BINDING_IDS, 0) != 0;
    reader->old_filters = pynn_fb_uint32(features, FEATURE_WEIGHTS_LAYOUT, 0) == 0;
    PYNN_TRY(pynn_armnn_list_entries(reader, pynn_fb_tables(graph, GRAPH_LAYERS)));
    pynn_armnn_entry *end = reader->entries + reader->entry_count;
    for (pynn_armnn_entry *entry = reader->entries; entry < end; entry++) {
        if (reader->old_filters && entry->tag == TAG_DEPTHWISE_CONVOLUTION2D) {
            mark_old_filters(reader, entry);
        }
    }
    PYNN_TRY(add_bindings(reader, graph, TAG_INPUT));
    for (pynn_armnn_entry *entry = reader->entries; entry < end; entry++) {
        if (entry->tag != TAG_INPUT && entry->tag != TAG_OUTPUT) {
            PYNN_TRY(entry->tag == TAG_CONSTANT ? add_constant(reader, entry)
                                                : add_layer(reader, entry));
        }
    }
    for (pynn_armnn_entry *entry = reader->entries; entry < end; entry++) {
        if (entry->layer != NULL) {
            PYNN_TRY(connect(reader, entry));
            PYNN_TRY(reconcile_scalar(reader, entry));
        }
    }
    return add_bindings(reader, graph, TAG_OUTPUT);
}

pynn_status pynn_armnn_read(pynn_buffer *file, pynn_network **network, pynn_error *error)
{
    *network = NULL;
    pynn_armnn_reader reader = {.buffer = file,
                                .file =
                                    pynn_fb_open(pynn_buffer_data(file), pynn_buffer_size(file)),
                                .error = error};
    PYNN_TRY(pynn_network_create(PYNN_INFER_AND_VALIDATE, &reader.network, error));
    pynn_status status = read_graph(&reader);
    if (reader.file.status != PYNN_OK) {
        status = pynn_fb_status(&reader.file, error);
    }
    pynn_region_release(&reader.scratch);
    if (status != PYNN_OK) {
        pynn_network_destroy(reader.network);
        return status;
    }
    *network = reader.network;
    return PYNN_OK;
}
