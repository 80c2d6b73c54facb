/* StableHLO's gather and scatter, and REDUCE_WINDOW, whose lists are of int64. */
#include "formats/tflite/write/encoder.h"
#include "layers/indexing/slices.h"
#include "layers/spatial/reduce_window.h"

typedef struct {
    int64_t values[PYNN_MAX_RANK];
    int32_t count;
} wide_list;

/* An empty list stands for `ones` times 1. */
static wide_list widen(pynn_ints list, int32_t ones)
{
    wide_list wide = {
        .count = (int32_t)pynn_clamp(list.count > 0 ? list.count : ones, 0, PYNN_MAX_RANK)};
    for (int32_t i = 0; i < wide.count; i++) {
        wide.values[i] = list.count > 0 ? list.values[i] : 1;
    }
    return wide;
}

static void set_list(pynn_fb_writer *writer, pynn_fb_fields *options, int32_t option,
                     pynn_ints list)
{
    wide_list wide = widen(list, 0);
    pynn_fb_set_ref(options, option,
                    pynn_fb_write_vector(writer, wide.values, wide.count, sizeof *wide.values));
}

/* The number of a new subgraph that combines two elements by one operator. Without one, it gives
 * the second. */
static int32_t add_body(pynn_tflite_encoder *encoder, int32_t code, pynn_dtype dtype)
{
    pynn_tflite_subgraph body = {encoder};
    pynn_tflite_new_tensor element = {"element", {dtype}};
    pynn_tflite_push(encoder, &body.inputs, pynn_tflite_add_tensor(&body, &element));
    int32_t result = pynn_tflite_add_tensor(&body, &element);
    pynn_tflite_push(encoder, &body.inputs, result);
    if (code != PYNN_UNKNOWN) {
        result = pynn_tflite_add_tensor(&body, &element);
    }
    pynn_tflite_push(encoder, &body.outputs, result);
    if (code != PYNN_UNKNOWN) {
        pynn_tflite_add_operator(&body, &(pynn_tflite_draft){{code}, body.inputs, body.outputs});
    }
    pynn_tflite_push(encoder, &encoder->bodies, pynn_tflite_close_subgraph(&body, "combine"));
    return encoder->subgraph_count + encoder->bodies.count - 1;
}

bool pynn_tflite_draft_slices(pynn_tflite_subgraph *graph, const pynn_node *node,
                              pynn_tflite_draft *draft, pynn_tflite_cause *cause)
{
    static const int32_t bodies[] = {
        [PYNN_SCATTER_UPDATE] = PYNN_UNKNOWN,
        [PYNN_SCATTER_ADD] = BUILTIN_STABLEHLO_ADD,
        [PYNN_SCATTER_MAX] = BUILTIN_STABLEHLO_MAXIMUM,
        [PYNN_SCATTER_MIN] = BUILTIN_STABLEHLO_MINIMUM,
        [PYNN_SCATTER_MUL] = BUILTIN_STABLEHLO_MULTIPLY,
    };
    const pynn_slices *d = node->descriptor;
    pynn_fb_writer *writer = &graph->encoder->writer;
    bool gathers = node->type == &pynn_type_gather_slices;
    int32_t first = gathers ? HLO_GATHER_AXES : SCATTER_AXES;
    set_list(writer, &draft->options, first, d->window_axes);
    set_list(writer, &draft->options, first + 1, d->collapsed_axes);
    set_list(writer, &draft->options, first + 2, d->indexed_axes);
    pynn_fb_set_int64(&draft->options, first + 3, d->vector_axis);
    if (gathers) {
        set_list(writer, &draft->options, HLO_GATHER_SIZES, d->size);
        return true;
    }
    bool computes = d->function == PYNN_SCATTER_ADD || d->function == PYNN_SCATTER_MUL;
    if (d->function == PYNN_SCATTER_SUB || (computes && pynn_is_quantized(node->inputs[0]))) {
        return !pynn_tflite_explain(cause, "LiteRT's STABLEHLO_SCATTER lacks its function");
    }
    pynn_fb_set_int32(&draft->options, SCATTER_BODY,
                      add_body(graph->encoder, bodies[d->function], node->inputs[0]->dtype));
    return true;
}

void pynn_tflite_draft_window(pynn_tflite_subgraph *graph, const pynn_node *node,
                              pynn_tflite_draft *draft)
{
    const pynn_reduce_window *d = node->descriptor;
    const pynn_ints lists[] = {d->size, d->stride, d->dilation};
    for (size_t i = 0; i < PYNN_COUNT_OF(lists); i++) {
        wide_list wide = widen(lists[i], node->inputs[0]->shape.rank);
        pynn_tensor value = {PYNN_INT64, {1, {wide.count}}, .data = wide.values};
        pynn_tflite_push(graph->encoder, &draft->inputs,
                         pynn_tflite_add_constant(graph, "window", value));
    }
    /* The schema has the layer's functions in their order, counting from 1. */
    pynn_fb_set_int32(&draft->options, REDUCE_WINDOW_FUNCTION, (int32_t)d->function + 1);
}
