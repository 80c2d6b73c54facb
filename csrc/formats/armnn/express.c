#include "formats/armnn/express.h"

#include "base/integers.h"
#include "formats/armnn/support.h"
#include "graph/network.h"
#include "layers/common/parameter.h"
#include "layers/elementwise/activation.h"
#include "layers/movement/transpose.h"
#include "layers/shape/reshape.h"
#include "tensor/elements.h"

static const pynn_armnn_rule *rule_of(const pynn_layer_type *type)
{
    const pynn_armnn_rule *const lists[] = {pynn_armnn_weighted_rules, pynn_armnn_pointwise_rules,
                                            pynn_armnn_movement_rules};
    for (size_t i = 0; i < PYNN_COUNT_OF(lists); i++) {
        for (const pynn_armnn_rule *rule = lists[i]; rule->express != NULL; rule++) {
            if (rule->type == type) {
                return rule;
            }
        }
    }
    return NULL;
}

/* Arm NN's Fill makes no scalar, and in release 20.08 only floats and plain int32. */
static bool can_fill(const pynn_tensor *output, bool for_20_08)
{
    return output->shape.rank != 0 &&
           (!for_20_08 || (!pynn_is_quantized(output) &&
                           pynn_dtype_in(output->dtype, PYNN_FLOATS | PYNN_DTYPE(PYNN_INT32))));
}

const pynn_armnn_rule *pynn_armnn_rule_for(const pynn_node *node, bool for_20_08)
{
    const pynn_armnn_rule *rule = rule_of(node->type);
    bool applies = rule != NULL && !(rule->recent && for_20_08) &&
                   (node->type != &pynn_type_fill || can_fill(node->outputs[0], for_20_08));
    return applies ? rule : NULL;
}

pynn_armnn_support pynn_armnn_support_of(const pynn_layer_type *type)
{
    if (pynn_is_boundary(type)) {
        return (pynn_armnn_support){true, true, true};
    }
    const pynn_armnn_rule *rule = rule_of(type);
    return (pynn_armnn_support){pynn_armnn_tag_of(type) != TAG_NONE, rule != NULL,
                                rule != NULL && !rule->recent};
}

/* As pynn_armnn_append, with scalars turned into what the layer takes. */
static const pynn_node *append(pynn_armnn_draft *draft, pynn_armnn_tag tag, const void *descriptor,
                               const pynn_tensor *const *inputs, int32_t count,
                               const pynn_tensor *const *likes)
{
    const pynn_tensor **taken = pynn_armnn_alloc(draft, (size_t)count, sizeof(pynn_tensor *));
    for (int32_t i = 0; taken != NULL && i < count; i++) {
        bool raised =
            inputs[i] != NULL && inputs[i]->shape.rank == 0 && !pynn_armnn_takes_scalars(tag);
        taken[i] = raised ? pynn_armnn_raise_rank(draft, inputs[i], 1) : inputs[i];
    }
    return pynn_armnn_append(draft, tag, descriptor, taken, count, likes);
}

const pynn_tensor *pynn_armnn_apply(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                    const void *descriptor, const pynn_tensor *const *inputs,
                                    int32_t input_count, const pynn_tensor *like)
{
    const pynn_node *added = append(draft, tag, descriptor, inputs, input_count, &like);
    return added != NULL ? added->outputs[0] : &draft->placeholder.tensor;
}

const pynn_tensor *pynn_armnn_move(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                   const void *descriptor, const pynn_tensor *input)
{
    return pynn_armnn_apply(draft, tag, descriptor, &input, 1, input);
}

void pynn_armnn_give(pynn_armnn_draft *draft, const pynn_node *node, int32_t output,
                     const pynn_tensor *value)
{
    pynn_armnn_value *wanted = pynn_armnn_value_of(node->outputs[output]);
    pynn_armnn_value *given = pynn_armnn_value_of(value);
    if (!pynn_shape_merge(&value->shape, &wanted->tensor.shape, &given->tensor.shape)) {
        given = pynn_armnn_value_of(pynn_armnn_view(draft, value, &wanted->tensor));
    }
    wanted->layer = given->layer;
    wanted->output = given->output;
}

void pynn_armnn_replace(pynn_armnn_draft *draft, const pynn_node *node, pynn_armnn_tag tag,
                        const void *descriptor, const pynn_tensor *const *inputs,
                        int32_t input_count)
{
    const pynn_node *added = append(draft, tag, descriptor, inputs, input_count,
                                    (const pynn_tensor *const *)node->outputs);
    pynn_tensor **outputs = added != NULL ? added->outputs : NULL;
    for (int32_t i = 0; outputs != NULL && i < node->output_count; i++) {
        pynn_armnn_give(draft, node, i, outputs[i]);
    }
}

void pynn_armnn_as_is(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_armnn_replace(draft, node, pynn_armnn_tag_of(node->type), node->descriptor, node->inputs,
                       node->input_count);
}

void pynn_armnn_restate(pynn_armnn_draft *draft, const pynn_node *node, const void *descriptor)
{
    pynn_armnn_replace(draft, node, pynn_armnn_tag_of(node->type), descriptor, node->inputs, 1);
}

