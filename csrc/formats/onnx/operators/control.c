/* If, Loop and Scan. What a subgraph reads of the graph around it becomes further inputs of it,
 * except for constants, which it holds itself. Only ranks are carried in and out here: sizes may
 * differ from those in the file, and follow when the model is compiled. */
#include "layers/control/control.h"
#include "formats/onnx/compose.h"
#include "layers/control/loop.h"

/* A subgraph while it is being filled. Its `op` adds layers to it. */
typedef struct {
    pynn_onnx_op op;
    pynn_onnx_graph *graph;
    int32_t number;
} body;

static pynn_onnx_graph *graph_of(pynn_onnx_op *op, const char *name, int32_t inputs,
                                 int32_t outputs)
{
    pynn_onnx_require(op, name);
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, name, ONNX_KIND_GRAPH);
    pynn_onnx_graph *graph = attribute != NULL ? attribute->graph : NULL;
    if (graph != NULL && (graph->inputs.count != inputs || graph->outputs.count != outputs)) {
        pynn_onnx_invalid(op, "its %s has %d input(s) and %d output(s), expected %d and %d", name,
                          graph->inputs.count, graph->outputs.count, inputs, outputs);
    }
    return pynn_onnx_ok(op) ? graph : NULL;
}

static body open_body(pynn_onnx_op *op, pynn_onnx_graph *graph)
{
    body b = {*op, graph, (int32_t)op->network->root->subgraph_count};
    if (pynn_onnx_ok(op)) {
        pynn_onnx_check(&b.op, pynn_network_add_subgraph(op->network, &b.op.network, op->error));
    }
    return b;
}

/* Empties a body for another attempt. */
static void clear_body(body *b)
{
    while (b->op.network->last_layer != NULL) {
        pynn_layer_remove(b->op.network->last_layer);
    }
    b->op.status = PYNN_OK;
}

static pynn_slot *add_input(body *b, const char *name, pynn_dtype dtype, int32_t rank)
{
    pynn_slot *slot = NULL;
    if (pynn_onnx_ok(&b->op)) {
        pynn_tensor info = {dtype, pynn_shape_of_rank(rank)};
        pynn_onnx_check(&b->op,
                        pynn_network_add_input(b->op.network, name, &info, &slot, b->op.error));
    }
    return slot;
}

static void bind(body *b, pynn_onnx_value *value, pynn_slot *slot)
{
    pynn_onnx_assign(value, &(pynn_onnx_value){.slot = slot});
    if (slot != NULL && pynn_onnx_ok(&b->op)) {
        pynn_onnx_check(&b->op, pynn_onnx_identify(b->op.reader, slot, value));
    }
}

/* Makes `inner` an input that stands for `outer`, a value of the graph around. */
static void add_parameter(body *b, pynn_onnx_value *inner, const pynn_onnx_value *outer,
                          bool keeps_rank)
{
    const pynn_tensor *info = pynn_onnx_info(&b->op, outer->slot);
    bind(b, inner,
         add_input(b, inner->name, info->dtype, keeps_rank ? info->shape.rank : PYNN_UNKNOWN));
    inner->foreign = outer->foreign;
    inner->sequence = (pynn_onnx_sequence){outer->sequence.dtype, outer->sequence.rank,
                                           outer->sequence.starts_empty};
}

static bool is_passed(const pynn_onnx_value *outer)
{
    return outer->slot != NULL && outer->stored.data == NULL && outer->constant.data == NULL;
}

/* Returns whether the subgraph is told any rank. */
static bool bind_captures(body *b, bool keeps_ranks)
{
    bool tells_ranks = false;
    const pynn_onnx_values *captures = &b->op.node->captures;
    for (int32_t i = 0; i < captures->count && pynn_onnx_ok(&b->op); i++) {
        pynn_onnx_value *capture = captures->items[i];
        if (is_passed(capture->outer)) {
            add_parameter(b, capture, capture->outer, keeps_ranks);
            tells_ranks |= pynn_onnx_rank(&b->op, capture->slot) != PYNN_UNKNOWN;
        } else if (pynn_onnx_check(&b->op, pynn_onnx_load(b->op.reader, capture->outer))) {
            pynn_onnx_assign(capture, capture->outer);
            capture->slot = NULL;
            capture->sequence.listed = false;
            capture->sequence.whole = NULL;
        }
    }
    return tells_ranks;
}

