/* Whichever allocation fails in a model that carries state, nothing leaks, and the state is as it
 * was, so that the call can be repeated. */
#include "layers/list.h"
#include "layers/movement/concat.h"
#include "support/allocator.h"
#include "support/check.h"
#include "support/networks.h"

enum { WIDTH = 4, ROWS = 12, CALLS = 4 };

/* Input 0 and output 0 are all the rows so far, to which a call adds input 1. With `dense`, they
 * also go through a layer, and so cannot grow in place. */
static pynn_network *growing_network(bool dense)
{
    pynn_error error;
    draft d = begin_network((pynn_shape){2, {PYNN_UNKNOWN, WIDTH}});
    pynn_slot *rows;
    CHECK_OK(pynn_network_add_input(
        d.network, "rows", &(pynn_tensor){PYNN_FLOAT32, {2, {ROWS, WIDTH}}}, &rows, &error));
    draft added = {d.network, rows};
    for (int i = 0; i < 4; i++) { /* whose steps each new plan takes from the first */
        add_layer(&added, &pynn_type_fully_connected, NULL,
                  add_random_constant(&d, (pynn_shape){2, {WIDTH, WIDTH}}));
    }
    add_layer(&d, &pynn_type_concat, &(pynn_concat){.axis = 0}, added.last);
    if (dense) {
        add_layer(&d, &pynn_type_fully_connected, NULL,
                  add_random_constant(&d, (pynn_shape){2, {WIDTH, WIDTH}}));
    }
    end_network(&d);
    add_layer(&d, &pynn_type_addition, NULL, d.last);
    return end_network(&d);
}

#define REPEAT_IF_IT_FAILS(call)                                                                   \
    if ((call) != PYNN_OK) {                                                                       \
        CHECK(error.status == PYNN_ERROR_MEMORY, "%s", error.message);                             \
        CHECK_OK(call);                                                                            \
    }

/* The last call's output, and then the state. */
static void generate(pynn_network *network, const char *backend, const pynn_tensor *input,
                     pynn_tensor results[2])
{
    pynn_error error;
    pynn_options options = {1, backend, .carry = &(pynn_carry){0, 0}, .carry_count = 1};
    pynn_model *model;
    pynn_stream *stream;
    REPEAT_IF_IT_FAILS(pynn_model_compile(network, &options, &model, &error));
    REPEAT_IF_IT_FAILS(pynn_stream_create(model, &stream, &error));
    results[0].data = NULL;
    for (int i = 0; i < 2 * CALLS; i++) {
        if (i == CALLS) {
            REPEAT_IF_IT_FAILS(pynn_stream_reset(stream, &error));
        }
        pynn_free(results[0].data);
        results[0].data = NULL;
        REPEAT_IF_IT_FAILS(
            pynn_model_run(model, input, &results[0], &(pynn_run_options){stream}, &error));
    }
    REPEAT_IF_IT_FAILS(pynn_stream_get(stream, 0, &results[1], &error));
    CHECK(results[1].shape.dims[0] == CALLS * ROWS, "%d rows", results[1].shape.dims[0]);
    pynn_stream_destroy(stream);
    pynn_model_destroy(model);
}

static void every_allocation_may_fail(bool dense, const char *backend)
{
    pynn_network *network = growing_network(dense);
    float rows[ROWS * WIDTH];
    for (int i = 0; i < ROWS * WIDTH; i++) {
        rows[i] = random_real(-1, 1);
    }
    pynn_tensor input = {PYNN_FLOAT32, {2, {ROWS, WIDTH}}, .data = rows};
    pynn_tensor expected[2];
    generate(network, backend, &input, expected);
    long before = allocations_alive();
    bool failed = true;
    for (long failing = 0; failed; failing++) {
        pynn_tensor found[2];
        fail_allocation(failing);
        generate(network, backend, &input, found);
        failed = stop_failing();
        for (int i = 0; i < 2; i++) {
            CHECK(same_tensor(&found[i], &expected[i]), "allocation %ld changes a result", failing);
            pynn_free(found[i].data);
        }
        CHECK(allocations_alive() == before, "allocation %ld leaks", failing);
    }
    pynn_free(expected[0].data);
    pynn_free(expected[1].data);
    pynn_network_destroy(network);
}

int main(void)
{
    count_allocations();
    for (int dense = 0; dense < 2; dense++) {
        every_allocation_may_fail(dense, "auto");
        every_allocation_may_fail(dense, "reference");
    }
    CHECK(allocations_alive() == 0, "%ld leaked", allocations_alive());
    return 0;
}
