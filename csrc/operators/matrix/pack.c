/* Packing is a transposition of groups. It goes through blocks of four channels and a few cache
 * lines of depth, so that all its conversions have a fixed length and become vector code. */
#include "operators/matrix/pack.h"

#include "tensor/elements.h"

#include <string.h>

enum { BLOCK_CHANNELS = 4, BLOCK_DEPTH = 64 };

typedef union {
    float reals[BLOCK_DEPTH];
    int16_t words[BLOCK_DEPTH];
    int8_t bytes[BLOCK_DEPTH];
} run;

typedef uint32_t four __attribute__((vector_size(16)));

typedef struct {
    const pynn_product *product;
    const pynn_weight_view *view;
    size_t channels;
    size_t width;
    size_t source_size; /* of an element */
    size_t packed_size;
    const pynn_tensor *weights;
    size_t first_channel; /* of the panel, for the weights' scales */
    bool ready;           /* a channel's weights are consecutive, and in their packed form */
} packer;

static void gather_floats(const float *from, ptrdiff_t step, size_t count, run *to)
{
    for (size_t i = 0; i < count; i++) {
        to->reals[i] = from[(ptrdiff_t)i * step];
    }
    memset(to->reals + count, 0, (BLOCK_DEPTH - count) * sizeof(float));
}

static void gather_integers(const packer *k, const int8_t *from, size_t count, run *to)
{
    int8_t flip = k->product->weights == PYNN_UINT8 ? INT8_MIN : 0;
    int8_t zero = (int8_t)(k->packed_size > 1 ? k->product->weight_zero_point : 0);
    ptrdiff_t step = k->view->depth_step;
    int8_t bytes[BLOCK_DEPTH];
    if (step == 1 && count == BLOCK_DEPTH) {
        memcpy(bytes, from, BLOCK_DEPTH);
    } else if (step == 1) {
        memcpy(memset(bytes, zero ^ flip, BLOCK_DEPTH), from, count);
    } else {
        memset(bytes, zero ^ flip, BLOCK_DEPTH);
        for (size_t i = 0; i < count; i++) {
            bytes[i] = from[(ptrdiff_t)i * step];
        }
    }
    if (k->packed_size == 1) {
        for (size_t i = 0; i < BLOCK_DEPTH; i++) {
            to->bytes[i] = (int8_t)(bytes[i] ^ flip);
        }
    } else {
        for (size_t i = 0; i < BLOCK_DEPTH; i++) {
            to->words[i] = (int16_t)((bytes[i] ^ flip) - zero);
        }
    }
}

static void gather_dequantized(const packer *k, const int8_t *from, size_t count, float scale,
                               run *to)
{
    run integers;
    gather_integers(k, from, count, &integers);
    for (size_t i = 0; i < BLOCK_DEPTH; i++) {
        to->reals[i] = (float)integers.words[i] * scale;
    }
}

/* `count` weights of one channel in their packed form. */
static const void *fetch(const packer *k, const void *from, size_t count, size_t channel,
                         run *buffer)
{
    if (k->packed_size != sizeof(float)) {
        gather_integers(k, from, count, buffer);
    } else if (k->source_size == 1) {
        gather_dequantized(k, from, count,
                           pynn_scale(k->weights, (int32_t)(k->first_channel + channel)), buffer);
    } else {
        gather_floats(from, k->view->depth_step, count, buffer);
    }
    return buffer;
}

static void transpose_four(const uint8_t *const from[BLOCK_CHANNELS], size_t at, uint8_t *to,
                           size_t stride)
{
    four a;
    four b;
    four c;
    four d;
    memcpy(&a, from[0] + at, sizeof a);
    memcpy(&b, from[1] + at, sizeof b);
    memcpy(&c, from[2] + at, sizeof c);
    memcpy(&d, from[3] + at, sizeof d);
    four first = {a[0], b[0], c[0], d[0]};
    four second = {a[1], b[1], c[1], d[1]};
    four third = {a[2], b[2], c[2], d[2]};
    four fourth = {a[3], b[3], c[3], d[3]};
    memcpy(to, &first, sizeof first);
    memcpy(to + stride, &second, sizeof second);
    memcpy(to + 2 * stride, &third, sizeof third);
    memcpy(to + 3 * stride, &fourth, sizeof fourth);
}

