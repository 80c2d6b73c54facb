/* Einsum. The operands are multiplied in pairs from the left, each pair as a batched matrix product
 * in which the axes that one of the two lacks are broadcast. So no size needs to be known. */
#include "base/integers.h"
#include "formats/onnx/compose.h"
#include "layers/matrix/batch_matmul.h"

#include <string.h>

/* Labels are numbers below 64: the letters in the order of ASCII, the axes of the ellipsis counted
 * from its end, and two for a product's row or column of size 1. */
enum { LETTERS = 52, ELLIPSIS = LETTERS, NO_ROW = ELLIPSIS + PYNN_MAX_RANK, NO_COLUMN };

typedef uint64_t label_set;

#define LABEL(label) ((label_set)1 << (label))

typedef struct {
    pynn_slot *slot;
    int32_t rank;
    int32_t labels[PYNN_MAX_RANK];
} term;

static void append(pynn_onnx_op *op, term *t, int32_t label)
{
    if (t->rank == PYNN_MAX_RANK) {
        pynn_onnx_refuse(op, "it needs a tensor of over %d axes", PYNN_MAX_RANK);
    } else {
        t->labels[t->rank++] = label;
    }
}

static label_set labels_of(const term *t)
{
    label_set labels = 0;
    for (int32_t axis = 0; axis < t->rank; axis++) {
        labels |= LABEL(t->labels[axis]);
    }
    return labels;
}

/* The first axis with a label, or the rank. */
static int32_t axis_of(const term *t, int32_t label)
{
    int32_t axis = 0;
    while (axis < t->rank && t->labels[axis] != label) {
        axis++;
    }
    return axis;
}

/* ---- The equation ---- */

static int32_t letter_number(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + LETTERS / 2 : -1;
}

/* Reads the `length` characters of a term whose ellipsis, if it has one, has `elided` axes. */
static term parse_term(pynn_onnx_op *op, const char *text, size_t length, int32_t elided)
{
    term t = {0};
    for (size_t i = 0; i < length && pynn_onnx_ok(op); i++) {
        if (letter_number(text[i]) >= 0) {
            append(op, &t, letter_number(text[i]));
        } else if (strncmp(text + i, "...", 3) == 0) {
            for (; elided > 0; elided--) {
                append(op, &t, ELLIPSIS + elided - 1);
            }
            i += 2;
        } else if (text[i] != ' ') {
            pynn_onnx_invalid(op, "the equation has a character that is no letter or ellipsis");
        }
    }
    return t;
}

/* Fills a term for each input, and gives the output's. */
static term parse(pynn_onnx_op *op, const char *text, term *inputs, int32_t count)
{
    int32_t uses[LETTERS] = {0};
    int32_t most_elided = 0;
    for (int32_t i = 0; i < count && pynn_onnx_ok(op); i++) {
        pynn_slot *slot = pynn_onnx_input(op, i);
        int32_t rank = pynn_onnx_require_rank(op, slot);
        size_t length = strcspn(text, ",-");
        term letters = parse_term(op, text, length, 0);
        inputs[i] = parse_term(op, text, length, rank - letters.rank);
        inputs[i].slot = slot;
        if (inputs[i].rank != rank || (text[length] == ',') != (i + 1 < count)) {
            pynn_onnx_invalid(
                op, "the equation does not fit %d input(s), of which number %d has rank %d", count,
                i, rank);
        }
        for (int32_t axis = 0; axis < letters.rank; axis++) {
            uses[letters.labels[axis]]++;
        }
        most_elided = (int32_t)pynn_max(most_elided, rank - letters.rank);
        text += length + (text[length] == ',');
    }
    if (*text != '\0') {
        text += strncmp(text, "->", 2) == 0 ? 2 : 0;
        return parse_term(op, text, strlen(text), most_elided);
    }
    term output = parse_term(op, "...", 3, most_elided);
    for (int32_t letter = 0; letter < LETTERS; letter++) {
        if (uses[letter] == 1) {
            append(op, &output, letter);
        }
    }
    return output;
}

/* ---- One term ---- */

/* Sums over the axes in a set of them. */
static term sum_axes(pynn_onnx_op *op, term t, uint32_t axes)
{
    term kept = {t.slot};
    int32_t list[PYNN_MAX_RANK];
    pynn_reduce sum = {PYNN_REDUCE_SUM, {0, list}};
    for (int32_t axis = 0; axis < t.rank; axis++) {
        if ((axes >> axis & 1) != 0) {
            list[sum.axes.count++] = axis;
        } else {
            append(op, &kept, t.labels[axis]);
        }
    }
    kept.slot =
        axes != 0 ? pynn_onnx_layer(op, &pynn_type_reduce, &sum, PYNN_FROM(t.slot)) : t.slot;
    return kept;
}

/* The indices along one axis, in a shape that broadcasts to the term's. */
static pynn_slot *indices_along(pynn_onnx_op *op, const term *t, int32_t axis)
{
    pynn_slot *indices = pynn_onnx_count_to(op, pynn_onnx_size(op, t->slot, axis));
    for (int32_t later = axis + 1; later < t->rank; later++) {
        indices = pynn_onnx_unsqueeze(op, indices, -1);
    }
    return indices;
}

