/* Reading and writing single elements of any type, so that a reference kernel is written once. */
#ifndef PYNN_TENSOR_ELEMENTS_H
#define PYNN_TENSOR_ELEMENTS_H

#include "tensor/tensor.h"

/* The bits of a 4-bit element. */
static inline int32_t pynn_nibble(const uint8_t *bytes, size_t index)
{
    return bytes[index / 2] >> (index % 2 * 4) & 15;
}

/* Gives `count` 4-bit elements, from `first` on, a byte each, of pynn_byte_dtype; and the reverse.
 */
void pynn_unpack_nibbles(const pynn_tensor *tensor, size_t first, size_t count, uint8_t *bytes);
void pynn_pack_nibbles(const uint8_t *bytes, size_t count, uint8_t *nibbles);

/* The stored value of an integer or bool element. */
int64_t pynn_load_integer(const pynn_tensor *tensor, size_t index);

/* Saturates at the type's range. */
void pynn_store_integer(const pynn_tensor *tensor, size_t index, int64_t value);

typedef struct {
    float scale;
    int32_t zero_point;
} pynn_encoding;

/* What makes an integer element a real value, under any quantization. */
pynn_encoding pynn_encoding_at(const pynn_tensor *tensor, size_t index);

/* The real value of an element, dequantized if need be. Of a complex one, its real part. */
double pynn_load_real(const pynn_tensor *tensor, size_t index);

/* Rounds to a float type, or as pynn_quantize does to an integer type. */
void pynn_store_real(const pynn_tensor *tensor, size_t index, double value);

/* The integer that stands for `value` at one index of the quantized axis: a float32 division, ties
 * away from zero, saturated. NaN gives the zero point. */
int64_t pynn_quantize(const pynn_tensor *tensor, int32_t axis_index, double value);

/* Where an element lies on the quantized axis; 0 unless quantization is per axis. */
int32_t pynn_quantized_index(const pynn_tensor *tensor, size_t index);

#endif
