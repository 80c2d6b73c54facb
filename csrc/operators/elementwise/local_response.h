/* The part of pynn_plan_normalization that takes a Normalization layer. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_LOCAL_RESPONSE_H
#define PYNN_OPERATORS_ELEMENTWISE_LOCAL_RESPONSE_H

#include "operators/operator.h"

pynn_operator pynn_plan_local_response;

#endif
