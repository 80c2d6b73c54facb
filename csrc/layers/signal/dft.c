/* A power of two is transformed directly. Any other length n becomes a convolution, which is done
 * at a power of two (Bluestein): with c[k] = exp(-i pi k^2 / n), X = c * convolve(x * c, conj c).
 */
#include "layers/signal/dft.h"

#define FFT_LANES PYNN_FFT_LANES
#include "base/fft_lanes.h"
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"

#include <string.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_dft, length, INT),
    PYNN_FIELD(pynn_dft, axis, INT),
    PYNN_FIELD(pynn_dft, inverse, BOOL),
    PYNN_FIELD(pynn_dft, onesided, BOOL),
    {0},
};

static const pynn_input inputs[] = {
    {"input"}, {"length", PYNN_OPTIONAL}, {"axis", PYNN_OPTIONAL}, {0}};

/* Either may be unknown. */
static pynn_status measure(const pynn_node *node, int32_t *axis, int32_t *length, pynn_error *error)
{
    const pynn_dft *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_DFT_INPUT]->shape;
    pynn_number given;
    *length = PYNN_UNKNOWN;
    PYNN_TRY(pynn_read_axis(node, PYNN_DFT_AXIS, d->axis, input->rank, axis, error));
    PYNN_TRY(pynn_read_number(node, PYNN_DFT_LENGTH, d->length, &given, error));
    if (input->rank < 2 || *axis == input->rank - 1) {
        return pynn_node_invalid(
            node, error,
            "the last axis holds the parts of a number; expected another to transform");
    }
    if (!given.known || *axis == PYNN_UNKNOWN ||
        (given.value == 0 && input->dims[*axis] == PYNN_UNKNOWN)) {
        return PYNN_OK;
    }
    int64_t own =
        d->inverse && d->onesided ? 2 * ((int64_t)input->dims[*axis] - 1) : input->dims[*axis];
    int64_t points = given.value != 0 ? given.value : own;
    if (points < 1) {
        return pynn_node_invalid(node, error, "the length is %lld, expected a positive one",
                                 (long long)points);
    }
    return pynn_narrow_size(node, points, length, error);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_dft *d = node->descriptor;
    int32_t axis;
    int32_t length;
    PYNN_TRY(measure(node, &axis, &length, error));
    pynn_shape shape = node->inputs[PYNN_DFT_INPUT]->shape;
    if (axis == PYNN_UNKNOWN) {
        shape = pynn_shape_of_rank(shape.rank);
    } else {
        shape.dims[axis] = d->onesided && !d->inverse && length > 0 ? length / 2 + 1 : length;
    }
    shape.dims[shape.rank - 1] = d->onesided && d->inverse ? 1 : 2;
    outputs[0] = shape;
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_DFT_INPUT]->shape;
    int32_t parts = input->dims[input->rank - 1];
    if (pynn_dims_differ(parts, 1) && pynn_dims_differ(parts, 2)) {
        return pynn_node_invalid(node, error, "the last axis has size %d, expected 1 or 2", parts);
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_DFT_LENGTH, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_DFT_AXIS, PYNN_INDICES, error));
    return pynn_check_same_dtype(node, error);
}

typedef struct {
    size_t length;
    pynn_fft_table table;
    complex_lanes *values;
    pynn_fft_root *chirp;  /* NULL for a power of two */
    pynn_fft_root *filter; /* the transform of the conjugate chirp, over the table's length */
} transformer;

static void transform_in_order(const pynn_fft_table *table, complex_lanes *values)
{
    for (size_t i = 0, at = 0; i < table->longest; i++, at = next_reversed(at, table->longest)) {
        if (i < at) {
            complex_lanes value = values[i];
            values[i] = values[at];
            values[at] = value;
        }
    }
    transform(table, values, table->longest);
}

static complex_lanes conjugate(complex_lanes a)
{
    return (complex_lanes){a.real, -a.imaginary};
}

