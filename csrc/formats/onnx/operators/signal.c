/* Fourier transforms, window functions and the mel scale. */
#include "base/math.h"
#include "formats/onnx/compose.h"
#include "layers/matrix/convolution.h"
#include "layers/signal/dft.h"
#include "tensor/elements.h"

#include <math.h>

/* Up to this frame length, a product with the transform's matrix is the faster way. */
enum { LONGEST_MATRIX_FRAME = 1024 };

static void map_dft(pynn_onnx_op *op)
{
    pynn_dft d = {0, op->opset < 20 ? pynn_onnx_int(op, "axis", 1) : -2,
                  pynn_onnx_flag(op, "inverse", false), pynn_onnx_flag(op, "onesided", false)};
    pynn_onnx_emit(op, &pynn_type_dft, &d);
}

/* ---- STFT ---- */

enum { SIGNAL, STEP, WINDOW, LENGTH };

/* An input's one value if that is a positive constant, and otherwise 0. */
static int32_t positive_constant(pynn_onnx_op *op, int32_t input)
{
    const pynn_tensor *value = pynn_onnx_constant(op, input);
    double number = value != NULL && pynn_elements(value) == 1 ? pynn_load_real(value, 0) : 0;
    return number >= 1 && number <= INT32_MAX ? (int32_t)number : 0;
}

/* One filter for the real and one for the imaginary part of each bin. sin(pi) keeps its rounding
 * error, as in ONNX Runtime: exporters spell a phase as atan(imaginary / real), and the real part
 * of the last bin often cancels to 0. */
static pynn_slot *transform_filters(pynn_onnx_op *op, int32_t bins, int32_t length,
                                    const pynn_tensor *window)
{
    pynn_slot *filters =
        pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_FLOAT32, {4, {2 * bins, 1, length, 1}}});
    double *roots = pynn_onnx_alloc(op, length, 2 * sizeof *roots);
    if (!pynn_onnx_ok(op)) {
        return NULL;
    }
    for (size_t k = 0; k < (size_t)length; k++) {
        roots[2 * k] = pynn_cos(2 * PYNN_PI * (double)k / length);
        roots[2 * k + 1] = -pynn_sin(2 * PYNN_PI * (double)k / length);
    }
    float *weights = filters->tensor.data;
    for (int32_t n = 0; n < length; n++) {
        double gain = window != NULL ? pynn_load_real(window, n) : 1;
        for (int32_t f = 0; f < 2 * bins; f++) {
            weights[f * length + n] = (float)(gain * roots[f / 2 * n % length * 2 + f % 2]);
        }
    }
    return filters;
}

/* A real signal with short, constant frames is convolved. NULL for any other. */
static pynn_slot *stft_by_convolving(pynn_onnx_op *op, pynn_slot *signal, bool onesided)
{
    const pynn_tensor *info = pynn_onnx_info(op, signal);
    const pynn_tensor *window = pynn_onnx_constant(op, WINDOW);
    int32_t step = positive_constant(op, STEP);
    int32_t length = pynn_onnx_has_input(op, LENGTH) || window == NULL
                         ? positive_constant(op, LENGTH)
                         : pynn_elements(window);
    if (info->dtype != PYNN_FLOAT32 || info->shape.rank != 3 || info->shape.dims[2] != 1 ||
        step == 0 || length == 0 || length > LONGEST_MATRIX_FRAME ||
        (pynn_onnx_has_input(op, WINDOW) && (window == NULL || pynn_elements(window) != length))) {
        return NULL;
    }
    int32_t bins = onesided ? length / 2 + 1 : length;
    pynn_convolution d = {.stride = {1, step}, .dilation = {1, 1}};
    pynn_slot *row = pynn_onnx_unsqueeze(op, signal, 1);
    pynn_slot *spectra =
        pynn_onnx_layer(op, &pynn_type_convolution2d, &d,
                        PYNN_FROM(row, transform_filters(op, bins, length, window)));
    return pynn_onnx_reshape(op, spectra, PYNN_LIST(0, -1, bins, 2));
}

static pynn_slot *scalar_input(pynn_onnx_op *op, int32_t input, pynn_dtype dtype)
{
    return pynn_onnx_cast(op, pynn_onnx_reshape(op, pynn_onnx_input(op, input), (pynn_ints){0}),
                          dtype);
}

static pynn_slot *stft_by_framing(pynn_onnx_op *op, pynn_slot *signal, bool onesided)
{
    pynn_slot *window = pynn_onnx_input(op, WINDOW);
    pynn_slot *total = pynn_onnx_size(op, signal, 1);
    pynn_slot *length = pynn_onnx_has_input(op, LENGTH) ? scalar_input(op, LENGTH, PYNN_INT64)
                        : window != NULL                ? pynn_onnx_size(op, window, 0)
                                                        : total;
    pynn_slot *limit = pynn_onnx_with(op, PYNN_BINARY_ADD, pynn_onnx_sub(op, total, length), 1);
    pynn_slot *zero = pynn_onnx_integer(op, 0);
    pynn_slot *starts = pynn_onnx_layer(op, &pynn_type_range, NULL,
                                        PYNN_FROM(zero, limit, scalar_input(op, STEP, PYNN_INT64)));
    starts = pynn_onnx_unsqueeze(op, starts, 1);
    pynn_slot *frames =
        pynn_onnx_gather(op, signal, pynn_onnx_add(op, starts, pynn_onnx_count_to(op, length)), 1);
    frames =
        window != NULL ? pynn_onnx_mul(op, frames, pynn_onnx_unsqueeze(op, window, 1)) : frames;
    return pynn_onnx_layer(op, &pynn_type_dft, &(pynn_dft){.axis = 2, .onesided = onesided},
                           PYNN_FROM(frames));
}

