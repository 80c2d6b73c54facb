/* The operator for the elementwise layers that chains lack: comparisons, logic, Select, the
 * arithmetic of plain integers and float64, and casts. It works in strips, and gives the loops an
 * operand that is broadcast along a row as a filled strip. */
#include "layers/common/values.h"
#include "layers/conversion/cast.h"
#include "layers/elementwise/select.h"
#include "operators/elementwise/chain.h"
#include "operators/elementwise/logic_and_integers_loops.h"
#include "operators/share.h"

#include <string.h>

enum { OPERANDS = 3, STRIP = 512, WIDEST_ELEMENT = 8, BYTE_VALUES = 256 };

typedef struct {
    pynn_strip_loop *loop;
    pynn_chain_layout layout;
    size_t strips; /* in a row */
    size_t output_size;
    int32_t count;
    pynn_chain_operand operands[OPERANDS];
    const int32_t *keys; /* if set, what each byte of each operand is compared as */
} plain_plan;

/* An operand's strip where it is not the tensor's own memory. */
typedef struct {
    const uint8_t *source;
    size_t length;
    _Alignas(PYNN_ALIGNMENT) union {
        uint8_t bytes[STRIP * WIDEST_ELEMENT];
        int32_t keys[STRIP];
    };
} staged_strip;

static const void *stage(const plain_plan *p, int32_t k, const uint8_t *source, size_t length,
                         staged_strip *strip)
{
    const pynn_chain_operand *operand = &p->operands[k];
    bool repeats = operand->narrow && length > 1;
    if (p->keys == NULL && !repeats) {
        return source;
    }
    if (strip->source == source && strip->length >= length) {
        return strip->bytes;
    }
    strip->source = source;
    strip->length = length;
    if (p->keys != NULL) {
        const int32_t *keys = p->keys + (size_t)k * BYTE_VALUES;
        for (size_t i = 0; i < length; i++) {
            strip->keys[i] = keys[source[repeats ? 0 : i]];
        }
    } else if (operand->size == 1) {
        memset(strip->bytes, *source, length);
    } else {
        size_t total = length * operand->size;
        memcpy(strip->bytes, source, operand->size);
        for (size_t done = operand->size; done < total; done *= 2) {
            memcpy(strip->bytes + done, strip->bytes, pynn_min(done, total - done));
        }
    }
    return strip->bytes;
}

