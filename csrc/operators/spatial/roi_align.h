/* The operator for RoiAlign. */
#ifndef PYNN_OPERATORS_SPATIAL_ROI_ALIGN_H
#define PYNN_OPERATORS_SPATIAL_ROI_ALIGN_H

#include "operators/operator.h"

pynn_operator pynn_plan_roi_align;

#endif
