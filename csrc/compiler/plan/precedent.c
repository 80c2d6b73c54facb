/* Takes from an earlier plan what new input shapes leave as it was. Each token of a decoder has
 * shapes of its own, but they differ only around the cache. */
#include "compiler/plan/precedent.h"

#include <string.h>

static const pynn_tensor *counterpart(const pynn_precedent *precedent, const pynn_tensor *tensor)
{
    return &precedent->earlier->program.tensors[pynn_program_index(precedent->program, tensor)];
}

static bool is_same(const pynn_precedent *precedent, const pynn_tensor *tensor)
{
    const pynn_tensor *before = counterpart(precedent, tensor);
    return pynn_shape_equal(&tensor->shape, &before->shape) &&
           (tensor->data == before->data ||
            (tensor->data != NULL && before->data != NULL &&
             memcmp(tensor->data, before->data, pynn_tensor_bytes(tensor)) == 0));
}

bool pynn_precedent_covers(pynn_precedent *precedent, int32_t n)
{
    const pynn_node *node = &precedent->program->nodes[n];
    bool same = precedent->earlier != NULL;
    for (int32_t i = 0; same && i < node->input_count; i++) {
        same = node->inputs[i] == NULL || is_same(precedent, node->inputs[i]);
    }
    precedent->covered[n] = same;
    precedent->covered_count += same;
    return same;
}

pynn_status pynn_precedent_settle(const pynn_precedent *precedent, const pynn_node *node,
                                  pynn_region *region, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_tensor *output = node->outputs[i];
        const pynn_tensor *before = counterpart(precedent, output);
        output->shape = before->shape;
        if (before->data != NULL) {
            output->data =
                pynn_region_copy(region, before->data, pynn_tensor_bytes(before), 1, error);
            PYNN_TRY_POINTER(output->data, error);
        }
    }
    return PYNN_OK;
}

bool pynn_precedent_is_close(const pynn_precedent *precedent)
{
    return precedent->covered_count > precedent->program->node_count / 2;
}

bool pynn_precedent_step(pynn_precedent *precedent, int32_t n, pynn_step *step)
{
    const pynn_plan *earlier = precedent->earlier;
    const pynn_program *program = precedent->program;
    while (precedent->next_step < earlier->step_count &&
           earlier->steps[precedent->next_step].first_node < n) {
        precedent->next_step++;
    }
    const pynn_step *before = &earlier->steps[precedent->next_step];
    if (precedent->next_step == earlier->step_count || before->first_node != n ||
        before->kind != PYNN_STEP_OPERATOR || before->host != NULL ||
        before->operation.node_count > program->node_count - n) {
        return false;
    }
    /* The node after them counts too, since an operator might now take it. */
    for (int32_t k = n; k <= n + before->operation.node_count && k < program->node_count; k++) {
        if (!precedent->covered[k]) {
            return false;
        }
    }
    *step = (pynn_step){PYNN_STEP_OPERATOR, n, before->operation};
    step->operation.spacing = NULL; /* which would change the earlier plan */
    if (before->operation.overwrites != NULL) {
        step->operation.overwrites =
            &program->tensors[pynn_program_index(&earlier->program, before->operation.overwrites)];
    }
    return true;
}
