/* The operators that keep something from call to call: variables, recurrent cells and random
 * sequences. */
#include "formats/tflite/write/encoder.h"
#include "layers/control/control.h"
#include "layers/random/random.h"
#include "layers/recurrent/lstm.h"
#include "layers/recurrent/rnn.h"

#include <stdio.h>
#include <string.h>

/* ---- Variables ---- */

/* Names need not be unique in a network, so the container tells equal ones apart. */
static int32_t add_handle(pynn_tflite_subgraph *graph, int32_t variable)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    const char *name = encoder->network->variables[variable].name;
    char container[16];
    (void)snprintf(container, sizeof container, "%d", variable);
    int32_t handle =
        pynn_tflite_add_tensor(graph, &(pynn_tflite_new_tensor){name, .is_resource = true});
    pynn_tflite_draft draft = {{BUILTIN_VAR_HANDLE}, .options_tag = VAR_HANDLE_OPTIONS};
    pynn_fb_set_ref(&draft.options, VAR_HANDLE_CONTAINER,
                    pynn_fb_write_text(&encoder->writer, container));
    pynn_fb_set_ref(&draft.options, VAR_HANDLE_NAME, pynn_fb_write_text(&encoder->writer, name));
    pynn_tflite_push(encoder, &draft.outputs, handle);
    pynn_tflite_add_operator(graph, &draft);
    return handle;
}

void pynn_tflite_encode_access(pynn_tflite_subgraph *graph, const pynn_layer *layer)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    int32_t variable = ((const pynn_variable_access *)layer->node.descriptor)->variable;
    bool reads = layer->node.type == &pynn_type_read_variable;
    if ((size_t)variable >= encoder->network->variable_count) {
        pynn_refuse_layer(&encoder->refusals, &layer->node, "the network has no such variable");
        return;
    }
    if (encoder->storage[variable] == PYNN_TFLITE_VARIABLE_TENSOR) {
        const pynn_variable *state = &encoder->network->variables[variable];
        pynn_tflite_new_tensor tensor = {state->name, state->initial, .is_variable = true};
        tensor.info.data = NULL;
        if (reads) {
            pynn_tflite_bind(graph, layer->outputs, pynn_tflite_add_tensor(graph, &tensor));
        }
        return;
    }
    if (encoder->handles[variable].graph != graph->network) {
        encoder->handles[variable] =
            (pynn_tflite_handle){graph->network, add_handle(graph, variable)};
    }
    pynn_tflite_draft draft = {{reads ? BUILTIN_READ_VARIABLE : BUILTIN_ASSIGN_VARIABLE}};
    pynn_tflite_push(encoder, &draft.inputs, encoder->handles[variable].tensor);
    pynn_tflite_push(encoder, reads ? &draft.outputs : &draft.inputs,
                     pynn_tflite_tensor_of(graph, reads ? layer->outputs : layer->inputs->source));
    pynn_tflite_add_operator(graph, &draft);
}

/* ---- Recurrent cells ---- */

static void push_inputs(pynn_tflite_subgraph *graph, const pynn_layer *layer, int32_t first,
                        int32_t count, pynn_tflite_draft *draft)
{
    for (int32_t i = first; i < first + count; i++) {
        pynn_tflite_push(graph->encoder, &draft->inputs,
                         pynn_tflite_tensor_of(graph, layer->inputs[i].source));
    }
}

/* Tensors without data carry the scales of each gate's sum and of the hidden state. */
static void draft_intermediates(pynn_tflite_subgraph *graph, const pynn_node *node,
                                pynn_tflite_draft *draft)
{
    const pynn_lstm *d = node->descriptor;
    const pynn_tensor *state = node->inputs[PYNN_LSTM_OUTPUT_STATE];
    bool own = d->hidden_scale != 0;
    const float scales[] = {d->input_intermediate_scale, d->forget_intermediate_scale,
                            d->cell_intermediate_scale, d->output_intermediate_scale,
                            own ? d->hidden_scale : pynn_scale(state, 0)};
    const int32_t zero_points[] = {[PYNN_GATES] =
                                       own ? d->hidden_zero_point : pynn_zero_point(state, 0)};
    for (int32_t i = 0; i <= PYNN_GATES; i++) {
        pynn_tflite_new_tensor tensor = {
            "intermediate",
            {i < PYNN_GATES ? PYNN_INT16 : PYNN_INT8,
             {1, {0}},
             {1, 0, &scales[i], &zero_points[i]}},
        };
        pynn_tflite_push(graph->encoder, &draft->intermediates,
                         pynn_tflite_add_tensor(graph, &tensor));
    }
}

