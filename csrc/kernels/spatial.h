/* The micro-kernels that slide a window over NHWC images, channel by channel: depthwise filters,
 * pooling and bilinear resizing. No count is 0. */
#ifndef PYNN_KERNELS_SPATIAL_H
#define PYNN_KERNELS_SPATIAL_H

#include "kernels/lane.h"
#include "kernels/matrix.h"

/* ---- Depthwise filters that read the image as it is ---- */

/* Tap (ky, kx) of pixel p reads column first_column + p * stride + kx * dilation of rows[ky], if
 * that is within [0, width). */
typedef struct {
    const void *const *rows;
    int32_t filter_rows;
    int32_t filter_columns;
    int32_t stride;
    int32_t dilation;
    int32_t first_column;
    int32_t width;
    int32_t pixels;
    size_t channels;
    size_t input_step; /* elements from one column to the next */

    /* For each `lanes` channels: their biases, then their weights tap by tap. */
    const void *weights;
    float low;
    float high;

    void *output;
    size_t output_step;
    void *second_output; /* NULL; or for a pair kernel the row below, from rows[1] onward */
} pynn_filter_row;

typedef void pynn_filter_kernel(const pynn_filter_row *row);

typedef struct {
    pynn_filter_kernel *any;
    /* By [5x5 rather than 3x3][stride 2 rather than 1], without dilation. The first is the pair
     * kernel. */
    pynn_filter_kernel *square[2][2];
} pynn_filter_kernels;

/* ---- Depthwise filters of 8-bit images ----
 *
 * `group` image rows are first woven into one, where each element is the `group` values that stand
 * above each other, in the kernel's form. One multiplication then applies a column of weights. */

typedef struct {
    const void *const *taps; /* each the woven element of the first pixel's first channel */
    size_t tap_count;
    size_t run;  /* the taps come in runs of this many, within which each is `step` past the last */
    size_t step; /* bytes from one pixel to the next */
    size_t pixels;
    size_t channels;
    const void *weights; /* [ceil(channels / lanes)][tap_count][lanes][group], signed */
    const int32_t *biases;
    const void *scales;
    pynn_byte_output output;
    void *result;
} pynn_woven_row;

/* A woven row is read up to this many pixels, and `lanes` elements, past what is used. */
enum { PYNN_WOVEN_TILE = 8, PYNN_MAX_GROUP = 4 };

typedef struct {
    uint32_t lanes;
    uint32_t group;
    pynn_integer_form form; /* the weights have 16 bits if this does, and otherwise 8 */
    uint32_t scale_bytes;

    /* Takes int8 values, or uint8 values less 128, and writes exactly `count` elements. */
    void (*weave)(const void *const *rows, bool is_unsigned, size_t count, void *woven);
    void (*filter)(const pynn_woven_row *row);

    /* As in pynn_integer_matrix, for a multiple of `lanes` channels. */
    void (*prepare_scales)(const pynn_scaling *scalings, size_t width, int32_t *biases,
                           void *scales);
} pynn_woven_kernels;

/* ---- Pooling ---- */

/* The largest window and divisor of an integer average, and the most rows that it may have. */
enum { PYNN_MAX_BYTE_WINDOW = 5000, PYNN_MAX_BYTE_ROWS = 256 };

/* The largest divisor of a sliding block. */
enum { PYNN_SMALL_POOL = 9 };

typedef struct {
    int32_t divisor; /* of an average */
    int32_t addend;  /* to an integer sum: the zero points of counted padding */
} pynn_pool_divisor;

/* `lines` by `pixels` outputs, whose windows are `rows` by `columns` inputs without padding. */
typedef struct {
    const void *input;
    size_t rows;
    size_t columns;
    size_t channels;
    size_t row_step; /* in elements, like every step */
    size_t pixels;
    size_t stride; /* in columns */
    size_t lines;
    size_t line_step;
    pynn_pool_divisor whole;

    /* A block of 2 or 3 rows, 3 columns and stride 1 or 2 may slide: take `strip` pixels at a time,
     * unless that is 0. Each of its lines then has a further pixel `before` and `after` it, whose
     * window lacks the outer column, unless that divisor is 0. */
    size_t strip;
    pynn_pool_divisor before;
    pynn_pool_divisor after;

    bool clamps;
    float low; /* for integers, stored values */
    float high;
    void *output;
    size_t output_step; /* from line to line */
} pynn_pool_block;

typedef void pynn_pool_kernel(const pynn_pool_block *block);

/* ---- Bilinear resizing ---- */

typedef struct {
    int32_t low; /* in elements from the start of the row */
    int32_t high;
    float fraction;
    int32_t fixed;
} pynn_blend;

/* int8 blends in 1024ths, and uint8 in float with every product rounded as TFLite's are. */
typedef struct {
    const void *top;
    const void *bottom;
    size_t elements; /* of each */
    pynn_blend down;
    const pynn_blend *columns;
    size_t pixels;
    size_t channels;
    void *scratch; /* 8 * (elements + lanes) bytes */
    void *output;
} pynn_resize_row;

typedef void pynn_resize_kernel(const pynn_resize_row *row);

/* All that is written once over a set's vector.h. */
typedef struct {
    uint32_t lanes;
    pynn_filter_kernels filters[2];         /* float32 and float16 images; weights are float32 */
    pynn_filter_kernel *filter_int16;       /* with int32 weights, to the unclamped int32 sums */
    pynn_pool_kernel *max[PYNN_LANE_TYPES]; /* both NULL for int32 */
    pynn_pool_kernel *average[PYNN_LANE_TYPES];
    pynn_resize_kernel *resize[PYNN_LANE_TYPES]; /* only float32 and the 8-bit types */
} pynn_window_kernels;

struct pynn_spatial_kernels {
    const pynn_window_kernels *windows;
    const pynn_woven_kernels *woven;
};

extern const pynn_window_kernels pynn_windows_portable;
extern const pynn_window_kernels pynn_windows_avx2;
extern const pynn_window_kernels pynn_windows_avx512;
extern const pynn_window_kernels pynn_windows_neon;

#endif
