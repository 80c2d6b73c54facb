#include "layers/spatial/grid_sample.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/common/values.h"

#include <math.h>

const char *const pynn_outside_rule_names[] = {"zeros", "border", "reflection", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_grid_sample, method, CHOICE, .choices = pynn_sampling_names),
    PYNN_FIELD(pynn_grid_sample, outside, CHOICE, .choices = pynn_outside_rule_names),
    PYNN_FIELD(pynn_grid_sample, align_corners, BOOL),
    {0},
};

static const pynn_input inputs[] = {{"input"}, {"grid"}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_GRID_SAMPLE_INPUT]->shape;
    const pynn_shape *grid = &node->inputs[PYNN_GRID_SAMPLE_GRID]->shape;
    if (input->rank < 3) {
        return pynn_node_invalid(node, error, "the input has rank %d, expected 3 or more",
                                 input->rank);
    }
    PYNN_TRY(pynn_expect_rank(node, PYNN_GRID_SAMPLE_GRID, input->rank, error));
    outputs[0] = *input;
    for (int32_t axis = 2; axis < input->rank; axis++) {
        outputs[0].dims[axis] = grid->dims[axis - 1];
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_GRID_SAMPLE_INPUT]->shape;
    if (input->rank - 2 > PYNN_MAX_SPATIAL_AXES) {
        return pynn_node_unsupported(node, error, "the input has %d spatial axes, expected 1 to 3",
                                     input->rank - 2);
    }
    if (pynn_shape_product(input, 2, input->rank) == 0) {
        return pynn_node_invalid(node, error, "an input of shape %s has nothing to sample",
                                 pynn_shape_text(input).text);
    }
    pynn_shape grid = pynn_shape_of_rank(input->rank);
    grid.dims[0] = input->dims[0];
    grid.dims[grid.rank - 1] = input->rank - 2;
    PYNN_TRY(pynn_expect_shape(node, PYNN_GRID_SAMPLE_GRID, grid, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_GRID_SAMPLE_GRID, PYNN_ANY_FLOAT, error));
    return pynn_check_same_dtype(node, error);
}

/* Moves a position, or an index, that is outside an axis as the descriptor says. */
static double brought_inside(const pynn_grid_sample *d, double at, int32_t size)
{
    if (d->outside == PYNN_OUTSIDE_ZEROS || (at >= 0 && at <= size - 1)) {
        return at;
    }
    double low = d->align_corners ? 0 : -0.5;
    double span = size - 1 - 2 * low;
    if (d->outside == PYNN_OUTSIDE_REFLECTION && span > 0) {
        at = low + span - fabs(fmod(fabs(at - low), 2 * span) - span);
    }
    return fmin(fmax(at, 0), size - 1);
}

static int32_t axis_taps(const pynn_grid_sample *d, float coordinate, int32_t size,
                         pynn_tap taps[4])
{
    float length = (float)size;
    double at = d->align_corners ? (coordinate + 1) / 2 * (length - 1)
                                 : ((coordinate + 1) * length - 1) / 2;
    at = d->method == PYNN_SAMPLE_CUBIC ? at : brought_inside(d, at, size);
    bool nearest = d->method == PYNN_SAMPLE_NEAREST;
    int32_t radius = pynn_filter_radius(d->method);
    double first = nearest ? nearbyint(at) : floor(at) - radius + 1;
    int32_t count = 0;
    for (int32_t t = 0; t < (nearest ? 1 : 2 * radius); t++) {
        double index = brought_inside(d, first + t, size);
        double weight = nearest ? 1 : pynn_filter_weight(d->method, first + t - at, -0.75);
        if (index >= 0 && index < size && weight != 0) {
            taps[count++] = (pynn_tap){(int32_t)index, (float)weight};
        }
    }
    return count;
}

int32_t pynn_grid_taps(const pynn_grid_sample *d, const pynn_shape *input, const float *position,
                       pynn_tap *taps)
{
    int32_t count = 1;
    taps[0] = (pynn_tap){0, 1};
    for (int32_t axis = 2; axis < input->rank; axis++) {
        pynn_tap along[4];
        int32_t size = input->dims[axis];
        int32_t n = axis_taps(d, position[input->rank - 1 - axis], size, along);
        /* Backwards, so that each tap is read before its place is taken. */
        for (int32_t i = count - 1; i >= 0; i--) {
            pynn_tap outer = taps[i];
            for (int32_t t = 0; t < n; t++) {
                taps[i * n + t] =
                    (pynn_tap){outer.index * size + along[t].index, outer.weight * along[t].weight};
            }
        }
        count *= n;
    }
    return count;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[PYNN_GRID_SAMPLE_INPUT];
    const pynn_tensor *output = node->outputs[0];
    const float *grid;
    PYNN_TRY(pynn_reals_view(node->inputs[PYNN_GRID_SAMPLE_GRID], context->scratch, &grid, error));
    int32_t rank = input->shape.rank;
    int32_t channels = input->shape.dims[1];
    int32_t plane = pynn_shape_product(&input->shape, 2, rank);
    int32_t points = pynn_shape_product(&output->shape, 2, rank);
    for (int32_t p = 0; p < input->shape.dims[0] * points; p++, grid += rank - 2) {
        PYNN_TRY(pynn_poll_at(context, p, error));
        pynn_tap taps[PYNN_MAX_GRID_TAPS];
        int32_t count = pynn_grid_taps(node->descriptor, &input->shape, grid, taps);
        for (int32_t c = p / points * channels; c < (p / points + 1) * channels; c++) {
            double sum = 0;
            for (int32_t t = 0; t < count; t++) {
                sum += taps[t].weight * pynn_load_real(input, c * plane + taps[t].index);
            }
            pynn_store_real(output, c * points + p % points, sum);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_grid_sample = {
    .name = "GridSample",
    .dtypes = PYNN_ANY_FLOAT,
    .fields = fields,
    .descriptor_size = sizeof(pynn_grid_sample),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.widens = true},
};
