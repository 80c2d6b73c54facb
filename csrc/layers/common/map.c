#include "layers/common/map.h"

#include <math.h>

pynn_status pynn_map_real(const pynn_node *node, pynn_real_function *function,
                          pynn_context *context, pynn_error *error)
{
    int32_t count = pynn_elements(node->outputs[0]);
    pynn_arithmetic arithmetic = pynn_arithmetic_of(node);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_store_result(arithmetic, node->outputs[0], i,
                          function(node, pynn_load_real(node->inputs[0], i)));
    }
    return PYNN_OK;
}

pynn_status pynn_map_centred(const pynn_node *node, pynn_centred_function *function,
                             const void *parameters, pynn_context *context, pynn_error *error)
{
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t x = pynn_load_centred(node->inputs[0], i);
        pynn_store_centred(node->outputs[0], i, function(parameters, x));
    }
    return PYNN_OK;
}

/* NaN gives 0. */
static int16_t saturate(double whole)
{
    return (int16_t)(isnan(whole) ? 0 : fmin(fmax(whole, INT16_MIN), INT16_MAX));
}

static double narrow(const pynn_curve_domain *domain, double value)
{
    return domain->single_precision ? (float)value : value;
}

/* The function at `x`, in output steps. */
static double sample(const pynn_curve_domain *domain, pynn_real_function *function,
                     const pynn_node *node, double x)
{
    return narrow(domain, narrow(domain, function(node, narrow(domain, x))) * domain->gain);
}

void pynn_curve_fit(pynn_curve *curve, pynn_curve_domain domain, pynn_real_function *function,
                    const pynn_node *node)
{
    const pynn_curve_domain *d = &domain;
    double step = narrow(d, d->last - d->first) / 512;
    for (int32_t i = 0; i < 512; i++) {
        /* Each knot moves by half of the error that its piece would have in the middle. */
        double x = narrow(d, d->first + narrow(d, i * step));
        double start = round(sample(d, function, node, x));
        double middle = round(sample(d, function, node, x + step / 2));
        double end = sample(d, function, node, d->first + narrow(d, (i + 1) * step));
        double bias = round((round(narrow(d, start + end) / 2) - middle) / 2);
        curve->knots[i] = saturate(isfinite(bias) ? start - bias : start);
    }
    curve->knots[512] = saturate(round(sample(d, function, node, d->last)));
}

int16_t pynn_curve_at(const pynn_curve *curve, int64_t x)
{
    int64_t position = pynn_clamp(x, INT16_MIN, INT16_MAX) - INT16_MIN;
    const int16_t *knot = &curve->knots[position / 128];
    return (int16_t)(knot[0] + (((knot[1] - knot[0]) * (position % 128) + 64) >> 7));
}

static int64_t follow_curve(const void *curve, int64_t x)
{
    return pynn_curve_at(curve, x);
}

/* `zero` points at the entry of 0. */
static int64_t look_up(const void *zero, int64_t x)
{
    return ((const int16_t *)zero)[x];
}

pynn_status pynn_map_table(const pynn_node *node, pynn_real_function *function,
                           pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    float from = pynn_scale(input, 0);
    float to = pynn_scale(node->outputs[0], 0);
    if (input->dtype == PYNN_INT16) {
        pynn_curve_domain domain = {from * INT16_MIN, from * INT16_MAX,
                                    65536 / (to * INT16_MAX - to * INT16_MIN), true};
        pynn_curve curve;
        pynn_curve_fit(&curve, domain, function, node);
        return pynn_map_centred(node, follow_curve, &curve, context, error);
    }
    int16_t table[256];
    int64_t zero = pynn_zero_point(input, 0) - pynn_dtype_range(input->dtype).low;
    for (int32_t i = 0; i < 256; i++) {
        table[i] = saturate(roundf((float)function(node, from * (float)(i - zero)) * (1 / to)));
    }
    return pynn_map_centred(node, look_up, &table[zero], context, error);
}
