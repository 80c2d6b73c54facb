/* pynn: a CPU inference engine for .tflite, .onnx and .armnn models.
 *
 *     pynn_error error;
 *     pynn_network *network = NULL;
 *     pynn_model *model = NULL;
 *     if (pynn_network_read(bytes, size, &network, &error) == PYNN_OK &&
 *         pynn_model_compile(network, NULL, &model, &error) == PYNN_OK) {
 *         pynn_tensor input = pynn_model_input(model, 0)->tensor;
 *         pynn_tensor output = pynn_model_output(model, 0)->tensor;
 *         input.data = pixels;
 *         output.data = scores;
 *         pynn_model_run(model, &input, &output, NULL, &error);
 *     }
 *     pynn_model_destroy(model);
 *     pynn_network_destroy(network);
 *
 * A function that can fail returns a status and describes the failure in its last argument. The
 * library never aborts or prints. A network belongs to one thread at a time; a model may be run
 * from any number at once. Functions that destroy or release accept NULL. A getter that takes an
 * index returns NULL past the end.
 */
#ifndef PYNN_H
#define PYNN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *pynn_version(void);

/* ---- Errors ---- */

typedef enum {
    PYNN_OK,
    PYNN_ERROR_FORMAT,      /* a damaged or foreign file */
    PYNN_ERROR_UNSUPPORTED, /* a valid model that needs something pynn lacks */
    PYNN_ERROR_VALIDATION,  /* an inconsistent layer or network */
    PYNN_ERROR_INPUT,       /* an argument or input value that does not fit */
    PYNN_ERROR_LIMIT,       /* beyond one of the stated limits */
    PYNN_ERROR_MEMORY,      /* an allocation failed */
    PYNN_ERROR_CANCELLED,   /* one of the caller's callbacks asked to stop */
} pynn_status;

typedef struct {
    pynn_status status;
    char message[2048];   /* for a person; quotes names from the file, which may be any bytes */
    char operators[2048]; /* with PYNN_ERROR_UNSUPPORTED: what is missing, each ended by '\n' */
} pynn_error;

/* ---- Memory ---- */

typedef struct {
    void *(*allocate)(size_t size); /* 64-byte aligned, or NULL */
    void (*release)(void *memory);
} pynn_allocator;

/* Routes all allocation through `allocator` (NULL: the C library's). Call it while nothing that
 * the library allocated is alive. */
void pynn_set_allocator(const pynn_allocator *allocator);

/* Frees memory that a function below says the caller owns. */
void pynn_free(void *memory);

/* Reference-counted bytes, which constants view without copying. Fill a buffer before sharing it
 * and do not change it afterwards. */
typedef struct pynn_buffer pynn_buffer;

pynn_status pynn_buffer_create(size_t size, pynn_buffer **buffer, pynn_error *error);
void *pynn_buffer_data(pynn_buffer *buffer);
size_t pynn_buffer_size(const pynn_buffer *buffer);
pynn_buffer *pynn_buffer_retain(pynn_buffer *buffer);
void pynn_buffer_release(pynn_buffer *buffer);

/* ---- Tensors ---- */

#define PYNN_MAX_RANK 8
#define PYNN_UNKNOWN (-1)

typedef enum {
    PYNN_DTYPE_UNKNOWN,
    PYNN_FLOAT32,
    PYNN_FLOAT16,
    PYNN_BFLOAT16,
    PYNN_FLOAT64,
    PYNN_COMPLEX64,
    PYNN_INT8,
    PYNN_UINT8,
    PYNN_INT16,
    PYNN_UINT16,
    PYNN_INT32,
    PYNN_UINT32,
    PYNN_INT64,
    PYNN_BOOL,
    PYNN_INT4, /* for constants: two to a byte, the first in the low half, with no gap at a row */
    PYNN_UINT4,
    PYNN_DTYPE_COUNT,
} pynn_dtype;

/* The rank or any dimension may be PYNN_UNKNOWN. Rank 0 is a scalar. */
typedef struct {
    int32_t rank;
    int32_t dims[PYNN_MAX_RANK];
} pynn_shape;

/* real = scale * (stored - zero_point). `count` is 0 for plain numbers, 1 for one scale, or the
 * size of `axis` for a scale per index. Symmetric types are those whose zero points are 0. If it
 * is PYNN_IN_BLOCKS, the two arrays are private: see pynn_blocks. */
typedef struct {
    int32_t count;
    int32_t axis;
    const float *scales;
    const int32_t *zero_points;
} pynn_quantization;

