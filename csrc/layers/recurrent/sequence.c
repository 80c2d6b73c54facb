#include "layers/recurrent/sequence.h"

#include "base/math.h"
#include "layers/common/clamp.h"
#include "layers/common/expect.h"

const char *const pynn_cell_activation_names[] = {
    "none", "relu", "relu6", "relu_n1_to_1", "tanh", "sigmoid", NULL,
};

float pynn_cell_activate(pynn_cell_activation activation, float value)
{
    switch (activation) {
    case PYNN_CELL_TANH:
        return (float)pynn_tanh(value);
    case PYNN_CELL_SIGMOID:
        return (float)pynn_sigmoid(value);
    default:
        return (float)pynn_clamp_real(value, pynn_clamp_bounds((pynn_clamp_kind)activation));
    }
}

pynn_status pynn_input_sequence(const pynn_node *node, bool time_major, bool reverse,
                                pynn_sequence *sequence, pynn_error *error)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    if (shape->rank == 2) {
        *sequence = (pynn_sequence){1, shape->dims[0], shape->dims[1], time_major, reverse};
        return PYNN_OK;
    }
    *sequence = (pynn_sequence){shape->dims[time_major ? 0 : 1], shape->dims[time_major ? 1 : 0],
                                shape->dims[2], time_major, reverse};
    return pynn_expect_rank(node, 0, 3, error);
}

pynn_shape pynn_sequence_shape(const pynn_node *node, int32_t width)
{
    pynn_shape shape = node->inputs[0]->shape;
    shape.dims[shape.rank - 1] = width;
    return shape;
}

int32_t pynn_last_size(const pynn_tensor *tensor)
{
    return tensor != NULL && tensor->shape.rank > 0 ? tensor->shape.dims[tensor->shape.rank - 1]
                                                    : PYNN_UNKNOWN;
}

pynn_status pynn_expect_state(const pynn_node *node, int32_t input, int32_t batch, int64_t width,
                              pynn_error *error)
{
    if (batch == PYNN_UNKNOWN || width == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    return pynn_expect_elements(node, input, batch * width, error);
}

pynn_status pynn_expect_together(const pynn_node *node, int32_t input, int32_t other,
                                 pynn_error *error)
{
    if ((node->inputs[input] == NULL) == (node->inputs[other] == NULL)) {
        return PYNN_OK;
    }
    int32_t absent = node->inputs[input] == NULL ? input : other;
    int32_t present = input + other - absent;
    return pynn_node_invalid(
        node, error, "input %d (%s) is connected, so input %d (%s) must be too", present,
        pynn_node_input(node, present)->name, absent, pynn_node_input(node, absent)->name);
}

void pynn_matrix_vector_add(const float *matrix, int32_t rows, int32_t columns, const float *vector,
                            float *sums)
{
    for (int32_t row = 0; row < rows; row++) {
        double sum = sums[row];
        for (int32_t i = 0; i < columns; i++) {
            sum += (double)matrix[row * columns + i] * vector[i];
        }
        sums[row] = (float)sum;
    }
}
