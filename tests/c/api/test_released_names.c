/* Every name of the released pynn.h, with its value, order or type. Compiling this is the test. */
#include "pynn.h"

#define HAS_TYPE(value, ...)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(value), __VA_ARGS__), #value)

/* Programs may fill a struct by position, so its members keep their order too. */
#define FIRST(owner, name, ...) HAS_TYPE(((owner *)0)->name, __VA_ARGS__)
#define NEXT(owner, previous, name, ...)                                                           \
    FIRST(owner, name, __VA_ARGS__);                                                               \
    _Static_assert(offsetof(owner, name) > offsetof(owner, previous), #name)

_Static_assert(PYNN_MAX_RANK >= 8 && PYNN_UNKNOWN + 1 == 0, "limits");

_Static_assert(PYNN_OK == 0 && PYNN_ERROR_FORMAT == 1 && PYNN_ERROR_UNSUPPORTED == 2 &&
                   PYNN_ERROR_VALIDATION == 3 && PYNN_ERROR_INPUT == 4 && PYNN_ERROR_LIMIT == 5 &&
                   PYNN_ERROR_MEMORY == 6 && PYNN_ERROR_CANCELLED == 7,
               "pynn_status");
_Static_assert(PYNN_DTYPE_UNKNOWN == 0 && PYNN_FLOAT32 == 1 && PYNN_FLOAT16 == 2 &&
                   PYNN_BFLOAT16 == 3 && PYNN_FLOAT64 == 4 && PYNN_COMPLEX64 == 5 &&
                   PYNN_INT8 == 6 && PYNN_UINT8 == 7 && PYNN_INT16 == 8 && PYNN_UINT16 == 9 &&
                   PYNN_INT32 == 10 && PYNN_UINT32 == 11 && PYNN_INT64 == 12 && PYNN_BOOL == 13 &&
                   PYNN_DTYPE_COUNT >= 14,
               "pynn_dtype");
_Static_assert(PYNN_FIELD_INT == 0 && PYNN_FIELD_BOOL == 1 && PYNN_FIELD_FLOAT == 2 &&
                   PYNN_FIELD_CHOICE == 3 && PYNN_FIELD_SPATIAL == 4 && PYNN_FIELD_PADDING == 5 &&
                   PYNN_FIELD_INTS == 6 && PYNN_FIELD_PAIRS == 7 && PYNN_FIELD_TEXT == 8 &&
                   PYNN_FIELD_BYTES == 9,
               "pynn_field_kind");
_Static_assert(PYNN_INFER_AND_VALIDATE == 0 && PYNN_VALIDATE_ONLY == 1, "pynn_shape_inference");
_Static_assert(PYNN_METHOD_AUTO == 0 && PYNN_METHOD_GEMM == 1 && PYNN_METHOD_WINOGRAD == 2 &&
                   PYNN_METHOD_DIRECT == 3 && PYNN_METHOD_DEPTHWISE_GENERIC == 4 &&
                   PYNN_METHOD_DEPTHWISE_3X3 == 5,
               "pynn_convolution_method");

FIRST(pynn_error, status, pynn_status);
NEXT(pynn_error, status, message, char[2048]);
NEXT(pynn_error, message, operators, char[2048]);

FIRST(pynn_allocator, allocate, void *(*)(size_t));
NEXT(pynn_allocator, allocate, release, void (*)(void *));

FIRST(pynn_shape, rank, int32_t);
NEXT(pynn_shape, rank, dims, int32_t[PYNN_MAX_RANK]);

FIRST(pynn_quantization, count, int32_t);
NEXT(pynn_quantization, count, axis, int32_t);
NEXT(pynn_quantization, axis, scales, const float *);
NEXT(pynn_quantization, scales, zero_points, const int32_t *);

FIRST(pynn_tensor, dtype, pynn_dtype);
NEXT(pynn_tensor, dtype, shape, pynn_shape);
NEXT(pynn_tensor, shape, quantization, pynn_quantization);
NEXT(pynn_tensor, quantization, data, void *);

FIRST(pynn_field, name, const char *);
NEXT(pynn_field, name, kind, pynn_field_kind);
NEXT(pynn_field, kind, offset, size_t);
NEXT(pynn_field, offset, axes, int32_t);
NEXT(pynn_field, axes, choices, const char *const *);

FIRST(pynn_setting, name, const char *);
NEXT(pynn_setting, name, number, double);
NEXT(pynn_setting, number, text, const char *);
NEXT(pynn_setting, text, ints, const int32_t *);
NEXT(pynn_setting, ints, count, size_t);

FIRST(pynn_variable, name, const char *);
NEXT(pynn_variable, name, initial, pynn_tensor);

FIRST(pynn_signature, name, const char *);
NEXT(pynn_signature, name, subgraph, int32_t);

FIRST(pynn_attachment, name, const char *);
NEXT(pynn_attachment, name, data, const void *);
NEXT(pynn_attachment, data, size, size_t);

FIRST(pynn_custom_call, options, const void *);
NEXT(pynn_custom_call, options, options_size, size_t);
NEXT(pynn_custom_call, options_size, input_count, int32_t);
NEXT(pynn_custom_call, input_count, output_count, int32_t);
NEXT(pynn_custom_call, output_count, inputs, const pynn_tensor *const *);
NEXT(pynn_custom_call, inputs, outputs, pynn_tensor *const *);

FIRST(pynn_custom_op, name, const char *);
NEXT(pynn_custom_op, name, infer,
     pynn_status (*)(void *, const pynn_custom_call *, pynn_shape *, pynn_error *));
NEXT(pynn_custom_op, infer, run, pynn_status (*)(void *, const pynn_custom_call *, pynn_error *));
NEXT(pynn_custom_op, run, user, void *);

FIRST(pynn_options, threads, int32_t);
NEXT(pynn_options, threads, backend, const char *);
NEXT(pynn_options, backend, signature, const char *);
NEXT(pynn_options, signature, outputs, pynn_slot *const *);
NEXT(pynn_options, outputs, output_count, size_t);
NEXT(pynn_options, output_count, input_shapes, const pynn_shape *);
NEXT(pynn_options, input_shapes, input_shape_count, size_t);
NEXT(pynn_options, input_shape_count, float_inputs, bool);
NEXT(pynn_options, float_inputs, float_outputs, bool);
NEXT(pynn_options, float_outputs, custom_ops, const pynn_custom_op *);
NEXT(pynn_options, custom_ops, custom_op_count, size_t);
NEXT(pynn_options, custom_op_count, memory_limit, size_t);
NEXT(pynn_options, memory_limit, convolution_method, pynn_convolution_method);
NEXT(pynn_options, convolution_method, quantize_activations, bool);

FIRST(pynn_port, name, const char *);
NEXT(pynn_port, name, tensor_name, const char *);
NEXT(pynn_port, tensor_name, tensor_number, int32_t);
NEXT(pynn_port, tensor_number, tensor, pynn_tensor);

FIRST(pynn_memory_use, constants, size_t);
NEXT(pynn_memory_use, constants, packed, size_t);
NEXT(pynn_memory_use, packed, arena, size_t);

FIRST(pynn_step_report, layer_count, int32_t);
NEXT(pynn_step_report, layer_count, layer_names, const char *const *);
NEXT(pynn_step_report, layer_names, layer_types, const char *const *);
NEXT(pynn_step_report, layer_types, kernel, const char *);
NEXT(pynn_step_report, kernel, seconds, double);
NEXT(pynn_step_report, seconds, macs, uint64_t);
NEXT(pynn_step_report, macs, bytes, uint64_t);

FIRST(pynn_run_options, stream, pynn_stream *);
NEXT(pynn_run_options, stream, should_stop, bool (*)(void *));
NEXT(pynn_run_options, should_stop, on_step, void (*)(void *, const pynn_step_report *));
NEXT(pynn_run_options, on_step, user, void *);

HAS_TYPE(pynn_version, const char *(void));
HAS_TYPE(pynn_set_allocator, void(const pynn_allocator *));
HAS_TYPE(pynn_free, void(void *));
HAS_TYPE(pynn_buffer_create, pynn_status(size_t, pynn_buffer **, pynn_error *));
HAS_TYPE(pynn_buffer_data, void *(pynn_buffer *));
HAS_TYPE(pynn_buffer_size, size_t(const pynn_buffer *));
HAS_TYPE(pynn_buffer_retain, pynn_buffer *(pynn_buffer *));
HAS_TYPE(pynn_buffer_release, void(pynn_buffer *));
HAS_TYPE(pynn_dtype_name, const char *(pynn_dtype));
HAS_TYPE(pynn_dtype_size, size_t(pynn_dtype));
HAS_TYPE(pynn_tensor_bytes, size_t(const pynn_tensor *));
HAS_TYPE(pynn_layer_type_at, const pynn_layer_type *(size_t));
HAS_TYPE(pynn_layer_type_find, const pynn_layer_type *(const char *));
HAS_TYPE(pynn_layer_type_name, const char *(const pynn_layer_type *));
HAS_TYPE(pynn_layer_type_field, const pynn_field *(const pynn_layer_type *, size_t));
HAS_TYPE(pynn_layer_type_input, const char *(const pynn_layer_type *, size_t));
HAS_TYPE(pynn_network_create, pynn_status(pynn_shape_inference, pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_destroy, void(pynn_network *));
HAS_TYPE(pynn_network_shape_inference, pynn_shape_inference(const pynn_network *));
HAS_TYPE(pynn_network_copy, pynn_status(const pynn_network *, pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_read, pynn_status(const void *, size_t, pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_read_buffer, pynn_status(pynn_buffer *, pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_write_armnn,
         pynn_status(pynn_network *, const char *, pynn_buffer **, pynn_error *));
HAS_TYPE(pynn_network_add_layer,
         pynn_status(pynn_network *, const pynn_layer_type *, const pynn_setting *, size_t, int32_t,
                     const char *, pynn_layer **, pynn_error *));
HAS_TYPE(pynn_network_add_input, pynn_status(pynn_network *, const char *, const pynn_tensor *,
                                             pynn_slot **, pynn_error *));
HAS_TYPE(pynn_network_add_output,
         pynn_status(pynn_network *, const char *, pynn_slot *, pynn_error *));
HAS_TYPE(pynn_network_add_constant, pynn_status(pynn_network *, const char *, const pynn_tensor *,
                                                pynn_buffer *, pynn_slot **, pynn_error *));
HAS_TYPE(pynn_network_first_layer, pynn_layer *(const pynn_network *));
HAS_TYPE(pynn_layer_next, pynn_layer *(const pynn_layer *));
HAS_TYPE(pynn_network_validate_shapes, pynn_status(pynn_network *, pynn_error *));
HAS_TYPE(pynn_network_extract,
         pynn_status(pynn_network *, pynn_slot *const *, size_t, pynn_slot *const *, size_t,
                     pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_add_subgraph, pynn_status(pynn_network *, pynn_network **, pynn_error *));
HAS_TYPE(pynn_network_subgraph, pynn_network *(const pynn_network *, size_t));
HAS_TYPE(pynn_network_add_variable,
         pynn_status(pynn_network *, const pynn_variable *, pynn_error *));
HAS_TYPE(pynn_network_variable, const pynn_variable *(const pynn_network *, size_t));
HAS_TYPE(pynn_network_add_signature,
         pynn_status(pynn_network *, const pynn_signature *, pynn_error *));
HAS_TYPE(pynn_network_signature, const pynn_signature *(const pynn_network *, size_t));
HAS_TYPE(pynn_network_attach,
         pynn_status(pynn_network *, const pynn_attachment *, pynn_buffer *, pynn_error *));
HAS_TYPE(pynn_network_attachment, const pynn_attachment *(const pynn_network *, size_t));
HAS_TYPE(pynn_layer_get_type, const pynn_layer_type *(const pynn_layer *));
HAS_TYPE(pynn_layer_name, const char *(const pynn_layer *));
HAS_TYPE(pynn_layer_network, pynn_network *(const pynn_layer *));
HAS_TYPE(pynn_layer_setting, pynn_setting(const pynn_layer *, const pynn_field *));
HAS_TYPE(pynn_layer_input_count, int32_t(const pynn_layer *));
HAS_TYPE(pynn_layer_output_count, int32_t(const pynn_layer *));
HAS_TYPE(pynn_layer_source, pynn_slot *(const pynn_layer *, int32_t));
HAS_TYPE(pynn_layer_output, pynn_slot *(const pynn_layer *, int32_t));
HAS_TYPE(pynn_layer_connect, pynn_status(pynn_layer *, int32_t, pynn_slot *, pynn_error *));
HAS_TYPE(pynn_layer_remove, void(pynn_layer *));
HAS_TYPE(pynn_layer_validate_shapes, pynn_status(pynn_layer *, pynn_shape_inference, pynn_error *));
HAS_TYPE(pynn_slot_layer, pynn_layer *(const pynn_slot *));
HAS_TYPE(pynn_slot_index, int32_t(const pynn_slot *));
HAS_TYPE(pynn_slot_name, const char *(const pynn_slot *));
HAS_TYPE(pynn_slot_number, int32_t(const pynn_slot *));
HAS_TYPE(pynn_slot_identify, pynn_status(pynn_slot *, const char *, int32_t, pynn_error *));
HAS_TYPE(pynn_slot_declare, pynn_status(pynn_slot *, const pynn_tensor *, pynn_error *));
HAS_TYPE(pynn_slot_declared, const pynn_tensor *(const pynn_slot *));
HAS_TYPE(pynn_slot_info, pynn_status(pynn_slot *, const pynn_tensor **, pynn_error *));
HAS_TYPE(pynn_slot_first_connection, const pynn_connection *(const pynn_slot *));
HAS_TYPE(pynn_connection_next, const pynn_connection *(const pynn_connection *));
HAS_TYPE(pynn_connection_layer, pynn_layer *(const pynn_connection *));
HAS_TYPE(pynn_connection_input, int32_t(const pynn_connection *));
HAS_TYPE(pynn_backend_name, const char *(size_t));
HAS_TYPE(pynn_model_compile,
         pynn_status(pynn_network *, const pynn_options *, pynn_model **, pynn_error *));
HAS_TYPE(pynn_model_destroy, void(pynn_model *));
HAS_TYPE(pynn_model_input_count, size_t(const pynn_model *));
HAS_TYPE(pynn_model_output_count, size_t(const pynn_model *));
HAS_TYPE(pynn_model_input, const pynn_port *(const pynn_model *, size_t));
HAS_TYPE(pynn_model_output, const pynn_port *(const pynn_model *, size_t));
HAS_TYPE(pynn_model_backend, const char *(const pynn_model *));
HAS_TYPE(pynn_model_threads, int32_t(const pynn_model *));
HAS_TYPE(pynn_model_is_stateful, bool(const pynn_model *));
HAS_TYPE(pynn_model_takes_batches, bool(const pynn_model *));
HAS_TYPE(pynn_model_memory, pynn_memory_use(pynn_model *));
HAS_TYPE(pynn_stream_create, pynn_status(pynn_model *, pynn_stream **, pynn_error *));
HAS_TYPE(pynn_stream_destroy, void(pynn_stream *));
HAS_TYPE(pynn_model_default_stream, pynn_stream *(pynn_model *));
HAS_TYPE(pynn_stream_reset, pynn_status(pynn_stream *, pynn_error *));
HAS_TYPE(pynn_model_variable, const pynn_variable *(const pynn_model *, size_t));
HAS_TYPE(pynn_stream_get, pynn_status(pynn_stream *, size_t, pynn_tensor *, pynn_error *));
HAS_TYPE(pynn_stream_set, pynn_status(pynn_stream *, size_t, const pynn_tensor *, pynn_error *));
HAS_TYPE(pynn_model_plan,
         pynn_status(pynn_model *, const pynn_tensor *, pynn_tensor *, pynn_error *));
HAS_TYPE(pynn_model_run, pynn_status(pynn_model *, const pynn_tensor *, pynn_tensor *,
                                     const pynn_run_options *, pynn_error *));

int main(void)
{
    return pynn_version()[0] == '\0';
}
