/* Interpolate, one axis at a time. The axes that shrink go first, so that no tensor between two
 * passes is larger than both the input and the output. */
#include "layers/spatial/interpolate.h"
#include "base/integers.h"
#include "operators/share.h"

#include <string.h>

enum { BLOCK = 16, LANES = 4 };

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));

/* The tensor is seen as (outer, size, inner). */
typedef struct {
    pynn_axis_taps table;
    size_t outer;
    size_t input;
    size_t output;
    size_t inner;
    size_t from; /* in floats from the start of the scratch; SIZE_MAX for the layer's own tensor */
    size_t to;
} axis_pass;

typedef struct {
    int32_t count;
    axis_pass passes[PYNN_MAX_RANK];
} interpolate_plan;

/* A tap without weight is left out, so that it cannot turn an infinity into NaN. */
static inline float blend(const float *from, size_t inner, const pynn_tap *taps, int32_t count)
{
    float sum = 0;
    for (int32_t t = 0; t < count; t++) {
        sum += taps[t].weight != 0 ? taps[t].weight * from[taps[t].index * inner] : 0;
    }
    return sum;
}

/* The same for BLOCK neighbours. */
static inline void blend_block(const float *from, size_t inner, const pynn_tap *taps, int32_t count,
                               float *to)
{
    floats sums[BLOCK / LANES] = {0};
    for (int32_t t = 0; t < count; t++) {
        if (taps[t].weight == 0) {
            continue;
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK / LANES; i++) {
            floats values;
            memcpy(&values, from + taps[t].index * inner + i * LANES, sizeof values);
            sums[i] += taps[t].weight * values;
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK / LANES; i++) {
        floats sum = sums[i];
        memcpy(to + i * LANES, &sum, sizeof sum);
    }
}

/* Along the last axis. */
static inline __attribute__((always_inline)) void blend_elements(const float *from,
                                                                 const pynn_tap *taps,
                                                                 int32_t count, float *restrict to,
                                                                 size_t length)
{
    for (size_t i = 0; i < length; i++, taps += count) {
        to[i] = blend(from, 1, taps, count);
    }
}

static void blend_row(const axis_pass *p, const float *from, size_t index, float *to, size_t length)
{
    const pynn_tap *taps = p->table.taps + index * p->table.count;
    if (p->table.count == 1) {
        blend_elements(from, taps, 1, to, length);
    } else if (p->table.count == 2) {
        blend_elements(from, taps, 2, to, length);
    } else {
        blend_elements(from, taps, p->table.count, to, length);
    }
}

static void run_lines(const void *argument, const pynn_execution *execution, size_t first,
                      size_t end, int32_t thread)
{
    (void)thread;
    const axis_pass *p = argument;
    float *scratch = execution->scratch;
    const float *input =
        p->from == SIZE_MAX ? execution->nodes->inputs[0]->data : scratch + p->from;
    float *to = (p->to == SIZE_MAX ? execution->nodes->outputs[0]->data : scratch + p->to);
    const float *from = input + first / p->output * p->input * p->inner;
    size_t index = first % p->output;
    to += first * p->inner;
    for (; p->inner == 1 && first < end; index = 0, from += p->input) {
        size_t length = pynn_min(p->output - index, end - first);
        blend_row(p, from, index, to, length);
        first += length;
        to += length;
    }
    for (; first < end; first++, to += p->inner) {
        const pynn_tap *taps = p->table.taps + index * p->table.count;
        for (size_t i = 0; p->inner >= BLOCK && i < p->inner; i += BLOCK) {
            size_t at = pynn_min(i, p->inner - BLOCK); /* the last block may overlap */
            blend_block(from + at, p->inner, taps, p->table.count, to + at);
        }
        for (size_t i = 0; p->inner < BLOCK && i < p->inner; i++) {
            to[i] = blend(from + i, p->inner, taps, p->table.count);
        }
        if (++index == p->output) {
            index = 0;
            from += p->input * p->inner;
        }
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const interpolate_plan *plan = argument;
    for (const axis_pass *p = plan->passes; p < plan->passes + plan->count; p++) {
        pynn_share_items(p, execution, p->outer * p->output,
                         p->inner * p->table.count * sizeof(float), run_lines);
    }
}

static bool suits(const pynn_node *node)
{
    const pynn_tensor *sizes = node->inputs[PYNN_INTERPOLATE_SIZES];
    const pynn_tensor *scales = node->inputs[PYNN_INTERPOLATE_SCALES];
    return node->outputs[0]->dtype == PYNN_FLOAT32 &&
           node->inputs[PYNN_INTERPOLATE_REGION] == NULL &&
           (sizes == NULL || sizes->data != NULL) && (scales == NULL || scales->data != NULL);
}

pynn_status pynn_plan_interpolate(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_interpolate || !suits(node)) {
        return PYNN_OK;
    }
    pynn_axis_taps tables[PYNN_MAX_RANK];
    PYNN_TRY(pynn_interpolation_taps(node, offer->region, tables, error));
    interpolate_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    pynn_shape shape = node->inputs[0]->shape;
    const int32_t *wanted = node->outputs[0]->shape.dims;
    size_t largest = pynn_max(pynn_elements(node->inputs[0]), pynn_elements(node->outputs[0]));
    for (int32_t i = 0; i < 2 * shape.rank; i++) {
        bool shrinking = i < shape.rank;
        int32_t axis = shrinking ? i : 2 * shape.rank - 1 - i;
        if (tables[axis].taps != NULL && (!shrinking || wanted[axis] < shape.dims[axis])) {
            int32_t n = plan->count++;
            plan->passes[n] = (axis_pass){tables[axis],
                                          pynn_shape_product(&shape, 0, axis),
                                          shape.dims[axis],
                                          wanted[axis],
                                          pynn_shape_product(&shape, axis + 1, shape.rank),
                                          n > 0 ? plan->passes[n - 1].to : SIZE_MAX,
                                          n % 2 * largest};
            shape.dims[axis] = wanted[axis];
            tables[axis].taps = NULL;
        }
    }
    if (plan->count == 0) {
        return PYNN_OK;
    }
    plan->passes[plan->count - 1].to = SIZE_MAX;
    *operation = (pynn_operation){
        run, plan, .node_count = 1,
        .scratch_bytes = pynn_size_multiply(largest, pynn_min(plan->count - 1, 2) * sizeof(float))};
    return pynn_name_operation(offer, node->outputs[0], "interpolate", operation, error);
}
