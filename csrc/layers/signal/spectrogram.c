#include "base/fft.h"
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/signal/audio.h"

#include <math.h>

enum { LONGEST_WINDOW = 1 << 30 };

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_audio_spectrogram, window_size, INT),
    PYNN_FIELD(pynn_audio_spectrogram, stride, INT),
    PYNN_FIELD(pynn_audio_spectrogram, squared, BOOL),
    {0},
};

static int32_t transform_length(const pynn_audio_spectrogram *d)
{
    int32_t length = 2;
    while (length < d->window_size) {
        length *= 2;
    }
    return length;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_audio_spectrogram *d = node->descriptor;
    PYNN_TRY(pynn_expect_rank(node, 0, 2, error));
    if (d->window_size < 2 || d->window_size > LONGEST_WINDOW || d->stride < 1) {
        return pynn_node_invalid(node, error,
                                 "window_size is %d and stride %d, expected 2 to %d and 1 or more",
                                 d->window_size, d->stride, LONGEST_WINDOW);
    }
    const int32_t *dims = node->inputs[0]->shape.dims;
    int32_t frames = dims[0] < d->window_size ? 0 : (dims[0] - d->window_size) / d->stride + 1;
    outputs[0] = (pynn_shape){
        3, {dims[1], dims[0] == PYNN_UNKNOWN ? PYNN_UNKNOWN : frames, transform_length(d) / 2 + 1}};
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_audio_spectrogram *d = node->descriptor;
    const int32_t *dims = node->outputs[0]->shape.dims;
    size_t channels = dims[0];
    size_t frames = dims[1];
    pynn_fft_rows row = {.count = 1, .width = d->window_size, .length = transform_length(d)};
    pynn_fft_table table;
    PYNN_TRY(pynn_fft_table_create(row.length, context->scratch, &table, error));
    void *lanes = pynn_scratch(context, row.length, PYNN_FFT_LANES * sizeof(pynn_fft_root), error);
    PYNN_TRY_POINTER(lanes, error);
    double *window = pynn_scratch(context, row.width, sizeof *window, error);
    PYNN_TRY_POINTER(window, error);
    float *frame = pynn_scratch(context, row.width, sizeof *frame, error);
    PYNN_TRY_POINTER(frame, error);
    row.samples = frame;
    row.bins = pynn_scratch(context, pynn_fft_row_floats(row.length), sizeof(float), error);
    PYNN_TRY_POINTER(row.bins, error);
    for (size_t i = 0; i < row.width; i++) {
        window[i] = 0.5 - 0.5 * pynn_cos(2 * PYNN_PI * (double)i / (double)row.width);
    }
    const float *audio = node->inputs[0]->data;
    float *output = node->outputs[0]->data;
    for (size_t n = 0; n < channels * frames; n++) {
        PYNN_TRY(pynn_poll(context, error));
        const float *first = audio + n % frames * d->stride * channels + n / frames;
        for (size_t i = 0; i < row.width; i++) {
            frame[i] = (float)(first[i * channels] * window[i]);
        }
        pynn_fft_transform_rows(&table, &row, lanes);
        for (size_t bin = 0; bin < (size_t)dims[2]; bin++) {
            double real = row.bins[2 * bin];
            double imaginary = row.bins[2 * bin + 1];
            double power = real * real + imaginary * imaginary;
            *output++ = (float)(d->squared ? power : sqrt(power));
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_audio_spectrogram = {
    .name = "AudioSpectrogram",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .fields = fields,
    .descriptor_size = sizeof(pynn_audio_spectrogram),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer,
    .check = pynn_check_same_dtype,
    .run = run,
};
