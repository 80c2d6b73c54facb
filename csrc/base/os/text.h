/* Text functions that each system names differently. */
#ifndef PYNN_BASE_OS_TEXT_H
#define PYNN_BASE_OS_TEXT_H

#include <stdbool.h>

#ifdef _WIN32
#include <string.h>
#else
#include <strings.h>
#endif

static inline bool pynn_same_ignoring_case(const char *a, const char *b)
{
#ifdef _WIN32
    return _stricmp(a, b) == 0;
#else
    return strcasecmp(a, b) == 0;
#endif
}

#endif