/* A layer's sources: `count` that the caller fills in, and then what the subgraphs capture. */
static pynn_slot **list_sources(pynn_onnx_op *op, int32_t *count)
{
    const pynn_onnx_values *captures = &op->node->captures;
    pynn_slot **slots = pynn_onnx_alloc(op, *count + captures->count, sizeof(pynn_slot *));
    for (int32_t i = 0; slots != NULL && i < captures->count; i++) {
        if (is_passed(captures->items[i]->outer)) {
            slots[(*count)++] = captures->items[i]->outer->slot;
        }
    }
    return slots;
}

static void add_output(body *b, const char *name, pynn_slot *slot)
{
    if (pynn_onnx_ok(&b->op)) {
        pynn_onnx_check(&b->op, pynn_network_add_output(b->op.network, name, slot, b->op.error));
    }
}

/* Translates the graph, and makes its outputs the subgraph's. */
static void fill_body(body *b)
{
    if (pynn_onnx_ok(&b->op)) {
        pynn_onnx_check(&b->op, pynn_onnx_translate(b->op.reader, b->graph, b->op.network));
    }
    for (int32_t i = 0; i < b->graph->outputs.count; i++) {
        pynn_onnx_value *value = b->graph->outputs.items[i];
        add_output(b, value->name, pynn_onnx_any_slot(&b->op, value));
    }
}

/* What a subgraph gives, in a form that outlasts the next use of its values. */
typedef struct {
    pynn_dtype dtype;
    int32_t rank;
    pynn_onnx_sequence sequence;
} outline;

static outline outline_of(pynn_onnx_op *op, const pynn_onnx_value *value)
{
    const pynn_tensor *info = pynn_onnx_info(op, value->slot);
    const pynn_onnx_sequence *s = &value->sequence;
    return (outline){info->dtype, info->shape.rank, {s->dtype, s->rank, s->starts_empty}};
}

static outline either(outline a, outline b)
{
    a.rank = a.rank == b.rank ? a.rank : PYNN_UNKNOWN;
    if (a.sequence.starts_empty) {
        a.sequence = b.sequence;
    } else if (!b.sequence.starts_empty && a.sequence.rank != b.sequence.rank) {
        a.sequence.rank = PYNN_UNKNOWN;
    }
    return a;
}

static pynn_slot *declare(pynn_onnx_op *op, pynn_slot *slot, outline o)
{
    if (slot != NULL && pynn_onnx_ok(op)) {
        pynn_tensor info = {o.dtype, pynn_shape_of_rank(o.rank)};
        pynn_onnx_check(op, pynn_slot_declare(slot, &info, op->error));
    }
    return slot;
}

static void give(pynn_onnx_op *op, int32_t output, pynn_slot *slot, outline o)
{
    declare(op, slot, o);
    if (o.sequence.dtype != PYNN_DTYPE_UNKNOWN) {
        pynn_onnx_output_sequence(op, output, slot, o.sequence);
    } else {
        pynn_onnx_output(op, output, slot);
    }
}

/* ---- If ---- */

static void inline_branch(pynn_onnx_op *op, pynn_onnx_graph *graph)
{
    for (int32_t i = 0; i < op->node->captures.count && pynn_onnx_ok(op); i++) {
        pynn_onnx_value *capture = op->node->captures.items[i];
        pynn_onnx_check(op, pynn_onnx_load(op->reader, capture->outer));
        pynn_onnx_assign(capture, capture->outer);
    }
    if (pynn_onnx_ok(op)) {
        pynn_onnx_check(op, pynn_onnx_translate(op->reader, graph, op->network));
    }
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        pynn_onnx_pass_on(op, i, graph->outputs.items[i]);
    }
}

/* A branch that is never taken with the captures' ranks need not suit them. */
static int32_t add_branch(pynn_onnx_op *op, pynn_onnx_graph *graph)
{
    body b = open_body(op, graph);
    if (!pynn_onnx_check(op, b.op.status)) {
        return 0;
    }
    bool tells_ranks = bind_captures(&b, true);
    fill_body(&b);
    if (tells_ranks && (b.op.status == PYNN_ERROR_FORMAT || b.op.status == PYNN_ERROR_VALIDATION)) {
        clear_body(&b);
        bind_captures(&b, false);
        fill_body(&b);
    }
    pynn_onnx_check(op, b.op.status);
    return b.number;
}