static void run_strips(const void *plan, const pynn_execution *execution, size_t first, size_t end,
                       int32_t thread)
{
    (void)thread;
    const plain_plan *p = plan;
    const pynn_node *node = execution->nodes;
    staged_strip staged[OPERANDS];
    for (int32_t k = 0; k < OPERANDS; k++) {
        staged[k].source = NULL;
        staged[k].length = 0;
    }
    for (size_t item = first; item < end; item++) {
        size_t row = item / p->strips;
        size_t column = item % p->strips * STRIP;
        size_t length = pynn_min(STRIP, p->layout.columns - column);
        size_t offsets[OPERANDS] = {0};
        size_t rest = row;
        for (int32_t axis = p->layout.rank - 1; rest > 0; rest /= p->layout.dims[axis--]) {
            for (int32_t k = 0; k < OPERANDS; k++) {
                offsets[k] += rest % p->layout.dims[axis] * p->operands[k].strides[axis];
            }
        }
        const void *strips[OPERANDS] = {0};
        for (int32_t k = 0; k < p->count; k++) {
            const uint8_t *data = node->inputs[k]->data;
            offsets[k] += p->operands[k].narrow ? 0 : column * p->operands[k].size;
            strips[k] = stage(p, k, data + offsets[k], length, &staged[k]);
        }
        uint8_t *output = node->outputs[0]->data;
        p->loop(strips[0], strips[1], strips[2],
                output + (row * p->layout.columns + column) * p->output_size, length);
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    const plain_plan *p = plan;
    pynn_share_items(plan, execution, p->layout.rows * p->strips,
                     pynn_min(STRIP, p->layout.columns) * sizeof(float), run_strips);
}

/* False if a key does not fit. */
static bool fill_keys(const pynn_tensor *tensor, int32_t *keys)
{
    for (int32_t byte = 0; byte < BYTE_VALUES; byte++) {
        int64_t key = pynn_comparison_key(tensor, pynn_wrap(byte, tensor->dtype));
        if (key < INT32_MIN || key > INT32_MAX) {
            return false;
        }
        keys[byte] = (int32_t)key;
    }
    return true;
}

static pynn_status plan_keys(const pynn_offer *offer, plain_plan *p, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_comparison *d = node->descriptor;
    int32_t *keys = pynn_region_alloc(offer->region, 2, BYTE_VALUES * sizeof *keys, error);
    PYNN_TRY_POINTER(keys, error);
    if (fill_keys(node->inputs[0], keys) && fill_keys(node->inputs[1], keys + BYTE_VALUES)) {
        p->keys = keys;
        p->loop = pynn_comparison_loop(d->function, PYNN_INT32);
    }
    return PYNN_OK;
}

static pynn_strip_loop *choose_loop(const pynn_node *node)
{
    const pynn_tensor *output = node->outputs[0];
    if (node->type == &pynn_type_comparison) {
        const pynn_comparison *d = node->descriptor;
        pynn_dtype dtype = node->inputs[0]->dtype;
        return dtype == node->inputs[1]->dtype ? pynn_comparison_loop(d->function, dtype) : NULL;
    }
    if (node->type == &pynn_type_logical_binary) {
        return pynn_logical_loop(((const pynn_logical_binary *)node->descriptor)->function);
    }
    if (node->type == &pynn_type_select) {
        const pynn_select *d = node->descriptor;
        bool by_row = d->by_row && node->inputs[PYNN_SELECT_CONDITION]->shape.rank == 1 &&
                      output->shape.rank > 1;
        bool copies = pynn_same_encoding(node->inputs[PYNN_SELECT_IF_TRUE], output) &&
                      pynn_same_encoding(node->inputs[PYNN_SELECT_IF_FALSE], output);
        return copies && !by_row ? pynn_selection_loop(output->dtype) : NULL;
    }
    if (node->type == &pynn_type_elementwise_unary) {
        pynn_dtype dtype = node->inputs[0]->dtype;
        bool fits = output->dtype == (dtype == PYNN_COMPLEX64 ? PYNN_FLOAT32 : dtype);
        return fits ? pynn_unary_loop(((const pynn_unary *)node->descriptor)->function, dtype)
                    : NULL;
    }
    if (node->type == &pynn_type_cast) {
        const pynn_cast *d = node->descriptor;
        return d->rounding == PYNN_CAST_TRUNCATE && !d->saturate
                   ? pynn_cast_loop(node->inputs[0]->dtype, output->dtype)
                   : NULL;
    }
    if (pynn_node_is(node, &pynn_type_elementwise_binary)) {
        const pynn_binary *d = node->descriptor;
        bool alike =
            node->inputs[0]->dtype == output->dtype && node->inputs[1]->dtype == output->dtype;
        return alike && d->activation == PYNN_CLAMP_NONE
                   ? pynn_arithmetic_loop(d->function, output->dtype)
                   : NULL;
    }
    return NULL;
}

/* The reference kernel reports a division by zero. */
static bool has_no_zero_divisor(const void *plan, const pynn_node *node)
{
    (void)plan;
    const pynn_tensor *divisor = node->inputs[1];
    bool zero = false;
    for (int32_t i = 0, count = pynn_elements(divisor); i < count; i++) {
        zero |= divisor->dtype == PYNN_INT64 ? ((const int64_t *)divisor->data)[i] == 0
                                             : ((const int32_t *)divisor->data)[i] == 0;
    }
    return !zero;
}

static bool divides_integers(const pynn_node *node)
{
    return pynn_node_is(node, &pynn_type_elementwise_binary) &&
           pynn_binary_divides(((const pynn_binary *)node->descriptor)->function) &&
           pynn_dtype_in(node->outputs[0]->dtype, PYNN_INTEGERS);
}

pynn_status pynn_plan_logic_and_integers(const pynn_offer *offer, pynn_operation *operation,
                                         pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    plain_plan p = {.count = node->input_count};
    if (node->type == &pynn_type_comparison && pynn_compares_keys(node)) {
        bool pays = pynn_elements(node->outputs[0]) >= BYTE_VALUES;
        PYNN_TRY(pays ? plan_keys(offer, &p, error) : PYNN_OK);
    } else if (node->output_count == 1) {
        p.loop = choose_loop(node);
    }
    if (p.loop == NULL) {
        return PYNN_OK;
    }
    const pynn_tensor *output = node->outputs[0];
    pynn_merged_axes merged = pynn_merge_axes(&output->shape, node->inputs, p.count, false);
    p.layout = merged.layout;
    p.strips = pynn_divide_up(p.layout.columns, STRIP);
    p.output_size = pynn_dtype_size(output->dtype);
    for (int32_t k = 0; k < p.count; k++) {
        p.operands[k] = pynn_tensor_operand(&merged, node->inputs[k]);
    }
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &p, 1, sizeof p, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->accepts = divides_integers(node) ? has_no_zero_divisor : NULL;
    operation->kernel = "plain_elementwise";
    return PYNN_OK;
}
