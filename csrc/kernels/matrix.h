/* The micro-kernels of matrix products, on which convolution and its relatives run.
 *
 * One call multiplies any number of rows by one panel of packed weights. A panel serves up to
 * `lanes * vectors` output channels, and its width is their number rounded up to `lanes`:
 *
 *     weights[segment][ceil(depth / group)][width][group]
 *
 * The padding is 0. A panel, its biases and its scales are each aligned to 64 bytes. */
#ifndef PYNN_KERNELS_MATRIX_H
#define PYNN_KERNELS_MATRIX_H

#include "base/fixed_point.h"
#include "base/runs.h"
#include "kernels/backend.h"
#include "kernels/weight_formats.h"

/* The left operand. Segment s of row r is `depth` elements in a run, which starts
 * row_offsets[r] + segment_offsets[s] bytes into `data`. So a convolution needs no copy of its
 * windows: a row is an output pixel, and a segment is a row of the filter or one tap.
 * No count is 0. */
typedef struct {
    const void *data;
    const uint32_t *row_offsets;
    const uint32_t *segment_offsets;
    size_t rows;
    size_t segments;
    size_t depth;
} pynn_matrix_rows;

/* The right operand, and where the product goes. */
typedef struct {
    const void *weights;
    const void *biases;   /* a float or an int32 for each of the panel's width */
    const void *upcoming; /* the next call's weights, worth prefetching: never dereferenced */
    size_t channels;      /* nothing is written beyond them */
    void *output;
    size_t output_stride; /* in bytes */
} pynn_matrix_panel;

typedef struct {
    const char *name; /* such as "float32_gemm_6x64_avx512" */
    uint32_t rows;    /* of the widest tile; a multiple of it is fastest */
    uint32_t lanes;
    uint32_t vectors;
    uint32_t group; /* a power of two up to 16 */
} pynn_matrix_tile;

enum { PYNN_MAX_PANEL = 64 }; /* the most that `lanes * vectors` may be */

/* ---- float32 ---- */

/* What becomes of bias + sum: the addend is added, and the result is clamped. NaN stays NaN. */
typedef struct {
    const float *addend; /* NULL, or laid out like the output, which it may be */
    float low;
    float high;
} pynn_float_finish;

/* It reads no element beyond a segment's depth. */
typedef void pynn_float_multiply(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                                 const pynn_float_finish *finish);

typedef struct {
    pynn_matrix_tile tile;
    pynn_float_multiply *multiply;
} pynn_float_product;

/* ---- Float rows times smaller weights ---- */

/* The panels have the float32 tile's width, and segments as pynn_weight_blocks says. */
typedef struct {
    const char *name;

    /* Widens in registers: for a few rows, where fetching the weights takes the time. */
    void (*multiply)(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                     const pynn_weight_blocks *blocks, const pynn_float_finish *finish);

    /* Writes elements `first` to `end - 1` of a segment as float32 weights, and up to 7 more.
     * `first` is a multiple of 8. */
    void (*widen)(const void *segment, const pynn_weight_blocks *blocks, size_t width, size_t first,
                  size_t end, float *to);
} pynn_small_weights;

/* A run of a float row, rounded to int8. Value x becomes x * (127 / largest magnitude) in float32,
 * rounded with ties to even. */
typedef struct {
    int8_t even[PYNN_RUN / 2]; /* the values that meet the low halves of the weights' bytes */
    int8_t odd[PYNN_RUN / 2];
    float scale;   /* 0 if all are below PYNN_LEAST_RUN, and NaN if one is not finite */
    float sum;     /* of the integers */
    int32_t start; /* of every sum of products: -sum * the zero point that all weights share */
} pynn_rounded_run;

/* For a panel of 4-bit weights with one segment, as pynn_weight_blocks says, whose blocks are whole
 * runs. */
typedef struct {
    pynn_matrix_tile tile;
    void (*round)(const float *from, size_t runs, int32_t zero_point, pynn_rounded_run *to);
    void (*multiply)(const pynn_rounded_run *runs, size_t rows, size_t runs_per_row,
                     const pynn_matrix_panel *panel, const pynn_weight_blocks *blocks,
                     const pynn_float_finish *finish);
} pynn_run_kernels;

