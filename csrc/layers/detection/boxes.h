/* What non-maximum suppression is made of: boxes, and a queue of candidates by score. */
#ifndef PYNN_LAYERS_DETECTION_BOXES_H
#define PYNN_LAYERS_DETECTION_BOXES_H

#include "graph/context.h"

#include <math.h>

typedef struct {
    float top;
    float left;
    float bottom;
    float right;
} pynn_box;

/* The box between any two opposite corners, given as (y, x, y, x). */
static inline pynn_box pynn_box_between(const float c[4])
{
    return (pynn_box){fminf(c[0], c[2]), fminf(c[1], c[3]), fmaxf(c[0], c[2]), fmaxf(c[1], c[3])};
}

/* The area of the intersection over that of the union; 0 if either box is empty. */
float pynn_box_overlap(const pynn_box *a, const pynn_box *b);

typedef struct {
    float score;
    int32_t index;
    int32_t compared; /* with how many of the chosen boxes, for soft suppression */
} pynn_candidate;

/* A heap that gives the highest score first, and of equal scores the lowest index. */
typedef struct {
    pynn_candidate *items;
    int32_t count;
} pynn_candidates;

/* An empty queue in scratch memory, which must never hold more than `capacity`. */
pynn_status pynn_candidates_begin(int32_t capacity, pynn_context *context, pynn_candidates *queue,
                                  pynn_error *error);
void pynn_candidates_push(pynn_candidates *queue, pynn_candidate candidate);
pynn_candidate pynn_candidates_pop(pynn_candidates *queue);

#endif
