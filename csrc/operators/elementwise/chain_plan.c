/* Compiles a run of layers into a chain: a map for each layer, shortcuts across several, then only
 * the steps that the last one needs, with buffers for the values between them. */
#include "operators/elementwise/chain.h"
#include "operators/elementwise/fold.h"
#include "operators/elementwise/table.h"
#include "operators/producer.h"

#include <math.h>

/* Below this, the reference kernel is a better use of memory than a table of 2^16 entries. */
enum { LEAST_ELEMENTS_FOR_WIDE_TABLE = 1024 };

/* How one node's output is computed. A NULL kernel means that it cannot be. */
typedef struct {
    pynn_fold_kernel *fold;
    pynn_map map;
    const pynn_tensor *inputs[2];
    bool is_table;
    int32_t last_use; /* the last needed node that reads it, or 0 if there is none */
    int32_t buffer;
} recipe;

/* Nodes are numbered from the chain's first. */
typedef struct {
    const pynn_offer *offer;
    const pynn_elementwise_kernels *kernels;
    const pynn_node *nodes;
    int32_t first;
    int32_t count;
    const pynn_tensor *source;
    const pynn_tensor *output;
    const pynn_tensor *variables[PYNN_MAX_FUSED];
    pynn_merged_axes merged;
    recipe recipes[PYNN_MAX_FUSED];
} draft;

static bool same_dims_from(const pynn_tensor *a, const pynn_tensor *b, int32_t axis_from_end)
{
    for (int32_t axis = axis_from_end; axis < PYNN_MAX_RANK; axis++) {
        if (pynn_dim_from_end(&a->shape, axis) != pynn_dim_from_end(&b->shape, axis)) {
            return false;
        }
    }
    return true;
}

static int32_t producer_of(const draft *d, const pynn_tensor *tensor)
{
    return pynn_producer_of(d->nodes, d->count, tensor);
}

static bool is_needed(const draft *d, int32_t index)
{
    return index == d->count - 1 || d->recipes[index].last_use > 0;
}

static int32_t data_inputs(const pynn_node *node)
{
    return pynn_node_is_elementwise(node) ? node->input_count : 1;
}

/* False unless every value has the output's shape or is narrow. */
static bool lay_out(draft *d)
{
    const pynn_tensor *tensors[2 * PYNN_MAX_FUSED];
    int32_t count = 0;
    bool keep_last = d->source != NULL;
    for (int32_t i = 0; i < d->count; i++) {
        const pynn_node *node = &d->nodes[i];
        const pynn_tensor *value = node->outputs[0];
        if (!same_dims_from(value, d->output, 0)) {
            if (!same_dims_from(value, d->output, 1) || pynn_dim_from_end(&value->shape, 0) != 1) {
                return false;
            }
            keep_last = true;
        }
        for (int32_t slot = 0; slot < data_inputs(node); slot++) {
            tensors[count++] = node->inputs[slot];
        }
    }
    d->merged = pynn_merge_axes(&d->output->shape, tensors, count, keep_last);
    return true;
}

static recipe reduction_recipe(const draft *d, const pynn_node *node)
{
    pynn_reduction reduction;
    size_t columns = d->merged.layout.columns;
    if (!pynn_reduction_of(node, d->kernels, &reduction) || reduction.view.inner != 1 ||
        reduction.view.count != columns || columns * sizeof(float) > PYNN_CHAIN_BUFFER_BYTES ||
        !same_dims_from(node->inputs[0], d->output, 0)) {
        return (recipe){0};
    }
    return (recipe){
        d->kernels->fold_rows[reduction.type][reduction.fold], reduction.finish, {node->inputs[0]}};
}

/* A kernel lets only its second input repeat along a row. */
static recipe direct_recipe(const draft *d, const pynn_node *node)
{
    if (node->input_count == 1) {
        return (recipe){.map = pynn_map_of(node, d->kernels, false), .inputs = {node->inputs[0]}};
    }
    bool swapped = pynn_tensor_operand(&d->merged, node->inputs[0]).narrow &&
                   !pynn_tensor_operand(&d->merged, node->inputs[1]).narrow;
    return (recipe){.map = pynn_map_of(node, d->kernels, swapped),
                    .inputs = {node->inputs[swapped], node->inputs[!swapped]}};
}

