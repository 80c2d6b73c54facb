/* Small networks with one input and one output, for tests of the runtime. */
#ifndef TESTS_NETWORKS_H
#define TESTS_NETWORKS_H

#include "graph/network.h"

/* A float32 network in the making, and its latest tensor. */
typedef struct {
    pynn_network *network;
    pynn_slot *last;
} draft;

draft begin_network(pynn_shape input);
pynn_slot *add_random_constant(const draft *d, pynn_shape shape);

/* Adds a layer fed by the latest tensor and, unless it is NULL, by `second`. */
void add_layer(draft *d, const pynn_layer_type *type, const void *descriptor, pynn_slot *second);
pynn_network *end_network(const draft *d);

/* Convolutions, pooling and a softmax, on images of 16 channels. A size may be unknown. */
pynn_network *convolutional_network(int32_t batch, int32_t side);

/* Gives the sum of all its inputs so far, of shape (4,). */
pynn_network *accumulating_network(void);

/* Repeats its input, of shape (n,), until that has at least `length` elements. Each turn of the
 * loop has shapes of its own. With a length of infinity and no elements, it never ends. */
pynn_network *doubling_network(float length);

/* The bytes of a file in pynn/_demo. */
pynn_buffer *read_demo_file(const char *name);

/* A tensor like the model's input but of this shape, with random data for free(). */
pynn_tensor random_input(const pynn_model *model, pynn_shape shape);

/* Runs a model that must succeed. The result's data is for pynn_free(). */
pynn_tensor run_model(pynn_model *model, const pynn_tensor *input);
bool same_tensor(const pynn_tensor *a, const pynn_tensor *b);

#endif
