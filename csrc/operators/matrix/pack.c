/* Packs whole panels, and what they hold for each channel: biases, scales and zero points. */
#include "operators/matrix/pack.h"

#include "tensor/elements.h"

#include <string.h>

/* The sum of each channel's weights less their zero point: their product with a row of ones. */
static void sum_channels(const pynn_product *p, const pynn_tensor *tensor, size_t first,
                         size_t panel, const uint8_t *weights, int32_t sums[PYNN_MAX_PANEL])
{
    enum { ONES = 256 };
    static const uint32_t start = 0;
    union {
        int16_t words[ONES];
        int8_t bytes[ONES];
    } ones;
    for (size_t i = 0; i < ONES; i++) {
        ones.words[i] = p->kernels->integer->row_form == PYNN_FORM_INT16 ? 1 : 0x0101;
    }
    for (size_t c = 0; p->format != PYNN_WEIGHTS_16_BIT && c < pynn_panel_channels(p, panel); c++) {
        sums[c] = (int32_t)((uint32_t)-pynn_int8_zero_point(tensor, first + c) *
                            (uint32_t)(p->segments * p->depth));
    }
    size_t width = pynn_panel_width(p, panel);
    size_t length = p->segments * pynn_round_up(p->depth, p->group);
    for (size_t done = 0; done < length; done += ONES) {
        _Alignas(PYNN_ALIGNMENT) int32_t so_far[PYNN_MAX_PANEL] = {0};
        _Alignas(PYNN_ALIGNMENT) int8_t widened[ONES * PYNN_MAX_PANEL];
        memcpy(so_far, sums, width * sizeof *sums);
        const void *part = weights + pynn_weight_bytes(p->format, done * width);
        size_t depth = (size_t)pynn_min((int64_t)(length - done), ONES);
        if (p->format == PYNN_WEIGHTS_4_BIT) {
            pynn_widen_nibbles(part, depth * width, widened);
            part = widened;
        }
        p->multiply_integers(&(pynn_matrix_rows){&ones, &start, &start, 1, 1, depth},
                             &(pynn_matrix_panel){part, so_far, part, width, sums},
                             &(pynn_integer_finish){0});
    }
}

/* What an input of 0 is worth once staged, with its planes put back together. */
static int64_t staged_zero(const pynn_product *p)
{
    int64_t offset = p->kernels->integer->row_form == PYNN_FORM_UINT8 ? 128 : 0;
    if (p->input == PYNN_INT16) {
        return p->input_zero_point + 256 * offset + offset - 128;
    }
    return p->input_zero_point + offset - (p->input == PYNN_UINT8 ? 128 : 0);
}

static void pack_integer_channels(const pynn_product *p, const pynn_node *node, size_t first,
                                  size_t count, const int32_t *sums, uint8_t *panel)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    bool per_channel = node->inputs[PYNN_WEIGHTS]->quantization.count > 1;
    int32_t *biases = (int32_t *)panel;
    pynn_scaling scalings[PYNN_MAX_PANEL] = {0};
    pynn_scaling scaling = {0};

    int64_t zero = staged_zero(p);
    for (size_t c = 0; c < count; c++) {
        uint64_t offset = bias != NULL ? (uint64_t)pynn_load_integer(bias, first + c) : 0;
        offset -= (uint64_t)(zero * sums[c]);
        if (pynn_dtype_in(p->output, PYNN_QUANTIZED) && (per_channel || c == 0)) {
            scaling = pynn_weighted_scaling(node, (int32_t)(first + c), p->float_product);
        }
        if (p->kind == PYNN_PRODUCT_WORDS) {
            ((pynn_word_channel *)(panel + p->scales_offset))[c] =
                (pynn_word_channel){(int64_t)offset, scaling};
        } else {
            biases[c] = (int32_t)offset;
            scalings[c] = scaling;
        }
    }
    if (p->kind == PYNN_PRODUCT_BYTES) {
        const pynn_integer_matrix *integer = p->kernels->integer;
        integer->prepare_scales(scalings, pynn_round_up(count, integer->tile.lanes), biases,
                                panel + p->scales_offset);
    }
}

static void pack_dynamic_channels(const pynn_node *node, size_t first, size_t count,
                                  const int32_t *sums, pynn_dynamic_channels to)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    for (size_t c = 0; c < count; c++) {
        to.weight_sums[c] = sums[c];
        to.scales[c] = pynn_scale(node->inputs[PYNN_WEIGHTS], (int32_t)(first + c));
        to.biases[c] = bias != NULL ? (float)pynn_load_real(bias, first + c) : 0;
    }
}

void pynn_pack_channels(const pynn_product *product, const pynn_node *node, size_t first,
                        size_t count, const int32_t *sums, void *panel)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    memset(panel, 0, product->weights_offset);
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        if (bias != NULL) {
            memcpy(panel, (const float *)bias->data + first, count * sizeof(float));
        }
        return;
    }
    if (product->kind == PYNN_PRODUCT_DYNAMIC) {
        pack_dynamic_channels(node, first, count, sums, pynn_dynamic_channels_of(product, panel));
    } else {
        pack_integer_channels(product, node, first, count, sums, panel);
    }
    int32_t *factors = (void *)((uint8_t *)panel + product->factors_offset);
    for (size_t c = 0; product->zero_points_vary && c < count; c++) {
        factors[c] = -pynn_int8_zero_point(node->inputs[PYNN_WEIGHTS], first + c);
    }
}

void pynn_pack_panel(const pynn_product *product, const pynn_node *node,
                     const pynn_weight_view *view, size_t panel, void *packed)
{
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    uint8_t *to = (uint8_t *)packed + panel * product->panel_bytes;
    size_t first = view->first_channel + panel * product->panel_channels;
    pynn_pack_weights(product, weights, view, panel, to + product->weights_offset);
    int32_t sums[PYNN_MAX_PANEL] = {0};
    if (product->kind != PYNN_PRODUCT_FLOAT) {
        sum_channels(product, weights, first, panel, to + product->weights_offset, sums);
    }
    pynn_pack_channels(product, node, first, pynn_panel_channels(product, panel), sums, to);
}

void pynn_pack_matrix(const pynn_product *product, const pynn_node *node,
                      const pynn_weight_view *view, void *packed)
{
    for (size_t panel = 0; panel < product->panels; panel++) {
        pynn_pack_panel(product, node, view, panel, packed);
    }
}