/* A table of 8 bits beats any arithmetic. One of 16 bits only beats the reference kernel. */
static recipe elementwise_recipe(const draft *d, int32_t index)
{
    const pynn_node *node = &d->nodes[index];
    const pynn_tensor *variable = d->variables[index];
    size_t size = pynn_dtype_size(node->outputs[0]->dtype);
    bool has_table = variable != NULL && pynn_dtype_size(variable->dtype) == size;
    recipe table = {.map.kernel = size == 1 ? d->kernels->lookup_8 : d->kernels->lookup_16,
                    .inputs = {variable},
                    .is_table = true};
    if (has_table && size == 1) {
        return table;
    }
    recipe direct = direct_recipe(d, node);
    return direct.map.kernel == NULL && has_table &&
                   pynn_elements(variable) >= LEAST_ELEMENTS_FOR_WIDE_TABLE
               ? table
               : direct;
}

static bool is_unbounded(const recipe *r)
{
    return r->map.parameters.low == -INFINITY && r->map.parameters.high == INFINITY;
}

static bool is_float_binary(const pynn_elementwise_kernels *kernels, const recipe *r)
{
    for (pynn_binary_map map = 0; map < PYNN_BINARY_MAPS; map++) {
        if (r->map.kernel == kernels->binary[PYNN_LANE_F32][map]) {
            return r->map.kernel != NULL;
        }
    }
    return false;
}

/* Makes x * sigmoid(x) one map, and a clamp a part of the binary map before it. */
static void take_shortcut(const draft *d, recipe *r)
{
    const pynn_elementwise_kernels *k = d->kernels;
    for (int i = 0; i < 2; i++) {
        int32_t producer = producer_of(d, r->inputs[i]);
        if (producer < 0) {
            continue;
        }
        recipe before = d->recipes[producer];
        if (r->map.kernel == k->binary[PYNN_LANE_F32][PYNN_MAP_PRODUCT] && is_unbounded(r) &&
            before.map.kernel == k->unary[PYNN_MAP_SIGMOID] &&
            before.inputs[0] == r->inputs[1 - i]) {
            before.map.kernel = k->unary[PYNN_MAP_SWISH];
            *r = before;
            return;
        }
        if (r->map.kernel == k->unary[PYNN_MAP_CLAMP] && is_float_binary(k, &before) &&
            is_unbounded(&before)) {
            before.map.parameters.low = r->map.parameters.low;
            before.map.parameters.high = r->map.parameters.high;
            *r = before;
            return;
        }
    }
}

/* False if the last node needs a value that has no recipe. */
static bool choose_recipes(draft *d)
{
    for (int32_t i = 0; i < d->count; i++) {
        const pynn_node *node = &d->nodes[i];
        recipe *r = &d->recipes[i];
        *r = pynn_node_is_elementwise(node) ? elementwise_recipe(d, i) : reduction_recipe(d, node);
        take_shortcut(d, r);
    }
    for (int32_t i = d->count - 1; i >= 0; i--) {
        const recipe *r = &d->recipes[i];
        if (!is_needed(d, i)) {
            continue;
        }
        if (r->map.kernel == NULL) {
            return false;
        }
        for (int j = 0; j < 2; j++) {
            int32_t producer = producer_of(d, r->inputs[j]);
            if (producer >= 0 && d->recipes[producer].last_use == 0) {
                d->recipes[producer].last_use = i;
            }
        }
    }
    return true;
}

/* Whether node `index` may write where the value of node `holder` is. */
static bool can_replace(const draft *d, int32_t index, int32_t holder)
{
    if (holder < 0 || d->recipes[holder].last_use < index) {
        return true;
    }
    return d->recipes[holder].last_use == index &&
           pynn_tensor_bytes(d->nodes[holder].outputs[0]) ==
               pynn_tensor_bytes(d->nodes[index].outputs[0]) &&
           same_dims_from(d->nodes[holder].outputs[0], d->nodes[index].outputs[0], 0);
}

/* False if too many values are alive at once. */
static bool assign_buffers(draft *d)
{
    int32_t holders[PYNN_CHAIN_BUFFERS];
    for (int32_t buffer = 0; buffer < PYNN_CHAIN_BUFFERS; buffer++) {
        holders[buffer] = -1;
    }
    for (int32_t i = 0; i < d->count - 1; i++) {
        if (!is_needed(d, i)) {
            continue;
        }
        int32_t buffer = 0;
        while (!can_replace(d, i, holders[buffer])) {
            if (++buffer == PYNN_CHAIN_BUFFERS) {
                return false;
            }
        }
        holders[buffer] = i;
        d->recipes[i].buffer = buffer;
    }
    return true;
}

