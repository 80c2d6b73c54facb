/* What the parts of the encoder share. Like the FlatBuffer writer, it remembers its first failure,
 * after which its functions do nothing and give harmless results. */
#ifndef PYNN_FORMATS_TFLITE_WRITE_ENCODER_H
#define PYNN_FORMATS_TFLITE_WRITE_ENCODER_H

#include "formats/flatbuffer/writer.h"
#include "formats/refusals.h"
#include "formats/tflite/write.h"
#include "formats/tflite/write/builtin.h"

enum { PYNN_TFLITE_ABSENT = -1 };

/* A growing list of tensor numbers, or of written tables. */
typedef struct {
    uint32_t *items;
    int32_t count;
} pynn_tflite_list;

/* The contents of a buffer, which stay where they are until the file is sent. */
typedef struct {
    pynn_bytes bytes;
    pynn_buffer *owner; /* may be NULL */
} pynn_tflite_payload;

typedef struct {
    int32_t code;
    int32_t version;
    const char *custom;
} pynn_tflite_opcode;

/* The tensor that refers to a resource variable, in the latest subgraph that needed one. */
typedef struct {
    const pynn_network *graph;
    int32_t tensor;
} pynn_tflite_handle;

typedef struct {
    const pynn_network *network;
    const pynn_shape
        *examples; /* for the main inputs: sizes with which the model can be prepared */
    pynn_fb_writer writer;
    pynn_region region;
    pynn_refusals refusals;

    const pynn_tflite_storage *storage; /* by variable */
    pynn_tflite_handle *handles;
    int32_t *subgraph_numbers; /* in the file, by their numbers in the network */
    int32_t subgraph_count;
    pynn_tflite_list bodies; /* subgraphs that only an operator's options need; they come last */

    pynn_tflite_opcode *opcodes;
    int32_t opcode_count;
    pynn_tflite_payload *payloads; /* buffer 0 is empty, so these count from 1 */
    int32_t payload_count;
    int32_t *shared_payloads; /* a hash table of those that constants view */
    size_t shared_size;
} pynn_tflite_encoder;

/* A subgraph that is being written. */
typedef struct {
    pynn_tflite_encoder *encoder;
    const pynn_network *network;
    int32_t **numbers;  /* by layer id and output: 1 + the number of its tensor, or 0 */
    const char **names; /* a hash table of those that are taken */
    size_t name_room;
    pynn_tflite_list tensors;
    pynn_tflite_list operators;
    pynn_tflite_list inputs;
    pynn_tflite_list outputs;
} pynn_tflite_subgraph;

/* An operator that is being written. */
typedef struct {
    pynn_tflite_opcode opcode;
    pynn_tflite_list inputs;
    pynn_tflite_list outputs;
    pynn_tflite_list intermediates;
    int32_t options_tag;
    pynn_fb_fields options;
    pynn_bytes custom_options;
} pynn_tflite_draft;

/* ---- encoder.c ---- */

/* Zeroed memory that lasts until the file is sent; NULL after a failure. */
void *pynn_tflite_alloc(pynn_tflite_encoder *encoder, size_t count, size_t size);
void pynn_tflite_push(pynn_tflite_encoder *encoder, pynn_tflite_list *list, int64_t item);

/* The number of a buffer with these bytes, which must last. Equal views share one. */
int32_t pynn_tflite_add_buffer(pynn_tflite_encoder *encoder, pynn_tflite_payload payload);

void pynn_tflite_add_operator(pynn_tflite_subgraph *graph, pynn_tflite_draft *draft);
pynn_fb_ref pynn_tflite_write_opcodes(pynn_tflite_encoder *encoder);
pynn_fb_ref pynn_tflite_close_subgraph(pynn_tflite_subgraph *graph, const char *name);

/* ---- tensors.c ---- */

typedef struct {
    const char *name;
    pynn_tensor info;          /* its data, if any, must last */
    pynn_buffer *owner;        /* of that data, or NULL */
    const pynn_shape *example; /* sizes for those that are unknown; NULL for 1 */
    bool is_variable;
    bool is_resource;
} pynn_tflite_new_tensor;

int32_t pynn_tflite_add_tensor(pynn_tflite_subgraph *graph, const pynn_tflite_new_tensor *tensor);

/* A constant with a copy of `value.data`. */
int32_t pynn_tflite_add_constant(pynn_tflite_subgraph *graph, const char *name, pynn_tensor value);

/* The tensor that a slot is, added on first use. PYNN_TFLITE_ABSENT for NULL. */
int32_t pynn_tflite_tensor_of(pynn_tflite_subgraph *graph, const pynn_slot *slot);
void pynn_tflite_bind(pynn_tflite_subgraph *graph, const pynn_slot *slot, int32_t number);

/* ---- operator.c ---- */

/* Adds a layer's operator, or notes why it has none. */
void pynn_tflite_encode_layer(pynn_tflite_subgraph *graph, const pynn_layer *layer);

/* ---- stateful.c, stablehlo.c and custom.c ---- */

/* Each fills the draft of its own kinds of operator. Those with a `cause` may refuse instead, and
 * then fill it and give false. */
bool pynn_tflite_draft_recurrent(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                                 pynn_tflite_draft *draft, pynn_tflite_cause *cause);
bool pynn_tflite_draft_random(const pynn_node *node, pynn_tflite_draft *draft,
                              pynn_tflite_cause *cause);
void pynn_tflite_encode_access(pynn_tflite_subgraph *graph, const pynn_layer *layer);
bool pynn_tflite_draft_slices(pynn_tflite_subgraph *graph, const pynn_node *node,
                              pynn_tflite_draft *draft, pynn_tflite_cause *cause);
void pynn_tflite_draft_window(pynn_tflite_subgraph *graph, const pynn_node *node,
                              pynn_tflite_draft *draft);
bool pynn_tflite_draft_custom(pynn_tflite_encoder *encoder, const pynn_node *node,
                              pynn_tflite_draft *draft, pynn_tflite_cause *cause);

/* ---- layout.c ---- */

/* Completes the model, which lacks only its buffers, and sends the file with `zip` at its end. */
pynn_status pynn_tflite_send(pynn_tflite_encoder *encoder, pynn_fb_fields *model,
                             pynn_tflite_list metadata, pynn_bytes zip,
                             const pynn_tflite_sink *sink);

/* A metadata entry. */
pynn_fb_ref pynn_tflite_write_metadata(pynn_tflite_encoder *encoder, const char *name,
                                       pynn_bytes bytes);

#endif