static void map_if(pynn_onnx_op *op)
{
    int32_t count = op->node->outputs.count;
    pynn_onnx_graph *then_graph = graph_of(op, "then_branch", 0, count);
    pynn_onnx_graph *else_graph = graph_of(op, "else_branch", 0, count);
    const pynn_tensor *known = pynn_onnx_constant(op, 0);
    outline *outlines = pynn_onnx_alloc(op, count, sizeof *outlines);
    if (outlines == NULL || then_graph == NULL || else_graph == NULL) {
        return;
    }
    if (known != NULL && pynn_elements(known) == 1) {
        inline_branch(op, pynn_load_real(known, 0) != 0 ? then_graph : else_graph);
        return;
    }
    pynn_if branches = {add_branch(op, then_graph), .outputs = count};
    for (int32_t i = 0; i < count; i++) {
        outlines[i] = outline_of(op, then_graph->outputs.items[i]);
    }
    branches.else_subgraph = add_branch(op, else_graph);
    int32_t source_count = 1;
    pynn_slot **sources = list_sources(op, &source_count);
    if (sources == NULL) {
        return;
    }
    sources[0] = pynn_onnx_input(op, 0);
    pynn_slot *first =
        pynn_onnx_layer(op, &pynn_type_if, &branches, (pynn_onnx_sources){sources, source_count});
    for (int32_t i = 0; i < count; i++) {
        give(op, i, pynn_onnx_sibling(first, i),
             either(outlines[i], outline_of(op, else_graph->outputs.items[i])));
    }
}

/* ---- Loop and Scan ---- */

/* Both become a Loop layer. A Scan's body is given the scanned tensors, and picks its slices. */
typedef struct {
    body body;
    int32_t first_input;  /* of the carried values, among the node's and the graph's inputs */
    int32_t first_output; /* and among the graph's outputs */
    int32_t carried;
    int32_t scanned;
    pynn_ints axes; /* of the scanned tensors */
} loop;

static int32_t entry_of(pynn_ints list, int32_t index)
{
    return index < list.count ? list.values[index] : 0;
}

/* The turn's number and the condition are vectors of one element if the body declares so. */
static void bind_counter(body *b, pynn_onnx_value *value, pynn_slot *scalar)
{
    pynn_tensor stated;
    const char *foreign;
    if (pynn_onnx_ok(&b->op) &&
        pynn_onnx_check(&b->op, pynn_onnx_describe(b->op.reader, value->type, &stated, &foreign))) {
        bind(b, value, stated.shape.rank == 1 ? pynn_onnx_unsqueeze(&b->op, scalar, 0) : scalar);
    }
}

static void fill_loop(loop *l, bool keeps_ranks)
{
    body *b = &l->body;
    pynn_onnx_value **inner = b->graph->inputs.items;
    pynn_onnx_value **outer = b->op.node->inputs.items;
    pynn_slot *turn = add_input(b, "turn", PYNN_INT64, 0);
    pynn_slot *condition = add_input(b, "condition", PYNN_BOOL, 0);
    if (l->first_input > 0) {
        bind_counter(b, inner[PYNN_LOOP_TURNS], turn);
        bind_counter(b, inner[PYNN_LOOP_CONDITION], condition);
    } else {
        add_output(b, "condition", condition);
    }
    for (int32_t i = 0; i < l->carried; i++) {
        add_parameter(b, inner[l->first_input + i], outer[l->first_input + i], keeps_ranks);
    }
    for (int32_t i = l->carried; i < l->carried + l->scanned; i++) {
        const pynn_tensor *info = pynn_onnx_info(&b->op, outer[i]->slot);
        pynn_slot *whole = add_input(b, outer[i]->name, info->dtype, info->shape.rank);
        bind(b, inner[i], pynn_onnx_gather(&b->op, whole, turn, entry_of(l->axes, i - l->carried)));
    }
    bind_captures(b, true);
    fill_body(b);
}

/* Whether no carried value is known to change its rank. */
static bool ranks_hold(loop *l)
{
    const pynn_onnx_graph *graph = l->body.graph;
    for (int32_t i = 0; i < l->carried; i++) {
        if (pynn_dims_differ(
                pynn_onnx_rank(&l->body.op, graph->inputs.items[l->first_input + i]->slot),
                pynn_onnx_rank(&l->body.op, graph->outputs.items[l->first_output + i]->slot))) {
            return false;
        }
    }
    return true;
}

