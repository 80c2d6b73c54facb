/* Reporting and passing on failures. */
#ifndef PYNN_BASE_ERROR_H
#define PYNN_BASE_ERROR_H

#include "pynn.h"

#include <stdarg.h>

#define PYNN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function if `call` fails. */
#define PYNN_TRY(call)                                                                             \
    do {                                                                                           \
        pynn_status tried = (call);                                                                \
        if (tried != PYNN_OK) {                                                                    \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* The same for the result of a function that allocates: NULL, with `error` filled, on failure. */
#define PYNN_TRY_POINTER(pointer, error)                                                           \
    do {                                                                                           \
        if ((pointer) == NULL) {                                                                   \
            return pynn_failure(error);                                                            \
        }                                                                                          \
    } while (0)

/* The status of an error that has been filled, in a form that a compiler sees is never OK. */
static inline pynn_status pynn_failure(const pynn_error *error)
{
    return error->status != PYNN_OK ? error->status : PYNN_ERROR_MEMORY;
}

/* Fills `error` and returns `status`. */
pynn_status pynn_fail(pynn_error *error, pynn_status status, const char *format, ...)
    PYNN_PRINTF(3);
pynn_status pynn_vfail(pynn_error *error, pynn_status status, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static inline pynn_status pynn_cancelled(pynn_error *error)
{
    return pynn_fail(error, PYNN_ERROR_CANCELLED, "the run was cancelled");
}

/* Add to the message of a filled error, and return its status. */
pynn_status pynn_error_prefix(pynn_error *error, const char *format, ...) PYNN_PRINTF(2);
pynn_status pynn_error_append(pynn_error *error, const char *format, ...) PYNN_PRINTF(2);

/* Adds a name to a filled error's missing operators. False if it is there already or the list is
 * full. */
bool pynn_error_add_operator(pynn_error *error, const char *name);

#endif
