/* The float32 micro-kernels of attention, rotary embedding and normalization. Steps are in
 * elements, and no count is 0. */
#ifndef PYNN_KERNELS_TRANSFORMER_H
#define PYNN_KERNELS_TRANSFORMER_H

#include "kernels/backend.h"

/* A product of matrices that are read where they lie, unpacked. */
typedef struct {
    size_t rows;
    size_t columns;
    size_t depth;
    const float *a;
    size_t a_row_step;
    size_t a_depth_step;
    const float *b;
    size_t b_step;
    float *output;
    size_t output_step;
    const float *kept;     /* if not NULL, the product is added to the output times kept[column] */
    const float *upcoming; /* if not NULL, a later b, which is fetched as this one is read */
} pynn_direct_product;

/* A *block* is a matrix with a column for each of some queries. Its rows lie this far apart, and
 * kernels work on whole vectors of its columns. */
enum { PYNN_BLOCK_COLUMNS = 64 };

/* A softmax that sees its scores a few at a time, for each column of a block. */
typedef struct {
    float largest[PYNN_BLOCK_COLUMNS]; /* so far; at least -FLT_MAX */
    float total[PYNN_BLOCK_COLUMNS];   /* of exp(score - largest) */
    float kept[PYNN_BLOCK_COLUMNS];    /* the factor that the last update put on earlier terms */
} pynn_running_softmax;

typedef struct {
    float mean;
    float variance;
} pynn_moments;

/* ((x - mean) * factor + offset) * gamma[i] + beta[i]. Either list may be NULL. */
typedef struct {
    float mean;
    float factor;
    float offset;
    const float *gamma;
    const float *beta;
} pynn_standardization;

struct pynn_transformer_kernels {
    size_t lanes;

    /* b is (depth, columns). */
    void (*multiply)(const pynn_direct_product *product);
    /* b is (columns, depth). The depth of a is dense, and `kept` is NULL. */
    void (*multiply_transposed)(const pynn_direct_product *product);

    /* Sets column i of a block to rows[i] times `scale`, or adds that to it. Further columns of the
     * last vector get zeros. */
    void (*rows_to_columns)(const float *const *rows, size_t count, size_t length, float scale,
                            bool add, float *block);
    /* The reverse, with a scale for each column. */
    void (*columns_to_rows)(const float *block, const float *scales, size_t count, size_t length,
                            float *const *rows);

    /* x = cap * tanh(x / cap) */
    void (*cap)(float *scores, size_t count, float cap);
    /* Sets column i of a block to -infinity outside rows firsts[i] to ends[i] - 1. */
    void (*hide)(float *block, size_t rows, size_t columns, const int32_t *firsts,
                 const int32_t *ends);
    /* Updates the softmax with a block of scores, and replaces those by exp(score - largest). */
    void (*exponentiate_block)(float *block, size_t rows, size_t columns,
                               pynn_running_softmax *softmax);
    /* The same for one row of scores, from scratch. Returns the total. */
    float (*exponentiate_row)(float *scores, size_t count, float *largest);

    /* Rotates the pairs at the start of a row; see layers/attention/rotary_embedding.h. */
    void (*rotate)(const float *x, const float *cosines, const float *sines, size_t pairs,
                   bool interleaved, bool angle_per_element, float *output);

    /* Of a row. Unless `centred`, the mean is taken as 0. */
    pynn_moments (*row_moments)(const float *x, size_t count, bool centred);
    /* Of each column of a dense matrix, whose few rows are summed in float32. */
    void (*column_moments)(const float *x, size_t rows, size_t columns, float *means,
                           float *variances);
    /* These two may work in place. The second is (x - means) * factors + offsets, by column. */
    void (*standardize_row)(const float *x, size_t count, const pynn_standardization *by,
                            float *output);
    void (*standardize_columns)(const float *x, size_t rows, size_t columns, const float *means,
                                const float *factors, const float *offsets, float *output);
};

#endif