static pynn_chain_operand operand_of(const draft *d, const pynn_tensor *tensor)
{
    if (tensor == NULL) {
        return (pynn_chain_operand){PYNN_IN_NOTHING};
    }
    pynn_chain_operand operand = pynn_tensor_operand(&d->merged, tensor);
    int32_t producer = producer_of(d, tensor);
    if (tensor == d->source || tensor == d->output) {
        operand.place = PYNN_IN_OUTPUT;
    } else if (producer >= 0) {
        operand.place = PYNN_IN_BUFFER;
        operand.index = d->recipes[producer].buffer;
    }
    for (int32_t i = 0; i < d->count && operand.place == PYNN_IN_NOTHING; i++) {
        for (int32_t slot = 0; slot < data_inputs(&d->nodes[i]); slot++) {
            if (d->nodes[i].inputs[slot] == tensor) {
                operand.place = PYNN_IN_INPUT;
                operand.index = d->first + i;
                operand.slot = slot;
            }
        }
    }
    return operand;
}

/* Integer arithmetic, tables and functions of one float take longer than moving their bytes. */
static size_t cost_of(const pynn_chain_step *step)
{
    bool is_light = step->b.place != PYNN_IN_NOTHING && step->a.size == sizeof(float);
    return step->output.narrow && step->fold == NULL ? 0 : is_light ? 4 : 8;
}

static void write_steps(const draft *d, pynn_chain *chain)
{
    size_t widest = 1;
    for (int32_t i = 0; i < d->count; i++) {
        const recipe *r = &d->recipes[i];
        if (!is_needed(d, i)) {
            continue;
        }
        pynn_chain_step *step = &chain->steps[chain->step_count++];
        *step =
            (pynn_chain_step){r->fold, r->map, operand_of(d, r->inputs[0]),
                              operand_of(d, r->inputs[1]), operand_of(d, d->nodes[i].outputs[0])};
        widest = pynn_max(widest, r->fold != NULL ? 2 : 1); /* 4 bytes for 2 or more columns */
        widest = pynn_max(widest, step->output.size);
        chain->whole_rows |= r->fold != NULL;
        chain->cost += cost_of(step);
    }
    chain->layout = d->merged.layout;
    chain->node_count = d->count;
    chain->last_node = d->first + d->count - 1;
    chain->strip = chain->step_count == 1 ? INT32_MAX : PYNN_CHAIN_BUFFER_BYTES / widest;
}

/* Leaves `chain` NULL unless the draft's nodes can be one. */
static pynn_status compile(draft *d, const pynn_chain **chain, pynn_error *error)
{
    d->output = d->nodes[d->count - 1].outputs[0];
    bool fits_source =
        d->source == NULL || (same_dims_from(d->source, d->output, 0) &&
                              pynn_tensor_bytes(d->source) == pynn_tensor_bytes(d->output));
    if (!fits_source || !pynn_node_is_elementwise(&d->nodes[d->count - 1]) || !lay_out(d) ||
        !choose_recipes(d) || !assign_buffers(d)) {
        return PYNN_OK;
    }
    size_t steps = 0;
    for (int32_t i = 0; i < d->count; i++) {
        steps += is_needed(d, i);
        if (is_needed(d, i) && d->recipes[i].is_table) {
            const void **table = &d->recipes[i].map.parameters.table;
            PYNN_TRY(pynn_tabulate(d->nodes, d->variables, i, d->offer->region, table, error));
            if (*table == NULL) {
                return PYNN_OK;
            }
        }
    }
    pynn_chain *result = pynn_region_alloc(d->offer->region, 1,
                                           sizeof *result + steps * sizeof result->steps[0], error);
    PYNN_TRY_POINTER(result, error);
    write_steps(d, result);
    *chain = result;
    return PYNN_OK;
}

/* A producer's tiles are not whole rows, and its own inner values are never stored. */
static bool can_join(const draft *d, const pynn_node *node)
{
    if (!pynn_node_is_elementwise(node)) {
        pynn_reduction reduction;
        return d->source == NULL && pynn_reduction_of(node, d->kernels, &reduction) &&
               reduction.view.count > 1;
    }
    for (int32_t slot = 0; slot < node->input_count; slot++) {
        const pynn_tensor *input = node->inputs[slot];
        if (input != d->source && pynn_producer_of(d->offer->nodes, d->first, input) >= 0) {
            return false;
        }
    }
    return true;
}

pynn_status pynn_chain_plan(const pynn_offer *offer, int32_t first, const pynn_tensor *source,
                            const pynn_chain **chain, pynn_error *error)
{
    *chain = NULL;
    draft d = {offer, offer->backend->elementwise, offer->nodes + first, first, .source = source};
    while (first + d.count < offer->count && can_join(&d, &d.nodes[d.count])) {
        d.count++;
    }
    pynn_find_variables(d.nodes, d.count, d.variables);
    for (; d.count > 0 && *chain == NULL; d.count--) {
        if (pynn_offer_can_take(offer, first + d.count)) {
            PYNN_TRY(compile(&d, chain, error));
        }
    }
    return PYNN_OK;
}
