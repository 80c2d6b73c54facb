/* The list of a file's layers, and finding one by the numbers that the file uses. */
#include "formats/armnn/reader.h"

#include "base/limits.h"

#include <stdlib.h>

pynn_status pynn_armnn_malformed(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pynn_vfail(reader->error, PYNN_ERROR_FORMAT, format, arguments);
    va_end(arguments);
    return pynn_error_prefix(reader->error,
                             "layer %u ('%.200s') of the .armnn file: ", entry->index, entry->name);
}

static bool is_bindable(int32_t tag)
{
    return tag == TAG_INPUT || tag == TAG_OUTPUT;
}

/* The releases before 19.08 number the tags differently, which shows only in the labels. Arm NN
 * itself labels a transposed convolution as a convolution. */
static pynn_status check_label(pynn_armnn_reader *reader, const pynn_armnn_entry *entry)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(entry->tag);
    if (mapping == NULL) {
        return PYNN_OK;
    }
    int32_t label = pynn_fb_int32(entry->base, BASE_LABEL, mapping->label);
    if (label == mapping->label || (entry->tag == TAG_TRANSPOSE_CONVOLUTION2D &&
                                    label == pynn_armnn_mapping_of(TAG_CONVOLUTION2D)->label)) {
        return PYNN_OK;
    }
    return pynn_armnn_malformed(
        reader, entry,
        "it is stored as %s but has the layer type %d, not %d. The file is damaged, or comes from "
        "Arm NN 19.02 or 19.05; convert the model again with release 19.08 or later",
        mapping->type->name, label, mapping->label);
}

static pynn_status read_entry(pynn_armnn_reader *reader, pynn_fb_table any, pynn_armnn_entry *entry)
{
    entry->tag = pynn_fb_uint8(any, ANY_LAYER_TAG, TAG_NONE);
    entry->table = pynn_fb_child(any, ANY_LAYER_TABLE);
    entry->base = pynn_fb_child(entry->table, LAYER_BASE);
    if (is_bindable(entry->tag)) {
        entry->binding = pynn_fb_int32(entry->base, BINDABLE_ID, 0);
        entry->base = pynn_fb_child(entry->base, BINDABLE_BASE);
    }
    if (entry->tag == TAG_NONE || !pynn_fb_present(entry->base)) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "entry %td in the .armnn file's list of layers is empty",
                         entry - reader->entries);
    }
    entry->index = pynn_fb_uint32(entry->base, BASE_INDEX, 0);
    entry->inputs = pynn_fb_tables(entry->base, BASE_INPUT_SLOTS);
    entry->outputs = pynn_fb_tables(entry->base, BASE_OUTPUT_SLOTS);
    if (entry->tag == TAG_INPUT || entry->tag == TAG_CONSTANT) {
        entry->inputs.count = 0; /* any that it lists are stray */
    }
    PYNN_TRY(pynn_fb_text(entry->base, BASE_NAME, &reader->scratch, &entry->name, reader->error));
    return check_label(reader, entry);
}

static uint64_t key_of(int32_t tag, uint32_t number)
{
    return (uint64_t)tag << 32 | number;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = ((const pynn_armnn_key *)a)->key;
    uint64_t second = ((const pynn_armnn_key *)b)->key;
    return (first > second) - (first < second);
}

static pynn_status sort_keys(pynn_armnn_reader *reader)
{
    pynn_armnn_key *keys = reader->keys;
    qsort(keys, reader->key_count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < reader->key_count; i++) {
        if (keys[i].key == keys[i - 1].key) {
            return pynn_armnn_malformed(reader, keys[i].entry, "layer '%.200s' has the same %s",
                                        keys[i - 1].entry->name,
                                        keys[i].key > UINT32_MAX ? "binding id" : "index");
        }
    }
    return PYNN_OK;
}

pynn_status pynn_armnn_list_entries(pynn_armnn_reader *reader, pynn_fb_vector layers)
{
    pynn_error *error = reader->error;
    if (layers.count > PYNN_MAX_LAYERS) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "the file has %d layers, but the limit is %d",
                         layers.count, PYNN_MAX_LAYERS);
    }
    size_t count = (size_t)layers.count;
    reader->entries = pynn_region_alloc(&reader->scratch, count, sizeof *reader->entries, error);
    PYNN_TRY_POINTER(reader->entries, error);
    reader->keys = pynn_region_alloc(&reader->scratch, 2 * count, sizeof *reader->keys, error);
    PYNN_TRY_POINTER(reader->keys, error);
    reader->entry_count = layers.count;
    for (int32_t i = 0; i < layers.count; i++) {
        pynn_armnn_entry *entry = &reader->entries[i];
        PYNN_TRY(read_entry(reader, pynn_fb_table_at(layers, i), entry));
        reader->keys[reader->key_count++] = (pynn_armnn_key){key_of(TAG_NONE, entry->index), entry};
        if (reader->ids_are_bindings && is_bindable(entry->tag)) {
            reader->keys[reader->key_count++] =
                (pynn_armnn_key){key_of(entry->tag, (uint32_t)entry->binding), entry};
        }
    }
    return sort_keys(reader);
}

pynn_armnn_entry *pynn_armnn_find_binding(const pynn_armnn_reader *reader, int32_t tag, int32_t id)
{
    pynn_armnn_key wanted = {key_of(tag, (uint32_t)id)};
    const pynn_armnn_key *found =
        bsearch(&wanted, reader->keys, reader->key_count, sizeof wanted, compare_keys);
    return found != NULL ? found->entry : NULL;
}

pynn_armnn_entry *pynn_armnn_find_index(const pynn_armnn_reader *reader, uint32_t index)
{
    return pynn_armnn_find_binding(reader, TAG_NONE, (int32_t)index);
}

pynn_armnn_entry *pynn_armnn_source(const pynn_armnn_reader *reader, pynn_fb_table slot,
                                    uint32_t *output)
{
    /* The connection is a struct of two 32-bit numbers: the layer's index, then its output. */
    uint64_t connection = pynn_fb_uint64(slot, INPUT_SLOT_CONNECTION, UINT64_MAX);
    *output = (uint32_t)(connection >> 32);
    return pynn_armnn_find_index(reader, (uint32_t)connection);
}
