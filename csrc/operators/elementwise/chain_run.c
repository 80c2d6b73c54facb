/* Runs a chain's steps, strip by strip. */
#include "operators/elementwise/chain.h"
#include "operators/elementwise/map_apply.h"

/* A part of the matrix whose rows differ only along the innermost of the layout's axes. */
typedef struct {
    const pynn_chain *chain;
    const pynn_node *nodes;
    size_t index[PYNN_MAX_RANK]; /* of the first row */
    size_t rows;
    size_t first_column;
    size_t columns;
    char *buffers;
} chain_strip;

/* Where the strip starts in an operand, and the bytes from row to row. */
static inline char *locate(const chain_strip *strip, const pynn_chain_operand *operand,
                           size_t *stride)
{
    if (operand->place == PYNN_IN_BUFFER) {
        *stride = operand->size * (operand->narrow ? 1 : strip->columns);
        return strip->buffers + (size_t)operand->index * PYNN_CHAIN_BUFFER_BYTES;
    }
    const pynn_chain *chain = strip->chain;
    const pynn_tensor *tensor = operand->place == PYNN_IN_INPUT
                                    ? strip->nodes[operand->index].inputs[operand->slot]
                                    : strip->nodes[chain->last_node].outputs[0];
    size_t offset = operand->narrow ? 0 : strip->first_column * operand->size;
    for (int32_t i = 0; i < chain->layout.rank; i++) {
        offset += strip->index[i] * operand->strides[i];
    }
    *stride = operand->strides[chain->layout.rank - 1];
    return (char *)tensor->data + offset;
}

static void run_step(const chain_strip *strip, const pynn_chain_step *step)
{
    pynn_map_call call = {.rows = strip->rows, .columns = strip->columns};
    size_t input_size = step->a.size;
    call.a = locate(strip, &step->a, &call.a_stride);
    if (step->fold != NULL) {
        input_size = sizeof(int32_t);
        call.output = strip->buffers + (size_t)PYNN_CHAIN_BUFFERS * PYNN_CHAIN_BUFFER_BYTES;
        step->fold(&call);
        call.a = call.output;
        call.a_stride = input_size;
    }
    if (step->output.narrow) {
        call.columns = 1;
    }
    if (step->b.place != PYNN_IN_NOTHING) {
        call.b = locate(strip, &step->b, &call.b_stride);
        call.b_repeats = step->output.narrow ? call.b_stride == 0 : step->b.narrow;
    }
    call.output = locate(strip, &step->output, &call.output_stride);
    pynn_map_apply(&step->map, &call, input_size, step->output.size);
}

static void find_row(const pynn_chain_layout *layout, size_t row, size_t index[PYNN_MAX_RANK])
{
    for (int32_t i = layout->rank - 1; i > 0; i--) {
        index[i] = row % layout->dims[i];
        row /= layout->dims[i];
    }
    index[0] = row;
}

void pynn_chain_run(const pynn_chain *chain, const pynn_node *nodes, size_t first_row, size_t rows,
                    size_t first_column, size_t columns)
{
    /* The one beyond a chain's own takes the results of folds. */
    _Alignas(PYNN_ALIGNMENT) char buffers[(PYNN_CHAIN_BUFFERS + 1) * PYNN_CHAIN_BUFFER_BYTES];
    chain_strip strip;
    strip.chain = chain;
    strip.nodes = nodes;
    strip.buffers = buffers;

    const pynn_chain_layout *layout = &chain->layout;
    int32_t inner = layout->rank - 1;
    size_t strip_rows =
        rows * columns <= chain->strip ? rows : (size_t)pynn_max(chain->strip / columns, 1);
    for (size_t row = 0; row < rows; row += strip.rows) {
        find_row(layout, first_row + row, strip.index);
        strip.rows =
            pynn_min(pynn_min(strip_rows, rows - row), layout->dims[inner] - strip.index[inner]);
        for (size_t column = 0; column < columns; column += strip.columns) {
            strip.first_column = first_column + column;
            strip.columns = pynn_min(chain->strip, columns - column);
            for (int32_t i = 0; i < chain->step_count; i++) {
                run_step(&strip, &chain->steps[i]);
            }
        }
    }
}
