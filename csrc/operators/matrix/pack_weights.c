/* Packing is a transposition of groups. It goes through pieces of four channels and a few cache
 * lines of depth, so that all its conversions have a fixed length and become vector code. */
#include "operators/matrix/pack.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <string.h>

enum { PIECE_CHANNELS = 4, PIECE_DEPTH = 64 };

typedef union {
    float reals[PIECE_DEPTH];
    int16_t words[PIECE_DEPTH];
    uint8_t bytes[PIECE_DEPTH];
} run;

typedef uint32_t four __attribute__((vector_size(16)));

typedef struct {
    const pynn_product *product;
    const pynn_weight_view *view;
    const pynn_tensor *weights;
    size_t channels;
    size_t width;
    size_t first_channel; /* of the panel, for the weights' scales */
    size_t group_bytes;
    bool same_format; /* the panel has the tensor's own bits, but for `flip` */
    uint8_t flip;     /* turns signed integers into unsigned ones, or the reverse */
} packer;

static inline void gather_spaced(const uint8_t *from, ptrdiff_t step, size_t count, size_t size,
                                 uint8_t *to)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * size, from + (ptrdiff_t)i * step * (ptrdiff_t)size, size);
    }
}

/* `count` weights of one channel as the tensor has them, and then what `flip` makes a 0. */
static void gather(const packer *k, ptrdiff_t at, size_t count, run *to)
{
    ptrdiff_t step = k->view->depth_step;
    size_t size = pynn_dtype_size(k->weights->dtype);
    if (pynn_dtype_in(k->weights->dtype, PYNN_4_BIT)) {
        uint8_t nibbles[PIECE_DEPTH];
        memset(nibbles, k->weights->dtype == PYNN_UINT4 ? 8 : 0, sizeof nibbles);
        for (size_t i = 0; i < count; i++) {
            nibbles[i] = (uint8_t)pynn_nibble(k->weights->data, (size_t)(at + (ptrdiff_t)i * step));
        }
        for (size_t i = 0; i < PIECE_DEPTH / 2; i++) {
            to->bytes[i] = (uint8_t)(nibbles[2 * i] | nibbles[2 * i + 1] << 4);
        }
        return;
    }
    const uint8_t *from = (const uint8_t *)k->weights->data + at * (ptrdiff_t)size;
    uint8_t *bytes = (uint8_t *)to;
    if (step == 1) {
        memcpy(bytes, from, count * size);
    } else if (size == 1) {
        gather_spaced(from, step, count, 1, bytes);
    } else if (size == 2) {
        gather_spaced(from, step, count, 2, bytes);
    } else {
        gather_spaced(from, step, count, 4, bytes);
    }
    memset(bytes + count * size, k->flip, (PIECE_DEPTH - count) * size);
}

/* 8-bit weights less their zero point, and then zeros. */
static void gather_centred(const packer *k, ptrdiff_t at, size_t count, size_t channel, run *to)
{
    run stored;
    gather(k, at, count, &stored);
    uint8_t flip = k->weights->dtype == PYNN_INT8 ? 0x80 : 0;
    int16_t zero = (int16_t)(pynn_zero_point(k->weights, (int32_t)channel) + flip);
    for (size_t i = 0; i < PIECE_DEPTH; i++) {
        to->words[i] = (int16_t)((stored.bytes[i] ^ flip) - zero);
    }
    memset(to->words + count, 0, (PIECE_DEPTH - count) * sizeof(int16_t));
}

static void gather_reals(const packer *k, ptrdiff_t at, size_t count, size_t channel, run *to)
{
    if (pynn_dtype_in(k->weights->dtype, PYNN_8_BIT) && !pynn_is_compact(k->weights)) {
        run centred;
        gather_centred(k, at, count, channel, &centred);
        float scale = pynn_scale(k->weights, (int32_t)channel);
        for (size_t i = 0; i < PIECE_DEPTH; i++) {
            to->reals[i] = (float)centred.words[i] * scale;
        }
        return;
    }
    *to = (run){0};
    for (size_t i = 0; i < count; i++, at += k->view->depth_step) {
        to->reals[i] = (float)pynn_load_real(k->weights, (size_t)at);
    }
}