/* Adds the layer, gives the node its carried values, and returns the layer's first output. */
static pynn_slot *add_loop(pynn_onnx_op *op, loop *l, pynn_slot *turns, pynn_slot *condition)
{
    int32_t count = PYNN_LOOP_VALUES + l->carried + l->scanned;
    pynn_slot **sources = list_sources(op, &count);
    pynn_ints backward = pynn_onnx_ints(op, "scan_input_directions");
    if (sources == NULL) {
        return NULL;
    }
    sources[PYNN_LOOP_TURNS] = turns;
    sources[PYNN_LOOP_CONDITION] = condition;
    for (int32_t i = 0; i < l->carried + l->scanned; i++) {
        pynn_slot *slot = pynn_onnx_any_slot(op, pynn_onnx_input_value(op, l->first_input + i));
        if (i >= l->carried && entry_of(backward, i - l->carried) != 0) {
            slot = pynn_onnx_reverse(op, slot, entry_of(l->axes, i - l->carried));
        }
        sources[PYNN_LOOP_VALUES + i] = slot;
    }
    l->body = open_body(op, l->body.graph);
    if (!pynn_onnx_check(op, l->body.op.status)) {
        return NULL;
    }
    fill_loop(l, true);
    if (!ranks_hold(l) && pynn_onnx_ok(&l->body.op)) {
        clear_body(&l->body);
        fill_loop(l, false);
    }
    pynn_onnx_check(op, l->body.op.status);
    pynn_onnx_value **results = l->body.graph->outputs.items;
    pynn_loop_layer d = {l->body.number, l->carried, op->node->outputs.count - l->carried};
    pynn_slot *first =
        pynn_onnx_layer(op, &pynn_type_loop, &d, (pynn_onnx_sources){sources, count});
    for (int32_t i = 0; i < op->node->outputs.count && pynn_onnx_ok(op); i++) {
        outline o = outline_of(op, results[l->first_output + i]);
        if (i < l->carried) {
            give(op, i, pynn_onnx_sibling(first, i),
                 either(outline_of(op, op->node->inputs.items[l->first_input + i]), o));
        } else {
            o.rank += o.rank != PYNN_UNKNOWN;
            give(op, i, pynn_onnx_sibling(first, i), o);
        }
    }
    return first;
}

static bool check_carried(pynn_onnx_op *op, int32_t carried)
{
    if (carried < 0 || carried > op->node->outputs.count) {
        pynn_onnx_invalid(op, "its inputs do not match its %d output(s)", op->node->outputs.count);
    }
    return pynn_onnx_ok(op);
}

static void map_loop(pynn_onnx_op *op)
{
    int32_t inputs = (int32_t)pynn_max(op->node->inputs.count, PYNN_LOOP_VALUES);
    loop l = {.body.graph = graph_of(op, "body", inputs, 1 + op->node->outputs.count),
              .first_input = PYNN_LOOP_VALUES,
              .first_output = 1,
              .carried = inputs - PYNN_LOOP_VALUES};
    pynn_slot *turns = pynn_onnx_input(op, PYNN_LOOP_TURNS);
    pynn_slot *condition = pynn_onnx_input(op, PYNN_LOOP_CONDITION);
    if (check_carried(op, l.carried) && l.body.graph != NULL) {
        add_loop(op, &l, turns, condition);
    }
}

static void map_scan(pynn_onnx_op *op)
{
    if (op->opset < 9) {
        pynn_onnx_refuse(op,
                         "it has the batched form of opset 8; convert the model to a later one");
    }
    int32_t inputs = op->node->inputs.count;
    loop l = {.body.graph = graph_of(op, "body", inputs, op->node->outputs.count),
              .scanned = pynn_onnx_int(op, "num_scan_inputs", 0),
              .axes = pynn_onnx_ints(op, "scan_input_axes")};
    l.carried = l.scanned > 0 ? inputs - l.scanned : -1;
    if (!check_carried(op, l.carried) || l.body.graph == NULL) {
        return;
    }
    pynn_slot *turns = pynn_onnx_size(op, pynn_onnx_input(op, l.carried), entry_of(l.axes, 0));
    pynn_slot *first = add_loop(op, &l, turns, NULL);
    pynn_ints axes = pynn_onnx_ints(op, "scan_output_axes");
    pynn_ints backward = pynn_onnx_ints(op, "scan_output_directions");
    for (int32_t i = 0; i < op->node->outputs.count - l.carried; i++) {
        pynn_slot *stack = pynn_onnx_sibling(first, l.carried + i);
        stack = entry_of(backward, i) != 0 ? pynn_onnx_reverse(op, stack, 0) : stack;
        pynn_onnx_output(op, l.carried + i, pynn_onnx_move_axis(op, stack, 0, entry_of(axes, i)));
    }
}

const pynn_onnx_mapping pynn_onnx_control_operators[] = {
    {"If", map_if, 1, 1, .flags = PYNN_ONNX_UNFOLDED},
    {"Loop", map_loop, 0, PYNN_ONNX_MANY},
    {"Scan", map_scan, 0, PYNN_ONNX_MANY},
    {0},
};
