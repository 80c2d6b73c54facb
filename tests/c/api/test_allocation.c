/* Whichever allocation fails, a function says so, leaks nothing and leaves its objects usable. And
 * a call with static shapes allocates only its outputs. */
#include "layers/list.h"
#include "support/allocator.h"
#include "support/check.h"
#include "support/networks.h"

#include <stdlib.h>

/* All that one trip from a file to a result makes. */
typedef struct {
    const char *backend;
    pynn_buffer *file;
    pynn_network *source; /* in place of a file; not the trip's own */
    pynn_tensor input;
    pynn_network *network;
    pynn_network *part;
    pynn_buffer *saved;
    pynn_model *model;
    pynn_stream *stream;
    pynn_tensor output;
    pynn_tensor state;
} trip;

typedef pynn_status stage(trip *t, pynn_error *error);

static pynn_status obtain(trip *t, pynn_error *error)
{
    return t->source != NULL ? pynn_network_copy(t->source, &t->network, error)
                             : pynn_network_read(pynn_buffer_data(t->file),
                                                 pynn_buffer_size(t->file), &t->network, error);
}

static pynn_status extract(trip *t, pynn_error *error)
{
    return pynn_network_extract(t->network, &t->network->inputs.layers[0]->outputs, 1,
                                &t->network->outputs.layers[0]->inputs->source, 1, &t->part, error);
}

static pynn_status save(trip *t, pynn_error *error)
{
    return t->source != NULL ? PYNN_OK : pynn_network_write_armnn(t->part, NULL, &t->saved, error);
}

static pynn_status compile(trip *t, pynn_error *error)
{
    pynn_options options = {.threads = 2, .backend = t->backend, .float_outputs = true};
    return pynn_model_compile(t->part, &options, &t->model, error);
}

static pynn_status open_stream(trip *t, pynn_error *error)
{
    return pynn_stream_create(t->model, &t->stream, error);
}

static pynn_status plan(trip *t, pynn_error *error)
{
    return pynn_model_plan(t->model, &t->input, &(pynn_tensor){0}, error);
}

static pynn_status run(trip *t, pynn_error *error)
{
    PYNN_TRY(pynn_stream_reset(t->stream, error));
    return pynn_model_run(t->model, &t->input, &t->output, &(pynn_run_options){t->stream}, error);
}

static pynn_status get_state(trip *t, pynn_error *error)
{
    return pynn_model_is_stateful(t->model) ? pynn_stream_get(t->stream, 0, &t->state, error)
                                            : PYNN_OK;
}

/* A stage that meets the failure is tried again on the same objects. */
static void travel(trip *t, long failing, bool *failed)
{
    static stage *const stages[] = {obtain,      extract, save, compile,
                                    open_stream, plan,    run,  get_state};
    fail_allocation(failing);
    long failing_number = allocations_made() + failing;
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        pynn_error error;
        bool ahead = allocations_made() <= failing_number;
        pynn_status status = stages[i](t, &error);
        if (status != PYNN_OK) {
            CHECK(ahead && allocations_made() > failing_number && status == PYNN_ERROR_MEMORY &&
                      error.status == status,
                  "stage %zu, allocation %ld: %s", i, failing, error.message);
            CHECK_OK(stages[i](t, &error));
        }
    }
    *failed = stop_failing();
}

static void clean_up(const trip *t)
{
    pynn_free(t->state.data);
    pynn_free(t->output.data);
    pynn_stream_destroy(t->stream);
    pynn_model_destroy(t->model);
    pynn_buffer_release(t->saved);
    pynn_network_destroy(t->part);
    pynn_network_destroy(t->network);
}

