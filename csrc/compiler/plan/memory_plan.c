/* Decides where each tensor lives. Tensors that share memory (views, the parts of a concatenation,
 * an output that overwrites an input) form one block; each block is then the caller's memory or
 * gets an offset in the arena for the steps from its first writer to its last reader. */
#include "base/integers.h"
#include "compiler/plan/arena.h"
#include "compiler/plan/plan.h"

/* One per tensor. A tensor without a parent stands for its block. */
typedef struct block {
    struct block *parent;
    size_t offset; /* in the parent; of a block, in its location */
    size_t bytes;
    pynn_location location;
    int32_t port;
    int32_t first_step;
    int32_t last_step;
    struct block *next_born; /* among those of the same step */
    struct block *next_dead;
} block;

typedef struct {
    pynn_plan *plan;
    block *blocks;
} layout;

static block *entry_of(const layout *l, const pynn_tensor *tensor)
{
    return &l->blocks[pynn_program_index(&l->plan->program, tensor)];
}

/* The block that holds an entry, which on return is its parent unless it is the entry itself. */
static block *whole_of(block *entry)
{
    block *root = entry;
    size_t offset = 0;
    for (; root->parent != NULL; root = root->parent) {
        offset += root->offset;
    }
    while (entry != root) {
        block *parent = entry->parent;
        size_t rest = offset - entry->offset;
        entry->parent = root;
        entry->offset = offset;
        entry = parent;
        offset = rest;
    }
    return root;
}

/* Puts a whole block at an offset within an entry. */
static void embed(block *part, block *host, size_t offset)
{
    block *root = whole_of(host);
    root->first_step = (int32_t)pynn_min(root->first_step, part->first_step);
    root->last_step = (int32_t)pynn_max(root->last_step, part->last_step);
    part->parent = host;
    part->offset = offset;
}

static void find_lifetimes(const layout *l)
{
    const pynn_plan *plan = l->plan;
    const pynn_program *program = &plan->program;
    for (int32_t t = 0; t < program->tensor_count; t++) {
        l->blocks[t].bytes = pynn_tensor_bytes(&program->tensors[t]);
    }
    for (int32_t i = 0; i < program->input_count; i++) {
        l->blocks[program->inputs[i]].location = PYNN_IN_INPUT;
        l->blocks[program->inputs[i]].port = i;
    }
    for (int32_t s = 0; s < plan->step_count; s++) {
        const pynn_step *step = &plan->steps[s];
        const pynn_node *last = pynn_last_node(plan, step);
        for (const pynn_node *node = &program->nodes[step->first_node]; node <= last; node++) {
            for (int32_t i = 0; i < node->input_count; i++) {
                if (node->inputs[i] != NULL) {
                    entry_of(l, node->inputs[i])->last_step = s;
                }
            }
        }
        for (int32_t i = 0; i < last->output_count; i++) {
            block *output = entry_of(l, last->outputs[i]);
            output->location =
                pynn_shape_is_known(&last->outputs[i]->shape) ? PYNN_IN_ARENA : PYNN_ON_HEAP;
            output->first_step = output->last_step = s;
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        l->blocks[program->outputs[i]].last_step = plan->step_count;
    }
    for (int32_t i = 0; i < plan->sequel.input_count; i++) {
        l->blocks[plan->sequel.inputs[i]].last_step = plan->step_count;
    }
    for (int32_t i = 0; i < plan->growth_count; i++) {
        int32_t port = program->output_count - plan->growth_count + i;
        if (plan->growths[i].in_place) {
            l->blocks[program->outputs[port]].location = PYNN_IN_OUTPUT;
            l->blocks[program->outputs[port]].port = port;
        }
    }
    for (int32_t t = 0; t < program->tensor_count; t++) {
        plan->places[t].last_step = l->blocks[t].last_step;
        plan->places[t].span = l->blocks[t].bytes;
    }
}

static void share_views(const layout *l, pynn_step *step, const pynn_node *node)
{
    block *input = entry_of(l, node->inputs[0]);
    if (input->location == PYNN_NOWHERE) {
        step->kind = PYNN_STEP_REFERENCE;
        return;
    }
    size_t offset = step->offset;
    for (int32_t i = 0; i < node->output_count; i++) {
        embed(entry_of(l, node->outputs[i]), input, offset);
        offset += pynn_tensor_bytes(node->outputs[i]);
    }
}

static void share_parts(const layout *l, const pynn_node *node)
{
    block *output = entry_of(l, node->outputs[0]);
    size_t offset = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        size_t bytes = pynn_tensor_bytes(node->inputs[i]);
        block *part = whole_of(entry_of(l, node->inputs[i]));
        if (part != output && part->location == PYNN_IN_ARENA && part->bytes == bytes) {
            embed(part, output, offset);
        }
        offset += bytes;
    }
}

