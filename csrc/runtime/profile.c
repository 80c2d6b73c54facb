/* Describing a step to the caller's profiler. */
#include "base/os/system.h"
#include "runtime/model.h"

static uint64_t bytes_touched(const pynn_node *node)
{
    uint64_t bytes = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data != NULL) {
            bytes += pynn_tensor_bytes(node->inputs[i]);
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        bytes += node->outputs[i]->data != NULL ? pynn_tensor_bytes(node->outputs[i]) : 0;
    }
    return bytes;
}

static int32_t chain_length(const pynn_layer *layer)
{
    int32_t length = 0;
    for (; layer != NULL; layer = layer->absorbed) {
        length++;
    }
    return length;
}

static pynn_status report_step(const pynn_run *run, pynn_frame *frame, const pynn_step *step,
                               const char *kernel, double seconds, pynn_error *error)
{
    const pynn_node *nodes = &frame->program.nodes[step->first_node];
    const pynn_layer **layers = &frame->program.layers[step->first_node];
    pynn_step_report report = {.kernel = kernel,
                               .seconds = seconds,
                               .depth = run->depth - 1,
                               .subgraph = frame->subgraph,
                               .position = frame->program.first_node + step->first_node};
    for (int32_t n = 0; n < step->operation.node_count; n++) {
        report.layer_count += chain_length(layers[n]);
        report.macs += nodes[n].type->macs != NULL ? nodes[n].type->macs(&nodes[n]) : 0;
        report.bytes += step->kind != PYNN_STEP_VIEW ? bytes_touched(&nodes[n]) : 0;
    }
    const char **names =
        pynn_region_alloc(&frame->scratch, 2 * (size_t)report.layer_count, sizeof(char *), error);
    PYNN_TRY_POINTER(names, error);
    const char **types = names + report.layer_count;
    for (int32_t n = 0, first = 0; n < step->operation.node_count; n++) {
        /* A chain has the layer itself, then those that it absorbed, the latest first. */
        int32_t length = chain_length(layers[n]);
        int32_t position = 0;
        for (const pynn_layer *layer = layers[n]; layer != NULL; layer = layer->absorbed) {
            int32_t at = first + (length - position++) % length;
            names[at] = layer->node.name;
            types[at] = layer->node.type->name;
        }
        first += length;
    }
    report.layer_names = names;
    report.layer_types = types;
    run->options.on_step(run->options.user, &report);
    pynn_region_rewind(&frame->scratch);
    return PYNN_OK;
}

pynn_status pynn_profile_step(pynn_run *run, pynn_frame *frame, const pynn_step *step,
                              pynn_error *error)
{
    double before = run->profiled;
    double start = pynn_now();
    const char *kernel;
    PYNN_TRY(pynn_execute_step(run, frame, step, &kernel, error));
    double inside = run->profiled - before;
    double own = pynn_now() - start - inside;
    PYNN_TRY(report_step(run, frame, step, kernel, own > 0 ? own : 0, error));
    run->profiled = before + (pynn_now() - start);
    return PYNN_OK;
}
