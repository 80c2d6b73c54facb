#include "layers/detection/boxes.h"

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
    return (a.score > b.score) | ((a.score == b.score) & (a.index < b.index));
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