/* `count` weights of one channel in the panel's format, but for `flip`. */
static const uint8_t *fetch(const packer *k, ptrdiff_t at, size_t count, size_t channel,
                            run *buffer)
{
    pynn_weight_format format = k->product->format;
    if (!k->same_format && format == PYNN_WEIGHTS_FLOAT32) {
        gather_reals(k, at, count, k->first_channel + channel, buffer);
    } else if (!k->same_format) {
        gather_centred(k, at, count, k->first_channel + channel, buffer);
    } else if (k->view->depth_step == 1 && (count & (k->product->group - 1)) == 0 &&
               (format != PYNN_WEIGHTS_4_BIT || at % 2 == 0)) {
        return (const uint8_t *)k->weights->data + pynn_weight_bytes(format, (size_t)at);
    } else {
        gather(k, at, count, buffer);
    }
    return (const uint8_t *)buffer;
}

static inline void transpose(four rows[4])
{
    four a = rows[0];
    four b = rows[1];
    four c = rows[2];
    four d = rows[3];
    rows[0] = (four){a[0], b[0], c[0], d[0]};
    rows[1] = (four){a[1], b[1], c[1], d[1]};
    rows[2] = (four){a[2], b[2], c[2], d[2]};
    rows[3] = (four){a[3], b[3], c[3], d[3]};
}

/* Transposes 16 bytes of each channel, in groups of 2 or 4. */
static inline void interleave_vectors(const uint8_t *const from[PIECE_CHANNELS], size_t at,
                                      size_t group_bytes, uint8_t *to, size_t stride)
{
    four v[4];
    memcpy(&v[0], from[0] + at, sizeof(four));
    memcpy(&v[1], from[1] + at, sizeof(four));
    memcpy(&v[2], from[2] + at, sizeof(four));
    memcpy(&v[3], from[3] + at, sizeof(four));
    if (group_bytes == 2) {
        four paired[] = {(v[0] & 0xFFFF) | v[1] << 16, (v[2] & 0xFFFF) | v[3] << 16,
                         v[0] >> 16 | (v[1] & 0xFFFF0000U), v[2] >> 16 | (v[3] & 0xFFFF0000U)};
        memcpy(v, paired, sizeof v);
    }
    transpose(v);
    size_t size = PIECE_CHANNELS * group_bytes;
#pragma GCC unroll 8
    for (size_t g = 0; g < sizeof v / size; g++) {
        memcpy(to + g * stride, (const uint8_t *)v + g * size, size);
    }
}

static inline void interleave_groups(const uint8_t *const *from, size_t channels, size_t first,
                                     size_t end, size_t group_bytes, uint8_t *to, size_t stride)
{
    for (size_t g = first; g < end; g++) {
        for (size_t c = 0; c < channels; c++) {
            memcpy(to + g * stride + c * group_bytes, from[c] + g * group_bytes, group_bytes);
        }
    }
}

static inline void interleave(const uint8_t *const from[PIECE_CHANNELS], size_t groups,
                              size_t group_bytes, uint8_t *to, size_t stride)
{
    size_t g = 0;
    size_t together = sizeof(four) / group_bytes;
    for (; (group_bytes == 2 || group_bytes == 4) && g + together <= groups; g += together) {
        interleave_vectors(from, g * group_bytes, group_bytes, to + g * stride, stride);
    }
    interleave_groups(from, PIECE_CHANNELS, g, groups, group_bytes, to, stride);
}

/* `group` rows of sixteen bytes, which are neighbouring channels, become the channels' groups. */
static inline void interleave_rows(const uint8_t *restrict from, ptrdiff_t step, ptrdiff_t group,
                                   ptrdiff_t size, uint8_t *restrict to)
{
    for (ptrdiff_t c = 0; c < 16 / size; c++) {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < group; i++) {
            memcpy(to + (group * c + i) * size, from + i * step + c * size, (size_t)size);
        }
    }
}

