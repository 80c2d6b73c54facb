/* Saving and reading an .armnn file fail cleanly at whichever allocation fails. */
#include "formats/armnn/read.h"
#include "graph/network.h"
#include "layers/matrix/convolution.h"
#include "layers/movement/split.h"
#include "support/allocator.h"
#include "support/check.h"

#include <string.h>

enum { CHANNELS = 64, BLOCKS = 12 };

/* Large enough that the file and the regions grow several times. */
static pynn_network *make_network(void)
{
    static float weights[3 * 3 * CHANNELS];
    pynn_error error;
    pynn_network *network;
    pynn_slot *sources[2];
    pynn_layer *layer;
    CHECK_OK(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, &error));
    CHECK_OK(pynn_network_add_input(
        network, "x", &(pynn_tensor){PYNN_FLOAT32, {4, {1, 4, 4, CHANNELS}}}, &sources[0], &error));
    CHECK_OK(pynn_network_add_constant(
        network, "weights", &(pynn_tensor){PYNN_FLOAT32, {4, {1, 3, 3, CHANNELS}}, .data = weights},
        NULL, &sources[1], &error));
    pynn_convolution same = {{1, 1}, {.same = true}, {1, 1}, PYNN_CLAMP_RELU6};
    for (int i = 0; i < BLOCKS; i++) {
        CHECK_OK(pynn_network_add(network, &pynn_type_depthwise_convolution2d, &same, sources, 2,
                                  "block", &layer, &error));
        sources[0] = layer->outputs;
    }
    CHECK_OK(pynn_network_add(network, &pynn_type_unstack, &(pynn_unstack){4, 1}, sources, 1,
                              "rows", &layer, &error));
    for (int i = 0; i < 4; i++) {
        CHECK_OK(pynn_network_add_output(network, "row", &layer->outputs[i], &error));
    }
    return network;
}

static void save_and_read(pynn_network *network, const char *release_name)
{
    pynn_error error;
    pynn_buffer *expected;
    CHECK_OK(pynn_network_write_armnn(network, release_name, &expected, &error));
    long before = allocations_alive();
    bool failed = true;
    for (long failing = 0; failed; failing++) {
        pynn_buffer *file = NULL;
        pynn_network *again = NULL;
        fail_allocation(failing);
        pynn_status status = pynn_network_write_armnn(network, release_name, &file, &error);
        if (status == PYNN_OK) {
            size_t size = pynn_buffer_size(expected);
            CHECK(pynn_buffer_size(file) == size &&
                      memcmp(pynn_buffer_data(file), pynn_buffer_data(expected), size) == 0,
                  "the file differs when allocation %ld fails", failing);
            status = pynn_armnn_read(file, &again, &error);
        }
        failed = stop_failing();
        CHECK(status == (failed ? PYNN_ERROR_MEMORY : PYNN_OK), "allocation %ld: status %d",
              failing, (int)status);
        pynn_network_destroy(again);
        pynn_buffer_release(file);
        CHECK(allocations_alive() == before, "%ld leaked when allocation %ld fails",
              allocations_alive() - before, failing);
    }
    pynn_buffer_release(expected);
}

int main(void)
{
    count_allocations();
    pynn_network *network = make_network();
    save_and_read(network, NULL);
    save_and_read(network, "20.08");
    pynn_network_destroy(network);
    return 0;
}
