/* The random operators. Each keeps its place in its sequence in a variable. */
#include "formats/tflite/mappers.h"
#include "layers/random/random.h"

/* LiteRT keeps only the lower half of each seed, with its sign. Where both are 0, it takes some
 * from the system. Here they come from the variable's number, so that operators differ and runs
 * repeat. */
static pynn_status read_source(pynn_tflite_operator *op, int32_t words[4],
                               pynn_random_source *source)
{
    *source = (pynn_random_source){.seed = {4, words}};
    PYNN_TRY(pynn_tflite_new_variable(op->graph->reader, &PYNN_RANDOM_POSITION, &source->variable));
    words[0] = (int32_t)pynn_fb_uint64(op->options, RANDOM_SEED, 0);
    words[1] = words[0] < 0 ? -1 : 0;
    words[2] = (int32_t)pynn_fb_uint64(op->options, RANDOM_SECOND_SEED, 0);
    words[3] = words[2] < 0 ? -1 : 0;
    if (words[0] == 0 && words[2] == 0) {
        words[3] = source->variable + 1;
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_map_random(pynn_tflite_operator *op)
{
    int32_t seed[4];
    pynn_random random = {(pynn_distribution)op->mapping->variant, .scale = 1};
    PYNN_TRY(read_source(op, seed, &random.source));
    PYNN_TRY(pynn_tflite_absorb_list(op, 0, &random.shape));
    return pynn_tflite_emit(op, &random);
}

pynn_status pynn_tflite_map_multinomial(pynn_tflite_operator *op)
{
    int32_t seed[4];
    pynn_multinomial multinomial = {0};
    PYNN_TRY(read_source(op, seed, &multinomial.source));
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_MULTINOMIAL_SAMPLES, 1, &multinomial.samples));
    return pynn_tflite_emit(op, &multinomial);
}
