/* A call can be stopped wherever it asks, and then runs as before. */
#include "layers/matrix/convolution.h"
#include "layers/spatial/pooling.h"
#include "support/allocator.h"
#include "support/check.h"
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>

/* Says yes just once, which must be enough. */
static bool count_down(void *polls)
{
    return (*(long *)polls)-- == 0;
}

/* Whether the call got as far as that poll. */
static bool stops_at(long poll, pynn_model *model, const pynn_tensor *input)
{
    pynn_error error;
    pynn_tensor output = {0};
    pynn_run_options options = {.should_stop = count_down, .user = &poll};
    pynn_status status = pynn_model_run(model, input, &output, &options, &error);
    CHECK(status == (poll < 0 ? PYNN_ERROR_CANCELLED : PYNN_OK), "status %d", (int)status);
    CHECK((output.data == NULL) == (poll < 0), "a stopped call left memory with the caller");
    pynn_free(output.data);
    return poll < 0;
}

/* `least` is the number of polls that a call on one thread must make. */
static void stops_anywhere(pynn_network *network, pynn_shape shape, const char *backend, long least)
{
    for (int32_t threads = 1; threads <= 3; threads += 2) {
        pynn_error error;
        pynn_model *model;
        CHECK_OK(pynn_model_compile(network, &(pynn_options){threads, backend}, &model, &error));
        pynn_tensor input = random_input(model, shape);
        pynn_tensor expected = run_model(model, &input);
        for (long poll = 0; poll < least; poll += 1 + poll / 2) {
            CHECK(stops_at(poll, model, &input) || threads > 1, "only %ld polls", poll);
        }
        pynn_tensor output = run_model(model, &input);
        CHECK(same_tensor(&output, &expected), "a stop changed the result");
        pynn_free(output.data);
        pynn_free(expected.data);
        free(input.data);
        pynn_model_destroy(model);
    }
    pynn_network_destroy(network);
}

static void stops_inside_one_layer(const pynn_layer_type *type, const void *descriptor,
                                   pynn_shape input, pynn_shape weights, const char *backend)
{
    draft d = begin_network(input);
    add_layer(&d, type, descriptor, weights.rank > 0 ? add_random_constant(&d, weights) : NULL);
    stops_anywhere(end_network(&d), input, backend, 3);
}

/* The two layers run as one step, row by row. */
static void stops_inside_a_pipeline(void)
{
    const pynn_shape image = {4, {1, 128, 128, 32}};
    const pynn_convolution same = {{1, 1}, {.same = true}, {1, 1}};
    draft d = begin_network(image);
    add_layer(&d, &pynn_type_depthwise_convolution2d, &same,
              add_random_constant(&d, (pynn_shape){4, {1, 3, 3, 32}}));
    add_layer(&d, &pynn_type_convolution2d, NULL,
              add_random_constant(&d, (pynn_shape){4, {8, 1, 1, 32}}));
    stops_anywhere(end_network(&d), image, "auto", 3);
}

static void stops_inside_one_sequence(void)
{
    /* The input, two states, and for each of four gates two matrices and a bias. */
    enum { FIRST_WEIGHTS = 3, FIRST_BIAS = 11, INPUTS = 15 };
    const pynn_shape sequence = {3, {1, 500, 4}};
    draft d = begin_network(sequence);
    pynn_slot *sources[INPUTS] = {d.last};
    for (int i = 1; i < INPUTS; i++) {
        pynn_shape matrix = {2, {i < FIRST_WEIGHTS ? 1 : 4, 4}};
        sources[i] = add_random_constant(&d, i < FIRST_BIAS ? matrix : (pynn_shape){1, {4}});
    }
    pynn_error error;
    pynn_layer *layer;
    CHECK_OK(pynn_network_add(d.network, &pynn_type_unidirectional_sequence_lstm, NULL, sources,
                              INPUTS, "lstm", &layer, &error));
    d.last = layer->outputs;
    stops_anywhere(end_network(&d), sequence, "auto", 3);
}

static void an_endless_loop_stops(void)
{
    pynn_error error;
    pynn_model *model;
    pynn_network *network = doubling_network(INFINITY);
    CHECK_OK(pynn_model_compile(network, NULL, &model, &error));
    pynn_tensor empty = random_input(model, (pynn_shape){1, {0}});
    for (long poll = 0; poll < 20; poll++) {
        CHECK(stops_at(poll, model, &empty), "the loop ended");
    }
    free(empty.data);
    pynn_model_destroy(model);
    pynn_network_destroy(network);
}

int main(void)
{
    count_allocations();
    stops_anywhere(convolutional_network(1, 24), (pynn_shape){4, {1, 24, 24, 16}}, "auto", 4);
    stops_anywhere(convolutional_network(1, 4), (pynn_shape){4, {7, 4, 4, 16}}, "auto", 12);
    stops_anywhere(doubling_network(100), (pynn_shape){1, {1}}, "auto", 12);
    an_endless_loop_stops();
    stops_inside_a_pipeline();
    stops_inside_one_sequence();

    const pynn_shape image = {4, {1, 128, 128, 16}};
    stops_inside_one_layer(&pynn_type_convolution2d, NULL, image, (pynn_shape){4, {16, 1, 1, 16}},
                           "auto");
    stops_inside_one_layer(&pynn_type_convolution2d, NULL, image, (pynn_shape){4, {16, 3, 3, 16}},
                           "auto");
    stops_inside_one_layer(&pynn_type_convolution2d, NULL, (pynn_shape){4, {1, 1, 2000, 1}},
                           (pynn_shape){4, {1, 1, 9, 1}}, "reference");
    stops_inside_one_layer(&pynn_type_pooling2d, &(pynn_pooling){PYNN_POOL_MAX, {64, 64}, {1, 1}},
                           image, (pynn_shape){0}, "auto");
    CHECK(allocations_alive() == 0, "%ld leaked", allocations_alive());
    return 0;
}
