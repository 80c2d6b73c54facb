/* A node that is being translated, and all that a mapper needs to turn it into layers:
 *
 *     static void map_mish(pynn_onnx_op *op)
 *     {
 *         pynn_slot *x = pynn_onnx_input(op, 0);
 *         pynn_slot *soft = pynn_onnx_activate(op, PYNN_ACTIVATION_SOFT_RELU, x);
 *         pynn_slot *gate = pynn_onnx_activate(op, PYNN_ACTIVATION_TANH, soft);
 *         pynn_onnx_output(op, 0, pynn_onnx_mul(op, x, gate));
 *     }
 *
 * The first failure is kept in the op. After it these functions do nothing, and give NULL, an empty
 * list or the fallback, so a mapper checks only before it dereferences or indexes by a result.
 *
 * What is known of a tensor while reading is incomplete. Sizes may be unknown, and even known ones
 * change with `input_shapes` and batches; a rank is unknown after some control flow; and any input
 * may be computed. So prefer negative axes, and layers that take a parameter as an input: those are
 * settled when a plan is made. A mapper that cannot do without a rank or a value requires it. */
#ifndef PYNN_FORMATS_ONNX_OP_H
#define PYNN_FORMATS_ONNX_OP_H

#include "formats/onnx/reader.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/unary.h"

typedef struct pynn_onnx_op pynn_onnx_op;

enum { PYNN_ONNX_MANY = INT32_MAX };

enum {
    /* Its layers stay, where those of others are replaced by their results if all is constant. */
    PYNN_ONNX_UNFOLDED = 1 << 0,
};

/* A row of a table of operators. Each table is listed in operators/tables.def. */
typedef struct {
    const char *name; /* with its domain, unless that is the default: "com.microsoft.Gelu" */
    void (*map)(pynn_onnx_op *op);
    int32_t required_inputs; /* these are present, from the first on */
    int32_t most_inputs;
    int32_t variant;             /* tells apart the operators that share `map` */
    const pynn_layer_type *type; /* the same */
    const char *attributes;      /* if set, any but these is refused: "axis epsilon" */
    uint32_t flags;
} pynn_onnx_mapping;

#define PYNN_ONNX_TABLE(name) extern const pynn_onnx_mapping pynn_onnx_##name##_operators[];
#include "formats/onnx/operators/tables.def"
#undef PYNN_ONNX_TABLE

struct pynn_onnx_op {
    pynn_onnx_reader *reader;
    pynn_network *network;
    pynn_onnx_node *node;
    const pynn_onnx_mapping *mapping;
    int32_t opset; /* the version of the node's domain */
    pynn_status status;
    pynn_error *error;
};

/* ---- Failing (op.c) ---- */

static inline bool pynn_onnx_ok(const pynn_onnx_op *op)
{
    return op->status == PYNN_OK;
}

/* The node is valid but beyond pynn. It is reported with all else that the model lacks. */
void pynn_onnx_refuse(pynn_onnx_op *op, const char *format, ...) PYNN_PRINTF(2);

/* The node breaks the standard. */
void pynn_onnx_invalid(pynn_onnx_op *op, const char *format, ...) PYNN_PRINTF(2);

/* Keeps the status of a call that reports into `op->error`, and tells whether all is well. */
bool pynn_onnx_check(pynn_onnx_op *op, pynn_status status);

/* Zeroed memory that lasts as long as the reading, or NULL. */
void *pynn_onnx_alloc(pynn_onnx_op *op, size_t count, size_t size);

/* ---- Attributes (attributes.c). Integers saturate at 32 bits; an absent list is empty. ---- */

typedef struct {
    int32_t count;
    const float *values;
} pynn_onnx_float_list;

typedef struct {
    int32_t count;
    const char *const *values;
} pynn_onnx_text_list;

