/* MaxPoolWithIndices of float32, which is also max pooling with dilation. Each tap of the window
 * passes along a whole row of the output, which is its last axis. */
#include "layers/spatial/indexed_pooling.h"

#include "base/integers.h"
#include "layers/common/values.h"
#include "operators/share.h"

#include <math.h>
#include <string.h>

enum { STRIP = 256, LANES = 4 };

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(LANES * sizeof(int32_t))));

typedef struct {
    pynn_windows outer; /* with one tap, at 0, along the last axis */
    pynn_window row;
    int32_t steps[PYNN_MAX_RANK]; /* of an index, along each axis */
    bool in_window;
} pooling_plan;

/* The largest values so far of a strip of one row, and their indices: -1 before the first. */
typedef struct {
    int32_t first;
    int32_t count;
    float values[STRIP + LANES];
    int32_t indices[STRIP + LANES];
} strip;

/* Offers `x` to the outputs from `i` on, in the lanes of `present`. It has no branch, as which
 * value is larger cannot be predicted. */
static inline void take(strip *s, int64_t i, floats x, integers index, integers present)
{
    floats best;
    integers kept;
    memcpy(&best, s->values + i, sizeof best);
    memcpy(&kept, s->indices + i, sizeof kept);
    integers better = present & ((kept < 0) | (~(x <= best) & (best >= -INFINITY)));
    best = (floats)(((integers)x & better) | ((integers)best & ~better));
    kept = (index & better) | (kept & ~better);
    memcpy(s->values + i, &best, sizeof best);
    memcpy(s->indices + i, &kept, sizeof kept);
}

/* `index` is that of the input row's start. */
static void take_row(const pooling_plan *p, const float *row, int32_t index, strip *restrict s)
{
    const pynn_window *w = &p->row;
    int32_t step = p->steps[p->outer.rank - 1];
    int64_t start = (int64_t)s->first * w->stride - w->before;
    int64_t last = start + (int64_t)(s->count - 1) * w->stride;
    for (int64_t tap = pynn_max(-last / w->dilation, 0);
         tap < w->size && start + tap * w->dilation < w->input; tap++) {
        int64_t origin = start + tap * w->dilation;
        int64_t begin = origin < 0 ? (w->stride - 1 - origin) / w->stride : 0;
        int64_t end = pynn_min((w->input - 1 - origin) / w->stride + 1, s->count);
        int64_t apart = w->stride;
        for (int64_t i = begin; i < end; i += LANES) {
            int64_t at = origin + i * apart;
            int32_t first = index + (int32_t)(p->in_window ? tap : at) * step;
            const float *x = row + at;
            if (i + LANES <= end) {
                int32_t rise = p->in_window ? 0 : w->stride * step;
                floats four;
                if (apart == 1) {
                    memcpy(&four, x, sizeof four);
                } else {
                    four = (floats){x[0], x[apart], x[2 * apart], x[3 * apart]};
                }
                take(s, i, four, first + (integers){0, rise, 2 * rise, 3 * rise},
                     (integers){-1, -1, -1, -1});
                continue;
            }
            int64_t second = pynn_min(1, end - 1 - i) * apart;
            int64_t third = pynn_min(2, end - 1 - i) * apart;
            integers rises = {0, (int32_t)second * step, (int32_t)third * step};
            take(s, i, (floats){x[0], x[second], x[third]},
                 first + (p->in_window ? (integers){0} : rises),
                 (integers){0, 1, 2, 3} < (int32_t)(end - i));
        }
    }
}

static void store(const strip *s, const pynn_node *node, size_t at)
{
    const pynn_tensor *indices = node->outputs[PYNN_POOLED_INDICES];
    for (int32_t i = 0; i < s->count; i++, at++) {
        ((float *)node->outputs[PYNN_POOLED_VALUES]->data)[at] = s->values[i];
        if (indices->dtype == PYNN_INT64) {
            ((int64_t *)indices->data)[at] = s->indices[i];
        } else if (indices->dtype == PYNN_INT32) {
            ((int32_t *)indices->data)[at] = s->indices[i];
        } else {
            ((float *)indices->data)[at] = (float)s->indices[i];
        }
    }
}

static void pool_strip(const pooling_plan *p, const float *input, const int32_t *place, strip *s)
{
    for (int32_t i = 0; i < s->count + LANES; i++) {
        s->values[i] = 0;
        s->indices[i] = -1;
    }
    for (pynn_taps taps = pynn_taps_begin(&p->outer, place); taps.left > 0; pynn_taps_next(&taps)) {
        int32_t index = 0;
        for (int32_t axis = 0; axis + 1 < p->outer.rank; axis++) {
            index += (p->in_window ? taps.tap[axis] : taps.at[axis]) * p->steps[axis];
        }
        take_row(p, input + pynn_taps_element(&taps), index, s);
    }
}

static void pool_rows(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                      int32_t thread)
{
    const pooling_plan *p = plan;
    for (size_t row = first; row < end && !pynn_team_should_stop(execution->team, thread); row++) {
        int32_t place[PYNN_MAX_RANK] = {0};
        size_t rest = row;
        for (int32_t axis = p->outer.rank - 2; axis >= 0; axis--) {
            place[axis] = (int32_t)(rest % (size_t)p->outer.axes[axis].output);
            rest /= (size_t)p->outer.axes[axis].output;
        }
        strip s;
        for (s.first = 0; s.first < p->row.output; s.first += s.count) {
            s.count = (int32_t)pynn_min(p->row.output - s.first, STRIP);
            pool_strip(p, execution->nodes->inputs[0]->data, place, &s);
            store(&s, execution->nodes, row * (size_t)p->row.output + (size_t)s.first);
        }
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    const pooling_plan *p = plan;
    size_t rows = (size_t)(pynn_elements(execution->nodes->outputs[0]) / p->row.output);
    pynn_share_items(plan, execution, rows, (size_t)p->row.output * 64, pool_rows);
}

pynn_status pynn_plan_indexed_pooling(const pynn_offer *offer, pynn_operation *operation,
                                      pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_max_pool_with_indices || node->inputs[0]->dtype != PYNN_FLOAT32) {
        return PYNN_OK;
    }
    pooling_plan *p = pynn_region_alloc(offer->region, 1, sizeof *p, error);
    PYNN_TRY_POINTER(p, error);
    PYNN_TRY(pynn_indexed_pooling_measure(node, &node->inputs[0]->shape, &p->outer, error));
    const pynn_indexed_pooling *d = node->descriptor;
    pynn_indexed_pooling_steps(d, &p->outer, p->steps);
    p->in_window = d->indexing == PYNN_INDEX_WINDOW;
    pynn_window *last = &p->outer.axes[p->outer.rank - 1];
    p->row = *last;
    *last = (pynn_window){p->row.input, 1, 1, 1, .output = 1};
    *operation = (pynn_operation){run, p, "float32_indexed_max_pool", .node_count = 1};
    return PYNN_OK;
}
