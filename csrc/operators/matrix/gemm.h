/* The operator behind convolution, fully connected layers and batch matmul: a window slides over
 * images, and each place is one row of a product. A plain matrix is an image one pixel high under
 * a 1 x 1 window. */
#ifndef PYNN_OPERATORS_MATRIX_GEMM_H
#define PYNN_OPERATORS_MATRIX_GEMM_H

#include "operators/matrix/dynamic_input.h"
#include "operators/matrix/strips.h"
#include "operators/matrix/tail.h"

/* What one of the output's images is made from. */
typedef struct {
    int32_t image;
    int32_t matrix;
} pynn_operands;

typedef struct {
    pynn_product product; /* from pynn_product_of */
    pynn_strips strips;   /* its windows, channels and `transposed` */
    pynn_window planes;   /* along a volume's first axis; of size 0 for images */
    size_t images;        /* of the output, where each plane of a volume counts as one */
    size_t groups;
    size_t outputs; /* the channels of all groups */

    /* The steps through the weights. An output channel's own are in the order of a window: planes,
     * rows, columns, then the input channels of its group. */
    ptrdiff_t channel_step;
    ptrdiff_t depth_step;

    /* For batch matmul: the weights' consecutive matrices, and the operands of each image. */
    size_t matrices;
    const pynn_operands *operands;

    /* Set by planning. */
    pynn_dynamic_input dynamic;
    pynn_tail tail;
    const uint32_t *segment_offsets;
    const uint8_t *packed; /* NULL for weights that arrive at run time, and go to the scratch */
    size_t packed_bytes;
    size_t thread_bytes; /* of scratch memory: the product's own, and then the staged strip */
    size_t parts;        /* the tasks of one strip, which divide its panels among them */
    bool shared;
} pynn_gemm;

/* `rows` rows of `depth` elements times one matrix. The product and the steps remain to be set. */
pynn_gemm pynn_gemm_of_matrices(int32_t rows, int32_t depth, int32_t columns);

/* A Convolution2d in NHWC. False if no kernel has its arithmetic. */
bool pynn_gemm_of_convolution(const pynn_offer *offer, pynn_gemm *gemm);

/* Takes node 0 of the offer and its tail, or declines. */
pynn_status pynn_gemm_plan(const pynn_offer *offer, const pynn_gemm *gemm,
                           pynn_operation *operation, pynn_error *error);

/* For use within another operator: plans strips that are each one row of the output. The weights
 * are constant. Declines by leaving `packed` NULL. */
pynn_status pynn_gemm_plan_rows(const pynn_offer *offer, pynn_gemm *gemm, pynn_error *error);

/* Computes row `y` from `image`, and finishes it as the output's pixels from `pixel` on. */
void pynn_gemm_run_row(const pynn_gemm *gemm, const pynn_node *nodes, const void *image, size_t y,
                       size_t pixel, void *staging);

#endif
