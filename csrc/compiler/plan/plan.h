/* Planning: fixing a program's shapes, kernels and memory for one set of input shapes. A plan is
 * immutable, and shared by all the calls that use it. */
#ifndef PYNN_COMPILER_PLAN_PLAN_H
#define PYNN_COMPILER_PLAN_PLAN_H

#include "compiler/prepare.h"
#include "operators/operator.h"

typedef enum {
    PYNN_STEP_OPERATOR,
    PYNN_STEP_REFERENCE,
    PYNN_STEP_CHECKED, /* a reference kernel, after checking parameters that arrive at run time */
    PYNN_STEP_LATE,    /* shapes and kernel are settled at run time; the outputs are on the heap */
    PYNN_STEP_JOIN,    /* the inputs end to end: copies those that were not produced in place */
    PYNN_STEP_VIEW,    /* the outputs are the input's memory: nothing to do */
    PYNN_STEP_STATE,   /* reads or assigns a variable of fixed type and shape: a copy, unchecked */
    PYNN_STEP_ONCE,    /* a CallOnce: nothing to do once its flag is set */
    PYNN_STEP_APPEND,  /* a Concat that lengthens a carried state where it lies */
} pynn_step_kind;

typedef struct {
    pynn_step_kind kind;
    int32_t first_node;
    pynn_operation operation; /* only `node_count` is set, unless an operator took the step */
    size_t scratch_offset;    /* in the arena */

    /* In bytes: where a view starts in its input, or where an operator's output starts in the
     * concatenation that is its `host`, if it has one. */
    size_t offset;
    const pynn_tensor *host;
} pynn_step;

typedef enum {
    PYNN_NOWHERE, /* a constant, or a tensor inside a fused step */
    PYNN_IN_ARENA,
    PYNN_IN_INPUT, /* the caller's memory */
    PYNN_IN_OUTPUT,
    PYNN_ON_HEAP,
} pynn_location;

typedef struct {
    pynn_location location;
    int32_t port;      /* which input or output */
    int32_t last_step; /* that needs the tensor; past the last step for an output */
    size_t offset;
    size_t span; /* the bytes that hold it, which for spaced rows are more than its own */
} pynn_place;

/* What a plan does with one carried state. */
typedef struct {
    bool in_place; /* the output may be given the input's memory, with room along `axis` */
    bool has_gaps; /* which that room leaves in both */
    int32_t axis;
} pynn_growth;

typedef enum { PYNN_NODE_STATIC, PYNN_NODE_FOLDED, PYNN_NODE_VAST, PYNN_NODE_LATE } pynn_node_fate;

typedef struct {
    pynn_region region;
    bool follows;         /* it shares operations with its precedent, which must outlive it */
    pynn_program program; /* with this plan's shapes, and data for the values that they decide */
    pynn_program sequel;  /* the nodes that it leaves, if any, and the tensors that it hands them */
    pynn_node_fate *fates; /* by node */
    pynn_step *steps;
    int32_t step_count;
    pynn_place *places;       /* by tensor */
    int32_t *callers_tensors; /* those in an input or an output */
    int32_t callers_tensor_count;
    size_t arena_bytes;
    pynn_growth *growths; /* by carried state, or none */
    int32_t growth_count;
} pynn_plan;

/* Plans a subgraph's program, or the sequel of a plan that outlives this one. Reads only the
 * inputs' shapes, and the values that a sequel asks for. A `precedent`, unless it is NULL, is a
 * plan of the same program that saves work. The caller releases the plan's region, even after a
 * failure. */
pynn_status pynn_plan_build(pynn_prepared *prepared, int32_t subgraph, const pynn_program *program,
                            const pynn_tensor *inputs, const pynn_plan *precedent, pynn_plan *plan,
                            pynn_error *error);

/* Whether a plan is the one for these inputs. */
bool pynn_plan_suits(const pynn_plan *plan, const pynn_tensor *inputs);

/* Once shapes are settled: leaves nodes to a sequel, if that is worth it. */
pynn_status pynn_plan_sequel(pynn_plan *plan, pynn_region *scratch, pynn_error *error);

/* Gives a node's outputs the shapes that its inputs imply, and checks it. */
pynn_status pynn_settle_node(const pynn_node *node, pynn_region *scratch, pynn_error *error);

/* An offer of the nodes from `first` on, in a program whose constants alone have data, but at
 * most `count`. Its own count is 0 if the operators can have none of them. */
pynn_offer pynn_make_offer(pynn_prepared *prepared, int32_t subgraph, const pynn_program *program,
                           int32_t first, int32_t count, pynn_region *region);

static inline const pynn_node *pynn_last_node(const pynn_plan *plan, const pynn_step *step)
{
    return &plan->program.nodes[step->first_node + step->operation.node_count - 1];
}

/* The last parts of pynn_plan_build: the growths; the steps' hosts; then the places and the arena's
 * size. */
pynn_status pynn_plan_growth(pynn_plan *plan, int32_t carried, pynn_region *scratch,
                             pynn_error *error);
pynn_status pynn_plan_concat_in_place(pynn_plan *plan, pynn_region *scratch, pynn_error *error);
pynn_status pynn_plan_memory(pynn_plan *plan, pynn_region *scratch, pynn_error *error);

/* Whether a node's inputs are its output's bytes, laid end to end. */
bool pynn_node_joins(const pynn_node *node);

/* The same of a node's outputs and its input's bytes from `*start` on. */
bool pynn_node_views(const pynn_node *node, size_t *start);

#endif
