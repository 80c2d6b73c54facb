/* What every C test uses: assertions, seeded random numbers and fenced buffers. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "pynn.h"

/* Ends the test program with a printf-style explanation unless the condition holds. */
#define CHECK(condition, ...)                                                                      \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, __VA_ARGS__))

/* Checks a call that reports through a `pynn_error error` in scope. */
#define CHECK_OK(call) CHECK((call) == PYNN_OK, "%s", error.message)

_Noreturn void check_failed(const char *file, int line, const char *condition, const char *format,
                            ...) __attribute__((format(printf, 4, 5)));

/* The same sequence on every run and platform. Both ends of a range can be drawn. */
int32_t random_integer(int32_t low, int32_t high);
float random_real(float low, float high);

/* A buffer that ends against an inaccessible page, so that any overrun is a fault. */
void *guarded_alloc(size_t size);
void guarded_free(void *buffer, size_t size);

#endif