/* Dense and row-major. `data` is NULL where the tensor is only described. */
typedef struct {
    pynn_dtype dtype;
    pynn_shape shape;
    pynn_quantization quantization;
    void *data;
} pynn_tensor;

const char *pynn_dtype_name(pynn_dtype dtype); /* NumPy's name */
size_t pynn_dtype_size(pynn_dtype dtype);      /* in bytes, rounded up */

/* The size of a tensor whose shape is known. */
size_t pynn_tensor_bytes(const pynn_tensor *tensor);

/* A constant of 4-bit or 8-bit integers may have a scale and a zero point for each run of `size`
 * elements along one axis, of which the last may be shorter. Both are in the row-major order of the
 * constant's shape with that axis counting blocks; their own shapes only give their number. */
typedef struct {
    int32_t size;
    pynn_tensor scales;      /* float32, float16 or bfloat16, of either sign */
    pynn_tensor zero_points; /* of the constant's type, or the 8-bit one of the same sign */
    int32_t zero_point;      /* of every block, if `zero_points` has no data */
} pynn_blocks;

#define PYNN_IN_BLOCKS (-1)

/* The result points at `blocks`. A constant views or copies their data as it does its own. */
pynn_quantization pynn_block_quantization(int32_t axis, const pynn_blocks *blocks);

/* NULL unless the tensor is quantized in blocks. */
const pynn_blocks *pynn_tensor_blocks(const pynn_tensor *tensor);

/* ---- Layer types and their descriptors ---- */

typedef enum {
    PYNN_FIELD_INT,     /* number */
    PYNN_FIELD_BOOL,    /* number, 0 or 1 */
    PYNN_FIELD_FLOAT,   /* number */
    PYNN_FIELD_CHOICE,  /* text, one of `choices` */
    PYNN_FIELD_SPATIAL, /* ints, one for each of `axes` */
    PYNN_FIELD_PADDING, /* text "same" or "valid"; or ints, before and after each of `axes` */
    PYNN_FIELD_INTS,    /* ints, any number */
    PYNN_FIELD_PAIRS,   /* ints, any even number */
    PYNN_FIELD_TEXT,    /* text */
    PYNN_FIELD_BYTES,   /* text, of `count` bytes */
} pynn_field_kind;

typedef struct {
    const char *name;
    pynn_field_kind kind;
    size_t offset;              /* private */
    int32_t axes;               /* for SPATIAL and PADDING */
    const char *const *choices; /* for CHOICE, ended by NULL */
} pynn_field;

/* One field's value. The field's kind says which members hold it. */
typedef struct {
    const char *name;
    double number;
    const char *text;
    const int32_t *ints;
    size_t count;
} pynn_setting;

typedef struct pynn_layer_type pynn_layer_type;

const pynn_layer_type *pynn_layer_type_at(size_t index);
const pynn_layer_type *pynn_layer_type_find(const char *name);
const char *pynn_layer_type_name(const pynn_layer_type *type);
const pynn_field *pynn_layer_type_field(const pynn_layer_type *type, size_t index);
const char *pynn_layer_type_input(const pynn_layer_type *type, size_t index);

/* ---- Networks ---- */

/* A network owns its layers, and a layer its output slots. Pointers to both stay valid until the
 * network is destroyed, even for a layer that has been removed. */
typedef struct pynn_network pynn_network;
typedef struct pynn_layer pynn_layer;
typedef struct pynn_slot pynn_slot;

typedef enum { PYNN_INFER_AND_VALIDATE, PYNN_VALIDATE_ONLY } pynn_shape_inference;

pynn_status pynn_network_create(pynn_shape_inference method, pynn_network **network,
                                pynn_error *error);
void pynn_network_destroy(pynn_network *network);
pynn_shape_inference pynn_network_shape_inference(const pynn_network *network);

/* An independent copy of a network and its subgraphs that shares their constants' data. */
pynn_status pynn_network_copy(const pynn_network *network, pynn_network **copy, pynn_error *error);

/* Reads a .tflite, .onnx or .armnn file, told apart by content. The first copies the bytes; the
 * second keeps a reference to the buffer. Only the third finds an ONNX model's external data. */
pynn_status pynn_network_read(const void *bytes, size_t size, pynn_network **network,
                              pynn_error *error);
pynn_status pynn_network_read_buffer(pynn_buffer *file, pynn_network **network, pynn_error *error);
pynn_status pynn_network_read_path(const char *path, pynn_network **network, pynn_error *error);

/* Serializes as .armnn, for the current Arm NN (`release` NULL) or for "20.08". */
pynn_status pynn_network_write_armnn(pynn_network *network, const char *release, pynn_buffer **file,
                                     pynn_error *error);

