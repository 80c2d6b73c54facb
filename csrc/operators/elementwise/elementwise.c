/* The operator for elementwise layers: a chain, shared among the threads. */
#include "operators/elementwise/chain.h"
#include "operators/share.h"

enum { COLUMN_GROUP = 256 };

static void run_rows(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                     int32_t thread)
{
    (void)thread;
    const pynn_chain *chain = plan;
    pynn_chain_run(chain, execution->nodes, first, end - first, 0, chain->layout.columns);
}

static void run_column_groups(const void *plan, const pynn_execution *execution, size_t first,
                              size_t end, int32_t thread)
{
    (void)thread;
    const pynn_chain *chain = plan;
    size_t columns = pynn_min(end * COLUMN_GROUP, chain->layout.columns) - first * COLUMN_GROUP;
    pynn_chain_run(chain, execution->nodes, 0, chain->layout.rows, first * COLUMN_GROUP, columns);
}

static void run(const void *plan, const pynn_execution *execution)
{
    const pynn_chain *chain = plan;
    size_t rows = chain->layout.rows;
    size_t columns = chain->layout.columns;
    if (chain->whole_rows || rows >= 4 * (size_t)execution->team.size) {
        pynn_share_items(plan, execution, rows, columns * chain->cost, run_rows);
    } else {
        pynn_share_items(plan, execution, pynn_divide_up(columns, COLUMN_GROUP),
                         rows * COLUMN_GROUP * chain->cost, run_column_groups);
    }
}

/* Only the last step writes the output, and by then a strip has read its part of each input. */
static const pynn_tensor *find_overwritable(const pynn_chain *chain, const pynn_node *nodes)
{
    const pynn_tensor *output = nodes[chain->last_node].outputs[0];
    for (int32_t i = 0; i < 2 * chain->step_count; i++) {
        const pynn_chain_step *step = &chain->steps[i / 2];
        const pynn_chain_operand *operand = i % 2 == 0 ? &step->a : &step->b;
        if (operand->place != PYNN_IN_INPUT) {
            continue;
        }
        const pynn_tensor *input = nodes[operand->index].inputs[operand->slot];
        if (input->data == NULL && pynn_elements(input) == pynn_elements(output) &&
            operand->size == pynn_dtype_size(output->dtype)) {
            return input;
        }
    }
    return NULL;
}

pynn_status pynn_plan_elementwise(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_chain *chain;
    PYNN_TRY(pynn_chain_plan(offer, 0, NULL, &chain, error));
    if (chain == NULL) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->plan = chain;
    operation->node_count = chain->node_count;
    operation->overwrites = find_overwritable(chain, offer->nodes);
    bool is_table = chain->step_count == 1 && chain->steps[0].map.parameters.table != NULL;
    const char *job = chain->whole_rows ? "rowwise" : is_table ? "lookup" : "elementwise";
    return pynn_name_operation(offer, offer->nodes[chain->last_node].outputs[0], job, operation,
                               error);
}
