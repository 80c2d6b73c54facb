/* Prints a digest of the demo model's int8 scores for seeded pictures, once for each back end.
 * Every line is the same, on every system. */
#include "support/check.h"

#include <stdio.h>

enum { SIDE = 28, CLASSES = 10, PICTURES = 20 };

static int8_t pictures[PICTURES][SIDE * SIDE];

static uint64_t digest_of(pynn_network *network, const char *backend)
{
    pynn_error error;
    pynn_model *model;
    CHECK_OK(pynn_model_compile(network, &(pynn_options){.backend = backend}, &model, &error));
    uint64_t digest = 0;
    for (int p = 0; p < PICTURES; p++) {
        int8_t scores[CLASSES];
        pynn_tensor input = {PYNN_INT8, {4, {1, SIDE, SIDE, 1}}, .data = pictures[p]};
        pynn_tensor output = {PYNN_INT8, {2, {1, CLASSES}}, .data = scores};
        CHECK_OK(pynn_model_run(model, &input, &output, NULL, &error));
        for (int i = 0; i < CLASSES; i++) {
            digest = digest * 1000003 + (uint8_t)scores[i];
        }
    }
    pynn_model_destroy(model);
    return digest;
}

int main(void)
{
    for (int p = 0; p < PICTURES; p++) {
        for (int i = 0; i < SIDE * SIDE; i++) {
            pictures[p][i] = (int8_t)random_integer(INT8_MIN, INT8_MIN + 12 * (p + 1));
        }
    }
    pynn_error error;
    pynn_network *network;
    CHECK_OK(
        pynn_network_read_path(ROOT_FOLDER "/pynn/_demo/digits_int8.tflite", &network, &error));
    for (size_t i = 0; pynn_backend_name(i) != NULL; i++) {
        printf("%016llx\n", (unsigned long long)digest_of(network, pynn_backend_name(i)));
    }
    pynn_network_destroy(network);
    return 0;
}
