#include "layers/common/lines.h"

#include "layers/common/expect.h"

const pynn_input pynn_line_inputs[] = {{"input"}, {"axis", PYNN_OPTIONAL}, {0}};

pynn_status pynn_read_number(const pynn_node *node, int32_t input, int32_t fallback,
                             pynn_number *number, pynn_error *error)
{
    *number = (pynn_number){0};
    pynn_parameter parameter;
    PYNN_TRY(pynn_expect_elements(node, input, 1, error));
    PYNN_TRY(pynn_read_parameter(node, input, (pynn_ints){1, &fallback}, &parameter, error));
    *number = (pynn_number){parameter.known, parameter.values[0]};
    return PYNN_OK;
}
