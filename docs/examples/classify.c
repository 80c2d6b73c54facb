/* Shows an int8 digit classifier a vertical stroke, and succeeds if it sees a 1. */
#include "pynn.h"

#include <stdio.h>
#include <string.h>

enum { SIDE = 28, CLASSES = 10, LARGEST_FILE = 1 << 20 };

static pynn_status classify(pynn_model *model, int *best, pynn_error *error)
{
    int8_t pixels[SIDE][SIDE];
    int8_t scores[CLASSES];
    memset(pixels, INT8_MIN, sizeof pixels);
    for (int y = 4; y < SIDE - 4; y++) {
        memset(&pixels[y][SIDE / 2 - 1], INT8_MAX, 3);
    }
    pynn_tensor input = {PYNN_INT8, {4, {1, SIDE, SIDE, 1}}, .data = pixels};
    pynn_tensor output = {PYNN_INT8, {2, {1, CLASSES}}, .data = scores};
    pynn_status status = pynn_model_run(model, &input, &output, NULL, error);
    for (int i = 0; status == PYNN_OK && i < CLASSES; i++) {
        *best = scores[i] > scores[*best] ? i : *best;
    }
    return status;
}

int main(int argc, char **argv)
{
    static char bytes[LARGEST_FILE];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (file == NULL) {
        fprintf(stderr, "usage: classify MODEL\n");
        return 2;
    }
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    pynn_error error;
    pynn_network *network = NULL;
    pynn_model *model = NULL;
    int best = 0;
    if (pynn_network_read(bytes, size, &network, &error) == PYNN_OK &&
        pynn_model_compile(network, NULL, &model, &error) == PYNN_OK &&
        classify(model, &best, &error) == PYNN_OK) {
        printf("%s sees a %d\n", pynn_model_backend(model), best);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    pynn_model_destroy(model);
    pynn_network_destroy(network);
    return best == 1 ? 0 : 1;
}