static pynn_status prepare(size_t length, pynn_context *context, transformer *t, pynn_error *error)
{
    bool direct = (length & (length - 1)) == 0;
    size_t size = 1;
    while (size < (direct ? length : 2 * length - 1) && size <= SIZE_MAX / 2) {
        size *= 2;
    }
    *t = (transformer){length, .values = pynn_scratch(context, size, sizeof *t->values, error)};
    PYNN_TRY_POINTER(t->values, error);
    PYNN_TRY(pynn_fft_table_create(size, context->scratch, &t->table, error));
    if (direct) {
        return PYNN_OK;
    }
    t->chirp = pynn_scratch(context, length + size, sizeof *t->chirp, error);
    PYNN_TRY_POINTER(t->chirp, error);
    t->filter = t->chirp + length;
    for (uint64_t k = 0; k < length; k++) {
        double angle = PYNN_PI * (double)(k * k % (2 * (uint64_t)length)) / (double)length;
        t->chirp[k] = (pynn_fft_root){pynn_cos(angle), -pynn_sin(angle)};
        t->values[k] = t->values[(size - k) % size] =
            (complex_lanes){{t->chirp[k].real}, {-t->chirp[k].imaginary}};
    }
    transform_in_order(&t->table, t->values);
    for (size_t k = 0; k < size; k++) {
        t->filter[k] = (pynn_fft_root){t->values[k].real[0] / (double)size,
                                       t->values[k].imaginary[0] / (double)size};
    }
    return PYNN_OK;
}

/* The forward transform of the values, which are zeros past the length. */
static void forward(const transformer *t)
{
    for (size_t k = 0; t->chirp != NULL && k < t->length; k++) {
        t->values[k] = rotated(t->values[k], t->chirp[k]);
    }
    transform_in_order(&t->table, t->values);
    if (t->chirp == NULL) {
        return;
    }
    for (size_t k = 0; k < t->table.longest; k++) {
        t->values[k] = conjugate(rotated(t->values[k], t->filter[k]));
    }
    transform_in_order(&t->table, t->values);
    for (size_t k = 0; k < t->length; k++) {
        t->values[k] = rotated(conjugate(t->values[k]), t->chirp[k]);
    }
}

/* The index of the real part of element `k` of one of a tensor's lines along `axis`. */
static size_t place_of(const pynn_tensor *tensor, int32_t axis, size_t inner, size_t line, size_t k)
{
    const pynn_shape *shape = &tensor->shape;
    return ((line / inner * shape->dims[axis] + k) * inner + line % inner) *
           shape->dims[shape->rank - 1];
}

/* An inverse is the conjugate of the forward transform of the conjugate, over the length. */
static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_dft *d = node->descriptor;
    const pynn_tensor *input = node->inputs[PYNN_DFT_INPUT];
    const pynn_tensor *output = node->outputs[0];
    int32_t axis;
    int32_t length;
    transformer t;
    PYNN_TRY(measure(node, &axis, &length, error));
    PYNN_TRY(prepare(length, context, &t, error));
    int32_t last = input->shape.rank - 1;
    size_t inner = pynn_shape_product(&output->shape, axis + 1, last);
    size_t lines = inner * pynn_shape_product(&output->shape, 0, axis);
    double sign = d->inverse ? -1 : 1;
    double scale = d->inverse ? 1.0 / length : 1;
    for (size_t first = 0; first < lines; first += FFT_LANES) {
        PYNN_TRY(pynn_poll(context, error));
        size_t count = pynn_min(lines - first, FFT_LANES);
        memset(t.values, 0, t.table.longest * sizeof *t.values);
        for (int32_t k = 0; k < length; k++) {
            bool mirrored = d->inverse && d->onesided && k > length / 2;
            int32_t source = mirrored ? length - k : k;
            for (size_t lane = 0; source < input->shape.dims[axis] && lane < count; lane++) {
                size_t at = place_of(input, axis, inner, first + lane, source);
                double imaginary = input->shape.dims[last] == 2 ? pynn_load_real(input, at + 1) : 0;
                t.values[k].real[lane] = pynn_load_real(input, at);
                t.values[k].imaginary[lane] = (mirrored ? -sign : sign) * imaginary;
            }
        }
        forward(&t);
        for (int32_t k = 0; k < output->shape.dims[axis]; k++) {
            for (size_t lane = 0; lane < count; lane++) {
                size_t at = place_of(output, axis, inner, first + lane, k);
                pynn_store_real(output, at, scale * t.values[k].real[lane]);
                if (output->shape.dims[last] == 2) {
                    pynn_store_real(output, at + 1, sign * scale * t.values[k].imaginary[lane]);
                }
            }
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_dft = {
    .name = "Dft",
    .dtypes = PYNN_ANY_FLOAT,
    .fields = fields,
    .defaults = &(const pynn_dft){.axis = -2},
    .descriptor_size = sizeof(pynn_dft),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.quadratic = true},
};
