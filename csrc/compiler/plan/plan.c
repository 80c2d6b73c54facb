/* Settles shapes, folds the values that follow from them, and chooses each step's kernel. */
#include "compiler/plan/plan.h"

#include "base/integers.h"
#include "compiler/plan/precedent.h"
#include "layers/control/control.h"
#include "rewrite/rules.h"

#include <string.h>

/* Enough for arithmetic on shapes. Anything larger is left to the run. */
enum { LARGEST_FOLD = 4096 };

/* Operators keep tables by the index of an axis, by the row, or by the matrix of a batch. Beyond
 * these sizes the run builds them, which dwarfs them, so that declaring a tensor costs nothing. */
enum { MOST_PLANNED_ENTRIES = 1 << 20, LARGEST_PLANNED_ROW = 1 << 22 };

/* In bytes: an ordinary operator's plan, so that no model is held back for its depth alone. */
enum { ALLOWANCE_PER_NODE = 2048 };

pynn_status pynn_settle_node(const pynn_node *node, pynn_region *scratch, pynn_error *error)
{
    pynn_shape *shapes = pynn_region_reserve(scratch, node->output_count, sizeof *shapes, error);
    PYNN_TRY_POINTER(shapes, error);
    PYNN_TRY(pynn_node_infer(node, shapes, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i]->shape = shapes[i];
    }
    pynn_region_rewind(scratch);
    return pynn_node_check(node, error);
}

static pynn_status fold(const pynn_node *node, pynn_region *region, pynn_region *scratch,
                        pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i]->data =
            pynn_region_alloc(region, pynn_tensor_bytes(node->outputs[i]), 1, error);
        PYNN_TRY_POINTER(node->outputs[i]->data, error);
    }
    return pynn_node_run(node, &(pynn_context){.scratch = scratch}, error);
}

typedef struct {
    pynn_prepared *prepared;
    int32_t subgraph;
    pynn_plan *plan;
    pynn_precedent precedent;
    int32_t *last_node; /* by tensor: the last that reads it; past the end for an output */
    size_t spent;       /* on constants, axes and tables, in bytes and indices */
    size_t expanded_bytes;
} planner;

/* A row, the last two axes, may take its width from one operand and its depth from another. */
static bool is_vast(const pynn_node *node)
{
    int64_t entries = 0;
    int64_t width = 0;
    int64_t depth = 0;
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        if (tensor != NULL && tensor->data == NULL && tensor->shape.rank > 2) {
            const pynn_shape *shape = &tensor->shape;
            entries = pynn_max(entries, pynn_shape_product(shape, 0, shape->rank - 2));
            width = pynn_max(width, shape->dims[shape->rank - 2]);
            depth = pynn_max(depth, shape->dims[shape->rank - 1]);
        }
    }
    return pynn_max(entries, width) > MOST_PLANNED_ENTRIES || width * depth > LARGEST_PLANNED_ROW;
}

/* Many layers may share one constant, or declare large tensors, at no cost to their file. Once a
 * plan has had its allowance, the remaining layers choose their operators when they run. */
static bool afford_planning(planner *p, const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        for (int32_t axis = 0; tensor != NULL && axis < tensor->shape.rank; axis++) {
            p->spent += (size_t)pynn_min(tensor->shape.dims[axis], MOST_PLANNED_ENTRIES);
        }
        p->spent += tensor != NULL && tensor->data != NULL ? pynn_tensor_bytes(tensor) : 0;
    }
    size_t packed = atomic_load(&p->prepared->weights.bytes);
    return p->spent + packed <= p->prepared->planning_allowance +
                                    (size_t)p->plan->program.node_count * ALLOWANCE_PER_NODE;
}

/* Said before any operator goes to the trouble of planning for it. */
static pynn_status check_outputs_fit(const pynn_node *node, size_t limit, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        size_t bytes = pynn_tensor_bytes(node->outputs[i]);
        if (bytes > limit) {
            pynn_fail(error, PYNN_ERROR_LIMIT, "output %d takes %zu bytes, but memory_limit is %zu",
                      i, bytes, limit);
            return pynn_node_blame(node, error);
        }
    }
    return PYNN_OK;
}

static pynn_status specialize(planner *p, pynn_error *error)
{
    const pynn_program *program = &p->plan->program;
    pynn_region scratch = {.budget = &p->prepared->budget};
    pynn_status status = PYNN_OK;
    for (int32_t n = 0; status == PYNN_OK && n < program->node_count; n++) {
        const pynn_node *node = &program->nodes[n];
        if (pynn_precedent_covers(&p->precedent, n)) {
            p->plan->fates[n] = p->precedent.earlier->fates[n];
            status = pynn_precedent_settle(&p->precedent, node, &p->plan->region, error);
            continue;
        }
        status = pynn_settle_node(node, &scratch, error);
        if (!pynn_node_inputs_known(node) || !pynn_node_outputs_known(node)) {
            p->plan->fates[n] = PYNN_NODE_LATE;
        } else if (status == PYNN_OK && pynn_can_fold(node, true) &&
                   pynn_fold_cost(node) <= LARGEST_FOLD) {
            p->plan->fates[n] = PYNN_NODE_FOLDED;
            status = fold(node, &p->plan->region, &scratch, error);
        } else if (is_vast(node)) {
            p->plan->fates[n] = PYNN_NODE_VAST;
        }
    }
    pynn_region_release(&scratch);
    return status;
}

