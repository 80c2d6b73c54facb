/* Building the layers that replace one which the format lacks, so that a lowering reads like its
 * formula. A formula remembers its first failure. From then on it builds nothing, and its functions
 * give a slot that is safe to look at, so no step needs a check of its own. */
#ifndef PYNN_FORMATS_TFLITE_LOWER_FORMULA_H
#define PYNN_FORMATS_TFLITE_LOWER_FORMULA_H

#include "base/integers.h"
#include "layers/elementwise/comparison.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

typedef struct {
    const pynn_match *match;
    pynn_layer *root;      /* the layer to replace, which has at least one output */
    const pynn_node *node; /* its node */
    pynn_network *network; /* where new layers go */
    pynn_slot **results;   /* what replaces each of its outputs; NULL for one that nothing reads */
    const pynn_tensor *encodings; /* if set, of the outputs that pynn_make_again gives */
    pynn_buffer *viewed;          /* if set, a buffer that pynn_make_constant need not copy from */
    int32_t first_id;             /* of the new layers */
    int32_t step_count;
    pynn_status status;
    pynn_error *error;
} pynn_formula;

/* Gives what replaces output 0, after filling the other `results`; or NULL to leave the layer. A
 * result of another type or scale is converted. If a new layer refuses its inputs, the old stays.
 */
typedef pynn_slot *pynn_lowering(pynn_formula *f);

pynn_status pynn_apply_lowering(const pynn_match *match, pynn_lowering *lowering,
                                pynn_error *error);

typedef struct {
    pynn_slot *const *slots;
    int32_t count;
} pynn_sources;