/* An input shape of rank 0 stands for the model's own. */
static void every_allocation_may_fail(trip start, pynn_shape shape)
{
    pynn_error error;
    trip expected = start;
    CHECK_OK(obtain(&expected, &error));
    CHECK_OK(extract(&expected, &error));
    CHECK_OK(compile(&expected, &error));
    start.input = random_input(
        expected.model, shape.rank > 0 ? shape : pynn_model_input(expected.model, 0)->tensor.shape);
    expected.output = run_model(expected.model, &start.input);
    long before = allocations_alive();
    bool failed = true;
    for (long failing = 0; failed; failing++) {
        trip t = start;
        travel(&t, failing, &failed);
        CHECK(same_tensor(&t.output, &expected.output), "allocation %ld changes the result",
              failing);
        clean_up(&t);
        CHECK(allocations_alive() == before, "allocation %ld leaks", failing);
    }
    clean_up(&expected);
    free(start.input.data);
}

static void in_a_network(pynn_network *network, pynn_shape shape)
{
    every_allocation_may_fail((trip){"auto", .source = network}, shape);
    every_allocation_may_fail((trip){"reference", .source = network}, shape);
    pynn_network_destroy(network);
}

static void in_both_formats(const char *name)
{
    pynn_error error;
    trip tflite = {.file = read_demo_file(name)};
    every_allocation_may_fail(tflite, (pynn_shape){0});
    CHECK_OK(obtain(&tflite, &error));
    CHECK_OK(pynn_network_write_armnn(tflite.network, NULL, &tflite.saved, &error));
    every_allocation_may_fail((trip){.file = tflite.saved}, (pynn_shape){0});
    clean_up(&tflite);
    pynn_buffer_release(tflite.file);
}

enum { MANY_OUTPUTS = 20 };

static pynn_network *network_with_many_outputs(void)
{
    draft d = begin_network((pynn_shape){1, {3}});
    for (int i = 0; i < MANY_OUTPUTS; i++) {
        add_layer(&d, &pynn_type_addition, NULL, d.last);
        end_network(&d);
    }
    return d.network;
}

static void a_static_call_allocates_only_its_outputs(pynn_network *network)
{
    for (size_t b = 0; pynn_backend_name(b) != NULL; b++) {
        pynn_error error;
        pynn_model *model;
        CHECK_OK(
            pynn_model_compile(network, &(pynn_options){2, pynn_backend_name(b)}, &model, &error));
        pynn_tensor input = random_input(model, pynn_model_input(model, 0)->tensor.shape);
        pynn_tensor outputs[MANY_OUTPUTS] = {0};
        CHECK_OK(pynn_model_run(model, &input, outputs, NULL, &error));

        long before = allocations_made();
        CHECK_OK(pynn_model_run(model, &input, outputs, NULL, &error));
        CHECK(allocations_made() == before, "%ld with the caller's outputs on %s",
              allocations_made() - before, pynn_backend_name(b));
        if (pynn_model_output_count(model) == 1) {
            pynn_free(run_model(model, &input).data);
            CHECK(allocations_made() == before + 1, "%ld for one output",
                  allocations_made() - before);
        }
        for (int i = 0; i < MANY_OUTPUTS; i++) {
            pynn_free(outputs[i].data);
        }
        free(input.data);
        pynn_model_destroy(model);
    }
    pynn_network_destroy(network);
}

int main(void)
{
    count_allocations();
    in_both_formats("digits_int8.tflite");
    in_both_formats("digits_float32.tflite");
    in_a_network(convolutional_network(PYNN_UNKNOWN, PYNN_UNKNOWN), (pynn_shape){4, {1, 4, 4, 16}});
    in_a_network(convolutional_network(1, 2), (pynn_shape){4, {5, 2, 2, 16}});
    in_a_network(accumulating_network(), (pynn_shape){0});
    in_a_network(doubling_network(2000), (pynn_shape){1, {3}});

    a_static_call_allocates_only_its_outputs(convolutional_network(1, 16));
    a_static_call_allocates_only_its_outputs(accumulating_network());
    a_static_call_allocates_only_its_outputs(network_with_many_outputs());
    CHECK(allocations_alive() == 0, "%ld leaked", allocations_alive());
    return 0;
}
