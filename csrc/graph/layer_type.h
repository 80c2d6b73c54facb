/* The interface of a layer. Each file in layers/ fills in a pynn_layer_type;
 * layers/matrix/convolution.c is the pattern. */
#ifndef PYNN_GRAPH_LAYER_TYPE_H
#define PYNN_GRAPH_LAYER_TYPE_H

#include "graph/context.h"
#include "graph/descriptor.h"
#include "graph/traits.h"
#include "tensor/tensor.h"
#include "tensor/term.h"

/* A layer bound to tensors: a network's, a plan's or a running call's. Two nodes that share a
 * tensor hold the same pointer. Before a run, only constants have data. */
typedef struct {
    const pynn_layer_type *type;
    const char *name;
    const void *descriptor;
    const pynn_network *network; /* the owner of the subgraphs and variables */
    int32_t input_count;         /* every slot of the type, connected or not */
    int32_t output_count;
    const pynn_tensor **inputs; /* NULL where unconnected */
    pynn_tensor **outputs;
} pynn_node;

typedef enum {
    PYNN_REQUIRED,        /* connected before any function of the type is called */
    PYNN_REQUIRED_TO_RUN, /* the shape rule does without it */
    PYNN_OPTIONAL,
} pynn_need;

/* An optional input with the name of a field stands for that field while it is connected. If it is
 * a constant of one or more integers, the compiler moves it into the descriptor. */
typedef struct {
    const char *name;
    pynn_need need;
} pynn_input;

enum {
    /* The last input repeats any number of times, 0 too if it is optional. */
    PYNN_VARIADIC = 1 << 0,
    /* Never dropped, folded, or run out of order with another such layer. */
    PYNN_SIDE_EFFECTS = 1 << 1,
    /* Reads no values, so it can be folded as soon as its inputs' shapes are known. */
    PYNN_READS_ONLY_SHAPES = 1 << 2,
    /* Output 0 has the very bytes of input 0, so the two may share memory. */
    PYNN_VIEW = 1 << 3,
    /* The shape rule copes with unknown ranks. Otherwise one makes all outputs' ranks unknown. */
    PYNN_ANY_RANK = 1 << 4,
    /* Inputs and outputs may be quantized per axis. Otherwise compiling refuses that. */
    PYNN_PER_AXIS = 1 << 5,
    /* Runs the caller's code, so it is never folded. */
    PYNN_CALLS_BACK = 1 << 6,
    /* Inputs may be 4-bit or in blocks (tensor/blocks.h). Otherwise compiling refuses that. */
    PYNN_COMPACT_WEIGHTS = 1 << 12,
};

struct pynn_layer_type {
    const char *name;

    /* Set by a special case of another type, such as Addition, that has the same descriptor. */
    const pynn_layer_type *family;
    uint32_t flags;

    /* The types that input 0 may have. Compiling refuses the others before it calls `check`. */
    pynn_dtypes dtypes;

    const pynn_field *fields; /* ended by an empty row; NULL for none */
    const void *defaults;     /* a descriptor; NULL for zeros */
    size_t descriptor_size;

    const pynn_input *inputs; /* ended by an empty row; NULL for none */
    int32_t output_count;
    int32_t (*count_outputs)(const void *descriptor); /* if set, in place of output_count */

    /* The shape rule: fills `outputs`, which start with unknown ranks. It ignores data types and
     * refuses only what leaves it without an answer. Dimensions may be unknown, and an input's
     * values are there only if its data is not NULL; what depends on either stays unknown. Given
     * every shape and value, a rule that still does not know leaves it to `services->allocate`. */
    pynn_status (*infer)(const pynn_node *node, pynn_shape *outputs, pynn_error *error);

    /* Optional, with graph/symbolic.h. The first relates the unknown sizes of output 0, whose rank
     * the shape rule has found, to the inputs' sizes and values, where traits do not say it. The
     * second gives an element of a small integer result. Both precede the check. */
    void (*infer_sizes)(const pynn_layer *layer, int32_t rank, pynn_term *sizes);
    pynn_term (*infer_value)(const pynn_layer *layer, int32_t index);

