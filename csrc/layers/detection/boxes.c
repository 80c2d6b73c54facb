#include "layers/detection/boxes.h"

/* The length that two intervals share, or a negative one. */
static float shared_length(float low, float high, float other_low, float other_high)
{
    return (other_high < high ? other_high : high) - (low < other_low ? other_low : low);
}

static float area(const pynn_box *box)
{
    return (box->bottom - box->top) * (box->right - box->left);
}

float pynn_box_overlap(const pynn_box *a, const pynn_box *b)
{
    if (area(a) <= 0 || area(b) <= 0) {
        return 0;
    }
    float height = shared_length(a->top, a->bottom, b->top, b->bottom);
    float width = shared_length(a->left, a->right, b->left, b->right);
    float shared = height > 0 && width > 0 ? height * width : 0;
    return shared / (area(a) + area(b) - shared);
}

pynn_status pynn_candidates_begin(int32_t capacity, pynn_context *context, pynn_candidates *queue,
                                  pynn_error *error)
{
    *queue = (pynn_candidates){
        pynn_region_reserve(context->scratch, capacity, sizeof(pynn_candidate), error)};
    PYNN_TRY_POINTER(queue->items, error);
    return PYNN_OK;
}

static bool precedes(pynn_candidate a, pynn_candidate b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

void pynn_candidates_push(pynn_candidates *queue, pynn_candidate candidate)
{
    int32_t at = queue->count++;
    for (; at > 0 && precedes(candidate, queue->items[(at - 1) / 2]); at = (at - 1) / 2) {
        queue->items[at] = queue->items[(at - 1) / 2];
    }
    queue->items[at] = candidate;
}

pynn_candidate pynn_candidates_pop(pynn_candidates *queue)
{
    pynn_candidate *items = queue->items;
    pynn_candidate best = items[0];
    pynn_candidate last = items[--queue->count];
    int32_t at = 0;
    while (at < queue->count / 2) {
        int32_t child = 2 * at + 1;
        child += child + 1 < queue->count && precedes(items[child + 1], items[child]);
        if (!precedes(items[child], last)) {
            break;
        }
        items[at] = items[child];
        at = child;
    }
    items[at] = last;
    return best;
}