static inline void interleave(const uint8_t *const from[BLOCK_CHANNELS], size_t groups,
                              size_t group_bytes, uint8_t *to, size_t stride)
{
    size_t g = 0;
    for (; group_bytes == sizeof(uint32_t) && g + 4 <= groups; g += 4) {
        transpose_four(from, g * group_bytes, to + g * stride, stride);
    }
    for (; g < groups; g++) {
        for (size_t c = 0; c < BLOCK_CHANNELS; c++) {
            memcpy(to + g * stride + c * group_bytes, from[c] + g * group_bytes, group_bytes);
        }
    }
}

/* Four rows of sixteen neighbouring channels become their groups of four. */
static void interleave_rows(const uint8_t *restrict from, ptrdiff_t step, uint8_t flip,
                            uint8_t *restrict to)
{
    for (ptrdiff_t c = 0; c < 16; c++) {
        to[4 * c] = from[c] ^ flip;
        to[4 * c + 1] = from[step + c] ^ flip;
        to[4 * c + 2] = from[2 * step + c] ^ flip;
        to[4 * c + 3] = from[3 * step + c] ^ flip;
    }
}

/* Weights whose channels are neighbours need no transposition. False if no shortcut applies. */
static bool pack_rows(const packer *k, const uint8_t *from, size_t count, uint8_t *to)
{
    size_t group = k->product->tile->group;
    ptrdiff_t step = k->view->depth_step * (ptrdiff_t)k->source_size;
    if (k->source_size == sizeof(float) && group == 1) {
        for (size_t i = 0; i < count; i++, to += k->width * sizeof(float)) {
            memcpy(to, from + (ptrdiff_t)i * step, k->channels * sizeof(float));
            memset(to + k->channels * sizeof(float), 0, (k->width - k->channels) * sizeof(float));
        }
        return true;
    }
    if (k->packed_size != 1 || group != 4 || count % 4 != 0 || k->channels % 16 != 0) {
        return false;
    }
    for (size_t i = 0; i < count; i += 4) {
        for (size_t c = 0; c < k->channels; c += 16) {
            interleave_rows(from + (ptrdiff_t)i * step + c, step,
                            k->product->weights == PYNN_UINT8 ? 0x80 : 0,
                            to + i * k->width + 4 * c);
        }
    }
    return true;
}

/* Packs up to BLOCK_DEPTH weights of every channel, and returns the end of what it wrote. */
static uint8_t *pack_block(const packer *k, const uint8_t *from, size_t count, uint8_t *to)
{
    static const run zeros;
    size_t groups = pynn_divide_up(count, k->product->tile->group);
    size_t group_bytes = k->product->tile->group * k->packed_size;
    size_t stride = k->width * group_bytes;
    ptrdiff_t channel_bytes = k->view->channel_step * (ptrdiff_t)k->source_size;
    if (k->view->channel_step == 1 && pack_rows(k, from, count, to)) {
        return to + groups * stride;
    }
    bool in_place = k->ready && count % k->product->tile->group == 0;
    for (size_t first = 0; first < k->width; first += BLOCK_CHANNELS) {
        run buffers[BLOCK_CHANNELS];
        const uint8_t *runs[BLOCK_CHANNELS];
        for (size_t c = 0; c < BLOCK_CHANNELS; c++) {
            runs[c] = (const uint8_t *)&zeros;
            if (first + c < k->channels) {
                const uint8_t *own = from + (ptrdiff_t)(first + c) * channel_bytes;
                runs[c] = in_place ? own : fetch(k, own, count, first + c, &buffers[c]);
            }
        }
        if (group_bytes == 4) {
            interleave(runs, groups, 4, to + first * 4, stride);
        } else if (group_bytes == 1) {
            interleave(runs, groups, 1, to + first, stride);
        } else if (group_bytes == 8) {
            interleave(runs, groups, 8, to + first * 8, stride);
        } else {
            interleave(runs, groups, group_bytes, to + first * group_bytes, stride);
        }
    }
    return to + groups * stride;
}

static void pack_weights(const packer *k, const uint8_t *data, size_t first_channel, uint8_t *to)
{
    const pynn_weight_view *view = k->view;
    size_t depth = k->product->depth;
    for (size_t segment = 0; segment < k->product->segments; segment++) {
        ptrdiff_t start = view->start + (ptrdiff_t)first_channel * view->channel_step +
                          (ptrdiff_t)(segment / view->segment_columns) * view->segment_row_step +
                          (ptrdiff_t)(segment % view->segment_columns) * view->segment_column_step;
        for (size_t done = 0; done < depth; done += BLOCK_DEPTH) {
            ptrdiff_t at = start + (ptrdiff_t)done * view->depth_step;
            to = pack_block(k, data + at * (ptrdiff_t)k->source_size,
                            (size_t)pynn_min((int64_t)(depth - done), BLOCK_DEPTH), to);
        }
    }
}