bool pynn_onnx_has(const pynn_onnx_op *op, const char *name);
int32_t pynn_onnx_int(pynn_onnx_op *op, const char *name, int32_t fallback);
int64_t pynn_onnx_int64(pynn_onnx_op *op, const char *name, int64_t fallback);
bool pynn_onnx_flag(pynn_onnx_op *op, const char *name, bool fallback);
float pynn_onnx_float(pynn_onnx_op *op, const char *name, float fallback);
const char *pynn_onnx_text(pynn_onnx_op *op, const char *name, const char *fallback);
pynn_ints pynn_onnx_ints(pynn_onnx_op *op, const char *name);
pynn_onnx_float_list pynn_onnx_floats(pynn_onnx_op *op, const char *name);
pynn_onnx_text_list pynn_onnx_texts(pynn_onnx_op *op, const char *name);

/* The position of a string among `choices`, which end with NULL. Any other is refused. */
int32_t pynn_onnx_choice(pynn_onnx_op *op, const char *name, const char *const *choices,
                         int32_t fallback);

/* An element type. One that pynn cannot hold is refused. */
pynn_dtype pynn_onnx_dtype(pynn_onnx_op *op, const char *name, pynn_dtype fallback);

/* Whether there is such an attribute. Otherwise the node is invalid. */
bool pynn_onnx_require(pynn_onnx_op *op, const char *name);

/* NULL if there is none. One of another kind is invalid. */
const pynn_onnx_attribute *pynn_onnx_attribute_of(pynn_onnx_op *op, const char *name,
                                                  pynn_onnx_attribute_kind kind);

/* ---- Inputs and outputs (op.c) ---- */

/* NULL if the input is omitted. */
pynn_onnx_value *pynn_onnx_input_value(const pynn_onnx_op *op, int32_t input);
pynn_slot *pynn_onnx_input(pynn_onnx_op *op, int32_t input);

static inline bool pynn_onnx_has_input(const pynn_onnx_op *op, int32_t input)
{
    return pynn_onnx_input_value(op, input) != NULL;
}

/* An input with its data, or NULL if it is omitted or computed. It adds no layer. The second
 * refuses a computed one. */
const pynn_tensor *pynn_onnx_constant(pynn_onnx_op *op, int32_t input);
const pynn_tensor *pynn_onnx_require_constant(pynn_onnx_op *op, int32_t input);

/* For a parameter that a layer takes from its descriptor or else from an input: if the node's input
 * is a short constant, it goes to `list`; otherwise the result is its slot. An omitted one leaves
 * `list` as it is, so that may start as the attribute of older opsets. */
pynn_slot *pynn_onnx_parameter(pynn_onnx_op *op, int32_t input, pynn_ints *list);

/* The inferred type and shape, and a constant's data. For NULL, all is unknown. */
const pynn_tensor *pynn_onnx_info(pynn_onnx_op *op, const pynn_slot *slot);

/* The first may give PYNN_UNKNOWN. The second refuses that, and gives 0. */
int32_t pynn_onnx_rank(pynn_onnx_op *op, const pynn_slot *slot);
int32_t pynn_onnx_require_rank(pynn_onnx_op *op, const pynn_slot *slot);

/* Whether anything reads an output. Giving a value to one that the node omits does nothing. */
bool pynn_onnx_wants(const pynn_onnx_op *op, int32_t output);
void pynn_onnx_output(pynn_onnx_op *op, int32_t output, pynn_slot *slot);

/* For the operators that also take sequences: the slot of any value that has one; an output that is
 * a sequence; and an output that is the same as another value, of whatever type. */
pynn_slot *pynn_onnx_any_slot(pynn_onnx_op *op, pynn_onnx_value *value);
void pynn_onnx_output_sequence(pynn_onnx_op *op, int32_t output, pynn_slot *list,
                               pynn_onnx_sequence sequence);
void pynn_onnx_pass_on(pynn_onnx_op *op, int32_t output, pynn_onnx_value *value);

/* ---- Adding layers (emit.c) ---- */

typedef struct {
    pynn_slot *const *slots; /* NULL where an input stays unconnected */
    int32_t count;
} pynn_onnx_sources;

#define PYNN_FROM(...)                                                                             \
    ((pynn_onnx_sources){(pynn_slot *const[]){__VA_ARGS__},                                        \
                         sizeof((pynn_slot *const[]){__VA_ARGS__}) / sizeof(pynn_slot *)})

