/* The micro-kernels that work element by element or along one axis. */
#ifndef PYNN_KERNELS_ELEMENTWISE_H
#define PYNN_KERNELS_ELEMENTWISE_H

#include "base/fixed_point.h"
#include "kernels/backend.h"
#include "kernels/lane.h"

/* The matrices of one call, none of them empty. Strides are in bytes, and an input's may be 0. The
 * output of a map may be one of its inputs, if their elements are of one size. */
typedef struct {
    size_t rows;
    size_t columns;
    const void *a;
    size_t a_stride;
    const void *b;
    size_t b_stride;
    bool b_repeats; /* b has one element for each row */
    void *output;
    size_t output_stride;
} pynn_map_call;

/* An 8-bit sum as a * weights[0] + b * weights[1] + offset of the stored values, with 16 fractional
 * bits. Its whole part is the exact result, less its zero point, unless the bits of `certain` are
 * all 0. So zeros are valid, and only slow. */
typedef struct {
    float weights[2];
    float offset;
    int32_t certain;
} pynn_sum_estimate;

/* All that a map may need. Below, x and y are the inputs less their zero points, and an integer
 * result then has `output_zero_point` added and is clamped to [min, max], within its type. */
typedef struct {
    float alpha;
    float beta;
    float low;
    float high;
    bool negate[2];
    int32_t zero_points[2];
    int32_t output_zero_point;
    int32_t min;
    int32_t max;
    int32_t left_shift;
    pynn_multiplier inputs[2];
    pynn_multiplier output;
    pynn_sum_estimate estimate;
    const void *table;

    /* ONNX's arithmetic, in float32 with ties to even. A sum or a product of 8-bit integers is then
     * that of x * scales[0] and y * scales[1], over `alpha`. */
    bool to_even;
    float scales[2];
} pynn_map_parameters;

/* Works out `estimate` from the other parameters of an 8-bit PYNN_MAP_SUM. */
void pynn_estimate_sum(pynn_map_parameters *parameters);

/* Looks for an `alpha` and a `beta` with which x * y * alpha, moved away from 0 by beta and then
 * truncated, all in float32, is the result of an 8-bit PYNN_MAP_PRODUCT for every x and y. */
bool pynn_fit_product(pynn_map_parameters *parameters);

typedef void pynn_map_kernel(const pynn_map_call *call, const pynn_map_parameters *parameters);

/* Functions of one float32. */
typedef enum {
    PYNN_MAP_CLAMP,      /* to [low, high] */
    PYNN_MAP_LINEAR,     /* alpha * x + beta */
    PYNN_MAP_LEAKY_RELU, /* x, or alpha * x below 0 */
    PYNN_MAP_ELU,        /* x, or alpha * (exp(x) - 1) below 0 */
    PYNN_MAP_SOFTPLUS,
    PYNN_MAP_SIGMOID,
    PYNN_MAP_SWISH,
    PYNN_MAP_TANH, /* alpha * tanh(beta * x) */
    PYNN_MAP_HARD_SWISH,
    PYNN_MAP_GELU,
    PYNN_MAP_GELU_TANH,
    PYNN_MAP_ABS,
    PYNN_MAP_NEGATE,
    PYNN_MAP_SQUARE,
    PYNN_MAP_CUBE,
    PYNN_MAP_SQRT,
    PYNN_MAP_RSQRT,
    PYNN_MAP_EXP,
    PYNN_MAP_LOG,
    PYNN_MAP_SIN,
    PYNN_MAP_COS,
    PYNN_MAP_TAN,
    PYNN_MAP_ASIN,
    PYNN_MAP_ACOS,
    PYNN_MAP_ATAN,
    PYNN_MAP_SINH,
    PYNN_MAP_COSH,
    PYNN_MAP_ASINH,
    PYNN_MAP_ACOSH,
    PYNN_MAP_ATANH,
    PYNN_MAP_ERF,
    PYNN_MAP_EXPM1,
    PYNN_MAP_LOG1P,
    PYNN_MAP_FLOOR,
    PYNN_MAP_CEIL,
    PYNN_MAP_SIGN,
    PYNN_MAP_ROUND, /* ties to even */
    PYNN_UNARY_MAPS,
} pynn_unary_map;

