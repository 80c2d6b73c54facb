/* The operators along an axis that are plain C, and so serve every back end. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_PLAIN_FOLDS_H
#define PYNN_OPERATORS_ELEMENTWISE_PLAIN_FOLDS_H

#include "operators/operator.h"

pynn_operator pynn_plan_wide_reduction;
pynn_operator pynn_plan_top_k;
pynn_operator pynn_plan_range;

#endif