/* Weights whose channels are neighbours need no transposition. False if no shortcut applies. */
static bool pack_rows(const packer *k, ptrdiff_t at, size_t count, uint8_t *to)
{
    size_t group = k->product->group;
    size_t size = k->group_bytes / group;
    size_t bytes = k->channels * size;
    if (k->view->channel_step != 1 || !k->same_format || size == 0 ||
        (group > 1 && (k->group_bytes > 4 || count % group != 0 || bytes % 16 != 0))) {
        return false;
    }
    const uint8_t *from = (const uint8_t *)k->weights->data + at * (ptrdiff_t)size;
    ptrdiff_t step = k->view->depth_step * (ptrdiff_t)size;
    for (size_t i = 0; i < count; i += group, to += k->width * k->group_bytes) {
        const uint8_t *row = from + (ptrdiff_t)i * step;
        if (group == 1) {
            memcpy(to, row, bytes);
        }
        for (size_t done = 0; group > 1 && done < bytes; done += 16) {
            if (group == 4) {
                interleave_rows(row + done, step, 4, 1, to + 4 * done);
            } else if (size == 1) {
                interleave_rows(row + done, step, 2, 1, to + 2 * done);
            } else {
                interleave_rows(row + done, step, 2, 2, to + 2 * done);
            }
        }
        memset(to + bytes * group, k->flip, (k->width - k->channels) * k->group_bytes);
    }
    return true;
}

static void pack_columns(const packer *k, ptrdiff_t at, size_t count, size_t groups, uint8_t *to)
{
    size_t stride = k->width * k->group_bytes;
    for (size_t first = 0; first < k->width; first += PIECE_CHANNELS) {
        run buffers[PIECE_CHANNELS];
        const uint8_t *runs[PIECE_CHANNELS];
        for (size_t i = 0, c = first; i < PIECE_CHANNELS; i++, c++) {
            runs[i] = c < k->channels ? fetch(k, at + (ptrdiff_t)c * k->view->channel_step, count,
                                              c, &buffers[i])
                                      : memset(&buffers[i], k->flip, sizeof buffers[i]);
        }
        if (k->group_bytes == 4) {
            interleave(runs, groups, 4, to + first * 4, stride);
        } else if (k->group_bytes == 2) {
            interleave(runs, groups, 2, to + first * 2, stride);
        } else if (k->group_bytes == 1) {
            interleave(runs, groups, 1, to + first, stride);
        } else if (k->group_bytes == 8) {
            interleave(runs, groups, 8, to + first * 8, stride);
        } else { /* only a panel of such long groups may be narrower than a piece */
            interleave_groups(runs, pynn_min(k->width - first, PIECE_CHANNELS), 0, groups,
                              k->group_bytes, to + first * k->group_bytes, stride);
        }
    }
}

static void flip_bytes(uint8_t *bytes, size_t size, uint8_t flip)
{
    size_t done = 0;
    for (; done + sizeof(four) <= size; done += sizeof(four)) {
        four v;
        memcpy(&v, bytes + done, sizeof v);
        v ^= flip * 0x01010101U;
        memcpy(bytes + done, &v, sizeof v);
    }
    for (; done < size; done++) {
        bytes[done] ^= flip;
    }
}

/* Packs `depth` weights of every channel, and returns the end of what it wrote. */
static uint8_t *pack_depth(const packer *k, ptrdiff_t at, size_t depth, uint8_t *to)
{
    for (size_t done = 0; done < depth; done += PIECE_DEPTH) {
        size_t count = (size_t)pynn_min((int64_t)(depth - done), PIECE_DEPTH);
        size_t groups = pynn_divide_up(count, k->product->group);
        size_t bytes = groups * k->width * k->group_bytes;
        ptrdiff_t first = at + (ptrdiff_t)done * k->view->depth_step;
        if (!pack_rows(k, first, count, to)) {
            pack_columns(k, first, count, groups, to);
        }
        if (k->flip != 0) {
            flip_bytes(to, bytes, k->flip);
        }
        to += bytes;
    }
    return to;
}

