#include "layers/common/deliver.h"

#include "layers/common/expect.h"

#include <string.h>

pynn_status pynn_deliver(const pynn_node *node, pynn_context *context, const pynn_tensor *values,
                         pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(values[i].dtype), error));
        PYNN_TRY(context->services->allocate(context, node->outputs[i], &values[i].shape, error));
        size_t bytes = pynn_tensor_bytes(&values[i]);
        if (bytes > 0) {
            memcpy(node->outputs[i]->data, values[i].data, bytes);
        }
    }
    return PYNN_OK;
}
