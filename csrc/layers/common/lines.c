#include "layers/common/lines.h"

const pynn_input pynn_line_inputs[] = {{"input"}, {"axis", PYNN_OPTIONAL}, {0}};