/* Takes the diagonal where a label repeats, and sums over the labels that are not `needed`. */
static term simplify(pynn_onnx_op *op, term t, label_set needed)
{
    uint32_t summed = 0;
    for (int32_t axis = 0; axis < t.rank; axis++) {
        int32_t first = axis_of(&t, t.labels[axis]);
        if (first < axis) {
            pynn_slot *rows = indices_along(op, &t, first);
            pynn_slot *diagonal =
                pynn_onnx_compare(op, PYNN_COMPARE_EQUAL, rows, indices_along(op, &t, axis));
            t.slot = pynn_onnx_select(op, diagonal, t.slot, pynn_onnx_scalar(op, t.slot, 0));
        }
        summed |= (uint32_t)(first < axis || (needed & LABEL(t.labels[axis])) == 0) << axis;
    }
    return sum_axes(op, t, summed);
}

/* The term with its axes in the order of `form`. Those that it lacks get the size 1, except for any
 * among the first `optional` that broadcasting would supply. */
static pynn_slot *arrange(pynn_onnx_op *op, const term *t, const term *form, int32_t optional)
{
    int32_t order[PYNN_MAX_RANK];
    int32_t count = 0;
    bool moves = false;
    for (int32_t i = 0; i < form->rank; i++) {
        int32_t axis = axis_of(t, form->labels[i]);
        if (axis < t->rank) {
            moves |= axis != count;
            order[count++] = axis;
        }
    }
    pynn_slot *x = moves ? pynn_onnx_transpose(op, t->slot, (pynn_ints){count, order}) : t->slot;
    for (int32_t i = 0, at = 0; i < form->rank; i++) {
        if (axis_of(t, form->labels[i]) < t->rank) {
            at++;
        } else if (at > 0 || i >= optional) {
            x = pynn_onnx_unsqueeze(op, x, at++);
        }
    }
    return x;
}

/* ---- Two terms ---- */

static int32_t last_among(const term *t, label_set labels, int32_t fallback)
{
    for (int32_t axis = 0; axis < t->rank; axis++) {
        fallback = (labels & LABEL(t->labels[axis])) != 0 ? t->labels[axis] : fallback;
    }
    return fallback;
}

/* The labels of both, apart from `excluded`. */
static term union_of(pynn_onnx_op *op, const term *a, const term *b, label_set excluded)
{
    term both = {0};
    for (int32_t i = 0; i < a->rank + b->rank; i++) {
        int32_t label = i < a->rank ? a->labels[i] : b->labels[i - a->rank];
        if ((excluded & LABEL(label)) == 0) {
            append(op, &both, label);
        }
        excluded |= LABEL(label);
    }
    return both;
}

static term with_two_more(pynn_onnx_op *op, term t, int32_t first, int32_t second)
{
    append(op, &t, first);
    append(op, &t, second);
    return t;
}

static term multiply(pynn_onnx_op *op, const term *a, const term *b, label_set needed)
{
    int32_t depth = last_among(a, labels_of(b) & ~needed, -1);
    if (depth < 0 || !pynn_onnx_is(op, a->slot, PYNN_FLOATS)) {
        term product = union_of(op, a, b, 0);
        pynn_slot *left = arrange(op, a, &product, product.rank);
        product.slot = pynn_onnx_mul(op, left, arrange(op, b, &product, product.rank));
        return simplify(op, product, needed);
    }
    int32_t row = last_among(a, ~labels_of(b), NO_ROW);
    int32_t column = last_among(b, ~labels_of(a), NO_COLUMN);
    term batch = union_of(op, a, b, LABEL(row) | LABEL(depth) | LABEL(column));
    term left = with_two_more(op, batch, row, depth);
    term right = with_two_more(op, batch, depth, column);
    term product = with_two_more(op, batch, row, column);
    left.slot = arrange(op, a, &left, batch.rank);
    right.slot = arrange(op, b, &right, batch.rank);
    product.slot =
        pynn_onnx_layer(op, &pynn_type_batch_matmul, NULL, PYNN_FROM(left.slot, right.slot));
    return simplify(op, product, needed);
}

static void map_einsum(pynn_onnx_op *op)
{
    int32_t count = op->node->inputs.count;
    term *inputs = pynn_onnx_alloc(op, count, sizeof *inputs);
    label_set *later = pynn_onnx_alloc(op, count, sizeof *later); /* of all terms after each */
    if (!pynn_onnx_require(op, "equation") || !pynn_onnx_ok(op)) {
        return;
    }
    term output = parse(op, pynn_onnx_text(op, "equation", ""), inputs, count);
    later[count - 1] = labels_of(&output);
    for (int32_t i = count - 1; i > 0; i--) {
        later[i - 1] = later[i] | labels_of(&inputs[i]);
    }
    term result = simplify(op, inputs[0], later[0]);
    for (int32_t i = 1; i < count && pynn_onnx_ok(op); i++) {
        term next = simplify(op, inputs[i], later[i] | labels_of(&result));
        result = multiply(op, &result, &next, later[i]);
    }
    if (result.rank != output.rank || labels_of(&result) != labels_of(&output)) {
        pynn_onnx_invalid(op,
                          "the equation's output repeats a label, or has one that no input has");
    }
    pynn_onnx_output(op, 0, arrange(op, &result, &output, 0));
}

const pynn_onnx_mapping pynn_onnx_einsum_operators[] = {
    {"Einsum", map_einsum, 1, PYNN_ONNX_MANY},
    {0},
};