/* PyTorch leaves out the last axis of a real signal. */
static void map_stft(pynn_onnx_op *op)
{
    bool onesided = pynn_onnx_flag(op, "onesided", true);
    pynn_slot *signal = pynn_onnx_input(op, SIGNAL);
    signal = pynn_onnx_rank(op, signal) == 2 ? pynn_onnx_unsqueeze(op, signal, 2) : signal;
    pynn_slot *spectra = stft_by_convolving(op, signal, onesided);
    pynn_onnx_output(op, 0, spectra != NULL ? spectra : stft_by_framing(op, signal, onesided));
}

/* ---- Windows and filter banks ---- */

enum { HANN, HAMMING, BLACKMAN };

/* The sum of coefficient[k] * cos(2 pi k n / period). */
static void map_window(pynn_onnx_op *op)
{
    float alpha = op->opset < 29 ? 25 / 46.0F : pynn_onnx_float(op, "alpha", 0.54F);
    float beta = op->opset < 29 ? 21 / 46.0F : pynn_onnx_float(op, "beta", 0.46F);
    const double coefficients[][3] = {
        [HANN] = {0.5, -0.5}, [HAMMING] = {alpha, -beta}, [BLACKMAN] = {0.42, -0.5, 0.08}};
    const double *coefficient = coefficients[op->mapping->variant];
    pynn_slot *size = scalar_input(op, 0, PYNN_FLOAT64);
    pynn_slot *period =
        pynn_onnx_flag(op, "periodic", true) ? size : pynn_onnx_with(op, PYNN_BINARY_SUB, size, 1);
    pynn_slot *turns = pynn_onnx_div(op, pynn_onnx_count_to(op, size), period);
    pynn_slot *sum = pynn_onnx_scalar(op, size, coefficient[0]);
    for (int32_t k = 1; k <= (op->mapping->variant == BLACKMAN ? 2 : 1); k++) {
        pynn_slot *angles = pynn_onnx_scale(op, turns, 2 * PYNN_PI * k);
        pynn_slot *cosines = pynn_onnx_unary(op, PYNN_UNARY_COS, angles);
        sum = pynn_onnx_add(op, sum, pynn_onnx_scale(op, cosines, coefficient[k]));
    }
    pynn_onnx_output(op, 0,
                     pynn_onnx_cast(op, sum, pynn_onnx_dtype(op, "output_datatype", PYNN_FLOAT32)));
}

/* Triangles between bins that are evenly spaced on the mel scale, log(1 + hertz / 700). */
static void map_mel_matrix(pynn_onnx_op *op)
{
    enum { BANDS, POINTS, RATE, LOW, HIGH, INPUTS };
    double in[INPUTS];
    for (int32_t i = 0; i < INPUTS; i++) {
        const pynn_tensor *value = pynn_onnx_require_constant(op, i);
        in[i] = value != NULL && pynn_elements(value) == 1 ? pynn_load_real(value, 0) : NAN;
        if (!(in[i] >= (i < LOW) && in[i] < INT32_MAX)) {
            pynn_onnx_invalid(op, "input %d is %g, expected one number from %d", i, in[i], i < LOW);
            return;
        }
    }
    int32_t bands = (int32_t)in[BANDS];
    int32_t bins = (int32_t)in[POINTS] / 2 + 1;
    pynn_dtype dtype = pynn_onnx_dtype(op, "output_datatype", PYNN_FLOAT32);
    pynn_slot *matrix = pynn_onnx_new_constant(op, &(pynn_tensor){dtype, {2, {bins, bands}}});
    double low = pynn_log1p(in[LOW] / 700);
    double step = (pynn_log1p(in[HIGH] / 700) - low) / (in[BANDS] + 2);
    for (int32_t band = 0; matrix != NULL && band < bands; band++) {
        double corners[3];
        for (int32_t i = 0; i < 3; i++) {
            corners[i] = floor((in[POINTS] + 1) * 700 *
                               pynn_expm1(low + ((double)band + i) * step) / in[RATE]);
        }
        for (int32_t bin = 0; bin < bins; bin++) {
            double edge = corners[bin < corners[1] ? 0 : 2];
            double weight = bin == corners[1]    ? 1
                            : edge != corners[1] ? (bin - edge) / (corners[1] - edge)
                                                 : 0;
            pynn_store_real(&matrix->tensor, bin * bands + band, fmax(weight, 0));
        }
    }
    pynn_onnx_output(op, 0, matrix);
}

const pynn_onnx_mapping pynn_onnx_signal_operators[] = {
    {"BlackmanWindow", map_window, 1, 1, BLACKMAN},
    {"DFT", map_dft, 1, 3},
    {"HammingWindow", map_window, 1, 1, HAMMING},
    {"HannWindow", map_window, 1, 1, HANN},
    {"MelWeightMatrix", map_mel_matrix, 5, 5},
    {"STFT", map_stft, 2, 4},
    {0},
};