/* Zero is the default of each. */
typedef struct {
    bool channels_last; /* inputs and outputs that have their channels first get them last */
    const pynn_shape *input_shapes; /* as in pynn_options, and before `channels_last` applies */
    size_t input_shape_count;
} pynn_tflite_options;

/* Serializes as .tflite. `options` may be NULL. */
pynn_status pynn_network_write_tflite(const pynn_network *network,
                                      const pynn_tflite_options *options, pynn_buffer **file,
                                      pynn_error *error);

/* Adds a layer with unconnected inputs. Fields without a setting keep their defaults.
 * `input_count` matters only to types that take any number of inputs. */
pynn_status pynn_network_add_layer(pynn_network *network, const pynn_layer_type *type,
                                   const pynn_setting *settings, size_t setting_count,
                                   int32_t input_count, const char *name, pynn_layer **layer,
                                   pynn_error *error);

/* A network's inputs and outputs are its Input and Output layers, in the order of their adding. */
pynn_status pynn_network_add_input(pynn_network *network, const char *name, const pynn_tensor *info,
                                   pynn_slot **slot, pynn_error *error);
pynn_status pynn_network_add_output(pynn_network *network, const char *name, pynn_slot *source,
                                    pynn_error *error);

/* Views `value->data` if it lies, aligned, within `owner`; otherwise copies it. */
pynn_status pynn_network_add_constant(pynn_network *network, const char *name,
                                      const pynn_tensor *value, pynn_buffer *owner,
                                      pynn_slot **slot, pynn_error *error);

/* Layers in the order of their adding. */
pynn_layer *pynn_network_first_layer(const pynn_network *network);
pynn_layer *pynn_layer_next(const pynn_layer *layer);

/* Infers or validates, as the network's method says, the shapes of all its layers. */
pynn_status pynn_network_validate_shapes(pynn_network *network, pynn_error *error);

/* A new network of the layers that compute `outputs` from `inputs`. Network inputs that they also
 * need follow the given ones. */
pynn_status pynn_network_extract(pynn_network *network, pynn_slot *const *inputs,
                                 size_t input_count, pynn_slot *const *outputs, size_t output_count,
                                 pynn_network **part, pynn_error *error);

/* Subgraphs are the bodies of control flow and of further signatures. Number 0 is the network
 * itself, which owns the others. */
pynn_status pynn_network_add_subgraph(pynn_network *network, pynn_network **subgraph,
                                      pynn_error *error);
pynn_network *pynn_network_subgraph(const pynn_network *network, size_t index);

/* A variable keeps its value between runs. It starts as `initial->data`, or without data as real
 * zeros, or as unassigned if its shape is not known. Variables are numbered from 0 as added. */
typedef struct {
    const char *name;
    pynn_tensor initial;
} pynn_variable;

pynn_status pynn_network_add_variable(pynn_network *network, const pynn_variable *variable,
                                      pynn_error *error);
const pynn_variable *pynn_network_variable(const pynn_network *network, size_t index);

/* A named entry point. */
typedef struct {
    const char *name;
    int32_t subgraph;
} pynn_signature;

pynn_status pynn_network_add_signature(pynn_network *network, const pynn_signature *signature,
                                       pynn_error *error);
const pynn_signature *pynn_network_signature(const pynn_network *network, size_t index);

/* Bytes that travel with a model but play no part in running it, such as its metadata. They are
 * viewed or copied as a constant's are. */
typedef struct {
    const char *name;
    const void *data;
    size_t size;
} pynn_attachment;

pynn_status pynn_network_attach(pynn_network *network, const pynn_attachment *attachment,
                                pynn_buffer *owner, pynn_error *error);
const pynn_attachment *pynn_network_attachment(const pynn_network *network, size_t index);

/* ---- Layers and slots ---- */

const pynn_layer_type *pynn_layer_get_type(const pynn_layer *layer);
const char *pynn_layer_name(const pynn_layer *layer);
pynn_network *pynn_layer_network(const pynn_layer *layer); /* NULL once removed */
pynn_setting pynn_layer_setting(const pynn_layer *layer, const pynn_field *field);
int32_t pynn_layer_input_count(const pynn_layer *layer);
int32_t pynn_layer_output_count(const pynn_layer *layer);
pynn_slot *pynn_layer_source(const pynn_layer *layer, int32_t input); /* NULL if unconnected */
pynn_slot *pynn_layer_output(const pynn_layer *layer, int32_t output);

/* Feeds an input from `source` in place of its present one. NULL disconnects it. */
pynn_status pynn_layer_connect(pynn_layer *layer, int32_t input, pynn_slot *source,
                               pynn_error *error);

