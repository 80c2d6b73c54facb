/* The sums need 64 bits. Each column of y is split into its high and its low bytes, whose products
 * with a row of x fit 32 bits for a run of terms, which compilers vectorize. */
#include "operators/matrix/word_matmul.h"

#include "base/integers.h"
#include "layers/matrix/batch_matmul.h"
#include "operators/share.h"

enum {
    BLOCK = 16, /* the depth is padded with zeros to a multiple of it */
    RUN = 256,  /* 256 * 2^15 * 255 < 2^31 */
};

/* The scratch holds a row of x for each thread, then two planes for each column of y. */
typedef struct {
    pynn_batch_matmul_geometry g;
    size_t depth;   /* padded */
    size_t columns; /* of all the matrices of y */
    size_t planes_offset;
    pynn_scaling scaling;
} word_plan;

static int16_t *planes_of(const word_plan *p, const pynn_execution *execution, size_t column)
{
    return (int16_t *)execution->scratch + p->planes_offset + column * 2 * p->depth;
}

static void split_columns(const void *plan, const pynn_execution *execution, size_t first,
                          size_t end, int32_t thread)
{
    (void)thread;
    const word_plan *p = plan;
    const pynn_batch_matmul_geometry *g = &p->g;
    for (size_t column = first; column < end; column++) {
        const int16_t *y = execution->nodes->inputs[PYNN_WEIGHTS]->data;
        y += column / g->columns * g->columns * g->depth + column % g->columns * g->y.column_step;
        int16_t *planes = planes_of(p, execution, column);
        for (size_t k = 0; k < p->depth; k++) {
            int32_t value = k < (size_t)g->depth ? y[k * g->y.row_step] : 0;
            planes[k] = (int16_t)(value >> 8);
            planes[p->depth + k] = (int16_t)(value & 0xFF);
        }
    }
}

static int64_t dot(const int16_t *x, const int16_t *planes, size_t depth)
{
    int64_t total = 0;
    for (size_t done = 0; done < depth; done += RUN) {
        size_t count = (size_t)pynn_min(RUN, depth - done) / BLOCK * BLOCK;
        int32_t high = 0;
        int32_t low = 0;
        for (size_t k = 0; k < count; k++) {
            high += x[done + k] * planes[done + k];
            low += x[done + k] * planes[depth + done + k];
        }
        total += (int64_t)high * 256 + low;
    }
    return total;
}

static void multiply_rows(const void *plan, const pynn_execution *execution, size_t first,
                          size_t end, int32_t thread)
{
    const word_plan *p = plan;
    const pynn_batch_matmul_geometry *g = &p->g;
    const pynn_node *node = execution->nodes;
    int16_t *staged = (int16_t *)execution->scratch + thread * p->depth;
    for (size_t row = first; row < end; row++) {
        int32_t batch = (int32_t)(row / g->rows);
        const int16_t *x = node->inputs[PYNN_DATA]->data;
        x += pynn_matrix_start(&g->batches, &g->x, batch) + row % g->rows * g->x.row_step;
        for (size_t k = 0; k < p->depth; k++) {
            staged[k] = (int16_t)(k < (size_t)g->depth ? x[k * g->x.column_step] : 0);
        }
        size_t first_column = (size_t)(pynn_matrix_start(&g->batches, &g->y, batch) / g->depth);
        int16_t *output = (int16_t *)node->outputs[0]->data + row * g->columns;
        for (int32_t column = 0; column < g->columns; column++) {
            int64_t sum = dot(staged, planes_of(p, execution, first_column + column), p->depth);
            output[column] =
                (int16_t)pynn_clamp(pynn_scale_sum(sum, &p->scaling), INT16_MIN, INT16_MAX);
        }
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    const word_plan *p = plan;
    size_t column_bytes = 2 * p->depth * sizeof(int16_t);
    size_t rows = (size_t)(pynn_elements(execution->nodes->outputs[0]) / p->g.columns);
    pynn_share_items(plan, execution, p->columns, column_bytes, split_columns);
    pynn_share_items(plan, execution, rows, p->g.columns * column_bytes, multiply_rows);
}

static bool is_symmetric_int16(const pynn_tensor *tensor)
{
    return tensor->dtype == PYNN_INT16 && tensor->quantization.count == 1 &&
           pynn_zero_point(tensor, 0) == 0;
}

pynn_status pynn_word_matmul_plan(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (!is_symmetric_int16(node->inputs[PYNN_DATA]) ||
        !is_symmetric_int16(node->inputs[PYNN_WEIGHTS]) || !is_symmetric_int16(node->outputs[0]) ||
        node->inputs[PYNN_BIAS] != NULL) {
        return PYNN_OK;
    }
    word_plan *p = pynn_region_alloc(offer->region, 1, sizeof *p, error);
    PYNN_TRY_POINTER(p, error);
    p->g = pynn_batch_matmul_geometry_of(node);
    p->depth = pynn_round_up((size_t)p->g.depth, BLOCK);
    p->columns = (size_t)(pynn_elements(node->inputs[PYNN_WEIGHTS]) / p->g.depth);
    p->planes_offset = p->depth * offer->threads;
    p->scaling = pynn_weighted_scaling(node, 0, PYNN_BATCH_MATMUL_FLOAT_PRODUCT);
    operation->run = run;
    operation->plan = p;
    operation->kernel = "int16_matmul";
    operation->scratch_bytes =
        pynn_size_multiply(2 * p->columns + offer->threads, p->depth * sizeof(int16_t));
    return PYNN_OK;
}
