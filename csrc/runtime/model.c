/* Making a model, and what it says about itself. */
#include "runtime/model.h"

static pynn_port *describe_ports(pynn_model *model, const pynn_layers *layers, pynn_error *error)
{
    pynn_port *ports =
        pynn_region_alloc(&model->prepared.region, layers->count, sizeof *ports, error);
    for (int32_t i = 0; ports != NULL && i < layers->count; i++) {
        const pynn_layer *layer = layers->layers[i];
        const pynn_slot *slot =
            layer->node.output_count > 0 ? layer->outputs : layer->inputs->source;
        ports[i] = (pynn_port){layer->node.name, slot->name, slot->number, slot->tensor};
        ports[i].tensor.data = NULL;
    }
    return ports;
}

/* Plans for the shapes that the caller announced or the inputs declare, if they are known. Where
 * the inputs allow no others, the plan also knows the outputs best. */
static pynn_status plan_ahead(pynn_model *model, const pynn_options *options, pynn_error *error)
{
    pynn_carried carried = model->prepared.carried;
    int32_t count = model->input_count + carried.count;
    pynn_tensor *inputs = pynn_region_alloc(&model->prepared.region, count, sizeof *inputs, error);
    PYNN_TRY_POINTER(inputs, error);
    bool fixed = true;
    for (int32_t i = 0; i < count; i++) {
        inputs[i] = model->inputs[i].tensor;
        fixed = fixed && pynn_shape_is_known(&inputs[i].shape);
        if (i >= model->input_count) {
            inputs[i].shape = carried.starts[i - model->input_count];
        } else if (options->input_shape_count > 0 &&
                   pynn_shape_is_known(&options->input_shapes[carried.former[i]])) {
            inputs[i].shape = options->input_shapes[carried.former[i]];
        }
        if (!pynn_shape_is_known(&inputs[i].shape)) {
            return PYNN_OK;
        }
    }
    pynn_frame *frame;
    PYNN_TRY(pynn_frame_borrow(model, model->prepared.entry, inputs, &frame, error));
    const pynn_program *program = &frame->plan->program;
    size_t output_bytes = 0;
    for (int32_t i = 0; i < model->output_count; i++) {
        output_bytes += pynn_tensor_bytes(&program->tensors[program->outputs[i]]);
    }
    pynn_status status = pynn_model_find_room(model, output_bytes, error);
    for (int32_t i = 0; fixed && i < model->output_count; i++) {
        pynn_shape *shape = &model->outputs[i].tensor.shape;
        const pynn_shape *planned = &program->tensors[program->outputs[i]].shape;
        if (!pynn_shape_merge(shape, planned, shape)) {
            *shape = *planned;
        }
    }
    pynn_frame_return(frame);
    return status;
}

static bool all_lead_with_one(const pynn_port *ports, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        const pynn_tensor *tensor = &ports[i].tensor;
        if (tensor->shape.rank < 1 || tensor->shape.dims[0] != 1) {
            return false;
        }
    }
    return count > 0;
}

static pynn_status build(pynn_model *model, const pynn_network *network,
                         const pynn_options *options, pynn_error *error)
{
    pynn_prepared *prepared = &model->prepared;
    PYNN_TRY(pynn_prepare(network, options, prepared, error));
    model->spares.budget = &prepared->budget;
    model->plans = pynn_region_alloc(&prepared->region, prepared->network->subgraph_count + 1,
                                     sizeof(void *), error);
    PYNN_TRY_POINTER(model->plans, error);
    const pynn_network *entry = prepared->network->subgraphs[prepared->entry];
    model->input_count = entry->inputs.count - prepared->carried.count;
    model->output_count = entry->outputs.count - prepared->carried.count;
    model->inputs = describe_ports(model, &entry->inputs, error);
    PYNN_TRY_POINTER(model->inputs, error);
    model->outputs = describe_ports(model, &entry->outputs, error);
    PYNN_TRY_POINTER(model->outputs, error);
    PYNN_TRY(pynn_find_growing_axes(&prepared->units[prepared->entry].program, prepared->carried,
                                    error));
    PYNN_TRY(plan_ahead(model, options, error));
    model->takes_batches = !pynn_model_is_stateful(model) &&
                           all_lead_with_one(model->inputs, model->input_count) &&
                           all_lead_with_one(model->outputs, model->output_count);
    return pynn_stream_create(model, &model->stream, error);
}

static pynn_status create(pynn_network *network, const pynn_options *options, bool preview,
                          pynn_model **model, pynn_error *error)
{
    static const pynn_options defaults = {0};
    *model = pynn_alloc_zeroed(1, sizeof **model, error);
    PYNN_TRY_POINTER(*model, error);
    (*model)->prepared.weights.only_counts = preview;
    pynn_status status = build(*model, network, options != NULL ? options : &defaults, error);
    if (status != PYNN_OK) {
        pynn_model_destroy(*model);
        *model = NULL;
    }
    return status;
}

pynn_status pynn_model_compile(pynn_network *network, const pynn_options *options,
                               pynn_model **model, pynn_error *error)
{
    return create(network, options, false, model, error);
}

pynn_status pynn_model_preview(pynn_network *network, const pynn_options *options,
                               pynn_model **model, pynn_error *error)
{
    return create(network, options, true, model, error);
}

void pynn_model_destroy(pynn_model *model)
{
    if (model != NULL) {
        pynn_stream_destroy(model->stream);
        pynn_model_tidy(model);
        pynn_prepared_release(&model->prepared);
        pynn_free(model);
    }
}

size_t pynn_model_input_count(const pynn_model *model)
{
    return (size_t)model->input_count;
}

size_t pynn_model_output_count(const pynn_model *model)
{
    return (size_t)model->output_count;
}

const pynn_port *pynn_model_input(const pynn_model *model, size_t index)
{
    return index < (size_t)model->input_count ? &model->inputs[index] : NULL;
}

const pynn_port *pynn_model_output(const pynn_model *model, size_t index)
{
    return index < (size_t)model->output_count ? &model->outputs[index] : NULL;
}

const char *pynn_model_backend(const pynn_model *model)
{
    return model->prepared.backend != NULL ? model->prepared.backend->name : "reference";
}

int32_t pynn_model_threads(const pynn_model *model)
{
    return model->prepared.threads;
}

bool pynn_model_is_stateful(const pynn_model *model)
{
    return model->prepared.network->variable_count > 0;
}

bool pynn_model_takes_batches(const pynn_model *model)
{
    return model->takes_batches;
}

pynn_stream *pynn_model_default_stream(pynn_model *model)
{
    return model->stream;
}

const pynn_variable *pynn_model_variable(const pynn_model *model, size_t index)
{
    return pynn_network_variable(model->prepared.network, index);
}

pynn_memory_use pynn_model_memory(pynn_model *model)
{
    const pynn_prepared *prepared = &model->prepared;
    size_t description =
        prepared->network->region.bytes + prepared->region.bytes + pynn_plans_bytes(model);
    return (pynn_memory_use){
        .constants = pynn_constants_held(prepared->constants) + description,
        .packed = atomic_load(&prepared->weights.bytes),
        .arena = atomic_load(&model->spares.bytes) + atomic_load(&model->state_bytes),
    };
}
