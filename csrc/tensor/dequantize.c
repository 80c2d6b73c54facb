#include "tensor/dequantize.h"

#include "base/half.h"
#include "base/integers.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

enum { PIECE = 16 }; /* a loop of a constant count is vectorized */

/* The conversion of unsigned integers. `flip` makes signed ones so, which raises `zero` too. */
typedef struct {
    uint8_t flip;
    float zero;
    float scale;
} conversion;

static inline void convert_bytes(const uint8_t *restrict from, size_t count, conversion c,
                                 float *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = c.scale * ((float)(from[i] ^ c.flip) - c.zero);
    }
}

static inline void convert_nibbles(const uint8_t *restrict from, conversion c, float *restrict to)
{
    uint8_t bytes[2 * PIECE];
    for (size_t i = 0; i < PIECE; i++) {
        bytes[2 * i] = from[i] & 15;
        bytes[2 * i + 1] = from[i] >> 4;
    }
    convert_bytes(bytes, sizeof bytes, c, to);
}

/* 4-bit or 8-bit elements that have one scale and zero point. */
static void load_run(const pynn_tensor *tensor, size_t first, size_t count, float *to)
{
    pynn_encoding encoding = pynn_encoding_at(tensor, first);
    uint8_t flip = tensor->dtype == PYNN_INT8 ? 0x80 : tensor->dtype == PYNN_INT4 ? 8 : 0;
    conversion c = {flip, (float)(encoding.zero_point + flip), encoding.scale};
    const uint8_t *data = tensor->data;
    size_t done = 0;
    if (pynn_dtype_in(tensor->dtype, PYNN_8_BIT)) {
        for (; done + PIECE <= count; done += PIECE) {
            convert_bytes(data + first + done, PIECE, c, to + done);
        }
        convert_bytes(data + first + done, count - done, c, to + done);
        return;
    }
    for (; first % 2 == 0 && done + 2 * PIECE <= count; done += 2 * PIECE) {
        convert_nibbles(data + (first + done) / 2, c, to + done);
    }
    for (; done < count; done++) {
        convert_bytes(&(uint8_t){(uint8_t)pynn_nibble(data, first + done)}, 1, c, to + done);
    }
}

/* How many elements from `first` on have its scale and zero point, at least. */
static size_t run_length(const pynn_tensor *tensor, size_t first)
{
    const pynn_shape *shape = &tensor->shape;
    const pynn_blocks *blocks = pynn_tensor_blocks(tensor);
    int32_t axis = tensor->quantization.axis;
    if (blocks == NULL && tensor->quantization.count <= 1) {
        return INT32_MAX;
    }
    size_t inner = (size_t)pynn_shape_product(shape, axis + 1, shape->rank);
    if (blocks == NULL) {
        return inner - first % inner;
    }
    int32_t along = (int32_t)first % shape->dims[axis];
    return inner > 1
               ? 1
               : (size_t)pynn_min(blocks->size - along % blocks->size, shape->dims[axis] - along);
}

void pynn_load_reals(const pynn_tensor *tensor, size_t first, size_t count, float *to)
{
    if (tensor->dtype == PYNN_FLOAT32 && count > 0) {
        memcpy(to, (const float *)tensor->data + first, count * sizeof *to);
    } else if (tensor->dtype == PYNN_FLOAT16) {
        for (size_t i = 0; i < count; i++) {
            to[i] = pynn_half_to_float(((const uint16_t *)tensor->data)[first + i]);
        }
    } else if (pynn_dtype_in(tensor->dtype, PYNN_4_BIT | PYNN_8_BIT)) {
        for (size_t done = 0, run = 0; done < count; done += run) {
            run = (size_t)pynn_min((int64_t)run_length(tensor, first + done),
                                   (int64_t)(count - done));
            load_run(tensor, first + done, run, to + done);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            to[i] = (float)pynn_load_real(tensor, first + i);
        }
    }
}

pynn_tensor pynn_expanded(const pynn_tensor *compact)
{
    if (pynn_tensor_blocks(compact) != NULL) {
        return (pynn_tensor){PYNN_FLOAT32, compact->shape};
    }
    return (pynn_tensor){pynn_byte_dtype(compact->dtype), compact->shape, compact->quantization};
}

void pynn_expand(const pynn_tensor *compact, void *to)
{
    size_t count = (size_t)pynn_elements(compact);
    if (pynn_tensor_blocks(compact) != NULL) {
        pynn_load_reals(compact, 0, count, to);
    } else {
        pynn_unpack_nibbles(compact, 0, count, to);
    }
}
