#include "operators/matrix/dynamic_input.h"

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

enum { PIECES = 16, PIECE_MULTIPLE = 1024 };

/* One tensor, in pieces that threads share out. */
typedef struct {
    const pynn_dynamic_kernels *kernels;
    const float *from;
    uint8_t *to;
    size_t count;
    size_t piece;
    pynn_bounds *ranges; /* of each piece; NaN where a value is not finite */
    pynn_row_steps steps;
    bool is_unsigned;
} whole_job;

static void measure_pieces(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)execution;
    (void)thread;
    const whole_job *job = argument;
    size_t start = first * job->piece;
    size_t count = (size_t)pynn_min(end * job->piece, job->count) - start;
    pynn_bounds *range = &job->ranges[first];
    if (!job->kernels->find_range(job->from + start, count, &range->low, &range->high)) {
        range->low = NAN;
    }
}

static void quantize_pieces(const void *argument, const pynn_execution *execution, size_t first,
                            size_t end, int32_t thread)
{
    (void)execution;
    (void)thread;
    const whole_job *job = argument;
    size_t start = first * job->piece;
    size_t count = (size_t)pynn_min(end * job->piece, job->count) - start;
    job->kernels->quantize_quotients(job->from + start, count, job->steps.scale,
                                     job->steps.zero_point, job->is_unsigned, job->to + start);
}

pynn_onnx_steps pynn_quantize_by_range(const pynn_dynamic_kernels *kernels,
                                       const pynn_execution *execution, const pynn_tensor *from,
                                       bool is_unsigned, uint8_t *to)
{
    pynn_bounds ranges[PIECES] = {0};
    size_t count = (size_t)pynn_elements(from);
    size_t piece = pynn_round_up(count / PIECES + 1, PIECE_MULTIPLE);
    size_t pieces = pynn_divide_up(count, piece);
    whole_job job = {kernels, from->data, to, count, piece, ranges, .is_unsigned = is_unsigned};
    pynn_share_items(&job, execution, pieces, piece * sizeof(float), measure_pieces);
    pynn_bounds all = {0, 0};
    for (size_t i = 0; i < pieces; i++) {
        if (isnan(ranges[i].low)) {
            memset(to, is_unsigned ? 0 : INT8_MIN, count);
            return (pynn_onnx_steps){NAN};
        }
        all = (pynn_bounds){fminf(all.low, ranges[i].low), fmaxf(all.high, ranges[i].high)};
    }
    pynn_onnx_steps steps = pynn_onnx_steps_of(all.low, all.high);
    job.steps = (pynn_row_steps){steps.scale, steps.zero_point - (is_unsigned ? 0 : 128)};
    pynn_share_items(&job, execution, pieces, 2 * piece * sizeof(float), quantize_pieces);
    return steps;
}

void pynn_dynamic_quantize(const pynn_dynamic_input *input, const pynn_product *product,
                           const pynn_execution *execution)
{
    if (!input->is_onnx) {
        pynn_share_items(&(dynamic_job){input, product}, execution, input->groups,
                         2 * input->length * sizeof(float), quantize_groups);
        return;
    }
    bool is_unsigned = product->input == PYNN_UINT8;
    pynn_onnx_steps steps = pynn_quantize_by_range(
        product->kernels->real->dynamic, execution, execution->nodes->inputs[PYNN_DATA],
        is_unsigned, (uint8_t *)execution->scratch + pynn_dynamic_bytes_offset(input));
    for (size_t group = 0; group < input->groups; group++) {
        ((pynn_row_steps *)execution->scratch)[group] =
            (pynn_row_steps){steps.scale, steps.zero_point - (is_unsigned ? 0 : 128)};
    }
}
