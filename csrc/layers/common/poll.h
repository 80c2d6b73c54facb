/* Polling from a loop whose passes are too short to poll in each. */
#ifndef PYNN_LAYERS_COMMON_POLL_H
#define PYNN_LAYERS_COMMON_POLL_H

#include "graph/context.h"

static inline pynn_status pynn_poll_at(pynn_context *context, int32_t pass, pynn_error *error)
{
    return pass % 256 == 0 ? pynn_poll(context, error) : PYNN_OK;
}

#endif
