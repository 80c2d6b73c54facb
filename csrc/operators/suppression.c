/* ClassNonMaxSuppression compares a box with four chosen ones at once, by the reference's own
 * arithmetic. Every CPU with vectors has them of this size. */
#include "operators/unplanned.h"

#include "layers/detection/boxes.h"
#include "layers/list.h"

#include <string.h>

typedef float reals __attribute__((vector_size(PYNN_CHOSEN_GROUP * sizeof(float))));
typedef int32_t mask __attribute__((vector_size(PYNN_CHOSEN_GROUP * sizeof(int32_t))));

/* In the memory of as many pynn_box. */
typedef struct {
    reals top;
    reals left;
    reals bottom;
    reals right;
} box_group;

static inline reals pick(mask condition, reals then, reals otherwise)
{
    return (reals)((condition & (mask)then) | (~condition & (mask)otherwise));
}

static inline reals shared_lengths(float low, float high, reals other_low, reals other_high)
{
    reals lows = {low, low, low, low};
    reals highs = {high, high, high, high};
    return pick(other_high < highs, other_high, highs) - pick(lows < other_low, other_low, lows);
}

static inline reals overlaps(const pynn_box *box, const box_group *g)
{
    const reals zeros = {0};
    reals areas = (g->bottom - g->top) * (g->right - g->left);
    reals height = shared_lengths(box->top, box->bottom, g->top, g->bottom);
    reals width = shared_lengths(box->left, box->right, g->left, g->right);
    reals shared = pick((height > 0) & (width > 0), height * width, zeros);
    mask empty = (areas <= 0) | -(int32_t)(pynn_box_area(box) <= 0);
    return pick(empty, zeros, shared / (pynn_box_area(box) + areas - shared));
}

static bool admit(pynn_box *chosen, int32_t count, pynn_box box, float threshold)
{
    box_group group = {0};
    for (int32_t first = 0; first < count; first += PYNN_CHOSEN_GROUP) {
        memcpy(&group, chosen + first, sizeof group);
        mask hits = (overlaps(&box, &group) > threshold) & ((mask){0, 1, 2, 3} < count - first);
        if ((hits[0] | hits[1] | hits[2] | hits[3]) != 0) {
            return false;
        }
    }
    int32_t lane = count % PYNN_CHOSEN_GROUP; /* of the last group, or 0 of a new one */
    group.top[lane] = box.top;
    group.left[lane] = box.left;
    group.bottom[lane] = box.bottom;
    group.right[lane] = box.right;
    memcpy(chosen + count - lane, &group, sizeof group);
    return true;
}

static pynn_status suppress(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_suppress_by_class(node, admit, context, error);
}

const pynn_unplanned_operator *pynn_find_unplanned_operator(const pynn_node *node)
{
    static const pynn_unplanned_operator suppression = {"float32_suppression", suppress};
    return node->type == &pynn_type_class_non_max_suppression ? &suppression : NULL;
}
