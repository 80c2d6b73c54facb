/* The layer graph from inside, for formats and passes. pynn.h has most of its functions. */
#ifndef PYNN_GRAPH_NETWORK_H
#define PYNN_GRAPH_NETWORK_H

#include "graph/layer_type.h"

struct pynn_connection {
    pynn_layer *layer;
    pynn_slot *source;
    pynn_connection *previous; /* among the source's connections */
    pynn_connection *next;
};

/* What graph/symbolic.h knows of a slot. The arrays are made when they are first needed. */
typedef struct {
    struct pynn_unknown_size *sizes;
    pynn_term *values;
    int8_t size_count;
    int8_t size_room;
    int8_t value_count;
    int8_t value_room;
} pynn_symbolic;

struct pynn_slot {
    pynn_tensor tensor; /* the declaration with what has been inferred; nodes point here */
    pynn_tensor declared;
    pynn_layer *layer;
    const char *name;
    int32_t number;
    int32_t connection_count;
    pynn_connection *first_connection;
    pynn_connection *last_connection;
    pynn_symbolic symbolic;
};

struct pynn_layer {
    pynn_node node;
    pynn_network *network; /* the subgraph that holds it; NULL once removed */
    pynn_layer *previous;
    pynn_layer *next;
    pynn_connection *inputs;
    pynn_slot *outputs;
    pynn_buffer *buffer;           /* keeps a constant's data alive */
    pynn_buffer *block_buffers[2]; /* and the scales and zero points of its blocks */
    int32_t id;                    /* unique in its subgraph, and below that one's `id_count` */

    /* Whether the outputs are up to date. If not, neither are those of any layer downstream. */
    bool inferred;
    bool checked;  /* since it was last inferred */
    bool visiting; /* these three let a walk go without recursion or allocation */
    int32_t next_input;
    pynn_layer *walked_from;

    /* The rest belongs to the rewriter. */
    pynn_layer *absorbed; /* a chain of the removed layers whose work a rule gave this one */
    bool credited;        /* it is in such a chain */
    bool retired;         /* it is to be removed, whatever its side effects */
    bool settled;         /* a rule that may apply to a layer only once has done so */
    bool refused;         /* by its check, so that no rule may touch it */
    pynn_layer *next_suspect;
};

typedef struct {
    pynn_layer **layers;
    int32_t count;
} pynn_layers;

/* The lists after `root` are kept by the root alone. */
struct pynn_network {
    pynn_layer *first_layer;
    pynn_layer *last_layer;
    int32_t id_count;
    pynn_layers inputs; /* the Input and the Output layers, in order */
    pynn_layers outputs;
    pynn_shape_inference method;
    bool specialized; /* made for one calling layer: what its inputs declare holds for every call */
    pynn_network *root;

    pynn_region region; /* everything of the network and its subgraphs but the buffers */
    int32_t layer_count;
    pynn_network **subgraphs;
    size_t subgraph_count;
    pynn_variable *variables;
    size_t variable_count;
    pynn_signature *signatures;
    size_t signature_count;
    pynn_attachment *attachments;
    size_t attachment_count;
    pynn_buffer **buffers; /* behind the variables and attachments */
    size_t buffer_count;
    const pynn_custom_op *custom_ops; /* only in the copy that a model owns */
    size_t custom_op_count;
};

/* The three layers that the graph itself knows. */
extern const pynn_layer_type pynn_type_input;
extern const pynn_layer_type pynn_type_output;
extern const pynn_layer_type pynn_type_constant;

/* Input or Constant: its tensor is given, not computed. */
static inline bool pynn_is_source(const pynn_layer_type *type)
{
    return type == &pynn_type_input || type == &pynn_type_constant;
}

/* Any of the three. */
static inline bool pynn_is_boundary(const pynn_layer_type *type)
{
    return pynn_is_source(type) || type == &pynn_type_output;
}

/* Adds a layer with a copy of `descriptor` (NULL: the defaults), fed by `sources`. That list, or
 * any entry, may be NULL, and it may be shorter than a type's fixed inputs. */
pynn_status pynn_network_add(pynn_network *network, const pynn_layer_type *type,
                             const void *descriptor, pynn_slot *const *sources,
                             int32_t source_count, const char *name, pynn_layer **layer,
                             pynn_error *error);

/* A copy of a layer, with its declarations and its constant, but not connected. */
pynn_status pynn_layer_copy(const pynn_layer *layer, pynn_network *target, pynn_layer **copy,
                            pynn_error *error);

/* Copies into `target` the layers of another subgraph, but for its inputs and outputs. `arguments`
 * stand for the former, and `results` get what fed the latter. */
pynn_status pynn_network_inline(const pynn_network *source, pynn_network *target,
                                pynn_slot *const *arguments, pynn_slot **results,
                                pynn_region *scratch, pynn_error *error);

/* Moves a layer in its subgraph's list, whose order is that of the side effects. */
void pynn_layer_move_before(pynn_layer *layer, pynn_layer *follower);

/* Whether a slot feeds one of the network's outputs. */
bool pynn_slot_is_output(const pynn_slot *slot);

/* Feeds all that `from` feeds from `to` instead. */
void pynn_slot_redirect(pynn_slot *from, pynn_slot *to);

/* Every layer after those that feed it, with a chain's layers side by side wherever possible and
 * side effects in the order of the list. Refuses a cycle. */
pynn_status pynn_network_order(const pynn_network *network, pynn_region *region, pynn_layers *order,
                               pynn_error *error);

/* Marks a layer's outputs, and all that follow from them, as needing inference again. */
void pynn_layer_outdate(pynn_layer *layer);

/* Brings a layer up to date in a network that infers, and checks it if it can run. */
pynn_status pynn_layer_refresh(pynn_layer *layer, pynn_error *error);

/* A copy's layers keep their ids. These are the slots of `copy` that stand for these of `original`,
 * or NULL if one is not its own. */
pynn_slot **pynn_network_counterparts(const pynn_network *original, const pynn_network *copy,
                                      pynn_slot *const *slots, size_t count, pynn_region *region,
                                      pynn_error *error);

/* Makes these slots the network's only outputs, each under its tensor's name. */
pynn_status pynn_network_set_outputs(pynn_network *network, pynn_slot *const *slots, size_t count,
                                     pynn_error *error);

/* Removes the layers that no output needs, apart from inputs and those with any `kept_flags`. */
void pynn_network_prune(pynn_network *network, uint32_t kept_flags);

/* Lets go of the buffers behind a constant. */
void pynn_layer_release_buffers(pynn_layer *layer);

/* For the graph's own files: `size` bytes that stay as they are while the result's `*keeper`, a
 * new reference, is held. They are `data` itself if that lies aligned within `owner`. */
const void *pynn_hold_bytes(const void *data, size_t size, size_t alignment, pynn_buffer *owner,
                            pynn_buffer **keeper, pynn_error *error);

#endif