/* ---- 8-bit integers ---- */

/* How a kernel wants the values -128 to 127 of its rows. Weights are int8. */
typedef enum {
    PYNN_FORM_INT8,
    PYNN_FORM_UINT8, /* plus 128 */
    PYNN_FORM_INT16,
} pynn_integer_form;

/* What requantization must allow for. The first three are for PYNN_BY_FIXED_POINT, and each is also
 * right for those before it. */
typedef enum {
    PYNN_SCALE_POSITIVE, /* `low` is at least the zero point, so negative results do not matter */
    PYNN_SCALE_SIGNED,
    PYNN_SCALE_LARGE,   /* some multiplier's shift is 0 or more; in the cases before, none is */
    PYNN_SCALE_FLOAT32, /* PYNN_BY_FLOAT32 */
    PYNN_SCALE_FLOAT64, /* PYNN_BY_FLOAT64, which only a product's `multiply` takes */
} pynn_scale_case;

/* A sum becomes the low byte of clamp(pynn_scale_sum(sum) + zero_point, low, high). The three lie
 * within int8's range or within uint8's, and no scale is negative. */
typedef struct {
    pynn_scale_case scale_case;
    int32_t zero_point;
    int32_t low;
    int32_t high;
} pynn_byte_output;

typedef struct {
    const int32_t *row_terms; /* NULL, or one more term for the sums of each row */
    const void *scales;       /* from `prepare_scales`; NULL to write the int32 sums themselves */
    pynn_byte_output output;
    const int32_t *term_factors; /* NULL, or by which each of the width multiplies the row's term */
} pynn_integer_finish;

/* Sums wrap. It may read a segment up to the end of its last group, whatever that holds. */
typedef void pynn_integer_multiply(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                                   const pynn_integer_finish *finish);

typedef struct {
    pynn_matrix_tile tile;
    pynn_integer_multiply *multiply;
} pynn_integer_product;

/* ---- Float data that is quantized for an 8-bit product ---- */

/* What a row's stored integers stand for. */
typedef struct {
    float scale;
    int32_t zero_point;
} pynn_row_steps;

/* In place, each int32 sum becomes the float that `finish` makes of
 *
 *     (sum - zero_point * weight_sums[c]) * (scale * scales[c]) + biases[c]
 *
 * with the steps of its row. Each operation rounds to float32, so every back end agrees. */
typedef struct {
    void *sums;
    size_t rows;
    size_t channels;
    size_t stride; /* in elements */
    const pynn_row_steps *steps;
    size_t steps_stride; /* 0 or 1 */
    const int32_t *weight_sums;
    const float *scales;
    const float *biases;
    pynn_float_finish finish;
} pynn_dynamic_sums;

typedef struct {
    /* The range of the values and 0. False, with no range, if one is not finite. */
    bool (*find_range)(const float *from, size_t count, float *least, float *most);

    /* Each value times `inverse`, a product below 2^22, rounded with ties to even, plus the zero
     * point, and saturated. */
    void (*quantize)(const float *from, size_t count, float inverse, int32_t zero_point,
                     bool is_unsigned, uint8_t *to);

    /* The same of each value divided by `scale`. */
    void (*quantize_quotients)(const float *from, size_t count, float scale, int32_t zero_point,
                               bool is_unsigned, uint8_t *to);
    void (*scale_sums)(const pynn_dynamic_sums *sums);
} pynn_dynamic_kernels;

/* ---- Winograd's transforms ---- */

/* One tile of outputs in an image, of which `rows` x `columns` exist. Strides count elements. */
typedef struct {
    void *output;
    size_t row_stride;
    size_t pixel_stride;
    size_t rows;
    size_t columns;
    const void *biases; /* as in a panel */
    pynn_float_finish finish;
    pynn_integer_finish integer_finish; /* with scales, and without row terms */
} pynn_winograd_tile;

/* F(size x size, 3 x 3) at the points 0, 1, -1, then 2, -2 if it needs them, and infinity. A
 * transformed tile is (size + 2)^2 runs of channels, `stride` elements apart, each with room for a
 * multiple of PYNN_WINOGRAD_LANES.
 *
 * For size 4, a filter's point at infinity is divided by 4 along each axis.
 *
 * Integer inputs are int16, and may be read up to that multiple too. Their products are int32, with
 * filters scaled to whole numbers: by 2^2 for size 2 and by 24^2 for size 4. So an output is exact
 * if it has at most 30 bits, or for size 4, 26. */