/* The scales and zero points of the block that starts at element `at` in the first channel. */
static uint8_t *pack_header(const packer *k, ptrdiff_t at, uint8_t *to)
{
    const pynn_weight_blocks *layout = &k->product->blocks;
    const pynn_blocks *blocks = pynn_tensor_blocks(k->weights);
    size_t size = pynn_weight_bytes(layout->scale_format, 1);
    size_t bytes = pynn_block_header_bytes(k->product->format, layout, k->width);
    uint8_t *zero_points = (uint8_t *)memset(to, 0, bytes) + k->width * size;
    int32_t offset = pynn_byte_dtype(k->weights->dtype) == PYNN_INT8 ? 128 : 0;
    if (blocks == NULL) {
        for (size_t c = 0; c < k->channels; c++) {
            int32_t channel = (int32_t)(k->first_channel + c);
            memcpy(to + c * size, &(float){pynn_scale(k->weights, channel)}, sizeof(float));
            if (layout->has_zero_points) {
                zero_points[c] = (uint8_t)(pynn_zero_point(k->weights, channel) + offset);
            }
        }
        return to + bytes;
    }
    size_t first = pynn_block_of(k->weights, (size_t)at);
    size_t step = pynn_block_of(k->weights, (size_t)(at + k->view->channel_step)) - first;
    const uint8_t *scales = (const uint8_t *)blocks->scales.data + first * size;
    if (size == 2) {
        gather_spaced(scales, (ptrdiff_t)step, k->channels, 2, to);
    } else {
        gather_spaced(scales, (ptrdiff_t)step, k->channels, 4, to);
    }
    for (size_t c = 0; layout->has_zero_points && c < k->channels; c++) {
        zero_points[c] = (uint8_t)(pynn_block_zero_point(blocks, first + c * step) + offset);
    }
    return to + bytes;
}

static uint8_t flip_of(const pynn_product *p)
{
    if (p->format == PYNN_WEIGHTS_4_BIT) {
        return p->weights == PYNN_INT4 ? 0x88 : 0;
    }
    pynn_dtype wanted = p->kind == PYNN_PRODUCT_FLOAT ? PYNN_UINT8 : PYNN_INT8;
    return p->format == PYNN_WEIGHTS_8_BIT && p->weights != wanted ? 0x80 : 0;
}

void pynn_pack_weights(const pynn_product *p, const pynn_tensor *weights,
                       const pynn_weight_view *view, size_t panel, uint8_t *to)
{
    size_t first_channel = panel * p->panel_channels;
    packer k = {
        .product = p,
        .view = view,
        .weights = weights,
        .channels = pynn_panel_channels(p, panel),
        .width = pynn_panel_width(p, panel),
        .first_channel = view->first_channel + first_channel,
        .group_bytes = pynn_weight_bytes(p->format, p->group),
        .same_format = p->format == pynn_format_of(p->weights),
        .flip = flip_of(p),
    };
    bool has_headers = p->kind == PYNN_PRODUCT_FLOAT && pynn_weight_formats[p->format].is_integer;
    size_t block = has_headers ? p->blocks.size : p->depth;
    size_t in_plane = view->plane_segments > 0 ? view->plane_segments : p->segments;
    for (size_t segment = 0; segment < p->segments; segment++) {
        ptrdiff_t start =
            view->start + (ptrdiff_t)first_channel * view->channel_step +
            (ptrdiff_t)(segment / in_plane) * view->segment_plane_step +
            (ptrdiff_t)(segment % in_plane / view->segment_columns) * view->segment_row_step +
            (ptrdiff_t)(segment % view->segment_columns) * view->segment_column_step;
        for (size_t done = 0; done < p->depth; done += block) {
            ptrdiff_t at = start + (ptrdiff_t)done * view->depth_step;
            to = has_headers ? pack_header(&k, at, to) : to;
            to = pack_depth(&k, at, (size_t)pynn_min((int64_t)(p->depth - done), (int64_t)block),
                            to);
        }
    }
}
