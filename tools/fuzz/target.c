/* Does all that a user can do with a file: read, save, compile, run. Any error is a fine answer;
 * the sanitizers and libFuzzer's limits on time and memory catch the rest. RECOGNIZE chooses the
 * reader. */
#include "libfuzzer.h"

#include "formats/armnn/read.h"
#include "formats/onnx/read.h"
#include "formats/tflite/read.h"
#include "tensor/tensor.h"

#include <stdlib.h>
#include <string.h>

enum {
    MEMORY_LIMIT = 1 << 20,
    LARGEST_INPUTS = 1 << 17, /* bytes in all */
    POLLS = 100,              /* before a run is stopped */
    LARGEST_FREE_DIMENSION = 5,
};

static bool out_of_polls(void *polls)
{
    return --*(int *)polls < 0;
}

static void ignore_step(void *user, const pynn_step_report *step)
{
    (void)user;
    (void)step;
}

static pynn_shape settle_shape(pynn_shape shape, uint64_t *state)
{
    int32_t dimension = (int32_t)(next_random(state) % (LARGEST_FREE_DIMENSION + 1));
    if (shape.rank == PYNN_UNKNOWN) {
        return (pynn_shape){1, {dimension}};
    }
    for (int32_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = shape.dims[i] == PYNN_UNKNOWN ? dimension : shape.dims[i];
    }
    return shape;
}

/* Any bits, which make NaNs and wild indices, or small numbers, which get further. */
static void fill(pynn_tensor *tensor, uint64_t *state)
{
    uint8_t *bytes = tensor->data;
    size_t width = pynn_dtype_size(tensor->dtype);
    size_t size = pynn_tensor_bytes(tensor);
    bool small = next_random(state) % 2 == 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)next_random(state);
        bytes[i] = tensor->dtype == PYNN_BOOL ? byte % 2 : !small ? byte : i % width ? 0 : byte % 3;
    }
}

static bool make_inputs(const pynn_model *model, pynn_tensor *inputs, uint64_t *state)
{
    pynn_error error;
    size_t total = 0;
    for (size_t i = 0; i < pynn_model_input_count(model); i++) {
        inputs[i] = pynn_model_input(model, i)->tensor;
        inputs[i].shape = settle_shape(inputs[i].shape, state);
        if (pynn_shape_check(&inputs[i].shape, &error) != PYNN_OK) {
            return false;
        }
        total += pynn_tensor_bytes(&inputs[i]);
        if (total > LARGEST_INPUTS) {
            return false;
        }
        inputs[i].data = malloc(pynn_tensor_bytes(&inputs[i]));
        fill(&inputs[i], state);
    }
    return true;
}

static void free_tensors(pynn_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(tensors[i].data); /* the library's default allocator is the C library's too */
    }
    free(tensors);
}

static void run(pynn_model *model, uint64_t *state)
{
    pynn_error error;
    int polls = POLLS;
    pynn_run_options options = {
        .should_stop = out_of_polls, .on_step = ignore_step, .user = &polls};
    pynn_tensor *inputs = calloc(pynn_model_input_count(model), sizeof *inputs);
    pynn_tensor *outputs = calloc(pynn_model_output_count(model), sizeof *outputs);
    if (make_inputs(model, inputs, state)) {
        pynn_model_run(model, inputs, outputs, &options, &error);
    }
    free_tensors(inputs, pynn_model_input_count(model));
    free_tensors(outputs, pynn_model_output_count(model));
}

static void compile_and_run(pynn_network *network, pynn_options options, uint64_t *state)
{
    pynn_error error;
    pynn_model *model;
    options.memory_limit = MEMORY_LIMIT;
    if (pynn_model_compile(network, &options, &model, &error) != PYNN_OK) {
        return;
    }
    run(model, state);
    if (pynn_model_is_stateful(model)) {
        run(model, state);
        pynn_stream_reset(pynn_model_default_stream(model), &error);
    }
    pynn_model_destroy(model);
}

/* What is saved has to be readable. */
static void read_again(pynn_buffer *file)
{
    pynn_error error;
    pynn_network *again;
    if (pynn_network_read_buffer(file, &again, &error) == PYNN_ERROR_FORMAT) {
        abort();
    }
    pynn_network_destroy(again);
    pynn_buffer_release(file);
}

static void save(pynn_network *network, uint64_t *state)
{
    pynn_error error;
    pynn_buffer *file;
    const char *release = next_random(state) % 2 == 0 ? NULL : "20.08";
    if (pynn_network_write_armnn(network, release, &file, &error) == PYNN_OK) {
        read_again(file);
    }
    pynn_tflite_options options = {.channels_last = next_random(state) % 2 == 0};
    if (pynn_network_write_tflite(network, &options, &file, &error) == PYNN_OK) {
        read_again(file);
    }
}

/* Mostly the fastest, but each of the others has kernels and tile sizes of its own. */
static const char *choose_backend(uint64_t *state)
{
    size_t fast_count = 1;
    while (pynn_backend_name(fast_count + 1) != NULL) {
        fast_count++;
    }
    return pynn_backend_name(next_random(state) % (fast_count + 1) % fast_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    pynn_error error;
    pynn_network *network;
    if (!RECOGNIZE(bytes, size) || pynn_network_read(bytes, size, &network, &error) != PYNN_OK) {
        return 0;
    }
    uint64_t state = 0; /* the file decides every choice, so that a finding repeats */
    for (size_t i = 0; i < size; i++) {
        state = state * 31 + bytes[i];
    }
    const pynn_signature *signature = pynn_network_signature(network, next_random(&state) % 4);
    pynn_options fast = {.threads = 1, .backend = choose_backend(&state)};
    fast.float_inputs = fast.float_outputs = next_random(&state) % 8 == 0;
    fast.quantize_activations = next_random(&state) % 2 == 0;
    fast.signature = signature != NULL ? signature->name : NULL;
    compile_and_run(network, fast, &state);
    compile_and_run(network, (pynn_options){.threads = 1, .backend = "reference"}, &state);
    save(network, &state);
    pynn_network_destroy(network);
    return 0;
}
