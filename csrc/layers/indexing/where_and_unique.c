/* The layers whose output is as long as their input's values make it. Where lists the coordinates
 * of the elements that are not a stored 0. Unique lists the distinct values of a vector in the
 * order of their first appearance, and each element's place in that list. */
#include "layers/common/copy.h"
#include "layers/common/poll.h"
#include "layers/common/rearrange.h"
#include "layers/indexing/where.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

enum { REAL_DTYPES = PYNN_ANY_DTYPE & ~PYNN_DTYPE(PYNN_COMPLEX64) };

/* The same for two elements exactly if they are equal, NaNs aside, and 0 for a 0 of either sign. */
static uint64_t key_of(const pynn_tensor *tensor, int32_t index)
{
    if (pynn_dtype_in(tensor->dtype, PYNN_INTEGERS)) {
        return (uint64_t)pynn_load_integer(tensor, index);
    }
    double value = pynn_load_real(tensor, index);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value == 0 ? 0 : bits;
}

/* ---- Where ---- */

/* Inlined for each size. The loop has a fixed length, so compilers turn it into vector code. */
static inline __attribute__((always_inline)) void
mark_bits(const uint8_t *restrict from, size_t size, uint64_t mask, uint8_t *restrict marks)
{
    for (size_t i = 0; i < PYNN_MARKS; i++) {
        uint16_t half = from[i];
        if (size == 2) {
            memcpy(&half, from + i * size, sizeof half);
        }
        uint32_t low = half;
        uint32_t high = 0;
        if (size >= 4) {
            memcpy(&low, from + i * size, sizeof low);
            memcpy(&high, from + i * size + size - sizeof high, sizeof high);
        }
        marks[i] = ((low & (uint32_t)mask) | (high & (uint32_t)(mask >> 32))) != 0;
    }
}

void pynn_mark_nonzero(const pynn_tensor *tensor, size_t first, uint8_t *restrict marks)
{
    size_t size = pynn_dtype_size(tensor->dtype);
    size_t left = (size_t)pynn_elements(tensor) - first;
    const uint8_t *from = (const uint8_t *)tensor->data + first * size;
    uint64_t padded[PYNN_MARKS];
    if (left < PYNN_MARKS) {
        memset(padded, 0, PYNN_MARKS * size);
        memcpy(padded, from, left * size);
        from = (const uint8_t *)padded;
    }
    /* All bits but a float's sign. */
    uint64_t mask = UINT64_MAX >> (64 - 8 * size) >> !pynn_dtype_in(tensor->dtype, PYNN_INTEGERS);
    if (size == 1) {
        mark_bits(from, 1, UINT8_MAX, marks);
    } else if (size == 2) {
        mark_bits(from, 2, mask, marks);
    } else if (size == 4) {
        mark_bits(from, 4, mask, marks);
    } else {
        mark_bits(from, 8, mask, marks);
    }
}

static pynn_status infer_where(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    const pynn_tensor *input = node->inputs[0];
    int32_t elements = pynn_elements(input);
    int32_t found = input->data != NULL || elements == 0 ? 0 : PYNN_UNKNOWN;
    for (int64_t first = 0; input->data != NULL && first < elements; first += PYNN_MARKS) {
        uint8_t marks[PYNN_MARKS];
        pynn_mark_nonzero(input, first, marks);
        for (size_t i = 0; i < PYNN_MARKS; i++) {
            found += marks[i];
        }
    }
    outputs[0] = (pynn_shape){2, {found, input->shape.rank}};
    return PYNN_OK;
}

static void infer_where_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_INT64);
}

static pynn_status check_where(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_INDICES, error);
}

static pynn_status run_where(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    const pynn_tensor *input = node->inputs[0];
    int32_t elements = pynn_elements(input);
    size_t room = (size_t)pynn_elements(node->outputs[0]);
    int32_t index[PYNN_MAX_RANK] = {0};
    size_t written = 0;
    /* The bound on `written` holds even if another thread changes the caller's input meanwhile. */
    for (int32_t i = 0; i < elements && written < room; i++) {
        bool set = key_of(input, i) != 0;
        for (int32_t axis = 0; set && axis < input->shape.rank; axis++) {
            pynn_store_integer(node->outputs[0], written++, index[axis]);
        }
        pynn_index_advance(index, &input->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_where = {
    .name = "Where",
    .flags = PYNN_ANY_RANK,
    .dtypes = REAL_DTYPES,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_where,
    .infer_type = infer_where_type,
    .check = check_where,
    .run = run_where,
};

/* ---- Unique ---- */

static pynn_status infer_unique(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    int32_t elements = pynn_elements(node->inputs[0]);
    outputs[0] = (pynn_shape){1, {elements == 0 ? 0 : PYNN_UNKNOWN}};
    outputs[1] = (pynn_shape){1, {elements}};
    return PYNN_OK;
}

static void infer_unique_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    if (output == 1) {
        pynn_take_type(info, NULL, PYNN_INT32);
    }
}

static pynn_status check_unique(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_rank(node, 0, 1, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, 0, error));
    return pynn_expect_output_dtype(node, 1, PYNN_INDICES, error);
}

/* The distinct values so far, in a hash table with linear probing that is never over half full. */
typedef struct {
    const pynn_tensor *input;
    int32_t count;
    int32_t *firsts; /* where each first appears */
    int32_t bits;
    int32_t *buckets; /* 2^bits of them: a place in `firsts` plus 1, or 0 */
} value_set;

/* The place of an element's value, which is added if it is new. Every NaN is. */
static int32_t find_or_add(value_set *set, int32_t index)
{
    if (!isnan(pynn_load_real(set->input, index))) {
        uint64_t key = key_of(set->input, index);
        size_t at = (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> (64 - set->bits));
        for (; set->buckets[at] != 0; at = (at + 1) & (((size_t)1 << set->bits) - 1)) {
            if (key_of(set->input, set->firsts[set->buckets[at] - 1]) == key) {
                return set->buckets[at] - 1;
            }
        }
        set->buckets[at] = set->count + 1;
    }
    set->firsts[set->count] = index;
    return set->count++;
}

static pynn_status run_unique(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    int32_t elements = pynn_elements(node->inputs[0]);
    value_set set = {.input = node->inputs[0], .bits = 1};
    while (((int64_t)1 << (set.bits - 1)) < elements) {
        set.bits++;
    }
    set.firsts = pynn_scratch(context, elements, sizeof *set.firsts, error);
    PYNN_TRY_POINTER(set.firsts, error);
    set.buckets =
        pynn_scratch(context, (size_t)1 << (set.bits - 1), 2 * sizeof *set.buckets, error);
    PYNN_TRY_POINTER(set.buckets, error);
    pynn_shape shape = {1, {elements}};
    PYNN_TRY(context->services->allocate(context, node->outputs[1], &shape, error));
    for (int32_t i = 0; i < elements; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_store_integer(node->outputs[1], i, find_or_add(&set, i));
    }
    shape.dims[0] = set.count;
    PYNN_TRY(context->services->allocate(context, node->outputs[0], &shape, error));
    for (int32_t i = 0; i < set.count; i++) {
        pynn_copy_run(set.input, set.firsts[i], node->outputs[0], i, 1);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_unique = {
    .name = "Unique",
    .flags = PYNN_SIDE_EFFECTS,
    .dtypes = REAL_DTYPES,
    .inputs = pynn_one_input,
    .output_count = 2,
    .infer = infer_unique,
    .infer_type = infer_unique_type,
    .check = check_unique,
    .run = run_unique,
};
