#include "base/error.h"

#include <stdio.h>
#include <string.h>

pynn_status pynn_vfail(pynn_error *error, pynn_status status, const char *format, va_list arguments)
{
    error->status = status;
    error->operators[0] = '\0';
    vsnprintf(error->message, sizeof error->message, format, arguments);
    return status;
}

pynn_status pynn_fail(pynn_error *error, pynn_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pynn_vfail(error, status, format, arguments);
    va_end(arguments);
    return status;
}

pynn_status pynn_error_prefix(pynn_error *error, const char *format, ...)
{
    char rest[sizeof error->message];
    memcpy(rest, error->message, strlen(error->message) + 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return pynn_error_append(error, "%s", rest);
}

pynn_status pynn_error_append(pynn_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    return error->status;
}

bool pynn_error_add_operator(pynn_error *error, const char *name)
{
    size_t length = strcspn(name, "\n");
    char *line = error->operators;
    for (; *line != '\0'; line = strchr(line, '\n') + 1) {
        if (strncmp(line, name, length) == 0 && line[length] == '\n') {
            return false;
        }
    }
    if (length + 2 > sizeof error->operators - (size_t)(line - error->operators)) {
        return false;
    }
    memcpy(line, name, length);
    line[length] = '\n';
    line[length + 1] = '\0';
    return true;
}
