/* Calls from many threads at once give what they give one at a time. */
#include "support/check.h"
#include "support/networks.h"

#include <pthread.h>
#include <stdlib.h>

/* More shapes than a model keeps plans for, so that plans are dropped while they are in use. */
enum { CALLERS = 8, CASES = 12, ROUNDS = 24 };

typedef struct {
    pynn_network *network;
    pynn_model *model; /* NULL for a model each */
    pynn_tensor inputs[CASES];
    pynn_tensor expected[CASES];
    atomic_int next_caller;
} workload;

static pynn_model *compile(pynn_network *network)
{
    pynn_error error;
    pynn_model *model;
    CHECK_OK(pynn_model_compile(network, &(pynn_options){.threads = 3}, &model, &error));
    return model;
}

static void on_all_threads(void *(*function)(void *), void *argument)
{
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        CHECK(pthread_create(&callers[i], NULL, function, argument) == 0, "no thread");
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
    }
}

static void *run_cases(void *argument)
{
    workload *w = argument;
    pynn_model *model = w->model != NULL ? w->model : compile(w->network);
    int first = w->next_caller++ / 2;
    for (int round = 0; round < ROUNDS; round++) {
        int which = (first + round) % CASES;
        pynn_tensor output = run_model(model, &w->inputs[which]);
        CHECK(same_tensor(&output, &w->expected[which]), "case %d differs", which);
        pynn_free(output.data);
        CHECK(pynn_model_memory(model).constants > 0, "the constants are gone");
    }
    if (model != w->model) {
        pynn_model_destroy(model);
    }
    return NULL;
}

/* Case i has `shape` with i more along `axis`. The shared model has planned none of them. */
static void callers_agree(pynn_network *network, pynn_shape shape, int32_t axis)
{
    workload w = {network};
    pynn_model *alone = compile(network);
    for (int i = 0; i < CASES; i++, shape.dims[axis]++) {
        w.inputs[i] = random_input(alone, shape);
        w.expected[i] = run_model(alone, &w.inputs[i]);
    }
    on_all_threads(run_cases, &w);
    w.model = compile(network);
    on_all_threads(run_cases, &w);
    for (int i = 0; i < CASES; i++) {
        free(w.inputs[i].data);
        pynn_free(w.expected[i].data);
    }
    pynn_model_destroy(w.model);
    pynn_model_destroy(alone);
    pynn_network_destroy(network);
}

typedef struct {
    pynn_model *model;
    atomic_int accepted; /* calls on the default stream */
} counters;

static pynn_status add_one(pynn_model *model, pynn_stream *stream, float *total, pynn_error *error)
{
    float ones[] = {1, 1, 1, 1};
    float totals[4] = {0};
    pynn_status status = pynn_model_run(model, &(pynn_tensor){PYNN_FLOAT32, {1, {4}}, .data = ones},
                                        &(pynn_tensor){PYNN_FLOAT32, {1, {4}}, .data = totals},
                                        &(pynn_run_options){stream}, error);
    *total = totals[3];
    return status;
}

static void *count(void *argument)
{
    counters *c = argument;
    pynn_error error;
    pynn_stream *own;
    CHECK_OK(pynn_stream_create(c->model, &own, &error));
    for (int round = 1; round <= 500; round++) {
        float total;
        CHECK_OK(add_one(c->model, own, &total, &error));
        CHECK(total == (float)round, "%g after %d calls", total, round);
        pynn_status status = add_one(c->model, NULL, &total, &error);
        CHECK(status == PYNN_OK || status == PYNN_ERROR_INPUT, "%s", error.message);
        c->accepted += status == PYNN_OK;
    }
    pynn_stream_destroy(own);
    return NULL;
}

static void streams_are_apart_and_a_shared_one_loses_no_call(void)
{
    pynn_error error;
    pynn_network *network = accumulating_network();
    counters c = {compile(network)};
    on_all_threads(count, &c);
    float total;
    CHECK_OK(add_one(c.model, NULL, &total, &error));
    CHECK(total == (float)c.accepted + 1, "%g after %d calls", total, c.accepted + 1);
    pynn_model_destroy(c.model);
    pynn_network_destroy(network);
}

int main(void)
{
    callers_agree(convolutional_network(1, PYNN_UNKNOWN), (pynn_shape){4, {1, 8, 16, 16}}, 1);
    callers_agree(convolutional_network(1, 4), (pynn_shape){4, {1, 4, 4, 16}}, 0);
    callers_agree(doubling_network(100), (pynn_shape){1, {1}}, 0);
    streams_are_apart_and_a_shared_one_loses_no_call();
    return 0;
}
