/* Lets the producers of a concatenation along the last axis write straight into its output. The
 * copy then finds those inputs in place. */
#include "compiler/plan/plan.h"
#include "layers/movement/concat.h"

typedef struct {
    pynn_step *producer;
    int32_t readers; /* counting the caller */
} tensor_use;

/* A step that may refuse a run leaves it to the reference kernel, whose rows are dense. */
static bool can_space_rows(const pynn_step *step)
{
    return step->kind == PYNN_STEP_OPERATOR && step->operation.spacing != NULL &&
           step->operation.accepts == NULL;
}

static void find_uses(const pynn_plan *plan, tensor_use *uses)
{
    const pynn_program *program = &plan->program;
    for (const pynn_node *node = program->nodes; node < program->nodes + program->node_count;
         node++) {
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] != NULL) {
                uses[pynn_program_index(program, node->inputs[i])].readers++;
            }
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        uses[program->outputs[i]].readers++;
    }
    for (int32_t i = 0; i < plan->sequel.input_count; i++) {
        uses[plan->sequel.inputs[i]].readers++;
    }
    for (pynn_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (can_space_rows(step)) {
            uses[pynn_program_index(program, pynn_last_node(plan, step)->outputs[0])].producer =
                step;
        }
    }
}

static bool joins_rows(const pynn_step *step, const pynn_node *node)
{
    const pynn_concat *d = node->descriptor;
    return step->kind == PYNN_STEP_OPERATOR && node->type == &pynn_type_concat &&
           d->origins.count == 0 && (d->axis == -1 || d->axis == node->outputs[0]->shape.rank - 1);
}

/* Scalars can be concatenated too. */
static size_t row_length(const pynn_tensor *tensor)
{
    return tensor->shape.rank > 0 ? (size_t)tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

pynn_status pynn_plan_concat_in_place(pynn_plan *plan, pynn_region *scratch, pynn_error *error)
{
    const pynn_program *program = &plan->program;
    tensor_use *uses = pynn_region_alloc(scratch, program->tensor_count, sizeof *uses, error);
    PYNN_TRY_POINTER(uses, error);
    find_uses(plan, uses);
    for (const pynn_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const pynn_node *node = &program->nodes[step->first_node];
        size_t column = 0;
        for (int32_t i = 0; joins_rows(step, node) && i < node->input_count; i++) {
            const pynn_tensor *whole = node->outputs[0];
            const tensor_use *use = &uses[pynn_program_index(program, node->inputs[i])];
            if (use->producer != NULL && use->readers == 1 &&
                pynn_same_encoding(node->inputs[i], whole)) {
                pynn_space_rows(use->producer->operation.spacing, row_length(whole));
                use->producer->host = whole;
                use->producer->offset = column * pynn_dtype_size(whole->dtype);
            }
            column += row_length(node->inputs[i]);
        }
    }
    return PYNN_OK;
}