#define LIST_OF(type, ...)                                                                         \
    (type[])                                                                                       \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define COUNT_OF(type, ...) (int32_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define FROM(...)                                                                                  \
    ((pynn_sources){LIST_OF(pynn_slot *, __VA_ARGS__), COUNT_OF(pynn_slot *, __VA_ARGS__)})
#define INTS(...) ((pynn_ints){COUNT_OF(int32_t, __VA_ARGS__), LIST_OF(int32_t, __VA_ARGS__)})

static inline bool failed(const pynn_formula *f)
{
    return f->status != PYNN_OK;
}

static inline pynn_slot *input_of(const pynn_formula *f, int32_t input)
{
    return input < f->node->input_count ? f->root->inputs[input].source : NULL;
}

static inline int32_t rank_of(const pynn_slot *x)
{
    return x->tensor.shape.rank;
}

/* An axis may count from the end, here and below. */
static inline int32_t axis_of(const pynn_slot *x, int32_t axis)
{
    return (int32_t)pynn_clamp(axis < 0 ? axis + rank_of(x) : axis, 0, PYNN_MAX_RANK - 1);
}

/* PYNN_UNKNOWN if it is not known. */
static inline int32_t dim_of(const pynn_slot *x, int32_t axis)
{
    return axis_of(x, axis) < rank_of(x) ? x->tensor.shape.dims[axis_of(x, axis)] : PYNN_UNKNOWN;
}

/* ---- formula.c: layers and constants ---- */

/* Notes a status, and says whether all is still well. */
bool pynn_formula_note(pynn_formula *f, pynn_status status);

/* Zeroed memory that lasts for this formula; NULL after a failure. */
void *pynn_formula_alloc(pynn_formula *f, size_t count, size_t size);

/* The first output of a new layer. It has the type and scale of `encoding`, or else inferred ones.
 */
pynn_slot *pynn_make_encoded(pynn_formula *f, const pynn_layer_type *type, const void *descriptor,
                             pynn_sources sources, const pynn_tensor *encoding);
pynn_slot *pynn_make(pynn_formula *f, const pynn_layer_type *type, const void *descriptor,
                     pynn_sources sources);

/* Another output of the layer whose first output is `first`. */
static inline pynn_slot *sibling(const pynn_formula *f, pynn_slot *first, int32_t output)
{
    return failed(f) ? first : first + output;
}

/* A layer like the root, with another descriptor or sources where those are not NULL. Sources past
 * the end of the list are the root's too. Its outputs are encoded as the root's. */
pynn_slot *pynn_make_again(pynn_formula *f, const void *descriptor, pynn_sources sources);

/* Tells inference what the formula knows of a new slot's shape. */
pynn_slot *pynn_assume_shape(pynn_formula *f, pynn_slot *x, pynn_shape shape);

/* Copies the data. */
pynn_slot *pynn_make_constant(pynn_formula *f, pynn_tensor value);
pynn_slot *pynn_make_ints(pynn_formula *f, pynn_ints values);
pynn_slot *pynn_make_integer(pynn_formula *f, int32_t value);

/* A scalar with the type and scale of `like`. */
pynn_slot *pynn_make_scalar(pynn_formula *f, const pynn_slot *like, double value);

/* The same values in another type or at another scale. NULL gives NULL. */
pynn_slot *pynn_convert(pynn_formula *f, pynn_slot *x, const pynn_tensor *encoding);
pynn_slot *pynn_cast_to(pynn_formula *f, pynn_slot *x, pynn_dtype dtype);

/* Whether pynn_convert made a slot to give a layer's result its old type back. */
bool pynn_is_converted_back(const pynn_slot *slot);

/* An input as float32, or NULL if it is not connected. */
static inline pynn_slot *real_input(pynn_formula *f, int32_t input)
{
    return pynn_cast_to(f, input_of(f, input), PYNN_FLOAT32);
}

/* Subgraphs. Entering gives the number of a new one, in which layers are then built; `values`
 * become its inputs, of which all but the first `fixed` may have any sizes. */
int32_t pynn_enter_subgraph(pynn_formula *f, pynn_slot **values, int32_t count, int32_t fixed);
void pynn_leave_subgraph(pynn_formula *f, pynn_sources results);

/* ---- sizes.c: shapes, which need not be known. A size is an int32 vector of one element, and a
 * constant where it is known. ---- */

pynn_slot *pynn_make_shape(pynn_formula *f, pynn_slot *x);
pynn_slot *pynn_make_size(pynn_formula *f, pynn_slot *x, int32_t axis);
pynn_slot *pynn_fixed_size(pynn_formula *f, int64_t size);
pynn_slot *pynn_multiply_sizes(pynn_formula *f, pynn_slot *a, pynn_slot *b);

/* The product of the sizes of axes `first` to `end - 1`. */
pynn_slot *pynn_make_volume(pynn_formula *f, pynn_slot *x, int32_t first, int32_t end);

/* The sizes of axes `first` to `end - 1`, as one vector. */
pynn_slot *pynn_make_sizes(pynn_formula *f, pynn_slot *x, int32_t first, int32_t end);

/* To the shape that these vectors of sizes make together. */
pynn_slot *pynn_reshape_to(pynn_formula *f, pynn_slot *x, pynn_sources sizes);
pynn_slot *pynn_fill_with(pynn_formula *f, pynn_slot *value, pynn_sources sizes);

/* The int32 from 0 to below a size. */
pynn_slot *pynn_count_to(pynn_formula *f, pynn_slot *size);

/* A vector as a tensor of this rank that extends along `axis`. */
pynn_slot *pynn_lay_along(pynn_formula *f, pynn_slot *vector, int32_t axis, int32_t rank);

pynn_slot *pynn_with_axis(pynn_formula *f, pynn_slot *x, int32_t axis);
pynn_slot *pynn_reorder(pynn_formula *f, pynn_slot *x, pynn_ints order);
pynn_slot *pynn_move_axis(pynn_formula *f, pynn_slot *x, int32_t from, int32_t to);

/* As x[begin:end:step] along one axis. */
pynn_slot *pynn_cut(pynn_formula *f, pynn_slot *x, int32_t axis, int32_t begin, int32_t end,
                    int32_t step);
pynn_slot *pynn_join(pynn_formula *f, int32_t axis, pynn_sources parts);
pynn_slot *pynn_pick(pynn_formula *f, pynn_slot *x, int32_t axis, pynn_slot *indices);

/* ---- Arithmetic ---- */

static inline pynn_slot *binary(pynn_formula *f, pynn_binary_function function, pynn_slot *x,
                                pynn_slot *y)
{
    static const pynn_layer_type *const types[] = {
        &pynn_type_addition, &pynn_type_subtraction, &pynn_type_multiplication,
        &pynn_type_division, &pynn_type_maximum,     &pynn_type_minimum,
    };
    return pynn_make(
        f, function <= PYNN_BINARY_MINIMUM ? types[function] : &pynn_type_elementwise_binary,
        &(pynn_binary){function}, FROM(x, y));
}

static inline pynn_slot *add(pynn_formula *f, pynn_slot *x, pynn_slot *y)
{
    return y != NULL ? binary(f, PYNN_BINARY_ADD, x, y) : x;
}

static inline pynn_slot *subtract(pynn_formula *f, pynn_slot *x, pynn_slot *y)
{
    return binary(f, PYNN_BINARY_SUB, x, y);
}

static inline pynn_slot *multiply(pynn_formula *f, pynn_slot *x, pynn_slot *y)
{
    return y != NULL ? binary(f, PYNN_BINARY_MUL, x, y) : x;
}

static inline pynn_slot *divide(pynn_formula *f, pynn_slot *x, pynn_slot *y)
{
    return binary(f, PYNN_BINARY_DIV, x, y);
}

static inline pynn_slot *plus(pynn_formula *f, pynn_slot *x, double term)
{
    return term != 0 ? add(f, x, pynn_make_scalar(f, x, term)) : x;
}

static inline pynn_slot *times(pynn_formula *f, pynn_slot *x, double factor)
{
    return factor != 1 ? multiply(f, x, pynn_make_scalar(f, x, factor)) : x;
}

static inline pynn_slot *at_least(pynn_formula *f, pynn_slot *x, double low)
{
    return binary(f, PYNN_BINARY_MAXIMUM, x, pynn_make_scalar(f, x, low));
}

static inline pynn_slot *at_most(pynn_formula *f, pynn_slot *x, double high)
{
    return binary(f, PYNN_BINARY_MINIMUM, x, pynn_make_scalar(f, x, high));
}

static inline pynn_slot *unary(pynn_formula *f, pynn_unary_function function, pynn_slot *x)
{
    return pynn_make(f, &pynn_type_elementwise_unary, &(pynn_unary){function}, FROM(x));
}

static inline pynn_slot *activate(pynn_formula *f, pynn_activation_function function, float a,
                                  float b, pynn_slot *x)
{
    return pynn_make(f, &pynn_type_activation, &(pynn_activation){function, a, b}, FROM(x));
}

static inline pynn_slot *compare(pynn_formula *f, pynn_slot *x, pynn_comparison_function function,
                                 pynn_slot *y)
{
    return pynn_make(f, &pynn_type_comparison, &(pynn_comparison){function}, FROM(x, y));
}

static inline pynn_slot *is_below(pynn_formula *f, pynn_slot *x, double bound)
{
    return compare(f, x, PYNN_COMPARE_LESS, pynn_make_scalar(f, x, bound));
}

/* Either may be NULL for true. */
static inline pynn_slot *both(pynn_formula *f, pynn_slot *x, pynn_slot *y)
{
    return x == NULL   ? y
           : y == NULL ? x
                       : pynn_make(f, &pynn_type_logical_binary,
                                   &(pynn_logical_binary){PYNN_LOGICAL_AND}, FROM(x, y));
}

static inline pynn_slot *choose(pynn_formula *f, pynn_slot *condition, pynn_slot *if_true,
                                pynn_slot *if_false)
{
    return pynn_make(f, &pynn_type_select, NULL, FROM(condition, if_true, if_false));
}

/* It keeps the axes. */
static inline pynn_slot *reduce(pynn_formula *f, pynn_reduce_function function, pynn_slot *x,
                                pynn_ints axes)
{
    return pynn_make(f, function == PYNN_REDUCE_MEAN ? &pynn_type_mean : &pynn_type_reduce,
                     &(pynn_reduce){function, axes, true, true}, FROM(x));
}

#endif
