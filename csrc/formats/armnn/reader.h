/* What the files of the reader share. */
#ifndef PYNN_FORMATS_ARMNN_READER_H
#define PYNN_FORMATS_ARMNN_READER_H

#include "formats/armnn/mapping.h"
#include "formats/flatbuffer/reader.h"
#include "graph/network.h"

/* One of the file's layers. */
typedef struct {
    int32_t tag;
    uint32_t index;  /* by which connections name it */
    int32_t binding; /* of an Input or an Output */
    const char *name;
    pynn_fb_table table;
    pynn_fb_table base;
    pynn_fb_vector inputs;
    pynn_fb_vector outputs;
    bool old_filters; /* it is a Constant that holds depthwise weights as (M, I, H, W) */

    pynn_layer *layer;      /* NULL until it is added */
    uint32_t unused_inputs; /* bit i: the descriptor says that there is no input i */
    int32_t first_output;   /* the layer's output that the file calls 0 */
    pynn_slot *reshaped;    /* what stands for output 0, if not the layer's own slot */
} pynn_armnn_entry;

/* Finds an entry by its index, or by its tag and binding id. */
typedef struct {
    uint64_t key;
    pynn_armnn_entry *entry;
} pynn_armnn_key;

typedef struct {
    pynn_buffer *buffer;
    pynn_flatbuffer file;
    pynn_network *network;
    pynn_region scratch;
    pynn_error *error;
    bool ids_are_bindings; /* rather than layer indices, in the lists of inputs and outputs */
    bool old_filters;      /* depthwise weights are (M, I, H, W) */
    pynn_armnn_entry *entries;
    int32_t entry_count;
    pynn_armnn_key *keys; /* sorted */
    size_t key_count;
} pynn_armnn_reader;

/* Fails over something that no Arm NN writes, and names the layer. */
pynn_status pynn_armnn_malformed(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                 const char *format, ...) PYNN_PRINTF(3);

/* ---- entries.c ---- */

pynn_status pynn_armnn_list_entries(pynn_armnn_reader *reader, pynn_fb_vector layers);

/* NULL if there is none. */
pynn_armnn_entry *pynn_armnn_find_index(const pynn_armnn_reader *reader, uint32_t index);
pynn_armnn_entry *pynn_armnn_find_binding(const pynn_armnn_reader *reader, int32_t tag, int32_t id);

/* The layer that feeds an input slot's table, if any, and the number of its output. */
pynn_armnn_entry *pynn_armnn_source(const pynn_armnn_reader *reader, pynn_fb_table slot,
                                    uint32_t *output);

/* ---- read_tensor.c ---- */

/* An absent table gives an unknown type and shape. */
pynn_status pynn_armnn_read_shape(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                  pynn_fb_table info, pynn_shape *shape);
pynn_status pynn_armnn_read_info(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                 pynn_fb_table info, pynn_tensor *tensor);

/* Adds a constant as `info` describes it or, without that, as it describes itself. */
pynn_status pynn_armnn_read_constant(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                     const char *name, pynn_fb_table constant, pynn_fb_table info,
                                     bool old_filters, pynn_slot **slot);

/* ---- read_descriptor.c ---- */

/* Also fills the entry's `unused_inputs`. PYNN_ERROR_UNSUPPORTED, with the cause as its message,
 * for a layer or a choice of some later release. */
pynn_status pynn_armnn_read_descriptor(pynn_armnn_reader *reader, pynn_armnn_entry *entry,
                                       void **descriptor);

/* The description of an entry's output, by its place in the file's list. */
static inline pynn_fb_table pynn_armnn_output_info(const pynn_armnn_entry *entry, int64_t place)
{
    return pynn_fb_child(pynn_fb_table_at(entry->outputs, place), OUTPUT_SLOT_INFO);
}

#endif