/* A list for a descriptor: PYNN_LIST(0, 2, 1). */
#define PYNN_LIST(...)                                                                             \
    ((pynn_ints){sizeof((const int32_t[]){__VA_ARGS__}) / sizeof(int32_t),                         \
                 (const int32_t[]){__VA_ARGS__}})

/* All the node's inputs. */
pynn_onnx_sources pynn_onnx_inputs(pynn_onnx_op *op);

/* Add a layer, and give its first output. The second declares that output's type. */
pynn_slot *pynn_onnx_layer(pynn_onnx_op *op, const pynn_layer_type *type, const void *descriptor,
                           pynn_onnx_sources sources);
pynn_slot *pynn_onnx_typed_layer(pynn_onnx_op *op, const pynn_layer_type *type,
                                 const void *descriptor, pynn_onnx_sources sources,
                                 pynn_dtype dtype);

/* Another output of the layer whose first is `first`; NULL if it has no such. */
pynn_slot *pynn_onnx_sibling(pynn_slot *first, int32_t output);

/* Declares a new slot's type and quantization, and gives it back. */
pynn_slot *pynn_onnx_declare(pynn_onnx_op *op, pynn_slot *slot, pynn_dtype dtype,
                             pynn_quantization quantization);

/* The whole of many mappers: one layer, whose inputs and outputs are the node's. */
void pynn_onnx_emit(pynn_onnx_op *op, const pynn_layer_type *type, const void *descriptor);

/* Constants: a copy of a tensor; one whose data the mapper then fills in; a scalar of the type of
 * `like`; and an int64 vector. */
pynn_slot *pynn_onnx_add_constant(pynn_onnx_op *op, const pynn_tensor *value);
pynn_slot *pynn_onnx_new_constant(pynn_onnx_op *op, const pynn_tensor *info);
pynn_slot *pynn_onnx_scalar(pynn_onnx_op *op, const pynn_slot *like, double value);
pynn_slot *pynn_onnx_vector(pynn_onnx_op *op, pynn_ints values);

/* Applies a mapped operator of one input. It gets the node's attributes whose names start with
 * `prefix`, without that (translate.c). */
pynn_slot *pynn_onnx_apply(pynn_onnx_op *op, const char *type, const char *prefix, pynn_slot *x);

/* ---- Common layers (layers.c). A cast to the present type adds nothing. ---- */

pynn_slot *pynn_onnx_activate(pynn_onnx_op *op, pynn_activation_function function, pynn_slot *x);
pynn_slot *pynn_onnx_unary(pynn_onnx_op *op, pynn_unary_function function, pynn_slot *x);
pynn_slot *pynn_onnx_binary(pynn_onnx_op *op, pynn_binary_function function, pynn_slot *x,
                            pynn_slot *y);
pynn_slot *pynn_onnx_add(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y);
pynn_slot *pynn_onnx_sub(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y);
pynn_slot *pynn_onnx_mul(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y);
pynn_slot *pynn_onnx_div(pynn_onnx_op *op, pynn_slot *x, pynn_slot *y);
pynn_slot *pynn_onnx_cast(pynn_onnx_op *op, pynn_slot *x, pynn_dtype dtype);
pynn_slot *pynn_onnx_transpose(pynn_onnx_op *op, pynn_slot *x, pynn_ints order);
pynn_slot *pynn_onnx_squeeze(pynn_onnx_op *op, pynn_slot *x, int32_t axis);
pynn_slot *pynn_onnx_unsqueeze(pynn_onnx_op *op, pynn_slot *x, int32_t axis);
pynn_slot *pynn_onnx_concat(pynn_onnx_op *op, pynn_onnx_sources parts, int32_t axis);

/* As in ONNX, a size of 0 copies the input's and one of -1 takes the rest. */
pynn_slot *pynn_onnx_reshape(pynn_onnx_op *op, pynn_slot *x, pynn_ints shape);

/* The shape as an int64 vector. */
pynn_slot *pynn_onnx_shape(pynn_onnx_op *op, pynn_slot *x);

#endif
