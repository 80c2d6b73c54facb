/* Building and running a network through the public header alone. */
#include "support/check.h"

static pynn_slot *add_layer(pynn_network *network, const char *type, const pynn_setting *setting,
                            pynn_slot *first, pynn_slot *second)
{
    pynn_error error;
    pynn_layer *layer;
    CHECK_OK(pynn_network_add_layer(network, pynn_layer_type_find(type), setting, setting != NULL,
                                    0, type, &layer, &error));
    CHECK_OK(pynn_layer_connect(layer, 0, first, &error));
    if (second != NULL) {
        CHECK_OK(pynn_layer_connect(layer, 1, second, &error));
    }
    return pynn_layer_output(layer, 0);
}

/* relu(x - the pixel to its right), on images of one row. */
static pynn_network *edge_detector(void)
{
    pynn_error error;
    pynn_network *network;
    pynn_slot *image;
    pynn_slot *filter;
    float taps[] = {1, -1};
    CHECK_OK(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, &error));
    CHECK_OK(pynn_network_add_input(
        network, "image", &(pynn_tensor){PYNN_FLOAT32, {4, {1, 1, 3, 1}}}, &image, &error));
    CHECK_OK(pynn_network_add_constant(
        network, "filter", &(pynn_tensor){PYNN_FLOAT32, {4, {1, 1, 2, 1}}, .data = taps}, NULL,
        &filter, &error));
    pynn_slot *edges = add_layer(network, "Convolution2d", NULL, image, filter);
    edges =
        add_layer(network, "Activation", &(pynn_setting){"function", .text = "relu"}, edges, NULL);
    CHECK_OK(pynn_network_add_output(network, "edges", edges, &error));
    return network;
}

static void a_model_outlives_its_network_and_takes_a_batch(const char *backend)
{
    pynn_error error;
    pynn_model *model;
    pynn_network *network = edge_detector();
    CHECK_OK(pynn_model_compile(network, &(pynn_options){.threads = 2, .backend = backend}, &model,
                                &error));
    pynn_network_destroy(network);

    float pixels[] = {5, 3, 4, 1, 2, 0, 9, 6, 2};
    const float expected[] = {2, 0, 0, 2, 3, 4};
    pynn_tensor input = {PYNN_FLOAT32, {4, {3, 1, 3, 1}}, .data = pixels};
    pynn_tensor output = {0};
    CHECK_OK(pynn_model_run(model, &input, &output, NULL, &error));
    CHECK(pynn_tensor_bytes(&output) == sizeof expected, "%zu bytes", pynn_tensor_bytes(&output));
    for (int i = 0; i < 6; i++) {
        CHECK(((float *)output.data)[i] == expected[i], "element %d on %s", i, backend);
    }
    pynn_free(output.data);

    input.shape.dims[2] = 2;
    output.data = NULL;
    CHECK(pynn_model_run(model, &input, &output, NULL, &error) == PYNN_ERROR_INPUT,
          "a wrong width was accepted");
    CHECK(output.data == NULL, "a failed run left memory with the caller");
    pynn_model_destroy(model);
}

int main(void)
{
    for (size_t i = 0; pynn_backend_name(i) != NULL; i++) {
        a_model_outlives_its_network_and_takes_a_batch(pynn_backend_name(i));
    }
    return 0;
}
