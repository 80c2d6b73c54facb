/* What non-maximum suppression is made of: boxes, and a queue of candidates by score. */
#ifndef PYNN_LAYERS_DETECTION_BOXES_H
#define PYNN_LAYERS_DETECTION_BOXES_H

#include "graph/context.h"
#include "graph/layer_type.h"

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

/* The length that two intervals share, or a negative one. */
static inline float pynn_shared_length(float low, float high, float other_low, float other_high)
{
    return (other_high < high ? other_high : high) - (low < other_low ? other_low : low);
}

static inline float pynn_box_area(const pynn_box *box)
{
    return (box->bottom - box->top) * (box->right - box->left);
}

/* The area of the intersection over that of the union; 0 if either box is empty. */
static inline float pynn_box_overlap(const pynn_box *a, const pynn_box *b)
{
    if (pynn_box_area(a) <= 0 || pynn_box_area(b) <= 0) {
        return 0;
    }
    float height = pynn_shared_length(a->top, a->bottom, b->top, b->bottom);
    float width = pynn_shared_length(a->left, a->right, b->left, b->right);
    float shared = height > 0 && width > 0 ? height * width : 0;
    return shared / (pynn_box_area(a) + pynn_box_area(b) - shared);
}

enum { PYNN_CHOSEN_GROUP = 4 };

/* Adds `box` to the `count` chosen ones, unless it overlaps one by more than `threshold`. Nothing
 * else reads `chosen`, which has room for whole groups. */
typedef bool pynn_box_admission(pynn_box *chosen, int32_t count, pynn_box box, float threshold);

/* Runs a ClassNonMaxSuppression layer. */
pynn_status pynn_suppress_by_class(const pynn_node *node, pynn_box_admission *admit,
                                   pynn_context *context, pynn_error *error);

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
