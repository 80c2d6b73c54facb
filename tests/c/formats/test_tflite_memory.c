/* Saving a .tflite file fails cleanly at whichever allocation fails. */
#include "graph/network.h"
#include "layers/list.h"
#include "layers/recurrent/recurrence.h"
#include "support/allocator.h"
#include "support/check.h"
#include "support/networks.h"

#include <string.h>

static void save(pynn_network *network)
{
    pynn_error error;
    pynn_buffer *expected;
    CHECK_OK(pynn_network_write_tflite(network, NULL, &expected, &error));
    size_t size = pynn_buffer_size(expected);
    long before = allocations_alive();
    bool failed = true;
    for (long failing = 0; failed; failing++) {
        pynn_buffer *file = NULL;
        fail_allocation(failing);
        pynn_status status = pynn_network_write_tflite(network, NULL, &file, &error);
        failed = stop_failing();
        CHECK(status == (failed ? PYNN_ERROR_MEMORY : PYNN_OK), "allocation %ld: status %d",
              failing, (int)status);
        CHECK(failed || (pynn_buffer_size(file) == size &&
                         memcmp(pynn_buffer_data(file), pynn_buffer_data(expected), size) == 0),
              "the same network gave another file");
        pynn_buffer_release(file);
        CHECK(allocations_alive() == before, "%ld leaked when allocation %ld fails",
              allocations_alive() - before, failing);
    }
    pynn_buffer_release(expected);
    pynn_network_destroy(network);
}

/* Its formulas add subgraphs. */
static pynn_network *recurrent_network(void)
{
    draft d = begin_network((pynn_shape){3, {PYNN_UNKNOWN, 2, 4}});
    add_layer(&d, &pynn_type_layer_normalization, NULL, NULL);
    add_layer(&d, &pynn_type_recurrence, &(pynn_recurrence){PYNN_RNN_CELL},
              add_random_constant(&d, (pynn_shape){2, {4, 4}}));
    return end_network(&d);
}

int main(void)
{
    count_allocations();
    save(convolutional_network(PYNN_UNKNOWN, PYNN_UNKNOWN));
    save(accumulating_network());
    save(doubling_network(8));
    save(recurrent_network());
    return 0;
}
