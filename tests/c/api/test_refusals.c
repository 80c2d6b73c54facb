/* What only a C caller can get wrong is refused, with a message that says what it was. */
#include "support/check.h"
#include "support/networks.h"

#include <stdlib.h>
#include <string.h>

static pynn_error error;

#define CHECK_REFUSED(call, kind, words)                                                           \
    CHECK((call) == PYNN_ERROR_##kind && strstr(error.message, words) != NULL, "%s", error.message)

static void bad_settings(void)
{
    const int32_t three[] = {1, 2, 3};
    const struct {
        const char *type;
        pynn_setting setting;
        const char *words;
    } cases[] = {
        {"Convolution2d", {"colour"}, "no field 'colour'"},
        {"Convolution2d", {"layout", .text = "HWCN"}, "expected one of 'NHWC', 'NCHW'"},
        {"Convolution2d", {"stride", .ints = three, .count = 3}, "3 value(s), expected 2"},
        {"Convolution2d", {"padding", .text = "full"}, "is 'full'"},
        {"Concat", {"axis", .number = 0.5}, "expected an int32"},
        {"Pad", {"padding", .ints = three, .count = 3}, "cannot have 3 values"},
        {"Nothing", {"axis"}, "no such layer type"},
    };
    draft d = begin_network((pynn_shape){0});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pynn_layer *layer;
        CHECK_REFUSED(pynn_network_add_layer(d.network, pynn_layer_type_find(cases[i].type),
                                             &cases[i].setting, 1, 0, "x", &layer, &error),
                      VALIDATION, cases[i].words);
    }
    CHECK(d.network->layer_count == 1, "a refused layer was added");
    pynn_network_destroy(d.network);
}

static void bad_tensors(void)
{
    const float scales[] = {1, 2};
    const int32_t zero_points[] = {200, 0};
    const struct {
        pynn_tensor tensor;
        const char *words;
    } cases[] = {
        {{PYNN_DTYPE_COUNT}, "not a data type"},
        {{PYNN_INT8, {0}, {1}}, "lacks its values"},
        {{PYNN_FLOAT32, {0}, {1, 0, scales, zero_points}}, "only integer types"},
        {{PYNN_INT8, {0}, {1, 0, scales, zero_points}}, "200 does not fit int8"},
        {{PYNN_UINT8, {1, {3}}, {2, 0, scales, zero_points}}, "2 scales do not fit"},
        {{PYNN_FLOAT32, {1, {3}}}, "needs a type, a known shape and data"},
    };
    draft d = begin_network((pynn_shape){0});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pynn_slot *slot;
        CHECK_REFUSED(
            pynn_network_add_constant(d.network, "x", &cases[i].tensor, NULL, &slot, &error),
            VALIDATION, cases[i].words);
    }
    CHECK(d.network->layer_count == 1, "a refused constant was added");
    pynn_slot *constant = add_random_constant(&d, (pynn_shape){1, {3}});
    CHECK_REFUSED(pynn_slot_declare(constant, &(pynn_tensor){.shape = {1, {4}}}, &error),
                  VALIDATION, "holds float32 (3,)");
    pynn_network_destroy(d.network);
}

static void bad_edits_and_options(void)
{
    pynn_network *network = doubling_network(1);
    pynn_network *subgraph = pynn_network_subgraph(network, 1);
    pynn_slot *foreign = subgraph->first_layer->outputs;
    pynn_network *part;
    pynn_model *model;
    float value = 0;
    CHECK_REFUSED(pynn_layer_connect(network->last_layer, 1, NULL, &error), VALIDATION,
                  "no input 1");
    CHECK_REFUSED(pynn_network_add_signature(network, &(pynn_signature){"s", 3}, &error),
                  VALIDATION, "names subgraph 3");
    CHECK_REFUSED(
        pynn_network_add_variable(network, &(pynn_variable){"v", {.data = &value}}, &error),
        VALIDATION, "needs a type");
    CHECK_REFUSED(pynn_network_extract(subgraph, NULL, 0, &foreign, 1, &part, &error), VALIDATION,
                  "subgraphs");
    CHECK_REFUSED(pynn_network_extract(network, NULL, 0, &foreign, 1, &part, &error), VALIDATION,
                  "not in this network");

    const struct {
        pynn_options options;
        const char *words;
    } cases[] = {
        {{.threads = -1}, "threads is -1"},
        {{.backend = "gpu"}, "portable, reference"},
        {{.signature = "main"}, "no signature 'main'; it has none"},
        {{.input_shapes = (pynn_shape[2]){{0}}, .input_shape_count = 2}, "2 shape(s), expected 1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK_REFUSED(pynn_model_compile(network, &cases[i].options, &model, &error), INPUT,
                      cases[i].words);
        CHECK(model == NULL, "a refusal left a model");
    }
    putenv("PYNN_THREADS=3x");
    CHECK_REFUSED(pynn_model_compile(network, NULL, &model, &error), INPUT, "PYNN_THREADS is '3x'");
    putenv("PYNN_THREADS=3");
    CHECK_OK(pynn_model_compile(network, NULL, &model, &error));
    CHECK(pynn_model_threads(model) == 3, "%d threads", pynn_model_threads(model));
    pynn_model_destroy(model);
    pynn_network_destroy(network);
}

static void bad_calls(void)
{
    pynn_network *network = accumulating_network();
    pynn_model *model;
    pynn_model *other;
    CHECK_OK(pynn_model_compile(network, NULL, &model, &error));
    CHECK_OK(pynn_model_compile(network, NULL, &other, &error));
    float values[5] = {0};
    pynn_tensor input = {PYNN_FLOAT32, {1, {4}}};
    pynn_tensor output = {0};
    CHECK_REFUSED(pynn_model_run(model, &input, &output, NULL, &error), INPUT, "missing");
    input.data = (char *)values + 1;
    CHECK_REFUSED(pynn_model_run(model, &input, &output, NULL, &error), INPUT, "not aligned");
    input.data = values;
    pynn_run_options options = {pynn_model_default_stream(other)};
    CHECK_REFUSED(pynn_model_run(model, &input, &output, &options, &error), INPUT, "another model");
    CHECK_REFUSED(pynn_stream_get(options.stream, 1, &output, &error), INPUT, "no variable 1");
    pynn_model_destroy(other);
    pynn_model_destroy(model);
    pynn_network_destroy(network);
}

int main(void)
{
    bad_settings();
    bad_tensors();
    bad_edits_and_options();
    bad_calls();
    return 0;
}