    /* The type rule, for an output that declares none: sets the dtype and quantization of `info`,
     * which start as input 0's. NULL keeps those. */
    void (*infer_type)(const pynn_node *node, int32_t output, pynn_tensor *info);

    /* Refuses all that `run` could not handle, given that the shape rule has passed and the outputs
     * have its shapes. Input ranks are known. Dimensions and output ranks may not be (compare with
     * pynn_dims_differ), and then it is called again once they are. NULL accepts everything. */
    pynn_status (*check)(const pynn_node *node, pynn_error *error);

    /* The reference kernel. It fails only over values, memory or cancellation, and is skipped when
     * every output is empty. NULL for a layer that cannot run. */
    pynn_status (*run)(const pynn_node *node, pynn_context *context, pynn_error *error);

    /* Multiply-accumulates, or the like, of a layer that does much more than touch its tensors. */
    uint64_t (*macs)(const pynn_node *node);

    /* What passes may assume. `adjust_traits` sets those that depend on the layer; it may be called
     * before the check, once the required inputs are connected. */
    pynn_traits traits;
    void (*adjust_traits)(const pynn_node *node, pynn_traits *traits);
};

static inline pynn_traits pynn_traits_of(const pynn_node *node)
{
    pynn_traits traits = node->type->traits;
    if (node->type->adjust_traits != NULL) {
        node->type->adjust_traits(node, &traits);
    }
    return traits;
}

static inline bool pynn_node_is(const pynn_node *node, const pynn_layer_type *type)
{
    return node->type == type || node->type->family == type;
}

/* The inputs, and then the outputs. */
static inline const pynn_tensor *pynn_node_operand(const pynn_node *node, int32_t number)
{
    return number < node->input_count ? node->inputs[number]
                                      : node->outputs[number - node->input_count];
}

/* The row that describes an input slot. */
const pynn_input *pynn_node_input(const pynn_node *node, int32_t input);

/* The field that an input stands for, or NULL. */
const pynn_field *pynn_node_input_field(const pynn_node *node, int32_t input);

/* Whether the shape of every connected input, or of every output, is known. */
bool pynn_node_inputs_known(const pynn_node *node);
bool pynn_node_outputs_known(const pynn_node *node);

/* Whether the rank of every connected input is known, so that the type's check has been applied. */
bool pynn_node_ranks_known(const pynn_node *node);

/* Whether the outputs have known shapes, and their values follow from what is known now. */
bool pynn_can_fold(const pynn_node *node, bool shapes_are_final);

/* Calls the reference kernel, unless there is nothing to write, and rewinds its scratch memory. */
pynn_status pynn_node_run(const pynn_node *node, pynn_context *context, pynn_error *error);

/* Fail with a message that names the layer: it is inconsistent; it is valid but beyond pynn; or,
 * while it runs, a value such as an index is out of range. */
pynn_status pynn_node_invalid(const pynn_node *node, pynn_error *error, const char *format, ...)
    PYNN_PRINTF(3);
pynn_status pynn_node_unsupported(const pynn_node *node, pynn_error *error, const char *format, ...)
    PYNN_PRINTF(3);
pynn_status pynn_node_bad_value(const pynn_node *node, pynn_error *error, const char *format, ...)
    PYNN_PRINTF(3);

/* Names the layer in an error that is already filled. */
pynn_status pynn_node_blame(const pynn_node *node, pynn_error *error);

/* Calls the shape rule if it can be called, and checks its answer against the limits. */
pynn_status pynn_node_infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error);

/* The shape rule of a layer whose outputs all have the shape of input 0. */
pynn_status pynn_infer_same_shape(const pynn_node *node, pynn_shape *outputs, pynn_error *error);

/* Applies the type rule to the outputs whose type is unknown. */
void pynn_node_infer_types(const pynn_node *node);

/* The full check: connections, types and quantization, then the type's own if ranks are known. */
pynn_status pynn_node_check(const pynn_node *node, pynn_error *error);

#endif
