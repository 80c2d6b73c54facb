/* ONNX Runtime's operators whose weights are packed, with a scale for each block. */
#include "formats/onnx/quantized/blocks.h"
#include "layers/indexing/gather.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/pad.h"
#include "tensor/elements.h"

static int32_t bounded(pynn_onnx_op *op, const char *name, int32_t fallback, int32_t least,
                       int32_t most)
{
    int32_t value = pynn_onnx_int(op, name, fallback);
    if (value < least || value > most) {
        pynn_onnx_invalid(op, "%s is %d, expected %d to %d", name, value, least, most);
        return least;
    }
    return value;
}

static pynn_slot *constant_input(pynn_onnx_op *op, int32_t input)
{
    return pynn_onnx_require_constant(op, input) != NULL ? pynn_onnx_input(op, input) : NULL;
}

/* By weights of (outputs, inputs). */
static pynn_slot *multiply(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights, pynn_slot *bias,
                           bool quantize_input)
{
    pynn_fully_connected d = {true, .batch = PYNN_BATCH_KEEP_DIMS,
                              .quantize_input = quantize_input};
    return pynn_onnx_layer(op, &pynn_type_fully_connected, &d, PYNN_FROM(x, weights, bias));
}

/* ---- MatMulNBits ---- */

enum { A, B, SCALES, ZERO_POINTS, GROUPS, BIAS };
enum { MOST_SIZE = 1 << 30, INT8_ACCURACY = 4 };

typedef struct {
    int32_t inputs;
    int32_t outputs;
    int32_t bits;
    int32_t block_size;
    int32_t blocks; /* in a row, whose last is filled up */
    pynn_slot *codes;
    pynn_slot *scales;
    pynn_slot *zero_points;
    bool real_zero_points;
} packed_matrix;

static packed_matrix matrix_of(pynn_onnx_op *op)
{
    packed_matrix m = {bounded(op, "K", 0, 1, MOST_SIZE), bounded(op, "N", 0, 1, MOST_SIZE),
                       bounded(op, "bits", 4, 2, 8), bounded(op, "block_size", 0, 8, MOST_SIZE)};
    if (m.block_size % 8 != 0) {
        pynn_onnx_invalid(op, "block_size is %d, expected a power of 2", m.block_size);
    }
    if (pynn_onnx_int(op, "weight_prepacked", 0) != 0) {
        pynn_onnx_refuse(op, "its weights are packed for a GPU");
    }
    m.blocks = (int32_t)pynn_divide_up(m.inputs, m.block_size);
    m.scales = pynn_onnx_input(op, SCALES);
    m.zero_points = pynn_onnx_input(op, ZERO_POINTS);
    m.real_zero_points = pynn_onnx_is(op, m.zero_points, PYNN_FLOATS);
    return m;
}

static pynn_slot *per_block(pynn_onnx_op *op, const packed_matrix *m, pynn_slot *values)
{
    return pynn_onnx_reshape(op, values, PYNN_LIST(m->outputs, m->blocks));
}

/* Zeros after each row of `x`, for the weights that fill the last block. */
static pynn_slot *fill_rows(pynn_onnx_op *op, const packed_matrix *m, pynn_slot *x)
{
    int32_t missing = m->blocks * m->block_size - m->inputs;
    int32_t rank = missing > 0 ? pynn_onnx_require_rank(op, x) : 0;
    if (rank == 0) {
        return x;
    }
    int32_t amounts[2 * PYNN_MAX_RANK] = {0};
    amounts[2 * rank - 1] = missing;
    return pynn_onnx_layer(op, &pynn_type_pad, &(pynn_pad){{2 * rank, amounts}}, PYNN_FROM(x));
}

/* What zero points that are not whole add to the product with the usual one: the sum of each block
 * of `x`, times the block's scale and the difference. */
static pynn_slot *correction(pynn_onnx_op *op, const packed_matrix *m, pynn_slot *x)
{
    pynn_slot *usual = pynn_onnx_scalar(op, m->zero_points, 1 << (m->bits - 1));
    pynn_slot *offsets = pynn_onnx_sub(op, usual, per_block(op, m, m->zero_points));
    offsets = pynn_onnx_mul(op, offsets, per_block(op, m, m->scales));
    pynn_slot *leading = pynn_onnx_span(op, pynn_onnx_shape(op, x), 0, -1);
    pynn_slot *last = pynn_onnx_vector(op, PYNN_LIST(m->blocks, m->block_size));
    x = pynn_onnx_reshape_to(op, x, pynn_onnx_concat(op, PYNN_FROM(leading, last), 0));
    x = pynn_onnx_reduce(op, PYNN_REDUCE_SUM, x, PYNN_LIST(-1), false);
    return multiply(op, x, offsets, NULL, false);
}