static void find_last_readers(planner *p)
{
    const pynn_program *program = &p->plan->program;
    for (int32_t n = 0; n < program->node_count; n++) {
        const pynn_node *node = &program->nodes[n];
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] != NULL) {
                p->last_node[pynn_program_index(program, node->inputs[i])] = n;
            }
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        p->last_node[program->outputs[i]] = program->node_count;
    }
}

/* No tensor may be empty, but for the cache that a prompt starts from. */
static bool suits_operators(const pynn_node *node)
{
    for (int32_t i = node->type == &pynn_type_cache_update; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && pynn_elements(node->inputs[i]) <= 0) {
            return false;
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (pynn_elements(node->outputs[i]) <= 0) {
            return false;
        }
    }
    return true;
}

/* Whether none of a node's constants was computed for one plan alone. */
static bool has_shared_constants(const pynn_node *node, const pynn_node *original)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data != original->inputs[i]->data) {
            return false;
        }
    }
    return true;
}

pynn_offer pynn_make_offer(pynn_prepared *prepared, int32_t subgraph, const pynn_program *program,
                           int32_t first, int32_t count, pynn_region *region)
{
    pynn_unit *unit = &prepared->units[subgraph];
    pynn_offer offer = {
        .nodes = &program->nodes[first],
        .closed = 1,
        .backend = prepared->backend,
        .threads = prepared->threads,
        .method = prepared->method,
        .region = region,
        .cache = &prepared->weights,
        .layers = program->layers,
        .packed = unit->packed + program->first_node,
        .first_node = first,
    };
    while (prepared->backend != NULL && offer.count < count &&
           suits_operators(&offer.nodes[offer.count])) {
        bool shared =
            has_shared_constants(&offer.nodes[offer.count],
                                 &unit->program.nodes[program->first_node + first + offer.count]);
        offer.cacheable |= (uint32_t)shared << offer.count++;
    }
    return offer;
}

static uint32_t closed_prefixes(const planner *p, const pynn_offer *offer)
{
    uint32_t closed = 0;
    int32_t needed_until = 0;
    for (int32_t k = 0; k < offer->count; k++) {
        closed |= (uint32_t)(needed_until <= offer->first_node + k) << k;
        for (int32_t i = 0; i < offer->nodes[k].output_count; i++) {
            int32_t tensor = pynn_program_index(&p->plan->program, offer->nodes[k].outputs[i]);
            needed_until = (int32_t)pynn_max(needed_until, p->last_node[tensor]);
        }
    }
    return closed;
}

/* A shape rule may have more to say once it sees such an input's values. */
static bool has_late_parameters(const pynn_node *node)
{
    for (int32_t i = 1; i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        if (input != NULL && input->data == NULL && pynn_dtype_in(input->dtype, PYNN_INTEGERS) &&
            !pynn_is_quantized(input)) {
            return true;
        }
    }
    return false;
}

/* A stream always has memory of just the right size for such a variable. */
static bool accesses_fixed_variable(const pynn_node *node)
{
    if (node->type != &pynn_type_read_variable && node->type != &pynn_type_assign_variable) {
        return false;
    }
    const pynn_variable_access *access = node->descriptor;
    const pynn_tensor *initial = &pynn_network_variable(node->network, access->variable)->initial;
    return initial->dtype != PYNN_DTYPE_UNKNOWN && pynn_shape_is_known(&initial->shape);
}

/* The steps that the runtime does by itself. */
static bool choose_builtin(const pynn_node *node, pynn_step *step)
{
    if (pynn_node_views(node, &step->offset)) {
        step->kind = PYNN_STEP_VIEW;
    } else if (pynn_node_joins(node)) {
        step->kind = PYNN_STEP_JOIN;
    } else if (accesses_fixed_variable(node)) {
        step->kind = PYNN_STEP_STATE;
    } else if (node->type == &pynn_type_call_once) {
        step->kind = PYNN_STEP_ONCE;
    } else {
        return false;
    }
    return true;
}

