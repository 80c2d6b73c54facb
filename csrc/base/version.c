#include "pynn.h"

const char *pynn_version(void)
{
    return PYNN_VERSION;
}
