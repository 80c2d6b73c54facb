/* Our elementary functions against the C library's. */
#include "base/half.h"
#include "base/integers.h"
#include "base/math.h"
#include "support/check.h"

#include <math.h>

static const double special[] = {0,        -0.0,      1,       -1,       0.5,      -0.5,      2,
                                 -2,       3,         -3,      65,       -65,      66,        -66,
                                 0x1p-149, -0x1p-149, 0x1p127, -0x1p127, INFINITY, -INFINITY, NAN};

/* A float32 of any size, or on every other draw one of the size that activations have. */
static double draw(int32_t turn)
{
    if (turn % 2 == 0) {
        return random_real(-12, 12);
    }
    return pynn_float_from_bits((uint32_t)random_integer(0, 0xffff) << 16 |
                                (uint32_t)random_integer(0, 0xffff));
}

static bool agree(double found, double expected)
{
    if (isnan(expected)) {
        return isnan(found);
    }
    bool near = found == expected ||
                (isfinite(expected) && fabs(found - expected) <= 1e-12 * fabs(expected) + 1e-300);
    return near && !signbit(found) == !signbit(expected);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static void functions_of_one_argument_agree_with_libm(void)
{
    static const struct {
        const char *name;
        double (*ours)(double);
        double (*theirs)(double);
    } functions[] = {
        {"exp", pynn_exp, exp},
        {"expm1", pynn_expm1, expm1},
        {"log", pynn_log, log},
        {"log1p", pynn_log1p, log1p},
        {"tanh", pynn_tanh, tanh},
        {"erfc", pynn_erfc, erfc},
        {"sin", pynn_sin, sin},
        {"cos", pynn_cos, cos},
        {"sigmoid", pynn_sigmoid, sigmoid},
    };
    for (size_t f = 0; f < PYNN_COUNT_OF(functions); f++) {
        for (int32_t i = 0; i < 20000; i++) {
            double x = i < (int32_t)PYNN_COUNT_OF(special) ? special[i] : draw(i);
            double found = functions[f].ours(x);
            double expected = functions[f].theirs(x);
            CHECK(agree(found, expected), "%s(%a) is %a, expected %a", functions[f].name, x, found,
                  expected);
        }
    }
}

static void check_pair(double x, double y)
{
    CHECK(agree(pynn_pow(x, y), pow(x, y)), "pow(%a, %a) is %a", x, y, pynn_pow(x, y));
    CHECK(agree(pynn_atan2(x, y), atan2(x, y)), "atan2(%a, %a) is %a", x, y, pynn_atan2(x, y));
}

static void functions_of_two_arguments_agree_with_libm(void)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(special); i++) {
        for (size_t j = 0; j < PYNN_COUNT_OF(special); j++) {
            check_pair(special[i], special[j]);
        }
    }
    for (int32_t i = 0; i < 20000; i++) {
        double x = draw(i);
        check_pair(x, draw(i / 2));
        check_pair(x, random_integer(-80, 80));
    }
}

int main(void)
{
    functions_of_one_argument_agree_with_libm();
    functions_of_two_arguments_agree_with_libm();
    return 0;
}