static pynn_status choose_step(planner *p, int32_t n, pynn_step *step, pynn_error *error)
{
    const pynn_program *program = &p->plan->program;
    const pynn_node *node = &program->nodes[n];
    *step = (pynn_step){.kind = PYNN_STEP_LATE, .first_node = n, .operation.node_count = 1};
    PYNN_TRY(check_outputs_fit(node, p->prepared->budget.limit, error));
    if (p->plan->fates[n] == PYNN_NODE_LATE) {
        return PYNN_OK;
    }
    if (p->prepared->backend != NULL && !has_late_parameters(node) && suits_operators(node) &&
        choose_builtin(node, step)) {
        return PYNN_OK;
    }
    if (p->prepared->backend != NULL &&
        (p->plan->fates[n] == PYNN_NODE_VAST || !afford_planning(p, node))) {
        return PYNN_OK;
    }
    int32_t count = 1;
    while (count < PYNN_MAX_FUSED && n + count < program->node_count &&
           p->plan->fates[n + count] == PYNN_NODE_STATIC) {
        count++;
    }
    pynn_offer offer =
        pynn_make_offer(p->prepared, p->subgraph, program, n, count, &p->plan->region);
    if (offer.count > 0) {
        offer.closed = closed_prefixes(p, &offer);
        offer.expanded_bytes = &p->expanded_bytes;
        size_t before = p->plan->region.bytes;
        PYNN_TRY(pynn_choose_operator(&offer, &step->operation, error));
        /* Filling a table may take a pass for each of the fused layers. */
        p->spent += (p->plan->region.bytes - before) * (size_t)step->operation.node_count;
    }
    if (step->operation.run != NULL) {
        step->kind = PYNN_STEP_OPERATOR;
    } else {
        step->kind = has_late_parameters(node) ? PYNN_STEP_CHECKED : PYNN_STEP_REFERENCE;
    }
    return PYNN_OK;
}

static pynn_status adopt_inputs(pynn_plan *plan, const pynn_tensor *inputs, pynn_error *error)
{
    const pynn_program *program = &plan->program;
    for (int32_t i = 0; i < program->input_count; i++) {
        pynn_tensor *input = &program->tensors[program->inputs[i]];
        input->shape = inputs[i].shape;
        if (i < program->valued_inputs) {
            input->data =
                pynn_region_copy(&plan->region, inputs[i].data, pynn_tensor_bytes(input), 1, error);
            PYNN_TRY_POINTER(input->data, error);
        }
    }
    return PYNN_OK;
}

bool pynn_plan_suits(const pynn_plan *plan, const pynn_tensor *inputs)
{
    const pynn_program *program = &plan->program;
    for (int32_t i = program->input_count - 1; i >= 0; i--) {
        const pynn_tensor *planned = &program->tensors[program->inputs[i]];
        if (!pynn_shape_equal(&planned->shape, &inputs[i].shape) ||
            (i < program->valued_inputs &&
             memcmp(planned->data, inputs[i].data, pynn_tensor_bytes(planned)) != 0)) {
            return false;
        }
    }
    return true;
}

static pynn_status build(planner *p, const pynn_program *source, const pynn_tensor *inputs,
                         pynn_region *scratch, pynn_error *error)
{
    const pynn_prepared *prepared = p->prepared;
    pynn_plan *plan = p->plan;
    pynn_program *program = &plan->program;
    PYNN_TRY(pynn_program_copy(source, &plan->region, program, error));
    PYNN_TRY(adopt_inputs(plan, inputs, error));
    plan->fates = pynn_region_alloc(&plan->region, program->node_count, sizeof *plan->fates, error);
    PYNN_TRY_POINTER(plan->fates, error);
    p->precedent.covered = pynn_region_alloc(scratch, program->node_count, sizeof(bool), error);
    PYNN_TRY_POINTER(p->precedent.covered, error);
    p->last_node = pynn_region_alloc(scratch, program->tensor_count, sizeof *p->last_node, error);
    PYNN_TRY_POINTER(p->last_node, error);
    plan->steps = pynn_region_alloc(&plan->region, program->node_count, sizeof *plan->steps, error);
    PYNN_TRY_POINTER(plan->steps, error);

    PYNN_TRY(specialize(p, error));
    plan->follows = pynn_precedent_is_close(&p->precedent);
    find_last_readers(p);
    PYNN_TRY(prepared->backend != NULL ? pynn_plan_sequel(plan, scratch, error) : PYNN_OK);
    for (int32_t n = 0; n < program->node_count;) {
        if (plan->fates[n] == PYNN_NODE_FOLDED) {
            n++;
            continue;
        }
        pynn_step *step = &plan->steps[plan->step_count++];
        if (!plan->follows || !pynn_precedent_step(&p->precedent, n, step)) {
            PYNN_TRY(choose_step(p, n, step, error));
        }
        n += step->operation.node_count;
    }
    if (prepared->carried.count > 0 && p->subgraph == prepared->entry && program->prequels == 0 &&
        prepared->backend != NULL) {
        PYNN_TRY(pynn_plan_growth(plan, prepared->carried.count, scratch, error));
    }
    PYNN_TRY(pynn_plan_concat_in_place(plan, scratch, error));
    return pynn_plan_memory(plan, scratch, error);
}

pynn_status pynn_plan_build(pynn_prepared *prepared, int32_t subgraph, const pynn_program *program,
                            const pynn_tensor *inputs, const pynn_plan *precedent, pynn_plan *plan,
                            pynn_error *error)
{
    *plan = (pynn_plan){.region.budget = &prepared->budget};
    pynn_region scratch = {.budget = &prepared->budget};
    pynn_status status = build(&(planner){prepared, subgraph, plan, {precedent, &plan->program}},
                               program, inputs, &scratch, error);
    pynn_region_release(&scratch);
    return status;
}
