/* Rfft2d is NumPy's rfft2: a real transform of each row, then a complex one of each column. Both
 * are radix-2 transforms in double precision. */
#include "layers/rfft2d.h"

#include "base/math.h"
#include "layers/common/expect.h"

static const pynn_field fields[] = {PYNN_FIELD(pynn_rfft2d, length, SPATIAL, .axes = 2), {0}};

static const pynn_input inputs[] = {{"input"}, {"length", PYNN_OPTIONAL}, {0}};

static pynn_status read_length(const pynn_node *node, pynn_parameter *length, pynn_error *error)
{
    const pynn_rfft2d *d = node->descriptor;
    PYNN_TRY(pynn_expect_elements(node, PYNN_RFFT2D_LENGTH, 2, error));
    PYNN_TRY(
        pynn_read_parameter(node, PYNN_RFFT2D_LENGTH, (pynn_ints){2, d->length}, length, error));
    for (int32_t i = 0; length->known && i < 2; i++) {
        int32_t value = length->values[i];
        if (value < 1 || (value & (value - 1)) != 0) {
            return pynn_node_invalid(node, error, "a length is %d, expected a power of two", value);
        }
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_shape shape = node->inputs[PYNN_RFFT2D_INPUT]->shape;
    if (shape.rank < 2) {
        return pynn_node_invalid(node, error, "the input has rank %d, expected 2 or more",
                                 shape.rank);
    }
    pynn_parameter length;
    PYNN_TRY(read_length(node, &length, error));
    shape.dims[shape.rank - 2] = length.known ? length.values[0] : PYNN_UNKNOWN;
    shape.dims[shape.rank - 1] = length.known ? length.values[1] / 2 + 1 : PYNN_UNKNOWN;
    outputs[0] = shape;
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    info->dtype = PYNN_COMPLEX64;
    info->quantization = (pynn_quantization){0};
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_RFFT2D_LENGTH, PYNN_INDICES, error));
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(PYNN_COMPLEX64), error);
}

typedef struct {
    double real;
    double imaginary;
} complex_number;

static complex_number times(complex_number a, complex_number b)
{
    return (complex_number){a.real * b.real - a.imaginary * b.imaginary,
                            a.real * b.imaginary + a.imaginary * b.real};
}

/* What serves every transform of up to `longest` points. */
typedef struct {
    size_t longest;
    complex_number *roots; /* exp(-2 pi i k / longest), for k up to longest / 2 */
    complex_number *values;
} fft_work;

static pynn_status begin(size_t longest, pynn_context *context, fft_work *work, pynn_error *error)
{
    work->longest = longest;
    work->roots = pynn_scratch(context, longest / 2 + 1, sizeof(complex_number), error);
    PYNN_TRY_POINTER(work->roots, error);
    work->values = pynn_scratch(context, longest, sizeof(complex_number), error);
    PYNN_TRY_POINTER(work->values, error);
    for (size_t k = 0; k <= longest / 4; k++) {
        double angle = 2 * PYNN_PI * (double)k / (double)longest;
        complex_number root = {pynn_cos(angle), -pynn_sin(angle)};
        work->roots[longest / 2 - k] = (complex_number){-root.real, root.imaginary};
        work->roots[k] = root;
    }
    return PYNN_OK;
}

/* The successor of `index` when counting to `count` with the bits in reverse order. */
static size_t next_reversed(size_t index, size_t count)
{
    size_t bit = count / 2;
    for (; (index & bit) != 0; bit /= 2) {
        index ^= bit;
    }
    return index | bit;
}

/* Transforms the first `count` values, which were put there in bit-reversed order. */
static void transform(const fft_work *work, size_t count)
{
    for (size_t half = 1; half < count; half *= 2) {
        size_t root_step = work->longest / (2 * half);
        for (complex_number *low = work->values; low < work->values + count; low += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                complex_number a = low[k];
                complex_number b = times(low[half + k], work->roots[k * root_step]);
                low[k] = (complex_number){a.real + b.real, a.imaginary + b.imaginary};
                low[half + k] = (complex_number){a.real - b.real, a.imaginary - b.imaginary};
            }
        }
    }
}

/* Transforms `given` samples from `first` on, cropped or padded to `length`. The even and the odd
 * samples go through one transform of half the length, as real and imaginary parts, and the
 * symmetry of a real signal's spectrum tells them apart again. */
static void transform_row(const fft_work *work, const float *samples, size_t first, size_t given,
                          size_t length, float *bins)
{
    if (length == 1) {
        bins[0] = given > 0 ? samples[first] : 0;
        bins[1] = 0;
        return;
    }
    size_t half = length / 2;
    for (size_t i = 0, at = 0; i < length; i += 2, at = next_reversed(at, half)) {
        work->values[at] = (complex_number){i < given ? samples[first + i] : 0,
                                            i + 1 < given ? samples[first + i + 1] : 0};
    }
    transform(work, half);
    size_t root_step = work->longest / length;
    for (size_t k = 0; k <= half; k++) {
        complex_number a = work->values[k & (half - 1)];
        complex_number b = work->values[(half - k) & (half - 1)];
        complex_number even = {a.real + b.real, a.imaginary - b.imaginary};
        complex_number odd = times((complex_number){a.imaginary + b.imaginary, b.real - a.real},
                                   work->roots[k * root_step]);
        bins[2 * k] = (float)(0.5 * (even.real + odd.real));
        bins[2 * k + 1] = (float)(0.5 * (even.imaginary + odd.imaginary));
    }
}

/* In place, on `count` complex numbers that start `step` floats apart. */
static void transform_column(const fft_work *work, float *column, size_t count, size_t step)
{
    for (size_t i = 0, at = 0; i < count; i++, at = next_reversed(at, count)) {
        work->values[at] = (complex_number){column[i * step], column[i * step + 1]};
    }
    transform(work, count);
    for (size_t i = 0; i < count; i++) {
        column[i * step] = (float)work->values[i].real;
        column[i * step + 1] = (float)work->values[i].imaginary;
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[PYNN_RFFT2D_INPUT];
    pynn_parameter length;
    PYNN_TRY(read_length(node, &length, error));
    size_t rows = length.values[0];
    size_t columns = length.values[1];
    size_t height = input->shape.dims[input->shape.rank - 2];
    size_t width = input->shape.dims[input->shape.rank - 1];
    size_t planes = pynn_shape_product(&input->shape, 0, input->shape.rank - 2);
    size_t row_step = 2 * (columns / 2 + 1);
    fft_work work;
    PYNN_TRY(begin(rows > columns ? rows : columns, context, &work, error));
    for (size_t plane = 0; plane < planes; plane++) {
        float *spectrum = (float *)node->outputs[0]->data + plane * rows * row_step;
        for (size_t y = 0; y < rows; y++) {
            PYNN_TRY(pynn_poll(context, error));
            transform_row(&work, input->data, (plane * height + y) * width, y < height ? width : 0,
                          columns, spectrum + y * row_step);
        }
        for (size_t x = 0; rows > 1 && x < row_step; x += 2) {
            PYNN_TRY(pynn_poll(context, error));
            transform_column(&work, spectrum + x, rows, row_step);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_rfft2d = {
    .name = "Rfft2d",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .fields = fields,
    .descriptor_size = sizeof(pynn_rfft2d),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
};