/* The sum of each channel's weights less their zero point: their product with a row of ones. */
static void sum_channels(const packer *k, const uint8_t *weights, int32_t sums[PYNN_MAX_PANEL])
{
    enum { ONES = 256 };
    static const uint32_t start = 0;
    const pynn_product *p = k->product;
    const pynn_integer_matrix *integer = p->kernels->integer;
    union {
        int16_t words[ONES];
        int8_t bytes[ONES];
    } ones;
    for (size_t i = 0; i < ONES; i++) {
        ones.words[i] = integer->row_form == PYNN_FORM_INT16 ? 1 : 0x0101;
    }
    int32_t zero_point = integer->weight_form == PYNN_FORM_INT16 ? 0 : p->weight_zero_point;
    for (size_t c = 0; c < k->width; c++) {
        sums[c] = (int32_t)((uint32_t)-zero_point * (uint32_t)(p->segments * p->depth));
    }
    size_t length = p->segments * pynn_round_up(p->depth, p->tile->group);
    for (size_t done = 0; done < length; done += ONES) {
        _Alignas(PYNN_ALIGNMENT) int32_t so_far[PYNN_MAX_PANEL] = {0};
        memcpy(so_far, sums, k->width * sizeof *sums);
        const uint8_t *part = weights + done * k->width * k->packed_size;
        size_t depth = (size_t)pynn_min((int64_t)(length - done), ONES);
        p->multiply_integers(&(pynn_matrix_rows){&ones, &start, &start, 1, 1, depth},
                             &(pynn_matrix_panel){part, so_far, part, k->width, sums},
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
                                  const int32_t *sums, pynn_dynamic_channels *to)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    for (size_t c = 0; c < count; c++) {
        to->weight_sums[c] = sums[c];
        to->scales[c] = pynn_scale(node->inputs[PYNN_WEIGHTS], (int32_t)(first + c));
        to->biases[c] = bias != NULL ? (float)pynn_load_real(bias, first + c) : 0;
    }
}

void pynn_pack_channels(const pynn_product *product, const pynn_node *node, size_t first,
                        size_t count, const int32_t *sums, void *panel)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    memset(panel, 0, product->weights_offset);
    if (product->kind == PYNN_PRODUCT_DYNAMIC) {
        pack_dynamic_channels(node, first, count, sums,
                              (void *)((uint8_t *)panel + product->scales_offset));
        return;
    }
    if (product->kind != PYNN_PRODUCT_FLOAT) {
        pack_integer_channels(product, node, first, count, sums, panel);
        return;
    }
    if (bias != NULL) {
        memcpy(panel, (const float *)bias->data + first, count * sizeof(float));
    }
    float *scales = (void *)((uint8_t *)panel + product->scales_offset);
    for (size_t c = 0; product->weight_size == 1 && c < count; c++) {
        scales[c] = pynn_scale(node->inputs[PYNN_WEIGHTS], (int32_t)(first + c));
    }
}

void pynn_pack_panel(const pynn_product *product, const pynn_node *node,
                     const pynn_weight_view *view, size_t panel, void *packed)
{
    size_t channels = pynn_panel_channels(product, panel);
    packer k = {product,
                view,
                channels,
                pynn_round_up(channels, product->tile->lanes),
                pynn_dtype_size(product->weights),
                product->weight_size,
                node->inputs[PYNN_WEIGHTS],
                view->first_channel + panel * product->panel_channels};
    k.ready =
        view->depth_step == 1 && k.source_size == k.packed_size && product->weights != PYNN_UINT8;
    uint8_t *to = (uint8_t *)packed + panel * product->panel_bytes;
    size_t first = panel * product->panel_channels;
    pack_weights(&k, node->inputs[PYNN_WEIGHTS]->data, first, to + product->weights_offset);
    int32_t sums[PYNN_MAX_PANEL] = {0};
    if (product->kind != PYNN_PRODUCT_FLOAT) {
        sum_channels(&k, to + product->weights_offset, sums);
    }
    pynn_pack_channels(product, node, k.first_channel, channels, sums, to);
}

void pynn_pack_matrix(const pynn_product *product, const pynn_node *node,
                      const pynn_weight_view *view, void *packed)
{
    for (size_t panel = 0; panel < product->panels; panel++) {
        pynn_pack_panel(product, node, view, panel, packed);
    }
}