/* Takes a layer out of its network, disconnecting it on both sides. */
void pynn_layer_remove(pynn_layer *layer);

/* Compares the declared output shapes with the shape rule's. Inferring also fills in what they
 * leave unknown; validating only refuses that. */
pynn_status pynn_layer_validate_shapes(pynn_layer *layer, pynn_shape_inference method,
                                       pynn_error *error);

pynn_layer *pynn_slot_layer(const pynn_slot *slot);
int32_t pynn_slot_index(const pynn_slot *slot);

/* A tensor's own name (by default its layer's) and its number in its file, or PYNN_UNKNOWN. */
const char *pynn_slot_name(const pynn_slot *slot);
int32_t pynn_slot_number(const pynn_slot *slot);
pynn_status pynn_slot_identify(pynn_slot *slot, const char *name, int32_t number,
                               pynn_error *error);

/* Declares what a slot carries. With PYNN_DTYPE_UNKNOWN, type and quantization are inferred. */
pynn_status pynn_slot_declare(pynn_slot *slot, const pynn_tensor *info, pynn_error *error);
const pynn_tensor *pynn_slot_declared(const pynn_slot *slot);

/* What a slot carries: the declaration, completed in an inferring network by all that can be
 * inferred. A constant's has its data. Valid until the network is next edited. */
pynn_status pynn_slot_info(pynn_slot *slot, const pynn_tensor **info, pynn_error *error);

/* One input that a slot feeds. */
typedef struct pynn_connection pynn_connection;

const pynn_connection *pynn_slot_first_connection(const pynn_slot *slot);
const pynn_connection *pynn_connection_next(const pynn_connection *connection);
pynn_layer *pynn_connection_layer(const pynn_connection *connection);
int32_t pynn_connection_input(const pynn_connection *connection);

/* ---- Compiling ---- */

/* The back ends that this CPU can run, fastest first. The last is "reference". */
const char *pynn_backend_name(size_t index);

/* One use of a custom operator. */
typedef struct {
    const void *options; /* the bytes that the model gives the operator */
    size_t options_size;
    int32_t input_count;
    int32_t output_count;
    const pynn_tensor *const *inputs; /* NULL where absent; when inferring, data may be NULL */
    pynn_tensor *const *outputs;      /* when inferring, only their types are settled */
} pynn_custom_call;

/* `infer` sees known input shapes and gives the outputs'. Both are called on the thread
 * that compiles or runs the model, so on several at once if those calls are. */
typedef struct {
    const char *name;
    pynn_status (*infer)(void *user, const pynn_custom_call *call, pynn_shape *outputs,
                         pynn_error *error);
    pynn_status (*run)(void *user, const pynn_custom_call *call, pynn_error *error);
    void *user; /* must outlive the model */
} pynn_custom_op;

/* The algorithm for convolutions. One that does not apply to a layer is an error. */
typedef enum {
    PYNN_METHOD_AUTO,
    PYNN_METHOD_GEMM,
    PYNN_METHOD_WINOGRAD,
    PYNN_METHOD_DIRECT,
    PYNN_METHOD_DEPTHWISE_GENERIC,
    PYNN_METHOD_DEPTHWISE_3X3,
} pynn_convolution_method;

/* Whose reference kernels the quantized layers of a TFLite model round like. */
typedef enum { PYNN_ROUNDING_TFLITE_2_19, PYNN_ROUNDING_LITERT_2 } pynn_rounding;

/* An output that goes back to an input for the next call, both by their positions in the network.
 * The two leave the model's ports and become one of its variables, under the input's name. That
 * starts as real zeros: an axis that grows starts empty, and any other unknown size is the first
 * call's batch, until which it is unassigned. A whole shape in `input_shapes` overrides this. */
typedef struct {
    size_t output;
    size_t input;
} pynn_carry;

/* Zero is the default of every option. */
typedef struct {
    int32_t threads;           /* 0: PYNN_THREADS, or the CPUs that the process may use */
    const char *backend;       /* NULL or "auto": the fastest */
    const char *signature;     /* NULL: the network itself */
    pynn_slot *const *outputs; /* tensors to give in place of the network's own outputs */
    size_t output_count;
    const pynn_shape *input_shapes; /* one per input; an unknown rank keeps the declared shape */
    size_t input_shape_count;
    bool float_inputs; /* take float32 for quantized inputs */
    bool float_outputs;
    const pynn_custom_op *custom_ops;
    size_t custom_op_count;
    size_t memory_limit; /* in bytes; 0: what the machine or container allows */
    pynn_convolution_method convolution_method;
    bool quantize_activations; /* of dynamic-range layers, to 8 bits: faster, and less accurate */
    pynn_rounding rounding;
    const pynn_carry *carry;
    size_t carry_count;

    /* If set, it is shown the entry point after each pass of the compiler. The network is only
     * lent: pynn_network_copy keeps it. A failure ends the compiling. */
    pynn_status (*on_pass)(void *user, const char *pass, const pynn_network *network,
                           pynn_error *error);
    void *pass_user;
} pynn_options;

