/* Finds the carried states that a plan can lengthen or update where they lie. Along an inner axis
 * that leaves gaps in the state, so all that read it must be able to step over them. */
#include "base/integers.h"
#include "compiler/plan/plan.h"
#include "layers/movement/concat.h"

typedef struct {
    pynn_step *producer;
    int32_t readers;       /* counting the caller */
    int32_t dense_readers; /* those that allow no gaps */
} tensor_use;

static void find_uses(const pynn_plan *plan, tensor_use *uses)
{
    const pynn_program *program = &plan->program;
    for (pynn_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const pynn_node *first = &program->nodes[step->first_node];
        for (const pynn_node *node = first; node <= pynn_last_node(plan, step); node++) {
            for (int32_t i = 0; i < node->input_count; i++) {
                if (node->inputs[i] != NULL) {
                    tensor_use *use = &uses[pynn_program_index(program, node->inputs[i])];
                    use->readers++;
                    use->dense_readers +=
                        node != first || !pynn_has_bit(step->operation.roomy_inputs, i);
                }
            }
        }
        if (step->operation.node_count == 1 && first->output_count == 1) {
            uses[pynn_program_index(program, first->outputs[0])].producer = step;
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        uses[program->outputs[i]].readers++;
        uses[program->outputs[i]].dense_readers++;
    }
    for (int32_t i = 0; i < plan->sequel.input_count; i++) {
        uses[plan->sequel.inputs[i]].readers++;
        uses[plan->sequel.inputs[i]].dense_readers++;
    }
}

/* The axis along which a Concat only adds to the bytes of its first input, or -1. */
static int32_t appended_axis(const pynn_node *node)
{
    const pynn_concat *d = node->descriptor;
    const pynn_tensor *whole = node->outputs[0];
    if (node->type != &pynn_type_concat || d->origins.count > 0 || whole->shape.rank == 0 ||
        whole->quantization.count > 1) {
        return -1;
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i]->shape.rank != whole->shape.rank ||
            !pynn_same_encoding(node->inputs[i], whole)) {
            return -1;
        }
    }
    return d->axis < 0 ? d->axis + whole->shape.rank : d->axis;
}

static pynn_growth plan_growth(pynn_plan *plan, const tensor_use *uses, int32_t past,
                               int32_t present)
{
    const pynn_tensor *before = &plan->program.tensors[past];
    const pynn_tensor *after = &plan->program.tensors[present];
    pynn_step *step = uses[present].producer;
    const pynn_node *node = step != NULL ? &plan->program.nodes[step->first_node] : NULL;
    if (node == NULL || node->input_count == 0 || node->inputs[0] != before ||
        !pynn_node_inputs_known(node) || !pynn_node_outputs_known(node)) {
        return (pynn_growth){0};
    }
    bool updates = step->operation.grows && uses[past].readers == 1;
    int32_t axis = updates ? step->operation.grown_axis : appended_axis(node);
    if (axis < 0) {
        return (pynn_growth){0};
    }
    bool gaps = !pynn_shape_equal(&before->shape, &after->shape) &&
                pynn_shape_product(&after->shape, 0, axis) != 1;
    if (gaps && (uses[past].dense_readers > 1 || uses[present].dense_readers > 1)) {
        return (pynn_growth){0};
    }
    if (!updates) {
        *step = (pynn_step){.kind = PYNN_STEP_APPEND,
                            .first_node = step->first_node,
                            .operation = {.node_count = 1, .grown_axis = axis}};
    }
    return (pynn_growth){true, gaps, axis};
}

pynn_status pynn_plan_growth(pynn_plan *plan, int32_t carried, pynn_region *scratch,
                             pynn_error *error)
{
    const pynn_program *program = &plan->program;
    plan->growth_count = carried;
    plan->growths = pynn_region_alloc(&plan->region, carried, sizeof *plan->growths, error);
    PYNN_TRY_POINTER(plan->growths, error);
    tensor_use *uses = pynn_region_alloc(scratch, program->tensor_count, sizeof *uses, error);
    PYNN_TRY_POINTER(uses, error);
    find_uses(plan, uses);
    for (int32_t i = 0; i < carried; i++) {
        plan->growths[i] =
            plan_growth(plan, uses, program->inputs[program->input_count - carried + i],
                        program->outputs[program->output_count - carried + i]);
    }
    return PYNN_OK;
}
