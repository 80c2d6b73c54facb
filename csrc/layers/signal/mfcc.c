/* Mfcc sums each frame's magnitudes into triangular bands that are evenly spaced in mels, and takes
 * the cosine transform (DCT-II) of their logarithms. */
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/signal/audio.h"

#include <math.h>
#include <string.h>

static const double SMALLEST_ENERGY = 1e-12;

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_mfcc, sample_rate, INT),       PYNN_FIELD(pynn_mfcc, lower_frequency, FLOAT),
    PYNN_FIELD(pynn_mfcc, upper_frequency, FLOAT), PYNN_FIELD(pynn_mfcc, bands, INT),
    PYNN_FIELD(pynn_mfcc, coefficients, INT),      {0},
};

static const pynn_mfcc defaults = {16000, 20, 4000, 40, 13};
static const pynn_input inputs[] = {{"spectrogram"}, {"sample_rate", PYNN_OPTIONAL}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_mfcc *d = node->descriptor;
    PYNN_TRY(pynn_expect_rank(node, PYNN_MFCC_SPECTROGRAM, 3, error));
    outputs[0] = node->inputs[PYNN_MFCC_SPECTROGRAM]->shape;
    return pynn_narrow_size(node, d->coefficients, &outputs[0].dims[2], error);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_mfcc *d = node->descriptor;
    if (d->coefficients < 1 || d->coefficients > d->bands) {
        return pynn_node_invalid(node, error, "coefficients is %d, expected 1 to the %d bands",
                                 d->coefficients, d->bands);
    }
    if (!(d->lower_frequency >= 0 && d->lower_frequency < d->upper_frequency)) {
        return pynn_node_invalid(node, error, "the frequencies are %g to %g, expected rising ones",
                                 d->lower_frequency, d->upper_frequency);
    }
    int32_t bins = node->inputs[PYNN_MFCC_SPECTROGRAM]->shape.dims[2];
    if (bins == 0 || bins == 1) {
        return pynn_node_invalid(node, error, "the spectrogram has %d bin(s), expected 2 or more",
                                 bins);
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_MFCC_SAMPLE_RATE, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_MFCC_SAMPLE_RATE, 1, error));
    return pynn_check_same_dtype(node, error);
}

static double mel_of(double hertz)
{
    return 1127 * pynn_log1p(hertz / 700);
}

/* Band b has its peak at position b + 1, and falls to 0 at the positions on either side. */
typedef struct {
    int32_t first_bin;
    int32_t last_bin;
    double *positions; /* of each bin */
    double *cosines;   /* (coefficients, bands) */
    double *energies;  /* one for each whole position, so the bands' start at 1 */
} filter_bank;

static pynn_status create_bank(const pynn_node *node, pynn_context *context, filter_bank *bank,
                               pynn_error *error)
{
    const pynn_mfcc *d = node->descriptor;
    int32_t bins = node->inputs[PYNN_MFCC_SPECTROGRAM]->shape.dims[2];
    pynn_number rate;
    PYNN_TRY(pynn_read_number(node, PYNN_MFCC_SAMPLE_RATE, d->sample_rate, &rate, error));
    double hertz_per_bin = 0.5 * rate.value / (bins - 1);
    if (rate.value < 1 || d->upper_frequency / hertz_per_bin >= bins) {
        return pynn_node_bad_value(node, error,
                                   "the sample rate is %d, expected at least twice the upper "
                                   "frequency of %g",
                                   rate.value, d->upper_frequency);
    }
    bank->first_bin = (int32_t)fmin(1.5 + d->lower_frequency / hertz_per_bin, bins);
    bank->last_bin = (int32_t)(d->upper_frequency / hertz_per_bin);
    bank->positions = pynn_scratch(context, bins, sizeof(double), error);
    PYNN_TRY_POINTER(bank->positions, error);
    bank->cosines = pynn_scratch(context, d->coefficients, d->bands * sizeof(double), error);
    PYNN_TRY_POINTER(bank->cosines, error);
    bank->energies = pynn_scratch(context, (size_t)d->bands + 2, sizeof(double), error);
    PYNN_TRY_POINTER(bank->energies, error);
    double lowest = mel_of(d->lower_frequency);
    double spacing = (mel_of(d->upper_frequency) - lowest) / (d->bands + 1.0);
    for (int32_t bin = bank->first_bin; bin <= bank->last_bin; bin++) {
        bank->positions[bin] = (mel_of(bin * hertz_per_bin) - lowest) / spacing;
    }
    double *cosine = bank->cosines;
    for (int32_t k = 0; k < d->coefficients; k++) {
        PYNN_TRY(pynn_poll(context, error));
        for (int32_t band = 0; band < d->bands; band++) {
            *cosine++ = sqrt(2.0 / d->bands) * pynn_cos(k * (PYNN_PI / d->bands) * (band + 0.5));
        }
    }
    return PYNN_OK;
}

static void transform_frame(const pynn_mfcc *d, const filter_bank *bank, const float *powers,
                            float *output)
{
    double *energies = memset(bank->energies, 0, ((size_t)d->bands + 2) * sizeof(double));
    for (int32_t bin = bank->first_bin; bin <= bank->last_bin; bin++) {
        size_t below = (size_t)fmin(fmax(bank->positions[bin], 0), d->bands);
        double fraction = bank->positions[bin] - (double)below;
        double magnitude = sqrt((double)powers[bin]);
        energies[below] += magnitude * (1 - fraction);
        energies[below + 1] += magnitude * fraction;
    }
    double *bands = energies + 1;
    for (int32_t band = 0; band < d->bands; band++) {
        bands[band] = pynn_log(bands[band] < SMALLEST_ENERGY ? SMALLEST_ENERGY : bands[band]);
    }
    const double *cosine = bank->cosines;
    for (int32_t k = 0; k < d->coefficients; k++) {
        double sum = 0;
        for (int32_t band = 0; band < d->bands; band++) {
            sum += *cosine++ * bands[band];
        }
        output[k] = (float)sum;
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_mfcc *d = node->descriptor;
    const pynn_tensor *input = node->inputs[PYNN_MFCC_SPECTROGRAM];
    filter_bank bank = {0};
    PYNN_TRY(create_bank(node, context, &bank, error));
    size_t frames = pynn_shape_product(&input->shape, 0, 2);
    for (size_t frame = 0; frame < frames; frame++) {
        PYNN_TRY(pynn_poll(context, error));
        transform_frame(d, &bank, (const float *)input->data + frame * input->shape.dims[2],
                        (float *)node->outputs[0]->data + frame * d->coefficients);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_mfcc = {
    .name = "Mfcc",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_mfcc),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
};
