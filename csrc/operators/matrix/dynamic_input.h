/* The input of a dynamic-range product, quantized into scratch memory before each run. */
#ifndef PYNN_OPERATORS_MATRIX_DYNAMIC_INPUT_H
#define PYNN_OPERATORS_MATRIX_DYNAMIC_INPUT_H

#include "layers/matrix/dynamic_range.h"
#include "operators/matrix/product.h"

/* The input is `groups` runs of `length` values, each with steps of its own. */
typedef struct {
    size_t groups; /* 0 for any other product */
    size_t length;
    bool per_row; /* a group is one row of the product, rather than one image */
    bool is_onnx; /* all groups have the same steps, which are pynn_onnx_steps */
} pynn_dynamic_input;

/* The scratch memory holds each group's pynn_row_steps, and from this offset on the bytes. */
static inline size_t pynn_dynamic_bytes_offset(const pynn_dynamic_input *input)
{
    return pynn_round_up(input->groups * sizeof(pynn_row_steps), PYNN_ALIGNMENT);
}

static inline size_t pynn_dynamic_scratch_bytes(const pynn_dynamic_input *input)
{
    return pynn_dynamic_bytes_offset(input) +
           pynn_round_up(input->groups * input->length, PYNN_ALIGNMENT);
}

/* Fills the start of the execution's scratch memory from the first node's data. */
void pynn_dynamic_quantize(const pynn_dynamic_input *input, const pynn_product *product,
                           const pynn_execution *execution);

/* Quantizes a tensor by its pynn_onnx_steps, which it returns: to uint8, or less 128 to int8. */
pynn_onnx_steps pynn_quantize_by_range(const pynn_dynamic_kernels *kernels,
                                       const pynn_execution *execution, const pynn_tensor *from,
                                       bool is_unsigned, uint8_t *to);

#endif