const pynn_tensor *pynn_armnn_view(pynn_armnn_draft *draft, const pynn_tensor *value,
                                   const pynn_tensor *like)
{
    /* An unknown size is -1, which is also how a target leaves one size open. */
    int32_t open = like->shape.rank == PYNN_UNKNOWN ? 2 : 0;
    for (int32_t i = 0; i < like->shape.rank; i++) {
        open += like->shape.dims[i] == PYNN_UNKNOWN;
    }
    if (open > 1) {
        pynn_armnn_need_shape(draft, like);
    }
    pynn_reshape reshape = {{like->shape.rank, like->shape.dims}};
    return pynn_armnn_apply(draft, TAG_RESHAPE, &reshape, &value, 1, like);
}

const pynn_tensor *pynn_armnn_reshape(pynn_armnn_draft *draft, const pynn_tensor *value,
                                      pynn_shape shape)
{
    if (pynn_shape_equal(&value->shape, &shape)) {
        return value;
    }
    pynn_tensor like = *value;
    like.shape = shape;
    return value->data != NULL
               ? pynn_armnn_new_value(draft, &like, pynn_armnn_value_of(value)->name)
               : pynn_armnn_view(draft, value, &like);
}

const pynn_tensor *pynn_armnn_raise_rank(pynn_armnn_draft *draft, const pynn_tensor *value,
                                         int32_t rank)
{
    pynn_shape shape = {rank};
    for (int32_t i = 0; i < rank; i++) {
        int32_t own = i - (rank - value->shape.rank);
        shape.dims[i] = own < 0 ? 1 : value->shape.dims[own];
    }
    return pynn_armnn_reshape(draft, value, shape);
}

const pynn_tensor *pynn_armnn_with_number(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                          const pynn_tensor *value, float number)
{
    const pynn_tensor *constant = pynn_armnn_new_constant(draft, value->dtype, (pynn_shape){0}, "");
    if (constant->data != NULL) {
        pynn_store_real(constant, 0, number);
    }
    const pynn_tensor *inputs[] = {value,
                                   pynn_armnn_raise_rank(draft, constant, value->shape.rank)};
    return pynn_armnn_apply(draft, tag, pynn_armnn_mapping_of(tag)->preset, inputs, 2, value);
}

const pynn_tensor *pynn_armnn_clamp(pynn_armnn_draft *draft, const pynn_tensor *value,
                                    pynn_clamp_kind kind)
{
    if (kind == PYNN_CLAMP_NONE || draft->status != PYNN_OK) {
        return value;
    }
    if (pynn_dtype_in(value->dtype, PYNN_QUANTIZED)) {
        pynn_range range = pynn_clamp_range(kind, value);
        pynn_range whole = pynn_dtype_range(value->dtype);
        if (range.low == whole.low && range.high == whole.high) {
            return value;
        }
    }
    pynn_bounds bounds = pynn_clamp_bounds(kind);
    if (pynn_dtype_in(value->dtype, PYNN_INDICES) && !pynn_is_quantized(value)) {
        value = pynn_armnn_with_number(draft, TAG_MAXIMUM, value, bounds.low);
        return kind == PYNN_CLAMP_RELU
                   ? value
                   : pynn_armnn_with_number(draft, TAG_MINIMUM, value, bounds.high);
    }
    pynn_activation activation = {PYNN_ACTIVATION_BOUNDED_RELU, bounds.high, bounds.low,
                                  .precise = true};
    if (kind == PYNN_CLAMP_RELU) {
        activation = (pynn_activation){PYNN_ACTIVATION_RELU, .precise = true};
    }
    return pynn_armnn_move(draft, TAG_ACTIVATION, &activation, value);
}

const pynn_tensor *pynn_armnn_move_axis(pynn_armnn_draft *draft, const pynn_tensor *value,
                                        int32_t from, int32_t to)
{
    int32_t sources[PYNN_MAX_RANK];
    for (int32_t i = 0, next = 0; i < value->shape.rank; i++) {
        next += i != to && next == from;
        sources[i] = i == to ? from : next++;
    }
    return from == to ? value
                      : pynn_armnn_move(draft, TAG_TRANSPOSE,
                                        &(pynn_transpose){{value->shape.rank, sources}}, value);
}

pynn_tensor *pynn_armnn_new_constant(pynn_armnn_draft *draft, pynn_dtype dtype, pynn_shape shape,
                                     const char *name)
{
    pynn_tensor constant = {dtype, shape};
    constant.data = pynn_armnn_alloc(draft, pynn_tensor_bytes(&constant), 1);
    return pynn_armnn_new_value(draft, &constant, name);
}

const pynn_tensor *pynn_armnn_convert(pynn_armnn_draft *draft, const pynn_tensor *value,
                                      pynn_dtype dtype)
{
    if (value == NULL || value->data == NULL || value->dtype == dtype) {
        return value;
    }
    pynn_tensor *result =
        pynn_armnn_new_constant(draft, dtype, value->shape, pynn_armnn_value_of(value)->name);
    size_t count = result->data != NULL ? (size_t)pynn_elements(value) : 0;
    for (size_t i = 0; i < count; i++) {
        pynn_store_real(result, i, pynn_load_real(value, i));
    }
    return result;
}

pynn_ints pynn_armnn_parameter(pynn_armnn_draft *draft, const pynn_node *node, int32_t input,
                               pynn_ints fallback)
{
    pynn_parameter *parameter = pynn_armnn_alloc(draft, 1, sizeof *parameter);
    if (parameter == NULL ||
        !pynn_armnn_note(draft,
                         pynn_read_parameter(node, input, fallback, parameter, draft->error))) {
        return (pynn_ints){0};
    }
    if (!parameter->known) {
        pynn_armnn_need_constant(draft, node, input);
        return (pynn_ints){0};
    }
    return (pynn_ints){parameter->count, parameter->values};
}
