#include "operators/elementwise/logic_and_integers_loops.h"

#include "base/integers.h"
#include "base/math.h"

#include <math.h>
#include <string.h>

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

/* Unsigned arithmetic wraps around, as the layers' does. */
#define ARITHMETIC(name, type, unsigned_type)                                                      \
    BINARY(name##_add, unsigned_type, unsigned_type, x + y)                                        \
    BINARY(name##_sub, unsigned_type, unsigned_type, x - y)                                        \
    BINARY(name##_mul, unsigned_type, unsigned_type, (x) * (y))                                    \
    BINARY(name##_maximum, type, type, x > y ? x : y)                                              \
    BINARY(name##_minimum, type, type, x < y ? x : y)                                              \
    static pynn_strip_loop *const name##_arithmetic[] = {                                          \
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

/* What Cast makes of a float: NaN is 0, and the range is that of int32. */
static inline int32_t truncated(float x)
{
    return fabsf(x) < 0x1p31F ? (int32_t)x : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
}

UNARY(logical_not, uint8_t, uint8_t, x == 0)
UNARY(bool_to_int32, uint8_t, int32_t, x != 0)
UNARY(int32_to_int64, int32_t, int64_t, x)
UNARY(int64_to_int32, uint64_t, uint32_t, x)
UNARY(float32_to_int32, float, int32_t, truncated(x))
UNARY(float32_to_uint8, float, uint8_t, truncated(x))

/* sin(x + phase * pi) = (-1)^n sin(r), where r = x - (n - phase) * pi lies within pi / 2. The high
 * part of pi has 33 bits, so its product is exact up to LARGEST_ANGLE. Taylor's series to r^15 is
 * then within 1e-11. */
#define LARGEST_ANGLE 0x1p19F

static inline double wave(double x, double phase)
{
    const double rounder = 0x1.8p52; /* adding it leaves n in the lowest bits */
    double shifted = x * 0x1.45f306dc9c883p-2 + phase + rounder;
    double turns = shifted - rounder - phase;
    double r = x - turns * 0x1.921fb544p1 - turns * 0x1.0b4611a626331p-33;
    double z = r * r;
    double high =
        1.0 / 362880 - z * (1.0 / 39916800 - z * (1.0 / 6227020800 - z * (1.0 / 1307674368000)));
    double low = 1 - z * (1.0 / 6) + z * z * (1.0 / 120 - z * (1.0 / 5040));
    double sine = r * (low + z * z * (z * z) * high);
    uint64_t n;
    uint64_t bits;
    memcpy(&n, &shifted, sizeof n);
    memcpy(&bits, &sine, sizeof bits);
    bits ^= n << 63;
    memcpy(&sine, &bits, sizeof sine);
    return sine;
}

static void waves(const float *restrict x, float *restrict y, size_t count, double phase)
{
    int32_t beyond = 0;
    EACH_ELEMENT(y[i] = (float)wave(x[i], phase); beyond |= fabsf(x[i]) > LARGEST_ANGLE)
    for (size_t i = 0; beyond != 0 && i < count; i++) {
        if (fabsf(x[i]) > LARGEST_ANGLE) {
            y[i] = (float)(phase == 0 ? pynn_sin(x[i]) : pynn_cos(x[i]));
        }
    }
}

static void sines(const void *restrict a, const void *restrict b, const void *restrict c,
                  void *restrict output, size_t count)
{
    (void)b;
    (void)c;
    waves(a, output, count, 0);
}

static void cosines(const void *restrict a, const void *restrict b, const void *restrict c,
                    void *restrict output, size_t count)
{
    (void)b;
    (void)c;
    waves(a, output, count, 0.5);
}

pynn_strip_loop *pynn_unary_loop(pynn_unary_function function, pynn_dtype dtype)
{
    if (dtype == PYNN_FLOAT32) {
        return function == PYNN_UNARY_SIN ? sines : function == PYNN_UNARY_COS ? cosines : NULL;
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
        {PYNN_BOOL, PYNN_INT32, bool_to_int32},       {PYNN_INT32, PYNN_INT64, int32_to_int64},
        {PYNN_INT64, PYNN_INT32, int64_to_int32},     {PYNN_FLOAT32, PYNN_INT32, float32_to_int32},
        {PYNN_FLOAT32, PYNN_UINT8, float32_to_uint8},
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
    return dtype == PYNN_FLOAT32 ? float32_comparisons[function]
           : dtype == PYNN_INT32 ? int32_comparisons[function]
           : dtype == PYNN_INT64 ? int64_comparisons[function]
                                 : NULL;
}

pynn_strip_loop *pynn_logical_loop(pynn_logical_function function)
{
    return function == PYNN_LOGICAL_AND ? logical_and : logical_or;
}

pynn_strip_loop *pynn_integer_loop(pynn_binary_function function, pynn_dtype dtype)
{
    if ((size_t)function >= PYNN_COUNT_OF(int32_arithmetic)) {
        return NULL;
    }
    return dtype == PYNN_INT32   ? int32_arithmetic[function]
           : dtype == PYNN_INT64 ? int64_arithmetic[function]
                                 : NULL;
}

pynn_strip_loop *pynn_selection_loop(pynn_dtype dtype)
{
    static pynn_strip_loop *const by_size[] = {
        [1] = select8, [2] = select16, [4] = select32, [8] = select64};
    /* A complex number is aligned only as its parts are. */
    return dtype == PYNN_COMPLEX64 ? NULL : by_size[pynn_dtype_size(dtype)];
}