static void share_rows(const layout *l, const pynn_step *step)
{
    const pynn_tensor *part = pynn_last_node(l->plan, step)->outputs[0];
    embed(entry_of(l, part), entry_of(l, step->host), step->offset);
    l->plan->places[pynn_program_index(&l->plan->program, part)].span =
        pynn_tensor_bytes(step->host) - step->offset;
}

static void share_in_place(const layout *l, int32_t s)
{
    const pynn_step *step = &l->plan->steps[s];
    const pynn_node *last = pynn_last_node(l->plan, step);
    const pynn_tensor *overwritten = step->operation.overwrites;
    block *input = entry_of(l, overwritten);
    block *whole = whole_of(input);
    if (whole->location != PYNN_IN_ARENA || whole->last_step != s ||
        pynn_tensor_bytes(overwritten) != pynn_tensor_bytes(last->outputs[0])) {
        return;
    }
    for (const pynn_node *node = &l->plan->program.nodes[step->first_node]; node <= last; node++) {
        for (int32_t i = 0; i < node->input_count; i++) {
            const pynn_tensor *other = node->inputs[i];
            if (other != NULL && other != overwritten && whole_of(entry_of(l, other)) == whole) {
                return;
            }
        }
    }
    embed(entry_of(l, last->outputs[0]), input, 0);
}

static void form_blocks(const layout *l)
{
    const pynn_program *program = &l->plan->program;
    for (int32_t s = 0; s < l->plan->step_count; s++) {
        pynn_step *step = &l->plan->steps[s];
        if (step->kind == PYNN_STEP_VIEW) {
            share_views(l, step, &program->nodes[step->first_node]);
        } else if (step->kind == PYNN_STEP_JOIN) {
            share_parts(l, &program->nodes[step->first_node]);
        } else if (step->host != NULL) {
            share_rows(l, step);
        } else if (step->operation.overwrites != NULL) {
            share_in_place(l, s);
        }
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        block *whole = whole_of(&l->blocks[program->outputs[i]]);
        if (whole->location == PYNN_IN_ARENA &&
            whole->bytes == pynn_tensor_bytes(&program->tensors[program->outputs[i]])) {
            whole->location = PYNN_IN_OUTPUT;
            whole->port = i;
        }
    }
}

static pynn_status assign_offsets(const layout *l, pynn_region *scratch, pynn_error *error)
{
    pynn_plan *plan = l->plan;
    size_t steps = (size_t)plan->step_count + 1;
    block **born = pynn_region_alloc(scratch, 2 * steps, sizeof(block *), error);
    PYNN_TRY_POINTER(born, error);
    block **dead = born + steps;
    for (block *b = l->blocks; b < l->blocks + plan->program.tensor_count; b++) {
        if (b->parent == NULL && b->location == PYNN_IN_ARENA) {
            b->next_born = born[b->first_step];
            born[b->first_step] = b;
            b->next_dead = dead[b->last_step];
            dead[b->last_step] = b;
        }
    }
    pynn_arena arena = {0};
    for (int32_t s = 0; s < plan->step_count; s++) {
        for (block *b = born[s]; b != NULL; b = b->next_born) {
            b->offset = pynn_arena_take(&arena, b->bytes);
        }
        pynn_step *step = &plan->steps[s];
        if (step->operation.scratch_bytes > 0) {
            step->scratch_offset = pynn_arena_take(&arena, step->operation.scratch_bytes);
            pynn_arena_give(&arena, step->scratch_offset, step->operation.scratch_bytes);
        }
        for (const block *b = dead[s]; b != NULL; b = b->next_dead) {
            pynn_arena_give(&arena, b->offset, b->bytes);
        }
    }
    plan->arena_bytes = arena.size;
    return PYNN_OK;
}

pynn_status pynn_plan_memory(pynn_plan *plan, pynn_region *scratch, pynn_error *error)
{
    int32_t count = plan->program.tensor_count;
    layout l = {plan, pynn_region_alloc(scratch, count, sizeof(block), error)};
    PYNN_TRY_POINTER(l.blocks, error);
    plan->places = pynn_region_alloc(&plan->region, count, sizeof *plan->places, error);
    PYNN_TRY_POINTER(plan->places, error);
    plan->callers_tensors = pynn_region_alloc(&plan->region, count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(plan->callers_tensors, error);

    find_lifetimes(&l);
    form_blocks(&l);
    PYNN_TRY(assign_offsets(&l, scratch, error));
    for (int32_t t = 0; t < count; t++) {
        const block *whole = whole_of(&l.blocks[t]);
        pynn_place *place = &plan->places[t];
        place->location = whole->location;
        place->port = whole->port;
        place->offset = whole->offset + (whole != &l.blocks[t] ? l.blocks[t].offset : 0);
        if (whole->location == PYNN_IN_INPUT || whole->location == PYNN_IN_OUTPUT) {
            plan->callers_tensors[plan->callers_tensor_count++] = t;
        }
    }
    return PYNN_OK;
}
