/* TopK. Each candidate is one 64-bit key, which orders by value and then by place. A heap holds the
 * k best so far, and blocks of elements that cannot enter it are passed over. */
#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/list.h"
#include "operators/elementwise/plain_folds.h"
#include "operators/movement/copy_loops.h"
#include "operators/share.h"

#include <string.h>

#define SPECIALIZED static inline __attribute__((always_inline))

enum { VALUES, INDICES };
enum { BLOCK = 16, INFINITY_BITS = 0x7f800000 };

typedef struct {
    size_t lines;
    uint32_t length;
    uint32_t k;
    size_t thread_bytes; /* of scratch: k + 1 keys, then k places */
} top_k_plan;

/* An integer that orders as the element does. NaN is the largest, and the zeros are equal. */
SPECIALIZED int32_t order_at(const void *line, size_t i, pynn_dtype dtype)
{
    if (dtype == PYNN_INT8 || dtype == PYNN_UINT8) {
        return dtype == PYNN_INT8 ? ((const int8_t *)line)[i] : ((const uint8_t *)line)[i];
    }
    int32_t bits;
    memcpy(&bits, (const char *)line + i * sizeof bits, sizeof bits);
    if (dtype == PYNN_INT32) {
        return bits;
    }
    int32_t magnitude = bits & INT32_MAX;
    int32_t sign = -(bits < 0);
    int32_t nan = -(magnitude > INFINITY_BITS);
    return (((magnitude ^ sign) - sign) & ~nan) | (INT32_MAX & nan);
}

SPECIALIZED int64_t key_at(const void *line, uint32_t i, pynn_dtype dtype)
{
    return order_at(line, i, dtype) * ((int64_t)1 << 32) + (UINT32_MAX - i);
}

/* Puts `key` in the place of entry `hole` of a heap that has its least key on top. The entry after
 * its last must be readable. */
static void sift(int64_t *heap, size_t size, size_t hole, int64_t key)
{
    for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
        child += (child + 1 < size) & (heap[child + 1] < heap[child]);
        if (key < heap[child]) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = key;
}

SPECIALIZED void select_best(const top_k_plan *plan, const void *line, int64_t *heap,
                             pynn_dtype dtype)
{
    uint32_t k = plan->k;
    heap[k] = 0;
    for (uint32_t i = k; i-- > 0;) {
        sift(heap, k, i, key_at(line, i, dtype));
    }
    uint32_t at = k;
    for (; at + BLOCK <= plan->length; at += BLOCK) {
        int32_t bar = (int32_t)(heap[0] >> 32);
        static const uint32_t bits[BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                             256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
        uint32_t above = 0;
        for (size_t i = 0; i < BLOCK; i++) {
            above |= bits[i] & -(uint32_t)(order_at(line, at + i, dtype) > bar);
        }
        for (; above != 0; above &= above - 1) {
            int64_t key = key_at(line, at + __builtin_ctz(above), dtype);
            if (key > heap[0]) {
                sift(heap, k, 0, key);
            }
        }
    }
    for (; at < plan->length; at++) {
        int64_t key = key_at(line, at, dtype);
        if (key > heap[0]) {
            sift(heap, k, 0, key);
        }
    }
}

static void run_lines(const void *argument, const pynn_execution *execution, size_t first,
                      size_t end, int32_t thread)
{
    const top_k_plan *plan = argument;
    const pynn_tensor *input = execution->nodes->inputs[0];
    const pynn_tensor *indices = execution->nodes->outputs[INDICES];
    uint8_t *values = execution->nodes->outputs[VALUES]->data;
    size_t size = pynn_dtype_size(input->dtype);
    int64_t *heap = (int64_t *)((char *)execution->scratch + thread * plan->thread_bytes);
    uint32_t *places = (uint32_t *)(heap + plan->k + 1);
    for (size_t n = first; n < end; n++) {
        const uint8_t *line = (const uint8_t *)input->data + n * plan->length * size;
        if (input->dtype == PYNN_FLOAT32) {
            select_best(plan, line, heap, PYNN_FLOAT32);
        } else if (input->dtype == PYNN_INT32) {
            select_best(plan, line, heap, PYNN_INT32);
        } else if (input->dtype == PYNN_INT8) {
            select_best(plan, line, heap, PYNN_INT8);
        } else {
            select_best(plan, line, heap, PYNN_UINT8);
        }
        for (size_t i = plan->k; i-- > 0;) {
            places[i] = UINT32_MAX - (uint32_t)heap[0];
            sift(heap, i, 0, heap[i]);
            if (indices->dtype == PYNN_INT64) {
                ((int64_t *)indices->data)[n * plan->k + i] = places[i];
            } else {
                ((uint32_t *)indices->data)[n * plan->k + i] = places[i];
            }
        }
        pynn_pick_cells(places, plan->k, size, line, values + n * plan->k * size);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const top_k_plan *plan = argument;
    size_t cost = ((size_t)plan->length + 16 * (size_t)plan->k) * sizeof(int64_t);
    pynn_share_items(plan, execution, plan->lines, cost, run_lines);
}

pynn_status pynn_plan_top_k(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_top_k) {
        return PYNN_OK;
    }
    const pynn_tensor *input = node->inputs[0];
    if (!pynn_dtype_in(input->dtype,
                       PYNN_8_BIT | PYNN_DTYPE(PYNN_INT32) | PYNN_DTYPE(PYNN_FLOAT32)) ||
        !pynn_same_encoding(input, node->outputs[VALUES]) ||
        !pynn_dtype_in(node->outputs[INDICES]->dtype, PYNN_INDICES)) {
        return PYNN_OK;
    }
    int32_t last = input->shape.rank - 1;
    top_k_plan plan = {(size_t)pynn_shape_product(&input->shape, 0, last),
                       (uint32_t)input->shape.dims[last],
                       (uint32_t)node->outputs[VALUES]->shape.dims[last]};
    plan.thread_bytes =
        pynn_round_up(((size_t)plan.k + 1) * (sizeof(int64_t) + sizeof(uint32_t)), PYNN_ALIGNMENT);
    const void *kept = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(kept, error);
    *operation = (pynn_operation){run, kept, "top_k", .node_count = 1,
                                  .scratch_bytes = plan.thread_bytes * offer->threads};
    return PYNN_OK;
}
