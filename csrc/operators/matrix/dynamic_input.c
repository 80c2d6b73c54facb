#include "operators/matrix/dynamic_input.h"

#include "layers/matrix/dynamic_range.h"
#include "operators/share.h"

#include <math.h>
#include <string.h>

typedef struct {
    const pynn_dynamic_input *input;
    const pynn_product *product;
} dynamic_job;

static void quantize_groups(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)thread;
    const dynamic_job *job = argument;
    const pynn_dynamic_kernels *kernels = job->product->kernels->real->dynamic;
    bool is_unsigned = job->product->input == PYNN_UINT8;
    size_t length = job->input->length;
    const float *data = execution->nodes->inputs[PYNN_DATA]->data;
    pynn_row_steps *found = execution->scratch;
    uint8_t *bytes = (uint8_t *)execution->scratch + pynn_dynamic_bytes_offset(job->input);
    for (size_t group = first; group < end; group++) {
        const float *from = data + group * length;
        float least;
        float most;
        if (!kernels->find_range(from, length, &least, &most)) {
            found[group] = (pynn_row_steps){NAN};
            memset(bytes + group * length, 0, length);
            continue;
        }
        pynn_dynamic_steps steps = pynn_dynamic_steps_of(least, most);
        found[group] = (pynn_row_steps){steps.scale, steps.zero_point + (is_unsigned ? 128 : 0)};
        kernels->quantize(from, length, steps.inverse, found[group].zero_point, is_unsigned,
                          bytes + group * length);
    }
}

void pynn_dynamic_quantize(const pynn_dynamic_input *input, const pynn_product *product,
                           const pynn_execution *execution)
{
    pynn_share_items(&(dynamic_job){input, product}, execution, input->groups,
                     2 * input->length * sizeof(float), quantize_groups);
}