static pynn_slot *multiply_packed(pynn_onnx_op *op, const packed_matrix *m, pynn_slot *x)
{
    pynn_onnx_scales s = {m->scales, m->real_zero_points ? NULL : m->zero_points, 1, m->block_size};
    pynn_slot *weights = pynn_onnx_in_blocks(op, m->codes, s, 1 << (m->bits - 1));
    x = fill_rows(op, m, x);
    pynn_slot *y = multiply(op, x, weights, pynn_onnx_input(op, BIAS),
                            pynn_onnx_int(op, "accuracy_level", 0) == INT8_ACCURACY);
    return m->real_zero_points ? pynn_onnx_add(op, y, correction(op, m, x)) : y;
}

/* Whether the list of each input's block is absent, or says what its absence does. */
static bool has_plain_groups(pynn_onnx_op *op, const packed_matrix *m)
{
    const pynn_tensor *groups = pynn_onnx_constant(op, GROUPS);
    bool plain =
        groups != NULL && groups->dtype == PYNN_INT32 && pynn_elements(groups) >= m->inputs;
    for (int32_t i = 0; plain && i < m->inputs; i++) {
        plain = pynn_load_integer(groups, i) == i / m->block_size;
    }
    return plain || !pynn_onnx_has_input(op, GROUPS);
}

/* For blocks that are scattered, or whose scales are computed. */
static pynn_slot *float_weights(pynn_onnx_op *op, const packed_matrix *m)
{
    pynn_slot *columns = pynn_onnx_count_to(op, pynn_onnx_integer(op, m->inputs));
    pynn_slot *groups = pynn_onnx_has_input(op, GROUPS)
                            ? pynn_onnx_span(op, pynn_onnx_input(op, GROUPS), 0, m->inputs)
                            : pynn_onnx_with(op, PYNN_BINARY_DIV, columns, m->block_size);
    pynn_slot *zeros = pynn_onnx_scalar(op, m->scales, 1 << (m->bits - 1));
    if (m->zero_points != NULL) {
        zeros = pynn_onnx_cast_like(op, pynn_onnx_in_bytes(op, m->zero_points), m->scales);
        zeros = pynn_onnx_gather(op, per_block(op, m, zeros), groups, 1);
    }
    pynn_slot *codes = pynn_onnx_gather(op, pynn_onnx_in_bytes(op, m->codes), columns, 1);
    codes = pynn_onnx_sub(op, pynn_onnx_cast_like(op, codes, m->scales), zeros);
    return pynn_onnx_mul(op, codes, pynn_onnx_gather(op, per_block(op, m, m->scales), groups, 1));
}

/* Empty weights stand for a projection that is left out. */
static pynn_slot *only_bias(pynn_onnx_op *op, const packed_matrix *m, pynn_slot *x)
{
    pynn_slot *leading = pynn_onnx_span(op, pynn_onnx_shape(op, x), 0, -1);
    pynn_slot *last = pynn_onnx_vector(op, PYNN_LIST(m->outputs));
    pynn_slot *shape = pynn_onnx_concat(op, PYNN_FROM(leading, last), 0);
    pynn_slot *y = pynn_onnx_fill(op, shape, pynn_onnx_scalar(op, x, 0));
    return pynn_onnx_has_input(op, BIAS) ? pynn_onnx_add(op, y, pynn_onnx_input(op, BIAS)) : y;
}

static void map_matmul_nbits(pynn_onnx_op *op)
{
    packed_matrix m = matrix_of(op);
    pynn_slot *x = pynn_onnx_input(op, A);
    const pynn_slot *bytes = constant_input(op, B);
    if (bytes != NULL && pynn_elements(&bytes->tensor) == 0) {
        pynn_onnx_output(op, 0, only_bias(op, &m, x));
        return;
    }
    m.codes = pynn_onnx_unpack_rows(op, bytes,
                                    (pynn_shape){2, {m.outputs, m.blocks * m.block_size}}, m.bits);
    if (m.zero_points != NULL && !m.real_zero_points) {
        m.zero_points = pynn_onnx_unpack_rows(op, constant_input(op, ZERO_POINTS),
                                              (pynn_shape){2, {m.outputs, m.blocks}}, m.bits);
    }
    pynn_onnx_output(
        op, 0,
        pynn_onnx_is_constant(m.scales) && has_plain_groups(op, &m)
            ? multiply_packed(op, &m, x)
            : multiply(op, x, float_weights(op, &m), pynn_onnx_input(op, BIAS), false));
}

/* ---- MatMulBnb4 ---- */