static void draft_lstm(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                       pynn_tflite_draft *draft)
{
    enum { PEEPHOLES = 3, PROJECTION_PARTS = 2, STATES = 2 };
    const pynn_node *node = &layer->node;
    push_inputs(graph, layer, PYNN_LSTM_INPUT_WEIGHTS, 2 * PYNN_GATES, draft);
    push_inputs(graph, layer, PYNN_LSTM_INPUT_PEEPHOLE, PEEPHOLES, draft);
    push_inputs(graph, layer, PYNN_LSTM_BIASES, PYNN_GATES, draft);
    push_inputs(graph, layer, PYNN_LSTM_PROJECTION, PROJECTION_PARTS, draft);
    push_inputs(graph, layer, PYNN_LSTM_OUTPUT_STATE, STATES, draft);
    push_inputs(graph, layer, PYNN_LSTM_NORM_WEIGHTS, PYNN_GATES, draft);
    if (pynn_lstm_is_fixed_point(node)) {
        draft_intermediates(graph, node, draft);
    }
    if (node->inputs[PYNN_LSTM_RECURRENT_WEIGHTS + PYNN_OUTPUT_GATE]->shape.rank == 1) {
        pynn_fb_set_int8(&draft->options, SEQUENCE_LSTM_DIAGONAL, true);
    }
}

bool pynn_tflite_draft_recurrent(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                                 pynn_tflite_draft *draft, pynn_tflite_cause *cause)
{
    const pynn_node *node = &layer->node;
    for (int32_t i = 1; i <= pynn_tflite_state_count(node); i++) {
        size_t variable = (size_t)pynn_tflite_state_variable(layer, i);
        if (variable >= graph->encoder->network->variable_count ||
            graph->encoder->storage[variable] != PYNN_TFLITE_VARIABLE_TENSOR) {
            return !pynn_tflite_explain(cause, "its state must be a variable that starts as zeros "
                                               "and that only this layer reads and assigns");
        }
        pynn_tflite_bind(graph, &layer->outputs[i - 1],
                         pynn_tflite_tensor_of(graph, layer->inputs[i].source));
    }
    push_inputs(graph, layer, 0, 1, draft);
    bool is_lstm = node->type == &pynn_type_unidirectional_sequence_lstm;
    if (is_lstm) {
        draft_lstm(graph, layer, draft);
    } else {
        push_inputs(graph, layer, PYNN_RNN_WEIGHTS, PYNN_RNN_BIAS - PYNN_RNN_WEIGHTS + 1, draft);
        push_inputs(graph, layer, PYNN_RNN_STATE, 1, draft);
    }
    const pynn_tensor *weights =
        node->inputs[is_lstm ? PYNN_LSTM_INPUT_WEIGHTS + PYNN_OUTPUT_GATE : PYNN_RNN_WEIGHTS];
    if (node->inputs[0]->dtype == PYNN_FLOAT32 && weights->dtype == PYNN_INT8) {
        int32_t option = is_lstm                             ? LSTM_ASYMMETRIC
                         : draft->options_tag == RNN_OPTIONS ? RNN_ASYMMETRIC
                                                             : SEQUENCE_RNN_ASYMMETRIC;
        pynn_fb_set_int8(&draft->options, option, true);
    }
    return true;
}

/* ---- Random sequences ---- */

/* LiteRT keeps the lower half of each of two seeds, with its sign. Where both are 0 it takes some
 * from the system, and so it does for the sequences that the reader has numbered itself. */
bool pynn_tflite_draft_random(const pynn_node *node, pynn_tflite_draft *draft,
                              pynn_tflite_cause *cause)
{
    const pynn_random_source *source = node->type == &pynn_type_random
                                           ? &((const pynn_random *)node->descriptor)->source
                                           : &((const pynn_multinomial *)node->descriptor)->source;
    int32_t words[4] = {0};
    for (int32_t i = 0; i < source->seed.count && i < 4; i++) {
        words[i] = source->seed.values[i];
    }
    if (source->variable == PYNN_UNKNOWN) {
        return !pynn_tflite_explain(cause, "it gives the same numbers in every call");
    }
    bool unseeded = words[0] == 0 && words[1] == 0 && words[2] == 0;
    if (!unseeded && (words[1] != -(words[0] < 0) || words[3] != -(words[2] < 0))) {
        return !pynn_tflite_explain(cause, "its seed is wider than LiteRT's");
    }
    pynn_fb_set_int64(&draft->options, RANDOM_SEED, words[0]);
    pynn_fb_set_int64(&draft->options, RANDOM_SECOND_SEED, words[2]);
    return true;
}
