#include "support/networks.h"

#include "layers/control/control.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/comparison.h"
#include "layers/matrix/convolution.h"
#include "layers/spatial/pooling.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static draft begin_in(pynn_network *network, pynn_shape input)
{
    pynn_error error;
    draft d = {network};
    CHECK_OK(
        pynn_network_add_input(network, "x", &(pynn_tensor){PYNN_FLOAT32, input}, &d.last, &error));
    return d;
}

draft begin_network(pynn_shape input)
{
    pynn_error error;
    pynn_network *network;
    CHECK_OK(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, &error));
    return begin_in(network, input);
}

static draft begin_subgraph(const draft *parent, pynn_shape input)
{
    pynn_error error;
    pynn_network *subgraph;
    CHECK_OK(pynn_network_add_subgraph(parent->network, &subgraph, &error));
    return begin_in(subgraph, input);
}

static pynn_tensor randomized(pynn_tensor tensor)
{
    tensor.data = malloc(pynn_tensor_bytes(&tensor) + 1);
    CHECK(tensor.data != NULL, "out of memory");
    for (int32_t i = 0, count = pynn_elements(&tensor); i < count; i++) {
        if (tensor.dtype == PYNN_FLOAT32) {
            ((float *)tensor.data)[i] = random_real(-0.2F, 0.2F);
        } else {
            ((uint8_t *)tensor.data)[i] = (uint8_t)random_integer(0, UINT8_MAX);
        }
    }
    return tensor;
}

static pynn_slot *add_constant(const draft *d, const pynn_tensor *value)
{
    pynn_error error;
    pynn_slot *slot;
    CHECK_OK(pynn_network_add_constant(d->network, "constant", value, NULL, &slot, &error));
    return slot;
}

pynn_slot *add_random_constant(const draft *d, pynn_shape shape)
{
    pynn_tensor value = randomized((pynn_tensor){PYNN_FLOAT32, shape});
    pynn_slot *slot = add_constant(d, &value);
    free(value.data);
    return slot;
}

void add_layer(draft *d, const pynn_layer_type *type, const void *descriptor, pynn_slot *second)
{
    pynn_error error;
    pynn_layer *layer;
    CHECK_OK(pynn_network_add(d->network, type, descriptor, (pynn_slot *[]){d->last, second},
                              (d->last != NULL) + (second != NULL), type->name, &layer, &error));
    d->last = layer->node.output_count > 0 ? layer->outputs : d->last;
}

pynn_network *end_network(const draft *d)
{
    pynn_error error;
    CHECK_OK(pynn_network_add_output(d->network, "y", d->last, &error));
    return d->network;
}

pynn_network *convolutional_network(int32_t batch, int32_t side)
{
    const pynn_convolution same = {{1, 1}, {.same = true}, {1, 1}};
    draft d = begin_network((pynn_shape){4, {batch, side, side, 16}});
    add_layer(&d, &pynn_type_convolution2d, &same,
              add_random_constant(&d, (pynn_shape){4, {32, 3, 3, 16}}));
    add_layer(&d, &pynn_type_multiplication, NULL, add_random_constant(&d, (pynn_shape){1, {32}}));
    add_layer(&d, &pynn_type_activation, &(pynn_activation){PYNN_ACTIVATION_RELU}, NULL);
    pynn_slot *shortcut = d.last;
    add_layer(&d, &pynn_type_depthwise_convolution2d, &same,
              add_random_constant(&d, (pynn_shape){4, {1, 3, 3, 32}}));
    add_layer(&d, &pynn_type_convolution2d, &same,
              add_random_constant(&d, (pynn_shape){4, {32, 1, 1, 32}}));
    add_layer(&d, &pynn_type_addition, NULL, shortcut);
    add_layer(&d, &pynn_type_pooling2d, &(pynn_pooling){PYNN_POOL_MAX, {2, 2}, {2, 2}}, NULL);
    add_layer(&d, &pynn_type_softmax, NULL, NULL);
    return end_network(&d);
}

pynn_network *accumulating_network(void)
{
    pynn_error error;
    const pynn_shape shape = {1, {4}};
    draft d = begin_network(shape);
    CHECK_OK(pynn_network_add_variable(d.network, &(pynn_variable){"total", {PYNN_FLOAT32, shape}},
                                       &error));
    draft total = {d.network};
    add_layer(&total, &pynn_type_read_variable, &(pynn_variable_access){0}, NULL);
    add_layer(&d, &pynn_type_addition, NULL, total.last);
    add_layer(&d, &pynn_type_assign_variable, &(pynn_variable_access){0}, NULL);
    return end_network(&d);
}

pynn_network *doubling_network(float length)
{
    pynn_error error;
    const pynn_shape shape = {1, {PYNN_UNKNOWN}};
    draft d = begin_network(shape);
    draft condition = begin_subgraph(&d, shape);
    add_layer(&condition, &pynn_type_shape, NULL, NULL);
    add_layer(&condition, &pynn_type_cast, NULL, NULL);
    CHECK_OK(pynn_slot_declare(condition.last, &(pynn_tensor){PYNN_FLOAT32, PYNN_UNKNOWN_SHAPE},
                               &error));
    add_layer(&condition, &pynn_type_comparison, &(pynn_comparison){PYNN_COMPARE_LESS},
              add_constant(&condition, &(pynn_tensor){PYNN_FLOAT32, .data = &length}));
    end_network(&condition);
    draft body = begin_subgraph(&d, shape);
    add_layer(&body, &pynn_type_concat, NULL, body.last);
    end_network(&body);
    add_layer(&d, &pynn_type_while, NULL, NULL);
    add_layer(&d, &pynn_type_activation, &(pynn_activation){PYNN_ACTIVATION_ABS}, NULL);
    return end_network(&d);
}

pynn_buffer *read_demo_file(const char *name)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/pynn/_demo/%s", ROOT_FOLDER, name);
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL && fseek(file, 0, SEEK_END) == 0, "cannot open %s", path);
    size_t size = (size_t)ftell(file);
    pynn_error error;
    pynn_buffer *buffer;
    CHECK_OK(pynn_buffer_create(size, &buffer, &error));
    CHECK(fseek(file, 0, SEEK_SET) == 0 && fread(pynn_buffer_data(buffer), 1, size, file) == size &&
              fclose(file) == 0,
          "cannot read %s", path);
    return buffer;
}

pynn_tensor random_input(const pynn_model *model, pynn_shape shape)
{
    pynn_tensor input = pynn_model_input(model, 0)->tensor;
    input.shape = shape;
    return randomized(input);
}

pynn_tensor run_model(pynn_model *model, const pynn_tensor *input)
{
    pynn_error error;
    pynn_tensor output = {0};
    CHECK_OK(pynn_model_run(model, input, &output, NULL, &error));
    return output;
}

bool same_tensor(const pynn_tensor *a, const pynn_tensor *b)
{
    return a->dtype == b->dtype && pynn_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->data, b->data, pynn_tensor_bytes(a)) == 0;
}
