/* Ends a plan early. A layer whose input shapes depend on values chooses its kernel each time it
 * runs, and is never fused. That will do for light ones. From the first heavy one on, the rest of
 * the program is a sequel, with plans of its own for the shapes that turn up. */
#include "compiler/plan/plan.h"

/* Each plan of a chain costs as much as the first. */
enum { MOST_SEQUELS = 24 };

typedef struct {
    bool early;       /* computed before the sequel, or an input */
    bool from_shapes; /* its value follows from shapes alone */
    bool handed;
} tensor_facts;

static int32_t find_cut(const pynn_program *program)
{
    int32_t n = 0;
    while (n < program->node_count &&
           (program->nodes[n].type->macs == NULL || pynn_node_inputs_known(&program->nodes[n]))) {
        n++;
    }
    return n;
}

static void note_outputs(const pynn_program *program, const pynn_node *node, tensor_facts *facts)
{
    bool from_shapes = (node->type->flags & (PYNN_SIDE_EFFECTS | PYNN_CALLS_BACK)) == 0;
    for (int32_t i = 0; (node->type->flags & PYNN_READS_ONLY_SHAPES) == 0 && i < node->input_count;
         i++) {
        const pynn_tensor *input = node->inputs[i];
        from_shapes = from_shapes && (input == NULL || input->data != NULL ||
                                      facts[pynn_program_index(program, input)].from_shapes);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        facts[pynn_program_index(program, node->outputs[i])] = (tensor_facts){true, from_shapes};
    }
}

static void find_handed(const pynn_program *program, int32_t cut, tensor_facts *facts)
{
    for (int32_t i = 0; i < program->input_count; i++) {
        facts[program->inputs[i]].early = true;
    }
    for (int32_t n = 0; n < cut; n++) {
        note_outputs(program, &program->nodes[n], facts);
    }
    for (int32_t n = cut; n < program->node_count; n++) {
        for (int32_t i = 0; i < program->nodes[n].input_count; i++) {
            if (program->nodes[n].inputs[i] != NULL) {
                facts[pynn_program_index(program, program->nodes[n].inputs[i])].handed = true;
            }
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        facts[program->outputs[i]].handed = true;
    }
    for (int32_t t = 0; t < program->tensor_count; t++) {
        facts[t].handed = facts[t].handed && facts[t].early && program->tensors[t].data == NULL;
    }
}

/* A shape that has been computed must be a constant to the layers that it shapes. */
static bool is_size(const pynn_tensor *tensor, tensor_facts facts)
{
    return facts.from_shapes && pynn_shape_is_known(&tensor->shape) &&
           pynn_elements(tensor) <= 2 * PYNN_MAX_RANK;
}

pynn_status pynn_plan_sequel(pynn_plan *plan, pynn_region *scratch, pynn_error *error)
{
    pynn_program *program = &plan->program;
    int32_t cut = find_cut(program);
    if (cut == program->node_count || program->prequels == MOST_SEQUELS) {
        return PYNN_OK;
    }
    tensor_facts *facts = pynn_region_alloc(scratch, program->tensor_count, sizeof *facts, error);
    PYNN_TRY_POINTER(facts, error);
    find_handed(program, cut, facts);
    pynn_program *sequel = &plan->sequel;
    *sequel = *program;
    sequel->nodes += cut;
    sequel->layers += cut;
    sequel->first_node += cut;
    sequel->node_count -= cut;
    sequel->prequels++;
    sequel->input_count = sequel->valued_inputs = 0;
    sequel->inputs =
        pynn_region_alloc(&plan->region, program->tensor_count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(sequel->inputs, error);
    for (int32_t t = 0; t < program->tensor_count; t++) {
        if (facts[t].handed) {
            sequel->inputs[sequel->input_count++] = t;
        }
        if (facts[t].handed && is_size(&program->tensors[t], facts[t])) {
            sequel->inputs[sequel->input_count - 1] = sequel->inputs[sequel->valued_inputs];
            sequel->inputs[sequel->valued_inputs++] = t;
        }
    }
    program->node_count = cut;
    return PYNN_OK;
}