/* Functions of two values of one type. A float result is clamped to [low, high]. For integers, X
 * and Y are rescale(x << left_shift, inputs[0]) and rescale(y << left_shift, inputs[1]). */
typedef enum {
    PYNN_MAP_SUM,                /* rescale(X + Y, output), with either negated by `negate` */
    PYNN_MAP_PRODUCT,            /* rescale(x * y, output) */
    PYNN_MAP_FITTED_PRODUCT,     /* the same, after pynn_fit_product */
    PYNN_MAP_REAL_PRODUCT,       /* the product under `to_even` */
    PYNN_MAP_SQUARED_DIFFERENCE, /* rescale((X - Y)^2, output) */
    PYNN_MAP_MAXIMUM,            /* a > b ? a : b, of the stored values */
    PYNN_MAP_MINIMUM,            /* a < b ? a : b */
    PYNN_MAP_PRELU,              /* rescale(x, inputs[0]), or rescale(x * y, output) below 0 */

    /* Floats only. The reverse ones exchange a and b, which NaN tells apart. */
    PYNN_MAP_QUOTIENT,
    PYNN_MAP_REVERSE_QUOTIENT,
    PYNN_MAP_REVERSE_MAXIMUM,
    PYNN_MAP_REVERSE_MINIMUM,
    PYNN_MAP_POWER,
    PYNN_MAP_REVERSE_POWER,
    PYNN_BINARY_MAPS,
} pynn_binary_map;

/* Reductions of `a`, to float32 from floats and to int32, wrapping, from integers. The extremes
 * pass over NaN. */
typedef enum { PYNN_FOLD_SUM, PYNN_FOLD_MAX, PYNN_FOLD_MIN, PYNN_FOLDS } pynn_fold;

typedef void pynn_fold_kernel(const pynn_map_call *call);

/* The int32 index of the first largest, or smallest, element of `a`. */
typedef void pynn_search_kernel(const pynn_map_call *call, bool smallest);

/* The softmax, or its logarithm, of float32 `a` times a positive `alpha`. It may work in place. */
typedef void pynn_softmax_kernel(const pynn_map_call *call, float alpha, bool logarithm);

/* A fold or search writes a dense list of results, one for each row or for each column. Entries for
 * combinations that nothing needs are NULL. */
struct pynn_elementwise_kernels {
    const char *name;
    pynn_map_kernel *unary[PYNN_UNARY_MAPS];
    pynn_map_kernel *binary[PYNN_LANE_TYPES][PYNN_BINARY_MAPS];

    /* From the first type to the second: rescale(x, output) between integers; x * alpha from an
     * integer to a float; a / alpha, with ties away from 0 unless `to_even` and 0 for NaN, the
     * other way. */
    pynn_map_kernel *convert[PYNN_LANE_TYPES][PYNN_LANE_TYPES];

    pynn_map_kernel *magnitude; /* of complex64, as float32 */

    /* table[a], for unsigned elements of 8 and of 16 bits. */
    pynn_map_kernel *lookup_8;
    pynn_map_kernel *lookup_16;

    pynn_fold_kernel *fold_rows[PYNN_LANE_TYPES][PYNN_FOLDS];
    pynn_fold_kernel *fold_columns[PYNN_LANE_TYPES][PYNN_FOLDS];
    pynn_search_kernel *search_rows[PYNN_LANE_TYPES];
    pynn_search_kernel *search_columns[PYNN_LANE_TYPES];

    pynn_softmax_kernel *softmax_rows;
    pynn_softmax_kernel *softmax_columns;

    /* The first half of an 8-bit softmax: fills `exponentials` with table[largest - x] for each x
     * of a row, and returns their sum, each first divided by 2^12 and rounded. No entry is
     * negative. */
    int64_t (*exponentials[PYNN_LANE_TYPES])(const void *row, size_t count, const int32_t *table,
                                             int32_t *exponentials);
};

#endif
