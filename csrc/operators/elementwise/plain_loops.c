#include "operators/elementwise/plain_loops.h"

#include "base/integers.h"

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

/* A loop that computes `formula` of x and y. */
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
    static pynn_plain_loop *const name##_comparisons[] = {                                         \
        [PYNN_COMPARE_EQUAL] = name##_equal,                                                       \
        [PYNN_COMPARE_NOT_EQUAL] = name##_not_equal,                                               \
        [PYNN_COMPARE_GREATER] = name##_greater,                                                   \
        [PYNN_COMPARE_GREATER_OR_EQUAL] = name##_greater_or_equal,                                 \
        [PYNN_COMPARE_LESS] = name##_less,                                                         \
        [PYNN_COMPARE_LESS_OR_EQUAL] = name##_less_or_equal,                                       \
    };

/* Unsigned arithmetic wraps around, as the layers' does. */
#define ARITHMETIC(name, type, unsigned_type)                                                      \
    BINARY(name##_add, unsigned_type, unsigned_type, x + y)                                        \
    BINARY(name##_sub, unsigned_type, unsigned_type, x - y)                                        \
    BINARY(name##_mul, unsigned_type, unsigned_type, (x) * (y))                                    \
    BINARY(name##_maximum, type, type, x > y ? x : y)                                              \
    BINARY(name##_minimum, type, type, x < y ? x : y)                                              \
    static pynn_plain_loop *const name##_arithmetic[] = {                                          \
        [PYNN_BINARY_ADD] = name##_add,         [PYNN_BINARY_SUB] = name##_sub,                    \
        [PYNN_BINARY_MUL] = name##_mul,         [PYNN_BINARY_MAXIMUM] = name##_maximum,            \
        [PYNN_BINARY_MINIMUM] = name##_minimum,                                                    \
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
BINARY(logical_and, uint8_t, uint8_t, (x != 0) & (y != 0))
BINARY(logical_or, uint8_t, uint8_t, (x | y) != 0)
SELECTION(select8, uint8_t)
SELECTION(select16, uint16_t)
SELECTION(select32, uint32_t)
SELECTION(select64, uint64_t)

pynn_plain_loop *pynn_comparison_loop(pynn_comparison_function function, pynn_dtype dtype)
{
    return dtype == PYNN_FLOAT32 ? float32_comparisons[function]
           : dtype == PYNN_INT32 ? int32_comparisons[function]
           : dtype == PYNN_INT64 ? int64_comparisons[function]
                                 : NULL;
}

pynn_plain_loop *pynn_logical_loop(pynn_logical_function function)
{
    return function == PYNN_LOGICAL_AND ? logical_and : logical_or;
}

pynn_plain_loop *pynn_integer_loop(pynn_binary_function function, pynn_dtype dtype)
{
    if ((size_t)function >= PYNN_COUNT_OF(int32_arithmetic)) {
        return NULL;
    }
    return dtype == PYNN_INT32   ? int32_arithmetic[function]
           : dtype == PYNN_INT64 ? int64_arithmetic[function]
                                 : NULL;
}

pynn_plain_loop *pynn_selection_loop(pynn_dtype dtype)
{
    static pynn_plain_loop *const by_size[] = {
        [1] = select8, [2] = select16, [4] = select32, [8] = select64};
    /* A complex number is aligned only as its parts are. */
    return dtype == PYNN_COMPLEX64 ? NULL : by_size[pynn_dtype_size(dtype)];
}