/* What the codes of bitsandbytes' two formats stand for, as fractions of a block's largest size:
 * a 4-bit float, and quantiles of the normal distribution. No kernel takes such weights. */
static const float code_values[2][16] = {
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, -0.0F, -1.0F / 192, -2.0F / 3, -1,
     -1.0F / 3, -0.5F, -1.0F / 6, -0.25F},
    {-1, -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.09105004F, 0,
     0.07958030F, 0.16093020F, 0.24611230F, 0.33791524F, 0.44070983F, 0.56261700F, 0.72295684F, 1},
};

static void map_matmul_bnb4(pynn_onnx_op *op)
{
    pynn_shape shape = {2, {bounded(op, "N", 0, 1, MOST_SIZE), bounded(op, "K", 0, 1, MOST_SIZE)}};
    size_t block_size = (size_t)bounded(op, "block_size", 0, 1, MOST_SIZE);
    const float *values = code_values[bounded(op, "quant_type", -1, 0, 1)];
    const pynn_tensor *codes = pynn_onnx_require_constant(op, B);
    const pynn_tensor *sizes = pynn_onnx_require_constant(op, SCALES);
    size_t count = (size_t)shape.dims[0] * shape.dims[1];
    if (!pynn_onnx_ok(op) || pynn_tensor_bytes(codes) != pynn_divide_up(count, 2) ||
        (size_t)pynn_elements(sizes) != pynn_divide_up(count, block_size)) {
        pynn_onnx_invalid(op, "its weights or their scales do not fit N, K and block_size");
        return;
    }
    pynn_slot *x = pynn_onnx_input(op, A);
    pynn_slot *weights = pynn_onnx_new_constant(op, &(pynn_tensor){sizes->dtype, shape});
    for (size_t i = 0; weights != NULL && i < count; i++) {
        int32_t code = ((const uint8_t *)codes->data)[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15;
        pynn_store_real(&weights->tensor, i, values[code] * pynn_load_real(sizes, i / block_size));
    }
    pynn_fully_connected d = {pynn_onnx_flag(op, "transB", true), .batch = PYNN_BATCH_KEEP_DIMS};
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, &pynn_type_fully_connected, &d, PYNN_FROM(x, weights)));
}

/* ---- GatherBlockQuantized ---- */

static void map_gather(pynn_onnx_op *op)
{
    enum { DATA, INDICES };
    pynn_slot *data = pynn_onnx_packed_input(op, DATA);
    data = data != NULL ? data : constant_input(op, DATA);
    pynn_onnx_scales s = {constant_input(op, SCALES), constant_input(op, ZERO_POINTS),
                          pynn_onnx_int(op, "quantize_axis", 1),
                          bounded(op, "block_size", 128, 1, MOST_SIZE)};
    int32_t zero_point = 0;
    if (pynn_onnx_is(op, data, PYNN_DTYPE(PYNN_UINT8)) && pynn_onnx_rank(op, data) > 0 &&
        pynn_onnx_rank(op, s.scale) > 0) {
        int32_t bits = bounded(op, "bits", 4, 2, 8);
        pynn_shape shape = data->tensor.shape;
        int32_t *length = &shape.dims[shape.rank - 1];
        *length = (int32_t)pynn_min((int64_t)*length * 8 / bits, INT32_MAX);
        data = pynn_onnx_unpack_rows(op, data, shape, bits);
        if (s.zero_point != NULL) {
            s.zero_point = pynn_onnx_unpack_rows(op, s.zero_point, s.scale->tensor.shape, bits);
        }
        zero_point = 1 << (bits - 1);
    }
    pynn_gather d = {pynn_onnx_int(op, "gather_axis", 0), .negative_indices = true};
    pynn_slot *table = pynn_onnx_in_blocks(op, data, s, zero_point);
    pynn_slot *indices = pynn_onnx_input(op, INDICES);
    pynn_onnx_output(op, 0,
                     pynn_onnx_typed_layer(op, &pynn_type_gather, &d, PYNN_FROM(table, indices),
                                           pynn_onnx_info(op, s.scale)->dtype));
}

const pynn_onnx_mapping pynn_onnx_block_weights_operators[] = {
    {"com.microsoft.GatherBlockQuantized", map_gather, 3, 4,
     .attributes = "bits block_size gather_axis quantize_axis"},
    {"com.microsoft.MatMulBnb4", map_matmul_bnb4, 3, 3,
     .attributes = "K N block_size quant_type training_mode transB"},
    {"com.microsoft.MatMulNBits", map_matmul_nbits, 3, 6,
     .attributes = "K N accuracy_level bits block_size weight_prepacked"},
    {0},
};
