/* An earlier plan of the program that is being planned. */
#ifndef PYNN_COMPILER_PLAN_PRECEDENT_H
#define PYNN_COMPILER_PLAN_PRECEDENT_H

#include "compiler/plan/plan.h"

typedef struct {
    const pynn_plan *earlier; /* may be NULL, and then covers nothing */
    const pynn_program *program;
    bool *covered; /* by node */
    int32_t covered_count;
    int32_t next_step;
} pynn_precedent;

/* Whether a node's inputs have the shapes and values that they had. Asked once for each, in order.
 */
bool pynn_precedent_covers(pynn_precedent *precedent, int32_t n);

/* Gives a covered node's outputs their shapes, and copies of the values that were folded. */
pynn_status pynn_precedent_settle(const pynn_precedent *precedent, const pynn_node *node,
                                  pynn_region *region, pynn_error *error);

/* Whether it covers enough to be worth keeping alive for its operations. */
bool pynn_precedent_is_close(const pynn_precedent *precedent);

/* The step that starts at a node, if it can be the earlier one. Asked in the order of the nodes. */
bool pynn_precedent_step(pynn_precedent *precedent, int32_t n, pynn_step *step);

#endif