typedef struct {
    const char *name;
    size_t size;
    void (*transform_input)(const void *input, size_t row_stride, size_t channels, void *tile,
                            size_t stride);

    /* False if a result was infinite or NaN before its finish, and so may be wrong. */
    bool (*transform_output)(const void *tile, size_t stride, size_t channels,
                             const pynn_winograd_tile *to);
} pynn_winograd_kernels;

enum { PYNN_WINOGRAD_LANES = 16, PYNN_WINOGRAD_SIZES = 2 }; /* the sizes are 2 and 4 */

/* ---- The tables ---- */

typedef struct {
    pynn_matrix_tile tile; /* with a group of 1 */
    pynn_float_multiply *multiply;
    pynn_winograd_kernels winograd[PYNN_WINOGRAD_SIZES];
    const pynn_float_product *narrow; /* NULL, or faster for a layer that fits one of its panels */
    const pynn_float_product *dots;   /* for a few channels: vectors run along the depth */
    const pynn_small_weights *small_weights; /* by format, for the four that floats can meet */
    const pynn_dynamic_kernels *dynamic;
} pynn_float_matrix;

typedef struct {
    pynn_matrix_tile tile;
    pynn_integer_form row_form;
    uint32_t scale_bytes; /* that `prepare_scales` fills for each channel */

    pynn_integer_multiply *multiply;

    /* Encodes the scalings of a panel's whole width, which are zeros or have the method of the
     * first. It may adjust the biases to suit. */
    void (*prepare_scales)(const pynn_scaling *scalings, size_t width, int32_t *biases,
                           void *scales);

    /* Converts int8 values, or uint8 values less 128, to the row form. */
    void (*convert)(const void *from, bool is_unsigned, size_t count, void *to);

    /* terms[r] = factor * the sum of row r's elements as stored, wrapping. This accounts for the
     * weights' zero point. */
    void (*sum_rows)(const pynn_matrix_rows *input, int32_t factor, int32_t *terms);

    /* NULL, or faster for a deep layer that fits one of its panels. Its biases and scales are laid
     * out for `tile`. */
    const pynn_integer_product *narrow;

    /* Where rows are int16, and otherwise NULL: a faster `multiply` for PYNN_WEIGHTS_16_BIT, which
     * `convert` makes of int8 ones; and Winograd's transforms for it, one for each size. */
    pynn_integer_multiply *multiply_words;
    const pynn_winograd_kernels *winograd;

    const pynn_run_kernels *runs;
} pynn_integer_matrix;

struct pynn_matrix_kernels {
    const pynn_float_matrix *real;
    const pynn_integer_matrix *integer;
};

extern const pynn_float_matrix pynn_float_matrix_portable;
extern const pynn_float_matrix pynn_float_matrix_avx2;
extern const pynn_float_matrix pynn_float_matrix_avx512;
extern const pynn_small_weights pynn_small_weights_portable[PYNN_WEIGHT_FORMATS];
extern const pynn_small_weights pynn_small_weights_avx2[PYNN_WEIGHT_FORMATS];
extern const pynn_small_weights pynn_small_weights_avx512[PYNN_WEIGHT_FORMATS];
extern const pynn_run_kernels pynn_runs_portable;
extern const pynn_run_kernels pynn_runs_avx2;
extern const pynn_run_kernels pynn_runs_avx_vnni;
extern const pynn_run_kernels pynn_runs_avx512;
extern const pynn_integer_matrix pynn_integer_matrix_avx2;
pynn_integer_multiply pynn_multiply_words_avx2;
extern const pynn_winograd_kernels pynn_integer_winograd_avx2[PYNN_WINOGRAD_SIZES];
extern const pynn_float_product pynn_float_dots_portable;
extern const pynn_float_product pynn_float_dots_avx2;
extern const pynn_float_product pynn_float_dots_avx512;
extern const pynn_float_product pynn_narrow_float_product_avx512;
extern const pynn_integer_product pynn_narrow_integer_product_avx512;

#endif
