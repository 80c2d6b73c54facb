/* Rows times packed weights, in any of the arithmetics of layers/matrix/weighted_sum.h. This hides
 * the data types from the operators above it, and the back end's layout of weights.
 *
 * Integers all run on the 8-bit kernels. A uint8 is an int8 with another zero point, and an int16
 * is a high and a low byte, which are staged as two planes and multiplied separately. */
#ifndef PYNN_OPERATORS_MATRIX_PRODUCT_H
#define PYNN_OPERATORS_MATRIX_PRODUCT_H

#include "operators/operator.h"
#include "operators/weighted.h"

enum {
    PYNN_MAX_PRODUCT_ROWS = 1024,  /* in one call */
    PYNN_MAX_WIDE_TERMS = 1 << 15, /* of a 64-bit sum: more could overflow a plane's 32 bits */
    PYNN_ROUNDED_ROWS = 64,        /* that are rounded in runs at once */
    PYNN_SLICE_BYTES = 128 << 10,  /* of weights: two fit the second-level cache of most cores */
};

typedef enum {
    PYNN_PRODUCT_FLOAT,   /* the weights may be smaller */
    PYNN_PRODUCT_BYTES,   /* 8 bits in and out, requantized by the kernel */
    PYNN_PRODUCT_SUMS,    /* 8 bits in, and the int32 sums out */
    PYNN_PRODUCT_WORDS,   /* int16 in or out, with pynn_word_channel scales; or the sums out */
    PYNN_PRODUCT_DYNAMIC, /* floats out, of floats that have been quantized to `input` */
} pynn_product_kind;

typedef struct {
    const pynn_matrix_kernels *kernels;
    const pynn_matrix_tile *tile;
    pynn_float_multiply *multiply_floats;
    pynn_integer_multiply *multiply_integers;
    pynn_product_kind kind;
    pynn_dtype input;
    pynn_dtype weights;
    pynn_dtype output;
    size_t input_size; /* of an element */
    size_t staged_size;
    size_t output_size;
    size_t planes;

    pynn_bounds bounds;
    pynn_byte_output range; /* for every quantized output */
    int32_t input_zero_point;
    int32_t weight_zero_point; /* as an int8, unless they vary */
    bool zero_points_vary;     /* from channel to channel */
    bool float_product;
    bool wide;
    bool rounds_runs; /* of its float rows, as pynn_run_kernels does */
    bool avoids_dots; /* so that a panel's width is a multiple of 4 */

    pynn_weight_format format; /* as packed */
    pynn_weight_blocks blocks; /* of small weights under floats */

    /* Set by pynn_product_shape. A panel is its biases, its scales, its `term_factors` if it
     * needs them, and its weights. */
    const char *name;
    size_t group;
    size_t channels;
    size_t segments;
    size_t depth;
    size_t slice_segments; /* of float weights, as many as are multiplied at once */
    size_t slice_depth;
    size_t panels;
    size_t panel_channels; /* of all but the last */
    size_t scales_offset;
    size_t factors_offset;
    size_t weights_offset;
    size_t panel_bytes;
    size_t packed_bytes;
    size_t scratch_bytes; /* for one call */
} pynn_product;

/* The scales of a PYNN_PRODUCT_DYNAMIC panel are three arrays, each as long as the first panel. */
typedef struct {
    int32_t *weight_sums;
    float *scales;
    float *biases;
} pynn_dynamic_channels;

static inline pynn_dynamic_channels pynn_dynamic_channels_of(const pynn_product *product,
                                                             const void *panel)
{
    float *start = (void *)((const uint8_t *)panel + product->scales_offset);
    size_t length = product->panel_channels;
    return (pynn_dynamic_channels){(void *)start, start + length, start + 2 * length};
}

extern const float pynn_no_biases[PYNN_MAX_PANEL];

/* The arithmetic of a layer with pynn_weighted_inputs. False if no kernel has it. The weights are
 * to be packed in the format that is fastest for many rows: float32, or int16 where the rows are.
 */
bool pynn_product_of(const pynn_matrix_kernels *kernels, const pynn_node *node,
                     pynn_clamp_kind activation, bool float_product, pynn_product *product);

/* The format that has the bits of a data type. */
pynn_weight_format pynn_format_of(pynn_dtype dtype);

/* Before the shape: keeps the weights as small as they came. A channel has `depth`, a step apart.
 * Only blocks that run another way, or that are no multiple of 8, still become float32. */
void pynn_product_keep_small(pynn_product *product, const pynn_tensor *weights,
                             ptrdiff_t depth_step, size_t depth);

/* The same, unless the filters of a convolution are so few that widening them costs little. */
void pynn_product_keep_filters_small(pynn_product *product, const pynn_tensor *weights);

/* Lays out weights for rows of `segments` runs of `depth` elements. False if the sums are too
 * long for the kernels. */
bool pynn_product_shape(pynn_product *product, size_t channels, size_t segments, size_t depth);

/* False if `count` such matrices would be both large and almost all padding once packed. */
bool pynn_product_is_compact(const pynn_product *product, size_t count);

/* Whether the kernels can read rows where they lie in the input. */
bool pynn_product_reads_in_place(const pynn_product *product);

/* Staged rows are followed by this many readable bytes. */
enum { PYNN_STAGING_SLACK = 64 };

/* Write `count` staged elements to each plane: from the input, or standing for 0. */
void pynn_product_stage(const pynn_product *product, const void *from, size_t count, void *to,
                        size_t plane_bytes);
void pynn_product_stage_zeros(const pynn_product *product, size_t count, void *to,
                              size_t plane_bytes);

typedef struct {
    pynn_matrix_rows rows;
    size_t plane_bytes;
    const void *packed;
    size_t first_panel;
    size_t end_panel;
    void *output;                /* of channel 0 */
    size_t output_stride;        /* in bytes */
    const float *addend;         /* NULL, or floats laid out like the output */
    const pynn_row_steps *steps; /* of a dynamic product, as in pynn_dynamic_sums */
    size_t steps_stride;
    void *scratch; /* aligned; or NULL, which is slower for many rows, unless weights have 4 bits */
} pynn_product_call;

void pynn_product_run(const pynn_product *product, const pynn_product_call *call);

static inline size_t pynn_panel_channels(const pynn_product *product, size_t panel)
{
    return panel + 1 < product->panels ? product->panel_channels
                                       : product->channels - panel * product->panel_channels;
}

static inline size_t pynn_panel_width(const pynn_product *product, size_t panel)
{
    return pynn_round_up(pynn_panel_channels(product, panel), product->tile->lanes);
}

/* ---- For the product's own files ---- */

/* The bytes of a segment's first `depth` weights, in a panel of this width. */
size_t pynn_product_segment_bytes(const pynn_product *product, size_t width, size_t depth);

/* A weight's zero point as the integer kernels see it, for which all weights are int8. */
int32_t pynn_int8_zero_point(const pynn_tensor *weights, size_t channel);

/* Makes int8 weights of `count` 4-bit ones. */
void pynn_widen_nibbles(const uint8_t *from, size_t count, int8_t *to);

pynn_matrix_panel pynn_panel_at(const pynn_product *product, const pynn_product_call *call,
                                size_t index);

typedef void pynn_product_runner(const pynn_product *product, const pynn_product_call *call);

pynn_product_runner pynn_product_run_floats;

/* Gives `runner` up to `rows` rows at a time. */
void pynn_product_run_in_parts(const pynn_product *product, const pynn_product_call *call,
                               size_t rows, pynn_product_runner *runner);

#endif