typedef struct pynn_model pynn_model;

/* The model shares the network's constants and is otherwise independent of it. */
pynn_status pynn_model_compile(pynn_network *network, const pynn_options *options,
                               pynn_model **model, pynn_error *error);
void pynn_model_destroy(pynn_model *model);

/* An input or output of a model. */
typedef struct {
    const char *name;
    const char *tensor_name;
    int32_t tensor_number;
    pynn_tensor tensor;
} pynn_port;

size_t pynn_model_input_count(const pynn_model *model);
size_t pynn_model_output_count(const pynn_model *model);
const pynn_port *pynn_model_input(const pynn_model *model, size_t index);
const pynn_port *pynn_model_output(const pynn_model *model, size_t index);
const char *pynn_model_backend(const pynn_model *model);
int32_t pynn_model_threads(const pynn_model *model);
bool pynn_model_is_stateful(const pynn_model *model);

/* Whether the inputs' fixed leading 1 may be any batch size. */
bool pynn_model_takes_batches(const pynn_model *model);

typedef struct {
    size_t constants; /* those in memory and not on disk, with the graph and its plans */
    size_t packed;    /* weights rearranged for the kernels, which other models may share */
    size_t arena;     /* intermediate tensors, and the variables of all streams */
} pynn_memory_use;

pynn_memory_use pynn_model_memory(pynn_model *model);

/* ---- Running ---- */

/* A set of values for a model's variables. Destroy it before its model. */
typedef struct pynn_stream pynn_stream;

pynn_status pynn_stream_create(pynn_model *model, pynn_stream **stream, pynn_error *error);
void pynn_stream_destroy(pynn_stream *stream);
pynn_stream *pynn_model_default_stream(pynn_model *model);
pynn_status pynn_stream_reset(pynn_stream *stream, pynn_error *error);
const pynn_variable *pynn_model_variable(const pynn_model *model, size_t index);

/* Copies a variable's value out (the caller owns `value->data`, NULL while unassigned) or in. */
pynn_status pynn_stream_get(pynn_stream *stream, size_t variable, pynn_tensor *value,
                            pynn_error *error);
pynn_status pynn_stream_set(pynn_stream *stream, size_t variable, const pynn_tensor *value,
                            pynn_error *error);

/* One executed step: a layer, or several fused. Valid during the callback. */
typedef struct {
    int32_t layer_count;
    const char *const *layer_names;
    const char *const *layer_types;
    const char *kernel; /* "reference" for a reference kernel */
    double seconds;
    uint64_t macs;  /* multiply-accumulates, by the layers' definitions */
    uint64_t bytes; /* of the tensors read and written */

    /* The steps of a subgraph are reported each time that they run, before the step that invoked
     * them, whose `seconds` leave theirs out. */
    int32_t depth;    /* the invocations around the step */
    int32_t subgraph; /* with `position`, tells the step from all others */
    int32_t position;
} pynn_step_report;

/* Callbacks run on the calling thread. A run that is stopped, like one that fails, leaves anything
 * in its outputs and keeps the assignments that it has made to variables. */
typedef struct {
    pynn_stream *stream;             /* NULL: the model's default stream */
    bool (*should_stop)(void *user); /* polled often, so it must be cheap */
    void (*on_step)(void *user, const pynn_step_report *step);
    void *user;
} pynn_run_options;

/* Describes the outputs that these inputs, whose data is not read, will give on the default stream.
 * A shape that depends on values stays unknown. */
pynn_status pynn_model_plan(pynn_model *model, const pynn_tensor *inputs, pynn_tensor *outputs,
                            pynn_error *error);

/* Runs the model. Data must be aligned to its element size, and outputs may not overlap each other
 * or an input. An output whose data is NULL is described and allocated here, and the caller owns
 * its data; any other must already have the right type and shape. */
pynn_status pynn_model_run(pynn_model *model, const pynn_tensor *inputs, pynn_tensor *outputs,
                           const pynn_run_options *options, pynn_error *error);

#ifdef __cplusplus
}
#endif

#endif
