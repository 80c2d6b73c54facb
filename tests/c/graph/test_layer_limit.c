/* The limit on layers counts those of all subgraphs. A million would take a gigabyte, so the count
 * starts just below it. */
#include "base/limits.h"
#include "graph/network.h"
#include "support/check.h"

int main(void)
{
    pynn_error error;
    pynn_network *network;
    pynn_network *subgraph;
    pynn_slot *slot;
    const pynn_tensor scalar = {PYNN_FLOAT32};
    CHECK_OK(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, &error));
    CHECK_OK(pynn_network_add_subgraph(network, &subgraph, &error));
    network->layer_count = PYNN_MAX_LAYERS - 1;
    CHECK_OK(pynn_network_add_input(subgraph, "last", &scalar, &slot, &error));
    CHECK(pynn_network_add_input(network, "beyond", &scalar, &slot, &error) == PYNN_ERROR_LIMIT,
          "a layer beyond the limit was accepted");
    pynn_network_destroy(network);
    return 0;
}
