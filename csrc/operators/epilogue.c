#include "operators/epilogue.h"

#include "operators/elementwise/chain.h"

pynn_status pynn_epilogue_plan(const pynn_offer *offer, int32_t first,
                               const pynn_epilogue **epilogue, pynn_error *error)
{
    return pynn_chain_plan(offer, first, offer->nodes[first - 1].outputs[0], epilogue, error);
}

int32_t pynn_epilogue_count(const pynn_epilogue *epilogue)
{
    return epilogue == NULL ? 0 : epilogue->node_count;
}

static void space_operand(const pynn_chain_layout *layout, size_t pitch,
                          pynn_chain_operand *operand)
{
    for (int32_t i = 0; operand->place == PYNN_IN_OUTPUT && i < layout->rank; i++) {
        operand->strides[i] = operand->strides[i] / layout->columns * pitch;
    }
}

void pynn_epilogue_space_rows(pynn_epilogue *epilogue, size_t pitch)
{
    for (int32_t i = 0; epilogue != NULL && i < epilogue->step_count; i++) {
        pynn_chain_step *step = &epilogue->steps[i];
        space_operand(&epilogue->layout, pitch, &step->a);
        space_operand(&epilogue->layout, pitch, &step->b);
        space_operand(&epilogue->layout, pitch, &step->output);
    }
}

void pynn_epilogue_apply(const pynn_epilogue *epilogue, const pynn_node *nodes, size_t first_row,
                         size_t rows, size_t first_channel, size_t channels)
{
    if (epilogue != NULL) {
        pynn_chain_run(epilogue, nodes, first_row, rows, first_channel, channels);
    }
}
