#include "operators/elementwise/logic_and_integers_loops.h"

#include "base/integers.h"

#include <math.h>

/* At -O2, compilers vectorize only the loops whose length they know. */
enum { BLOCK = 16 };

#define EACH_ELEMENT(statement)                                                                    \
    size_t done = 0;                                                                               \
    for (; done + BLOCK <= count; done += BLOCK) {                                                 \
        for (size_t lane = 0; lane < BLOCK; lane++) {                                              \
            size_t i = done + lane;                                                                \
            statement;                                                                             \
        }                                                                                          \
    }                                                                                              \
    for (size_t i = done; i < count; i++) {                                                        \
        statement;                                                                                 \
    }

/* A loop that computes `formula` of x. */
#define UNARY(name, input_type, output_type, formula)                                              \
    static inline output_type name##_of(input_type x)                                              \
    {                                                                                              \
        return (output_type)(formula);                                                             \
    }                                                                                              \
    static void name(const void *restrict a, const void *restrict b, const void *restrict c,       \
                     void *restrict output, size_t count)                                          \
    {                                                                                              \
        (void)b;                                                                                   \
        (void)c;                                                                                   \
        EACH_ELEMENT(((output_type *)output)[i] = name##_of(((const input_type *)a)[i]))           \
    }

/* The same of x and y. */
#define BINARY(name, input_type, output_type, formula)                                             \
    static inline output_type name##_of(input_type x, input_type y)                                \
    {                                                                                              \
        return (output_type)(formula);                                                             \
    }                                                                                              \
    static void name(const void *restrict a, const void *restrict b, const void *restrict c,       \
                     void *restrict output, size_t count)                                          \
    {                                                                                              \
        (void)c;                                                                                   \
        EACH_ELEMENT(((output_type *)output)[i] =                                                  \
                         name##_of(((const input_type *)a)[i], ((const input_type *)b)[i]))        \
    }

#define COMPARISONS(name, type)                                                                    \
    BINARY(name##_equal, type, uint8_t, x == y)                                                    \
    BINARY(name##_not_equal, type, uint8_t, x != y)                                                \
    BINARY(name##_greater, type, uint8_t, x > y)                                                   \
    BINARY(name##_greater_or_equal, type, uint8_t, x >= y)                                         \
    BINARY(name##_less, type, uint8_t, x < y)                                                      \
    BINARY(name##_less_or_equal, type, uint8_t, x <= y)                                            \
    static pynn_strip_loop *const name##_comparisons[] = {                                         \
        [PYNN_COMPARE_EQUAL] = name##_equal,                                                       \
        [PYNN_COMPARE_NOT_EQUAL] = name##_not_equal,                                               \
        [PYNN_COMPARE_GREATER] = name##_greater,                                                   \
        [PYNN_COMPARE_GREATER_OR_EQUAL] = name##_greater_or_equal,                                 \
        [PYNN_COMPARE_LESS] = name##_less,                                                         \
        [PYNN_COMPARE_LESS_OR_EQUAL] = name##_less_or_equal,                                       \
    };

enum { ARITHMETIC_FUNCTIONS = PYNN_BINARY_FLOOR_MOD + 1 };

/* A divisor of 0 has been refused, but the caller's other threads could have changed it since. */
static inline int64_t divided(pynn_binary_function function, int64_t x, int64_t y)
{
    return y != 0 ? pynn_integer_division(function, x, y) : 0;
}

/* Unsigned arithmetic wraps around, as the layers' does. */
#define ARITHMETIC(name, type, unsigned_type)                                                      \
    BINARY(name##_add, unsigned_type, unsigned_type, x + y)                                        \
    BINARY(name##_sub, unsigned_type, unsigned_type, x - y)                                        \
    BINARY(name##_mul, unsigned_type, unsigned_type, (x) * (y))                                    \
    BINARY(name##_maximum, type, type, x > y ? x : y)                                              \
    BINARY(name##_minimum, type, type, x < y ? x : y)                                              \
    BINARY(name##_div, type, type, divided(PYNN_BINARY_DIV, x, y))                                 \
    BINARY(name##_floor_div, type, type, divided(PYNN_BINARY_FLOOR_DIV, x, y))                     \
    BINARY(name##_floor_mod, type, type, divided(PYNN_BINARY_FLOOR_MOD, x, y))                     \
    static pynn_strip_loop *const name##_arithmetic[ARITHMETIC_FUNCTIONS] = {                      \
        [PYNN_BINARY_ADD] = name##_add,                                                            \
        [PYNN_BINARY_SUB] = name##_sub,                                                            \
        [PYNN_BINARY_MUL] = name##_mul,                                                            \
        [PYNN_BINARY_MAXIMUM] = name##_maximum,                                                    \
        [PYNN_BINARY_MINIMUM] = name##_minimum,                                                    \
        [PYNN_BINARY_DIV] = name##_div,                                                            \
        [PYNN_BINARY_FLOOR_DIV] = name##_floor_div,                                                \
        [PYNN_BINARY_FLOOR_MOD] = name##_floor_mod,                                                \
    };

/* By a mask, since a branch on the condition is unpredictable. */
#define SELECTION(name, type)                                                                      \
    static inline type name##_of(uint8_t condition, type if_true, type if_false)                   \
    {                                                                                              \
        return (type)(if_false ^ ((if_true ^ if_false) & -(type)(condition != 0)));                \
    }                                                                                              \
    static void name(const void *restrict a, const void *restrict b, const void *restrict c,       \
                     void *restrict output, size_t count)                                          \
    {                                                                                              \
        EACH_ELEMENT(((type *)output)[i] = name##_of(((const uint8_t *)a)[i],                      \
                                                     ((const type *)b)[i], ((const type *)c)[i]))  \
    }

COMPARISONS(float32, float)
COMPARISONS(int32, int32_t)
COMPARISONS(int64, int64_t)
ARITHMETIC(int32, int32_t, uint32_t)
ARITHMETIC(int64, int64_t, uint64_t)
BINARY(float64_add, double, double, x + y)
BINARY(float64_sub, double, double, x - y)
BINARY(float64_mul, double, double, (x) * (y))
BINARY(float64_div, double, double, x / y)
BINARY(logical_and, uint8_t, uint8_t, (x != 0) & (y != 0))
BINARY(logical_or, uint8_t, uint8_t, (x | y) != 0)
BINARY(logical_xor, uint8_t, uint8_t, (x != 0) != (y != 0))
BINARY(bool_equal, uint8_t, uint8_t, (x != 0) == (y != 0))
SELECTION(select8, uint8_t)
SELECTION(select16, uint16_t)
SELECTION(select32, uint32_t)
SELECTION(select64, uint64_t)

/* What Cast makes of a float: NaN is 0, and the range is that of int32. */
static inline int32_t truncated(float x)
{
    return fabsf(x) < 0x1p31F ? (int32_t)x : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
}

static inline int64_t truncated_wide(float x)
{
    return fabsf(x) < 0x1p63F ? (int64_t)x : x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0;
}

UNARY(logical_not, uint8_t, uint8_t, x == 0)
UNARY(bool_to_int32, uint8_t, int32_t, x != 0)
UNARY(int32_to_int64, int32_t, int64_t, x)
UNARY(int64_to_int32, uint64_t, uint32_t, x)
UNARY(float32_to_int32, float, int32_t, truncated(x))
UNARY(float32_to_uint8, float, uint8_t, truncated(x))
UNARY(float32_to_int64, float, int64_t, truncated_wide(x))
UNARY(float32_to_bool, float, uint8_t, x != 0)
UNARY(float32_to_float64, float, double, x)
UNARY(float64_to_float32, double, float, x)
UNARY(bool_to_int64, uint8_t, int64_t, x != 0)
UNARY(bool_to_float32, uint8_t, float, x != 0)
UNARY(int32_to_bool, int32_t, uint8_t, x != 0)
UNARY(int64_to_bool, int64_t, uint8_t, x != 0)
UNARY(int64_to_float32, int64_t, float, x)
UNARY(uint8_to_int32, uint8_t, int32_t, x)
UNARY(uint8_to_int64, uint8_t, int64_t, x)
UNARY(float32_to_complex64, float, float _Complex, x)
UNARY(real_part, float _Complex, float, __real__ x)
UNARY(imaginary_part, float _Complex, float, __imag__ x)

pynn_strip_loop *pynn_unary_loop(pynn_unary_function function, pynn_dtype dtype)
{
    if (dtype == PYNN_COMPLEX64) {
        return function == PYNN_UNARY_REAL   ? real_part
               : function == PYNN_UNARY_IMAG ? imaginary_part
                                             : NULL;
    }
    return dtype == PYNN_BOOL && function == PYNN_UNARY_LOGICAL_NOT ? logical_not : NULL;
}

pynn_strip_loop *pynn_cast_loop(pynn_dtype from, pynn_dtype to)
{
    static const struct {
        pynn_dtype from;
        pynn_dtype to;
        pynn_strip_loop *loop;
    } casts[] = {
        {PYNN_BOOL, PYNN_INT32, bool_to_int32},
        {PYNN_INT32, PYNN_INT64, int32_to_int64},
        {PYNN_INT64, PYNN_INT32, int64_to_int32},
        {PYNN_FLOAT32, PYNN_INT32, float32_to_int32},
        {PYNN_FLOAT32, PYNN_UINT8, float32_to_uint8},
        {PYNN_FLOAT32, PYNN_INT64, float32_to_int64},
        {PYNN_FLOAT32, PYNN_BOOL, float32_to_bool},
        {PYNN_FLOAT32, PYNN_FLOAT64, float32_to_float64},
        {PYNN_FLOAT64, PYNN_FLOAT32, float64_to_float32},
        {PYNN_BOOL, PYNN_INT64, bool_to_int64},
        {PYNN_BOOL, PYNN_FLOAT32, bool_to_float32},
        {PYNN_INT32, PYNN_BOOL, int32_to_bool},
        {PYNN_INT64, PYNN_BOOL, int64_to_bool},
        {PYNN_INT64, PYNN_FLOAT32, int64_to_float32},
        {PYNN_UINT8, PYNN_INT32, uint8_to_int32},
        {PYNN_UINT8, PYNN_INT64, uint8_to_int64},
        {PYNN_FLOAT32, PYNN_COMPLEX64, float32_to_complex64},
        {PYNN_COMPLEX64, PYNN_FLOAT32, real_part},
    };
    for (size_t i = 0; i < PYNN_COUNT_OF(casts); i++) {
        if (casts[i].from == from && casts[i].to == to) {
            return casts[i].loop;
        }
    }
    return NULL;
}

pynn_strip_loop *pynn_comparison_loop(pynn_comparison_function function, pynn_dtype dtype)
{
    if (dtype == PYNN_BOOL && function == PYNN_COMPARE_EQUAL) {
        return bool_equal;
    }
    if (dtype == PYNN_BOOL && function == PYNN_COMPARE_NOT_EQUAL) {
        return logical_xor;
    }
    return dtype == PYNN_FLOAT32 ? float32_comparisons[function]
           : dtype == PYNN_INT32 ? int32_comparisons[function]
           : dtype == PYNN_INT64 ? int64_comparisons[function]
                                 : NULL;
}

pynn_strip_loop *pynn_logical_loop(pynn_logical_function function)
{
    return function == PYNN_LOGICAL_AND ? logical_and : logical_or;
}

pynn_strip_loop *pynn_arithmetic_loop(pynn_binary_function function, pynn_dtype dtype)
{
    static pynn_strip_loop *const float64_arithmetic[ARITHMETIC_FUNCTIONS] = {
        [PYNN_BINARY_ADD] = float64_add,
        [PYNN_BINARY_SUB] = float64_sub,
        [PYNN_BINARY_MUL] = float64_mul,
        [PYNN_BINARY_DIV] = float64_div,
    };
    if ((size_t)function >= ARITHMETIC_FUNCTIONS) {
        return NULL;
    }
    return dtype == PYNN_INT32     ? int32_arithmetic[function]
           : dtype == PYNN_INT64   ? int64_arithmetic[function]
           : dtype == PYNN_FLOAT64 ? float64_arithmetic[function]
                                   : NULL;
}

pynn_strip_loop *pynn_selection_loop(pynn_dtype dtype)
{
    static pynn_strip_loop *const by_size[] = {
        [1] = select8, [2] = select16, [4] = select32, [8] = select64};
    /* A complex number is aligned only as its parts are. */
    return dtype == PYNN_COMPLEX64 ? NULL : by_size[pynn_dtype_size(dtype)];
}
